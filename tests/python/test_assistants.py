"""`jumar mcp` through the real client, and `jumar doctor`."""

import asyncio
import json
import os
import re
import sys
from pathlib import Path

from golden_folder import add_kernel, record
from jumar._cli.app import app
from scripts_in_process import ROOT
from typer.testing import CliRunner

TOOLS = {"run", "profile", "design", "develop", "verify", "passes", "optimize", "golden_test"}


def test_the_client_lists_the_tools_and_calls_each(tmp_path):
    from mcp import Client, StdioServerParameters

    add_kernel(tmp_path)
    record(tmp_path / "scale.pt")
    absent = str(tmp_path / "absent 文件")
    calls = {
        "run": {"file": str(ROOT / "examples/missing_flag.py")},
        "profile": {"file": str(ROOT / "examples/add.py"), "output": str(tmp_path / "out")},
        "passes": {"question": "where does a new sync optimisation pass go?"},
        "golden_test": {"folder": str(tmp_path), "kernel": "scale"},
        "design": {"folder": absent},
        "develop": {"design": absent, "review": absent, "max_attempts": 2},
        "verify": {"path": f"{absent}.py"},
        "optimize": {"operator": "math/abs", "base": absent},
    }

    async def session():
        command = str(Path(sys.executable).with_name("jumar"))
        async with Client(StdioServerParameters(command=command, args=["mcp"], env=dict(os.environ))) as client:
            assert {tool.name for tool in (await client.list_tools()).tools} == TOOLS == calls.keys()
            return {name: await client.call_tool(name, arguments) for name, arguments in calls.items()}

    results = asyncio.run(session())
    ran = results["run"].structured_content
    assert (ran["exit_status"], ran["diagnostics"][0]["code"]) == (3, "race")
    assert results["profile"].structured_content["launches"][0]["bottlenecks"]
    assert "insert_sync" in str(results["passes"].structured_content)
    assert results["golden_test"].structured_content["passed"]
    for name in ("design", "develop", "verify", "optimize"):
        assert (results[name].is_error, "absent 文件" in results[name].content[0].text) == (True, True), results[name]


def test_the_doctor_finds_this_machine_sound_and_names_a_missing_compiler(monkeypatch):
    result = CliRunner().invoke(app, ["doctor", "--json"])
    findings = json.loads(result.stdout)["findings"]
    assert (result.exit_code, [it["what"] for it in findings if not it["found"] and it["what"] != "bubblewrap"]) == (
        0,
        [],
    )
    monkeypatch.setenv("CXX", "no-such-compiler")
    result = CliRunner().invoke(app, ["doctor"])
    assert result.exit_code == 1
    assert re.search("MISSING a C.. compiler: .*no-such-compiler.*install g", result.stdout)
