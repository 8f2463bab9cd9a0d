"""Inputs for a kernel, comparison with a reference, and timing. Every time here is an estimate for the chip."""

import enum
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import torch

from jumar._runtime.arguments import KernelParam
from jumar._runtime.diagnostics import error_at_caller
from jumar._runtime.session import current_session

if TYPE_CHECKING:
    from jumar._runtime.kernel import JITKernel

__tracebackhide__ = True


class TensorSupplyType(enum.Enum):
    Integer = 1
    Uniform = 2
    Normal = 3
    Randn = 4
    Zero = 5
    One = 6
    Auto = 7


def do_bench(fn: Callable[[], object], *_: object, quantiles: Sequence[float] | None = None, **__: object) -> Any:
    """Estimated milliseconds of the device's for one call of `fn`. Repeating it would give the same."""
    session = current_session()
    started = session.device_ns
    with session.timing_pytorch():
        fn()
    milliseconds = (session.device_ns - started) / 1e6
    return [milliseconds] * len(quantiles) if quantiles and len(quantiles) > 1 else milliseconds


def torch_assert_close(
    actual: torch.Tensor,
    expected: torch.Tensor,
    rtol: float = 1e-2,
    atol: float = 1e-3,
    max_mismatched_ratio: float = 0.001,
    equal_nan: bool = True,
    **_: object,
) -> None:
    """Like `torch.testing.assert_close`, but a share of the elements may differ."""
    with torch._C.DisableTorchFunction():
        if actual.squeeze().shape != expected.squeeze().shape:
            raise AssertionError(f"the result has shape {tuple(actual.shape)}, the reference {tuple(expected.shape)}")
        common = torch.promote_types(torch.promote_types(actual.dtype, expected.dtype), torch.float32)
        common = common if actual.is_floating_point() else torch.float64
        close = torch.isclose(actual.squeeze().to(common), expected.squeeze().to(common), rtol, atol, equal_nan)
        wrong = close.numel() - int(close.count_nonzero())
    if wrong > close.numel() * max_mismatched_ratio:
        raise AssertionError(
            f"{wrong} of {close.numel()} elements differ from the reference (rtol {rtol}, atol {atol})"
        )


def _supply(param: KernelParam, kind: TensorSupplyType, generator: torch.Generator) -> torch.Tensor:
    shape = [extent for extent in param.shape if isinstance(extent, int)]
    if param.is_scalar() or shape != param.shape:
        raise error_at_caller(
            "bad-argument",
            f"cannot make up a value for `{param.name}`, which is a scalar or has a symbolic size",
            "give `supply_prog`, a function that returns the kernel's arguments",
        )
    values = torch.zeros(shape, device="npu")
    if kind is TensorSupplyType.One:
        values.fill_(1)
    elif kind is TensorSupplyType.Zero:
        pass
    elif kind is TensorSupplyType.Integer or not param.dtype.is_floating_point:
        values.random_(0, 2, generator=generator)  # safe as a mask, a count and an index
    elif kind in (TensorSupplyType.Normal, TensorSupplyType.Randn):
        values.normal_(generator=generator)
    else:
        values.uniform_(-1, 1, generator=generator)
    return values.to(param.dtype)


def as_list(values: Any) -> list[Any]:
    return [] if values is None else list(values) if isinstance(values, (list, tuple)) else [values]


def copies(values: Sequence[Any]) -> list[Any]:
    """Kernels and references may write to their arguments."""
    return [value.clone() if isinstance(value, torch.Tensor) else value for value in values]


def compare(actual: Any, expected: Any, rtol: float, atol: float, max_mismatched_ratio: float) -> None:
    actual, expected = as_list(actual), as_list(expected)
    if len(actual) != len(expected):
        raise AssertionError(f"the kernel returns {len(actual)} tensors and the reference {len(expected)}")
    for got, wanted in zip(actual, expected, strict=True):
        if wanted is not None:
            torch_assert_close(got, wanted, rtol, atol, max_mismatched_ratio)


class Profiler:
    """What `kernel.get_profiler()` returns."""

    def __init__(self, kernel: "JITKernel", supply_type: TensorSupplyType) -> None:
        self._kernel = kernel
        self._supply_type = supply_type

    def _get_inputs(self) -> list[Any]:
        generator = torch.Generator().manual_seed(0)
        return [_supply(param, self._supply_type, generator) for param in self._kernel.input_params]

    def assert_allclose(
        self,
        reference_program: Callable[..., Any],
        input_tensors: Sequence[Any] | None = None,
        atol: float = 1e-2,
        rtol: float = 1e-2,
        max_mismatched_ratio: float = 0.01,
    ) -> None:
        inputs = self._get_inputs() if input_tensors is None else input_tensors
        compare(self._kernel(*copies(inputs)), reference_program(*copies(inputs)), rtol, atol, max_mismatched_ratio)

    def do_bench(
        self, func: Callable[..., Any] | None = None, *, input_tensors: Sequence[Any] | None = None, **_: object
    ) -> Any:
        inputs = self._get_inputs() if input_tensors is None else input_tensors
        return do_bench(lambda: (func or self._kernel)(*inputs))
