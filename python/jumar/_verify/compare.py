"""Whether results agree with a reference, and where they do not."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy
import torch

from jumar._runtime.dtypes import dtype_name

_USUAL = {torch.bfloat16: 2e-2, torch.float16: 1e-2, torch.complex32: 1e-2}
_USUAL_FOR_WIDER = 1e-3


@dataclass(frozen=True)
class Tolerance:
    """An element agrees if `|got - want| <= atol + rtol * |want|`. None stands for the dtype's usual value."""

    atol: float | None = None
    rtol: float | None = None

    def for_values(self, dtype: torch.dtype, largest: float) -> tuple[float, float]:
        """The usual `atol` shrinks with a reference that stays below 1, or zeros would pass for a long softmax."""
        usual = floor = 0.0
        if dtype.is_floating_point or dtype.is_complex:
            usual = _USUAL.get(dtype, _USUAL_FOR_WIDER)
            floor = torch.finfo(dtype).tiny * torch.finfo(dtype).eps
        atol = max(usual * min(largest or 1.0, 1.0), floor)
        return atol if self.atol is None else self.atol, usual if self.rtol is None else self.rtol


@dataclass(frozen=True)
class Comparison:
    output: str
    elements: int = 0  # of the reference, that are numbers
    max_diff: float = 0.0  # among those that are finite on both sides
    mismatch: str = ""  # in words; empty if they agree
    wrong: int = 0
    worst: tuple[int, ...] | None = None


def mismatches(comparisons: Iterable[Comparison]) -> list[str]:
    return [f"`{it.output}` {it.mismatch}" for it in comparisons if it.mismatch]


def flatten(name: str, value: Any) -> Iterator[tuple[str, torch.Tensor]]:
    """The tensors and numbers in nested lists, tuples and dicts. Raises TypeError for anything else but None."""
    if isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from flatten(f"{name}[{key!r}]", item)
    elif isinstance(value, torch.Tensor | numpy.ndarray | numpy.generic | int | float):
        yield name, torch.as_tensor(value)
    elif value is not None:
        raise TypeError(f"{name} is a {type(value).__name__}, not a tensor")


def compare(output: str, got: torch.Tensor, want: torch.Tensor, tolerance: Tolerance) -> Comparison:
    """Shapes and dtypes must be equal, and NaNs and infinities in the same places."""
    if got.shape != want.shape:
        return Comparison(output, mismatch=f"has the shape {list(got.shape)}, and the reference {list(want.shape)}")
    if got.dtype != want.dtype:
        return Comparison(output, mismatch=f"is {dtype_name(got.dtype)}, and the reference {dtype_name(want.dtype)}")
    with torch._C.DisableTorchFunction():
        if not want.numel() or torch.equal(got, want):  # far quicker, and usual where elements only move
            return Comparison(output, want.numel())
    ours, theirs = _widened(got), _widened(want)
    finite = numpy.isfinite(ours) & numpy.isfinite(theirs)
    size = numpy.abs(numpy.where(finite, theirs, 0).astype(numpy.result_type(theirs, float)))
    atol, rtol = tolerance.for_values(want.dtype, float(size.max()))
    with numpy.errstate(all="ignore"):
        difference = numpy.where(finite, _distance(ours, theirs), 0.0)
        excess = difference - (atol + rtol * size)
    excess[~finite & (ours != theirs) & ~(numpy.isnan(ours) & numpy.isnan(theirs))] = math.inf

    elements, max_diff = int((~numpy.isnan(theirs)).sum()), float(difference.max())
    if not (wrong := int((excess > 0).sum())):
        return Comparison(output, elements, max_diff)
    flat = int(excess.argmax())
    worst = tuple(map(int, numpy.unravel_index(flat, want.shape or (1,))))[: want.dim()]
    shown = "{:.7g}" if ours.dtype.kind in "fc" else "{}"
    mismatch = (
        f"differs in {wrong:,} of {want.numel():,} elements; the worst is {list(worst)}, "
        f"{shown.format(ours[flat])} for {shown.format(theirs[flat])} (atol {atol:.3g}, rtol {rtol:.3g})"
    )
    return Comparison(output, elements, max_diff, mismatch, wrong, worst)


def _widened(tensor: torch.Tensor) -> "numpy.ndarray[Any, Any]":
    """Flat, and with no value changed."""
    wide = torch.complex128 if tensor.is_complex() else torch.float64 if tensor.is_floating_point() else torch.int64
    with torch._C.DisableTorchFunction():
        flat = tensor.detach().reshape(-1).resolve_conj()
        return (flat if tensor.dtype is torch.uint64 else flat.to(wide)).numpy()


def _distance(left: "numpy.ndarray[Any, Any]", right: "numpy.ndarray[Any, Any]") -> Any:
    if left.dtype.kind in "fc":
        return numpy.abs(left - right)
    return (numpy.maximum(left, right) - numpy.minimum(left, right)).astype(numpy.uint64).astype(float)  # it may wrap
