"""What a command shows while it works: progress on a terminal, and nothing that would spoil its JSON."""

import contextlib
import os
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def stdout_kept_clear(wanted: bool = True) -> Iterator[None]:
    """Sends what the user's code prints to standard error, from child processes and C code too."""
    if not wanted:
        yield
        return
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)


def working(what: str) -> contextlib.AbstractContextManager[object]:
    """A spinner on a terminal, and nothing in a pipe."""
    if not sys.stderr.isatty():
        return contextlib.nullcontext()
    from rich.console import Console
    from rich.text import Text

    return Console(stderr=True).status(Text(what))
