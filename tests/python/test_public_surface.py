"""What docs/api.md promises, held against public_surface.txt, where a line may be added but never taken out."""

import asyncio
import inspect
import re
from pathlib import Path

import jumar
import pytest
import typer
from jumar import _pytest as plugin
from jumar._cli.app import app
from jumar._mcp import server
from jumar._serve.service import service
from scripts_in_process import ROOT

PINNED = Path(__file__).with_name("public_surface.txt")
INTERNAL_VARIABLES = {"JUMAR_SIMD"}


def public(names):
    return sorted(name for name in names if not name.startswith("_"))


def call_of(name, function):
    parameters = [it.replace(annotation=it.empty) for it in inspect.signature(function).parameters.values()]
    return f"{name}{inspect.Signature(parameters)}"


def python():
    assert public(set(vars(jumar)) - set(jumar.__all__)) == []
    assert public(path.name for path in (ROOT / "python/jumar").iterdir()) == ["py.typed"]
    for name in jumar.__all__:
        value = getattr(jumar, name)
        yield call_of(name, value) if inspect.isfunction(value) else name
    yield from (f"DiagnosticError.{name}" for name in public(vars(jumar.DiagnosticError)))
    results = {
        "create_optimizer": jumar.create_optimizer("abs", "math"),
        "load_op": jumar.load_op(ROOT / "examples/scale_add"),
        "record_golden": jumar.record_golden(print, "unused.pt"),
    }
    for maker, result in results.items():
        for name in public(dir(result)):
            yield call_of(f"{maker}(...).{name}", getattr(result, name))
    yield call_of("load_op(...)", results["load_op"])


def command(words="jumar", it=None):
    it = it or typer.main.get_command(app)
    yield " ".join([words, *(given.metavar for given in it.params if given.param_type_name == "argument")])
    for option in (given for given in it.params if given.param_type_name == "option"):
        choices = re.search(rf"{option.opts[0]} .(\w+\|[\w|]+)", it.get_help(typer.Context(it)))
        value = choices[1] if choices else option.metavar
        default = "required" if option.required else f"= {option.default}" if option.default and value else ""
        yield " ".join(filter(None, [words, *option.opts, value, default]))
    for name, inner in getattr(it, "commands", {}).items():
        yield from () if inner.hidden else command(f"{words} {name}", inner)


def pytest_options():
    parser = pytest.Parser(_ispytest=True)
    plugin.pytest_addoption(parser)
    return (name for option in parser.getgroup("jumar").options for name in option.names())


def tools():
    for tool in asyncio.run(server.list_tools()):
        schema = tool.input_schema
        yield from (f"{tool.name} {name}" + " required" * (name in schema["required"]) for name in schema["properties"])


def routes():
    return (f"{method} {route.path}" for route in service(None, "").routes for method in route.methods)


def variables():
    """Those of the manual's table. No other of ours may be read."""
    listed = re.findall(r"`([A-Z_]+)`", "".join(re.findall(r"^\|.*?\|", (ROOT / "docs/api.md").read_text(), re.M)))
    sources = [*ROOT.glob("python/jumar/**/*.py"), *ROOT.glob("src/**/*.cpp")]
    read = {name for path in sources for name in re.findall(r'"(JUMAR_[A-Z_]+)"', path.read_text())}
    assert read - INTERNAL_VARIABLES == {name for name in listed if name.startswith("JUMAR_")}
    return listed


def cmake():
    text = (ROOT / "cmake/JumarConfig.cmake").read_text()
    yield from re.findall(r"^function\((\w+)", text, re.M)
    yield from set(re.findall(r"Jumar::\w+", text))
    yield from " ".join(re.search(r'PARSE_ARGV 1 arg "" (\w+) "(.*)"', text).groups()).replace(";", " ").split()


def cpp():
    text = re.sub(r"\s*//.*", "", (ROOT / "include/jumar/testing.h").read_text())
    for name, members in re.findall(r"struct (\w+) \{(.*?)\n\};", text, re.S):
        yield from (f"jumar::testing::{name} {{{member.strip()}}}" for member in members.strip().splitlines())
    yield from re.findall(r"^(\w.*\));", text, re.M)


@pytest.mark.parametrize("kind", [python, command, pytest_options, tools, routes, variables, cmake, cpp])
def test_the_surface_is_as_pinned(kind):
    section = re.search(rf"^\[{kind.__name__}\]\n(.*?)(?:\n\n|\Z)", PINNED.read_text(), re.M | re.S)
    assert sorted(kind()) == sorted(section[1].splitlines())


def test_an_error_gives_its_code():
    with pytest.raises(jumar.DiagnosticError) as raised:
        jumar.load_op(ROOT / "examples/scale_add")("no tensor")
    assert (raised.value.code, str(raised.value).partition(":")[0]) == ("bad-argument", "error[bad-argument]")
