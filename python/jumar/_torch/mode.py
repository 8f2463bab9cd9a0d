"""The function mode that keeps `npu` out of PyTorch's sight and carries the mark from operands to results."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor
from torch._C import DisableTorchFunction
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from torch.utils import _device

from jumar._runtime.session import current_session
from jumar._torch.charges import MAY_CROSS, charge
from jumar._torch.placement import MARK, is_on_npu, names_npu, place_on_npu, storage_of
from jumar._torch.widening import PRODUCTS, widened

Args = tuple[Any, ...]
Kwargs = dict[str, Any]
Handler = Callable[[Any, Args, Kwargs], Any]

_CONVERTERS = (torch.tensor, torch.as_tensor, torch.asarray)
_NARROW_INTEGERS = (torch.int8, torch.uint8, torch.int16, torch.int32)
_INDEX_ARGUMENTS: dict[Any, tuple[int, str]] = {
    functional.cross_entropy: (1, "target"),
    functional.nll_loss: (1, "target"),
    functional.one_hot: (0, "tensor"),
    **dict.fromkeys((torch.take, Tensor.take), (1, "index")),
    **dict.fromkeys((torch.take_along_dim, Tensor.take_along_dim), (1, "indices")),
    **dict.fromkeys((torch.index_copy, Tensor.index_copy, Tensor.index_copy_), (2, "index")),
    **dict.fromkeys((torch.index_fill, Tensor.index_fill, Tensor.index_fill_), (2, "index")),
}


def _survey(values: Iterable[Any], host: list[Any]) -> bool:
    """Whether any tensor among `values` is on the card. The storages of the others are added to `host`."""
    found = False
    for value in values:
        if isinstance(value, Tensor):
            storage = storage_of(value)
            if hasattr(storage, MARK):
                found = True
            else:
                host.append(storage)
        elif type(value) is tuple or (type(value) is list and value and isinstance(value[0], Tensor)):
            found |= _survey(value, host)
    return found


def _inherit(result: Any, args: Args, kwargs: Kwargs) -> Any:
    """Puts the results on the card if an operand is there, except those that alias a host operand."""
    if isinstance(result, Tensor):
        results: Iterable[Any] = (result,)
    elif isinstance(result, (tuple, list)) and result and type(result[0]) not in (int, float, list):
        results = result
    else:
        return result
    host: list[Any] = []
    with DisableTorchFunction():
        if _survey((*args, *kwargs.values()) if kwargs else args, host):
            for tensor in results:
                if isinstance(tensor, Tensor):
                    storage = storage_of(tensor)
                    if not host or all(storage is not other for other in host):
                        setattr(storage, MARK, True)
    return result


def _deliver(result: Any, source: Any, to_npu: bool) -> Any:
    """`result` on the side asked for, copied if it still shares memory with a `source` on the other side."""
    if not isinstance(result, Tensor):
        return result
    if isinstance(source, Tensor):
        with DisableTorchFunction():
            must_copy = storage_of(result) is storage_of(source) and is_on_npu(source) != to_npu
    else:
        must_copy = to_npu and hasattr(source, "__array_interface__")
    if must_copy:
        result = result.clone()
    return place_on_npu(result) if to_npu else result


def _call_with_device(func: Any, args: Args, kwargs: Kwargs) -> Any:
    to_npu = names_npu(kwargs["device"])
    if to_npu:
        kwargs = {**kwargs, "device": "cpu"}
    return _deliver(func(*args, **kwargs), args[0] if args else None, to_npu)


def _construct(func: Any, args: Args, kwargs: Kwargs) -> Any:
    device = kwargs.get("device")
    if device is None:
        device = _device.CURRENT_DEVICE
    if device is None and func in _CONVERTERS and args and isinstance(args[0], Tensor) and is_on_npu(args[0]):
        device = "npu"
    kwargs = {name: value for name, value in kwargs.items() if name != "pin_memory"}
    return func(*args, **kwargs) if device is None else _call_with_device(func, args, {**kwargs, "device": device})


def _to(func: Any, args: Args, kwargs: Kwargs) -> Any:
    """`Tensor.to` and `Tensor.type_as`."""
    if kwargs.get("device") is not None:
        return _call_with_device(func, args, kwargs)
    source, target = args[0], args[1] if len(args) > 1 else kwargs.get("other")
    if isinstance(target, Tensor):
        to_npu = is_on_npu(target)
    elif target is None or isinstance(target, (torch.dtype, type)):
        to_npu = is_on_npu(source)
    elif to_npu := names_npu(target):
        args = (source, "cpu", *args[2:])
    return _deliver(func(*args, **kwargs), source, to_npu)


def _with_wide_indices(func: Any, args: Args, kwargs: Kwargs) -> Any:
    """The card takes int32 class numbers and indices where the CPU insists on int64."""
    position, keyword = _INDEX_ARGUMENTS[func]
    index = args[position] if position < len(args) else kwargs.get(keyword)
    if isinstance(index, Tensor) and index.dtype == torch.int32 and is_on_npu(index):
        index = place_on_npu(index.long())
        if position < len(args):
            args = (*args[:position], index, *args[position + 1 :])
        else:
            kwargs = {**kwargs, keyword: index}
    return _inherit(func(*args, **kwargs), args, kwargs)


def _store(func: Any, args: Args, kwargs: Kwargs) -> Any:
    """`copy_` and `__setitem__`. The card copies between overlapping views and wraps integers; the CPU refuses to."""
    target, source = args[0], args[-1]
    if type(source) is int and target.dtype in _NARROW_INTEGERS and is_on_npu(target):
        limits = torch.iinfo(target.dtype)
        return func(*args[:-1], (source - limits.min) % 2**limits.bits + limits.min, **kwargs)
    if len(args) > 1 and isinstance(source, Tensor) and isinstance(target, Tensor):
        with DisableTorchFunction():
            storage = storage_of(target)
            overlaps = storage is storage_of(source) and hasattr(storage, MARK)
        if overlaps:
            args = (*args[:-1], source.clone())
    return func(*args, **kwargs)


def _on_card(answer: Callable[[], Any]) -> Handler:
    """A question about a tensor that has another answer on the card."""
    return lambda func, args, kwargs: answer() if is_on_npu(args[0]) else func(*args, **kwargs)


def _getter(name: str) -> Any:
    return getattr(Tensor, name).__get__


def _handlers() -> dict[Any, Handler]:
    card = torch.device("npu", 0)
    return {
        **dict.fromkeys(_device._device_constructors(), _construct),
        **dict.fromkeys(PRODUCTS, lambda func, args, kwargs: _inherit(widened(func, args, kwargs), args, kwargs)),
        **dict.fromkeys(_INDEX_ARGUMENTS, _with_wide_indices),
        Tensor.copy_: _store,
        Tensor.__setitem__: _store,
        Tensor.to: _to,
        Tensor.type_as: _to,
        Tensor.cpu: lambda func, args, kwargs: _deliver(func(*args, **kwargs), args[0], to_npu=False),
        Tensor.pin_memory: lambda func, args, kwargs: args[0].clone(),
        Tensor.record_stream: lambda func, args, kwargs: None,
        Tensor.get_device: _on_card(lambda: 0),
        _getter("device"): _on_card(lambda: card),
        _getter("is_cpu"): _on_card(lambda: False),
        torch._C._nn._parse_to: lambda func, args, kwargs: func(*args, **kwargs),
    }


class NpuMode(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self._handlers = _handlers()

    def __torch_function__(self, func: Any, types: Any, args: Args = (), kwargs: Kwargs | None = None) -> Any:
        kwargs = kwargs or {}
        if handler := self._handlers.get(func):
            result = handler(func, args, kwargs)
        elif kwargs.get("device") is not None:
            result = _call_with_device(func, args, kwargs)
        else:
            result = _inherit(func(*args, **kwargs), args, kwargs)
        if func in MAY_CROSS or current_session().times_pytorch:
            charge(func, args, kwargs, result)
        return result
