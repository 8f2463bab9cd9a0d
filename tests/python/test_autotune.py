"""The autotuner, and the templates that feed it."""

import math
import threading
import time

import jumar
import pytest
import tilelang
import torch
from host_kernels import racy_scale, scale
from jumar._runtime.threads import on_threads
from tilelang import carver
from tilelang.carver.anneal.policy import Annealparam, AnnealTemplate
from tilelang.profiler import do_bench

LENGTH = 1 << 17


def test_faulty_candidates_are_dropped_with_a_reason(session, capsys):
    references = []
    configs = [{"tile": tile, "factor": factor} for tile, factor in ((65536, 2.0), (4096, 3.0), (8192, 2.0), (64, 2.0))]
    tuned = tilelang.autotune(configs, ref_prog=lambda x: references.append(x) or 2 * x)(scale)
    kernel = tuned(LENGTH)
    assert kernel.get_tuner_result()["config"] == configs[2]
    assert (len(session.launches), len(references)) == (3, 1)
    assert (session.diagnostics, session.call_failed) == ([], False)
    heading, overflows, is_wrong = capsys.readouterr().err.splitlines()
    assert "dropped 2 of the 4" in heading
    assert "65536" in overflows and "error[capacity]" in overflows
    assert "3.0" in is_wrong and "differ from the reference" in is_wrong
    assert tuned(LENGTH) is kernel
    assert kernel(torch.ones(LENGTH)).eq(2).all()


@pytest.mark.parametrize("options", [{"threads": 1}, {"threads": 3}, {"timing_only": True}])
def test_the_least_estimate_wins_and_tuning_is_off_the_clock(new_session, capsys, options):
    session = new_session(**options)
    tiles = [64, 2048, 32768, 256]
    kernel = tilelang.autotune([{"tile": tile} for tile in tiles], ref_prog=lambda x: 2 * x.cpu())(scale)(LENGTH)
    estimates = [launch.estimated_us for launch in session.launches]
    assert kernel.config == {"tile": tiles[estimates.index(min(estimates))]} != {"tile": 64}
    assert kernel.latency == pytest.approx(min(estimates) / 1e3)
    assert (session.device_ns, session.host_copies, capsys.readouterr().err) == (0, [], "")


def test_a_racy_candidate_is_dropped_though_it_is_the_fastest(capsys):
    either = tilelang.jit(lambda tile, racy: None)
    either._make = lambda tile, racy: (racy_scale if racy else scale)(LENGTH, tile)
    assert tilelang.autotune([{"racy": True}, {"racy": False}])(either)(1024).config == {"racy": False}
    assert "error[race]" in capsys.readouterr().err


def test_a_pool_runs_jobs_side_by_side_and_abandons_them_when_closed():
    both = threading.Barrier(2, timeout=60)
    assert list(on_threads((lambda _, n=n: (both.wait(), n)[1] for n in range(6)), 2)) == list(range(6))

    def endless(abandoned):
        while not abandoned():
            time.sleep(0.001)

    results = on_threads([lambda _: "first", endless], 2)
    assert next(results) == "first"
    results.close()


def test_an_abandoned_launch_stops():
    kernel = scale(1 << 19, 8)
    call = kernel.bind(kernel.prepare(), (torch.ones(1 << 19),), {})
    assert not call.launch(lambda: True).completed


def test_arguments_that_the_caller_gives_are_not_tuned(session):
    tuned = tilelang.autotune([{"tile": 8, "factor": 1.0}, {"tile": 16, "factor": 1.0}])(scale)
    assert tuned(128, 64, 3.0).config is None
    assert not session.launches
    assert tuned(128, tile=64).config == {"factor": 1.0}
    assert len(session.launches) == 1


def test_callbacks_of_both_dialects():
    seen = []

    def supply(params, config):
        seen.append((params[0].shape, config["tile"]))
        return [torch.ones(128).npu()]

    tilelang.autotune(lambda args: [{"tile": args[0] // 2}, {"tile": 8}], supply_prog=supply)(scale)(128)
    assert seen == [([128], 64), ([128], 8)]


def test_with_no_survivor_every_reason_is_given(capsys):
    with pytest.raises(jumar.DiagnosticError, match="race"):
        tilelang.autotune([{"tile": 8}, {"tile": 16}])(racy_scale)(128)
    assert capsys.readouterr().err.count("error[race]") == 2
    with pytest.raises(AssertionError, match="differ from the reference"):
        tilelang.autotune([{"tile": 8}], ref_prog=lambda x: x + 9)(scale)(128)


def test_under_warn_the_winners_hazards_are_reported(new_session):
    session = new_session(hazards="warn")
    tilelang.autotune([{"tile": 8}])(racy_scale)(128)
    assert {d.code for d in session.diagnostics} == {"race"}


def test_matmul_hints_divide_the_problem_and_fit_the_cube():
    hints = carver.MatmulTemplate(M=1024, N=768, K=4096).recommend_hints(topk=20)
    assert len(hints) == 20
    for (m, n), (k,) in ((hint.block, hint.rstep) for hint in hints):
        assert 1024 % m == 768 % n == 4096 % k == 0
        assert max(m * k * 2, n * k * 2, m * n * 2) <= 65536


def test_vector_hints_fit_the_unified_buffer():
    assert all(
        math.prod(h.block) * 12 <= 196608 for h in carver.ElementwiseTemplate([7, 9999], "float").recommend_hints()
    )
    [hint] = carver.GeneralReductionTemplate("SR", [1024, 64]).recommend_hints(1)
    assert (hint.block, hint.rstep) == ([256], [64])
    configs = AnnealTemplate([512, 512, 64], "FlashAttention", Annealparam(topk=3)).get_configs()
    assert [len(config.kwargs) for config in configs] == [3, 3, 3]


def test_do_bench_calls_once():
    calls = []
    assert do_bench(lambda: calls.append(1), warmup=5, rep=10) == 0
    assert calls == [1]
