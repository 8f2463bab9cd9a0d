"""Nothing that Jumar needs is left out of its package. `make check-install` shows the same at full cost."""

import ast
import importlib.metadata
import re
import subprocess
import sys
import tarfile
import zipfile

from jumar._ascendc.sources import INCLUDE
from jumar._cli import extras
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from scripts_in_process import ROOT

PACKAGE = ROOT / "python/jumar"
# Our plugin is imported by pytest alone; the others come with the extras `remote` and `serve`.
UNDECLARED = {"pytest", "aiohttp", "botocore", "starlette"}


def files_in(*folders):
    found = (path for folder in folders for path in (ROOT / folder).rglob("*") if path.is_file())
    return {path for path in found if "__pycache__" not in path.parts and path.name != "_core.pyi"}


def test_the_sdist_has_all_that_the_build_reads_and_the_wheel_every_file_of_the_package(tmp_path):
    code = "import sys, scikit_build_core.build as it; it.build_sdist(sys.argv[1]); "
    code += "it.build_wheel(sys.argv[1], {'wheel.cmake': 'false'})"
    subprocess.run([sys.executable, "-c", code, tmp_path], cwd=ROOT, check=True, capture_output=True)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as sdist:
        packed = {ROOT / name.partition("/")[2] for name in sdist.getnames()}
    assert files_in("src", "include", "cmake", "python", "benchmarks") - packed == set()
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {PACKAGE.parent / name for name in wheel.namelist() if ".dist-info/" not in name} == files_in("python")


def test_installed_headers_include_only_installed_headers():
    headers = list(INCLUDE.rglob("*.h"))
    assert {path.relative_to(ROOT / "include") for path in files_in("include")} <= {
        path.relative_to(INCLUDE) for path in headers
    }
    wanted = ((path, name) for path in headers for name in re.findall(r'^#include "(.+)"', path.read_text(), re.M))
    assert [it for it in wanted if not (INCLUDE / it[1]).exists() and not (it[0].parent / it[1]).exists()] == []


def test_every_import_is_a_declared_dependency():
    imported = set()
    for node in (node for path in PACKAGE.rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))):
        if isinstance(node, ast.Import):
            imported |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            imported.add(node.module.partition(".")[0])
    ours = {"jumar", *(path.name for path in (PACKAGE / "_dropin").iterdir())}
    declared = {canonicalize_name(Requirement(text).name) for text in importlib.metadata.requires("jumar")}
    providers = importlib.metadata.packages_distributions()
    foreign = imported - ours - sys.stdlib_module_names - UNDECLARED
    assert "torch" in foreign
    assert [name for name in foreign if declared.isdisjoint(map(canonicalize_name, providers.get(name, ())))] == []


def test_the_doctor_knows_every_extra_and_one_that_is_too_old(monkeypatch):
    assert set(importlib.metadata.metadata("jumar").get_all("Provides-Extra")) == extras.PURPOSES.keys()
    assert extras.remedy("mcp") == ""
    monkeypatch.setattr(extras, "version_of", lambda package: "1.9")
    assert extras.remedy("mcp") == "pip install 'mcp>=2'"
