"""Mistakes and odd inputs, taken through the whole stack as a script would take them.

Each mistake must give one kind of error, at the user's line, with the numbers and a way out. Those that the front end
finds alone are in test_frontend_diagnostics.py.
"""

import textwrap

import pytest
from scripts_in_process import lines_named, numbered, run_script

IMPORTS = "import functools, math, torch, tilelang, tilelang.language as T\n"

# A row of these tables is put at the end of this script. The fault is in that row, or on the line marked with its tag.
HOST = """
def make(shape=(2, 64), blocks=1, tile=(64,), dtype="float32", out=None, **options):
    @T.prim_func
    def main(X: T.Tensor(shape, dtype), Y: T.Tensor(out or shape, dtype)):  # def
        with T.Kernel(blocks, is_npu=True) as (cid, vid), T.Scope("V"):  # grid
            u = T.alloc_ub(tile, dtype)  # tile
            T.copy(X[cid * 2 + vid, 0], u)
            T.barrier_all()
            T.copy(u, Y[cid * 2 + vid, 0])
    return tilelang.compile(main, **{"out_idx": [1], **options})  # compile

@T.prim_func
def idle(n: T.int32):
    with T.Kernel(n, is_npu=True):
        pass

M, x = T.symbolic("M"), torch.ones(2, 64)
"""
CALLS = [
    ("bad-argument", "make()()", "takes 1 argument (`X`), but was given 0"),
    ("bad-argument", "make()(x, x)", "do not pass what the launch allocates"),
    ("bad-argument", "make()(X=x)", "by position"),
    ("bad-argument", "make()(x.half())", "float32, but has float16"),
    ("bad-argument", "make()(x.double())", "float32, but has float64"),
    ("bad-argument", "make()(x[0])", "[2, 64], but has [64]"),
    ("bad-argument", "make()(x[:0])", "[2, 64], but has [0, 64]"),
    ("bad-argument", "make()(x.sum())", "[2, 64], but has []"),
    ("bad-argument", "make((M, M))(x)", "[M, M] = [2, 2], but has [2, 64]"),
    ("bad-argument", "make()(x.numpy())", "ndarray"),
    ("bad-argument", "make()(None)", "is None"),
    ("bad-argument", "make()(torch.ones(64, 2).T)", "strides [1, 2]"),
    ("bad-argument", "make()(x.to('meta'))", "meta tensor"),
    ("bad-argument", "make(blocks=-1)(x)", "-1 blocks"),
    ("bad-argument", "make(blocks=2**40)(x)", "1,099,511,627,776 blocks"),
    ("bad-argument", "make((M, 64), blocks=M - 5)(x)", "-3 blocks"),
    ("bad-argument", "make((M, 64), out=(M - 5, 64))(x)", "[-3, 64]"),
    ("capacity", "make(out=(2**30, 2**20))(x)", "4,503,599,627,370,496 bytes"),
    ("capacity", "make(out=(2**30, 2**20), out_idx=[], workspace_idx=[1])(x)", "the workspace"),
    ("bad-argument", "tilelang.compile(idle)(1.5)", "the float 1.5"),
    ("bad-argument", "tilelang.compile(idle)(2**80)", "more than 64 bits"),
    ("bad-argument", "tilelang.compile(idle)(torch.tensor(1))", "`.item()`"),
    ("unsupported-python", "idle(1)", "`tilelang.compile`"),
    ("unsupported-python", "T.prim_func(3)", "not a Python function"),
    ("bad-argument", "tilelang.jit(lambda: None)()", "got None"),
    ("bad-argument", "tilelang.jit(outidx=1)", "out_idx"),
    ("bad-argument", "tilelang.autotune([64, 128])(tilelang.jit(lambda tile: idle))()", "list of dicts"),
    ("bad-argument", "tilelang.autotune([{}])(make)", "must stand above"),
    ("unknown-api", "tilelang.PassConfigKey.TL_AUTO_SYNC", "`TL_ASCEND_AUTO_SYNC`"),
]
DECLARATIONS = [
    ("bad-argument", "make((-2, 64))", "[-2, 64]", "def"),
    ("bad-argument", "make((2.5, 64))", "divide with `//`", "def"),
    ("bad-argument", "make(None)", "give a Python integer", "def"),
    ("bad-argument", "make((2**70, 64))", "64 bits", "def"),
    ("invalid-kernel", "make((M * 2, 64))", "`M`", "def"),
    ("unsupported-dtype", "make(dtype='float64')", "'float64'", "def"),
    ("bad-argument", "make(out_idx=[5])", "2 parameters", "def"),
    ("bad-argument", "make(out_idx='1')", "such as [2]", "compile"),
    ("bad-argument", "make(target='cuda')", "'npuir'", "def"),
    ("bad-argument", "make(pass_configs=['tl.ascend_auto_sync'])", "must be a dict", "def"),
    ("bad-argument", "make(blocks=(2, 2))", "(2, 2)", "grid"),
    ("bad-argument", "make(tile=(0,))", "holds nothing", "tile"),
    ("bad-argument", "make(tile=(-64,))", "[-64]", "tile"),
    ("bad-argument", "make(tile=(2**40, 2**40))", "far more than a core holds", "tile"),
    ("bad-argument", "make((M, 64), tile=(M, 64))", "known only at run time", "tile"),
    ("capacity", "make(tile=(2**16,))", "262,144 bytes of UB, and the 910B2 has 196,608", "tile"),
]
HARMLESS_CALLS = [
    "assert make((0, 64))(x[:0]).shape == (0, 64)",
    "assert make((M, 64), T.ceildiv(M, 2))(x[:0]).shape == (0, 64)",
    "assert torch.equal(make(tile=(1,) * 40 + (64,))(x), x)",
    "assert torch.equal(make((4 / 2, 64), dtype=torch.float32)(x), x)",
    "assert tilelang.compile(idle)(0) == tilelang.compile(idle)(3) == []",
]

