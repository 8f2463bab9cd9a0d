"""The optional dependencies, as the package's own metadata has them."""

import importlib.metadata
import shlex

from packaging.requirements import Requirement

PURPOSES = {
    "llm": "asking a language model",
    "mcp": "jumar mcp",
    "ray": "--ray",
    "remote": "golden files over HTTP or S3",
    "serve": "jumar serve",
}


def version_of(package: str) -> str:
    """Empty if it is not installed."""
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return ""


def requirements(extra: str) -> list[Requirement]:
    found = [Requirement(text) for text in importlib.metadata.requires("jumar") or ()]
    wanted = [it for it in found if it.marker and it.marker.evaluate({"extra": extra})]
    for requirement in wanted:
        requirement.marker = None
    return wanted


def _is_met(requirement: Requirement) -> bool:
    version = version_of(requirement.name)
    return bool(version) and requirement.specifier.contains(version, prereleases=True)


def remedy(extra: str) -> str:
    """The command that installs the extra; empty if there is no need."""
    wanted = requirements(extra)
    return "" if all(map(_is_met, wanted)) else f"pip install {shlex.join(map(str, wanted))}"
