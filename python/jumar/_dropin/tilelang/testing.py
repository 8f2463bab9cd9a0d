import random
import sys

import numpy
import torch
from jumar._runtime.profiler import torch_assert_close

__all__ = ["main", "set_random_seed", "torch_assert_close"]


def set_random_seed(seed: int = 42) -> None:
    random.seed(seed)
    numpy.random.seed(seed)
    torch.manual_seed(seed)


def main() -> None:
    """Runs the calling file's tests."""
    import pytest

    sys.exit(pytest.main([sys._getframe(1).f_code.co_filename, *sys.argv[1:]]))
