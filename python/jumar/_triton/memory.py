"""Loads, stores and atomics, through pointers, block pointers and tensor descriptors."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

from jumar import _core
from jumar._frontend.errors import bad_argument

from .control import on_each_tensor
from .core import option
from .names import LANGUAGE, function, method
from .values import METHODS, BlockPointer, axis_of, handle, items_of, shape_of, tensor, trace, trace_here

_Handles = tuple[_core.TritonValue, _core.TritonValue]


def _addresses(pointer: Any, mask: Any, boundary_check: Any) -> _Handles:
    if not isinstance(pointer, BlockPointer):
        return handle(pointer), handle(True if mask is None else mask)
    if mask is not None:
        bad_argument("a block pointer takes no `mask`", "name the axes that may leave the tensor in `boundary_check`")
    checked = [
        axis_of(axis, len(pointer.block_shape)) for axis in items_of(() if boundary_check is None else boundary_check)
    ]
    shape, strides, offsets = (list(map(handle, it)) for it in (pointer.shape, pointer.strides, pointer.offsets))
    return trace().spell_out(pointer.base.handle, shape, strides, offsets, pointer.block_shape, checked)


@function
@on_each_tensor
def load(
    pointer: Any,
    mask: Any = None,
    other: Any = None,
    boundary_check: Any = (),
    padding_option: str = "",
    cache_modifier: str = "",
    eviction_policy: str = "",
    volatile: bool = False,
    care_padding: bool = True,
) -> tensor:
    if option(padding_option, "padding_option", "zero", "nan") == "nan":
        other = float("nan")
    return tensor(trace_here().load(*_addresses(pointer, mask, boundary_check), handle(0 if other is None else other)))


@method
@on_each_tensor
def store(
    pointer: Any,
    value: Any,
    mask: Any = None,
    boundary_check: Any = (),
    cache_modifier: str = "",
    eviction_policy: str = "",
) -> None:
    here = trace_here()
    pointers, kept = _addresses(pointer, mask, boundary_check)
    here.store(pointers, handle(value), kept)


def _one_for_each_axis(rank: int, **sequences: Any) -> list[tuple[Any, ...]]:
    for name, values in sequences.items():
        if len(items_of(values)) != rank:
            bad_argument(
                f"`{name}` has {len(items_of(values))} entries, and the block {rank} axes", "give one for each"
            )
    return [tuple(items_of(values)) for values in sequences.values()]


@function
def make_block_ptr(base: Any, shape: Any, strides: Any, offsets: Any, block_shape: Any, order: Any) -> BlockPointer:
    extents = tuple(shape_of(block_shape))
    if not handle(base).is_pointer or base.shape:
        bad_argument(f"the base of a block pointer must be one pointer, not {base}", "give a tensor argument")
    shape, strides, offsets = _one_for_each_axis(len(extents), shape=shape, strides=strides, offsets=offsets)
    return BlockPointer(base, shape, strides, offsets, extents)


@method
def advance(base: BlockPointer, offsets: Any) -> BlockPointer:
    [steps] = _one_for_each_axis(len(base.block_shape), offsets=offsets)
    return dataclasses.replace(base, offsets=tuple(old + step for old, step in zip(base.offsets, steps, strict=True)))


@function
def make_tensor_descriptor(base: Any, shape: Any, strides: Any, block_shape: Any) -> BlockPointer:
    return make_block_ptr(base, shape, strides, [0] * len(block_shape), block_shape, None)


@method
def load_tensor_descriptor(desc: BlockPointer, offsets: Any) -> tensor:
    return load(advance(desc, offsets), boundary_check=[*range(len(desc.block_shape))])


@method
def store_tensor_descriptor(desc: BlockPointer, offsets: Any, value: Any) -> None:
    store(advance(desc, offsets), value, boundary_check=[*range(len(desc.block_shape))])


def _update(kind: _core.TritonAtomic, pointer: Any, val: Any, mask: Any, sem: Any, scope: Any, cmp: Any) -> tensor:
    option(sem, "sem", "acquire", "release", "acq_rel", "relaxed")
    option(scope, "scope", "gpu", "cta", "sys")
    pointers, kept = _addresses(pointer, mask, ())
    return tensor(trace_here().atomic(kind, pointers, handle(val), kept, None if cmp is None else handle(cmp)))


def _atomic(kind: _core.TritonAtomic) -> Callable[..., tensor]:
    def atomic(pointer: Any, val: Any, mask: Any = None, sem: Any = None, scope: Any = None) -> tensor:
        return _update(kind, pointer, val, mask, sem, scope, None)

    return on_each_tensor(atomic)


for _kind in _core.TritonAtomic:
    _name = f"atomic_{_kind.name.removesuffix('_')}"
    LANGUAGE[_name] = METHODS[_name] = _atomic(_kind)


@method
def atomic_cas(pointer: Any, cmp: Any, val: Any, sem: Any = None, scope: Any = None) -> tensor:
    return _update(_core.TritonAtomic.cas, pointer, val, None, sem, scope, cmp)
