"""One launch as a pool's task: the lowered kernel and the tensors' bytes go there, and the result comes back."""

import base64
import time
from typing import Any, cast

import numpy
import torch

from jumar import _core
from jumar._ascendc import NativeExecutable
from jumar._runtime.diagnostics import from_json, to_json
from jumar._runtime.kernel import Call
from jumar._runtime.session import Session, milliseconds_since
from jumar._workers import Pool, Task


class _Result:
    """As much of a `LaunchResult` as a session reads."""

    def __init__(self, sent: dict[str, Any]) -> None:
        self.completed, self.estimated_us, self.output = sent["completed"], sent["estimated_us"], sent["output"]
        self.diagnostics = list(map(from_json, sent["diagnostics"]))


def _bytes_of(tensor: torch.Tensor) -> "numpy.ndarray[Any, Any]":
    with torch._C.DisableTorchFunction():
        return tensor.detach().reshape(-1).view(torch.uint8).numpy()


def launch_here(sent: dict[str, Any]) -> dict[str, Any]:
    session, lowered = Session(sent["options"]), _core.parse_kernel(sent["kernel"])
    executable = _core.Executable(lowered)
    binding = executable.bind(sent["described"])
    memories = [numpy.zeros(it, numpy.uint8) if isinstance(it, int) else it.copy() for it in sent["memories"]]
    door = NativeExecutable(lowered) if session.options.via == "ascendc" else executable
    started = time.perf_counter()
    result = door.launch(binding, [it.ctypes.data for it in memories], session.launch_options)
    changed = (
        (place, memory)
        for place, (memory, wanted) in enumerate(zip(memories, binding.tensors, strict=True))
        if wanted.role == "output"
        or (wanted.role == "input" and not numpy.array_equal(memory, sent["memories"][place]))
    )
    return {
        "wall_ms": milliseconds_since(started),
        "completed": result.completed,
        "estimated_us": result.estimated_us,
        "output": result.output,
        "diagnostics": list(map(to_json, result.diagnostics)),
        "changed": [(place, base64.b64encode(memory.data).decode()) for place, memory in changed],
    }


def launch_on(pool: Pool, call: Call) -> _core.LaunchResult:
    """As `call.launch()`, and as free to run on any thread."""
    memories = list(map(_bytes_of, call.tensors))
    sent = {
        "options": call.compiled.session.options,
        "kernel": call.compiled.lowered.text(with_locations=True),
        "described": call.arguments.described,
        "memories": [
            it if to.role == "input" else it.size for it, to in zip(memories, call.binding.tensors, strict=True)
        ],
    }
    result = pool.submit(Task(f"{__name__}:launch_here", sent, confined=False)).result()
    if result.failure:
        raise _core.DiagnosticError(_core.Diagnostic("crash", f"the launch failed on the cluster: {result.failure}"))
    for place, text in result.value["changed"]:
        memories[place][:] = numpy.frombuffer(base64.b64decode(text), numpy.uint8)
    call.wall_ms = result.value["wall_ms"]
    return cast(_core.LaunchResult, _Result(result.value))
