"""Candidates with no language model: parses the kernel's files, and asks the rewrites of src/tune/rewrites."""

import difflib
import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass

import tree_sitter
import tree_sitter_cpp

from jumar import _core
from jumar._optimize.tree import Files, bytes_of, text_of

# Qualifiers such as `__aicore__` and `__gm__`, which C++ lacks. Blanks keep every offset.
_QUALIFIER = re.compile(rb"\b__(?:aicore|global|gm|ubuf|cbuf|c[abc]|host|vector|cube|(?:force)?inline|sim[dt]_\w+)__\b")
_SOURCE = re.compile(r"op_kernel/.*\.(?:cpp|cc|cxx|asc|h|hpp|inc)")
# The first of a pair may gain nothing until the second has been made too.
_PAIRS = (
    ("hoist-invariants", "relax-barriers"),
    ("relax-barriers", "double-buffer"),
    ("double-buffer", "prefetch-loads"),
)
_BOLDEST = 2  # of each rewrite's proposals: these come first, and are paired

_CAUSES = {name: causes.split() for name, causes in _core.rewrites()}
NAMES = tuple(_CAUSES)

LinesRun = dict[str, list[int]]
_Row = tuple[str, str, int, int, int]


@dataclass(frozen=True)
class Candidate:
    title: str
    files: Files
    first_step: "Candidate | None" = None


@functools.lru_cache(maxsize=256)
def _syntax(source: bytes) -> list[_Row]:
    """As `SyntaxRow` has it."""
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_cpp.language()))
    cursor = parser.parse(_QUALIFIER.sub(lambda found: b" " * len(found[0]), source)).walk()
    rows: list[_Row] = []
    parents = [-1]
    while node := cursor.node:
        field = cursor.field_name or ""
        if (node.is_named and node.type != "comment") or field == "operator":
            rows.append((node.type, field, node.start_byte, node.end_byte, parents[-1]))
            if cursor.goto_first_child():
                parents.append(len(rows) - 1)
                continue
        while not cursor.goto_next_sibling():
            if not cursor.goto_parent():
                return rows
            parents.pop()
    return rows


def proposals(rewrite: str, files: Files, lines_run: LinesRun) -> list[Candidate]:
    sources = {path: bytes_of(text) for path, text in files.items() if _SOURCE.fullmatch(path)}
    parsed = [(path, source, _syntax(source), lines_run.get(path, [])) for path, source in sources.items()]
    return [
        Candidate(text_of(title), files | {path: text_of(text) for path, text in changed.items()})
        for title, changed in _core.propose_rewrites(rewrite, parsed)
    ]


def candidates(cause: str, files: Files, lines_run: LinesRun) -> Iterator[Candidate]:
    """Those that may ease a bottleneck with this cause, the likeliest first."""
    found = {name: proposals(name, files, lines_run) for name in NAMES if cause in _CAUSES[name]}
    yield from (candidate for each in found.values() for candidate in each[:_BOLDEST])
    for earlier, later in _PAIRS:
        for first in found.get(earlier, [])[:_BOLDEST]:
            for second in proposals(later, first.files, _moved(lines_run, files, first.files))[:_BOLDEST]:
                yield Candidate(f"{first.title}, and {second.title}", second.files, first)
    yield from (candidate for each in found.values() for candidate in each[_BOLDEST:])


def _moved(lines_run: LinesRun, before: Files, after: Files) -> LinesRun:
    """Where the lines that ran, and that have not changed, are now."""
    moved: LinesRun = {}
    for path in lines_run.keys() & before.keys():
        blocks = difflib.SequenceMatcher(None, before[path].split("\n"), after[path].split("\n")).get_matching_blocks()
        moved[path] = [
            line - old + new for old, new, size in blocks for line in lines_run[path] if old < line <= old + size
        ]
    return moved
