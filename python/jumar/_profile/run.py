"""A session that keeps the profile of each distinct launch."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from jumar import _core
from jumar._runtime.options import Options
from jumar._runtime.session import Session

# A profile takes memory and room in the page, so a run with many distinct launches keeps the costliest.
_MOST_KEPT = 32
_MOST_SHOWN = 8

PIPES = {"cube": ("S", "MTE2", "MTE1", "M", "FIX", "MTE3"), "vector": ("S", "MTE2", "V", "MTE3")}


def core_name(core: _core.CoreTime) -> str:
    """As msprof's `sub_block_id`."""
    return f"{core.kind}{core.subblock}"


@dataclass
class ProfiledLaunch:
    kernel: str
    profile: _core.Profile
    chip: _core.Chip
    count: int = 0

    @property
    def all_us(self) -> float:
        return self.count * self.profile.total_us

    @cached_property
    def bottlenecks(self) -> list[_core.Bottleneck]:
        return _core.find_bottlenecks(self.profile, self.chip)

    @cached_property
    def cores(self) -> list[_core.CoreTime]:
        return self.profile.cores

    @cached_property
    def utilisation(self) -> dict[str, dict[str, float]]:
        """By kind of core and pipe: busy time over running time."""
        shares = {}
        for kind, pipes in PIPES.items():
            cores = [core for core in self.cores if core.kind == kind]
            if running := sum(core.end_us - core.begin_us for core in cores):
                busy = [core.busy_us for core in cores]
                shares[kind] = {pipe: sum(times[pipe] for times in busy) / running for pipe in pipes}
        return shares


class ProfilingSession(Session):
    def __init__(self, options: Options | None = None, *, quiet: bool = False) -> None:
        self._kept: dict[tuple[str, int, float], ProfiledLaunch] = {}
        super().__init__(options, quiet=quiet)

    def configure(self, options: Options) -> None:
        super().configure(options)
        self.launch_options.profile = True

    def launched(self, kernel: str, blocks: int, result: _core.LaunchResult, **times: Any) -> None:
        if result.completed and (profile := result.profile):
            key = (kernel, blocks, profile.total_us)
            self._kept.setdefault(key, ProfiledLaunch(kernel, profile, self.chip)).count += 1
            if len(self._kept) > _MOST_KEPT:
                del self._kept[min(self._kept, key=lambda key: self._kept[key].all_us)]
        super().launched(kernel, blocks, result, **times)

    def costliest(self) -> list[ProfiledLaunch]:
        return sorted(self._kept.values(), key=lambda launch: -launch.all_us)[:_MOST_SHOWN]

    def kernel_us(self) -> float:
        return sum(launch.estimated_us or 0 for launch in self.launches)

    def host_bottleneck(self) -> _core.Bottleneck | None:
        copies = [
            _core.HostCopy(
                it.to_device, it.bytes, it.estimated_us, _core.SourceLoc(it.file, it.line), it.launches_before
            )
            for it in self.host_copies
        ]
        return _core.find_host_bottleneck(copies, self.kernel_us())
