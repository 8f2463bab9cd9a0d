"""Where the reading starts, and what the function must return."""

import ast
from collections.abc import Callable, Sequence

from jumar._design.wrapper.reader import Reader
from jumar._design.wrapper.report import CALLED, IMPORTED, Report
from jumar._design.wrapper.values import PLAIN, UNKNOWN, Kind, Value


def _judge(reader: Reader, entry: Value, args: Sequence[Value]) -> None:
    returns = reader.run(entry, args, {})
    for node, value in returns:
        reader.as_tensor(value)
        if (
            reader.calls_kernel
            and not value.is_result
            and not (value.is_fresh and any(v.is_result for _, v in returns))
        ):
            reader.note(CALLED, node, "does not return a kernel's result")
    if not reader.calls_kernel or not returns:
        reader.note(
            CALLED, entry.node, "returns nothing" if reader.calls_kernel else "does not build a kernel and call it"
        )


def _checked(
    source: str, module_source: Callable[[str], str | None], judge: Callable[[Reader, ast.Module], None]
) -> Report:
    reader = Reader(module_source)
    try:
        judge(reader, ast.parse(source))
    except SyntaxError as error:
        reader.report = Report()
        reader.report.findings[IMPORTED].append(f"line {error.lineno}: {error.msg}")
    return reader.report


def check_wrapper(source: str, module_source: Callable[[str], str | None] = lambda _: None) -> Report:
    """Of `ModelNew.forward`, or else `Model.forward`."""

    def judge(reader: Reader, tree: ast.Module) -> None:
        scope = reader.module(tree)
        classes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}
        model = classes.get("ModelNew") or classes.get("Model")
        for method in (node for node in (model.body if model else []) if isinstance(node, ast.FunctionDef)):
            is_static = any(ast.unparse(each) == "staticmethod" for each in method.decorator_list)
            reader.attributes[method.name] = Value(Kind.FUNCTION, "static" * is_static, method, scope)
        if constructor := reader.attributes.get("__init__"):
            reader.unjudged(lambda: reader.run(constructor, [Value(Kind.SELF)], {}))
            # What it stores may be a weight or a number, however it was computed.
            reader.attributes = {
                name: UNKNOWN if value.kind in (Kind.COMPUTED, Kind.TENSOR) else value
                for name, value in reader.attributes.items()
            }
        if "forward" in reader.attributes and reader.attributes["forward"].kind is Kind.FUNCTION:
            _judge(reader, reader.attributes["forward"], [Value(Kind.SELF)])
        else:
            reader.report.findings[CALLED].append("there is no class `ModelNew` with a `forward`")
        if not reader.imports_builder:
            reader.report.findings[IMPORTED].append("nothing is imported from design.tile_level")

    return _checked(source, module_source, judge)


def host_fault(source: str, function: str) -> str:
    """What is wrong with a host function whose kernel's builder is in the same source; empty if nothing is."""

    def judge(reader: Reader, tree: ast.Module) -> None:
        entry = reader.module(tree).get(function, PLAIN)
        if entry.kind is Kind.FUNCTION:
            _judge(reader, entry, [])
        else:
            reader.report.findings[CALLED].append(f"there is no plain function `{function}`")

    report = _checked(source, lambda _: None, judge)
    return report.findings[IMPORTED][0] if report.failed == IMPORTED else report.fault
