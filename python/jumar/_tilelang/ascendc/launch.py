"""Blocks, cores, the flags between pipes and cores, and printing."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from jumar._frontend.errors import bad_argument, fail

from .. import control, printing
from ..buffers import Region
from ..context import builder, current
from ..names import ASCENDC, Section, Sizes, as_sizes
from ..scalars import ceildiv
from ..tiles import choose, instruction, pipe_named
from ..values import Expr, Index, apply, known, product, smaller, unravel

_launch = Section(ASCENDC, "Blocks and cores")
_sync = Section(ASCENDC, "Synchronisation")
_debug = Section(ASCENDC, "Printing")


@_launch.function("Kernel")
@contextlib.contextmanager
def kernel(
    *blocks: Index, threads: Sizes | None = None, is_npu: bool = False, prelude: Any = None, pipeline: Any = False
) -> Iterator[Any]:
    """Blocks of one cube and two vector cores, `as (cid, vid)`. With `threads`, 1 or 2 vector cores, `as cid`."""
    if not is_npu:
        bad_argument("without `is_npu=True` this is a GPU kernel", "write `T.Kernel(blocks, is_npu=True)`")
    if len(blocks) != 1:
        bad_argument(f"the grid has {len(blocks)} axes, and must have one", "launch their product, and divide `cid`")
    counts = [2] if threads is None else [known(count) for count in threads]
    if counts not in ([1], [2]):
        bad_argument(f"`threads` is {threads}, and a block has 1 or 2 vector cores", "use 1 or 2, or leave it out")
    cid, vid = control.launch(blocks[0], counts[0] or 2)
    if threads is not None and counts == [2]:
        builder().enable("halve_tiles")
    yield (cid, vid) if threads is None else cid


@_launch.function("Scope")
def scope(name: str) -> AbstractContextManager[None]:
    """Code for the vector cores (`"V"`) or the cube core (`"C"`). The two run side by side."""
    return control.scope(name, vector="V")


@_launch.function("Persistent")
def persistent(domain: Sizes, wave_size: Index, index: Index, group_size: Index = 8) -> control.Loop:
    """Loops over every `wave_size`-th tile of `domain` from `index`, in strips `group_size` tiles wide."""
    if not domain:
        bad_argument("the domain has no axis", "give the number of tiles along each axis")
    *leading, last = domain
    group = smaller(group_size, last)

    @contextlib.contextmanager
    def enter(names: Sequence[str]) -> Iterator[list[Index]]:
        control.check_names(names, len(domain))
        with control.counting("wave", 0, ceildiv(product(domain), wave_size)) as wave:
            tile = Expr(builder().let("tile", (wave * wave_size + index).node))
            with control.provided(tile < product(domain)):
                strip, within = tile // (product(leading) * group), tile % (product(leading) * group)
                width = group if known(last % group) == 0 else smaller(group, last - strip * group)
                yield [*unravel(within // width, leading), strip * group + within % width]

    return control.Loop(enter)


@_launch.function("use_swizzle")
def use_swizzle(
    cid: Index,
    m: Index,
    n: Index,
    k: Index,
    block_m: Index,
    block_n: Index,
    off: int = 1,
    dir: int = 0,
    in_loop: bool = False,
) -> Expr:
    """The row-major number of the `cid`-th tile on a path that snakes through strips of `off` rows, or columns."""
    if off < 1 or dir not in (0, 1):
        bad_argument(f"`off` is {off} and `dir` is {dir}", "`off` must be positive, and `dir` 0 (rows) or 1 (columns)")
    rows, columns = ceildiv(m, block_m), ceildiv(n, block_n)
    across, along = (columns, rows) if dir else (rows, columns)
    strip, within = cid // (off * along), cid % (off * along)
    width = apply("max", apply("min", off, across - strip * off), 1)
    side, step = strip * off + within % width, within // width
    step = apply("select", strip % 2, along - 1 - step, step)
    tile = step * columns + side if dir else side * columns + step
    return apply("select", cid < rows * columns, tile, cid)


@_launch.operation("loop_break")
def loop_break() -> None:
    """Leaves the innermost loop."""
    builder().leave_loop()


def _multi_card(*args: Any) -> None:
    fail(
        "not-implemented", "this operation needs several cards, and the virtual NPU is one", "exchange data on the host"
    )


_launch.operation(
    "shmem_put_nbi",
    "shmem_get_nbi",
    "shmem_ub_put_nbi",
    "shmem_ub_get_nbi",
    summary="Not implemented: needs several cards.",
)(_multi_card)


@_sync.operation("barrier_all")
def barrier_all() -> None:
    """Drains all pipes of this core."""
    instruction("barrier", pipe="ALL")


@_sync.operation("pipe_barrier")
def pipe_barrier(pipe: str) -> None:
    """Orders one pipe against itself: `"mte1"`, `"mte2"`, `"mte3"`, `"m"`, `"v"`, `"s"` or `"fix"`."""
    instruction("barrier", pipe=pipe_named(pipe))


@_sync.operation("set_flag")
def set_flag(src: str, dst: str, eventId: Index) -> None:
    """Fires when the earlier work of the pipe `src` is done."""
    instruction("set_flag", from_=pipe_named(src), to=pipe_named(dst), id=eventId)


@_sync.operation("wait_flag")
def wait_flag(src: str, dst: str, eventId: Index) -> None:
    """Holds the later work of the pipe `dst` until the flag has fired."""
    instruction("wait_flag", from_=pipe_named(src), to=pipe_named(dst), id=eventId)


def _each_flag(fmap: Any, action: Callable[[str, str, Index], None]) -> None:
    if not isinstance(fmap, Mapping) or not all(isinstance(to, Mapping) for to in fmap.values()):
        bad_argument("the flags must be a dict of dicts", 'write them as `{"MTE1": {"MTE2": [0, 1]}}`', TypeError)
    for src, destinations in fmap.items():
        for dst, ids in destinations.items():
            for event in as_sizes(ids, "the flags' ids"):
                action(str(src), str(dst), event)


@_sync.operation("init_flag")
def init_flag(fmap: Any) -> None:
    """Sets each flag of `{src: {dst: [id, ...]}}`, as before a double-buffered loop."""
    _each_flag(fmap, set_flag)


@_sync.operation("clear_flag")
def clear_flag(fmap: Any) -> None:
    """Waits for each of those flags, as after the loop."""
    _each_flag(fmap, wait_flag)


@_sync.operation("set_cross_flag")
def set_cross_flag(pipe: str, flag: Index, mode: int = 2) -> None:
    """Once `pipe` is done, signals all cores of this kind (mode 0), both vector cores (1) or the other side (2)."""
    if mode not in (0, 1, 2):
        bad_argument(f"there is no mode {mode}", "use 2 between cube and vector cores, or 0 or 1 among one kind")
    instruction("cross_set", id=flag, pipe=pipe_named(pipe), mode=mode)


@_sync.operation("wait_cross_flag")
def wait_cross_flag(flag: Index, pipe: str = "") -> None:
    """Stops this core until the flag is signalled. A cube core needs a signal from each vector core."""
    instruction("cross_wait", id=flag)


@_sync.operation("sync_all")
def sync_all(core_type: str = "Mix") -> None:
    """A barrier over all cores of the launch, or with `"AIVOnly"` over its vector cores."""
    if core_type == "AICOnly":
        fail(
            "not-implemented",
            "Jumar lacks `T.sync_all` over the cube cores alone",
            'in `T.Scope("C")`, write `T.set_cross_flag("FIX", flag, 0)` and then `T.wait_cross_flag(flag)`',
        )
    if not choose("kind of barrier", core_type, {"Mix": False, "AIVOnly": True}):
        instruction("sync_all")
        return
    if current().core == "cube":
        fail("illegal-path", "a cube core cannot join a barrier of the vector cores", 'move it into `T.Scope("V")`')
    with control.on_core("vector"):
        instruction("sync_all", vector_only="true")


def read_by_scalar_unit() -> None:
    """Upstream drains the pipes before it reads a buffer's element as an operand, and scripts rely on that."""
    if "auto_sync" not in current().config.switches:
        barrier_all()


@_debug.operation("printf")
def printf(format_str: str, *args: Any) -> None:
    """Prints as C's `printf` does, on each core that runs it."""
    printing.printf(format_str, args)


@_debug.operation("dump_tensor")
def dump_tensor(tensor: Region, desc: int, dump_size: Index, shape_info: Sizes = ()) -> None:
    """Prints the first `dump_size` elements of a buffer in UB or GM, under the tag `desc`."""
    title = f"DumpTensor: desc={desc}, name={tensor.buffer.name}, data_type={tensor.dtype}"
    printing.dump(title, tensor, smaller(dump_size, tensor.count), (shape_info or tensor.shape)[-1])
