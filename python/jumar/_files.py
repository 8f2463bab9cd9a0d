"""Reading files up to a limit, and writing them so that a kill or a full disk loses nothing."""

import contextlib
import errno
import filecmp
import itertools
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO

MOST_BYTES = 64 << 20
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NEARLY_FULL_BYTES = 64 << 10
_PIECE_BYTES = 1 << 20


class NoRoomError(BaseException):
    """The cache or a scratch folder is full. It passes through `except Exception`, where a kernel would be blamed."""

    @classmethod
    def of(cls, folder: str | Path, number: int = errno.ENOSPC, setting: str = "TMPDIR") -> "NoRoomError":
        return cls(
            f"cannot write to {folder}: {os.strerror(number)}; make room there, or set {setting} to another place"
        )


@contextlib.contextmanager
def needing_room(folder: str | Path, setting: str = "TMPDIR") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in NO_ROOM:
            raise NoRoomError.of(folder, error.errno, setting) from None
        raise


def require_room(scratch: Path) -> None:
    """For when a process that wrote there has failed, and could not say why."""
    if shutil.disk_usage(scratch).free < _NEARLY_FULL_BYTES:
        raise NoRoomError.of(scratch.parent)


def read_rest(file: IO[bytes]) -> bytes:
    """Of a user's file, which may be a pipe or a device that never ends. Raises OSError beyond the limit."""
    data = bytearray()
    while piece := file.read(_PIECE_BYTES):
        data += piece
        if len(data) > MOST_BYTES:
            reason = f"it is over the limit of {MOST_BYTES >> 20} MiB: check that it is the right file, or split it"
            raise OSError(errno.EOVERFLOW, reason, file.name)
    return bytes(data)


def read_bytes(path: str | Path) -> bytes:
    with open(path, "rb") as file:
        return read_rest(file)


@contextlib.contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".jumar-draft-{secrets.token_hex(8)}")
    try:
        yield draft
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename, error.filename2 = str(path), None
        raise
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _settle(draft: Path, path: Path) -> None:
    with draft.open("rb") as file:
        os.fsync(file.fileno())  # some file systems find out only now that they are full
    with contextlib.suppress(OSError):
        shutil.copymode(path, draft)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft to write, which then takes the place of `path`. A reader sees the old file or the whole new one."""
    path = Path(os.path.realpath(path))
    with _draft_of(path) as draft:
        yield draft
        _settle(draft, path)
        draft.replace(path)


def write_files(files: Mapping[Path, str | bytes], stale: Iterable[Path] = ()) -> None:
    """Changes none, nor removes the stale, until all are on the disk.

    The last is absent while the others change, so it marks a whole set.
    """
    with contextlib.ExitStack() as stack:
        drafts = {}
        for name, content in files.items():
            path = Path(os.path.realpath(name))
            if path.is_dir():
                raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(name))
            draft = drafts[path] = stack.enter_context(_draft_of(path))
            draft.write_bytes(content.encode(errors="surrogateescape") if isinstance(content, str) else content)
            _settle(draft, path)
        if len(drafts) > 1:
            path.unlink(missing_ok=True)
        for path in stale:
            path.unlink(missing_ok=True)
        for path, draft in drafts.items():
            draft.replace(path)


def write_text(path: Path, text: str) -> None:
    write_files({path: text})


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
