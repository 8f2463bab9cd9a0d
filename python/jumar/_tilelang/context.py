"""The kernel that is being built, for the `T.*` functions to add to."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field

from jumar._core import Builder, Diagnostic, Expr, Label, SourceLoc
from jumar._frontend.budget import Budget
from jumar._frontend.errors import fail, locate

from .config import Config


@dataclass(eq=False)
class Operation:
    """What a `T.*` operation returns. It joins the kernel when it reaches statement level, as upstream's does."""

    name: str
    loc: SourceLoc
    action: Callable[[], object]

    def __post_init__(self) -> None:
        if build := ACTIVE.get():
            build.unused[self] = None

    def emit(self) -> None:
        build = current()
        build.unused.pop(self, None)
        outer = build.loc
        build.move_to(self.loc)
        try:
            self.action()
        except Exception as error:
            raise locate(error, self.loc) from None
        build.move_to(outer)


@dataclass
class Build:
    builder: Builder
    config: Config
    loc: SourceLoc
    warnings: dict[tuple[str, int, str], Diagnostic] = field(default_factory=dict)
    unused: dict[Operation, None] = field(default_factory=dict)
    name_hint: str | None = None  # of what the statement in hand assigns to
    launched: bool = False
    core: str | None = None  # inside T.Scope
    pipe: str | None = None  # inside T.rs
    in_innermost_loop: bool = False
    has_deq_scale: bool = False
    tests: list[Expr] = field(default_factory=list)  # of the T.If frames around
    budget: Budget = field(default_factory=Budget)
    _undo: list[Callable[[], object]] = field(default_factory=list)

    def move_to(self, loc: SourceLoc) -> None:
        self.loc = loc
        self.builder.locate(loc)

    def warn(self, code: str, message: str, help: str) -> None:
        """Once per line and code."""
        warning = Diagnostic(code, message, [Label(self.loc)], help=help, warning=True)
        self.warnings.setdefault((self.loc.file, self.loc.line, code), warning)

    def until_block_ends(self, undo: Callable[[], object]) -> None:
        self._undo.append(undo)

    @contextlib.contextmanager
    def block(self) -> Iterator[None]:
        """A lexical scope."""
        mark = len(self._undo)
        yield
        while len(self._undo) > mark:
            self._undo.pop()()


ACTIVE: ContextVar[Build | None] = ContextVar("jumar_build", default=None)


def current() -> Build:
    build = ACTIVE.get()
    if build is None:
        fail("invalid-kernel", "this can only be done inside a kernel", "move it into a function under @T.prim_func")
    return build


def builder() -> Builder:
    return current().builder


def warn_of_upstream(message: str, help: str) -> None:
    """For code that Jumar computes as it is meant, and upstream TileLang-Ascend does not."""
    current().warn("portability", message, help)
