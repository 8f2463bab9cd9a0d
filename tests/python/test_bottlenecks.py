"""A kernel built to have each cause of slowness is diagnosed as such."""

import linecache
import runpy

import pytest
import slow_kernels
import torch
from jumar._profile.run import ProfilingSession
from jumar._runtime.session import using
from scripts_in_process import ROOT

CAUSES = {
    "memory access": ["small-transfers", "strided-transfers", "bank-conflicts", "unused-ub", "bandwidth"],
    "compute": ["scalar", "vector", "cube", "idle-cores"],
    "branching": ["branches"],
    "synchronisation": ["barriers", "serial-pipes", "cross-core-waits", "launch"],
    "data movement": ["repeated-copies"],
}


@pytest.fixture
def profiling():
    with using(ProfilingSession(quiet=True)) as session:
        yield session


def text_at(loc):
    return linecache.getline(loc.file, loc.line)


@pytest.mark.parametrize(("kind", "cause"), [(kind, cause) for kind, causes in CAUSES.items() for cause in causes])
def test_each_cause_is_named_first_at_its_line(profiling, kind, cause):
    getattr(slow_kernels, cause.replace("-", "_"))()
    assert profiling.diagnostics == []
    (launch,) = profiling.costliest()
    main = launch.bottlenecks[0]
    assert (main.kind, main.cause) == (kind, cause), [(it.cause, round(it.share, 2)) for it in launch.bottlenecks]
    if cause not in ("idle-cores", "launch"):
        assert any(cause in text_at(loc).partition("#")[2] for loc in main.lines), list(map(text_at, main.lines))


def test_a_workspace_that_another_core_refills_is_not_a_repeated_copy(profiling):
    runpy.run_path(str(ROOT / "examples/flash_attention.py"))
    (launch,) = profiling.costliest()
    assert sum(site.repeated_bytes for site in launch.profile.sites) == 0


def test_trips_to_the_host_between_launches_are_named(profiling):
    double, x = slow_kernels.doubling(1 << 18), torch.ones(1 << 18)
    for _ in range(4):
        x = double(x.npu()).cpu()
    found = profiling.host_bottleneck()
    assert (found.kind, found.cause) == ("data movement", "host-transfers")
    assert [text_at(loc).strip() for loc in found.lines] == ["x = double(x.npu()).cpu()"]


def test_bringing_inputs_and_fetching_results_once_is_no_bottleneck(profiling):
    double, x = slow_kernels.doubling(1 << 18), torch.ones(1 << 18).npu()
    for _ in range(4):
        x = double(x)
    assert x.cpu()[0] == 16
    assert profiling.host_bottleneck() is None
