"""Child processes and scratch folders that end with this process, even if it is killed."""

import contextlib
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from jumar._files import needing_room


@contextlib.contextmanager
def if_killed(*command: str | Path) -> Iterator[None]:
    """A shell waits on a pipe, and runs the command if that closes without a word, as it does when we die."""
    with subprocess.Popen(
        ["/bin/sh", "-c", 'read -r _ || "$@"', "jumar", *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as watcher:
        try:
            yield
        finally:
            watcher.communicate(b"\n")


@contextlib.contextmanager
def scratch_folder(prefix: str) -> Iterator[Path]:
    with needing_room(tempfile.gettempdir()):
        made = tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True)
    with if_killed("rm", "-rf", "--", made.name), made:
        yield Path(made.name)


def file_in_memory() -> IO[bytes]:
    """For a child's output, which a full disk must not hide."""
    return open(os.memfd_create("jumar"), "w+b")


@contextlib.contextmanager
def started(command: Sequence[str | Path], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """As `subprocess.Popen`. If it is still running afterwards, it is ended with its children."""
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            with if_killed("kill", "-s", "KILL", "--", f"-{process.pid}"):
                yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def run(command: Sequence[str | Path], seconds: float, **options: Any) -> int | None:
    """Its status, or None if it did not end in time."""
    with started(command, **options) as process, contextlib.suppress(subprocess.TimeoutExpired):
        return process.wait(seconds)
    return None
