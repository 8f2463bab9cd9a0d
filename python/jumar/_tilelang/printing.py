"""Printing from a kernel."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Sequence

from jumar._frontend.errors import bad_argument

from .buffers import CUBE_MEMORIES, Buffer, Region
from .context import builder, current
from .control import counting, on_core, provided
from .values import DTYPE_BYTES, Expr, Index, is_float, node, unravel

_CONVERSION = re.compile(r"%[-+ #0-9.]*[hlzjt]*([a-zA-Z%])")


def literal(text: str) -> str:
    return text.replace("%", "%%")


def printf(format: str, args: Sequence[object]) -> None:
    """Strings, and the names of buffers, go into the format itself: the device has only numbers."""
    wanted = sum(kind != "%" for kind in _CONVERSION.findall(format))
    if wanted != len(args):
        bad_argument(
            f"the format {format!r} takes {wanted} values, not {len(args)}", "give one for each `%`", TypeError
        )
    remaining = iter(args)
    values = []

    def convert(match: re.Match[str]) -> str:
        if match[1] == "%":
            return match[0]
        value = next(remaining)
        if isinstance(value, str | Buffer):
            return literal(str(value))
        values.append(node(value))
        return {"p": "0x%x", "s": specifier(values[-1].dtype)}.get(match[1], match[0])

    builder().print(_CONVERSION.sub(convert, format), values)


def specifier(dtype: str) -> str:
    return "%f" if is_float(dtype) else "%u" if dtype.startswith("u") else "%d"


def show(value: Expr, before: str, after: str, in_hex: bool) -> None:
    if in_hex:
        value = Expr(value.node.bitcast(f"uint{8 * DTYPE_BYTES[value.dtype]}"))
    builder().print(literal(before) + ("0x%x" if in_hex else specifier(value.dtype)) + after, [value.node])


def dump(title: str, region: Region, count: Index, columns: Index, in_hex: bool = False) -> None:
    """The first `count` elements, `columns` to a line."""
    build = current()
    if region.memory in CUBE_MEMORIES:
        build.warn(
            "not-implemented",
            f"`{region.buffer.name}` is not printed: the scalar unit cannot read {region.memory}",
            "copy it to GM, and print that",
        )
        return
    on_both_sides = build.core is None and "auto_split" not in build.config.switches
    with on_core("vector") if on_both_sides and region.memory == "UB" else contextlib.nullcontext():
        build.builder.print(literal(title) + "\n", [])
        with counting("", 0, count) as position:
            show(region.at(unravel(position, region.shape)), "", " ", in_hex)
            with provided(((position + 1) % columns == 0) | (position + 1 == count)):
                build.builder.print("\n", [])
