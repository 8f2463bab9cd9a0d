"""The `.pt` file of a kernel: a case, or a list of them. It is a pickle, so only tensors and plain data are read."""

import pickle
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from jumar._files import replacing
from jumar._input.errors import InputError
from jumar._input.versions import refuse_newer
from jumar._processes import if_killed

FORMAT = 1  # of a case; upstream's have no number, and are the same
MOST_BYTES = 8 << 30
_RECORD_AGAIN = "copy or record it again"


@dataclass
class GoldenCase:
    input_data: dict[str, Any]
    grid: tuple[int, ...]
    gpu_output: dict[str, Any]


def oversized(what: str) -> InputError:
    return InputError(f"{what} is over the limit of {MOST_BYTES / 2**30:g} GiB: record fewer or smaller cases")


def is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    return value is None or type(value) in (bool, int, float, str) or isinstance(value, torch.Tensor | torch.dtype)


def write_cases(path: Path, cases: list[GoldenCase]) -> None:
    with replacing(path) as draft, if_killed("rm", "-f", "--", draft), draft.open("wb") as file:
        try:
            torch.save([vars(case) | {"format": FORMAT} for case in cases], file)
        except RuntimeError as error:  # PyTorch hides a failed write behind its failure to end the archive
            raise error.__context__ or error from None


def _check_archive(path: Path, name: str) -> None:
    """PyTorch believes the sizes that an archive states, and ignores its checksums."""
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            raise InputError(f"{name} was not written by `torch.save` of PyTorch 1.6 or later: {_RECORD_AGAIN}")
    try:
        with zipfile.ZipFile(path) as archive:
            if max(path.stat().st_size, sum(entry.file_size for entry in archive.infolist())) > MOST_BYTES:
                raise oversized(name)
            if not any(entry.endswith("/data.pkl") for entry in archive.namelist()):
                raise InputError(f"{name} is an archive, but not one that `torch.save` wrote: {_RECORD_AGAIN}")
            if all(entry.CRC or not entry.file_size for entry in archive.infolist()) and archive.testzip():
                raise zipfile.BadZipFile
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError):
        raise InputError(f"{name} is cut short or damaged: {_RECORD_AGAIN}") from None


def _load(path: Path, name: str) -> Any:
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        try:
            held = ", ".join(f"`{it}`" for it in sorted(torch.serialization.get_unsafe_globals_in_checkpoint(path)))
        except Exception:
            held = ""
        raise InputError(
            f"{name} holds {held or 'objects'}, and reading those could run code: save only tensors and plain data"
        ) from None
    except Exception as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"{name} cannot be read ({type(error).__name__}: {cause}): {_RECORD_AGAIN}") from None


def _case_of(entry: Any, place: str) -> GoldenCase:
    if not isinstance(entry, dict):
        raise InputError(f"{place} is a {type(entry).__name__}, not a dict of `input_data`, `grid` and `gpu_output`")
    refuse_newer(entry, FORMAT, place)
    for key in ("input_data", "gpu_output"):
        values = entry.get(key)
        if not isinstance(values, dict) or not all(isinstance(name, str) for name in values):
            raise InputError(f"{place} has no `{key}` that maps parameters' names to values")
        for name, value in values.items():
            if isinstance(value, torch.Tensor) and (value.layout is not torch.strided or value.is_meta):
                raise InputError(f"{place}: `{name}` is a sparse or meta tensor, which no kernel takes")
            if isinstance(value, torch.Tensor) and value.numel() * value.element_size() > MOST_BYTES:
                raise oversized(f"{place}: `{name}`")
    grid = entry.get("grid")
    sizes: list[Any] = list(grid) if isinstance(grid, list | tuple) else [grid]
    sizes = [size.item() if isinstance(size, torch.Tensor) and size.numel() == 1 else size for size in sizes]
    if not 1 <= len(sizes) <= 3 or not all(type(size) is int and size >= 0 for size in sizes):
        raise InputError(f"{place}: `grid` must be a tuple of one to three sizes, not {grid!r:.60}")
    return GoldenCase(entry["input_data"], tuple(sizes), entry["gpu_output"])


def read_cases(path: Path, name: str) -> list[GoldenCase | InputError]:
    """A malformed case does not hide the others. `name` is what messages call the file."""
    try:
        _check_archive(path, name)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    content = _load(path, name)
    entries = content if isinstance(content, list | tuple) else [content]
    if not entries:
        raise InputError(f"{name} holds no case: record one")
    cases: list[GoldenCase | InputError] = []
    for number, entry in enumerate(entries, 1):
        try:
            cases.append(_case_of(entry, f"case {number} of {name}"))
        except InputError as error:
            cases.append(error)
    return cases
