"""From a function and examples of its arguments to kernels, and the host code that chooses among them."""

import contextlib
import dataclasses
import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from jumar import _core
from jumar._design import host
from jumar._design.capture import Capture, Sizes, capture
from jumar._design.errors import UnsupportedError
from jumar._design.graph import FLOATS
from jumar._input.errors import InputError
from jumar._runtime.session import current_session
from jumar._verify.cases import describe_all

Dialect = Literal["ascendc", "npuir"]

_PLACEHOLDER = "builder_of_this_plan"
_IMPORTS = "import tilelang\nimport tilelang.language as T\nimport torch\n"


@dataclass(frozen=True)
class Example:
    function: Callable[..., Any]
    signature: inspect.Signature
    arguments: Mapping[str, Any]  # all of them; tensors have no elements
    place: str

    @classmethod
    def of(cls, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any], place: str) -> "Example":
        signature = inspect.signature(getattr(function, "forward", function))
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise InputError(
                f"{place}: the inputs do not fit the parameters ({host.parameters(signature)}): {error}"
            ) from None
        bound.apply_defaults()
        given = {name: value for name, value in bound.arguments.items() if not (isinstance(value, dict) and not value)}
        bare = tree_map_only(torch.Tensor, lambda x: torch.empty(x.shape, dtype=x.dtype, device="meta"), given)
        return cls(function, signature, bare, place)

    @property
    def tensors(self) -> list[torch.Tensor]:
        return [leaf for leaf in tree_leaves(self.arguments) if isinstance(leaf, torch.Tensor)]

    def neighbours(self) -> Iterator["Example"]:
        """Calls like this one that may need another kernel: along any axis, with a switch or an option changed."""
        given, rank = self.arguments, max((tensor.dim() for tensor in self.tensors), default=0)
        axes = [name for name, value in given.items() if type(value) is int and re.search(r"(^|_)(dim|axis)\d?$", name)]
        calls = [given, *({**given, name: axis} for name in axes for axis in range(-rank, rank))]
        switches = [name for name, value in given.items() if isinstance(value, bool)]
        defaults = {
            name: each.default for name, each in self.signature.parameters.items() if each.default is not each.empty
        }
        plainer = [{**given, name: default} for name, default in defaults.items()]
        for arguments in (
            *calls[1:],
            *plainer,
            {**given, **defaults},
            *({**call, name: not call[name]} for name in switches for call in calls),
        ):
            yield dataclasses.replace(self, arguments=arguments)

    def capture(self, own: torch.dtype | None, dtype: torch.dtype | None, attempts: Sequence[Sizes]) -> Capture:
        def call(stand_ins: Mapping[str, Any]) -> Any:
            bound = inspect.BoundArguments(self.signature, dict(stand_ins))
            return (self.function if callable(self.function) else self.function.forward)(*bound.args, **bound.kwargs)

        for sizes in attempts:
            try:
                return capture(self.function, self.arguments, call, own, dtype, sizes)
            except Exception as error:  # some of PyTorch takes only plain numbers
                failure = error
        if isinstance(failure, UnsupportedError):
            raise failure
        reason = f"{type(failure).__name__}: {str(failure).partition(chr(10))[0]}"
        shown = describe_all(list(self.arguments.items()))
        raise InputError(f"{self.place}: the model fails on ({shown}): {reason}") from failure


