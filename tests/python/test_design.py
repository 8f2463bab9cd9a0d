"""`jumar design`: its files, its checks, and the wrapper check."""

import ast
import json
import shutil
import textwrap
from pathlib import Path

import pytest
import torch
from jumar._cli.app import app
from jumar._design.check import _importing_from
from jumar._design.wrapper import check_wrapper, host_fault
from jumar._verify.model import ModelFile
from scripted_model import scripted_model
from scripts_in_process import ROOT
from typer.testing import CliRunner

EXAMPLE = ROOT / "examples" / "add_rms_norm"
LAYERS = """
import math
import torch
import torch.nn as nn

WIDTH = 24

class Scale(nn.Module):
    def __init__(self, n):
        super().__init__()
        self.gain = nn.Parameter(torch.randn(n) / math.sqrt(n))

    def forward(self, x):
        return x * self.gain

class Model(nn.Module):
    def __init__(self, features, slope):
        super(Model, self).__init__()
        self.layers = nn.Sequential(nn.Linear(features, WIDTH), nn.BatchNorm1d(WIDTH), Scale(WIDTH), nn.Dropout())
        self.slope = slope

    def forward(self, x):
        return {"y": nn.functional.leaky_relu(self.layers(x), self.slope) + torch.tensor(list(range(WIDTH)))}

def get_inputs():
    return [torch.randn(8, 16)]

def get_init_inputs():
    return [16, 0.1]
"""


def design(folder, *options):
    result = CliRunner().invoke(app, ["design", str(folder), "--json", "--threads", "1", *options])
    return result.exit_code, json.loads(result.stdout)


def tensor(name, *shape, dtype="float32"):
    return {"name": name, "type": "tensor", "dtype": dtype, "shape": shape}


def task(folder, forward, *cases, case_file="model.json"):
    folder.mkdir(exist_ok=True)
    (folder / "model.py").write_text(f"import torch\nclass Model(torch.nn.Module):\n    def forward{forward}\n")
    (folder / case_file).write_text("\n".join(json.dumps({"inputs": case}) for case in cases))
    return folder


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def model_new(folder, *arguments):
    with _importing_from(folder):
        return ModelFile(folder / "model_new_tilelang.py", "ModelNew")._class(*arguments)


@pytest.fixture
def example(tmp_path):
    return Path(shutil.copytree(EXAMPLE, tmp_path / "add_rms_norm"))


def test_it_writes_three_files_that_pass_on_every_case(example):
    before = contents(example)
    result = CliRunner().invoke(app, ["design", str(example), "--check"])
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "Result: pass")
    assert result.stdout.count("estimated") == 3
    written = {name: text.decode() for name, text in contents(example).items() if before.get(name) != text}
    block, tile, wrapper = (
        "design/block_level/add_rms_norm.py",
        "design/tile_level/add_rms_norm.py",
        "model_new_tilelang.py",
    )
    assert written.keys() == {block, tile, wrapper}
    assert "TODO(tile-level)" in written[block] and "T.copy" not in written[block] and "T.Kernel" in written[block]
    assert "TODO" not in written[tile] and written[tile].count("@tilelang.jit") == 1
    for text in written.values():
        nodes = list(ast.walk(ast.parse(text)))
        modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
        assert {module.partition(".")[0] for module in modules} <= {"torch", "tilelang", "design"}


def test_the_new_model_has_the_weights_and_follows_its_own_settings(tmp_path):
    (tmp_path / "model.py").write_text(LAYERS)
    assert design(tmp_path, "--check")[1]["result"] == "pass"
    reference, new = ModelFile(tmp_path / "model.py")._class(40, 0.7).eval(), model_new(tmp_path, 40, 0.7)
    new.load_state_dict(reference.state_dict())
    x = torch.randn(33, 40)
    with pytest.raises(ValueError, match="no kernel was designed"):
        new.train()(x)
    torch.testing.assert_close(new.eval()(x)["y"].cpu(), reference(x)["y"], rtol=1e-4, atol=1e-4)


def test_other_axes_switches_and_dtypes_are_served_and_other_ranks_refused(tmp_path):
    dim = {"name": "dim", "type": "attr", "dtype": "int", "value": 0}
    forward = "(self, x, dim, keepdim=False): return x.sum(dim, keepdim)"
    assert design(task(tmp_path, forward, [tensor("x", 3, 4, 5), dim], case_file="7_Sum.json"))[0] == 0
    new, x = model_new(tmp_path), torch.randn(6, 1, 9).half()
    torch.testing.assert_close(new(x, -1, True).cpu(), x.sum(-1, True))
    with pytest.raises(ValueError, match="no kernel was designed"):
        new(x[0], 0)


