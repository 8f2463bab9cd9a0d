"""Calling a kernel: arguments, outputs, and what each hazard mode does."""

import inspect

import jumar
import numpy
import pytest
import tilelang
import tilelang.language as T
import torch
from host_kernels import AUTO_SYNC, excused_copy, hang, racy_scale, scale, scale_into, scale_program


def refusal(call):
    """The diagnostic that `call` raises, which must point first at the line of `call`."""
    with pytest.raises(jumar.DiagnosticError) as caught:
        call()
    diagnostic = caught.value.args[0]
    place = diagnostic.labels[0].loc
    assert (diagnostic.code, place.file, place.line) == ("bad-argument", __file__, inspect.getsourcelines(call)[1])
    return diagnostic


@pytest.mark.parametrize("device", ["cpu", "npu"])
def test_outputs_are_where_the_inputs_are(device, session):
    x = torch.randn(256, device=device)
    torch.testing.assert_close(scale(256)(x), 2 * x)
    [launch] = session.launches
    assert (launch.kernel, launch.soc, launch.blocks) == ("scale", "910B2", 2)


def test_a_preallocated_output_may_be_a_view_that_requires_grad():
    x, y = torch.randn(128, requires_grad=True), torch.zeros(2, 128, requires_grad=True)
    assert scale_into(128)(x, y[1]) == []
    torch.testing.assert_close(y, torch.stack([0 * x, 2 * x]))


def test_kernels_are_remembered_by_arguments_and_mode(monkeypatch):
    kernel = scale(128, factor=1.0)
    assert scale(128, factor=1.0) is kernel
    assert scale(128, factor=1) is not kernel
    monkeypatch.setenv("TILELANG_ASCEND_MODE", "Developer")
    assert scale(128, factor=1.0) is not kernel


def test_wrong_arguments_are_refused_at_the_call():
    kernel, x = scale(128), torch.ones(128)
    assert "takes 1 argument" in refusal(lambda: kernel(x, x)).message
    assert "float16" in refusal(lambda: kernel(x.half())).message
    assert "[64]" in refusal(lambda: kernel(x[:64])).message
    assert "ndarray" in refusal(lambda: kernel(numpy.ones(128))).message
    assert "tuple" in refusal(lambda: kernel(("float32", [128]))).message
    assert "keyword" in refusal(lambda: kernel(X=x)).message
    assert "meta" in refusal(lambda: kernel(x.to("meta"))).message
    assert "sparse" in refusal(lambda: kernel(x.to_sparse())).message
    assert "not contiguous" in refusal(lambda: kernel(torch.ones(256)[::2])).message


def test_wrong_uses_of_jit_are_refused():
    assert "None" in refusal(lambda: tilelang.jit(lambda: None)()).message
    assert "out_idx" in refusal(lambda: tilelang.compile(scale_program(128), out_idx="Y")).message


def test_warn_goes_on_past_a_non_contiguous_argument(new_session):
    session = new_session(hazards="warn")
    y = torch.zeros(128, 2)
    scale_into(128)(torch.ones(1).expand(128), y[:, 1])
    assert y.tolist() == [[0, 2]] * 128
    assert [d.code for d in session.diagnostics] == ["bad-argument"] * 2


def test_a_hazard_raises_every_time_and_is_printed_once(session, capsys):
    for length in (128, 256):
        with pytest.raises(jumar.DiagnosticError, match="race"):
            racy_scale(length)(torch.ones(length))
        printed = capsys.readouterr().err
        assert ("T.tile.mul(x_ub, x_ub, factor)" in printed) == (length == 128)
    assert session.call_failed
    assert len(session.launches) == 2


@pytest.mark.parametrize(("hazards", "codes"), [("warn", {"race"}), ("off", set())])
def test_other_modes_give_the_values(new_session, hazards, codes):
    session = new_session(hazards=hazards)
    assert racy_scale(128)(torch.ones(128)).tolist() == [2] * 128
    assert {d.code for d in session.diagnostics} == codes
    assert not session.call_failed


@pytest.mark.parametrize("hazards", ["error", "warn", "off"])
def test_a_launch_that_cannot_finish_always_raises(new_session, hazards):
    session = new_session(hazards=hazards)
    with pytest.raises(jumar.DiagnosticError, match="deadlock"):
        hang()(torch.ones(8))
    assert [d.code for d in session.diagnostics] == ["deadlock"]


def test_a_comment_silences_a_code(session):
    x = torch.randn(2, 8)
    torch.testing.assert_close(excused_copy()(x), x)
    assert not session.diagnostics


def test_a_caught_compile_error_is_recorded_but_not_held_against_the_run(session):
    with pytest.raises(jumar.DiagnosticError, match="capacity"):
        scale(1 << 17, tile=1 << 16)
    assert [d.code for d in session.diagnostics] == ["capacity"]
    assert not session.call_failed


def test_the_source_is_ascend_c():
    assert "Muls" in scale(128).get_kernel_source()
    assert "Muls" in tilelang.engine.lower(scale_program(128)).kernel_source


def test_a_tensor_shorter_than_its_upper_bound_is_checked_at_its_real_end(session):
    @T.prim_func
    def double(X: T.Tensor((1_000_000, 64), "float32"), rows: T.int32):
        with T.Kernel(1, is_npu=True) as (_, vid), T.Scope("V"):
            x = T.alloc_ub((32,), "float32")
            for row in T.serial(rows):
                T.copy(X[row, vid * 32], x)
                T.tile.add(x, x, x)
                T.copy(x, X[row, vid * 32])

    kernel, ones = tilelang.compile(double, pass_configs=AUTO_SYNC), torch.ones(3, 64)
    kernel(ones, 3)
    assert ones.eq(2).all()
    assert [(d.code, d.severity) for d in session.diagnostics] == [("bad-argument", "warning")]
    with pytest.raises(jumar.DiagnosticError, match="out-of-bounds"):
        kernel(ones, 4)
