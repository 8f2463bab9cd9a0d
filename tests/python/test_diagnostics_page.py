"""Runs the faulty and the fixed kernel of every entry in docs/diagnostics.md, straight from the page."""

import contextlib
import re
import shlex
import textwrap

import jumar
import pytest
import torch
from jumar import _core
from jumar._cli import script as cli
from scripts_in_process import ROOT, lines_named, numbered, run_script

PAGE = (ROOT / "docs" / "diagnostics.md").read_text()
ENTRIES = dict(re.findall(r"^### (\S+)\n\n(.*?)(?=^##|\Z)", PAGE, re.MULTILINE | re.DOTALL))
CODES = re.findall(r'X\(\w+, "([a-z-]+)"\)', (ROOT / "src" / "support" / "diagnostic.h").read_text())
EXEMPT = {
    "internal": "a known way to provoke it is a fault to fix",
}


def block(text, language):
    return re.search(rf"^```{language}[^\n]*\n(.*?)^```", text, re.MULTILINE | re.DOTALL)[1]


def side(diff, marker):
    lines = diff.splitlines(keepends=True)
    assert all(line[:2] in ("  ", "- ", "+ ") for line in lines)
    return "".join(line[2:] for line in lines if line[0] in (" ", marker))


@pytest.fixture
def run_example(new_session, tmp_path, monkeypatch):
    """Gives an example's diagnostics, and whether they point at it. The example may be in any of the page's forms."""

    def run_kernel(text, name):
        script = block(PAGE, "python")
        if text.startswith("@T.prim_func"):
            script = re.sub(r"@T.prim_func\n.*?\n(?=\n)", lambda _: text, script, flags=re.DOTALL)
        else:
            text = textwrap.indent(text, " " * 8)
            script = script.replace(" " * 8 + "...\n", text)
        path = tmp_path / f"{name}.py"
        path.write_text(script)
        session = new_session(max_steps=100_000)
        run_script(path)
        return session.diagnostics, bool(lines_named(session.diagnostics, path) & numbered(script, text))

    def run_ir(text, name):
        executable, x = _core.Executable(_core.parse_kernel(text, name)), torch.zeros(128)
        binding = executable.bind([("float32", x.shape)])
        found = executable.launch(binding, [x.data_ptr()], new_session().launch_options).diagnostics
        return found, bool(lines_named(found, name))

    def run_command(text, name):
        compiler, _jumar, _run, _via, via, script = shlex.split(text)
        monkeypatch.setenv(*compiler.split("="))
        session = new_session(via=via)
        run_script(ROOT / script)
        return session.diagnostics, bool(lines_named(session.diagnostics, ROOT / script))

    def run_program(text, name):
        path = tmp_path / f"{name}.asc"
        path.write_text(text)
        session = new_session(max_steps=100_000)
        cli.status_of(lambda: cli.run(str(path), [], is_module=False), session)
        return session.diagnostics, bool(lines_named(session.diagnostics, path))

    def run_operator(text, name):
        host, kernel = (tmp_path / name / part / "idle.cpp" for part in ("op_host", "op_kernel"))
        for path, source in (host, text), (kernel, "__global__ __aicore__ void idle(GM_ADDR, GM_ADDR, GM_ADDR) {}"):
            path.parent.mkdir(parents=True)
            path.write_text(source)
        session = new_session()
        with contextlib.suppress(jumar.DiagnosticError):
            jumar.load_op(tmp_path / name)(torch.ones(8))
        return session.diagnostics, bool(lines_named(session.diagnostics, host))

    def run(text, name):
        if "OpDef" in text:
            return run_operator(text, name)
        if text.startswith("#include"):
            return run_program(text, name)
        runner = run_ir if text.startswith("kernel @") else run_command if text.startswith("CXX=") else run_kernel
        return runner(text, name)

    return run


def test_every_code_has_an_entry_and_a_link():
    assert sorted(ENTRIES) == sorted(CODES)
    assert sorted(re.findall(r"\[([a-z-]+)\]\(#\1\)", PAGE)) == sorted(CODES)
    assert {code for code, entry in ENTRIES.items() if "```diff" not in entry} == set(EXEMPT)


@pytest.mark.parametrize("code", [code for code in CODES if code not in EXEMPT])
def test_the_faulty_example_gives_its_code_and_the_fixed_one_nothing(code, run_example):
    severity, diff = re.match(r"\*\*(\w+)\.\*\*", ENTRIES[code])[1].lower(), block(ENTRIES[code], "diff")
    found, points_at_it = run_example(side(diff, "-"), "faulty")
    assert {(diagnostic.code, diagnostic.severity) for diagnostic in found} == {(code, severity)}
    assert points_at_it
    assert all(diagnostic.help for diagnostic in found)
    assert [str(diagnostic) for diagnostic in run_example(side(diff, "+"), "fixed")[0]] == []
