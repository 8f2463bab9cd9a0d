"""Loops, branches and the frames that `with` enters."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from jumar._frontend.errors import bad_argument, fail, unsupported

from .context import builder, current
from .names import SHARED, Section
from .values import Expr, Index, Scalar, apply, known, node, simplify

_loops = Section(SHARED, "Loops and branches")

# Longer loops stay loops, so that a kernel's size has a bound.
_MAX_UNROLLED = 256
_MAX_TRIPS = 2**31 - 1


@dataclass(frozen=True)
class Loop:
    """What a `for` runs over at run time. `enter` takes the names of its indices, and gives their values."""

    enter: Callable[[Sequence[str]], AbstractContextManager[list[Index]]]
    is_parallel: bool = False

    def __iter__(self) -> None:
        unsupported(
            "this loop runs on the device, so only a `for` statement of a kernel or a macro can use it",
            "decorate the function with @T.macro, or loop over Python's `range` of constants",
        )


@contextlib.contextmanager
def counting(name: str, begin: Index, end: Index, kind: str = "for", stages: int = 0) -> Iterator[Expr]:
    """A loop around what is built meanwhile. Without a name it is hidden from the user."""
    yield Expr(builder().open_for(name, node(begin), node(end), kind, stages))
    builder().close()


@contextlib.contextmanager
def provided(condition: Scalar) -> Iterator[None]:
    builder().open_if(node(condition))
    yield
    builder().close()


def check_names(names: Sequence[str], count: int) -> Sequence[str]:
    if len(names) == 1 and count > 1:
        return [f"{names[0]}{axis}" for axis in range(count)]
    if len(names) != count:
        bad_argument(f"this loop has {count} axes, and {len(names)} names for them", "give each axis one name")
    return names


def _check_trips(trips: int) -> None:
    if trips > _MAX_TRIPS:
        bad_argument(
            f"this loop has {trips:,} trips, more than an int32 can count",
            "check how its extent is computed; a loop runs over tiles, or over the elements of one",
        )


def _one_axis(start: Index, stop: Index | None, step: Index | None, kind: str = "for", stages: int = 0) -> Loop:
    begin, end = (0, start) if stop is None else (start, stop)
    stride = 1 if step is None else simplify(step)
    if known(stride) == 0:
        bad_argument("a loop's step cannot be 0", "use a positive or a negative step")
    if isinstance(stride, int):
        _check_trips((known(end - begin) or 0) // stride)

    @contextlib.contextmanager
    def enter(names: Sequence[str]) -> Iterator[list[Index]]:
        (name,) = check_names(names, 1)
        if known(stride) == 1:
            with counting(name, begin, end, kind, stages) as index:
                yield [index]
            return
        # The bounds are read once, even if the body changes what they were read from.
        first, by = (
            Expr(builder().let(f"{name}_{role}", value.node)) if isinstance(value, Expr) else value
            for role, value in (("start", begin), ("step", stride))
        )
        trips = (end - first + by - apply("select", by > 0, 1, -1)) // by
        with counting(f"{name}_trip", 0, trips, kind, stages) as trip:
            yield [first + trip * by]

    return Loop(enter)


def _nest(extents: Sequence[Index], kind: str) -> Loop:
    if not extents:
        bad_argument("this loop has no extent", "give it one extent per axis", TypeError)
    constants = [max(known(extent) or 1, 1) for extent in extents]
    _check_trips(math.prod(constants) if kind == "parallel" else max(constants))

    @contextlib.contextmanager
    def enter(names: Sequence[str]) -> Iterator[list[Index]]:
        with contextlib.ExitStack() as loops:
            axes = zip(check_names(names, len(extents)), extents, strict=True)
            yield [loops.enter_context(counting(name, 0, simplify(extent), kind)) for name, extent in axes]

    return Loop(enter, is_parallel=kind == "parallel")


@_loops.function("serial", "Serial")
def serial(start: Index, stop: Index | None = None, step: Index | None = None, *, annotations: Any = None) -> Loop:
    """A run-time loop with the bounds of Python's `range`, which means the same in a kernel."""
    return _one_axis(start, stop, step)


