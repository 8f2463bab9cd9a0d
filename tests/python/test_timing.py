"""Estimated times as a script sees them. The model itself is tested in tests/cpp/timing."""

import inspect

import pytest
import tilelang
import tilelang.language as T
import torch
import torch_npu
from host_kernels import AUTO_SYNC, hang, scale
from jumar import DiagnosticError, _core
from jumar._runtime.session import Session
from scripts_in_process import ROOT
from tilelang.profiler import do_bench

LENGTH = 1 << 14


@tilelang.jit(out_idx=[-1], pass_configs=AUTO_SYNC)
def repeat(source):
    """Doubles X as often as a count says, which it reads from GM, from UB, or not at all."""

    @T.prim_func
    def main(N: T.Tensor((8,), "int32"), X: T.Tensor((64,), "float32"), Y: T.Tensor((64,), "float32")):
        with T.Kernel(1, threads=1, is_npu=True) as _:
            n = T.alloc_ub((8,), "int32")
            x = T.alloc_ub((64,), "float32")
            T.copy(N, n)
            T.copy(X, x)
            T.tile.add(x, x, x[0])
            for _trip in T.serial(N[0] if source == "gm" else n[0] if source == "ub" else 5):
                T.tile.add(x, x, x)
            T.copy(x, Y)

    return main


@pytest.fixture
def results(monkeypatch):
    """Of every launch, in any session."""
    seen, launched = [], Session.launched

    def spy(session, kernel, blocks, result, **times):
        seen.append(result)
        launched(session, kernel, blocks, result, **times)

    monkeypatch.setattr(Session, "launched", spy)
    return seen


def test_every_clock_gives_the_launchs_estimate(session):
    kernel, x = scale(LENGTH, 1024), torch.ones(LENGTH).npu()
    start, end = torch.npu.Event(enable_timing=True), torch.npu.Event(enable_timing=True)
    start.record()
    kernel(x)
    end.record()
    milliseconds = pytest.approx(session.launches[0].estimated_us / 1e3, rel=1e-3)
    assert start.elapsed_time(end) == milliseconds
    assert do_bench(lambda: kernel(x)) == milliseconds
    assert kernel.get_profiler().do_bench() == milliseconds
    assert do_bench(lambda: kernel(kernel(x)), quantiles=[0.2, 0.8])[1] / 2 == milliseconds


def test_a_launch_that_does_not_end_has_no_estimate(session):
    with pytest.raises(DiagnosticError):
        hang()(torch.ones(8))
    assert session.launches[0].estimated_us is None


@pytest.mark.parametrize(("source", "computes"), [("nowhere", False), ("gm", False), ("ub", True)])
def test_timing_only_gives_the_full_runs_estimate(new_session, results, source, computes):
    counts, x = torch.full((8,), 5, dtype=torch.int32), torch.ones(64)
    assert repeat(source)(counts, x).eq(64).all()
    new_session(timing_only=True)
    assert bool(repeat(source)(counts, x).eq(64).all()) == computes
    repeat(source)(counts * 9, x)
    full, skipped, longer = results
    assert (skipped.estimated_us, skipped.computed) == (full.estimated_us, computes)
    assert (longer.estimated_us > full.estimated_us) == (source != "nowhere")


def test_profiles_and_traces_come_through_both_doors(new_session, results):
    for via in ("ir", "ascendc"):
        session = new_session(via=via, timing_only=True)
        session.launch_options.profile = session.launch_options.keep_trace = True
        scale(LENGTH, 1024)(torch.ones(LENGTH))
        result = results[-1]
        assert not result.computed
        assert result.profile.total_us == _core.replay(result.trace, session.chip).total_us == result.estimated_us
        [load] = [site for site in result.profile.sites if site.pipe == "MTE2" and site.bytes]
        assert (load.loc.file.endswith("host_kernels.py"), load.count, load.bytes) == (True, 16, 4 * LENGTH)
    assert results[1].estimated_us == pytest.approx(results[0].estimated_us, rel=0.1)


