"""TileLang kernels give PyTorch's answer, in the same bits through both doors."""

import linecache

import pytest
import tilelang
import tilelang.language as T
import torch
from jumar import _ascendc, _core

AUTOMATIC = {
    tilelang.PassConfigKey.TL_ASCEND_AUTO_SYNC: True,
    tilelang.PassConfigKey.TL_ASCEND_MEMORY_PLANNING: True,
    tilelang.PassConfigKey.TL_ASCEND_AUTO_CV_COMBINE: True,
    tilelang.PassConfigKey.TL_ASCEND_AUTO_CV_SYNC: True,
}


@tilelang.jit(out_idx=[1], pass_configs=AUTOMATIC)
def softmax(rows, columns, dtype):
    @T.prim_func
    def main(X: T.Tensor((rows, columns), dtype), Y: T.Tensor((rows, columns), dtype)):
        with T.Kernel(rows // 16, is_npu=True) as (cid, vid):
            raw = T.alloc_ub((8, columns), dtype)
            x = T.alloc_ub((8, columns), "float")
            per_row = T.alloc_ub((8,), "float")
            T.copy(X[cid * 16 + vid * 8, 0], raw)
            T.copy(raw, x)
            T.reduce_max(x, per_row, dim=-1)
            for i, j in T.Parallel(8, columns):
                x[i, j] = T.exp(x[i, j] - per_row[i])
            T.reduce_sum(x, per_row, dim=-1)
            for i, j in T.Parallel(8, columns):
                x[i, j] = x[i, j] / per_row[i]
            T.copy(x, raw)
            T.copy(raw, Y[cid * 16 + vid * 8, 0])

    return main


@tilelang.jit(out_idx=[2], pass_configs=AUTOMATIC)
def matmul(m, n, k):
    @T.prim_func
    def main(A: T.Tensor((m, k), "float16"), B: T.Tensor((k, n), "float16"), C: T.Tensor((m, n), "float16")):
        with T.Kernel(T.ceildiv(m, 64), is_npu=True) as (cid, _):
            a = T.alloc_L1((64, 32), "float16")
            b = T.alloc_L1((32, n), "float16")
            c = T.alloc_L0C((64, n), "float")
            for step in T.serial(T.ceildiv(k, 32)):
                T.copy(A[cid * 64, step * 32], a)
                T.copy(B[step * 32, 0], b)
                T.gemm_v0(a, b, c, init=step == 0)
            T.copy(c, C[cid * 64, 0])

    return main


@tilelang.jit(out_idx=[2], pass_configs=AUTOMATIC)
def matmul_relu(m, n, k, vector_cores):
    @T.prim_func
    def main(A: T.Tensor((m, k), "float16"), B: T.Tensor((k, n), "float16"), C: T.Tensor((m, n), "float")):
        with T.Kernel(m // 32, threads=vector_cores, is_npu=True) as cid:
            a = T.alloc_shared((32, k), "float16")
            b = T.alloc_shared((k, n), "float16")
            product = T.alloc_fragment((32, n), "float")
            tile = T.alloc_shared((32, n), "float")
            T.copy(A[cid * 32, 0], a)
            T.copy(B[0, 0], b)
            T.gemm_v0(a, b, product, init=True)
            T.copy(product, tile)
            T.tile.relu(tile, tile)
            T.copy(tile, C[cid * 32, 0])

    return main


def doubling(pass_configs):
    length = T.symbolic("length")

    @T.prim_func
    def main(X: T.Tensor((length,), "float"), Y: T.Tensor((length,), "float")):
        with T.Kernel(T.ceildiv(length, 512), is_npu=True) as (cid, vid):
            x = T.alloc_ub((256,), "float")
            with T.Scope("V"):
                T.copy(X[cid * 512 + vid * 256], x)
                T.tile.add(x, x, x)
                T.barrier_all()
                T.copy(x, Y[cid * 512 + vid * 256])

    return tilelang.compile(main, out_idx=[1], pass_configs=pass_configs)


@pytest.fixture
def through_both(new_session, monkeypatch):
    """Calls a kernel through each door, and gives the one result."""
    native_launches = []
    launch = _ascendc.NativeExecutable.launch
    monkeypatch.setattr(_ascendc.NativeExecutable, "launch", lambda *args: native_launches.append(1) or launch(*args))

    def call(kernel, *inputs):
        native_launches.clear()
        results = []
        for via in ("ir", "ascendc"):
            session = new_session(via=via)
            results.append(kernel(*(tensor.npu() for tensor in inputs)).cpu())
            assert [str(d) for d in session.diagnostics] == []
        assert native_launches == [1]
        assert torch.equal(results[0].view(torch.uint8), results[1].view(torch.uint8))
        return results[1]

    return call


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_vector_kernel(through_both, dtype):
    x = torch.randn(48, 208, dtype=getattr(torch, dtype))
    torch.testing.assert_close(through_both(softmax(48, 208, dtype), x), x.float().softmax(-1).to(x.dtype))


def test_a_cube_kernel_with_tails(through_both):
    a, b = torch.randn(100, 72).half(), torch.randn(72, 48).half()
    torch.testing.assert_close(through_both(matmul(100, 48, 72), a, b), (a.float() @ b.float()).half())


@pytest.mark.parametrize("vector_cores", [1, 2])
def test_a_mixed_kernel(through_both, vector_cores):
    a, b = torch.randn(96, 64).half(), torch.randn(64, 48).half()
    torch.testing.assert_close(
        through_both(matmul_relu(96, 48, 64, vector_cores), a, b), (a.float() @ b.float()).relu()
    )


def test_a_symbolic_length(through_both):
    kernel = doubling(AUTOMATIC)
    for length in (1, 7, 256, 513, 30_001):
        x = torch.randn(length)
        assert torch.equal(through_both(kernel, x), x + x)


def test_a_race_is_reported_at_the_same_python_lines(new_session):
    reports = []
    for via in ("ir", "ascendc"):
        new_session(via=via)
        with pytest.raises(_core.DiagnosticError) as raised:
            doubling({})(torch.randn(1024).npu())
        reports.append(raised.value.args[0])
    assert [report.code for report in reports] == ["race", "race"]
    assert str(reports[1]) == str(reports[0])
    lines = {linecache.getline(label.loc.file, label.loc.line).strip() for label in reports[1].labels}
    assert lines == {"T.copy(X[cid * 512 + vid * 256], x)", "T.tile.add(x, x, x)"}
