"""Branches and loops at run time, over any nest of tuples, block pointers and values."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from jumar import _core
from jumar._frontend.errors import fail

from .values import BlockPointer, EitherPointer, fixed, handle, is_number, tensor, to_tensor, trace

Names = dict[str, Any]
_Result = TypeVar("_Result")


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """`value` with each number or tensor in it changed."""
    if isinstance(value, tensor) or is_number(value):
        return change(value)
    if isinstance(value, BlockPointer):
        parts = _mapped((value.base, value.shape, value.strides, value.offsets), change)
        return BlockPointer(parts[0], parts[1], parts[2], parts[3], value.block_shape)
    if isinstance(value, EitherPointer):
        return EitherPointer(*_mapped((value.test, value.first, value.second), change))
    if isinstance(value, tuple | list):
        return getattr(value, "_make", type(value))([_mapped(item, change) for item in value])
    return value


def _alike(a: Any, b: Any) -> bool:
    return bool(_mapped(a, lambda _: 0) == _mapped(b, lambda _: 0))


def _flatten(names: Names) -> tuple[list[_core.TritonValue], list[str]]:
    handles: list[_core.TritonValue] = []
    labels: list[str] = []
    for name, value in names.items():
        _mapped(value, lambda leaf: handles.append(to_tensor(leaf).handle))
        labels += [name] * (len(handles) - len(labels))
    return handles, labels


def _rebuild(model: Names, handles: list[_core.TritonValue]) -> Names:
    leaves = iter(handles)
    return {name: _mapped(value, lambda _: tensor(next(leaves))) for name, value in model.items()}


def point_apart(a: Any, b: Any) -> bool:
    if not all(isinstance(it, EitherPointer) or (isinstance(it, tensor) and it.handle.is_pointer) for it in (a, b)):
        return False
    return isinstance(a, EitherPointer) or isinstance(b, EitherPointer) or not a.handle.shares_tensor(b.handle)


def _either(is_first: bool, a: Any, b: Any) -> EitherPointer:
    """What one arm leaves. The other's half is never used, so any offsets of the right shape will do for it."""
    own = a if is_first else b
    while isinstance(own, EitherPointer):
        own = own.first

    def stand_in(leaf: tensor) -> Any:
        return tensor(own.handle.moved_to(leaf.handle)) if leaf.handle.is_pointer else False

    return EitherPointer(to_tensor(is_first), *((a, _mapped(b, stand_in)) if is_first else (_mapped(a, stand_in), b)))


def branch(test: Any, then: Callable[[], Names], otherwise: Callable[[], Names]) -> Names:
    """Each arm gives the names that it leaves. Those that both leave, with values of one kind, are the result."""
    arms = _core.TritonBranch(trace(), handle(test))
    first = then()
    arms.otherwise()
    second = otherwise()
    same = {name: value for name, value in first.items() if name in second and second[name] is value}
    for name in (first.keys() & second.keys()) - same.keys():
        if point_apart(first[name], second[name]):
            first[name], second[name] = (
                _either(True, first[name], second[name]),
                _either(False, first[name], second[name]),
            )
    differing = [name for name in first if name in second and name not in same and _alike(first[name], second[name])]
    model = {name: first[name] for name in differing}
    handles, labels = _flatten(model)
    return same | _rebuild(model, arms.merge(handles, _flatten({name: second[name] for name in differing})[0], labels))


def on_each_tensor(access: Callable[..., _Result]) -> Callable[..., _Result]:
    """Lets a load, store or atomic take pointers into one of several tensors."""

    @functools.wraps(access)
    def branching(pointer: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(pointer, EitherPointer):
            return access(pointer, *args, **kwargs)
        first, second = (functools.partial(branching, it, *args, **kwargs) for it in (pointer.first, pointer.second))
        return choose(pointer.test, first, second)

    return branching


def choose(test: Any, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    merged = branch(test, lambda: {"result": then()}, lambda: {"result": otherwise()})
    if not merged:
        help = "give a value of the same kind in each, or make the condition a `tl.constexpr`"
        fail("invalid-kernel", "the two arms of this run-time choice give different kinds of value", help, TypeError)
    return merged["result"]


@dataclasses.dataclass(frozen=True)
class Range:
    """A loop at run time."""

    start: Any
    stop: Any
    step: Any
    stages: int = 0

    def __iter__(self) -> Iterator[int]:
        return iter(range(*(fixed(it, "a bound of this range") for it in (self.start, self.stop, self.step))))


def loop(
    initial: Names, body: Callable[[Names, _core.TritonLoop], Names], over: Range | None, index: str = "i"
) -> Names:
    """`body` takes the names at the start of a trip and gives them at its end. It is called until the two agree.

    A name whose value changes in kind, as from None to a pointer, ends with the loop.
    """
    handles, labels = _flatten(initial)
    carrier = _core.TritonLoop(trace(), handles, labels)
    if over:
        carrier.count(index, handle(over.start), handle(over.stop), handle(over.step), over.stages)
    for _ in itertools.count():
        entering = _rebuild(initial, carrier.enter())
        leaving = body(dict(entering), carrier)
        kept = [name for name in initial if name in leaving and _alike(initial[name], leaving[name])]
        after = carrier.leave(_flatten(entering | {name: leaving[name] for name in kept})[0])
        if after is not None:
            break
    return {name: value for name, value in _rebuild(initial, after or []).items() if name in kept}


def fold(over: Range, initial: Any, step: Callable[[tensor, Any], Any]) -> Any:
    """For the library's own loops: `step(index, state)` gives the next state."""

    def body(names: Names, carrier: _core.TritonLoop) -> Names:
        return {"result": step(tensor(carrier.index()), names["result"])}

    return loop({"result": initial}, body, over)["result"]
