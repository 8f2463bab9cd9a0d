"""Blocks, cores, the flags between pipes and cores, and printing."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

from jumar._frontend.errors import bad_argument, fail

from .. import control, declarations, printing
from ..buffers import Buffer, Operand, Region
from ..context import current
from ..names import NPUIR, DType, Section, Sizes
from ..tiles import instruction, pipe_named
from ..values import Expr, Index, node

_launch = Section(NPUIR, "Blocks and cores")
_sync = Section(NPUIR, "Synchronisation")


@_launch.function("Kernel")
@contextlib.contextmanager
def kernel(
    *blocks: Index, threads: Any = None, is_npu: bool = False, prelude: Any = None, pipeline: Any = False
) -> Iterator[Expr | tuple[Expr, ...]]:
    """Blocks, `as (cid, vid)`. Each block loops over any further axes, `as (bx, by, vid)`. No `is_npu`, no `vid`."""
    if not 1 <= len(blocks) <= 3:
        bad_argument(f"the grid has {len(blocks)} axes, and must have 1 to 3", "launch their product, and divide `cid`")
    cid, vid = control.launch(blocks[0])
    with contextlib.ExitStack() as loops:
        further = zip(("by", "bz"), blocks[1:], strict=False)
        indices = (cid, *(loops.enter_context(control.counting(name, 0, extent)) for name, extent in further))
        yield (*indices, vid) if is_npu else indices if len(indices) > 1 else cid


@_launch.function("Scope")
def scope(name: str) -> AbstractContextManager[None]:
    """Code for the vector cores (`"Vector"`) or the cube core (`"Cube"`). The two run side by side."""
    return control.scope(name, vector="Vector")


@_launch.function("alloc_local")
def alloc_local(shape: Sizes, dtype: DType, scope: str = "local") -> Buffer:
    """An uninitialised buffer that the compiler places."""
    return declarations.on_chip(shape, dtype, None)


@_launch.operation("print", "npuir_print")
def print_value(obj: Operand, msg: str = "", hex: bool = False) -> None:
    """Prints a scalar, or a buffer or slice in UB or GM."""
    if isinstance(obj, Region):
        printing.dump(msg or f"{obj.buffer.name} {obj.dtype} {list(obj.shape)}", obj, obj.count, obj.shape[-1], hex)
    else:
        printing.show(Expr(node(obj)), f"{msg or obj} ", "\n", hex)


@_sync.function("rs", "ResourceSpecialize")
@contextlib.contextmanager
def rs(resource: str) -> Iterator[None]:
    """Names the pipe, such as `"PIPE_MTE2"`, for the flags inside it."""
    build = current()
    outer, build.pipe = build.pipe, pipe_named(resource)
    yield
    build.pipe = outer


def _pipe() -> str:
    pipe = current().pipe
    if pipe is None:
        fail("invalid-kernel", "this flag belongs to no pipe", 'put it under `with T.rs("PIPE_..."):`')
    return pipe


@_sync.operation("set_flag")
def set_flag(other: str, event_id: Index = 0) -> None:
    """Signals the pipe `other` when the earlier work of this pipe is done."""
    instruction("set_flag", from_=_pipe(), to=pipe_named(other), id=event_id)


@_sync.operation("wait_flag")
def wait_flag(other: str, event_id: Index = 0) -> None:
    """Holds this pipe until the pipe `other` has signalled."""
    instruction("wait_flag", from_=pipe_named(other), to=_pipe(), id=event_id)


@_sync.operation("pipe_barrier")
def pipe_barrier(pipe: str) -> None:
    """Orders one pipe against itself; `"PIPE_ALL"` drains them all."""
    instruction("barrier", pipe=pipe_named(pipe))


@_sync.operation("sync_block_set")
def sync_block_set(id: Index) -> None:
    """Signals the block's other side when the earlier work of this pipe is done."""
    instruction("cross_set", id=id, pipe=_pipe(), mode="block")


@_sync.operation("sync_block_wait")
def sync_block_wait(id: Index) -> None:
    """Waits for the other side. A cube core needs a signal from each vector core."""
    instruction("cross_wait", id=id)


def _barrier(name: str, mode: str, summary: str) -> None:
    def barrier(id: Index) -> None:
        instruction("cross_set", id=id, pipe=_pipe(), mode=mode)
        sync_block_wait(id)

    _sync.operation(name, summary=summary)(barrier)


_barrier("subblock_barrier", "vector_pair", "A barrier between the block's two vector cores.")
_barrier("block_barrier", "same_kind", "A barrier over all cores of this kind.")
