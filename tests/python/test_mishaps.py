"""A full disk, a kill or a damaged cache loses nothing, leaves nothing running, and blames no kernel."""

import contextlib
import json
import os
import resource
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest import mock

import jumar
import psutil
import pytest
import torch
from golden_folder import add_kernel, golden, record, scale
from jumar import _files
from jumar._ascendc import cache
from jumar._cli.app import app
from jumar._files import NoRoomError
from jumar._optimize import tree
from jumar._workers import Task, open_pool
from scripts_in_process import ROOT
from test_door_worker import wait_until
from test_toolchain import tiny, value_of
from typer.testing import CliRunner

__all__ = ["tiny"]

EXAMPLES = ROOT / "examples"
ADD = "import torch\nfrom host_kernels import scale\nscale(128, factor={})(torch.ones(128))\n"


@contextlib.contextmanager
def room_for(size):
    """No file can grow beyond it, here or in a child. Python gets an error, as from a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        with mock.patch.object(sys, "dont_write_bytecode", True):  # Python would keep half a `.pyc`
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", sys.argv[:])
    monkeypatch.setattr(sys, "path", [sys.path[0], *sys.path])
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    return lambda words: CliRunner().invoke(app, words.split(), catch_exceptions=False)


def assert_one_line_about_room(result):
    assert result.exit_code == 2, result.stderr
    (line,) = result.stderr.splitlines()
    assert line.startswith("error: cannot write") and "File too large" in line


@pytest.mark.parametrize(
    ("words", "room"), [("compile -o out", 3000), ("profile -o out", 3000), ("run --report out/report.json", 10)]
)
def test_a_full_disk_leaves_the_last_output_whole(command, tmp_path, words, room):
    Path("a.py").write_text(ADD.format(2.0))
    assert command(f"{words} a.py").exit_code == 0
    Path("a.py").write_text(ADD.format(3.0))
    before = contents(tmp_path)
    with room_for(room):
        result = command(f"{words} a.py")
    assert_one_line_about_room(result)
    assert contents(tmp_path) == before


def test_a_full_disk_leaves_an_edited_design_as_it_was(command, tmp_path):
    shutil.copytree(EXAMPLES / "add_rms_norm", "task")
    Path("task/model_new_tilelang.py").write_text("# mine\n" * 100)
    before = contents(tmp_path)
    with room_for(100):
        result = command("design task")
    assert_one_line_about_room(result)
    assert contents(tmp_path) == before


def test_a_full_disk_keeps_the_recorded_and_the_published_cases(tmp_path):
    add_kernel(kernels := tmp_path / "kernels")
    record(kernels / "scale.pt")
    assert golden("push", kernels, "--remote", tmp_path / "drive")[0] == 0
    recorded = jumar.record_golden(scale, tmp_path / "new.pt")
    recorded[(1,)](torch.ones(1, 8), torch.zeros(1, 8), 3.0, 8, 8, BLOCK=8)
    before = contents(tmp_path)
    with room_for(1000):
        status, result = golden("push", kernels, "--remote", tmp_path / "drive")
    assert status == 2 and "scale.pt: File too large" in result["summary"]
    with room_for(100_000), pytest.raises(OSError, match=r"File too large.*new\.pt"):
        recorded[(1,)](torch.ones(1, 99_999), torch.zeros(1, 99_999), 3.0, 8, 8, BLOCK=8)
    assert contents(tmp_path) == before


def test_a_full_scratch_folder_fails_no_golden_kernel(command, tmp_path):
    add_kernel(tmp_path / "kernels")
    record(tmp_path / "drive" / "vllm_pt" / "scale.pt")
    with room_for(1000):
        result = command("golden test kernels --remote drive")
    assert_one_line_about_room(result)
    assert "set TMPDIR" in result.stderr


@pytest.mark.parametrize("room", [0, 3000], ids=["for-the-sources", "for-the-compiler"])
def test_a_full_cache_is_named_and_then_works_again(tiny, room):
    assert value_of(tiny) == 1
    changed = replace(tiny, headers={"value.h": "#define VALUE 2"})
    before = contents(cache.folder())
    with room_for(room), pytest.raises(NoRoomError, match="set JUMAR_CACHE_DIR"):
        value_of(changed)
    assert contents(cache.folder()) == before
    assert value_of(changed) == 2


def test_a_full_cache_gives_no_verdict(command, tmp_path, monkeypatch):
    monkeypatch.setenv("JUMAR_CACHE_DIR", str(tmp_path / "cache"))
    with room_for(10):
        result = command(f"verify {EXAMPLES}/scale_add --model {EXAMPLES}/scale_add/model.py")
    assert_one_line_about_room(result)
    assert not result.stdout


def test_a_full_scratch_folder_gives_no_verdict(command, monkeypatch):
    Path("op.py").write_text("import os\nos._exit(1)\n")
    monkeypatch.setattr(shutil, "disk_usage", lambda path, usage=shutil.disk_usage: usage(path)._replace(free=0))
    result = command("verify op.py")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "No space left on device" in result.stderr


def test_a_task_that_finds_the_disk_full_is_told_apart(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    with open_pool(workers=1) as pool:
        result = pool.submit(Task("tasks:run_out_of_room", None, confined=False)).result()
    with pytest.raises(NoRoomError, match="cannot write to /somewhere"):
        result.unless_out_of_room()


def test_standard_output_on_a_full_disk_is_one_line():
    with open("/dev/full", "w") as full:
        command = [Path(sys.executable).with_name("jumar"), "passes", "--short"]
        ended = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (ended.returncode, ended.stderr) == (2, "error: cannot write the output: No space left on device\n")


@pytest.mark.parametrize("step", range(3))
def test_a_set_of_files_that_is_cut_short_lacks_its_last(tmp_path, monkeypatch, step):
    paths = [tmp_path / name for name in "abc"]
    _files.write_files(dict.fromkeys(paths, "old"))
    steps = iter(range(3))

    def until_killed(draft, path, rename=Path.replace):
        if next(steps) == step:
            raise KeyboardInterrupt
        rename(draft, path)

    monkeypatch.setattr(Path, "replace", until_killed)
    with pytest.raises(KeyboardInterrupt):
        _files.write_files(dict.fromkeys(paths, "new"))
    assert contents(tmp_path) == {name: b"new" if index < step else b"old" for index, name in enumerate("ab")}


def test_a_replaced_file_keeps_its_link_and_its_mode(tmp_path):
    (real := tmp_path / ("长" * 85)).write_text("old")  # the longest name there is
    real.chmod(0o750)
    (tmp_path / "link").symlink_to(real)
    _files.write_text(tmp_path / "link", "new")
    assert (real.read_text(), real.stat().st_mode & 0o777, (tmp_path / "link").is_symlink()) == ("new", 0o750, True)


def test_compile_keeps_the_users_own_files(command):
    Path("a.py").write_text(ADD.format(2.0))
    _files.write_files({Path("out/scale/CMakeLists.txt"): "mine", Path("out/scale/data/notes.txt"): "mine too"})
    for _ in range(2):
        assert command("compile -o out a.py").exit_code == 0
    kept = {name: text for name, text in contents(Path("out/scale")).items() if text[:4] == b"mine" or "bak" in name}
    assert kept == {"CMakeLists.txt.bak": b"mine", "data/notes.txt": b"mine too"}


def test_a_flipped_bit_in_any_entry_is_noticed(tiny):
    assert value_of(tiny) == 1
    for pattern, unit in (("*.so", tiny), ("*.gch", replace(tiny, before="// another unit"))):
        (entry,) = cache.folder().glob(pattern)
        damaged = bytearray(entry.read_bytes())
        damaged[len(damaged) // 2] ^= 1
        entry.unlink()  # this process has the library loaded
        entry.write_bytes(damaged)
        assert value_of(unit) == 1
        is_rebuilt = entry.read_bytes() != damaged
        assert is_rebuilt


def test_the_optimisers_copy_of_an_original_is_mended(tmp_path):
    files = {"op_host/a.cpp": "host", "op_kernel/a.cpp": "kernel", "op_kernel/a.h": "header"}
    tree.restore(files, tmp_path)
    (tmp_path / "op_host/a.cpp").write_text("hosT")
    (tmp_path / "op_kernel/a.cpp").unlink()
    tree.restore(files, tmp_path)
    assert contents(tmp_path) == {name: text.encode() for name, text in files.items()}


def is_running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize("words", ["run a.asc", "verify a.py"])
def test_a_kill_leaves_no_process_and_no_scratch(tmp_path, words):
    for name in ("tmp", "cache"):
        (tmp_path / name).mkdir()
    (tmp_path / "slow").write_text(f"#!/bin/sh\nsleep 1000 &\ntouch {tmp_path}/started\nwait\n")
    (tmp_path / "slow").chmod(0o755)
    (tmp_path / "a.asc").write_text("int main() {}")
    (tmp_path / "a.py").write_text("import subprocess\nsubprocess.run('./slow')\n")
    settings = {"CXX": "./slow", "TMPDIR": str(tmp_path / "tmp"), "JUMAR_CACHE_DIR": str(tmp_path / "cache")}
    command = [Path(sys.executable).with_name("jumar"), *words.replace(" ", " --report r.json ").split()]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | settings) as caller:
        try:
            wait_until((tmp_path / "started").exists)
            family = psutil.Process(caller.pid).children(recursive=True)
        finally:
            caller.kill()
    assert len(family) >= 2
    wait_until(lambda: not any(map(is_running, family)))
    assert [*tmp_path.glob("tmp/jumar*"), *tmp_path.glob("cache/*/draft-*")] == []
    assert json.loads((tmp_path / "r.json").read_text())["finished"] is False
