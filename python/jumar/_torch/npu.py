"""`torch.npu`: one virtual card, on which every launch has finished by the time it returns."""

import contextlib
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import torch

from jumar._runtime.session import current_session

config = SimpleNamespace(allow_internal_format=False)
matmul = SimpleNamespace(allow_hf32=False)
conv = SimpleNamespace(allow_hf32=False)


@dataclass(frozen=True)
class DeviceProperties:
    name: str
    total_memory: int
    cube_core_num: int
    vector_core_num: int
    L2_cache_size: int


def get_device_properties(device: object = None) -> DeviceProperties:
    chip = current_session().chip
    return DeviceProperties(
        f"Ascend{chip.name}", chip.hbm_gib << 30, chip.cube_cores, chip.vector_cores, chip.l2_mib << 20
    )


def get_device_name(device: object = None) -> str:
    return get_device_properties(device).name


def is_available() -> bool:
    return True


is_initialized = is_bf16_supported = is_available


def device_count() -> int:
    return 1


def current_device() -> int:
    return 0


def _nothing_to_do(*args: object, **kwargs: object) -> None:
    """Accepted for the sake of scripts written for a card. Every device index names the one virtual card."""


init = set_device = synchronize = empty_cache = set_compile_mode = set_option = set_stream = _nothing_to_do
utils = SimpleNamespace(set_device=set_device)


def _is_in_bad_fork() -> bool:
    return False


def is_current_stream_capturing() -> bool:
    return False


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.float16, torch.bfloat16]


def manual_seed(seed: int) -> None:
    """The card shares the host's generator."""
    torch.default_generator.manual_seed(int(seed))


manual_seed_all = manual_seed


def get_rng_state(device: object = None) -> torch.Tensor:
    return torch.get_rng_state()


def set_rng_state(new_state: torch.Tensor, device: object = None) -> None:
    torch.set_rng_state(new_state)


class Event:
    """Reads the device's clock, which advances by estimates."""

    def __init__(self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False) -> None:
        self._ns: int | None = None

    def record(self, stream: object = None) -> None:
        session = current_session()
        session.times_pytorch = True  # nothing says when the last event has been recorded
        self._ns = session.device_ns

    def query(self) -> bool:
        return True

    def elapsed_time(self, end_event: "Event") -> float:
        if self._ns is None or end_event._ns is None:
            raise RuntimeError("record both events before asking for the time between them")
        return (end_event._ns - self._ns) / 1e6

    synchronize = wait = _nothing_to_do


class Stream:
    npu_stream = 0

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record()
        return event

    def query(self) -> bool:
        return True

    __init__ = synchronize = wait_event = wait_stream = _nothing_to_do


_STREAM: Stream = Stream()


def current_stream(device: object = None) -> Stream:
    return _STREAM


default_stream = current_stream


def device(device: object) -> contextlib.nullcontext[None]:
    return contextlib.nullcontext()


stream = device


def __getattr__(name: str) -> Any:
    raise AttributeError(f"Jumar's virtual NPU does not implement `torch.npu.{name}`")
