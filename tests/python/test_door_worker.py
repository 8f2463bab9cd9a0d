"""The Ascend C door as a user meets it: diagnostics, crashes, interrupts, the compiler and the cache."""

import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from doors import Doors, parse
from jumar import _core
from jumar._ascendc import native, toolchain

COPY = """symbol %n: i32
input %x: gm i32[%n]
output %y: gm i32[%n]
local %u: ub i32[8] at 0
blocks %n / 8 as %b
vector_cores 1"""
LOAD, STORE = "dma %u, %x[%b * 8], elements=8", "dma %y[%b * 8], %u, elements=8"
X = np.arange(16, dtype=np.int32)


def on_vector(*lines):
    """The first line is 102."""
    return parse(COPY, "on vector {\n" + "\n".join(lines) + "\n}")


def copying():
    return on_vector(LOAD, "barrier all", STORE)


def workers_of(pid):
    children = [child for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()]
    return [int(child) for child in children if Path(f"/proc/{child}/comm").read_text() == "jumar-worker\n"]


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except OSError:
        return True


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def error_of(action):
    with pytest.raises(_core.DiagnosticError) as raised:
        action()
    return raised.value.args[0]


@pytest.mark.parametrize(
    ("code", "lines"),
    [
        ("race", [LOAD, STORE]),
        ("out-of-bounds", [LOAD, "barrier all", "dma %y[%b * 8 + 1], %u, elements=8"]),
        ("out-of-bounds", [LOAD, "barrier all", STORE, 'print "%d", %u[%n - 17]']),
        (
            "field-range",
            [LOAD, "barrier all", STORE, "barrier all", "vdup %u, mask_mode=lanes, mask=8, dst_repeat=%n * 20"],
        ),
        ("deadlock", [LOAD, "wait_flag mte2 -> mte3, 0", STORE]),
    ],
)
def test_a_fault_is_worded_alike_through_both_doors(code, lines):
    first, second = Doors(on_vector(*lines)).both(X)
    assert code in [fault[0] for fault in first.faults]
    assert list(map(str, second.result.diagnostics)) == list(map(str, first.result.diagnostics))
    assert second.result.completed == first.result.completed