@dataclass
class Design:
    """A kernel for each structure that the examples have. Sizes, float dtypes and most numbers are parameters."""

    name: str
    dialect: Dialect = "ascendc"
    tile: Sequence[int] = ()
    plans: dict[str, _core.Plan] = field(default_factory=dict)  # by the builder's name
    branches: list[host.Branch] = field(default_factory=list)

    def serve(self, examples: Sequence[Example]) -> None:
        """The largest example of each structure is the one that its tiles are chosen for."""
        by_size = sorted(examples, key=lambda each: -sum(tensor.numel() for tensor in each.tensors))
        for example in [each for each in by_size if self._add(each, is_required=True)]:
            for other in example.neighbours():
                with contextlib.suppress(InputError, UnsupportedError):
                    self._add(other, is_required=False)

    def _add(self, example: Example, is_required: bool) -> bool:
        """Whether it took a new trace."""
        is_empty = any(not tensor.numel() for tensor in example.tensors)
        names = {"torch": torch, "self": example.function, **example.arguments}

        def serving() -> list[host.Branch]:
            return [each for each in self.branches if (each.rank == host.FOR_EMPTY) == is_empty and each.takes(names)]

        if is_new := not serving():
            self._trace(example, "open", is_required)
        if any(1 in tensor.shape for tensor in example.tensors) and all(each.minds_ones for each in serving()):
            self._trace(example, "open but 1", is_required=False)
        return is_new

    def _trace(self, example: Example, sizes: Sizes, is_required: bool) -> None:
        weights = example.function.parameters() if isinstance(example.function, torch.nn.Module) else ()
        own = next((tensor.dtype for tensor in (*example.tensors, *weights) if tensor.dtype in FLOATS), None)
        # Traced as float16, a result that follows the input's dtype can be told from one that is always float32.
        missing: list[Any] = list(FLOATS) if own else [None]
        while missing:
            dtype = missing.pop(0)
            try:
                found = example.capture(own, dtype, [sizes, "fixed"] if is_required and dtype == own else [sizes])
            except (InputError, UnsupportedError):
                if dtype == own and sizes == "open":
                    raise
                continue
            if sizes == "open but 1" and not found.has_fixed_ones:
                return
            self._plan(found, example)
            served = found.conditions.get(f"{found.dtype_of}.dtype", ())
            missing = [other for other in missing if found.dtype_of and str(other) not in served]

    def _plan(self, found: Capture, example: Example) -> None:
        if found.sorts and self.dialect == "npuir":
            raise UnsupportedError("sort", "the NPUIR dialect has no call for it")
        plan, builder = None, ""
        if found.graph.outputs:
            plan = found.graph.plan(_PLACEHOLDER, current_session().chip, self.dialect == "npuir", list(self.tile))
            fresh = f"{self.name}_kernel" + (f"_{len(self.plans) + 1}" if self.plans else "")
            builder = next((name for name, other in self.plans.items() if other.tile_level == plan.tile_level), fresh)
            self.plans[builder] = plan
        body = host.body(found, plan, builder, example.signature.parameters)
        rank = host.FOR_EMPTY if found.has_empty_input else host.FOR_ONES if found.has_fixed_ones else host.GENERAL
        host.add_branch(
            self.branches, host.Branch(found.conditions, body, rank, found.minds_ones and not found.has_fixed_ones)
        )

    def kernels(self, level: Literal["block_level", "tile_level"]) -> str:
        """A module with the builders."""
        builders = "".join(
            f"\n\n{getattr(plan, level).replace(_PLACEHOLDER, name)}" for name, plan in self.plans.items()
        )
        return f"{_IMPORTS}\n{_core.plan_preamble(builders, current_session().chip, self.dialect == 'npuir')}{builders}"

    def dispatch(self, indent: str) -> str:
        """The body of a function with the parameters of the original."""
        return host.dispatch(self.branches, indent)


def plan_function(
    function: Callable[..., Any],
    examples: Sequence[Sequence[Any]],
    *,
    name: str,
    dialect: Dialect = "ascendc",
    tile: Sequence[int] = (),
) -> str:
    """A module that ends with the function `name`, which computes `function` in one launch.

    `examples` are lists of arguments. `tile` bounds the tiles: (columns,), (rows, columns) or (m, n, k). Raises
    UnsupportedError, or InputError if `function` itself fails.
    """
    calls = [Example.of(function, example, {}, f"example {number}") for number, example in enumerate(examples, 1)]
    design = Design(name, dialect, tile)
    design.serve(calls)
    header = f"def {name}({host.parameters(calls[0].signature)}):"
    return f"{design.kernels('tile_level')}\n\n{header}\n{design.dispatch('    ')}"