# A row of these tables is put at the end of this kernel.
KERNEL = """
@T.prim_func
def main(A: T.Tensor((64, 128), "float32"), H: T.Tensor((64, 64), "float16"), S: T.Tensor((), "float32"), n: T.int32):
    with T.Kernel(1, is_npu=True) as (cid, vid):
        a, b = T.alloc_ub((8, 64), "float32"), T.alloc_ub((8, 64), "float32")
        row = T.alloc_ub((64,), "float32")
        half = T.alloc_ub((16, 64), "float16")
        l1 = T.alloc_L1((64, 64), "float16")
        l0a = T.alloc_L0A((64, 64), "float16")
        l0c = T.alloc_L0C((64, 64), "float32")
{body}
switches = {{"tl.ascend_auto_sync": True, "tl.ascend_auto_cv_combine": True}}
kernel = tilelang.compile(main, target={target!r}, pass_configs=switches)
kernel(torch.ones(64, 128), torch.ones(64, 64).half(), torch.tensor(1.0), 3)
"""
STATEMENTS = [
    ("illegal-path", 'with T.Scope("C"): T.tile.fill(a, 0)', 'T.Scope("V")'),
    ("illegal-path", 'with T.Scope("V"): T.gemm_v0(l1, l1, l0c)', 'T.Scope("C")'),
    ("illegal-path", 'with T.Scope("C"): T.sync_all("AIVOnly")', 'T.Scope("V")'),
    ("bad-argument", 'T.sync_all("vector")', "'AIVOnly'"),
    ("illegal-path", "row[0] = l0c[0, 0]", "no core can run"),
    ("illegal-path", "T.copy(l1, l1)", "`l1` in L1 to `l1` in L1"),
    ("illegal-path", "T.copy(l0a, H)", "`l0a` in L0A to `H` in GM"),
    ("illegal-path", "T.copy(l1[0:16, :], half)", "`l1` in L1 to `half` in UB"),
    ("illegal-path", "T.copy(a, l0c[0:8, :])", "only a matrix product writes L0C"),
    ("illegal-path", "T.gemm_v0(l1, l1, l1)", "allocate it in L0C"),
    ("not-implemented", "T.copy(H, l0a)", "L1 buffer first"),
    ("unsupported-dtype", 'T.gemm_v0(l1, l1, T.alloc_L0C((64, 64), "float16"))', "float16 into float32"),
    ("capacity", 'big = T.alloc_L1((1024, 1024), "float16"); T.copy(H[0, 0], big)', "2,097,152 bytes of L1"),
    ("out-of-bounds", "T.copy(A[-1, 0], a)", "512 bytes before the start of `A`"),
    ("out-of-bounds", "T.copy(A[0, 0:64], a[9, :])", "512 bytes past the end of `a`"),
    ("out-of-bounds", "T.tile.fill(row[-8:], 1)", "32 bytes before the start of `row`"),
    ("out-of-bounds", "row[n * 100] = 1", "948 bytes past the end of `row`"),
    ("out-of-bounds", "for i in T.Parallel(2**30): row[i] = 1", "past the end of `row`"),
    ("misaligned", "T.annotate_address({a: 3}); T.tile.fill(a, 1)", "3 bytes past"),
    ("field-range", "T.tile.wholereducesum(row, a, 64, -1, 1, 1, 8)", "`repeat` = -1"),
    ("flag-leak", 'with T.Scope("V"): T.set_flag("v", "mte2", 99)', "flag 99"),
    ("flag-leak", 'with T.Scope("V"): T.set_flag("v", "mte2", -1)', "flag -1"),
    ("flag-leak", 'with T.Scope("V"): T.set_flag("m", "fix", 0)', "no M -> FIX flag"),
    ("deadlock", 'with T.Scope("V"): T.wait_cross_flag(0)', "waits forever"),
    ("bad-argument", "T.copy(A[8:0, 0:64], a)", "the length -8"),
    ("bad-argument", "T.copy(torch.ones(8, 64), a)", "must be a buffer"),
    ("bad-argument", "T.tile.fill(T.view(a, (-8, -64)), 1)", "[-8, -64]"),
    ("bad-argument", 'T.tile.cast(half, a, "CAST_RINT", -1)', "count is -1"),
    ("bad-argument", "T.tile.topk(a, row, 8, 1000)", "64 elements, not 1000"),
    ("bad-argument", "row[0, 0] = 1", "takes 1 index, not 2"),
    ("bad-argument", "a[(cid, vid) * 2, 0] = 1", "unpack the tuple"),
    ("bad-argument", "for i in T.serial(2**40): row[0] = 1", "1,099,511,627,776 trips"),
    ("bad-argument", "for i in range(2**33, 0, -2): row[0] = 1", "4,294,967,296 trips"),
    ("bad-argument", "for i, j in T.Parallel(2**16, 2**16): a[i, j] = 1", "4,294,967,296 trips"),
    ("bad-argument", 'T.tile.fill(T.alloc_ub((16,), "int16"), 70000)', "from -32,768 to 32,767"),
    ("bad-argument", "T.tile.init_sort_buf(row, 128, 128)", "64 32-bit words"),
    ("bad-argument", "for i in T.Pipelined(4, num_stages=-1): pass", "-1 stages"),
    ("unsupported-python", "a = a + b", "`T.tile.add`"),
    ("unsupported-python", "T.copy(2 * a[0, :], row)", "whole buffers or slices"),
    ("unsupported-python", "a[0, :] = 0", "`T.copy`"),
    ("unsupported-python", "row[0] = math.exp(row[1])", "`T.*` functions"),
    ("not-implemented", "row[0] = sum(row[i % 64] for i in range(50_000))", "4,096 parts"),
    ("not-implemented", "row[0] = functools.reduce(lambda x, _: x * x + x, range(40), n)", "4,096 parts"),
]
NPUIR_STATEMENTS = [
    ("illegal-path", "T.vadd(A, A, A)", "`A` is in GM"),
    ("bad-argument", "T.copy(A, a)", "`A` [64, 128] into `a` [8, 64]"),
    ("bad-argument", "T.copy(A[0, 0], a, size=[-1, 64])", "[-1, 64]"),
    ("out-of-bounds", "T.copy(A[0, 0], a, size=[100, 64])", "past the end of"),
    ("out-of-bounds", "T.copy(A[60:68, 0:64], a)", "1,792 bytes past the end of `A`"),
    ("illegal-path", "T.gather(a, b, S)", "`S` is in GM"),
    ("bad-argument", "T.gemm(l1, l1, l0c, size=[16])", "[m, k, n]"),
    ("bad-argument", "T.gemm(l1, l1, l0c, size=[64, 128, 64])", "[64, 128] elements of `l1` [64, 64]"),
    ("bad-argument", "T.gemm(l1[32, 0], l1, l0c, size=[48, 64, 64])", "past its end"),
    ("bad-argument", 'T.vbrc(2**40, T.alloc_ub((8,), "int32"))', "1099511627776 does not fit"),
    ("bad-argument", 'T.reduce(a, row, [0, 1], "max_with_index_left")', "one axis"),
    ("bad-argument", 'T.reduce(a, T.alloc_ub((8, 1), "int32"), [1], "max_with_index_left")', "`indices=`"),
    ("not-implemented", 'T.store_fixpipe(l0c, H, enable_nz2nd=True, pre_relu_mode="leaky_relu")', "slope"),
]


