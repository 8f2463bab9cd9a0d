"""`jumar passes`: a question's words in, its report out."""

import json
import re
import sys
from typing import Literal

from jumar import _core
from jumar._cli.script import UsageError

FORMAT = 1

Form = Literal["markdown", "short", "json", "mermaid"]


def _names(values: list[str]) -> list[str]:
    return [name.strip() for value in values for name in re.split("[,\uff0c\u3001]", value) if name.strip()]


def _question(words: list[str], needs: list[str], gives: list[str]) -> _core.PassQuestion:
    # A shell in another encoding leaves surrogates, which UTF-8 cannot hold.
    words, needs, gives = ([word.encode(errors="replace").decode() for word in each] for each in (words, needs, gives))
    if words[:1] == ["place"] or needs or gives:
        job = " ".join(words[1:] if words[:1] == ["place"] else words)
        return _core.PassQuestion.placement(job, _names(needs), _names(gives))
    if words[:1] == ["relate"]:
        return _core.PassQuestion.relation(words[1:])
    return _core.PassQuestion.read(" ".join(" ".join(words).split()))


def answer(words: list[str], needs: list[str], gives: list[str], language: str | None, form: Form) -> None:
    try:
        found = _question(words, needs, gives).answer(None if language is None else language == "zh")
    except _core.DiagnosticError as error:
        raise UsageError(f"{error.args[0].message}\nhelp: {error.args[0].help}") from None
    if form == "json":
        record = {"format": FORMAT, **found.record(), "markdown": found.markdown(), "mermaid": found.mermaid()}
        print(json.dumps(record, indent=1, ensure_ascii=False))
    elif form == "mermaid":
        print(found.mermaid(), end="")
    elif sys.stdout.isatty():
        from rich.console import Console
        from rich.markdown import Markdown

        Console().print(Markdown(found.markdown(form == "short")))
    else:
        print(found.markdown(form == "short"), end="")