def test_an_optional_argument_may_be_left_out(tmp_path):
    forward = "(self, x, bias=None): return x.exp() if bias is None else x + bias"
    design(task(tmp_path, forward, [tensor("x", 3, 4), tensor("bias", 4)]))
    x = torch.randn(5, 7)
    torch.testing.assert_close(model_new(tmp_path)(x).cpu(), x.exp())


def test_a_branch_on_a_size_gives_a_kernel_for_each_side(tmp_path):
    forward = "(self, x): return x.exp() if x.shape[0] > 4 else x[:0] if x.shape[0] == 1 else -x"
    status, result = design(task(tmp_path, forward, *([tensor("x", n)] for n in (9, 2, 1, 5))), "--check")
    assert (status, result["summary"][:17]) == (0, "4 of 4 cases pass")


def test_an_edited_file_is_kept_and_an_untouched_one_is_not(example):
    assert design(example)[1]["backups"] == design(example)[1]["backups"] == []
    path = example / "design" / "tile_level" / "add_rms_norm.py"
    for edit in ("# first\n", "# second\n"):
        path.write_text(path.read_text() + edit)
        (backup,) = design(example)[1]["backups"]
        assert Path(backup).read_text().endswith(edit) and edit not in path.read_text()
    assert len(list(path.parent.iterdir())) == 3


@pytest.mark.parametrize(
    ("old", "new", "status", "code"), [("T.sqrt", "T.exp", 1, None), ("AUTO_SYNC: True", "AUTO_SYNC: False", 3, "race")]
)
def test_keep_checks_the_files_as_they_have_been_edited(example, old, new, status, code):
    design(example)
    path = example / "design" / "tile_level" / "add_rms_norm.py"
    path.write_text(path.read_text().replace(old, new))
    before = contents(example)
    got, result = design(example, "--keep", "--check")
    assert (got, result["result"], contents(example)) == (status, "fail", before)
    assert (result["cases"][0]["diagnostic"] or {}).get("code") == code


@pytest.mark.parametrize("other", ["design.py", "design/__init__.py"])
def test_no_other_module_named_design_hides_the_folders_own(tmp_path, monkeypatch, other):
    (tmp_path / "library" / other).parent.mkdir(parents=True)
    (tmp_path / "library" / other).write_text("raise ImportError('the wrong design')")
    monkeypatch.syspath_prepend(tmp_path / "library")
    (tmp_path / "task").mkdir()
    status, result = design(task(tmp_path / "task", "(self, x): return x + 1", [tensor("x", 8)]), "--check")
    assert (status, result["result"]) == (0, "pass")


