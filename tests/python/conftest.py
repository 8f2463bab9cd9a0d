"""Activates Jumar, and gives every test a session of its own.

    def test_race(new_session):
        session = new_session(hazards="warn")  # any option of `jumar run`; in force until the test ends
        kernel(x)
        assert [d.code for d in session.diagnostics] == ["race"]

`session` is the one that a test starts with. It has the default options, so an error raises `jumar.DiagnosticError`,
whose `args[0]` is the diagnostic. A kernel made earlier is compiled again for the session that it is called in.
"""

import contextlib
import functools
import os
import types
from pathlib import Path

import jumar
import pytest
import torch
from jumar._runtime.options import Options
from jumar._runtime.session import Session, using
from programs import run_program

os.environ.setdefault("JUMAR_CACHE_DIR", str(Path(__file__).parents[2] / "build" / "cache"))
for service in ("LLM_BASE_URL", "LLM_API_KEY", "LLM_MODEL", "JUMAR_GOLDEN_REMOTE"):  # tests start their own
    os.environ.pop(service, None)
jumar.activate()


@pytest.fixture
def new_session():
    with contextlib.ExitStack() as stack:
        yield lambda **options: stack.enter_context(using(Session(Options(**options))))


@pytest.fixture(autouse=True)
def session(new_session):
    torch.default_generator.manual_seed(0)
    yield new_session()
    torch.set_default_device(None)


@pytest.fixture
def jumar_run(tmp_path, capfd):
    return functools.partial(run_program, tmp_path / "report.json", capfd)


@pytest.fixture
def triton_module(tmp_path):
    """Runs source text as a file, which a kernel needs, and gives its names."""

    def load(source):
        path, names = tmp_path / f"kernels_{len(list(tmp_path.iterdir()))}.py", {}
        path.write_text(source)
        exec(compile(source, path, "exec"), names)
        return types.SimpleNamespace(**names)

    return load
