"""The project that `jumar compile` writes, with Jumar's ACL in the place of a card."""

import ctypes
import importlib.util
import types

import pytest
import tilelang
import tilelang.language as T
import torch
from jumar._ascendc import toolchain
from jumar._ascendc.library import write_library
from jumar._cli.export import ExportingSession
from jumar._runtime.options import Options
from jumar._runtime.session import using


def scale_rows():
    rows = T.symbolic("rows")

    @T.prim_func
    def scale(X: T.Tensor((rows, 128), "float16"), Y: T.Tensor((rows, 128), "float16"), factor: T.float16):
        with T.Kernel(rows, is_npu=True) as (row, half):
            tile = T.alloc_ub((64,), "float16")
            T.copy(X[row, half * 64], tile)
            T.tile.mul(tile, tile, factor)
            T.copy(tile, Y[row, half * 64])

    switches = {"tl.ascend_auto_sync": True, "tl.ascend_auto_cv_combine": True}
    return tilelang.compile(scale, out_idx=[1], pass_configs=switches)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("projects")
    with using(ExportingSession(Options(), folder, False)):
        kernel = scale_rows()
        kernel(torch.arange(3 * 128).reshape(3, 128).half(), 1.5)
        kernel(torch.ones(5, 128).half(), 2.0)
    return folder / "scale"


def test_the_check_program_confirms_values_and_time_and_sees_a_difference(project, jumar_run):
    command = ["--source", project / "launch.asc", project / "check.asc"]
    outcome = jumar_run(*command)
    assert (outcome.status, outcome.faults()) == (0, [])
    assert "Y: 384 of 384 elements have the same bits" in outcome.out
    assert [launch["blocks"] for launch in outcome.launches] == [6] * 21
    assert f"time: {outcome.launches[0]['estimated_us']:.2f} us on the Ascend910B2" in outcome.out

    expected = project / "data" / "1-Y.out.bin"
    for value, status, words in (
        (574.0, 0, "largest difference is 0.5"),
        (600.0, 1, "WRONG: 1, the first at index 383"),
    ):
        expected.write_bytes(expected.read_bytes()[:-2] + torch.tensor(value).half().numpy().tobytes())
        outcome = jumar_run(*command, project / "data", 1)
        assert outcome.status == status
        assert words in outcome.out
    assert "launch.txt" in jumar_run(*command, project).err


def test_the_binding_sizes_allocates_and_launches(project, tmp_path, monkeypatch):
    """Jumar's `npu` tensors are host memory, so here they are given ACL allocations to stand for them."""
    acl = ctypes.CDLL(str(toolchain.INSTALLED / "lib" / "libjumar.so"), ctypes.RTLD_GLOBAL)
    write_library(toolchain.Unit(project / "launch.asc"), tmp_path / "libscale.so", auto_sync=False)
    spec = importlib.util.spec_from_file_location("binding", project / "binding.py")
    binding = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(binding)
    kernel = binding.Kernel(tmp_path / "libscale.so")

    def copy(to, source, size):
        assert acl.aclrtMemcpy(ctypes.c_void_p(to), size, ctypes.c_void_p(source), size, 4) == 0

    mirrors = {}

    def device_address(tensor):
        device, size = ctypes.c_void_p(), ctypes.c_size_t(tensor.nbytes)
        assert acl.aclrtMalloc(ctypes.byref(device), size, 0) == 0
        host = tensor.untyped_storage().data_ptr()
        copy(device.value, host, size)
        mirrors[id(tensor)] = host, device.value, size
        return device.value

    x = torch.randn(7, 128).half().npu()
    with monkeypatch.context() as patch:
        patch.setattr(torch.Tensor, "data_ptr", device_address)
        patch.setattr(torch.npu, "current_stream", lambda: types.SimpleNamespace(npu_stream=0))
        y = kernel(x, 3.0)
    assert acl.aclrtSynchronizeDevice() == 0
    copy(*mirrors[id(y)])
    assert torch.equal(y.cpu(), x.cpu() * 3)

    with pytest.raises(ValueError, match=r"`X` must be torch.float16 \[7, 128\] on npu"):
        kernel(x[:, :64], 3.0)
    with pytest.raises(TypeError, match=r"takes \(X, factor\)"):
        kernel(x)
