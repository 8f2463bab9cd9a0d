"""One launch of the virtual run, as the files that a project's check program reads."""

import ctypes
from collections.abc import Sequence
from pathlib import Path

from jumar import _core
from jumar._files import write_files

_FORMAT = 1


def files_in(project: Path) -> list[Path]:
    """An earlier run's, which may be of another kernel."""
    patterns = ("launch.txt", "[0-9]*-*.in.bin", "[0-9]*-*.out.bin")
    return [path for pattern in patterns for path in (project / "data").glob(pattern)]


def _contents(address: int, size: int) -> bytes:
    return bytes((ctypes.c_char * size).from_address(address)) if size else b""


class Recording:
    """Made before the launch, which may write its inputs."""

    def __init__(self, kernel: _core.Kernel, binding: _core.Binding, addresses: Sequence[int]) -> None:
        self._tensors = list(zip(binding.tensors, addresses, strict=True))
        self._scalars = _core.scalar_bits(kernel, binding)
        self._inputs = [_contents(at, tensor.bytes) if tensor.role == "input" else None for tensor, at in self._tensors]

    def _overlaps_another(self, index: int) -> bool:
        tensor, at = self._tensors[index]
        others = self._tensors[:index] + self._tensors[index + 1 :]
        return any(max(at, other_at) < min(at + tensor.bytes, other_at + other.bytes) for other, other_at in others)

    def write(self, project: Path, chip: _core.Chip, estimated_us: float) -> bool:
        """False if a result shares memory with another tensor, which separate files cannot stand for."""
        files: dict[str, bytes | None] = {}
        described = []
        for index, ((tensor, at), before) in enumerate(zip(self._tensors, self._inputs, strict=True)):
            after = None if tensor.role == "workspace" else _contents(at, tensor.bytes)
            is_result = after != before
            if is_result and self._overlaps_another(index):
                return False
            name = f"{index}-{tensor.name}"
            files |= {f"{name}.in.bin": before, f"{name}.out.bin": after if is_result else None}
            described.append(f"tensor {name} {tensor.dtype} {tensor.bytes} {int(before is not None)} {int(is_result)}")

        tensors = iter(described)
        lines = [f"format {_FORMAT}", f"chip {chip.name}", f"estimated_us {estimated_us:.3f}"]
        lines += [next(tensors) if bits is None else f"scalar {bits}" for bits in self._scalars]
        files["launch.txt"] = "\n".join([*lines, ""]).encode()
        write_files({project / "data" / name: contents for name, contents in files.items() if contents is not None})
        return True
