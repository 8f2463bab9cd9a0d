"""Golden cases: what a GPU kernel or a reference was given and left behind, replayed against a Triton kernel."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any


def record_golden(
    reference: Any,
    path: str | os.PathLike[str],
    *,
    adapt: Callable[[dict[str, Any]], dict[str, Any]] | None = None,
) -> Any:
    """Wraps `reference`, so that each call `wrapped[grid](...)` also adds a case to the `.pt` file at `path`.

    `reference` is a Triton kernel on any device, or a function with the kernel's parameters that fills the outputs in
    place. `adapt` turns its arguments, by name, into those of the kernel under test, where the two differ. A file that
    was at `path` is kept beside it, ending in `.bak`.
    """
    from jumar._golden.record import CaseFile, Recorder  # `import jumar` does not import PyTorch

    return Recorder(reference, CaseFile(Path(path)), adapt)
