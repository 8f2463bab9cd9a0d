"""`jumar run` on Ascend C programs: ACL, launches, and the ways in which a program ends."""

import shutil
import subprocess
import sys

import pytest
from programs import line_marked
from scripts_in_process import ROOT

FAULTS = ROOT / "tests" / "programs" / "faults.asc"


@pytest.mark.parametrize(
    ("mode", "code", "severity", "words"),
    [
        ("no-flag", "race", "error", "MTE2"),
        ("no-wait", "race", "error", "kernel `exp` may still be writing"),
        ("no-load", "uninitialized", "error", "64 of the 64 elements of `y`"),
        ("fresh-input", "uninitialized", "error", "comes from `"),
        ("junk-twice", "uninitialized", "error", "undefined data"),
        ("half", "unwritten-output", "warning", "[128, 256)"),
        ("endless", "step-limit", "error", ""),
        ("kernel-crash", "crash", "error", "the kernel crashed"),
        ("host-crash", "crash", "error", "the host program crashed"),
        ("host-reads", "crash", "error", "touches device memory"),
        ("long-copy", "out-of-bounds", "error", "past the end of the destination"),
        ("over-max", "out-of-bounds", "error", "room for 4"),
        ("wrong-kind", "bad-argument", "warning", "make it HOST_TO_DEVICE"),
        ("vast", "capacity", "error", "of GM free"),
        ("free-inside", "bad-argument", "error", "4 bytes into"),
        ("free-as-host", "bad-argument", "error", "aclrtMallocHost"),
        ("double-free", "double-free", "error", "freed already"),
        ("freed-argument", "bad-argument", "error", "`x` of kernel `exp` points to memory that has been freed"),
        ("dead-stream", "bad-argument", "error", "destroyed"),
        ("no-blocks", "bad-argument", "error", "0 blocks"),
    ],
)
def test_a_fault_is_reported_at_its_line(jumar_run, mode, code, severity, words):
    outcome = jumar_run("--max-steps", 100_000, FAULTS, mode)
    assert outcome.faults() == [(code, severity, line_marked(FAULTS, mode))]
    assert words in outcome.diagnostics[0]["message"]
    assert outcome.status == (3 if severity == "error" else 0)
    assert outcome.out.startswith("before")


def test_a_pointer_to_the_host_is_an_error_once_the_kernel_uses_it(jumar_run):
    outcome = jumar_run(FAULTS, "host-argument")
    assert outcome.faults()[0] == ("bad-argument", "error", line_marked(FAULTS, "host-argument"))
    assert [fault[0] for fault in outcome.faults()[1:]] == ["out-of-bounds"]


@pytest.mark.parametrize("mode", ["sound", "junk-unread", "junk-overwritten"])
def test_undefined_bytes_that_the_host_never_gets_are_no_fault(jumar_run, mode):
    outcome = jumar_run(FAULTS, mode)
    assert (outcome.status, outcome.faults()) == (0, [])


def test_a_launch_is_in_the_report_and_output_is_in_order(jumar_run):
    outcome = jumar_run("--soc", "910B4", FAULTS, "scalar")
    assert outcome.out == "before Ascend910B4\nfirst 3.000000\nafter 3\n"
    (launch,) = outcome.launches
    assert (launch["kernel"], launch["soc"], launch["blocks"]) == ("exp", "910B4", 1)
    assert launch["estimated_us"] > 0


@pytest.mark.parametrize(("hazards", "codes"), [("warn", ["race"]), ("off", [])])
def test_a_program_may_go_on_past_a_hazard(jumar_run, hazards, codes):
    outcome = jumar_run("--hazards", hazards, FAULTS, "no-flag")
    assert (outcome.status, [fault[0] for fault in outcome.faults()]) == (0, codes)
    assert outcome.out.endswith("after 3\n")


