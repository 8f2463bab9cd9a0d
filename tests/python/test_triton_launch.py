"""Launching Triton kernels: arguments, decorators, Ascend's limits, and what bad kernels are told."""

import linecache
import re
import sys

import jumar
import pytest
import torch
import triton.language as tl
from triton.compiler.errors import CompilationError, MLIRCompilationError

import triton


def line_of(error):
    loc = error.value.args[0].labels[0].loc
    return linecache.getline(loc.file, loc.line).strip()


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr, MASKED: tl.constexpr = True):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = at < n if MASKED else None
    first = tl.load(x + at, mask)
    second = tl.load(y + at, mask) if y is not None else 1
    tl.store(out + at, first + second, mask)


def vectors(n):
    return (torch.randn(n).npu() for _ in range(3))


def test_keywords_options_and_a_grid_function():
    x, _, out = vectors(1000)
    add[lambda meta: (triton.cdiv(meta["n"], meta["BLOCK"]),)](x, None, out=out, n=1000, BLOCK=256, num_warps=8)
    assert torch.equal(out, x + 1)


def test_an_empty_grid_launches_nothing(session):
    add[0,](*vectors(0), 0, 64)
    assert session.launches == []


def test_ub_overflow_names_the_live_blocks_and_a_size_that_fits():
    x, y, out = vectors(200_000)
    with pytest.raises(MLIRCompilationError, match="ub overflow, requires 8388608 bits while 1572864 bits") as error:
        add[2,](x, y, out, 200_000, 131072)
    assert re.findall(r"524,288  `(\w+)`", str(error.value)) == ["first", "second"]
    assert "it fits with BLOCK=16384" in str(error.value)
    add[13,](x, y, out, 200_000, 16384)
    assert torch.equal(out, x + y)


def test_the_grid_limit_and_the_way_round_it(session, monkeypatch):
    x, y, out = vectors(66_000)
    with pytest.raises(RuntimeError, match="coreDim=66000 can't be greater than UINT16_MAX"):
        add[66_000,](x, y, out, 66_000, 1)
    monkeypatch.setenv("TRITON_ALL_BLOCKS_PARALLEL", "1")
    add[66_000,](x, y, out, 66_000, 1)
    assert torch.equal(out, x + y) and session.launches[-1].blocks == session.chip.vector_cores


def test_an_unmasked_access_past_the_end_is_shown_at_its_line():
    with pytest.raises(jumar.DiagnosticError, match="a read runs 96 bytes past the end of `x`") as error:
        add[4,](*vectors(1000), 1000, 256, MASKED=False)
    assert line_of(error) == "first = tl.load(x + at, mask)"
    assert "`mask`" in error.value.args[0].help


@triton.jit
def last_wins(out):
    tl.store(out, tl.program_id(0))


def test_programs_that_write_one_place_race():
    with pytest.raises(jumar.DiagnosticError, match=r"error\[race\]") as error:
        last_wins[2,](torch.zeros(1).npu())
    assert "T." not in str(error.value)


@pytest.mark.parametrize(
    ("launch", "kind", "words"),
    [
        (lambda x: add[1,](x, x.cpu(), x, 8, 8), ValueError, r"\(at 1\) cannot be accessed from Triton"),
        (lambda x: add[1,](x, x, x, 8), TypeError, "missing a required argument: 'BLOCK'"),
        (lambda x: add[1,](x, x, x, [8], 8), TypeError, "`n` is a list"),
        (lambda x: add[1](x, x, x, 8, 8), TypeError, "1 is not a grid"),
        (lambda x: add[1.5,](x, x, x, 8, 8), TypeError, "is not a grid"),
        (lambda x: add[1,](x.double(), x, x, 8, 8), CompilationError, "the chip has no float64"),
        (lambda x: add(x, x, x, 8, 8), RuntimeError, r"add\[grid\]"),
        (lambda x: tl.arange(0, 8), RuntimeError, "only inside a kernel"),
    ],
)
def test_bad_launches(launch, kind, words):
    with pytest.raises(kind, match=words):
        launch(torch.zeros(8).npu())


