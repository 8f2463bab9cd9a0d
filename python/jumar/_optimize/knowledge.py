"""What is known about making kernels faster, found by the description of a bottleneck. See docs/knowledge.md."""

import contextlib
import json
import os
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jumar import _core
from jumar._input.errors import InputError
from jumar._input.json_lines import read_objects
from jumar._input.text import read_text
from jumar._input.versions import refuse_newer

Entry = dict[str, Any]

FORMAT = 1  # KernelHive's bare array has no number, and is the same
_FILE_NAME = "optimization_points.json"
_FIELDS = ("title", "description", "bottleneck", "code_diff")
_BUNDLED = Path(__file__).parent / "entries"
_BUNDLED_ENTRY = re.compile(
    r"""(?P<title>.+) \| (?P<title_zh>.+)

- Cause: (?P<cause>.+)
- Bottleneck: (?P<bottleneck>.+)
- Remedy: (?P<description>.+)
- 瓶颈：(?P<bottleneck_zh>.+)
- 做法：(?P<description_zh>.+)
- Frame: (?P<frame>.+)

```diff
(?P<code_diff>(?s:.+))```\s*"""
)


@dataclass(frozen=True)
class Hit:
    index: int
    score: float
    content: Entry


class KnowledgeBase:
    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries
        self._index = _core.KnowledgeIndex([_searchable(entry) for entry in entries])

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None) -> "KnowledgeBase":
        """The bundled base, or that in a file or folder. Raises InputError if the file is there but is not JSON."""
        if not path:
            return cls([entry for page in sorted(_BUNDLED.glob("*.md")) for entry in _bundled_entries(page)])
        file = Path(os.path.expanduser(path))
        if os.path.isdir(file):
            file /= _FILE_NAME
        if not os.path.exists(file):
            warnings.warn(f"the knowledge base {file} does not exist, so nothing will be found in it", stacklevel=2)
            return cls([])
        entries = [entry for element in _elements(file) if (entry := _as_entry(element))]
        if not entries:
            wanted = f"a JSON array of objects with the strings {', '.join(_FIELDS)}"
            warnings.warn(f"the knowledge base {file} has no entries: it should be {wanted}", stacklevel=2)
        return cls(entries)

    def search(self, text: str) -> Hit | None:
        """The entry that fits best, if any is relevant."""
        match = self._index.search(_encodable(text))
        return Hit(match.index, match.score, self.entries[match.index]) if match else None


def _encodable(text: str) -> str:
    """JSON can hold half a surrogate pair."""
    return text.encode(errors="replace").decode()


def _searchable(entry: Entry) -> _core.KnowledgeEntry:
    texts = {field: f"{entry[field]}.\n{entry.get(f'{field}_zh', '')}" for field in _FIELDS}
    return _core.KnowledgeEntry(
        cause=_encodable(str(entry.get("cause", ""))), **{field: _encodable(text) for field, text in texts.items()}
    )


def _elements(file: Path) -> list[Any]:
    with contextlib.suppress(ValueError, RecursionError):  # the lenient reader understands it, or says what is wrong
        if isinstance(whole := json.loads(read_text(file)), list):
            return whole
    elements = [element for _, element in read_objects(file)]
    if len(elements) == 1 and isinstance(wrapper := elements[0], dict):
        refuse_newer(wrapper, FORMAT, f"the knowledge base {file}")
        if "entries" in wrapper or not _as_entry(wrapper):
            return [element for value in wrapper.values() if isinstance(value, list) for element in value]
    return elements


def _as_entry(element: Any) -> Entry | None:
    """A field that is left out is empty."""
    if not isinstance(element, dict):
        return None
    given = {key.strip().lower(): value for key, value in element.items() if value is not None}
    entry = dict.fromkeys(_FIELDS, "") | given
    has_strings = all(isinstance(entry[field], str) for field in _FIELDS)
    return entry if has_strings and any(entry[field] for field in _FIELDS) else None


def _bundled_entries(page: Path) -> list[Entry]:
    entries = []
    for section in read_text(page).split("\n## ")[1:]:
        if not (match := _BUNDLED_ENTRY.fullmatch(section)):
            raise InputError(f"{page}: the entry `{section.splitlines()[0]}` is not laid out like the others")
        entries.append(match.groupdict())
    return entries
