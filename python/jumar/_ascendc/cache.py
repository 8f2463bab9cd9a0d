"""Compiled kernels on disk, named by all that went into them.

An entry appears by one rename, so processes need no lock. It ends with a checksum, which the loader ignores, so a
damaged one is built again.
"""

import atexit
import contextlib
import functools
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

_FORMAT = "kernels-1"
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def folder() -> Path:
    """In JUMAR_CACHE_DIR, else the user's cache folder; one for this process alone if that cannot be written."""
    named = os.environ.get("JUMAR_CACHE_DIR")
    root = named or os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "jumar")
    path = Path(root, _FORMAT).absolute()
    with contextlib.suppress(OSError):
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(path, os.W_OK | os.X_OK):
            return path
    return _private_folder()


@functools.cache
def _private_folder() -> Path:
    path = tempfile.mkdtemp(prefix="jumar-")
    atexit.register(shutil.rmtree, path, ignore_errors=True)
    return Path(path)


class Entry:
    def __init__(self, *inputs: str) -> None:
        self.path = folder() / f"{hashlib.sha256(repr(inputs).encode()).hexdigest()[:40]}.so"

    def is_sound(self) -> bool:
        try:
            data = self.path.read_bytes()
        except OSError:
            return False
        return self._checksum(data[:-_CHECKSUM_BYTES]) == data[-_CHECKSUM_BYTES:]

    @contextlib.contextmanager
    def draft(self) -> Iterator[Path]:
        """A path to build into, which no other process has."""
        with tempfile.TemporaryDirectory(prefix="draft-", dir=self.path.parent, ignore_cleanup_errors=True) as place:
            yield Path(place, self.path.name)

    def publish(self, draft: Path) -> None:
        checksum = self._checksum(draft.read_bytes())
        with draft.open("ab") as file:
            file.write(checksum)
        draft.replace(self.path)

    def _checksum(self, library: bytes) -> bytes:
        return hashlib.sha256(self.path.name.encode() + library).digest()
