"""Kernels that are in no script: in the cells of a real IPython kernel, in `python -c`, and on standard input."""

import importlib
import os
import subprocess
import sys
import time
from dataclasses import dataclass

import pytest
import torch
from jumar import DiagnosticError
from jupyter_client.manager import KernelManager

START = "import torch, jumar\njumar.activate(threads=1)\nimport tilelang, tilelang.language as T, triton\n"
ASCEND_C = """
def program(tile=64):
    @T.prim_func
    def scale(X: T.Tensor((256,), "float32"), Y: T.Tensor((256,), "float32")):
        with T.Kernel(128 // tile, is_npu=True) as (cid, vid), T.Scope("V"):
            ub = T.alloc_ub((tile,), "float32")
            T.copy(X[(cid * 2 + vid) * tile], ub)
            T.barrier_all()
            T.tile.mul(ub, ub, 2.0)  # 加倍
            T.barrier_all()
            T.copy(ub, Y[(cid * 2 + vid) * tile])
    return scale

kernel = tilelang.compile(program(), out_idx=[1])
print(kernel(torch.ones(256).npu()).mean().item())
"""
NPUIR = """
@T.prim_func
def scale(X: T.Tensor((256,), "float32"), Y: T.Tensor((256,), "float32")):
    with T.Kernel(1, is_npu=True) as (cid, _):
        ub = T.alloc_ub((256,), "float32")
        T.copy(X, ub)
        T.vmul(ub, 2.0, ub)
        T.copy(ub, Y)

y = torch.zeros(256).npu()
tilelang.compile(scale, target="npuir")(torch.ones(256).npu(), y)
print(y.mean().item())
"""
TRITON = """
import triton.language as tl

@triton.jit
def scale(x, N: tl.constexpr):
    tl.store(x + tl.arange(0, N), tl.load(x + tl.arange(0, N)) * 2.0)

x = torch.ones(256, device="npu")
scale[(1,)](x, 256)
print(x.mean().item())
"""
RACY = ASCEND_C.replace("T.barrier_all()", "pass", 1)
ENDLESS = """
@T.prim_func
def endless(X: T.Tensor((8,), "float32")):
    with T.Kernel(1, is_npu=True) as (_, _), T.Scope("V"):
        ub = T.alloc_ub((8,), "float32")
        for i in T.serial(1 << 30):
            for j in T.serial(1 << 30):
                T.copy(X, ub)

jumar.activate(max_steps=1 << 60, hazards="off")
launch = tilelang.compile(endless)
print("launching", flush=True)
launch(torch.ones(8))
"""


@dataclass
class Cell:
    number: int = 0
    stdout: str = ""
    stderr: str = ""
    error: str = ""
    traceback: str = ""


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ipy")
    manager = KernelManager(connection_file=str(folder / "kernel.json"))
    manager.start_kernel(cwd=folder, env=os.environ | {"IPYTHONDIR": str(folder)})
    client = manager.client()
    client.start_channels()

    def run(code, *, interrupt=False):
        cell = Cell()

        def take(message):
            content = message["content"]
            if message["msg_type"] == "stream":
                setattr(cell, content["name"], getattr(cell, content["name"]) + content["text"])
                if interrupt and content["text"].startswith("launching"):
                    time.sleep(0.3)
                    manager.interrupt_kernel()
            elif message["msg_type"] == "error":
                cell.error, cell.traceback = content["ename"], "\n".join(content["traceback"])

        reply = client.execute_interactive(code, output_hook=take, stop_on_error=False, timeout=300)
        cell.number = reply["content"]["execution_count"]
        return cell

    try:
        client.wait_for_ready(300)
        assert run(START).traceback == ""
        yield run
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


@pytest.mark.parametrize("code", [ASCEND_C, NPUIR, TRITON], ids=["ascendc", "npuir", "triton"])
def test_a_cell_is_run_edited_and_run_again(notebook, code):
    cells = [notebook(text) for text in (code, code.replace("2.0", "3.0"), START, code, "%%time\n" + code)]
    assert [cell.stdout[:3] for cell in cells] == ["2.0", "3.0", "", "2.0", "2.0"], cells
    assert [cell.stderr for cell in cells] == [""] * 5


def test_a_race_is_shown_once_for_each_run_of_its_cell(notebook):
    for _ in range(2):
        cell = notebook(RACY)
        assert (cell.error, cell.stderr.count("error[race]")) == ("DiagnosticError", 1)
        assert f"--> In[{cell.number}]:" in cell.stderr
        assert "T.tile.mul(ub, ub, 2.0)  # 加倍" in cell.stderr
        assert "print(kernel(" in cell.traceback and "error[race]" in cell.traceback
        assert "_runtime" not in cell.traceback and "interactiveshell" not in cell.traceback


def test_a_mistake_in_the_kernel_is_quoted(notebook):
    cell = notebook(TRITON.replace("tl.load", "tl.lode"))
    assert "tl.lode(x" in cell.stderr and "has no `lode`" in cell.traceback


def test_activating_again_changes_the_options_of_kernels_that_exist(notebook):
    notebook(RACY)
    cell = notebook("jumar.activate(hazards='warn')\nprint(kernel(torch.ones(256)).mean().item())")
    notebook("jumar.activate(hazards='error')")
    assert (cell.stdout, cell.error, "error[race]" in cell.stderr) == ("2.0\n", "", True)


def test_autotuning(notebook):
    notebook(ASCEND_C)
    tuned = "tilelang.autotune([{'tile': 8}, {'tile': 64}])(tilelang.jit(out_idx=[1])(program))()"
    cell = notebook(f"print({tuned}(torch.ones(256)).mean().item())")
    assert (cell.stdout, cell.stderr) == ("2.0\n", "")


def test_an_interrupt_stops_a_launch_and_the_notebook_goes_on(notebook):
    assert notebook(ENDLESS, interrupt=True).error == "KeyboardInterrupt"
    assert notebook("jumar.activate(hazards='error')\n" + ASCEND_C).stdout == "2.0\n"


def test_python_dash_c():
    hidden = "try: exec('@T.prim_func\\ndef scale(): pass')\nexcept TypeError as error: print(error.code)\n"
    done = subprocess.run([sys.executable, "-c", START + TRITON + hidden + RACY], capture_output=True, text=True)
    assert done.stdout == "2.0\nunsupported-python\n", done.stderr
    assert "T.tile.mul(ub, ub, 2.0)" in done.stderr


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Writes the module `edited`, whose `program` gives a kernel."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    text = "import tilelang.language as T\n" + ASCEND_C.partition("kernel =")[0]
    yield lambda old="", new="": (tmp_path / "edited.py").write_text(text.replace(old, new), encoding="utf-8")
    del sys.modules["edited"]


def factor_of(module):
    import tilelang

    return tilelang.compile(module.program(), out_idx=[1])(torch.ones(256)).mean().item()


def test_an_edit_to_a_module_shows_once_it_is_reloaded(edit):
    edit()
    module = importlib.import_module("edited")
    assert factor_of(module) == 2
    edit("2.0", "30.0")
    assert factor_of(module) == 2
    assert factor_of(importlib.reload(module)) == 30


def test_a_kernel_is_not_taken_from_lines_that_have_moved(edit):
    edit()
    module = importlib.import_module("edited")
    edit("def program", "\ndef other():\n    pass\ndef program")
    with pytest.raises(DiagnosticError, match="has changed since `scale` was imported"):
        factor_of(module)
