"""`pytest --jumar-golden DIR`: a test for each kernel of the folder."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from jumar._golden.kernels import KernelFile, find_kernels
from jumar._golden.remote import Remote, remote_at
from jumar._golden.replay import replay
from jumar._input.errors import InputError
from jumar._runtime.session import current_session


def add_kernel_option(parser: pytest.Parser) -> None:
    """Call it once conftest.py is loaded: upstream's defines the same option, and a second one is an error."""
    if not hasattr(parser.parse_known_args([]), "kernel"):
        parser.getgroup("jumar").addoption("--kernel", action="append", metavar="NAME", help="Replay only this kernel.")


class GoldenTests:
    def __init__(self, root: Path, remote: str | None) -> None:
        self._root = root.absolute()
        self._address = remote

    def pytest_configure(self, config: pytest.Config) -> None:
        try:
            self._remote = remote_at(self._address)
            self._kernels = find_kernels(self._root, config.getoption("kernel") or ())
        except InputError as error:
            raise pytest.UsageError(f"jumar: {error}") from None
        named = [] if config.args_source != pytest.Config.ArgsSource.ARGS else config.args
        if not any(self._root.is_relative_to(Path(it.partition("::")[0]).absolute()) for it in named):
            config.args = [*named, str(self._root)]

    @pytest.hookimpl(tryfirst=True)
    def pytest_collect_directory(self, path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        """The folder's own test files are left out: upstream's would run every kernel again, from its bucket."""
        if path != self._root:
            return None
        return _Folder.from_parent(parent, path=path, kernels=self._kernels, remote=self._remote)


class _Folder(pytest.Directory):
    def __init__(self, *, kernels: list[KernelFile], remote: Remote | None, **rest: Any) -> None:
        super().__init__(**rest)
        self._kernels, self._remote = kernels, remote

    def collect(self) -> Iterator[pytest.Item]:
        for kernel in self._kernels:
            yield _Replay.from_parent(self, name=kernel.title, kernel=kernel, remote=self._remote)


class _Replay(pytest.Item):
    def __init__(self, *, kernel: KernelFile, remote: Remote | None, **rest: Any) -> None:
        super().__init__(**rest)
        self._kernel, self._remote = kernel, remote

    def runtest(self) -> None:
        result = replay(self._kernel, self._remote, current_session())
        if not result.passed:
            pytest.fail(result.describe(), pytrace=False)

    def reportinfo(self) -> tuple[Path, None, str]:
        return self._kernel.root / self._kernel.relative, None, self._kernel.title
