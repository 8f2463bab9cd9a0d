"""Writing files so that nothing is lost."""

import contextlib
import filecmp
import itertools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft to write, which then takes the place of `path`. A reader sees the old file or the whole new one."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def keep_copy(path: Path, wanted: Path) -> Path:
    """Copies `path` to `wanted`, or to `wanted` with a number if that holds something else. Gives the name used."""
    numbered = (wanted.with_stem(f"{wanted.stem}_{number}") for number in itertools.count(1))
    for name in itertools.chain([wanted], numbered):
        if not name.exists():
            with replacing(name) as draft:
                shutil.copyfile(path, draft)
        if filecmp.cmp(path, name, shallow=False):
            break
    return name
