"""Pairs up the axes of a copy's two sides, which a script may write with different ranks and shapes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from jumar._frontend.errors import bad_argument, fail

from .buffers import CUBE_MEMORIES, Form, Region, is_one
from .context import builder
from .values import Index, Scalar, exceeds, known, node, same, same_shape


@dataclass
class Side:
    """A region, and those of its axes that take part."""

    region: Region
    axes: list[int]

    @property
    def shape(self) -> list[Index]:
        return [self.region.shape[axis] for axis in self.axes]

    def add_unit_axis(self) -> bool:
        """Takes in the unit axis before the first, if there is one."""
        if self.axes[0] == 0:
            return False
        self.axes.insert(0, self.axes[0] - 1)
        return True


def rows_and_columns(region: Region) -> Side:
    """The last axis, and every other whose extent is not 1."""
    return Side(region, sorted({*region.axes, region.rank - 1}))


def borrow(origin: Region, extents: Sequence[Index]) -> Region:
    """A tile that starts at `origin`, with another's extents on its last axes."""
    sizes = list(extents)
    while len(sizes) > origin.rank:
        del sizes[next((axis for axis, size in enumerate(sizes) if is_one(size)), 0)]
    return origin.sized(sizes)


def borrow_extents(src: Region, dst: Region, help: str) -> tuple[Region, Region]:
    if src.form is Form.ORIGIN and dst.form is Form.ORIGIN:
        bad_argument("both sides of this copy are single elements, so it has no size", help)
    if src.form is Form.ORIGIN:
        return borrow(src, dst.shape), dst
    return src, borrow(dst, src.shape) if dst.form is Form.ORIGIN else dst


def _reshape(first: Region, second: Region) -> tuple[Side, Side] | None:
    """Gives `first` the shape of `second`, or as many of its rows as it holds."""
    if first.memory in CUBE_MEMORIES or not second.axes:
        return None
    shape = second.squeezed
    if not same(first.count, second.count):
        if min(len(first.axes), len(shape)) != 1 or len(first.axes) == len(shape):
            return None
        columns = known(shape[-1]) if len(shape) == 2 else 1 if len(shape) == 1 else None
        if not columns or known(first.count % columns) != 0:
            return None
        shape = [first.count // columns, columns] if len(shape) == 2 else [first.count]
    view = first.reshaped(shape)
    return (Side(view, list(range(view.rank))), Side(second, second.axes)) if view else None


def _pair(near: Region, far: Region) -> tuple[Side, Side]:
    """`near` is the side to view in another shape, if one must be."""
    a, b = rows_and_columns(near), rows_and_columns(far)
    equal = same_shape(near.squeezed, far.squeezed)
    if len(a.axes) == len(b.axes) and (equal or not same(near.count, far.count)):
        return a, b
    if equal or (len(near.axes) == len(far.axes) > 0 and not same(near.count, far.count)):
        return Side(near, near.axes), Side(far, far.axes)
    short, long = (a, b) if len(a.axes) < len(b.axes) else (b, a)
    if same(near.count, far.count) or short.region.rank == 1:
        if sides := _reshape(near, far):
            return sides
        if same(near.count, far.count) and (sides := _reshape(far, near)):
            return sides[1], sides[0]
    while len(short.axes) < len(long.axes):
        if not short.add_unit_axis():
            del long.axes[0]
    return a, b


def pair(src: Region, dst: Region) -> tuple[Side, Side]:
    """The two sides with equally many axes."""
    if src.memory == "GM":
        to, source = _pair(dst, src)
    else:
        source, to = _pair(src, dst)
    sides = (source, to)
    if all(side.axes == [side.region.rank - 1] for side in sides):
        # One row is still a row: a matrix memory needs that, and so does a tail that ends before it.
        on_cube = any(side.region.memory in CUBE_MEMORIES for side in sides)
        if on_cube or all(side.region.rank > 1 for side in sides):
            for side in sides:
                if not side.add_unit_axis():
                    side.region, side.axes = side.region.with_unit_axis(0), [0, 1]
    return source, to


def check_fits(src: Region, dst: Region, source: Side, to: Side) -> None:
    dropped = [axis for axis in source.region.axes if axis not in source.axes]
    if any(map(exceeds, source.shape, to.shape)) or any(exceeds(source.region.shape[axis], 1) for axis in dropped):
        bad_argument(f"cannot copy {src} into {dst}: it does not fit", "give both sides the same extents")


def check_atomic(src: Region, dst: Region) -> None:
    if dst.memory != "GM" or src.memory == "GM":
        fail(
            "illegal-path",
            f"an atomic add cannot go from {src} to {dst}",
            "pass the GM destination first, then the tile",
        )


def emit(source: Side, to: Side, flags: Sequence[str] = (), pad: Scalar | None = None) -> None:
    regions = [to.region.parts(to.axes), source.region.parts(source.axes)]
    builder().tile("copy", regions, [] if pad is None else [node(pad, to.region.dtype)], list(flags))


def load_operand(src: Region, dst: Region, transpose: bool = False) -> None:
    """L1 to L0A or L0B: the destination decides the size, and the source where it starts."""
    if src.rank < 2 or dst.rank < 2:
        bad_argument(f"cannot load {src} into {dst}: both must be matrices", "give each at least two axes")
    rows, columns = (dst.buffer.shape if dst.form is Form.ORIGIN else dst.shape)[-2:]
    wanted = [columns, rows] if transpose else [rows, columns]
    there = [
        size if exceeds(extent, size) else extent for extent, size in zip(wanted, src.buffer.shape[-2:], strict=True)
    ]
    source = Side(src.sized(there), [src.rank - 2, src.rank - 1])
    to = Side(dst.sized(there[::-1] if transpose else there), [dst.rank - 2, dst.rank - 1])
    emit(source, to, ["transpose"] * transpose)
