"""PyTorch's operations in the planner's primitives. Whatever has no rule goes through PyTorch's own decomposition."""

from jumar._design.rules import convolutions, indexing, layout, pointwise, products, reductions, windows  # noqa: F401
from jumar._design.rules.table import FUNCTIONS, OPERATORS, VIEWS

__all__ = ["FUNCTIONS", "OPERATORS", "VIEWS"]
