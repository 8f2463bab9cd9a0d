"""The pages of the manual, and the code, links and headings in them.

Words after the language on a block's fence are for the tests, and readers do not see them:

    ```console status=3     its commands exit with 3
    ```sh needs=card        it is not run, for one of the reasons in NEEDS
"""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
NEEDS = {
    "build": "the checkout's build, or minutes",
    "card": "an Ascend card and CANN",
    "context": "the code or the files around it",
    "corpus": "a public repository",
    "gpu": "the real Triton",
    "install": "a package index",
    "server": "a service, or it is one",
    "time": "many seconds, to repeat what another block shows",
}


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    needs: str | None = None
    status: str = "0"

    @property
    def commands(self):
        """Each command line, with the output that is shown under it, if any."""
        text = self.text.replace("\\\n", "")
        if self.language == "console":
            return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE)
        lines = text.splitlines() if self.language in ("sh", "bash", "shell") else []
        return [(line, "") for line in lines if line.strip() and not line.startswith("#")]


class Page:
    def __init__(self, path):
        self.path = path
        self.name = path.relative_to(ROOT).as_posix()
        self.text = path.read_text(encoding="utf-8")

    @cached_property
    def _tokens(self):
        return MarkdownIt().enable("table").parse(self.text)

    def _inline(self, *kinds):
        return [child for token in self._tokens for child in token.children or () if child.type in kinds]

    @property
    def blocks(self):
        fences = [(token.content, *(token.info.split() or ["text"])) for token in self._tokens if token.type == "fence"]
        return [Block(language, text, **dict(it.split("=") for it in marks)) for text, language, *marks in fences]

    @property
    def code_spans(self):
        return [token.content for token in self._inline("code_inline")]

    @property
    def links(self):
        return [token.attrs.get("href") or token.attrs["src"] for token in self._inline("link_open", "image")]

    @property
    def anchors(self):
        """As GitHub makes them of the headings."""
        titles = [self._tokens[at + 1].content for at, it in enumerate(self._tokens) if it.type == "heading_open"]
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@cache
def page_at(path):
    return Page((ROOT / path).resolve())


PAGES = [
    page_at(path)
    for pattern in ("README*.md", "examples/README.md", "docs/*.md", "skills/*/SKILL.md")
    for path in sorted(ROOT.glob(pattern))
]
