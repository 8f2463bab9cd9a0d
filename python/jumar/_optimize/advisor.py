"""Candidates from a language model."""

import json
from collections.abc import Sequence
from typing import Any

from jumar import _core
from jumar._llm import Conversation, LanguageModel
from jumar._optimize.tree import PARTS, Files, bytes_of, readable, text_of

NO_CHANGE = "NO_CHANGE_NEEDED"
_MOST_REASON_CHARACTERS = 2000
_INSTRUCTIONS = f"""\
You make Ascend C operators for the Atlas A2 and A3 faster. You get an operator, its measured bottleneck and its
profile. Change the kernel's code so as to ease that bottleneck. Leave the tiling parameters alone, and change op_host
only as far as a change of the kernel needs it. The operator must give the same values on every shape and dtype, also
on those that you are not shown, must fit in UB, and must have no race or other hazard. Write identifiers in English.

Answer with one or more blocks of this form, each marker on a line of its own:

<<<< op_kernel/the_file.cpp
the old text, quoted exactly, and with enough lines to occur just once
====
the new text
>>>>

If nothing would help, answer {NO_CHANGE}."""


def ask(
    model: LanguageModel,
    files: Files,
    bottleneck: str,
    profile: dict[str, Any],
    entry: dict[str, Any] | None,
    failures: Sequence[tuple[str, str]],
) -> str:
    """Gives the reply. `failures` has earlier replies, each with the reason for which it was rejected."""
    others = [f"{found['cause']} ({found['share']:.0%})" for found in profile["bottlenecks"]]
    cases = "\n".join(map(json.dumps, profile["cases"]))
    parts = [
        f"# Bottleneck\n\n{bottleneck}",
        f"# Profile\n\nTimes are estimates.\n{cases}\nCauses: {', '.join(others)}",
    ]
    if entry:
        example = f"An example from another kernel, and not in the form to answer in:\n```\n{entry['code_diff']}\n```"
        parts.append(f"# A known remedy: {entry['title']}\n\n{entry['description']}\n\n{example}")
    for reply, reason in failures:
        shown = (text[:_MOST_REASON_CHARACTERS] for text in (reply, reason))
        parts.append("# An earlier answer, which was not applied\n\n```\n{}\n```\nRejected: {}".format(*shown))
    parts += [f"# {path}\n\n```cpp\n{text}\n```" for path, text in _editable(files).items() if "\0" not in text]
    return Conversation(model, _INSTRUCTIONS).ask(readable("\n\n".join(parts)))


def declines(reply: str) -> bool:
    return NO_CHANGE in reply and "<<<<" not in reply


def applied(files: Files, diff: str) -> Files:
    """Raises ValueError, with the reason."""
    given = {path: bytes_of(text) for path, text in _editable(files).items()}
    return files | {
        path: text_of(text) for path, text in _core.apply_diff(given, diff.encode(errors="replace")).items()
    }


def _editable(files: Files) -> Files:
    """Not the build's files, through which a diff could switch on auto-sync, or pass a macro."""
    return {
        path: text for path, text in files.items() if path.startswith(PARTS) and not path.endswith("CMakeLists.txt")
    }