@_loops.function("unroll")
def unroll(start: Index, stop: Index | None = None, step: Index | None = None, *, annotations: Any = None) -> Any:
    """As `T.serial`, but up to 256 trips with constant bounds are written out, so the index is a Python number."""
    bounds = [known(bound) for bound in ((0, start) if stop is None else (start, stop))]
    bounds.append(1 if step is None else known(step))
    constants = [bound for bound in bounds if bound is not None]
    if len(constants) == 3 and constants[2] and len(range(*constants)) <= _MAX_UNROLLED:
        return list(range(*constants))
    return _one_axis(start, stop, step)


@_loops.function("grid")
def grid(*extents: Index) -> Loop:
    """Nested serial loops, outermost first."""
    return _nest(extents, "for")


@_loops.function("Parallel", "vectorized")
def parallel(*extents: Index, coalesced_width: Any = None) -> Loop:
    """Nested loops whose trips are independent, so that they can run on the vector unit."""
    return _nest(extents, "parallel")


@_loops.function("Pipelined")
def pipelined(
    start: Index,
    stop: Index | None = None,
    num_stages: int = 0,
    order: Any = None,
    stage: Any = None,
    sync: Any = None,
    group: Any = None,
    cross_interval: int = 1,
) -> Loop:
    """A loop with the values of a serial one, whose trips the compiler may overlap."""
    if not 0 <= num_stages < 2**31:
        bad_argument(f"a loop cannot have {num_stages} stages", "use 2 for double buffering")
    return _one_axis(start, stop, None, "pipelined", num_stages)


@_loops.function("If")
@contextlib.contextmanager
def if_(condition: Scalar) -> Iterator[None]:
    """`with T.If(condition):` holds a `T.Then` and perhaps a `T.Else`."""
    tests = current().tests
    tests.append(node(condition))
    yield
    tests.pop()


@_loops.function("Then")
@contextlib.contextmanager
def then() -> Iterator[None]:
    """The branch of a `T.If` for a true condition."""
    tests = current().tests
    if not tests:
        fail("invalid-kernel", "this `T.Then` is in no `T.If`", "put it under `with T.If(condition):`")
    with provided(Expr(tests[-1])):
        yield


@_loops.function("Else")
@contextlib.contextmanager
def else_() -> Iterator[None]:
    """The branch of a `T.If` for a false condition."""
    builder().open_else()
    yield
    builder().close()


def launch(blocks: Index, vector_cores: int = 2) -> tuple[Expr, Expr]:
    """The common part of `T.Kernel`."""
    build = current()
    if build.launched:
        fail(
            "not-implemented", "this is the function's second `T.Kernel`", "give each launch a @T.prim_func of its own"
        )
    build.launched = True
    block, subblock = build.builder.launch(node(blocks), vector_cores)
    return Expr(block), Expr(subblock)


@contextlib.contextmanager
def on_core(core: str) -> Iterator[None]:
    build = current()
    if build.core == core:
        yield
        return
    if build.core:
        fail("invalid-kernel", f"this {core} scope is inside a {build.core} scope", "put the two side by side")
    build.core = core
    build.builder.open_core(core)
    yield
    build.builder.close()
    build.core = None


def scope(name: str, vector: str) -> AbstractContextManager[None]:
    """The common part of `T.Scope`: only the name `vector` means the vector side."""
    if name != vector and name.lower() in ("v", "vec", "vector", "aiv"):
        current().warn(
            "bad-argument",
            f'in this dialect `T.Scope("{name}")` is the cube side',
            f'write `T.Scope("{vector}")` for the vector side',
        )
    return on_core("vector" if name == vector else "cube")
