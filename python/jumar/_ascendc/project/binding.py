"""The kernel as a function of PyTorch tensors on a card. Build the project first, and import `torch_npu`.

    from binding import Kernel
    result = Kernel()(*inputs)

A call takes the inputs and scalars in order, allocates outputs and workspaces, and queues the kernel on the current
stream. A symbolic size that is no input's extent by itself is passed by keyword.
"""

import ctypes
import json
from pathlib import Path
from typing import Any

import torch

_HERE = Path(__file__).parent


def _bits(value: Any, dtype: str) -> int:
    stored = torch.tensor([value], dtype=getattr(torch, dtype), device="cpu")
    return int.from_bytes(bytes(stored.view(torch.uint8).tolist()), "little")


class Kernel:
    def __init__(self, library: "str | Path | None" = None) -> None:
        described = json.loads((_HERE / "kernel.json").read_text(encoding="utf-8"))
        self._parameters: list[dict[str, Any]] = described["parameters"]
        self._library = ctypes.CDLL(str(library or _HERE / "build" / described["library"]))

    def __call__(self, *args: Any, **sizes: int) -> Any:
        """Gives one output bare, and several as a list."""
        names = [parameter["name"] for parameter in self._parameters]
        given = [slot for slot, parameter in enumerate(self._parameters) if parameter["role"] in ("input", "scalar")]
        if len(args) != len(given):
            raise TypeError(f"the kernel takes ({', '.join(names[slot] for slot in given)}), not {len(args)} arguments")
        values = dict(zip(given, args, strict=True))
        slots = (ctypes.c_uint64 * max(len(names), 1))()
        self._fill_scalars(slots, values, sizes)

        tensors = {slot: parameter for slot, parameter in enumerate(self._parameters) if "shape" in parameter}
        extents = (ctypes.c_int64 * (sum(len(parameter["shape"]) for parameter in tensors.values()) + 1))()
        self._library.launch_extents(slots, extents)
        remaining = iter(extents)
        for slot, parameter in tensors.items():
            dtype, shape = getattr(torch, parameter["dtype"]), [next(remaining) for _ in parameter["shape"]]
            if slot not in values:
                values[slot] = torch.empty(shape, dtype=dtype, device="npu")
            tensor = values[slot]
            if (tensor.dtype, list(tensor.shape), tensor.device.type) != (dtype, shape, "npu"):
                found = f"{tensor.dtype} {list(tensor.shape)} on {tensor.device.type}"
                raise ValueError(f"`{names[slot]}` must be {dtype} {shape} on npu, not {found}")
            if not tensor.is_contiguous():
                raise ValueError(f"`{names[slot]}` must be contiguous")
            slots[slot] = tensor.data_ptr()

        stream = torch.get_device_module("npu").current_stream().npu_stream
        self._library.launch_packed(ctypes.c_void_p(stream), slots)
        outputs = [values[slot] for slot, parameter in tensors.items() if parameter["role"] == "output"]
        return outputs[0] if len(outputs) == 1 else outputs

    def _fill_scalars(self, slots: Any, values: dict[int, Any], sizes: dict[str, int]) -> None:
        for slot, parameter in enumerate(self._parameters):  # symbols come last
            name = parameter["name"]
            if parameter["role"] == "input":
                if not isinstance(values[slot], torch.Tensor):
                    raise TypeError(f"`{name}` must be a tensor")
                for extent, size in zip(parameter["shape"], values[slot].shape, strict=False):
                    sizes.setdefault(extent, size)
            elif parameter["role"] == "scalar":
                slots[slot] = _bits(values[slot], parameter["dtype"])
            elif parameter["role"] == "symbol":
                if name not in sizes:
                    raise TypeError(f"no input's shape gives `{name}`: pass it by keyword")
                slots[slot] = _bits(sizes[name], parameter["dtype"])
