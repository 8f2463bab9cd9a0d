"""The optimiser of Ascend C operators: see docs/optimize.md."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from jumar._input.errors import InputError


@dataclass(frozen=True)
class Optimizer:
    _operator: str
    _base: str | os.PathLike[str] | None
    _cases: Path | None

    def optimize(self) -> tuple[dict[str, dict[str, str]], float, str]:
        """Runs the loop, and gives the best code as `{subfolder: {file: text}}`, its score, and where it is saved.

        Raises ValueError if the operator, the cases or a setting cannot be used, and RuntimeError, after saving the
        best so far, if the language model fails.
        """
        from jumar._optimize.loop import Job, Optimisation  # `import jumar` stays light
        from jumar._optimize.tree import PARTS
        from jumar._workers import open_pool

        try:
            optimisation = Optimisation(replace(Job.find(self._operator, self._base), cases=self._cases))
            with open_pool() as pool:
                report = optimisation.run(pool)
        except InputError as error:
            raise ValueError(str(error)) from None
        if report.error:
            raise RuntimeError(f"{report.error}. The best so far is in {report.output_dir}")
        code: dict[str, dict[str, str]] = {part: {} for part in PARTS}
        for path, text in optimisation.best.items():
            part, _, name = path.partition("/")
            if part in code:
                code[part][name] = text
        return code, report.best_score, report.output_dir


def create_optimizer(
    op_name: str,
    op_category: str,
    tiling_resource_base: str | os.PathLike[str] | None = None,
    *,
    cases: str | os.PathLike[str] | None = None,
) -> Optimizer:
    """What `jumar optimize` does, for the operator in `<tiling_resource_base>/<op_category>/<op_name>`.

    The base is TILING_RESOURCE_BASE unless it is given. `cases` is a case file. Call `optimize()` on the result.
    """
    return Optimizer(str(Path(op_category, op_name)), tiling_resource_base, None if cases is None else Path(cases))
