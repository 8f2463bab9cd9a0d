"""Input beyond each limit is refused with its cause and a way out, and docs/limits.md has the code's figures."""

import re
import sys
import textwrap

import pytest
from jumar import _core, _files
from jumar._ascendc import compiler
from jumar._ascendc.toolchain import Unit, build
from jumar._cli.app import app
from jumar._frontend import budget
from jumar._optimize.knowledge import KnowledgeBase
from scripts_in_process import ROOT, lines_named, numbered, run_script
from typer.testing import CliRunner

TILELANG = """
import itertools, tilelang, tilelang.language as T, torch

@T.macro
def halves(depth):
    if depth > 0:
        halves(depth - 1)
        halves(depth - 1)

@T.prim_func
def main(n: T.int32):
    with T.Kernel({blocks}, is_npu=True) as (cid, vid), T.Scope("V"):
        row = T.alloc_ub((64,), "float32")
{body}
tilelang.compile(main, pass_configs={{"tl.ascend_auto_sync": True}})(3)
"""
TRITON = """
import itertools, torch, triton, triton.language as tl

@triton.jit
def again(x):
    return again(x) + 1

@triton.jit
def main(X, n):
    x = tl.load(X)
{body}
    tl.store(X, x)
main[(1,)](torch.ones(1).npu(), 3)
"""


def tilelang(body, blocks=1):
    return TILELANG.format(body=textwrap.indent(body, " " * 8), blocks=blocks)


def triton(body):
    return TRITON.format(body=textwrap.indent(body, " " * 4))


@pytest.fixture
def refusal(tmp_path):
    def run(script):
        (path := tmp_path / "script.py").write_text(script)
        error = run_script(path)
        assert error and error.help and lines_named([error], path)
        return error

    return run


@pytest.mark.parametrize(
    ("frame", "body", "words"),
    [
        (tilelang, "for i in iter(range(10**12)): row[0] = 1", "more than 200,000 lines"),
        (triton, "for i in tl.static_range(10**9): x += 1", "more than 200,000 lines"),
        (tilelang, "[T.barrier_all()] * 50_000", "more than 50,000 statements"),
        (tilelang, "for i in T.grid(*[n] * 300): row[0] = 1", "nested more than 256 deep"),
        (tilelang, "for i in T.serial(n): [T.loop_break()] * 5000", "nested more than 256 deep"),
        (tilelang, 'T.tile.fill(T.alloc_ub([1] * 65, "float32"), 1)', "more than 64 axes"),
    ],
)
def test_a_kernel_beyond_a_limit_is_refused_at_its_line(refusal, frame, body, words):
    error = refusal(frame(body))
    assert words in error.message
    assert {error.labels[0].loc.line} == numbered(frame(body), body)


@pytest.mark.parametrize(
    "script",
    [
        tilelang("for i in itertools.count(): pass"),
        tilelang("halves(40)"),
        triton("for i in itertools.count(): pass"),
        triton("".join(f"if n > {i}:\n if n == {i + 99}: return\n" for i in range(30))),
    ],
    ids=["tilelang-loop", "macros", "triton-loop", "returns"],
)
def test_unrolling_that_would_never_end_is_refused(refusal, monkeypatch, script):
    monkeypatch.setattr(budget, "MOST_STEPS", 500)
    assert "more than 500 lines" in refusal(script).message


@pytest.mark.parametrize("script", [tilelang("halves(10**6)"), triton("x = again(x)")], ids=["tilelang", "triton"])
def test_endless_recursion_is_named(refusal, script):
    assert "a recursion must end" in refusal(script).help


def test_a_dump_cannot_declare_a_buffer_whose_size_overflows():
    with pytest.raises(_core.DiagnosticError):
        text = f"kernel @k {{\n local %a: f32[{2**40}i64, {2**40}i64]\n %a[0, 0] = 1.0\n}}"
        _core.compile(_core.parse_kernel(text), _core.default_chip())


@pytest.mark.parametrize(
    ("blocks", "lines", "notice"), [(1, 20_000, "a core may print 8 MiB"), (50, 1000, "a launch may print 64 MiB")]
)
def test_what_a_kernel_prints_is_cut_alike_on_any_threads(tmp_path, new_session, capsys, blocks, lines, notice):
    (path := tmp_path / "script.py").write_text(
        tilelang(f'for i in T.serial({lines}): T.printf("%d" + "x" * 1000 + "\\n", cid)', blocks)
    )
    printed = []
    for threads in (1, 2):
        new_session(threads=threads)
        assert run_script(path) is None
        printed.append(capsys.readouterr().out)
    is_alike = printed[0] == printed[1]
    assert is_alike and printed[0][:2] == "0x" and notice in printed[0][-100:]
    assert len(printed[0]) < blocks * 2 * lines * 1000


@pytest.mark.parametrize(
    "words",
    [
        "run endless.py",
        "run endless.asc",
        "run includes.asc",
        "compile -o out endless.jir",
        "verify endless.py",
        "develop --design endless.md --review endless.md",
        f"verify {ROOT}/examples/scale_add --model {ROOT}/examples/scale_add/model.py --cases endless.json",
    ],
)
def test_an_endless_or_enormous_file_is_refused(tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    for suffix in ("py", "asc", "jir", "md", "json"):
        (tmp_path / f"endless.{suffix}").symlink_to("/dev/zero")
    (tmp_path / "includes.asc").write_text('#include "vast.h"\n')
    with (tmp_path / "vast.h").open("wb") as file:
        file.truncate(2 * _files.MOST_BYTES)
    result = CliRunner().invoke(app, words.split(), catch_exceptions=False)
    assert result.exit_code == (3 if "includes" in words else 2)
    assert re.search(r"(endless\.\w+|vast\.h): it is over the limit of 64 MiB", result.stderr)


def test_an_endless_knowledge_base_is_refused():
    with pytest.raises(Exception, match="over the limit of 64 MiB"):
        KnowledgeBase.load("/dev/zero")


def test_the_compiler_is_stopped_on_a_source_that_grows_without_end(tmp_path, monkeypatch):
    monkeypatch.setenv("JUMAR_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(compiler, "MOST_MEMORY_BYTES", 256 << 20)
    (tmp_path / "k.cpp").write_text('#include "/dev/zero"\n')
    with pytest.raises(_core.DiagnosticError) as raised:
        build(Unit(tmp_path / "k.cpp", "host", precompiled=("cstdint",)))
    assert "ran out of time or memory" in raised.value.args[0].message


def defined_values(name):
    """Of every constant of that name, in either language."""
    pattern = re.compile(rf"^(?:(?:inline )?constexpr \w+ )?{name} = ([^;#\n]+)", re.MULTILINE)
    texts = (path.read_text() for glob in ("src/**/*.h", "src/**/*.cpp", "python/**/*.py") for path in ROOT.glob(glob))
    return {eval(re.sub(r"'|\w+{|}", "", value)) for text in texts if name in text for value in pattern.findall(text)}


def test_the_page_states_the_codes_figures():
    rows = re.findall(r"\| ([\d,]+) ?(\w*) \| `(\w+)` \|$", (ROOT / "docs" / "limits.md").read_text(), re.MULTILINE)
    assert len(rows) == 19
    for figure, unit, name in rows:
        assert int(figure.replace(",", "")) << {"": 0, "MiB": 20, "GiB": 30}[unit] in defined_values(name), name