def test_auto_sync_is_on_unless_strict_or_cmake_turns_it_off(jumar_run, tmp_path):
    race = [("race", "error", line_marked(FAULTS, "scalar"))]
    assert jumar_run("--strict", FAULTS, "scalar").faults() == race
    (tmp_path / "CMakeLists.txt").write_text("add_compile_options(--cce-auto-sync=off)  # not --cce-auto-sync=on\n")
    assert jumar_run(shutil.copy(FAULTS, tmp_path), "scalar").faults() == race


def test_host_code_has_exceptions_atomics_arguments_and_its_own_status(jumar_run):
    assert jumar_run(FAULTS, "catch", "--help", "").status == 6 + 4
    outcome = jumar_run(FAULTS, "throw")
    assert (outcome.status, outcome.faults()) == (1, [])
    assert "nobody catches this" in outcome.err


def test_each_kernel_runs_on_the_cores_that_it_names(jumar_run):
    outcome = jumar_run(FAULTS.with_name("mixed.asc"))
    assert (outcome.status, outcome.faults()) == (0, [])
    assert [launch["kernel"] for launch in outcome.launches] == ["both", "both", "cube", "one_to_one"]
    expected = ["both 1 15", "both 2 15", "both 2 15", "both 1 25", "both 2 25", "both 2 25", "cube 1", *["pair 1"] * 2]
    assert sorted(outcome.out.splitlines()) == sorted(expected)


def test_macros_folders_and_further_sources(jumar_run, tmp_path):
    folder = tmp_path / "头 文件"
    folder.mkdir()
    (folder / "k.h").write_bytes("// 算子 k<<<\n".encode("gbk") + b"__global__ void k() { AscendC::printf(TEXT); }")
    (folder / "k.asc").write_text("#include <k.h>\nvoid go() { k<<<N, nullptr, nullptr>>>(); }")
    (tmp_path / "main.cpp").write_text("void go();\nint main() { go(); return ONE - 1; }")
    options = ["-I", folder, '-DTEXT="x"', "-D", "N=3", "-DONE"]
    outcome = jumar_run(*options, "--source", folder / "k.asc", tmp_path / "main.cpp")
    assert (outcome.status, outcome.out) == (0, "xxx")

    outcome = jumar_run(*options, tmp_path / "main.cpp")
    assert outcome.status == 3
    assert "`go()` is declared, but no source defines it" in outcome.err
    assert "has no `main`" in jumar_run(*options, folder / "k.asc").err


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["-D", "1=2", FAULTS], "NAME=VALUE"),
        (["-I", "nowhere", FAULTS], "nowhere is not one"),
        (["--source", "missing.cpp", FAULTS], "cannot read missing.cpp"),
        (["-DX", ROOT / "examples" / "add.py"], "for an Ascend C program"),
    ],
)
def test_wrong_usage(jumar_run, words, complaint):
    outcome = jumar_run(*words)
    assert outcome.status == 2
    assert complaint in outcome.err


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.asc")), ids=lambda path: path.stem)
def test_an_example_matches_the_host_without_torch(path):
    code = "import sys, jumar._cli as cli; print(cli.app(sys.argv[1:], standalone_mode=False), 'torch' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, "run", path], capture_output=True, text=True)
    assert done.stderr == ""
    assert done.stdout.endswith("matches the host\n0 False\n")


def test_the_cmake_package_builds_the_googletest_example(tmp_path):
    def run(*command):
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    tools = ROOT / ".venv" / "bin"
    source, build = shutil.copytree(ROOT / "examples" / "gtest", tmp_path / "my kernels"), tmp_path / "build"
    package = run(tools / "jumar", "--cmake-dir").stdout.strip()
    generator = ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={tools / 'ninja'}"]
    run(tools / "cmake", "-S", source, "-B", build, *generator, f"-DJumar_DIR={package}")
    run(tools / "cmake", "--build", build)
    tested = run(build / "scale_test")
    assert "[  PASSED  ] 2 tests" in tested.stdout
    assert "DataCopy(tile, all, count);" in tested.stderr

    assert "no work to do" in run(tools / "cmake", "--build", build).stdout
    (source / "scale.h").touch()
    assert "libscale.so" in run(tools / "cmake", "--build", build, "--", "-n").stdout
