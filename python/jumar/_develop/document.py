"""A Markdown file as people really save it, read as sections of text, tables and Python."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from markdown_it import MarkdownIt

from jumar._develop.source import parsed
from jumar._input.text import read_text

Row = dict[str, str]  # by the column's heading

_SUPERSCRIPT = re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_LOOKALIKES = str.maketrans("\u201c\u201d\u2018\u2019\u3010\u3011\u2212\u2013\u00d7\u00b7", "\"\"''[]--**", "\u200b")
_BOLD = re.compile(r"(?<![A-Za-z0-9)])\*\*(.+?)\*\*")
_RULE = re.compile(r"^\s*\|[-:| ]+$")
_PYTHON = ("", "py", "python", "python3")


@dataclass
class Section:
    title: str
    path: str  # the titles above it and its own
    lines: list[str] = field(default_factory=list)  # without markup
    tables: list[list[Row]] = field(default_factory=list)
    code: list[str] = field(default_factory=list)  # whether or not it parses

    @property
    def rows(self) -> list[Row]:
        return [row for table in self.tables for row in table]

    @property
    def text(self) -> str:
        return "\n".join([*self.lines, *(" | ".join(row.values()) for row in self.rows)])


def cell(row: Row, heading: str) -> str:
    """The first whose heading has that pattern, or nothing."""
    return next((text for name, text in row.items() if re.search(heading, name, re.IGNORECASE)), "")


def _plain(text: str) -> str:
    """Full-width letters and punctuation become ASCII, and 2²⁰ becomes 2**20."""
    text = _SUPERSCRIPT.sub(lambda digits: "^" + unicodedata.normalize("NFKC", digits[0]), text)
    return unicodedata.normalize("NFKC", text).translate(_LOOKALIKES)


def _without_markup(text: str) -> str:
    text = _BOLD.sub(r"\1", text).replace("`", "").replace("$", "").replace("\\_", "_")
    return re.sub(r"(?<=\d)\^(?=\d)", "**", text).strip()


def _tidied(text: str) -> Iterator[str]:
    lines = re.sub(r"<!--.*?-->", "", text, flags=re.DOTALL).split("\n")
    in_code = in_table = False
    for number, line in enumerate(lines):
        plain = _plain(line)
        if plain.lstrip().startswith("```"):
            in_code, in_table = not in_code, False
        elif in_code:
            yield line
            continue
        elif plain.strip():
            in_table = plain.lstrip().startswith("|")
        elif in_table:
            ahead = [it for it in map(_plain, lines[number : number + 8]) if it.strip()]
            if ahead and ahead[0].lstrip().startswith("|") and not any(map(_RULE.match, ahead[1:2])):
                continue  # a blank line inside a table
        yield re.sub(r"^(#{1,6})(?=[^#\s])", r"\1 ", plain)


def _as_python(code: str) -> str:
    code = textwrap.dedent(code)
    return next((it for it in (code, textwrap.dedent(_plain(code).expandtabs(4))) if parsed(it)), code)


def read_sections(path: Path) -> list[Section]:
    tokens = MarkdownIt("commonmark").enable("table").disable("lheading").parse("\n".join(_tidied(read_text(path))))
    sections, above = [Section("", "")], dict[str, str]()
    headings: list[str] = []
    for before, token in zip([None, *tokens], tokens, strict=False):
        section, opened = sections[-1], before.type if before else ""
        if token.type == "table_open":
            section.tables.append([])
            headings = []
        elif token.type == "tr_open" and headings:
            section.tables[-1].append({})
        elif token.type == "fence" and (language := token.info.strip().lower()) in _PYTHON:
            code = _as_python(token.content)
            section.code += [code] if language or parsed(code) else []
        elif token.type != "inline":
            continue
        elif before and opened == "heading_open":
            title = _without_markup(token.content)
            above = {tag: text for tag, text in above.items() if tag < before.tag} | {before.tag: title}
            # A document's own title says nothing about its parts.
            sections.append(
                Section(title, " / ".join(text for tag, text in above.items() if tag > "h1" or text == title))
            )
        elif opened == "th_open":
            heading = _without_markup(token.content)
            headings.append(heading + " " * headings.count(heading))
        elif opened == "td_open":
            row = section.tables[-1][-1]
            row[headings[len(row)]] = _without_markup(token.content)
        else:
            section.lines += map(_without_markup, token.content.split("\n"))
    return sections


def under(sections: list[Section], pattern: str) -> list[Section]:
    """Those with the pattern in their title or in one above."""
    return [section for section in sections if re.search(pattern, section.path, re.IGNORECASE)]
