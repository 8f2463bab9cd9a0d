"""Sizes and numbers that stay open while a model is traced, and the Python that gives them when it is called."""

import ast
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import sympy  # type: ignore[import-untyped]
import torch
from torch._dynamo.source import ConstantSource
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv

from jumar._design.errors import UnsupportedError

Size = Any  # an int or a torch.SymInt
Kind = Literal["extent", "argument", "setting"]

# Unlike Python's own, these leave the result open.
smaller: Any = torch.sym_min
larger: Any = torch.sym_max
truncated: Any = torch.sym_int

_FORMATS = {
    **dict.fromkeys(("FloorDiv", "CleanDiv"), "{} // {}"),
    **dict.fromkeys(("Mod", "PythonMod"), "{} % {}"),
    **dict.fromkeys(("Pow", "PowByNatural", "FloatPow"), "{} ** {}"),
    **dict.fromkeys(("FloatTrueDiv", "IntTrueDiv"), "{} / {}"),
    **dict.fromkeys(("FloorToInt", "floor"), "int({} // 1)"),
    **dict.fromkeys(("CeilToInt", "ceiling"), "-int(-{} // 1)"),
    **{"TruncToInt": "int({})", "RoundToInt": "round({})", "ToFloat": "float({})", "Abs": "abs({})", "Not": "not {}"},
    **{"OpaqueUnaryFn_sqrt": "{} ** 0.5", "Equality": "{} == {}", "Unequality": "{} != {}", "Identity": "{}"},
    **{"StrictLessThan": "{} < {}", "LessThan": "{} <= {}", "StrictGreaterThan": "{} > {}", "GreaterThan": "{} >= {}"},
}
_JOINERS = {"Mul": " * ", "And": " and ", "Or": " or "}


@dataclass
class Origin:
    text: str  # Python, in terms of the arguments and `self`
    name: str  # for a kernel's parameter; empty if any will do
    kind: Kind
    hint: int | float
    is_extent: bool = False


def hint(size: Any) -> Any:
    """Its value in the example, without making the trace depend on that."""
    return size.node.hint if isinstance(size, torch.SymInt | torch.SymFloat) else size


def is_fixed_at(size: Any, value: float) -> bool:
    """Whether it is `value` in every call that the trace serves."""
    return bool((size.node.expr if isinstance(size, torch.SymInt | torch.SymFloat) else size) == value)


def literal(value: Any) -> str:
    return f'float("{value}")' if isinstance(value, float) and not math.isfinite(value) else repr(value)


@functools.cache
def tidy(text: str) -> str:
    return ast.unparse(ast.parse(text))


