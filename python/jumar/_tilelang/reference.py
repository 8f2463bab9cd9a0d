"""The language reference, written from the tables of names."""

from __future__ import annotations

from .names import DIALECTS, SHARED, Entry, Table

_MARK = "<!-- scripts/language-reference writes everything below. -->\n"


def _row(entry: Entry) -> str:
    aliases = ", ".join(f"`T.{alias}`" for alias in entry.aliases)
    meaning = entry.summary.removesuffix(".") + (f". Also {aliases}." if aliases else ".")
    return f"| `{entry.usage}` | {meaning} |\n"


def _chapter(table: Table) -> str:
    sections: dict[str, list[Entry]] = {}
    for name, entry in table.entries.items():
        if name == entry.name:
            sections.setdefault(entry.section, []).append(entry)
    text = f"\n## Names in {'the ' if table.target else ''}{table.title}\n"
    for title, entries in sorted(sections.items()):
        text += f"\n### {title}\n\n| Name | Meaning |\n|---|---|\n" + "".join(map(_row, entries))
    return text


def updated(page: str) -> str:
    """The page with its generated part brought up to date."""
    return page.partition(_MARK)[0] + _MARK + "".join(map(_chapter, (SHARED, *DIALECTS.values())))
