"""`jumar verify DIR`."""

import json
import shutil

import pytest
from jumar._cli.app import app
from test_operators import OPERATORS, SCALE_ADD, edited_copy
from typer.testing import CliRunner

MODEL = SCALE_ADD / "model.py"
KERNEL = "op_kernel/scale_add.cpp"


def tensor(name, *shape, dtype="float32"):
    return {"name": name, "type": "tensor", "dtype": dtype, "shape": shape}


@pytest.fixture
def verify(tmp_path):
    """Gives the exit status and the JSON. `model` is the body of the class."""

    def run(*cases, folder=SCALE_ADD, model=None, options=()):
        (tmp_path / "cases.json").write_text("\n".join(json.dumps({"inputs": inputs}) for inputs in cases))
        (tmp_path / "model.py").write_text(f"import torch, torch_npu\nclass Model(torch.nn.Module):\n    {model}\n")
        files = ["--model", tmp_path / "model.py" if model else MODEL, "--cases", tmp_path / "cases.json"]
        result = CliRunner().invoke(app, list(map(str, ["verify", folder, *files, "--json", *options])))
        return result.exit_code, json.loads(result.stdout)

    return run


BOTH = [tensor("x", 3, 4099), tensor("y", 3, 4099)]


def test_the_example_passes_on_the_cases_beside_its_model(tmp_path):
    arguments = ["verify", SCALE_ADD, "--model", MODEL, "--report", tmp_path / "report.json"]
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == 0
    assert result.stdout.splitlines()[-1] == "[PRECISION_PASS] 3 of 3 cases pass, max_diff 0"
    assert len(json.loads((tmp_path / "report.json").read_text())["launches"]) == 3


def test_a_mismatch_names_the_case_the_output_the_count_and_the_worst_element(verify):
    model = "def forward(self, x, y):\n        print('noise'); z = x + y; z[2:, 7] += 1; z[2:, 9] += 3; return z"
    status, result = verify([tensor("x", 1, 16), tensor("y", 1, 16)], BOTH, model=model)
    assert (status, result["verdict"], result["summary"]) == (1, "PRECISION_FAIL", "1 of 2 cases pass")
    assert result["max_diff"] == pytest.approx(3)
    (output,) = result["cases"][1]["outputs"]
    assert (output["output"], output["wrong"], output["worst"]) == ("z", 2, [2, 9])
    assert result["cases"][1]["place"].endswith("cases.json:2")
    assert verify(BOTH, model=model, options=["--atol", "4"])[0] == 0


def test_names_that_the_operator_lacks_go_in_order(verify):
    scale = {"name": "scale", "type": "attr", "dtype": "float", "value": 3}
    model = "def forward(self, a, b, scale): return a * scale + b"
    status, result = verify([tensor("a", 9), tensor("b", 9), scale], model=model)
    assert (status, result["cases"][0]["remarks"]) == (0, ["`scale` is passed as `alpha`"])


def test_the_model_shapes_outputs_that_the_operator_does_not_infer(verify):
    model = "def forward(self, x): return (x * x).sum(0)"
    assert verify([tensor("x", 5, 64)], folder=OPERATORS / "column_sum", model=model)[0] == 0


@pytest.mark.parametrize("hazards", ["error", "warn"])
def test_a_hazard_is_never_a_pass(verify, tmp_path, hazards):
    folder = shutil.copytree(SCALE_ADD, tmp_path / "op")
    (folder / "CMakeLists.txt").write_text("add_ops_compile_options(OPTIONS --cce-auto-sync=off)")
    status, result = verify(BOTH, BOTH, folder=folder, options=["--hazards", hazards])
    assert (status, result["verdict"]) == (4, "RUNTIME_FAIL")
    assert [case["diagnostic"]["code"] for case in result["cases"]] == ["race", "race"]


def test_unwritten_zeros_are_no_pass(verify, tmp_path):
    folder = edited_copy(SCALE_ADD, tmp_path / "op", KERNEL, "TILING_KEY_IS(0)", "TILING_KEY_IS(7)")
    status, result = verify([tensor("x", 9)], folder=folder, model="def forward(self, x): return x * 0")
    assert (status, result["cases"][0]["diagnostic"]["code"]) == (4, "unwritten-output")


def test_a_failed_tiling_and_a_fault_of_the_design(verify):
    assert verify([tensor("x", 3, 4), tensor("y", 4)])[0] == 4
    status, result = verify([tensor("x", 9, dtype="int8")], BOTH)
    assert (status, result["verdict"], result["summary"]) == (3, "DESIGN_ERROR", "1 of 2 cases pass")


@pytest.mark.parametrize(
    ("cases", "model", "options", "words"),
    [
        ([], None, [], "has no cases"),
        ([[tensor("x", 0)]], None, [], "nothing was compared"),
        ([BOTH], "def forward(self, x, y): pass", [], "returns no tensor"),
        ([BOTH], "def forward(self, x, y): return x @ y", [], "model.py:3: the model fails on"),
        ([BOTH], "def forward(", [], "cannot be loaded: SyntaxError"),
        ([[*BOTH, tensor("w", 1)]], "def forward(self, *all): return all[0]", [], "`w` has no place in ScaleAdd("),
        ([BOTH], None, ["--hazards", "off"], "cannot be `off`"),
    ],
)
def test_unusable_input_has_no_verdict(verify, cases, model, options, words):
    status, result = verify(*cases, model=model, options=options)
    assert (status, result["verdict"]) == (2, None)
    assert words in result["summary"]
