"""A `kernels` folder with one Triton kernel, and its cases."""

import json
from pathlib import Path

import jumar
import torch
from jumar._cli.app import app
from typer.testing import CliRunner

SCALE = (Path(__file__).parents[2] / "examples/golden/kernels/demo/scale.py").read_text()


def scale(x, y, factor, row_stride, n, BLOCK):
    y.copy_(x * factor)


def add_kernel(root, title="vllm/scale", source=SCALE):
    path = root / f"{title}.py"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(source)


def record(path):
    """Two cases. The second has a tail, and an input whose rows are apart."""
    recorded = jumar.record_golden(scale, path)
    recorded[(2,)](torch.randn(2, 64), torch.zeros(2, 64), 3.0, 64, 64, BLOCK=64)
    recorded[lambda meta: (3,)](torch.randn(3, 80)[:, 8:58], torch.zeros(3, 50), 0.5, 80, 50, BLOCK=64, num_warps=4)
    return path


def changed(path, change):
    cases = torch.load(path)
    change(cases)
    torch.save(cases, path)


def golden(*arguments):
    """The exit status and the JSON."""
    result = CliRunner().invoke(app, ["golden", *map(str, arguments), "--json"], catch_exceptions=False)
    return result.exit_code, json.loads(result.stdout)
