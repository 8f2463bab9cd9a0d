"""The command line, in this process except where a process of its own is the point."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import jumar
import pytest
from jumar._cli.app import app
from typer.testing import CliRunner

HERE = Path(__file__).parent
PRELUDE = "import sys, torch\nfrom host_kernels import *\n"
CATCH = "try:\n    {}\nexcept Exception:\n    pass"
RACE = "racy_scale(128)(torch.ones(128))"
OVERFLOW = "scale(1 << 17, tile=1 << 16)"


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs `jumar WORDS` beside a script.py that holds `body`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", sys.argv[:])
    monkeypatch.setattr(sys, "path", [sys.path[0], *sys.path])
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])

    def run(words, body="", stdin=None):
        (tmp_path / "script.py").write_text(PRELUDE + body)
        return CliRunner().invoke(app, words.split(), input=stdin, catch_exceptions=False)

    return run


def report():
    return json.loads(Path("report.json").read_text())


@pytest.mark.parametrize("target", ["script.py", "-m script"])
def test_the_script_sees_what_python_would_show_it(command, tmp_path, target):
    body = "print(sys.argv[1:], sys.path[0], __name__, sys.modules['__main__'].__file__)"
    result = command(f"run {target} --soc x -m -- --help", body)
    assert result.stdout == f"['--soc', 'x', '-m', '--', '--help'] {tmp_path} __main__ {tmp_path / 'script.py'}\n"


@pytest.mark.parametrize(
    ("options", "body", "status"),
    [
        ("", "scale(128)(torch.ones(128))", 0),
        ("", "assert False", 1),
        ("", "def broken(:", 1),
        ("", "sys.exit('message')", 1),
        ("", "sys.exit(7)", 7),
        ("", "raise KeyboardInterrupt", 130),
        ("", "import signal; signal.raise_signal(signal.SIGTERM)", 143),
        ("", RACE, 3),
        ("", CATCH.format(RACE), 3),
        ("", OVERFLOW, 3),
        ("", CATCH.format(OVERFLOW), 0),
        ("--hazards warn", RACE, 0),
        ("--hazards warn", "hang()(torch.ones(8))", 3),
        ("--max-steps 1", "scale(128)(torch.ones(128))", 3),
    ],
)
def test_exit_status_and_a_report_however_the_run_ends(command, tmp_path, options, body, status):
    result = command(f"run --report report.json {options} script.py", "import os; os.chdir('..')\n" + body)
    assert result.exit_code == status
    assert json.loads((tmp_path / "report.json").read_text())["format"] == 1
    assert os.path.dirname(jumar.__file__) not in result.stderr


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("run missing.py", "cannot read missing.py"),
        ("run -m missing", "no module named `missing`"),
        ("run --soc 123 script.py", "910B4"),
        ("run --threads -1 script.py", "threads"),
        ("run --hazards maybe script.py", "warn"),
        ("run --report . script.py", "cannot write the report"),
        ("compile -o out script.py", "compiled no kernel"),
    ],
)
def test_wrong_usage(command, words, complaint):
    result = command(words)
    assert result.exit_code == 2
    assert complaint in result.stderr


def test_the_report(command):
    command("run --soc A3 --hazards warn --report report.json script.py", f"{RACE}\n{RACE}")
    launches, diagnostics = report()["launches"], report()["diagnostics"]
    assert [(it["kernel"], it["soc"], it["blocks"]) for it in launches] == [("scale", "910_9391", 1)] * 2
    assert {(it["code"], it["severity"]) for it in diagnostics} == {("race", "error")}
    assert {Path(at["file"]).name for it in diagnostics for at in it["locations"]} == {"host_kernels.py"}


def test_a_script_on_standard_input_has_its_lines_quoted(command):
    result = command("run -", stdin=(HERE.parents[1] / "examples/missing_flag.py").read_text())
    assert (result.exit_code, "--> <stdin>:" in result.stderr, "T.tile.exp(y, x)" in result.stderr) == (3, True, True)


def test_a_traceback_has_the_users_frames_only(command):
    result = command("run script.py", "@tilelang.jit\ndef build():\n    return 1 / 0\nbuild()")
    assert [line.split()[-1] for line in result.stderr.splitlines() if "File" in line] == ["<module>", "build"]


def test_compile_writes_each_distinct_kernel_and_its_dumps_compile_again(command):
    body = "scale(128); scale(128, 64); scale(256)"
    result = command("compile -o out --dump-passes script.py", body)
    assert result.exit_code == 0
    assert sorted(os.listdir("out")) == ["scale", "scale-2"]
    assert "out/scale-2" in result.stderr
    dumps = sorted(Path("out/scale/passes").glob("*.jir"))
    dumps[0].write_text(dumps[0].read_text(), encoding="utf-8-sig", newline="\r\n")  # as an editor on Windows saves it
    for dump in (dumps[0], dumps[len(dumps) // 2], dumps[-1]):
        assert command(f"compile -o again {dump}").exit_code == 0
        sources = list(Path("again").rglob("*.*"))
        assert sources
        assert all(path.read_text() == Path("out", *path.parts[1:]).read_text() for path in sources)


def python(folder, *words):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    environment["PYTHONPATH"] = str(HERE)
    return subprocess.run([sys.executable, *words], cwd=folder, env=environment, capture_output=True, text=True)


def test_help_and_an_idle_plugin_leave_torch_alone(tmp_path):
    code = """
        import sys, pytest, jumar._cli
        jumar._cli.app(["--help"], standalone_mode=False)
        jumar._cli.app(["--version"], standalone_mode=False)
        pytest.main(["-q"])
        print("torch" in sys.modules, "jumar._cli.script" in sys.modules, "jumar._pytest" in sys.modules)
    """
    printed = python(tmp_path, "-c", textwrap.dedent(code)).stdout
    assert f"jumar {jumar.__version__}" in printed
    assert printed.endswith("False False True\n")


def test_a_suite_runs_under_pytest_with_workers(tmp_path):
    (tmp_path / "conftest.py").write_text("import tilelang")
    (tmp_path / "test_it.py").write_text(f"{PRELUDE}def test_it():\n    assert {RACE}.eq(2).all()")
    options = "-m pytest -n 1 --jumar --jumar-hazards warn --jumar-soc 910B4 --jumar-report report.json"
    result = python(tmp_path, *options.split())
    assert result.returncode == 0, result.stdout + result.stderr
    assert "error[race]" in result.stdout
    assert [it["soc"] for it in json.loads((tmp_path / "report.json").read_text())["launches"]] == ["910B4"]