class Symbols:
    """PyTorch's shape environment notes each comparison that the trace depends on."""

    def __init__(self, fixes_ones: bool) -> None:
        self.fixes_ones = fixes_ones
        self.minds_ones = self.has_fixed_ones = False
        self._environment = ShapeEnv(duck_shape=False, specialize_zero_one=False)
        self.origins: dict[Any, Origin] = {}
        self._derived: dict[Any, Size] = {}
        self._factored: dict[Any, Any] = {}

    def new(self, value: int | float, text: str, name: str, kind: Kind) -> Any:
        source = ConstantSource(f"s{len(self.origins)}")
        positive = True if kind == "extent" else None
        symbol = self._environment.create_symbol(value, source, DimDynamic.DYNAMIC, None, positive, True)
        self.origins[symbol] = Origin(text, name, kind, value, kind == "extent")
        if isinstance(value, float):
            return self._environment.create_symfloatnode(symbol, hint=value)
        return self._environment.create_symintnode(symbol, hint=value)

    def extent(self, size: Size, name: str = "") -> Size:
        """The same number as a product of symbols, which is the only form of size that the planner takes."""
        if not isinstance(size, torch.SymInt):
            return size
        expression = size.node.expr
        if expression.is_number or hint(size) <= 0:
            return int(size)
        if not all(part.as_base_exp()[0].is_Atom for part in sympy.Mul.make_args(expression)):
            if expression not in self._derived:
                self._derived[expression] = self.new(hint(size), f"({self.text(expression)})", name, "extent")
            return self._derived[expression]
        for symbol in expression.free_symbols:
            self.origins[symbol].is_extent = True
            if expression.is_Symbol:
                self.origins[symbol].name = self.origins[symbol].name or name
        return size

    def quotient(self, whole: Size, part: Size, name: str = "") -> Size:
        """`whole / part`, which must be exact. From here on, a symbol that had no such factor is their product."""
        if hint(part) == 0 or hint(whole) % hint(part):
            raise RuntimeError(f"{hint(whole)} is not a multiple of {hint(part)}")
        ratio = self.resolved(whole) / self.resolved(part)
        above, below = ratio.as_numer_denom()
        if ratio.is_Integer:
            return int(ratio)
        if below == 1:
            return self.extent(self._environment.create_symintnode(ratio, hint=hint(whole) // hint(part)), name)
        bool(whole % part == 0)
        result = self.new(hint(whole) // hint(part), f"({self.text(above)} // ({self.text(below)}))", name, "extent")
        if above.is_Symbol:
            self._factored[above] = below * result.node.expr
        return result

    def drop_trailing_ones(self, shape: Sequence[Size]) -> None:
        """Where a last axis that happens to be 1 would have a general kernel move each element on its own."""
        for size in reversed(shape):
            if not is_fixed_at(size, 1):
                self.minds_ones = True
                if not (self.fixes_ones and hint(size) == 1 and size == 1):
                    return
                self.has_fixed_ones = True

    def keep_natural(self, symbol: Any) -> None:
        """Makes the trace assume that an argument is not negative, or else that it is what it is now."""
        value = self._environment.create_symintnode(symbol, hint=self.origins[symbol].hint)
        if not value >= 0:
            int(value)

    def settled(self, size: Size) -> Size:
        """A module's settings become constants of the kernel; the arguments of a call stay open."""
        free = size.node.expr.free_symbols if isinstance(size, torch.SymInt) else ()
        return size if any(self.origins[symbol].kind != "setting" for symbol in free) else int(size)

    def resolved(self, value: Any) -> Any:
        """As a SymPy expression, with all that the trace has found out so far."""
        expression = value.node.expr if isinstance(value, torch.SymInt | torch.SymFloat) else sympy.sympify(value)
        for symbol, factors in self._factored.items():
            if (own := self._environment.replace(symbol)).is_Symbol and not self._environment.replace(factors).has(own):
                expression = expression.xreplace({own: self._environment.replace(factors)})
        return expression

    def text(self, expression: Any) -> str:
        """Python for it, in brackets unless it needs none as an operand."""
        if expression.is_Symbol:
            return self.origins[expression].text
        if expression.is_number:
            return f"({int(expression) if expression.is_Integer else literal(float(expression))})"
        kind = type(expression).__name__
        if kind == "Add":
            terms = sorted(expression.args, key=lambda term: (term.could_extract_minus_sign(), term.is_number))
            signed = [f"- {self.text(-t)}" if t.could_extract_minus_sign() else f"+ {self.text(t)}" for t in terms]
            return f"({' '.join(signed).removeprefix('+ ')})"
        parts = [self.text(arg) for arg in expression.args]
        if kind in ("Min", "Max"):
            return f"{kind.lower()}({', '.join(parts)})"
        if kind not in _FORMATS and kind not in _JOINERS:
            raise UnsupportedError(kind, "a size is computed with it")
        return f"({_JOINERS[kind].join(sorted(parts)) if kind in _JOINERS else _FORMATS[kind].format(*parts)})"

    def python(self, value: Any) -> str:
        is_open = isinstance(value, torch.SymInt | torch.SymFloat)
        return tidy(self.text(value.node.expr if is_open else sympy.sympify(value)))

    def guards(self) -> list[tuple[str, str | None]]:
        """What the trace has assumed: an expression and the constant that it equals, or just a condition."""
        found: list[tuple[str, str | None]] = []
        for guard in self._environment.guards:
            test = guard.expr
            if isinstance(test, sympy.Eq) and test.rhs.is_number:
                found.append((self.python(test.lhs), self.python(test.rhs)))
            elif isinstance(test, sympy.Eq):
                found.append((" == ".join(sorted(map(self.python, test.args))), None))
            else:
                found.append((self.python(test), None))
        return found
