"""The options of a run, shared by the command line, `jumar.activate` and the pytest plugin."""

from dataclasses import dataclass
from typing import Literal, get_args

from jumar import _core

Hazards = Literal["error", "warn", "off"]
Via = Literal["ir", "ascendc"]

HELP = {
    "soc": "The chip: A2, A3, or a name such as 910B4.",
    "hazards": "Stop at a hazard, report it and go on, or do not check.",
    "strict": "Assume none of the synchronisation that the vendor's compiler supplies.",
    "via": "Run the compiler's IR, or build the emitted Ascend C with the host compiler and run that.",
    "threads": "Host threads for one launch; 0 for one per processor.",
    "max_steps": "Stop a kernel as endless after so many steps of one core in one block.",
    "timing_only": "Only estimate times: check nothing, and skip the arithmetic, so that outputs mean nothing.",
    "ray": "Run candidates and cases side by side on this Ray cluster, not on this machine.",
    "report": "Write the launches and diagnostics to this file as JSON, however the run ends.",
}


@dataclass(frozen=True)
class Options:
    soc: str = _core.default_chip().name
    hazards: Hazards = "error"
    strict: bool = False
    via: Via = "ir"
    threads: int = 0
    max_steps: int | None = None  # None: the device's own limit
    timing_only: bool = False
    ray: str | None = None

    def __post_init__(self) -> None:
        try:
            _core.find_chip(self.soc)
        except _core.DiagnosticError as error:
            raise ValueError(f"{error.args[0].message}: {error.args[0].help}") from None
        for name, choices in (("hazards", get_args(Hazards)), ("via", get_args(Via))):
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}, not {getattr(self, name)!r}")
        if not 0 <= self.threads <= 1024:
            raise ValueError(f"threads must be between 0 and 1024, not {self.threads}")
        if self.max_steps is not None and not 0 < self.max_steps < 2**63:
            raise ValueError(f"the step limit must be between 1 and 2**63 - 1, not {self.max_steps}")
