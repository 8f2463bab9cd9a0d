"""The compiler's synchronisation is tight: without any one flag or barrier, there is nearly always a race."""

import numpy as np
from flag_deletion import MARK, Synchronised
from jumar import _core

from benchmarks.schedules import PAIRS

CHIP = _core.default_chip()


def launch(text):
    executable = _core.Executable(_core.compile(_core.parse_kernel(text), CHIP)[0])
    inputs = [(param.dtype, param.shape) for param in executable.kernel.params if param.role == "input"]
    binding = executable.bind(inputs)
    memory = [np.zeros(tensor.bytes, np.uint8) for tensor in binding.tensors]
    return executable.launch(binding, [block.ctypes.data for block in memory], _core.LaunchOptions(threads=1))


def test_flags_and_barriers_are_needed():
    tried, needless = 0, []
    for pair in PAIRS:
        kernel = Synchronised(pair.automatic(*pair.small_sizes)._kernel, CHIP)
        assert not launch("\n".join(kernel.lines)).diagnostics
        for group in kernel.groups:
            result = launch(kernel.without(group))
            tried += MARK in result.output  # some guard a tail that these sizes lack
            if MARK in result.output and not any(found.code == "race" for found in result.diagnostics):
                needless.append((pair.name, kernel.lines[group.lines[-1]].strip()))
    assert tried > 50
    assert len(needless) <= tried // 10, needless
