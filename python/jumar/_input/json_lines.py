"""A series of JSON objects, as people type them."""

import json
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jumar._input.errors import InputError
from jumar._input.text import read_text

_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null", "inf": "Infinity", "nan": "NaN"}
_TOKEN = re.compile(
    r"""(?P<string>"(?:\\.|[^"\\\n])*")
      | ['\u2018\u201c\u201d](?P<quoted>[^'"\\\n\u2019\u201c\u201d]*)['\u2019\u201c\u201d]
      | (?P<comment>(?://|\#|```)[^\n]*)
      | [A-Za-z]+ | [^\x20-\x7e\n]""",
    re.VERBOSE,
)
_LAST_COMMA = re.compile(r'("(?:\\.|[^"\\\n])*")|,(?=\s*[\]}])')
_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]]*")
_PLAIN = str.maketrans("\u3010\u3011\u3001\u2212\u200b\x1a\0", "[],-   ")


def _as_json(token: re.Match[str]) -> str:
    if token["quoted"] is not None:
        return f'"{token["quoted"]}"'
    if token["comment"]:
        return ""
    return token["string"] or _PYTHON_WORDS.get(token[0]) or unicodedata.normalize("NFKC", token[0]).translate(_PLAIN)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for spelt, value in pairs:
        if members.setdefault(key := spelt.strip().lower(), value) != value and value == value:
            raise ValueError(f"`{key}` is given twice, as {members[key]!r} and as {value!r}")
    return members


def read_objects(path: Path) -> Iterator[tuple[int, Any]]:
    """Each with the line that it starts on, and with its keys in lower case.

    They may be one to a line, spread over lines, or in one array. Comments, code fences, trailing commas, Python's
    spellings and full-width punctuation are taken for what they mean.
    """
    text = _LAST_COMMA.sub(lambda found: found[1] or " ", _TOKEN.sub(_as_json, read_text(path)))
    decoder = json.JSONDecoder(object_pairs_hook=_object, strict=False)
    line, counted, position = 1, 0, 0
    while (gap := _BETWEEN_OBJECTS.match(text, position)) and (start := gap.end()) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, position = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            where = f"column {error.colno}" if error.lineno == line else f"line {error.lineno}"
            reason = error.msg.removesuffix(" at").removesuffix(" starting")
            raise InputError(f"{path}:{line}: this is not JSON: {reason[0].lower()}{reason[1:]} at {where}") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}:{line}: {error}") from None
        yield line, value
