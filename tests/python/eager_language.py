"""`T` for PyTorch: runs the statements of a generated kernel one by one, with tensors as its buffers.

It shares nothing with the compiler. A `T.Parallel` loop runs once, on grids of indices; a branch inside one is written
`for _ in T.when(test)`, and a store `T.store(buffer, indices, value)`.
"""

import functools
import itertools
import operator
from types import SimpleNamespace

import torch

ROUNDINGS = {
    "rint": torch.round,
    "floor": torch.floor,
    "ceil": torch.ceil,
    "trunc": torch.trunc,
    "round": lambda x: torch.trunc(x + 0.5 * torch.sign(x)),
}
COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
REDUCTIONS = {"max": torch.amax, "min": torch.amin}


def convert(value, dtype, rounding="trunc"):
    """A float that an integer cannot hold saturates, and NaN gives 0."""
    value = torch.as_tensor(value)
    dtype = getattr(torch, dtype) if isinstance(dtype, str) else dtype
    if not value.is_floating_point() or dtype.is_floating_point or dtype == torch.bool:
        return value.to(dtype, copy=True)
    whole = ROUNDINGS[rounding](value.double()).nan_to_num(0)
    limits = torch.iinfo(dtype)
    return torch.where(whole >= limits.max, limits.max, whole.clamp(min=limits.min).to(dtype))


def _into_last(function):
    def operation(*operands):
        like = operands[0].dtype
        operands[-1].copy_(function(*(torch.as_tensor(x, dtype=like) for x in operands[:-1])).clone())

    return operation


def _into_first(function):
    return lambda dst, *sources: _into_last(function)(*sources, dst)


def _rounded(rounding):
    return lambda x: ROUNDINGS[rounding](x.double()).to(x.dtype)


def _copy(src, dst):
    dst.copy_(convert(src, dst.dtype, "rint").reshape(dst.shape))


def _reduce(src, dst, dims, mode, clear=True):
    result = REDUCTIONS[mode](src, dims).reshape(dst.shape)
    dst.copy_(result if clear else REDUCTIONS[mode](torch.stack([result, dst]), 0))


def _interleave(a, b, dst):
    dst.copy_(torch.stack([a, b], -1).flatten(-2))


def _deinterleave(src, a, b):
    a.copy_(src[..., 0::2].clone())
    b.copy_(src[..., 1::2].clone())


BINARY = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "max": torch.maximum,
    "min": torch.minimum,
}
_OPERATIONS = {
    "cast": convert,
    "abs": abs,
    "max": torch.maximum,
    "min": lambda a, b: min(a, b) if isinstance(a, int) else torch.minimum(a, b),
    "truncdiv": functools.partial(torch.div, rounding_mode="trunc"),
    "truncmod": torch.fmod,
    "floor": _rounded("floor"),
    "ceil": _rounded("ceil"),
    "round": _rounded("round"),
    "nearbyint": _rounded("rint"),
    "if_then_else": lambda test, a, b: torch.where(torch.as_tensor(test), a, b),
    "serial": range,
    "Pipelined": lambda count, num_stages: range(count),
    "grid": lambda *extents: itertools.product(*map(range, extents)) if len(extents) > 1 else range(*extents),
    "copy": _copy,
    "reduce": _reduce,
    "reduce_max": lambda src, dst, dim, clear: _reduce(src, dst, [dim], "max", clear),
    "reduce_min": lambda src, dst, dim, clear: _reduce(src, dst, [dim], "min", clear),
    **{f"v{name}": _into_last(function) for name, function in BINARY.items()},
    **{f"v{name}": _into_last(getattr(torch, f"bitwise_{name}")) for name in ("and", "or", "xor", "not")},
    "vabs": _into_last(abs),
    "vrelu": _into_last(torch.relu),
    "vbrc": lambda src, dst: dst.copy_(torch.as_tensor(src).clone()),
    "vcast": lambda src, dst, round_mode: dst.copy_(convert(src, dst.dtype, round_mode)),
    "vcmp": lambda a, b, dst, mode: _into_last(COMPARISONS[mode])(a, b, dst),
    "vselect": lambda test, a, b, dst: dst.copy_(torch.where(test, a, b)),
    "transpose": lambda src, dst, order: dst.copy_(src.permute(order).clone()),
    "flip": lambda src, dst, axis: dst.copy_(src.flip(axis)),
    "gather": lambda src, dst, indices: dst.copy_(src.gather(-1, indices.long())),
    "interleave": _interleave,
    "deinterleave": _deinterleave,
    "tile": SimpleNamespace(
        **{name: _into_first(function) for name, function in BINARY.items()},
        **{f"bitwise_{name}": _into_first(getattr(torch, f"bitwise_{name}")) for name in ("and", "or", "xor")},
        abs=_into_first(abs),
        relu=_into_first(torch.relu),
        fill=lambda dst, value: dst.fill_(value),
        cast=lambda dst, src, mode, count: dst.copy_(convert(src, dst.dtype, mode.removeprefix("CAST_").lower())),
        broadcast=lambda dst, src: dst.copy_(src.clone()),
        transpose=lambda dst, src: dst.copy_(src.T.clone()),
        createvecindex=lambda dst, first: dst.copy_((torch.arange(dst.numel()) + first).reshape(dst.shape)),
    ),
}


class EagerLanguage:
    def __init__(self):
        vars(self).update(_OPERATIONS)
        self._active = torch.tensor(True)
        self._last_test = None

    def Parallel(self, *extents):
        grids = torch.meshgrid(*(torch.arange(extent, dtype=torch.int32) for extent in extents), indexing="ij")
        yield grids if len(grids) > 1 else grids[0]

    def when(self, test):
        outer, test = self._active, torch.as_tensor(test).clone()
        self._active = outer & test
        yield
        self._active, self._last_test = outer, test

    def otherwise(self):
        return self.when(~self._last_test)

    def store(self, buffer, indices, value):
        *indices, value, active = torch.broadcast_tensors(*map(torch.as_tensor, (*indices, value, self._active)))
        buffer[tuple(index[active] for index in indices)] = value[active]