def test_a_kept_trace_is_timed_again_under_other_constants(session, results):
    session.launch_options.keep_trace = True
    scale(LENGTH, 1024)(torch.ones(LENGTH))
    constants = {constant.name: constant for constant in _core.timing_constants(session.chip)}
    assert {constant.basis for constant in constants.values()} <= {"documented", "measured", "fitted", "assumed"}
    slower = _core.replay(results[0].trace, session.chip, {"launch": constants["launch"].value + 3})
    assert slower.total_us == pytest.approx(results[0].estimated_us + 3)
    assert slower.busy_us["vector"]["V"] > 0 == slower.busy_us["cube"]["M"]
    with pytest.raises(KeyError, match="lunch"):
        _core.replay(results[0].trace, session.chip, {"lunch": 1})


def test_the_ir_door_counts_branches_and_the_scalar_work_that_stays_in_a_loop(session, results):
    session.launch_options.profile = True
    for trips in (1, 11):
        repeat("gm")(torch.full((8,), trips, dtype=torch.int32), torch.ones(64))
    few, many = (sum(site.branch_us for site in result.profile.sites) for result in results)
    [branch] = [constant.value for constant in _core.timing_constants(session.chip) if constant.name == "branch"]
    assert (many - few) * session.chip.clock_mhz == pytest.approx(10 * branch)


def test_hand_written_ascend_c_pays_for_its_scalar_work_and_branches(jumar_run, session):
    outcome = jumar_run(ROOT / "tests" / "programs" / "scalar_work.asc")
    assert outcome.status == 0
    none, once, twice, branching = (it["estimated_us"] * session.chip.clock_mhz for it in outcome.launches)
    [access] = [it.value for it in _core.timing_constants(session.chip) if it.name == "scalar_ub_access"]
    assert none > 512 * access
    assert 2 < (once - none) / 10_000 < 20
    assert twice - once == pytest.approx(once - none, rel=0.01)
    assert branching - once > 3 * 10_000


def test_copies_between_host_and_card_are_charged_at_the_users_line(session):
    host = torch.ones(256)
    line = inspect.currentframe().f_lineno
    card = host.npu()
    card.npu().to(torch.float16), host.cpu(), torch.zeros_like(host, device="npu"), card.copy_(card + 1)
    for _ in range(3):
        card.cpu()
    card.copy_(host)
    card[0].item()
    torch.tensor([1, 2], device="npu")
    assert [(c.line - line, c.to_device, c.count, c.bytes) for c in session.host_copies] == [
        (1, True, 1, 1024),
        (4, False, 3, 3072),
        (5, True, 1, 1024),
        (6, False, 1, 4),
        (7, True, 1, 16),
    ]
    assert {copies.file for copies in session.host_copies} == {__file__}
    assert do_bench(card.cpu) * 1e3 == pytest.approx(_core.host_copy_us(session.chip, 1024), abs=1e-3)


def test_pytorch_on_the_card_is_charged_the_least_that_the_chip_could_take(session):
    def least_ms(read, written, multiplications=0):
        return pytest.approx(_core.least_call_us(session.chip, read, written, multiplications, 4) / 1e3, abs=1e-6)

    a = torch.ones(512, 512, device="npu")
    size = 4 * a.numel()
    assert do_bench(lambda: a + a) == least_ms(2 * size, size)
    assert do_bench(lambda: a.mul_(1)) == least_ms(size, size)
    assert do_bench(lambda: a @ a) == do_bench(lambda: torch.einsum("ik,kj->ij", a, a))
    assert do_bench(lambda: a @ a) == least_ms(2 * size, size, 512**3)
    assert do_bench(lambda: torch_npu.npu_swiglu(a)) == least_ms(size, size // 2)
    assert do_bench(lambda: (a.T[1:].shape, a.contiguous(), torch.empty_like(a), torch.ones(8) + 1)) == 0