def nested(line, depth, innermost):
    return "".join(" " * level + line.format(level) + "\n" for level in range(depth)) + " " * depth + innermost


HARMLESS_STATEMENTS = [
    "pass",
    "T.copy(A[0:0, 0:64], a[0:0, :])",
    "T.copy(A[2**40, 0], a)",
    "T.copy(S, row[0:1])",
    "if vid == 0: T.copy(S[()], row[0:1]); T.copy(row[0:1], S)",
    "T.tile.fill(row[0 : n - 9], 1)",
    "T.tile.topk(a, row, 0, 64)",
    "T.gemm_v0(l1[0:0, :], l1, l0c[0:0, :], init=True)",
    "T.gemm_v0(l1, l1[:, 0:0], l0c[:, 0:0], init=True)",
    "T.gemm_v0(l1[:, 0:0], l1[0:0, :], l0c)",
    "for i in T.Parallel(0): row[i] = 1",
    "for i in T.serial(-3): row[i] = 1",
    "for i in T.Pipelined(4, num_stages=10**6): T.copy(A[0, 0], a); T.tile.exp(b, a)",
    "row[0] = n // (n - 3) + (n << 100)",
    "row[0] = " + " + ".join(["row[1]"] * 400),
    "x = n\n" + "x = (x ^ (x >> 13)) * 1540483477\n" * 40 + "T.copy(A[x & 31, 0], a)",
    "for i in T.Parallel(64):\n x = i\n" + " x = x * x + x\n" * 40 + " row[i] = a[0, x & 63]",
    nested("if n > -{}:", 90, "row[0] = 1"),
    nested("for i{} in T.serial(n - 2):", 17, "T.copy(A[0, 0], a); T.tile.exp(a, a)"),
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "script.py"


def in_kernel(statements, target="ascendc"):
    return KERNEL.format(body=textwrap.indent(statements, " " * 8), target=target)


def check_refused(path, session, script, faulty_text, code, words):
    path.write_text(IMPORTS + script)
    error = run_script(path)
    assert error
    assert {found.code for found in session.diagnostics} == {code}
    assert error.help
    assert words in f"{error.message} {error.help}"
    assert {label.loc.file for label in error.labels} == {str(path)}
    assert lines_named([error], path) & numbered(IMPORTS + script, faulty_text)


@pytest.mark.parametrize(("code", "call", "words"), CALLS)
def test_a_wrong_call(path, session, code, call, words):
    check_refused(path, session, HOST + call, call, code, words)


@pytest.mark.parametrize(("code", "call", "words", "tag"), DECLARATIONS)
def test_a_wrong_declaration(path, session, code, call, words, tag):
    check_refused(path, session, HOST + call, f"# {tag}", code, words)


@pytest.mark.parametrize(
    ("target", "code", "statement", "words"),
    [*(("ascendc", *row) for row in STATEMENTS), *(("npuir", *row) for row in NPUIR_STATEMENTS)],
)
def test_a_wrong_statement(path, session, target, code, statement, words):
    check_refused(path, session, in_kernel(statement, target), statement, code, words)


@pytest.mark.parametrize(
    "script",
    [
        *(pytest.param(HOST + call, id=call) for call in HARMLESS_CALLS),
        *(pytest.param(in_kernel(statements), id=statements[:50]) for statements in HARMLESS_STATEMENTS),
    ],
)
def test_odd_but_meaningful_input_just_runs(path, session, script):
    path.write_text(IMPORTS + script)
    run_script(path)
    assert [str(found) for found in session.diagnostics] == []
    assert session.launches


def test_a_misspelt_switch_is_a_warning(path, session):
    path.write_text(IMPORTS + HOST + "make(pass_configs={'tl.ascend_autosync': True, 'tl.ascend_auto_sync': False})(x)")
    run_script(path)
    (warning,) = session.diagnostics
    assert (warning.code, warning.severity) == ("unknown-api", "warning")
    assert "has 'tl.ascend_autosync', which" in warning.message
