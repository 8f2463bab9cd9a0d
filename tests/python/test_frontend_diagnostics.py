"""Each mistake in a kernel's text is a diagnostic at the user's line, and still the exception that it was."""

import pytest
import tilelang.language as T
from frontend_tools import error_of, kernel_with, marked
from jumar import DiagnosticError

# The code, the kernel's statements with the fault on the last line, and what the message or its help must say.
ASCENDC = [
    ("unknown-api", "T.tile.log(a, b)", "`T.tile.ln`"),
    ("unknown-api", "T.barier_all()", "`T.barrier_all`"),
    ("unknown-api", "T.vadd(a, b, a)", "belongs to the NPUIR dialect"),
    ("bad-argument", "T.tile.add(a, b)", "T.tile.add(dst, src0, src1)"),
    ("bad-argument", "T.copy(a, b, size=[1])", "'size'"),
    ("bad-argument", "T.tile.exp(a, 3)", "`src0` of `T.tile.exp` must be a buffer"),
    ("bad-argument", "T.tile.add(a, row, b)", "512 elements and `row` [64] has 64"),
    ("bad-argument", "T.copy(a, row)", "`a` [8, 64] into `row` [64]"),
    ("bad-argument", "T.copy(A[0:16, 0:64], a)", "does not fit"),
    ("bad-argument", "T.copy(A[0, 0], a[0, 0])", "no size"),
    ("bad-argument", "T.gemm_v0(l1[0:32, :], l1, l0c)", "`l1` [32, 64]"),
    ("bad-argument", "T.reduce_sum(a, column, dim=2)", "axis 2"),
    ("bad-argument", "T.reduce_sum(a, column, dim=0)", "gives [64]"),
    ("bad-argument", "T.tile.broadcast(a, row[0:5])", "neither a row nor a column"),
    ("bad-argument", 'T.tile.cast(half, a, "RINT", 512)', "'CAST_RINT'"),
    ("bad-argument", 'T.set_flag("mte4", "v", 0)', "MTE2"),
    ("bad-argument", 'x = T.alloc_ub((n, 8), "float32")', "`x` has the shape [n, 8]"),
    ("bad-argument", 'x = T.alloc_ub((0,), "float32")', "at least 1"),
    ("bad-argument", "a[0] = 1", "takes 2 indices, not 1"),
    ("bad-argument", "row[0.5] = 1", "must be an integer"),
    ("bad-argument", "row[0] = a", "the buffer `a`"),
    ("bad-argument", "for i, j in T.Parallel(8): pass", "2 names"),
    ("bad-argument", "x, y = cid", "needs 2 values"),
    ("bad-argument", 'T.printf("%d %d", 1)', "takes 2 values, not 1"),
    ("unsupported-dtype", 'x = T.alloc_ub((8,), "float8")', "bfloat16"),
    ("unsupported-dtype", "T.tile.add(a, half, b)", "`half` is float16"),
    ("unsupported-dtype", "T.copy(A[0, 0], half)", "does not convert"),
    ("unsupported-dtype", "T.tile.exp(ints, ints)", "takes floats"),
    ("unsupported-dtype", "row[0] = row[1] << 2", "needs integers"),
    ("illegal-path", "T.tile.exp(a, A[0:8, 0:64])", "`A` is in GM"),
    ("illegal-path", "T.mma(l1, l1, l0c)", "T.alloc_L0A"),
    ("unsupported-python", "for i in range(4):\n    break", "`break`"),
    ("unsupported-python", "del a", "`del`"),
    ("unsupported-python", "x = (y := 3)", "`:=`"),
    ("unsupported-python", "if cid == 0:\n    return", "`return`"),
    ("unsupported-python", "for i in range(2):\n    T.tile.clear([a, b][i])", "`T.unroll`"),
    ("unsupported-python", "x = float(n)", "`n` is known only at run time"),
    ("unsupported-python", "i = 0\nwhile i < 4: i += 1", "T.alloc_var"),
    ("unsupported-python", "T.tile.clear(row[0:64:2])", "step 2"),
    ("unsupported-python", "for x in row: pass", "T.serial"),
    ("unsupported-python", 'T.Scope("V")', "`with`"),
    ("invalid-kernel", "x = 1 // 0", "ZeroDivisionError"),
    ("invalid-kernel", "for i in range(2):\n    x = i + 1\nrow[0] = x", "ends with that block"),
    ("invalid-kernel", 'row[0] = T.symbolic("loose")', "`loose`"),
    ("invalid-kernel", 'with T.Scope("V"), T.Scope("C"): pass', "inside a vector scope"),
    ("invalid-kernel", "T.loop_break()", "no serial loop"),
    ("not-implemented", "with T.Kernel(1, is_npu=True): pass", "second `T.Kernel`"),
    ("not-implemented", "T.shmem_put_nbi(A, B, 1, 0)", "several cards"),
]
NPUIR = [
    ("unknown-api", "T.tile.add(a, a, b)", "belongs to the Ascend C dialect"),
    ("unknown-api", "T.vlog(a, b)", "`T.vlog2`"),
    ("bad-argument", "T.vadd(a, row[0:5], b)", "does not broadcast"),
    ("bad-argument", "T.copy(A[0:8, 0:64], a, size=[8, 64])", "both a slice and a `size`"),
    ("bad-argument", "T.transpose(a, b, [0, 0])", "no permutation"),
    ("bad-argument", "T.concat(a, a, b, 0)", "[16, 64]"),
    ("bad-argument", 'T.reduce(a, column, 1, "mean")', "'sum'"),
    ("unsupported-dtype", "T.copy(a, half)", "does not convert"),
    ("invalid-kernel", 'T.set_flag("PIPE_V", 0)', "T.rs"),
]


