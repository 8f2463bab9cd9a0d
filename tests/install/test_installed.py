"""Every command, from an installation that has only the declared dependencies. `make check-install` runs these."""

import json
import os
import re
import shutil
import socket
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FROM_WHEEL, FROM_GIT = "from wheel 环境", "from-git"
in_both = pytest.mark.parametrize("environment", [FROM_WHEEL, FROM_GIT], ids=["wheel", "git"])


@pytest.fixture
def place(request):
    return Path(request.config.getoption("installed_in")).absolute()


@pytest.fixture
def environment():
    return FROM_WHEEL


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(ROOT / "examples", tmp_path / "my 算子")


@pytest.fixture
def shell(place, environment, folder):
    """Runs a command among the examples, holds it to its exit status, and gives all that it printed."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("PYT", "JUMAR", "LLM"))}
    variables["PATH"] = f"{place / environment / 'bin'}:{os.environ['PATH']}"
    variables["JUMAR_CACHE_DIR"] = str(place / "缓 存")

    def run(command, status=0):
        done = subprocess.run(command, shell=True, cwd=folder, env=variables, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def test_the_packages_are_small_and_install_only_jumar(place):
    (wheel,), (sdist,) = place.glob("dist/*.whl"), place.glob("dist/*.tar.gz")
    with zipfile.ZipFile(wheel) as archive:
        assert {name.partition("/")[0].partition("-")[0] for name in archive.namelist()} == {"jumar"}
    with tarfile.open(sdist) as archive:
        assert [name for name in archive.getnames() if {"build", ".venv"} & set(name.split("/"))] == []
    assert wheel.stat().st_size < 20 << 20
    assert sdist.stat().st_size < 5 << 20


def test_both_ways_install_the_same_files(place):
    def files(environment):
        (package,) = (place / environment).glob("lib/*/site-packages/jumar")
        return {path.relative_to(package) for path in package.rglob("*") if "__pycache__" not in path.parts}

    assert files(FROM_WHEEL) == files(FROM_GIT)


@in_both
def test_doctor(shell):
    found = json.loads(shell("jumar doctor --json"))
    assert found["ok"]
    assert sum(it["remedy"].startswith("pip install") for it in found["findings"]) == 5


@in_both
@pytest.mark.parametrize("words", ["add.py", "triton_softmax.py", "--via ascendc add.py"])
def test_run(shell, words):
    assert "matches PyTorch" in shell(f"jumar run {words}")


@in_both
def test_an_ascend_c_program(shell, folder):
    shell("jumar run --report report.json add.asc")
    assert json.loads((folder / "report.json").read_text())["launches"]


def test_a_race_in_ascend_c_is_at_the_users_line(shell, folder):
    source = folder / "add.asc"
    source.write_text(re.sub(r".*outputs\.(En|De)Que.*", "", source.read_text()))
    assert "Add(sum, pair, pair[kTile], count);" in shell("jumar run add.asc", 3)


def test_a_race(shell):
    assert "T.tile.exp(y, x)" in shell("jumar run missing_flag.py", 3)


def test_compile(shell, folder):
    shell("jumar compile -o out --dump-passes add.py")
    assert {"CMakeLists.txt", "check.asc", "passes"} <= set(os.listdir(folder / "out/add"))


def test_profile(shell, folder):
    shell("jumar profile -o out add.py")
    assert "<script>" in (folder / "out/report.html").read_text()


def test_passes(shell):
    assert "insert_sync" in shell("jumar passes")


def test_design(shell):
    assert "Result: pass" in shell("jumar design add_rms_norm --check")


def test_develop_and_verify(shell):
    assert "PRECISION_PASS" in shell("jumar develop --design scaled_sum/DESIGN.md --review scaled_sum/REVIEW.md")
    assert "PRECISION_PASS" in shell("jumar verify --level L0 scaled_sum/scaled_sum.py")


def test_verify_an_operator(shell):
    assert "PRECISION_PASS" in shell("jumar verify scale_add --model scale_add/model.py --cases scale_add/model.json")


def test_optimize(shell, folder):
    kernel = folder / "scale_add/op_kernel/scale_add.cpp"
    kernel.write_text(kernel.read_text().replace("queue_, 2,", "queue_, 1,"))
    (folder / "cases.json").write_text((folder / "scale_add/model.json").read_text().splitlines()[0])
    shell("MAX_ITERATIONS=1 jumar optimize scale_add --base . --cases cases.json")
    (report,) = (json.loads(path.read_text()) for path in folder.glob("output_ops/*/report.json"))
    (iteration,) = report["iterations"]
    assert iteration["entry"]["title"]
    assert "double-buffer" in iteration["attempts"][0]["title"]


def test_golden(shell):
    shell("python golden/record.py")
    assert "1 of 1 kernels pass" in shell("jumar golden test golden/kernels")


def test_the_cmake_package(shell):
    shell('cmake -S gtest -B built -DJumar_DIR="$(jumar --cmake-dir)" && cmake --build built')
    assert "PASSED" in shell("built/scale_test")


@pytest.mark.parametrize(
    ("command", "package"),
    [
        ("jumar mcp", "mcp"),
        ("jumar serve --port 0", "fastapi"),
        ("jumar optimize scale_add --base . --ray {address}", "ray"),
        ("jumar golden test golden/kernels --remote http://{address}", "aiohttp"),
        ("LLM_BASE_URL=http://{address} jumar optimize scale_add --base . --cases scale_add/model.json", "openai"),
    ],
    ids=["mcp", "serve", "ray", "remote", "llm"],
)
def test_a_missing_extra_is_named(shell, command, package):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        status = 1 if "golden" in command else 2  # a file that cannot be fetched fails its kernel
        said = shell(command.format(address=f"127.0.0.1:{ours.getsockname()[1]}"), status)
    assert package in said.partition("pip install")[2]
    assert "Traceback" not in said
