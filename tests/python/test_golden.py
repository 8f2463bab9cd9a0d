"""Recording golden cases, and replaying local ones."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import jumar
import pytest
import torch
from golden_folder import SCALE, add_kernel, changed, golden, record, scale
from jumar._cli.app import app
from jumar._golden import case_file
from jumar._golden.snapshot import snapshot
from typer.testing import CliRunner


@pytest.fixture
def kernels(tmp_path):
    root = tmp_path / "my kernels 算子"
    add_kernel(root)
    record(root / "scale.pt")
    return root


def only_kernel(*arguments):
    status, result = golden("test", *arguments)
    (kernel,) = result["kernels"]
    return status, kernel


def test_a_recorded_file_has_upstreams_form_and_passes(kernels):
    first, second = torch.load(kernels / "scale.pt", weights_only=True)
    assert list(first) == ["input_data", "grid", "gpu_output", "format"]
    assert list(second["input_data"]) == ["x", "y", "factor", "row_stride", "n", "BLOCK"]
    assert (second["grid"], second["input_data"]["y"].any()) == ((3,), False)
    assert torch.equal(second["gpu_output"]["y"], second["input_data"]["x"] * 0.5)
    status, kernel = only_kernel(kernels)
    assert (status, [(case["passed"], case["remarks"]) for case in kernel["cases"]]) == (0, [(True, [])] * 2)
    assert (kernels / "scale.pt").exists()


def test_a_snapshot_keeps_strides_and_sharing_and_no_more_memory_than_it_needs():
    base = torch.arange(100_000.0).reshape(1000, 100)
    views = {"a": base[500:504, 3:9], "b": base[502], "bits": base[501].view(torch.int32), "none": base[:0], "n": [1]}
    copies = snapshot(views)
    assert all(torch.equal(copies[name], views[name]) for name in ("a", "b", "bits", "none"))
    assert (copies["a"].stride(), copies["a"].untyped_storage().nbytes() < 2000) == ((100, 1), True)
    copies["b"].zero_()
    assert (copies["a"][2].any(), base[502].all()) == (False, True)


def test_recording_again_keeps_every_earlier_file(kernels):
    versions = {(kernels / "scale.pt").read_bytes()}
    for _ in range(2):
        versions.add(record(kernels / "scale.pt").read_bytes())
    assert {path.read_bytes() for path in kernels.glob("scale*")} == versions
    assert len(versions) == 3


def test_arguments_are_adapted_and_objects_refused(tmp_path):
    def on_gpu(source, target):
        target.copy_(source * 2)

    def adapt(given):
        return {"x": given["source"], "y": given["target"], "factor": 2.0, "row_stride": 8, "n": 8, "BLOCK": 8}

    add_kernel(tmp_path)
    jumar.record_golden(on_gpu, tmp_path / "scale.pt", adapt=adapt)[1](torch.randn(1, 8), torch.zeros(1, 8))
    assert only_kernel(tmp_path)[0] == 0
    with pytest.raises(TypeError, match="`factor` is a object"):
        jumar.record_golden(scale, tmp_path / "other.pt")[1](torch.ones(1), torch.ones(1), object(), 1, 1, 1)


def test_every_case_is_reported_with_its_worst_element(kernels):
    def spoil(cases):
        cases[0]["gpu_output"]["y"][1, 7] += 9
        cases[0]["gpu_output"]["y"][0, 0] += 1
        cases[1]["gpu_output"]["extra"] = torch.ones(1)
        cases.insert(1, {"input_data": {}, "gpu_output": {}, "grid": "all"})

    changed(kernels / "scale.pt", spoil)
    result = CliRunner().invoke(app, ["golden", "test", str(kernels)])
    assert result.exit_code == 1
    assert "case 1 FAIL\n    - `y` differs in 2 of 128 elements; the worst is [1, 7]" in result.stdout
    assert "case 2 FAIL" in result.stdout and "`grid` must be a tuple" in result.stdout
    assert "case 3 PASS" in result.stdout and "`extra` is no argument" in result.stdout


@pytest.mark.parametrize("expected", [{}, {"other": torch.ones(1)}, {"n": 64}])
def test_nothing_compared_is_no_pass(kernels, expected):
    changed(kernels / "scale.pt", lambda cases: cases[0].update(gpu_output=expected))
    status, kernel = only_kernel(kernels)
    assert (status, kernel["cases"][0]["error"][:20]) == (1, "nothing was compared")


def test_a_tensor_that_the_file_holds_once_is_not_compared_with_itself(kernels):
    changed(kernels / "scale.pt", lambda cases: cases[0].update(gpu_output=cases[0]["input_data"]))
    assert [case["passed"] for case in only_kernel(kernels)[1]["cases"]] == [False, True]


def test_a_hazard_fails_its_case_and_the_next_still_runs(kernels):
    add_kernel(kernels, source=SCALE.replace("factor, mask=columns < n", "factor"))
    changed(kernels / "scale.pt", list.reverse)
    status, kernel = only_kernel(kernels)
    assert (status, [case["error"][:11] for case in kernel["cases"]]) == (3, ["error[race]", ""])


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def cut(path):
    path.write_bytes(path.read_bytes()[:-200])


def flip(path):
    data = bytearray(path.read_bytes())
    data[data.index(torch.load(path)[0]["input_data"]["x"].numpy().tobytes())] ^= 1
    path.write_bytes(data)


def other_archive(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("notes.txt", "hello")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (cut, "cut short or damaged"),
        (flip, "cut short or damaged"),
        (lambda path: path.write_bytes(b""), "not written by `torch.save`"),
        (lambda path: path.write_text("<html>Sign in</html>"), "not written by `torch.save`"),
        (other_archive, "not one that `torch.save` wrote"),
        (lambda path: torch.save([], path), "holds no case"),
        (lambda path: torch.save(torch.nn.Linear(2, 2).state_dict(), path), "has no `input_data`"),
        (lambda path: torch.save({"input_data": Payload(path.with_name("ran"))}, path), "could run code"),
        (lambda path: changed(path, lambda it: it[0]["input_data"].update(x=torch.ones(1).expand(1 << 40))), "limit"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause_and_kept(kernels, spoil, words):
    spoil(kernels / "scale.pt")
    status, kernel = only_kernel(kernels)
    assert (status, words in (kernel["error"] or kernel["cases"][0]["error"])) == (1, True), kernel
    assert sorted(path.name for path in kernels.iterdir()) == ["scale.pt", "vllm"]


def test_an_oversized_file_is_not_loaded(kernels, monkeypatch):
    monkeypatch.setattr(case_file, "MOST_BYTES", 1000)
    monkeypatch.delattr(torch, "load")
    assert "over the limit" in only_kernel(kernels)[1]["error"]


def test_kernels_are_chosen_by_name_and_one_that_is_broken_hides_no_other(kernels):
    add_kernel(kernels, "sglang/broken", "import triton\nimport missing_package\n")
    add_kernel(kernels, "sglang/nameless", "x = 1\n")
    add_kernel(kernels, "sglang/unrecorded")
    add_kernel(kernels, "helper_of_the_folder", "raise SystemExit\n")
    record(kernels / "broken.pt"), record(kernels / "nameless.pt")
    status, result = golden("test", kernels)
    errors = {it["kernel"]: it["error"] for it in result["kernels"]}
    assert (status, list(errors), errors["scale"]) == (1, ["broken", "nameless", "scale", "unrecorded"], "")
    assert "broken.py:2: ModuleNotFoundError" in errors["broken"]
    assert "no name that ends in `_kernel`" in errors["nameless"]
    assert "--remote" in errors["unrecorded"]
    assert only_kernel(kernels, "--kernel", "scale")[0] == 0
    status, result = golden("test", kernels, "--kernel", "scale", "--kernel", "scael")
    assert (status, result["summary"].endswith("no kernel `scael`: it has `scale`")) == (2, True)


def test_namesakes_in_two_groups_never_share_a_file(kernels):
    add_kernel(kernels, "sglang/scale")
    assert ["may be for either" in it["error"] for it in golden("test", kernels)[1]["kernels"]] == [True, True]
    record(kernels / "vllm_pt/scale.pt")
    assert only_kernel(kernels, "--kernel", "vllm/scale")[0] == 0


UPSTREAMS_OPTION = 'def pytest_addoption(parser):\n    parser.addoption("--kernel", action="append")\n'


@pytest.mark.parametrize("conftest", ["", UPSTREAMS_OPTION])
def test_pytest_replays_the_chosen_kernels(kernels, conftest):
    add_kernel(kernels, "vllm/wrong", SCALE.replace("* factor", "+ factor"))
    add_kernel(kernels, "vllm/unrecorded")
    record(kernels / "wrong.pt")
    (kernels / "test_upstream.py").write_text("def test_downloads():\n    assert False\n")
    (kernels.parent / "conftest.py").write_text(conftest)
    options = ["-q", "--jumar-golden", kernels.name, "--kernel=scale", "--kernel", "wrong"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options], cwd=kernels.parent, capture_output=True, text=True
    )
    assert "1 failed, 1 passed" in done.stdout, done.stdout + done.stderr
    assert "`y` differs in 128 of 128 elements" in done.stdout


# As much of Triton as the recorder meets.
STOCK = """
class KernelInterface:
    def __init__(self, fn):
        self.fn = fn

    def __getitem__(self, grid):
        return lambda *args, **keywords: self.fn(*args, **keywords)
"""
SCRIPT = """
import sys, torch
from triton.runtime.jit import KernelInterface

@KernelInterface
def scale_kernel(x, y, factor, row_stride, n, BLOCK):
    y.copy_(x * factor)

KernelInterface(lambda: None)[1]()
for n in map(int, sys.argv[1:]):
    scale_kernel[(1,)](torch.randn(1, n), torch.zeros(1, n), 2.0, n, n, BLOCK=32)
"""


def test_the_command_records_a_scripts_launches_of_the_folders_kernels(tmp_path):
    add_kernel(tmp_path / "kernels")
    add_kernel(tmp_path / "stock", "triton/runtime/jit", STOCK)
    add_kernel(tmp_path / "stock", "triton/__init__", "")
    (tmp_path / "launch.py").write_text(SCRIPT)
    command = [Path(sys.executable).with_name("jumar"), "golden", "record", "kernels", "launch.py", "32", "20"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "stock")}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.stdout.endswith("scale.pt: 2 cases\n"), done.stderr
    assert only_kernel(tmp_path / "kernels")[0] == 0
