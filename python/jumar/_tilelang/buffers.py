"""Buffers, and what subscripting them gives: one element, or a region."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NoReturn, TypeAlias

from jumar import _core
from jumar._frontend.errors import bad_argument, unsupported

from .context import builder, current
from .values import DTYPE_BYTES, Expr, Index, Scalar, as_index, known, node, nodes, product, ravel, same, simplify

CUBE_MEMORIES = ("L1", "L0A", "L0B", "L0C")
BLOCK_BYTES = 32
REPEAT_BYTES = 256


def is_one(extent: Index) -> bool:
    return isinstance(extent, int) and extent == 1


def _check_not_negative(buffer: Buffer, shape: Sequence[Index]) -> None:
    if any(isinstance(extent, int) and extent < 0 for extent in shape):
        bad_argument(f"a tile of `{buffer.name}` cannot have the size {list(shape)}", "give sizes of 0 or more")


class _Tile:
    """Whole tiles have no operators, though a user who comes from PyTorch or Triton will try them."""

    def _refuse(self, other: object = None) -> NoReturn:
        unsupported(
            "Python's operators work on elements, not on whole buffers or slices",
            "use an operation such as `T.tile.add` or `T.vadd`, or write the formula under `T.Parallel`",
        )

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = _refuse
    __pow__ = __neg__ = __abs__ = __matmul__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse


@dataclass(eq=False, repr=False)
class Buffer(_Tile):
    id: int
    name: str
    dtype: str
    shape: tuple[Index, ...]
    memory: str | None  # None where the compiler chooses
    is_fragment: bool = False

    def __repr__(self) -> str:
        return self.name

    @property
    def described(self) -> str:
        return f"the buffer `{self.name}`"

    @property
    def itemsize(self) -> int:
        return DTYPE_BYTES[self.dtype]

    def whole(self) -> Region:
        return Region(self, (0,) * len(self.shape), self.shape, Form.WHOLE)

    def view(self, shape: Sequence[Index], dtype: str | None = None) -> Buffer:
        """The same bytes under another shape or dtype."""
        dtype = dtype or self.dtype
        _check_not_negative(self, shape)
        return replace(self, id=builder().view(self.id, dtype, nodes(shape)), dtype=dtype, shape=tuple(shape))

    def __iter__(self) -> None:
        unsupported(f"a kernel cannot iterate over the buffer `{self.name}`", "loop over its indices with `T.serial`")

    def __getitem__(self, key: object) -> Element | Region:
        keys = list(key) if isinstance(key, tuple | list) else [key]
        ellipsis = next((axis for axis, part in enumerate(keys) if part is ...), None)
        if ellipsis is not None:
            keys[ellipsis : ellipsis + 1] = [slice(None)] * (len(self.shape) - len(keys) + 1)
        if len(keys) != len(self.shape):
            indices = "index" if len(self.shape) == 1 else "indices"
            bad_argument(
                f"{self.whole()} takes {len(self.shape)} {indices}, not {len(keys)}",
                "give one index or slice per axis; `:` takes all of an axis",
                IndexError,
            )
        if not any(isinstance(part, slice) for part in keys):
            return Element(self, [as_index(part, "an index") for part in keys])
        origin, shape = zip(*map(self._range, keys, self.shape), strict=True)
        return Region(self, origin, shape, Form.SLICE)

    def _range(self, key: object, size: Index) -> tuple[Index, Index]:
        if not isinstance(key, slice):
            return as_index(key, "an index"), 1
        if key.step is not None and known(as_index(key.step, "a step")) != 1:
            unsupported(
                f"this slice of `{self.name}` has the step {key.step}", "pick the elements in a `T.Parallel` loop"
            )
        start = 0 if key.start is None else as_index(key.start, "a slice's start")
        stop = size if key.stop is None else as_index(key.stop, "a slice's end")
        extent = simplify(stop - start)
        if isinstance(extent, int) and extent < 0:
            bad_argument(
                f"the slice {start}:{stop} of `{self.name}` has the length {extent}",
                "end it after its start; negative bounds do not count from the end",
                IndexError,
            )
        return start, extent

    def __setitem__(self, key: object, value: object) -> None:
        target = self[key]
        if isinstance(target, Region):
            unsupported(
                f"a slice of `{self.name}` cannot be assigned to",
                "use `T.copy`, or assign elements in a `T.Parallel` loop",
            )
        build = current()
        build.builder.store(target.parts, node(value, self.dtype), build.in_innermost_loop and build.config.guards_gm)


class Element(Expr):
    """`buffer[i, j]`: a value, or where a tile starts when it is passed to a copy."""

    def __init__(self, buffer: Buffer, indices: Sequence[Index]) -> None:
        self.buffer = buffer
        self.indices = tuple(indices)
        self.parts = (buffer.id, nodes(indices))
        super().__init__(_core.Expr.load(buffer.id, buffer.dtype, self.parts[1]))

    def as_origin(self) -> Region:
        return Region(self.buffer, self.indices, (1,) * len(self.indices), Form.ORIGIN)


class Form(enum.Enum):
    """How a region was written, which decides where a copy takes its extents from."""

    WHOLE = enum.auto()
    SLICE = enum.auto()
    ORIGIN = enum.auto()


@dataclass(frozen=True, eq=False, repr=False)
class Region(_Tile):
    """A box in a buffer, with an extent for each of its axes: 1 where the axis was indexed."""

    buffer: Buffer
    origin: tuple[Index, ...]
    shape: tuple[Index, ...]
    form: Form = Form.SLICE

    def __repr__(self) -> str:
        return f"`{self.buffer.name}` {list(self.shape)}"

    @property
    def described(self) -> str:
        return f"a slice of `{self.buffer.name}`"

    @property
    def dtype(self) -> str:
        return self.buffer.dtype

    @property
    def memory(self) -> str | None:
        return self.buffer.memory

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def axes(self) -> list[int]:
        """Those whose extent is not 1."""
        return [axis for axis, extent in enumerate(self.shape) if not is_one(extent)]

    @property
    def squeezed(self) -> list[Index]:
        return [self.shape[axis] for axis in self.axes]

    @property
    def count(self) -> Index:
        return product(self.shape)

    @property
    def is_contiguous(self) -> bool:
        inner = range(self.axes[0] + 1, self.rank) if self.axes else ()
        return all(same(self.shape[axis], self.buffer.shape[axis]) for axis in inner)

    def at(self, indices: Sequence[Index]) -> Element:
        return Element(self.buffer, [start + index for start, index in zip(self.origin, indices, strict=True)])

    def at_squeezed(self, indices: Sequence[Index]) -> Element:
        """Takes indices only for the axes whose extent is not 1."""
        given = dict(zip(self.axes, indices, strict=True))
        return self.at([given.get(axis, 0) for axis in range(self.rank)])

    def sized(self, shape: Sequence[Index]) -> Region:
        """From the same origin, with these extents on the last axes and 1 on the others."""
        _check_not_negative(self.buffer, shape)
        return Region(self.buffer, self.origin, (1,) * (self.rank - len(shape)) + tuple(shape))

    def along(self, axis: int, start: Index, extent: Index) -> Region:
        """A part of the region on one axis."""
        origin, shape = list(self.origin), list(self.shape)
        origin[axis], shape[axis] = origin[axis] + start, extent
        return Region(self.buffer, tuple(origin), tuple(shape))

    def flat(self) -> Region:
        """As many elements from the same start, on one axis. The view keeps the buffer's rows unpadded."""
        size = product(self.buffer.shape)
        return Region(self.buffer.view([size]), (ravel(self.origin, self.buffer.shape),), (self.count,))

    def reshaped(self, shape: Sequence[Index]) -> Region | None:
        """The same elements in another shape, if a view of the buffer can express that."""
        row = known(product(shape[1:]))
        start, size = ravel(self.origin, self.buffer.shape), product(self.buffer.shape)
        if not (self.is_contiguous and row and known(start % row) == 0 and known(size % row) == 0):
            return None
        view = self.buffer.view([simplify(size // row), *shape[1:]])
        return Region(view, (simplify(start // row), *[0] * (len(shape) - 1)), tuple(shape))

    def read_as(self, dtype: str) -> Region:
        """The same bytes from the same start, on one axis of another dtype."""
        flat, old, new = self.flat(), self.buffer.itemsize, DTYPE_BYTES[dtype]
        size, start, count = (simplify(x * old // new) for x in (*flat.buffer.shape, *flat.origin, *flat.shape))
        return Region(self.buffer.view([size], dtype), (start,), (count,))

    def with_unit_axis(self, axis: int) -> Region:
        def inserted(items: tuple[Index, ...], item: int) -> tuple[Index, ...]:
            return (*items[:axis], item, *items[axis:])

        return Region(
            self.buffer.view(inserted(self.buffer.shape, 1)), inserted(self.origin, 0), inserted(self.shape, 1)
        )

    def parts(self, axes: Sequence[int] | None = None) -> tuple[int, list[_core.Expr], list[_core.Expr | None]]:
        """For the builder: all axes but these are indexed."""
        extents = [node(extent) if axes is None or axis in axes else None for axis, extent in enumerate(self.shape)]
        return self.buffer.id, nodes(self.origin), extents


Operand: TypeAlias = Region | Scalar


def allocate(name: str, shape: Sequence[Index], dtype: str, memory: str | None, is_fragment: bool = False) -> Buffer:
    return Buffer(builder().allocate(name, dtype, nodes(shape), memory), name, dtype, tuple(shape), memory, is_fragment)


def scratch_like(region: Region, role: str, dtype: str | None = None) -> Region:
    """A tile of the same shape in a UB buffer of its own."""
    bounds = [known(extent) or size for extent, size in zip(region.shape, region.buffer.shape, strict=True)]
    return allocate(f"{region.buffer.name}_{role}", bounds, dtype or region.dtype, "UB").whole().sized(region.shape)