@pytest.mark.parametrize(
    ("statement", "code", "words"),
    [
        ("tl.arange(0, n)", "bad-argument", "the end of `arange` is known only at run time"),
        ("tl.zeros([2048, 1024], tl.int8)", "capacity", "maximum of 1,048,576 elements"),
        ("x + tl.arange(0, 4)", "bad-argument", "shapes [8] and [4] are not compatible"),
        ("x[0]", "unsupported-python", "can be indexed only by `None`"),
        ("x[:] = 0", "unsupported-python", "cannot assign to `x[:]`"),
        ("x << 1", "unsupported-dtype", "unexpected type float32"),
        ("tl.exp(n)", "unsupported-dtype", "but got int32"),
        ("tl.exp2(n)", "unsupported-dtype", "but got int32"),
        ("tl.fma(x, x)", "bad-argument", "`fma` takes 3 arguments, not 2"),
        ("tl.load(n)", "bad-argument", "needs a pointer"),
        ("p * 2", "bad-argument", "does not take a pointer"),
        ("tl.dot(x[:, None], x[:, None])", "bad-argument", "not compatible for `dot`"),
        ("tl.sum(x, 1)", "bad-argument", "has no axis 1"),
        ("int(n)", "unsupported-python", "known only at run time"),
        ("if x > 0: pass", "bad-argument", "a condition must be a scalar"),
        ("for i in range(n): break", "unsupported-python", "cannot use `break`"),
        ("for i in range(n): return", "unsupported-python", "`return` from inside a loop"),
        ("for i in range(n): x = x[:, None] + x", "invalid-kernel", "`x` is float32[8] on one path"),
        ("tl.static_assert(x.shape[0] == 4, 'four')", "invalid-kernel", "four"),
        ("tl.inline_asm_elementwise", "not-implemented", "has no `inline_asm_elementwise`"),
        ("missing + 1", "invalid-kernel", "NameError"),
    ],
)
def test_bad_kernels(triton_module, statement, code, words):
    lines = ["import triton, triton.language as tl", "@triton.jit", "def kernel(p, n):"]
    kernel = triton_module("\n".join([*lines, "    x = tl.load(p + tl.arange(0, 8))", f"    {statement}\n"])).kernel
    with pytest.raises(CompilationError, match=re.escape(words)) as error:
        kernel[1,](torch.zeros(8).npu(), 8)
    assert (error.value.args[0].code, line_of(error)) == (code, statement)


def test_a_global_that_changes_is_compiled_in_again(triton_module):
    source = "import triton, triton.language as tl\nN = tl.constexpr(3)\n@triton.jit\ndef kernel(p): tl.store(p, N)\n"
    kernel, out = triton_module(source).kernel, torch.zeros(2).npu()
    kernel[1,](out)
    kernel.fn.__globals__["N"] = 4
    kernel[1,](out[1:])
    assert out.tolist() == [3, 4]


def test_autotune_drops_what_does_not_fit_and_runs_the_winner_once(session):
    @triton.autotune([triton.Config({"BLOCK": size}) for size in (16, 2**17, 4096)], key=["n"])
    @triton.heuristics({"EVEN": lambda args: args["n"] % args["BLOCK"] == 0})
    @triton.jit
    def double(x, n, BLOCK: tl.constexpr, EVEN: tl.constexpr):
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x + at, tl.load(x + at, EVEN or at < n) * 2, EVEN or at < n)

    x = torch.ones(50_000).npu()
    double[lambda meta: (triton.cdiv(50_000, meta["BLOCK"]),)](x, 50_000)
    assert double.best_config.kwargs == {"BLOCK": 4096}
    assert x.unique().tolist() == [2] and len(session.launches) == 1 and session.diagnostics == []


def test_multibuffer_is_the_option_that_changes_the_time(session):
    @triton.jit
    def stream(x, y):
        for first in range(0, 65536, 4096):
            at = first + tl.arange(0, 4096)
            tl.store(y + at, tl.exp(tl.load(x + at)))

    x, y, _ = vectors(65536)
    for multibuffer in (True, False):
        stream[1,](x, y, multibuffer=multibuffer)
    assert session.launches[0].estimated_us < 0.8 * session.launches[1].estimated_us


def test_a_performance_report_is_a_table_of_estimates(capsys):
    @triton.testing.perf_report(triton.testing.Benchmark(["n"], [512, 65536], "block", [512], ["ms"], "add", {}))
    def measure(n, block):
        x, y, out = vectors(n)
        return triton.testing.do_bench(lambda: add[n // block,](x, y, out, n, block))

    measure.run(print_data=True)
    title, heading, small, large = (line.split("\t") for line in capsys.readouterr().out.splitlines())
    assert (title, heading) == (["add (estimates):"], ["n", "ms"]) and 0 < float(small[1]) < float(large[1])


def test_device_print(capsys):
    @triton.jit
    def show(x):
        tl.device_print("x", tl.load(x + tl.arange(0, 2)))

    show[1,](torch.tensor([5, -7]).npu())
    assert capsys.readouterr().out == "pid (0, 0, 0) idx (0) x: 5\npid (0, 0, 0) idx (1) x: -7\n"


def test_pytorchs_compiler_does_not_take_it_for_the_real_triton():
    from torch._inductor.runtime import triton_compat

    assert triton_compat.triton is not triton and sys.modules["triton"] is triton


@pytest.mark.parametrize(("name", "way_out"), [("relu", "libdevice.relu"), ("arrange", "nearest name is `arange`")])
def test_a_name_that_the_language_lacks_gets_a_way_out(triton_module, name, way_out):
    kernel = triton_module(f"import triton, triton.language as tl\n@triton.jit\ndef kernel(p): tl.{name}(p)\n").kernel
    with pytest.raises(CompilationError) as error:
        kernel[1,](torch.zeros(8).npu())
    assert way_out in error.value.args[0].help
