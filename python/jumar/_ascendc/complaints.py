"""What g++ printed, as one diagnostic at the user's own line."""

import difflib
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from jumar import _core
from jumar._ascendc.sources import INCLUDE, is_ours

_LINE = re.compile(r"^(?P<file>/.*?):(?P<line>\d+):(?:(?P<column>\d+):)? +(?P<text>.*)")
_ERROR = re.compile(r"(?:fatal error|error|sorry, unimplemented): (.*)")
_LINKER = re.compile(r"(?:^|: )(?P<file>/[^:]*):(?P<line>\d+): (?P<text>(?:multiple definition|undefined reference).*)")
_LIBRARY = r"(?:AscendC|matmul|matmul_tiling|platform_ascendc|gert|ge|ops)\b"
_NOT_IN_LIBRARY = (
    re.compile(rf"'(?P<name>\w+)' is not a member of '(?P<scope>{_LIBRARY}[\w:]*)"),
    re.compile(rf"'(?P<name>\w+)' in namespace '(?P<scope>{_LIBRARY}[\w:]*)' does not name a"),
    re.compile(rf"'(?:const )?(?:class |struct )?(?P<scope>{_LIBRARY}[\w:]*).*' has no member named '(?P<name>\w+)'"),
    re.compile(rf"'(?P<scope>{_LIBRARY}[\w:]*)::(?P<name>\w+)' has not been declared"),
)
_UNDECLARED = re.compile(r"'(\w+)' was not declared in this scope")
_API_PREFIXES = ("acl", "ACL_", "asc_")
_MISSING_HEADER = re.compile(r"(.*): No such file or directory")
_CANDIDATE = re.compile(r"note: candidate: '(?:template<.*?> (?=[\w:]))*(.*?)'$")
_MOST_NOTES = 4
_MOST_CANDIDATES = 6
_LONGEST_MESSAGE = 400


@dataclass
class _Error:
    loc: _core.SourceLoc | None  # the innermost line of the user's that led to it
    text: str
    candidates: list[str] = field(default_factory=list)  # the overloads that a call fits none of, or several

    def place(self) -> str:
        return f"{os.path.basename(self.loc.file)}:{self.loc.line}: " if self.loc else ""


def _tidy(text: str) -> str:
    text = re.sub(r" \{aka '[^']*'\}| \[with .*?\](?=')| \[-f[\w-]+\]", "", text)
    text = text.replace("_Float16", "half").replace("std::__cxx11::", "std::")
    return text if len(text) <= _LONGEST_MESSAGE else text[: _LONGEST_MESSAGE - 3] + "..."


def _errors(output: str) -> list[_Error]:
    errors = []
    instantiated_from = None
    for line in output.splitlines():
        if re.search(r": (In |At global scope)", line):
            instantiated_from = None
        if linked := _LINKER.search(line):
            errors.append(_Error(_core.SourceLoc(linked["file"], int(linked["line"])), linked["text"].split(";")[0]))
        elif match := _LINE.match(line):
            is_users = not is_ours(match["file"]) and not match["file"].startswith(("/usr/include/", "/usr/lib/"))
            loc = _core.SourceLoc(match["file"], int(match["line"]), int(match["column"] or 0)) if is_users else None
            if error := _ERROR.match(match["text"]):
                errors.append(_Error(loc or instantiated_from, _tidy(error[1])))
            elif errors and (candidate := _CANDIDATE.match(_tidy(match["text"]))):
                errors[-1].candidates.append(re.sub(r"\b(?:AscendC|jumar::abi)::", "", candidate[1]))
            elif match["text"].startswith(("required ", "recursively required ")):
                instantiated_from = instantiated_from or loc
    return errors


def _is_called(name: str, loc: _core.SourceLoc | None) -> bool:
    try:
        line = Path(loc.file).read_bytes().splitlines()[loc.line - 1] if loc else b""
    except (OSError, IndexError):
        return False
    return re.search(name.encode() + rb"\s*[(<]", line) is not None


def _unknown_api(error: _Error) -> str | None:
    for pattern in _NOT_IN_LIBRARY:
        if match := pattern.search(error.text):
            return f"{match['scope']}::{match['name']}"
    if match := _UNDECLARED.match(error.text):
        name = match[1]
        if name.startswith(_API_PREFIXES) or (name[0].isupper() and _is_called(name, error.loc)):
            return None if "did you mean 'AscendC::" + name + "'" in error.text else name
    return None


def _likely_meant(name: str, complaint: str) -> str | None:
    """g++ makes no guess inside a template."""
    if guess := re.search(r"did you mean '(.*)'\?", complaint):
        return guess[1]
    code = " ".join(re.sub(r"//.*", "", path.read_text(encoding="utf-8")) for path in INCLUDE.rglob("*.h"))
    bare = name.rpartition("::")[2]
    known = set(re.findall(r"\b(?:[A-Z][a-z]|acl|asc_)\w+", code))
    return None if bare in known else next(iter(difflib.get_close_matches(bare, sorted(known), 1, 0.9)), None)


def diagnose(output: str, fallback: _core.SourceLoc) -> _core.Diagnostic | None:
    """None if the compiler found no fault with the code, so that the failure is its own."""
    errors = _errors(output)
    if not errors:
        return None
    first = errors[0]
    loc = first.loc or fallback
    labels = [_core.Label(loc)] if loc.line else []
    if name := _unknown_api(first):
        others = [f"`{other}`" for other in dict.fromkeys(map(_unknown_api, errors)) if other and other != name]
        guess = _likely_meant(name, first.text)
        where = "" if "::" in name else " declared in your sources, nor"
        return _core.Diagnostic(
            "unknown-api",
            f"`{name}` is not{where} part of the Ascend C that Jumar has",
            labels,
            [f"also unknown: {', '.join(others)}"] if others else [],
            f"did you mean `{guess}`?" if guess else "check the spelling; docs/ascend-c.md lists what Jumar has",
        )

    notes = [f"declared as {candidate}" for candidate in first.candidates[:_MOST_CANDIDATES]]
    if len(first.candidates) > _MOST_CANDIDATES:
        notes.append(f"and in {len(first.candidates) - _MOST_CANDIDATES} more ways")
    notes += list(dict.fromkeys(f"then {error.place()}{error.text}" for error in errors[1:]))[:_MOST_NOTES]
    if missing := _MISSING_HEADER.fullmatch(first.text):
        way_out = "if it is your own, add its folder to the include path (`-I` for `jumar run`)"
        return _core.Diagnostic("compile-error", f"cannot find the header `{missing[1]}`", labels, notes, way_out)
    return _core.Diagnostic(
        "compile-error", first.text, labels, notes, "set JUMAR_TRACEBACK=1 to see all that g++ said"
    )
