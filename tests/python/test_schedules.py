"""The kernels of benchmarks/schedules compute what they should, with no diagnostic."""

import pytest
import torch

from benchmarks.schedules import PAIRS


@pytest.mark.parametrize("side", ["automatic", "manual"])
@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: pair.name)
def test_values_and_hazards(session, pair, side):
    inputs = [torch.randn(shape).half() for shape in pair.shapes(*pair.small_sizes)]
    result = getattr(pair, side)(*pair.small_sizes)(*inputs)
    expected = pair.reference(*(tensor.float() for tensor in inputs))
    # Attention passes its scores and weights between the cores as float16.
    torch.testing.assert_close(result.cpu().float(), expected, rtol=2e-3, atol=1e-2 * float(expected.std()))
    assert not session.diagnostics
