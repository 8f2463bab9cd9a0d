"""REVIEW.md: whether the design may be implemented."""

import re
from pathlib import Path

from jumar._develop.document import read_sections, under
from jumar._input.errors import InputError

_CONCLUSION = re.compile(r"(?:结论|結論)\s*:\s*(不?)通[过過]\s*[.。]?")
_NO_PROBLEMS = re.compile(r"\(?(无|無|none|n/a)?\)?[.。]?", re.IGNORECASE)


def warnings_of_passed(path: Path) -> list[str]:
    """The areas that it marks `warn`. Raises InputError unless it is a pass and nothing in it says otherwise."""
    sections = read_sections(path)

    def conclusions(lines: list[str]) -> set[bool]:
        return {not found[1] for line in lines if (found := _CONCLUSION.fullmatch(line))}

    def marked(word: str) -> list[str]:
        return [it.title for it in sections if re.search(rf"(?<![a-z]){word}\W*$", it.title, re.IGNORECASE)]

    final = under(sections, "检视结论|檢視結論") or sections
    stated = conclusions([line for section in final for line in (section.title, *section.lines)])
    if not stated:
        raise InputError(f"{path} has no conclusion: it needs the line `结论: 通过`, alone, under `## 检视结论`")
    if stated == {False}:
        raise InputError(f"{path} says `结论: 不通过`: have the design revised and reviewed again")
    against = [f"`{title}`" for title in marked("fail")]
    against += ["`结论: 不通过`"] * (False in conclusions([line for it in sections for line in it.lines]))
    if any(not _NO_PROBLEMS.fullmatch(it.text) for it in under(sections, "检视问题列表")):
        against.append("a list of problems")
    if against:
        raise InputError(f"{path} says `结论: 通过`, but also has {against[0]}: have the review settled")
    return marked("warn")
