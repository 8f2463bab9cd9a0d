"""Says what long work is under way: in one line on a terminal, and not at all in a pipe.

The line is drawn after the cursor, which stays where it is, and is rubbed out before anything is printed. So the screen
ends up as if it had never been there, even if a script had left half a line. Rich's own live display cannot do that: it
takes the cursor's line for itself, and sends standard output through its console.
"""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TextIO, TypeVar

_PATIENCE_SECONDS = 0.4  # work that ends sooner is not shown
_FRAME_SECONDS = 0.1
_ERASE = "\x1b[K"
_IN_PLACE = "\x1b7\x1b[?7l{}\x1b[?7h\x1b8"  # saves the cursor and forbids wrapping, then undoes both

_Item = TypeVar("_Item")


@dataclass(eq=False)
class Work:
    what: str
    total: int | None = None
    done: int = 0
    started: float = field(default_factory=time.monotonic)


def _drawn(works: Sequence[Work], terminal: TextIO) -> str:
    from rich.console import Console
    from rich.progress_bar import ProgressBar
    from rich.spinner import Spinner
    from rich.table import Table
    from rich.text import Text

    console = Console(file=terminal, get_time=time.monotonic)
    spinner = Spinner("line" if console.options.ascii_only else "dots", style="progress.spinner")
    spinner.start_time = works[0].started
    cells: list[Any] = [spinner, Text(f"{time.monotonic() - works[0].started:.0f}s", "progress.elapsed")]
    for work in works:
        cells.append(Text(" ".join(work.what.split()), no_wrap=True))
        if work.total:
            cells += [ProgressBar(work.total, work.done, width=12), Text(f"{work.done}/{work.total}", no_wrap=True)]
    row = Table.grid(padding=(0, 1))
    row.add_row(*cells)
    with console.capture() as captured:
        console.print(row)
    return captured.get().partition("\n")[0]


class _Line:
    """The main thread says what it is doing, and another draws it, since a launch does not come back to Python."""

    def __init__(self) -> None:
        self.works: list[Work] = []  # the outermost first
        self.lock = threading.RLock()
        self._terminal = sys.stderr
        self._is_drawn = False
        self._painter: threading.Thread | None = None

    def begin(self, work: Work) -> None:
        with self.lock:
            if not self.works:
                self._terminal = sys.stderr
            self.works.append(work)
            if self._painter is None:
                self._painter = threading.Thread(target=self._paint, name="jumar-progress", daemon=True)
                self._painter.start()

    def end(self, work: Work) -> None:
        with self.lock:
            self.works.remove(work)
            self.erase()

    def erase(self) -> None:
        if self._is_drawn:
            self._is_drawn = False
            self._write(_ERASE)

    def _write(self, text: str) -> None:
        with contextlib.suppress(OSError, ValueError):  # the terminal has gone, which is no reason to stop
            self._terminal.write(text)
            self._terminal.flush()

    def _is_in_background(self) -> bool:
        try:
            return os.tcgetpgrp(self._terminal.fileno()) != os.getpgrp()
        except (OSError, ValueError):
            return False

    def _paint(self) -> None:
        while True:
            time.sleep(_FRAME_SECONDS)
            with self.lock:
                if not self.works:
                    self._painter = None
                    return
                due = [work for work in self.works if time.monotonic() - work.started >= _PATIENCE_SECONDS]
            if due and not self._is_in_background():
                text = _drawn(due, self._terminal)  # it imports, so it must not hold the lock
                with self.lock:
                    if due[-1] in self.works:
                        self._is_drawn = True
                        self._write(_IN_PLACE.format(f"{_ERASE} {text}"))


class _MakingRoom:
    """A stream whose text takes the line's place."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def write(self, text: str) -> int:
        with _line.lock:
            _line.erase()
            return self.stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


def _is_watched() -> bool:
    try:
        is_terminal = sys.stderr.isatty()
    except (AttributeError, ValueError):  # a script has closed or replaced it
        return False
    return is_terminal and os.environ.get("TERM") != "dumb" and threading.current_thread() is threading.main_thread()


@contextlib.contextmanager
def _showing(work: Work) -> Iterator[Work]:
    line = _line
    line.begin(work)
    streams = {name: _MakingRoom(stream) for name in ("stdout", "stderr") if (stream := getattr(sys, name))}
    vars(sys).update(streams)
    try:
        yield work
    finally:
        # The user's code may have put a stream of its own there meanwhile, and that stays.
        vars(sys).update({name: ours.stream for name, ours in streams.items() if getattr(sys, name) is ours})
        line.end(work)


def working(what: str, total: int | None = None) -> contextlib.AbstractContextManager[Work]:
    """Shows `what` until the block ends, after whatever work it is a part of."""
    work = Work(what, total)
    return _showing(work) if _is_watched() else contextlib.nullcontext(work)


def counting(what: str, items: Collection[_Item]) -> Iterator[_Item]:
    """For the head of a `for` statement: it shows how many of its trips are done."""
    with working(what, len(items)) as work:
        for item in items:
            yield item
            work.done += 1


def _start_afresh() -> None:
    global _line
    _line = _Line()


_line = _Line()
os.register_at_fork(after_in_child=_start_afresh)  # a child has no painter, and must not inherit a held lock
