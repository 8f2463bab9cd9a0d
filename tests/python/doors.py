"""Runs one lowered kernel through the IR door and the Ascend C door."""

from typing import NamedTuple

import numpy as np
from jumar import _ascendc, _core

SHORT = {
    **{f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
    **{"float16": "f16", "bfloat16": "bf16", "float32": "f32", "bool": "bool"},
}


def numpy_dtype(dtype):
    """bfloat16 is held as its bits."""
    return np.dtype("uint16" if dtype == "bfloat16" else dtype)


class Run(NamedTuple):
    tensors: dict[str, np.ndarray]
    result: _core.LaunchResult

    @property
    def faults(self):
        return [(d.code, d.severity, [label.loc.line for label in d.labels]) for d in self.result.diagnostics]


def parse(declarations, body):
    """The body's lines are numbered from 101."""
    head = f"kernel @main {{\nfacts executable\n{declarations}\n"
    return _core.parse_kernel(head + "\n" * (100 - head.count("\n")) + f"{body}\n}}", "test.jir")


class Doors:
    def __init__(self, kernel):
        self.kernel = kernel
        self.ir = _core.Executable(kernel)
        self.native = _ascendc.NativeExecutable(kernel)

    def run(self, door, *arguments, **options):
        """On copies of the arrays among `arguments`."""
        params = [param for param in self.kernel.params if param.role in ("input", "scalar")]
        given = {param.name: argument for param, argument in zip(params, arguments, strict=True)}
        binding = self.ir.bind(
            [given[p.name] if p.role == "scalar" else (p.dtype, given[p.name].shape) for p in params]
        )
        tensors = {
            t.name: given[t.name].copy() if t.role == "input" else np.zeros(t.shape, numpy_dtype(t.dtype))
            for t in binding.tensors
        }
        addresses = [tensor.ctypes.data for tensor in tensors.values()]
        return Run(tensors, door.launch(binding, addresses, _core.LaunchOptions(**options)))

    def both(self, *arguments, **options):
        return self.run(self.ir, *arguments, **options), self.run(self.native, *arguments, **options)

    def agree(self, *arguments, **options):
        """The tensors, once both doors have run cleanly and given the same bits and the same printed text."""
        first, second = self.both(*arguments, **options)
        for run in (first, second):
            assert [str(d) for d in run.result.diagnostics] == []
            assert run.result.completed
        for name, tensor in first.tensors.items():
            np.testing.assert_array_equal(second.tensors[name].view(np.uint8), tensor.view(np.uint8), err_msg=name)
        assert second.result.output == first.result.output
        return second.tensors