@pytest.mark.parametrize(("reader", "lines"), [(shutil.which("addr2line"), [102, 103]), ("false", [1, 1])])
def test_one_process_reads_all_the_lines_of_a_launch(tmp_path, monkeypatch, reader, lines):
    log, wrapper = tmp_path / "log", tmp_path / "addr2line"
    wrapper.write_text(f'#!/bin/sh\necho started >> "{log}"\nexec {reader} "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    fresh = _core.Workers(str(toolchain.WORKER))  # a worker keeps the PATH that it started with
    monkeypatch.setattr(native, "workers", lambda: fresh)
    doors = Doors(on_vector(LOAD, STORE))
    code, _, places = doors.run(doors.native, X).faults[0]
    assert (code, sorted(places)) == ("race", lines)
    assert log.read_text() == "started\n"


def test_an_endless_loop_is_reported_at_its_line():
    doors = Doors(on_vector("var %i = 0", "while %i < 5 { %i = min(%i + 1, 3) }"))
    run = doors.run(doors.native, X, max_steps=100_000)
    assert run.faults[0] == ("step-limit", "error", [103])
    assert not run.result.completed


def test_reading_an_undefined_scalar_is_a_warning():
    doors = Doors(on_vector("let %junk = %u[0]", "barrier all", LOAD, "barrier all", STORE))
    assert doors.run(doors.native, X).faults == [("uninitialized", "warning", [102, 102])]  # its use and its origin


@pytest.mark.parametrize(
    ("code", "words", "line"),
    [
        ("*(volatile int*)8 = 1;", "Segmentation fault", 103),
        ("struct R { static int f(int n) { return f(n + 1) + 1; } }; R::f(0);", "Segmentation fault", 103),
        ("__builtin_trap();", "signal", 103),
        ("__builtin_exit(7);", "status 7", 1),
    ],
)
def test_a_crash_is_a_diagnostic_and_the_next_launch_works(monkeypatch, code, words, line):
    build = toolchain.build
    with monkeypatch.context() as patch:
        patch.setattr(
            toolchain,
            "build",
            lambda unit: build(replace(unit, after=unit.after.replace("PipeBarrier<PIPE_ALL>();", code))),
        )
        crashing = Doors(copying())
    run = crashing.run(crashing.native, X)
    assert run.faults == [("crash", "error", [line])]
    assert words in run.result.diagnostics[0].message
    assert not run.result.completed
    assert list(Doors(copying()).agree(X)["y"]) == list(X)


def test_tensors_that_overlap_do_so_in_the_worker():
    doors = Doors(on_vector(LOAD, "barrier all", STORE, "barrier all", 'print "%d", %x[4]'))
    for door in (doors.ir, doors.native):
        memory = X.copy()
        result = door.launch(
            doors.ir.bind([("int32", (8,))]), [memory.ctypes.data, memory[4:].ctypes.data], _core.LaunchOptions()
        )
        assert (result.output, list(memory)) == ("0", [0, 1, 2, 3, *range(8), 12, 13, 14, 15])


def test_launches_of_many_sizes_from_many_threads():
    doors = Doors(copying())
    inputs = [np.arange(size, dtype=np.int32) for size in (8, 0, 40_000, 16, 80_000, 24) * 2]
    with ThreadPoolExecutor(3) as pool:
        for x, run in zip(inputs, pool.map(lambda x: doors.run(doors.native, x), inputs), strict=True):
            np.testing.assert_array_equal(run.tensors["y"], x)


SPIN = """
import sys
from jumar import _ascendc, _core
kernel = _core.parse_kernel("kernel @k {\\n facts executable\\n on vector { while true { } }\\n}")
binding = _core.Executable(kernel).bind([])
try:
    _ascendc.NativeExecutable(kernel).launch(binding, [], _core.LaunchOptions(max_steps=2**60))
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.parametrize(("signal_number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_no_worker_outlives_its_caller(signal_number, status):
    handler = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    with subprocess.Popen([sys.executable, "-c", handler + SPIN]) as caller:
        try:
            wait_until(lambda: workers_of(caller.pid))
            (worker,) = workers_of(caller.pid)
            caller.send_signal(signal_number)
            assert caller.wait(60) == status
        finally:
            caller.kill()
    wait_until(lambda: has_ended(worker))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_process_gets_a_worker_of_its_own():
    doors = Doors(copying())
    doors.agree(X)
    before = workers_of(os.getpid())
    child = os.fork()
    if child == 0:
        try:
            os._exit(int(list(doors.run(doors.native, X).tensors["y"]) != list(X) or not workers_of(os.getpid())))
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    doors.agree(X)
    assert workers_of(os.getpid()) == before


@pytest.fixture
def compiles(tmp_path, monkeypatch):
    """An empty cache, and the number of compiles so far."""
    log, wrapper = tmp_path / "log", tmp_path / "my c++"
    log.touch()
    wrapper.write_text(f'#!/bin/sh\necho "$@" >> "{log}"\nexec {os.environ.get("CXX", "c++")} "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("CXX", f'"{wrapper}" -DUNUSED')
    monkeypatch.setenv("JUMAR_CACHE_DIR", str(tmp_path / "cache"))
    return lambda: log.read_text().count("-shared")


def test_the_cache_spares_a_compile_and_survives_damage(tmp_path, compiles):
    Doors(copying())
    Doors(copying())
    assert compiles() == 1
    (entry,) = (tmp_path / "cache").glob("*/*.so")
    entry.write_bytes(entry.read_bytes()[:5000])
    doors = Doors(copying())
    assert compiles() == 2
    entry.unlink()
    assert list(doors.agree(X)["y"]) == list(X)


def test_parallel_builds_of_one_kernel_leave_one_entry(tmp_path, compiles):
    with ThreadPoolExecutor(3) as pool:
        for doors in pool.map(Doors, [copying()] * 3):
            doors.agree(X)
    assert len(list((tmp_path / "cache").glob("*/*.so"))) == 1


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("JUMAR_CACHE_DIR", str(tmp_path / "file"))
    assert list(Doors(copying()).agree(X)["y"]) == list(X)


@pytest.mark.parametrize(
    ("compiler", "words"),
    [
        ("no-such-c++", "`no-such-c++` (from CXX) was not found"),
        ("false", "could not compile"),
        ('"c++', "cannot read CXX"),
    ],
)
def test_a_missing_or_failing_compiler_is_a_diagnostic(monkeypatch, compiler, words):
    monkeypatch.setenv("CXX", compiler)
    error = error_of(lambda: Doors(copying()))
    assert error.code == "toolchain"
    assert words in error.message
    assert "--via ir" in error.help


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("vadd %u, %x, %u, mask=8", "illegal-path"),
        ("dma %y, %x, elements=8", "illegal-path"),
        ("set_flag all -> v, 0", "flag-leak"),
    ],
)
def test_an_instruction_that_no_call_can_spell_is_a_diagnostic(line, code):
    error = error_of(lambda: Doors(on_vector(line)))
    assert (error.code, error.labels[0].loc.line) == (code, 102)
