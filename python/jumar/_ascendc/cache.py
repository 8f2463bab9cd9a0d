"""Compiled files on disk, named by all that went into them.

An entry appears by one rename, so readers need no lock. It ends with a trailer, which the loader and the compiler
ignore: the files that only the compiler knew to be inputs, and a checksum, so that a damaged entry is built again.
"""

import atexit
import contextlib
import fcntl
import functools
import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from jumar._processes import if_killed, scratch_folder

SETTING = "JUMAR_CACHE_DIR"
_FORMAT = "kernels-2"
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_LENGTH_BYTES = 4
_DEFAULT_MEGABYTES = 2048
_IN_USE_SECONDS = 600  # another process may be about to load an entry that it has just looked up
_ABANDONED_SECONDS = 24 * 3600


def wanted_folder() -> Path:
    """In JUMAR_CACHE_DIR, else the user's cache folder."""
    named = os.environ.get(SETTING)
    root = named or os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "jumar")
    return Path(root, _FORMAT).absolute()


def folder() -> Path:
    """The wanted one, or one for this process alone if that cannot be written."""
    path = wanted_folder()
    with contextlib.suppress(OSError):
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(path, os.W_OK | os.X_OK):
            return path
    return _private_folder()


@functools.cache
def _private_folder() -> Path:
    kept = contextlib.ExitStack()
    atexit.register(kept.close)
    return kept.enter_context(scratch_folder("jumar-"))


def _digest_of(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


class Entry:
    def __init__(self, suffix: str, *inputs: str) -> None:
        self.path = folder() / (hashlib.sha256(repr(inputs).encode()).hexdigest()[:40] + suffix)

    def touch(self) -> bool:
        """Marks it as used, if it exists."""
        try:
            os.utime(self.path)
        except OSError:
            return False
        return True

    def is_sound(self) -> bool:
        try:
            data = memoryview(self.path.read_bytes())
            body, checksum = data[:-_CHECKSUM_BYTES], data[-_CHECKSUM_BYTES:]
            if self._checksum(body) != checksum:
                return False
            length = int.from_bytes(body[-_LENGTH_BYTES:], "little")
            hidden = json.loads(bytes(body[-_LENGTH_BYTES - length : -_LENGTH_BYTES]))
            return all(_digest_of(path) == digest for path, digest in hidden.items()) and self.touch()
        except OSError:
            return False

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Spares others the same work. The system releases it when its holder is killed."""
        with self.path.with_suffix(".lock").open("w") as file:
            with contextlib.suppress(OSError):  # some network file systems have no locks
                fcntl.flock(file, fcntl.LOCK_EX)
            yield

    @contextlib.contextmanager
    def draft(self) -> Iterator[Path]:
        """A path to build into, in a folder that no other process has."""
        place = tempfile.TemporaryDirectory(prefix="draft-", dir=self.path.parent, ignore_cleanup_errors=True)
        with if_killed("rm", "-rf", "--", place.name), place:
            yield Path(place.name, self.path.name)

    def publish(self, draft: Path, hidden_inputs: Iterable[str] = ()) -> None:
        hidden = json.dumps({path: _digest_of(path) for path in hidden_inputs}).encode()
        trailer = hidden + len(hidden).to_bytes(_LENGTH_BYTES, "little")
        checksum = self._checksum(draft.read_bytes(), trailer)
        with draft.open("ab") as file:
            file.write(trailer + checksum)
        draft.replace(self.path)

    def _checksum(self, *parts: bytes | memoryview) -> bytes:
        checksum = hashlib.sha256(self.path.name.encode())
        for part in parts:
            checksum.update(part)
        return checksum.digest()


def prune() -> None:
    """Removes the entries used longest ago until the rest fit in JUMAR_CACHE_MB, and what killed builds have left."""
    named = os.environ.get("JUMAR_CACHE_MB", "")
    room = (int(named) if named.isdecimal() else _DEFAULT_MEGABYTES) << 20
    now = time.time()
    found = []
    for item in os.scandir(folder()):
        with contextlib.suppress(OSError):  # another process is pruning too
            found.append((item.stat(), item))
    for status, item in sorted(found, key=lambda pair: -pair[0].st_mtime):
        room -= status.st_size
        age = now - status.st_mtime
        if item.name.startswith("draft-"):
            if age > _ABANDONED_SECONDS:
                shutil.rmtree(item.path, ignore_errors=True)
        elif room < 0 and age > _IN_USE_SECONDS:
            with contextlib.suppress(OSError):
                os.unlink(item.path)
