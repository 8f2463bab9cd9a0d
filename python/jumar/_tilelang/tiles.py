"""Statements on whole regions, in the form that the IR wants them. Both dialects build on these."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from jumar import _core
from jumar._frontend.errors import bad_argument, fail

from .buffers import CUBE_MEMORIES, Element, Region, is_one
from .context import builder, current
from .values import Expr, Index, Scalar, constant_of, exceeds, node, product, same, same_shape

Choice = TypeVar("Choice")


def choose(what: str, given: str, choices: Mapping[str, Choice]) -> Choice:
    if given not in choices:
        bad_argument(f"{given!r} is no {what}", f"use one of {', '.join(map(repr, choices))}")
    return choices[given]


def check_axis(axis: int, region: Region) -> int:
    if not -region.rank <= axis < region.rank:
        bad_argument(f"{region} has no axis {axis}", f"use an axis from {-region.rank} to {region.rank - 1}")
    return axis % region.rank


def check_vector_memory(*regions: Region) -> None:
    for region in regions:
        if region.memory == "GM" or region.memory in CUBE_MEMORIES:
            fail(
                "illegal-path",
                f"`{region.buffer.name}` is in {region.memory}, and the vector unit works only on UB",
                "copy it to or from a buffer in UB",
            )


def check_same_dtype(first: Region, *others: Region) -> None:
    for other in others:
        if other.dtype != first.dtype:
            fail(
                "unsupported-dtype",
                f"`{first.buffer.name}` is {first.dtype} and `{other.buffer.name}` is {other.dtype}, "
                "and this operation does not convert",
                "give them one dtype, or cast in a step of its own between buffers in UB",
                TypeError,
            )


def check_indices(region: Region) -> None:
    if "int" not in region.dtype:
        fail("unsupported-dtype", f"the indices in `{region.buffer.name}` are {region.dtype}", "make them int32")


def check_constant_fits(value: object, dst: Region) -> None:
    """A number that fits but for its sign may be meant as a bit pattern, so that is only a warning."""
    constant, bits = constant_of(value), 8 * dst.buffer.itemsize
    if "int" not in dst.dtype or not isinstance(constant, numbers.Real):
        return
    number = int(constant) if isinstance(constant, numbers.Integral) else float(constant)
    low = 0 if dst.dtype.startswith("u") else -(2 ** (bits - 1))
    if low <= number < low + 2**bits:
        return
    message = f"{constant} does not fit in `{dst.buffer.name}`, which is {dst.dtype}"
    help = f"give a number from {low:,} to {low + 2**bits - 1:,}, or widen the buffer"
    if isinstance(number, int) and not -(2 ** (bits - 1)) <= number < 2**bits:
        bad_argument(message, help, OverflowError)
    current().warn("bad-argument", message, help)


def grid_indices(shape: Sequence[Index]) -> list[Index]:
    """Variables for the axes of the next `assign`; 0 for an axis of extent 1."""
    return [0 if is_one(extent) else Expr(builder().add_axis(node(extent))) for extent in shape]


def assign(target: Element, value: Scalar, as_written: bool = False) -> None:
    """`target = value` at every point of the grid."""
    builder().map(target.parts, node(value, target.dtype), as_written)


def generate(dst: Region, value_at: Callable[[list[Index]], Scalar], as_written: bool = False) -> None:
    indices = grid_indices(dst.shape)
    assign(dst.at(indices), value_at(indices), as_written)


def broadcast_at(src: Region, dst: Region, indices: Sequence[Index]) -> Element:
    """The element of `src` for a point of `dst`: shapes agree but for unit axes, or broadcast as NumPy's do."""
    if same_shape(src.squeezed, dst.squeezed):
        return src.at_squeezed([indices[axis] for axis in dst.axes])
    shift = dst.rank - src.rank
    for axis in src.axes:
        if axis + shift < 0 or differ(src.shape[axis], dst.shape[axis + shift]):
            bad_argument(f"{src} does not broadcast to {dst}", "give each axis the destination's extent, or 1")
    return src.at_squeezed([indices[axis + shift] for axis in src.axes])


def differ(a: Index, b: Index) -> bool:
    return exceeds(a, b) or exceeds(b, a)


def instruction(op: str, operands: Sequence[Region] = (), /, **fields: Scalar | str) -> None:
    """One instruction of the table. Its fields count elements and blocks, so its operands are dense."""
    if isinstance(flag := fields.get("id"), int) and flag < 0:  # the compiler marks its own flags with such an id
        fail("flag-leak", f"there is no flag {flag}", "number the flags from 0")
    values: dict[str, str | _core.Expr] = {
        name.removesuffix("_"): value if isinstance(value, str) else node(value) for name, value in fields.items()
    }
    builder().instr(op, [operand.flat().at([0]).parts for operand in operands], values)


def pipe_named(name: str) -> str:
    return name.upper().removeprefix("PIPE_")


def reduce(kind: str, dst: Region, src: Region, reduced: Sequence[int], accumulate: bool) -> None:
    """`dst` may have any shape that is that of the result but for unit axes, and may be longer."""
    check_vector_memory(dst, src)
    check_same_dtype(dst, src)
    src_axes = sorted({*src.axes, *reduced})
    kept = [src.shape[axis] for axis in src_axes if axis not in reduced]
    result = dst
    if not kept:
        dst = dst.sized([])
    elif len(dst.axes) != len(kept) and same(dst.count, product(kept)):
        dst = dst.reshaped(kept) or dst
    if len(dst.axes) != len(kept) or any(map(exceeds, kept, dst.squeezed)):
        bad_argument(f"reducing {src} gives {kept or [1]}, which {result} cannot hold", "give the result that shape")
    for axis, extent in zip(dst.axes, kept, strict=True):
        dst = dst.along(axis, 0, extent)

    dst_axes: list[int] = []
    for axis in src_axes:
        following = dst_axes[-1] + 1 if dst_axes else 0
        if axis not in reduced:
            following = next(candidate for candidate in dst.axes if candidate >= following)
        elif following == dst.rank or following in dst.axes:
            dst = dst.with_unit_axis(following)
        dst_axes.append(following)
    builder().tile(f"reduce_{kind}", [dst.parts(dst_axes), src.parts(src_axes)], [], ["accumulate"] * accumulate)


def matrix_axes(region: Region) -> list[int]:
    if region.rank < 2 or any(axis < region.rank - 2 for axis in region.axes):
        bad_argument(f"{region} is no matrix", "give it two axes, and index any before those")
    return [region.rank - 2, region.rank - 1]


def gemm(a: Region, b: Region, c: Region, init: Scalar, transpose_a: bool, transpose_b: bool) -> None:
    regions = [region.parts(matrix_axes(region)) for region in (c, a, b)]
    m, k = a.shape[:-3:-1] if transpose_a else a.shape[-2:]
    depth, n = b.shape[:-3:-1] if transpose_b else b.shape[-2:]
    if differ(k, depth) or differ(m, c.shape[-2]) or differ(n, c.shape[-1]):
        bad_argument(
            f"cannot multiply {a}{' transposed' * transpose_a} by {b}{' transposed' * transpose_b} into {c}",
            "the shapes must be [m, k], [k, n] and [m, n] after any transposition",
        )
    check_same_dtype(a, b)
    flags = ["transpose"] * transpose_a + ["transpose_b"] * transpose_b
    builder().tile("gemm", regions, [node(init, "bool")], flags)