@pytest.mark.parametrize(
    ("target", "code", "source", "words"),
    [*(("ascendc", *row) for row in ASCENDC), *(("npuir", *row) for row in NPUIR)],
)
def test_error(target, code, source, words, monkeypatch):
    monkeypatch.delenv("TILELANG_ASCEND_MODE", raising=False)
    diagnostic = error_of(kernel_with(source), target=target)
    assert diagnostic.code == code
    assert words in diagnostic.message + diagnostic.help
    assert marked(diagnostic.labels[0]) in source.splitlines()[-1]


@pytest.mark.parametrize(
    ("code", "source", "words"),
    [
        ("portability", 'T.copy(A[0, 0], T.alloc_ub((8, 3), "float32"))', "12 bytes"),
        ("portability", "T.copy(column, B[0:8, 0:1])", "4 bytes"),
        ("portability", 'T.copy(H[0:2, 0:8, :], T.alloc_ub((2, 8, 64), "float16"))', "3 axes"),
        ("portability", "for i in T.unroll(3): T.tile.exp(a[:, 0:32], b[:, 0:32])", "gaps"),
        ("portability", "T.tile.add(row, row, a[1, 2])", "first index"),
        ("portability", "T.tile.exp(row[8:64], row[0:56])", "8 elements away"),
        ("unsupported-python", "x = T.barrier_all()", "does nothing"),
        ("unsupported-python", "x = bool(cid == 0)", "taken it as False"),
        ("bad-argument", 'with T.Scope("Vector"): pass', "is the cube side"),
    ],
)
def test_warning_is_given_once(code, source, words):
    kernel = kernel_with(source)
    kernel.build()
    (warning,) = kernel.warnings
    assert (warning.code, warning.severity) == (code, "warning")
    assert words in warning.message
    assert marked(warning.labels[0]) in source


class TooWide(Exception):
    def __init__(self, width, limit):
        super().__init__(f"{width} > {limit}")
        self.width = width


def test_the_users_exception_keeps_its_type_and_points_into_their_helper():
    def check(width):
        raise TooWide(width, 8)

    @T.prim_func
    def main():
        check(9)

    assert marked(error_of(main, TooWide).labels[0]) == "raise TooWide(width, 8)"
    with pytest.raises(TooWide, match="9 > 8") as caught:
        main.build()
    assert caught.value.width == 9


def test_raise_assert_and_a_bad_axis_keep_their_types():
    assert "odd" in error_of(kernel_with('raise KeyError("odd")'), KeyError).message
    assert "a.shape[0] == 9" in error_of(kernel_with("assert a.shape[0] == 9"), AssertionError).message
    error_of(kernel_with("T.reduce_max(a, column, dim=-3)"), ValueError)


def test_a_fault_in_a_macro_shows_both_places_to_the_column():
    @T.macro
    def step(x):
        T.tile.fill(x, T.exp())

    @T.prim_func
    def main():
        with T.Kernel(1, is_npu=True):
            step(T.alloc_ub(8, "float"))

    assert [marked(label) for label in error_of(main).labels] == ["T.exp()", 'step(T.alloc_ub(8, "float"))']


def test_endless_recursion_is_a_diagnostic():
    kernel = kernel_with("@T.macro\ndef again(f):\n    f(f)\nagain(again)")
    assert "nest too deeply" in error_of(kernel).message


def test_faults_in_the_signature():
    @T.prim_func
    def untyped(A):
        pass

    @T.prim_func
    def empty(A: T.Tensor(8, "float"), n: T.int32):
        pass

    @T.prim_func
    def counted_on_chip(A: T.Tensor(8, "int32")):
        with T.Kernel(A[0], is_npu=True):
            pass

    assert marked(error_of(untyped).labels[0]) == "A"
    assert "no `T.Kernel`" in error_of(empty).message
    assert "2 parameters" in error_of(empty, out_idx=[2]).message
    assert "`n` is a scalar" in error_of(empty, out_idx=[-1]).message
    assert "'npuir'" in error_of(empty, target="cuda").help
    assert "not known before the launch" in error_of(counted_on_chip).message


def test_a_function_without_source_is_refused():
    with pytest.raises(DiagnosticError, match="cannot be read"):
        exec("@T.prim_func\ndef main(): pass", {"T": T})


def test_outside_a_kernel():
    assert not hasattr(T, "no_such_name")
    with pytest.raises(DiagnosticError, match="inside a kernel"):
        T.alloc_ub((8,), "float")
