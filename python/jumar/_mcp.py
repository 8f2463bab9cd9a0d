"""Jumar's commands as tools for a coding assistant. Each call has its own process, so no kernel ends the server."""

import asyncio
import contextlib
import json
import os
import signal
import sys
import tempfile
from pathlib import Path
from typing import Any, Literal

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

import jumar

_MOST_OUTPUT = 8000  # characters, from the end
_MOST_LAUNCHES = 50
_USAGE = 2

server = MCPServer(
    "jumar",
    version=jumar.__version__,
    instructions="Runs, checks and tunes Ascend kernels on a virtual NPU. Give absolute paths. Times are estimates.",
)


async def _jumar(*words: str) -> tuple[int, str, str]:
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "jumar", *words),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        start_new_session=True,
    )
    try:
        printed, complained = (it.decode(errors="replace") for it in await process.communicate())
    except asyncio.CancelledError:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
        raise
    return process.returncode or 0, printed, complained[-_MOST_OUTPUT:]


def _options(**given: str | int | bool | None) -> list[str]:
    named = {f"--{name.replace('_', '-')}": value for name, value in given.items() if value is not None}
    return [name if value is True else f"{name}={value}" for name, value in named.items() if value is not False]


async def _result(command: list[str], *operands: str, **options: str | int | bool | None) -> dict[str, Any]:
    status, printed, complained = await _jumar(*command, "--json", *_options(**options), "--", *operands)
    if status == _USAGE or not printed.startswith("{"):
        raise ToolError(complained or f"jumar ended with status {status}")
    return {**json.loads(printed), "exit_status": status, "stderr": complained}


@server.tool()
async def run(file: str, args: list[str] | None = None, soc: str | None = None, strict: bool = False) -> dict[str, Any]:
    """Run a TileLang or Triton script, or an Ascend C program. Gives every hazard with its source line, and times."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        options = _options(report=str(report), soc=soc, strict=strict)
        status, printed, complained = await _jumar("run", *options, "--", file, *(args or ()))
        if not report.exists():
            raise ToolError(complained)
        found = json.loads(report.read_text(encoding="utf-8"))
    launches = {"launches": found["launches"][:_MOST_LAUNCHES], "launch_count": len(found["launches"])}
    return {**found, **launches, "exit_status": status, "stdout": printed[-_MOST_OUTPUT:], "stderr": complained}


@server.tool()
async def profile(
    file: str, output: str, args: list[str] | None = None, soc: str | None = None, timing_only: bool = False
) -> dict[str, Any]:
    """Say where a script's kernels spend their time: bottlenecks, source lines, what to try. `output` gets a page."""
    return await _result(["profile"], file, *(args or ()), output=output, soc=soc, timing_only=timing_only)


@server.tool()
async def design(folder: str, check: bool = True) -> dict[str, Any]:
    """Write one fused TileLang kernel for the PyTorch `model.py` in a folder, and compare the two."""
    return await _result(["design"], folder, check=check)


@server.tool()
async def develop(
    design: str,
    review: str,
    mode: Literal["first_impl", "retry_impl", "precision_fix"] = "first_impl",
    attempt: int = 1,
    max_attempts: int = 1,
) -> dict[str, Any]:
    """Write or repair `{op}.py` from DESIGN.md and a passing REVIEW.md, test it, and give the verdict."""
    return await _result(
        ["develop"], design=design, review=review, mode=mode, attempt=attempt, max_attempts=max_attempts
    )


@server.tool()
async def verify(path: str, model: str | None = None, cases: str | None = None) -> dict[str, Any]:
    """Give the verdict on an `{op}.py`, or on an Ascend C operator's folder against a PyTorch `model` file."""
    return await _result(["verify"], path, model=model, cases=cases)


@server.tool()
async def passes(question: str) -> dict[str, Any]:
    """Explain the compiler's pipeline, how two passes relate, or where a new one belongs. English or Chinese."""
    return await _result(["passes"], *question.split())


@server.tool()
async def optimize(operator: str, base: str, cases: str | None = None) -> dict[str, Any]:
    """Make a faster copy of the Ascend C operator `base`/`operator`, with the same values and no new hazard."""
    return await _result(["optimize"], operator, base=base, cases=cases)


@server.tool()
async def golden_test(folder: str, kernel: str | None = None, remote: str | None = None) -> dict[str, Any]:
    """Replay the recorded `.pt` cases of a `kernels` folder against its Triton kernels."""
    return await _result(["golden", "test"], folder, kernel=kernel, remote=remote)
