"""`jumar verify FILE`: a test for each row of the table of verdicts."""

import json

import pytest
from jumar._cli.app import app
from typer.testing import CliRunner

OPERATOR = """
import argparse
import tilelang
import tilelang.language as T
import torch

pass_configs = {tilelang.PassConfigKey.TL_ASCEND_AUTO_SYNC: True}


@tilelang.jit(out_idx=[1], pass_configs=pass_configs)
def doubling(N, block=64):
    @T.prim_func
    def main(X: T.Tensor((N,), "float32"), Y: T.Tensor((N,), "float32")):
        with T.Kernel(N // block, is_npu=True) as (cid, vid):
            x = T.alloc_ub((block // 2,), "float32")
            T.copy(X[cid * block + vid * block // 2], x)
            T.tile.add(x, x, x)
            T.copy(x, Y[cid * block + vid * block // 2])

    return main


def check(level, n):
    x = torch.randn(n)
    got = doubling(n)(x.npu()).cpu()
    torch.testing.assert_close(got, 2 * x)
    print(f"[{level}] PASS: shape={n}")


def run_L0():
    check("L0", 64)
    check("L0", 128)


def run_L1():
    check("L1", 192)


def run_L2():
    try:
        doubling(64)(torch.ones(64).int().npu())
    except Exception:
        print("[L2] WARN: int32")


parser = argparse.ArgumentParser()
parser.add_argument("--level", choices=["L0", "all"], default="L0")
run_L0()
if parser.parse_args().level == "all":
    run_L1()
    run_L2()
"""
SWALLOWED = 'try:\n        check("L1", 192)\n    except Exception:\n        print("[L1] PASS")'


def changed(*changes):
    text = OPERATOR
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return text


def verify(folder, text, *options):
    (folder / "double.py").write_text(text)
    return CliRunner().invoke(app, ["verify", str(folder / "double.py"), *options], catch_exceptions=False)


def test_a_pass_is_reported_in_the_stage_results_form(tmp_path):
    folder = tmp_path / "examples/my_ops/double"
    folder.mkdir(parents=True)
    result = verify(folder, OPERATOR, "--report", str(tmp_path / "report.json"))
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout == (
        "## Stage Result\n- stage: 3\n- mode: verify\n- project: my_ops\n- operator: double\n"
        "- output: examples/my_ops/double/double.py\n- verdict: [PRECISION_PASS]\n- test_results:\n"
        "  - L0: pass (2 cases)\n  - L1: pass (1 cases)\n  - L2: warn (1 cases, 不阻塞)\n  - Boundary: not run\n"
        "- max_diff: 0\n- design_error_summary:\n- skills_consulted: none\n"
        "- summary: 3 blocking cases pass with no hazard, on the virtual NPU.\n- issues: [L2] WARN: int32\n"
    )
    assert len(json.loads((tmp_path / "report.json").read_text())["launches"]) == 3


@pytest.mark.parametrize(
    ("changes", "status", "verdict", "words"),
    [
        ([("add(x, x, x)", "mul(x, x, x)")], 1, "PRECISION_FAIL", "not close"),
        ([("2 * x", "2 * x + (n > 150)"), ('check("L1", 192)', SWALLOWED)], 1, "PRECISION_FAIL", "L1 does not agree"),
        ([("tile.add", "tile.twice")], 3, "DESIGN_ERROR", "error[unknown-api]"),
        ([("pass_configs = ", "tilelang.warm_up()\npass_configs = ")], 3, "DESIGN_ERROR", "warm_up"),
        ([("block=64", "block=1 << 18"), ("N // block", "1")], 3, "DESIGN_ERROR", "error[capacity]"),
        ([("T.tile.add(x, x, x)", 'T.copy(x, T.alloc_L0C((32,), "float32"))')], 3, "DESIGN_ERROR", "illegal-path"),
        ([("T.tile.add(x, x, x)", "del x")], 4, "RUNTIME_FAIL", "error[unsupported-python]"),
        ([("2 * x", "2 * y")], 4, "RUNTIME_FAIL", "NameError"),
        ([("import torch\n", "import torch\nimport torch_npu.missing\n")], 4, "RUNTIME_FAIL", "check the environment"),
        ([('    check("L0", 128)', "    import os; os.abort()")], 4, "RUNTIME_FAIL", "killed by SIGABRT"),
        ([("doubling(n)(x.npu()).cpu()", "2 * x")], 4, "RUNTIME_FAIL", "no kernel was launched"),
        (
            [("torch.testing.assert_close", "id(got), slice"), ("print(f", "(f")],
            4,
            "RUNTIME_FAIL",
            "no case was compared",
        ),
    ],
)
def test_each_failure_gets_its_verdict(tmp_path, changes, status, verdict, words):
    result = verify(tmp_path, changed(*changes), "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["verdict"], words in report["summary"]) == (status, verdict, True), report
    assert bool(report["design_error_summary"]) == (verdict == "DESIGN_ERROR")


def test_a_hazard_is_never_a_pass_though_the_values_agree(tmp_path):
    result = verify(tmp_path, changed((": True", ": False")), "--hazards", "warn", "--level", "L0")
    assert (result.exit_code, "- verdict: RUNTIME_FAIL" in result.stdout) == (4, True)
    assert "error[race]" in result.stderr and "double.py:17" in result.stderr


def test_cases_are_counted_from_comparisons_and_levels_may_be_in_lower_case(tmp_path):
    text = changed(
        ("print(f", "(f"), ('print("[L2] WARN: int32")', "pass"), ('"L0", "all"', '"l0", "all"'), ('"L0"', '"l0"')
    )
    levels = json.loads(verify(tmp_path, text, "--json", "--level", "L0").stdout)["test_results"]
    assert [(it["result"], it["cases"]) for it in levels.values()] == [("pass", 2), *[("not run", 0)] * 3]


@pytest.mark.parametrize("options", [["--hazards", "off"], ["--level", "L7"], ["--level", "boundary"], ["--atol", "1"]])
def test_wrong_usage_runs_nothing(tmp_path, options):
    assert verify(tmp_path, OPERATOR, *options).exit_code == 2
