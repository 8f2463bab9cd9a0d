"""The `kernels` folder: `<group>/<name>.py` for each kernel, and the `.pt` files that are kept locally."""

import difflib
import importlib
import importlib.machinery
import importlib.util
import re
import sys
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jumar._input.errors import InputError


@dataclass(frozen=True)
class KernelFile:
    root: Path
    relative: Path
    has_namesake: bool  # in another group

    @property
    def name(self) -> str:
        return self.relative.stem

    @property
    def title(self) -> str:
        return self.relative.with_suffix("").as_posix()

    @property
    def key(self) -> str:
        """Where its cases are, below the remote's address."""
        return f"{self.relative.parts[0]}_pt/{self.name}.pt"

    @property
    def local_path(self) -> Path:
        """Where its cases are, or belong, on this machine."""
        shared, own = self.root / f"{self.name}.pt", self.root / self.key
        if self.has_namesake and shared.exists() and not own.exists():
            raise InputError(
                f"two groups have a `{self.name}`, so {shared} may be for either: move this one's to {own}"
            )
        return own if self.has_namesake or (own.exists() and not shared.exists()) else shared

    def defines(self, function: str) -> bool:
        """Whether that is its entry point. It reads the file without running it."""
        source = (self.root / self.relative).read_text(encoding="utf-8", errors="replace")
        return self._entry_among(re.findall(r"^def (\w+)", source, re.MULTILINE)) == function

    def _entry_among(self, names: Collection[str]) -> str | None:
        return self.name if self.name in names else min((it for it in names if it.endswith("_kernel")), default=None)

    def entry_point(self) -> Any:
        # Under a package of its own, since a group is often named after a real one, such as `vllm`.
        package = f"_jumar_kernels_{abs(hash(self.root.resolve()))}"
        if package not in sys.modules:
            spec = importlib.machinery.ModuleSpec(package, None, is_package=True)
            spec.submodule_search_locations = [str(self.root.resolve())]
            sys.modules[package] = importlib.util.module_from_spec(spec)
            sys.path.append(str(self.root.resolve()))
        module = importlib.import_module(".".join([package, *self.relative.with_suffix("").parts]))
        if name := self._entry_among(vars(module)):
            return getattr(module, name)
        raise InputError(f"{self.root / self.relative} has no `{self.name}`, and no name that ends in `_kernel`")


def find_kernels(root: Path, wanted: Sequence[str] = ()) -> list[KernelFile]:
    """In the order of their names. Each of `wanted` is a name, or `group/name`."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder: give the `kernels` folder, which holds `<group>/<name>.py`")
    paths = [path.relative_to(root) for path in root.glob("*/**/*.py") if path.is_file()]
    paths = [path for path in paths if path.name != "__init__.py" and not any(p.startswith(".") for p in path.parts)]
    counts = Counter(path.stem for path in paths)
    kernels = [KernelFile(root, path, counts[path.stem] > 1) for path in sorted(paths, key=lambda it: (it.stem, it))]
    if not kernels:
        raise InputError(
            f"{root} has no kernel: each is a file `<group>/<name>.py`, and those directly in it do not count"
        )
    for name in wanted:
        if not any(name in (kernel.name, kernel.title) for kernel in kernels):
            close = difflib.get_close_matches(name, counts, 1) or sorted(counts)[:8]
            raise InputError(f"{root} has no kernel `{name}`: it has {', '.join(f'`{it}`' for it in close)}")
    return [kernel for kernel in kernels if not wanted or {kernel.name, kernel.title} & set(wanted)]