def test_nothing_is_written_through_a_link_out_of_the_folder(example, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (example / "design").symlink_to(tmp_path / "elsewhere")
    status, result = design(example)
    assert status == 2 and "leads out of" in result["summary"]
    assert not list((tmp_path / "elsewhere").iterdir()) and not (example / "model_new_tilelang.py").exists()


@pytest.mark.parametrize(
    ("body", "operation"),
    [("x.nonzero()", "aten.nonzero"), ("x * x.sum().item()", "item"), ("x[x > 0]", "index"), ("x.double()", "float64")],
)
def test_what_the_planner_lacks_is_refused_by_name(tmp_path, body, operation):
    before = contents(task(tmp_path, f"(self, x): return {body}", [tensor("x", 8)]))
    status, result = design(tmp_path)
    assert (status, result["unsupported"], result["diagnostics"][0]["code"]) == (3, operation, "not-implemented")
    assert contents(tmp_path) == before


def test_bad_folders_and_models_name_the_cause(tmp_path):
    assert "has no model.py" in design(tmp_path)[1]["summary"]
    task(tmp_path, "(self, x): return x @ x", [tensor("x", 3, 4)])
    status, result = design(tmp_path)
    assert status == 2 and "model.json:1" in result["summary"] and "4 and 3 must be equal" in result["summary"]
    (tmp_path / "model.json").unlink()
    assert "needs cases" in design(tmp_path)[1]["summary"]


@pytest.fixture
def beyond_the_planner(tmp_path):
    """A task that the planner refuses, and the three files of an equal one as a reply."""
    design(task(tmp_path / "double", "(self, x): return x * 2", [tensor("x", 40)]))
    paths = ("design/block_level/double.py", "design/tile_level/double.py", "model_new_tilelang.py")
    reply = "".join(f"```python\n{(tmp_path / 'double' / path).read_text()}```\n" for path in paths)
    shutil.rmtree(tmp_path / "double")
    return task(tmp_path / "double", "(self, x): return x * (2 + 0 * x.sum().item())", [tensor("x", 40)]), reply


def test_a_language_model_is_told_each_fault_until_it_passes(beyond_the_planner, monkeypatch):
    folder, reply = beyond_the_planner
    replies = reply.replace("return out.view", "return x * 2 + 0 * out.view"), reply.replace("* 2.0", "* 3.0"), reply
    with scripted_model(monkeypatch, *replies) as requests:
        status, result = design(folder, "--check")
    assert (status, result["result"], result["written_by"]) == (0, "pass", "DeepSeek-V3.2")
    told = [request["messages"][-1]["content"] for request in requests]
    assert "`item`" in told[0] and "wrapper check" in told[1] and "differs in 40 of 40" in told[2]


def test_a_language_model_that_never_passes_leaves_nothing(beyond_the_planner, monkeypatch):
    folder, reply = beyond_the_planner
    with scripted_model(monkeypatch, reply.replace("import torch\n", "import torch, numpy\n")) as requests:
        status, result = design(folder)
    assert (status, len(requests)) == (3, 3) and "imports numpy" in result["summary"]
    assert sorted(path.name for path in folder.iterdir()) == ["model.json", "model.py"]


WRAPPER = """
import math, torch, torch_npu
import torch as th
import torch.nn.functional as F
from torch import relu as harmless
from design.tile_level.op import build

def helper(x):
    return x.exp()

def launch(x):
    return build(x.numel())(x)

class ModelNew(torch.nn.Module):
    def __init__(self, n):
        super().__init__()
        self.layer, self.scale, self.kernel = torch.nn.Linear(n, n), 1 / math.sqrt(n), None
        self.kernel = build(n)

    def _twice(self, x):
        return x + x

    def _build(self, n):
        return build(n)

    def forward(self, x, y, alpha: float, sizes):
"""


def regression_type(body, **kwargs):
    return check_wrapper(WRAPPER + textwrap.indent(body, " " * 8), **kwargs).to_json("")["regression_type"]


@pytest.mark.parametrize(
    "body",
    [
        "return build(x.shape[0] * 2, math.sqrt(x.size(1)), sizes[0] + 1)(x.contiguous().view(-1), alpha * 2)",
        "return launch(x.t().contiguous()).view(x.shape[:-1] + (1,)).to(x.dtype)",
        "return self._build(4)(x, self.layer.weight)[0]",
        "return self.kernel(x)",
        "out = torch.empty_like(x)\nbuild(1)(x, out.view(-1))\nreturn out",
        "if x.numel() == 0:\n    return torch.empty(0)\nreturn launch(x)",
        "outs = []\nfor n in sizes:\n    outs.append(launch(x))\nreturn outs",
    ],
)
def test_the_wrapper_may_make_and_rearrange_tensors(body):
    assert regression_type(body) is None


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return (", 1),
        ("return x", 2),
        ("launch(x)\nreturn x.clone()", 2),
        ("out = launch(x)\nout = y\nreturn out", 2),
        ("return torch.zeros_like(launch(x))", 2),
        ("if False:\n    return launch(x)\nreturn torch.empty(1)", 2),
        ("return launch(x + y)", 3),
        ("z = x * y\nreturn build(1)(z)", 3),
        ("x += 1\nreturn launch(x)", 3),
        ("return -launch(x)", 3),
        ("return launch(x @ y)", 3),
        ("return launch(x.float().sum())", 3),
        ("return launch(x[x > 0])", 3),
        ("return launch(sum([x, y]))", 3),
        ("return launch(F.relu(x))", 3),
        ("return launch(th.relu(x))", 3),
        ("return launch(harmless(x))", 3),
        ("f = torch.relu\nreturn launch(f(x))", 3),
        ("return launch(getattr(x, 'exp')())", 3),
        ("return launch(torch_npu.npu_gelu(x))", 3),
        ("return launch(helper(x))", 3),
        ("return launch(self._twice(x))", 3),
        ("return launch(self.layer(x))", 3),
        ("return launch((lambda t: t.tanh())(x))", 3),
        ("for i in range(9):\n    sizes[i] = i * 2 + i * 3 - i // 4\nreturn launch(x)", 4),
    ],
)
def test_the_wrapper_may_not_compute(body, expected):
    assert regression_type(body) == expected


def test_the_wrapper_must_import_a_real_builder():
    assert check_wrapper("class ModelNew:\n    def forward(self, x): return x").to_json("")["regression_type"] == 1
    real, fake = (
        "import tilelang\n@tilelang.jit(out_idx=[1])\ndef build(n): ...",
        "def build(n): return lambda x: x.exp()",
    )
    assert regression_type("return build(1)(x)", module_source=lambda _: real) is None
    assert regression_type("return build(1)(x)", module_source=lambda _: fake) == 2
    assert host_fault(f"{real}\ndef op(x): return build(x.numel())(x)", "op") == ""
    assert "x.exp()" in host_fault(f"{real}\ndef op(x): return build(1)(x.exp())", "op")
