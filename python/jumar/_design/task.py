"""A task folder: the model and its cases, and the three files of a design."""

import contextlib
import functools
import hashlib
import itertools
import keyword
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch

from jumar._design import host
from jumar._design.errors import UnsupportedError
from jumar._design.model_new import model_new
from jumar._design.plan import Design, Example
from jumar._files import write_files
from jumar._input.errors import InputError
from jumar._input.text import read_text
from jumar._verify.cases import Case, read_cases
from jumar._verify.model import ModelFile

WRAPPER = Path("model_new_tilelang.py")
_STAMP = "# Written by `jumar design`, format 1, checksum {}. If you edit it, the next run keeps a copy.\n"
_LONGEST_NAME = 32

Files = dict[Path, str]  # by their paths in the folder


def _stamped(text: str) -> str:
    return _STAMP.format(hashlib.sha256(text.encode()).hexdigest()[:12]) + text


def _is_untouched(path: Path) -> bool:
    try:
        text = read_text(path)
    except InputError:
        return False
    return text == _stamped(text.partition("\n")[2])


@dataclass
class Planned:
    files: Files
    kernels: int
    most_stages: int


class Task:
    def __init__(self, folder: Path) -> None:
        if not (folder / "model.py").is_file():
            what = "has no model.py" if folder.is_dir() else "is a file" if folder.exists() else "does not exist"
            raise InputError(f"{folder} {what}: give a folder with model.py, whose class `Model` is the reference")
        self.folder = folder
        words = (
            re.sub(r"[^a-z0-9]+", "_", folder.resolve().name.lower()).lstrip("0123456789_")[:_LONGEST_NAME].rstrip("_")
        )
        self.name = words if words and not keyword.iskeyword(words) else "fused"
        self.block_level, self.tile_level = (
            Path("design", level, f"{self.name}.py") for level in ("block_level", "tile_level")
        )
        self.model = ModelFile(folder / "model.py")

    def cases(self) -> list[Case]:
        if self.model.has_cases():
            return self.model.cases()
        found = sorted(self.folder.glob("*.json"))
        if len(found) == 1:
            return read_cases(found[0])
        there = (
            f"it cannot tell which of {', '.join(path.name for path in found)} holds them"
            if found
            else "there are none"
        )
        raise InputError(
            f"{self.folder} needs cases, and {there}: write model.json, or define `get_inputs` in model.py"
        )

    def plan(self) -> Planned:
        design, examples = Design(self.name), self._examples(self.cases)
        design.serve(examples)
        for backup in sorted(self.folder.glob("*.json.bak")):  # the full set, of which the cases may be a sample
            with contextlib.suppress(InputError, UnsupportedError):
                design.serve(self._examples(functools.partial(read_cases, backup)))
        if not design.plans:
            raise InputError(
                f"{self.model.path}: the model returns no element on any case, so there is nothing to design"
            )
        parameters = host.parameters(examples[0].signature)
        wrapper = model_new(
            read_text(self.model.path), self.name, list(design.plans), parameters, design.dispatch(" " * 8)
        )
        files = {
            self.block_level: design.kernels("block_level"),
            self.tile_level: design.kernels("tile_level"),
            WRAPPER: wrapper,
        }
        return Planned(files, len(design.plans), max(plan.stages for plan in design.plans.values()))

    def _examples(self, cases: Callable[[], list[Case]]) -> list[Example]:
        """Planning needs no elements, so tensors are made without any where the model allows that."""

        def made() -> list[Example]:
            return [Example.of(*self.model.prepared(case.values(), case.place), case.place) for case in cases()]

        try:
            with torch.device("meta"):
                return made()
        except InputError:
            return made()

    def write(self, files: Files) -> list[Path]:
        """All of them or none. Gives the copies that it has kept of files that somebody else wrote or changed."""
        for path in files:
            if not (self.folder / path).resolve().is_relative_to(self.folder.resolve()):
                raise InputError(
                    f"{self.folder / path} leads out of {self.folder}, and nothing is written there: remove the link"
                )
        texts = {self.folder / path: _stamped(text) for path, text in files.items()}
        copies = []
        try:
            for path in texts:
                if path.exists() and not _is_untouched(path):
                    names = (path.with_name(f"{path.name}.bak{number or ''}") for number in itertools.count())
                    copies.append(next(name for name in names if not os.path.lexists(name)))
                    write_files({copies[-1]: path.read_bytes()})
            write_files(texts)
        except OSError as error:
            raise InputError(f"cannot write {error.filename}: {error.strerror}") from None
        return copies
