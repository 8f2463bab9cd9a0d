"""Spaces and Chinese in every path, name and comment."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import jumar
import pytest
import torch
from jumar import _core
from scripts_in_process import ROOT

KERNEL = """
import tilelang, tilelang.language as T, torch

@T.prim_func
def 加倍(输入: T.Tensor((2, 64), "float32"), 输出: T.Tensor((2, 64), "float32")):
    with T.Kernel(1, is_npu=True) as (块, 核), T.Scope("V"):
        缓冲 = T.alloc_ub((64,), "float32")
        T.copy(输入[核, 0], 缓冲)  # 搬入
        T.tile.mul(缓冲, 缓冲, 2.0)
        T.copy(缓冲, 输出[核, 0])

kernel = tilelang.compile(加倍, out_idx=[1], pass_configs={"tl.ascend_auto_sync": True})
print("结果", kernel(torch.ones(2, 64)).sum().item())
"""
HEADER = """// 第二个缓冲区越界
inline __aicore__ void fill(AscendC::LocalTensor<float> tile) {
  /* 填充 */ AscendC::Duplicate(tile[1], 1.0f, 8);  // 未对齐
}
"""
PROGRAM = """#include "kernel_operator.h"
#define HEADER "由 宏.h"
#include HEADER
#include "子 目录/填 充.h"
__global__ __vector__ void use() {
  AscendC::TPipe pipe;
  AscendC::TBuf<> buffer;
  pipe.InitBuffer(buffer, 256);
  fill(buffer.Get<float>());
}
int main() { printf("%d\\n", VALUE); fflush(stdout); use<<<1, nullptr, nullptr>>>(); }
"""


@pytest.fixture
def place(tmp_path, monkeypatch):
    """The cache is the usual one under another name, which spares precompiling the headers."""
    (folder := tmp_path / "我的 算子 (新)").mkdir()
    Path(os.environ["JUMAR_CACHE_DIR"]).mkdir(parents=True, exist_ok=True)
    (folder / "缓 存").symlink_to(os.environ["JUMAR_CACHE_DIR"])
    monkeypatch.setenv("JUMAR_CACHE_DIR", str(folder / "缓 存"))
    for name in ("TMPDIR", "HOME"):
        (folder / f"临 时 {name}").mkdir()
        monkeypatch.setenv(name, str(folder / f"临 时 {name}"))
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.chdir(folder)
    return folder


def command(*words):
    return subprocess.run([sys.executable, "-m", "jumar", *words], capture_output=True, encoding="utf-8")


def test_a_kernel_is_written_out_read_back_and_built_in_the_c_locale(place, jumar_run):
    Path("加 倍.py").write_text(KERNEL, encoding="utf-8")
    ended = command("compile", "--dump-passes", "-o", "输 出", "加 倍.py")
    assert (ended.returncode, ended.stdout) == (0, "结果 256.0\n"), ended.stderr
    (project,) = Path("输 出").iterdir()
    dump = (project / "passes" / "00-input.jir").read_text(encoding="utf-8")
    assert _core.parse_kernel(dump).loc.file == str(place / "加 倍.py")
    outcome = jumar_run("--source", project / "launch.asc", project / "check.asc", project / "data", 1)
    assert (outcome.status, "128 of 128 elements have the same bits" in outcome.out) == (0, True), outcome.err


@pytest.mark.parametrize(("encoding", "shown"), [("utf-8", "/* 填充 */ Asc"), ("gbk", " */ AscendC::Duplicate(")])
def test_a_fault_in_an_included_file_has_its_path_and_line(place, jumar_run, encoding, shown):
    (header := place / "子 目录" / "填 充.h").parent.mkdir()
    header.write_text(HEADER, encoding=encoding)
    Path("程 序.asc").write_text(PROGRAM, encoding="utf-8")
    for value in (1, 2) if encoding == "utf-8" else (3,):  # only the compiler's dependency file names this header
        Path("由 宏.h").write_text(f"#define VALUE {value}\n")
        outcome = jumar_run("程 序.asc")
        assert (outcome.out, outcome.faults()) == (f"{value}\n", [("misaligned", "error", 3)])
        assert outcome.diagnostics[0]["locations"][0]["file"] == str(header)
        assert shown in outcome.err


def test_an_operator_loads(place):
    for name, copy in (("sqrt", "开 方"), ("common", "common")):
        shutil.copytree(ROOT / "tests" / "operators" / name, place / copy)
    operator = jumar.load_op(place / "开 方")
    assert operator(torch.full((2048,), 4.0)).unique().tolist() == [2.0]


@pytest.mark.parametrize(("before", "columns"), [("中文，", 6), ("→…", 2), ("e\u0301", 1), ("ｱ", 1), ("🙂", 2)])
def test_marks_line_up_under_wide_and_narrow_characters(before, columns):
    start = len(before.encode()) + 1
    label = _core.Label(_core.SourceLoc("a.py", 1, start, start + len("缓冲".encode())))
    rendered = _core.Diagnostic("race", "", [label]).render([f"{before}缓冲 = 1\n"])
    assert rendered.splitlines()[-1] == f"  | {' ' * columns}^^^^"


def test_a_path_that_is_not_utf_8_is_refused(place):
    Path(name := os.fsdecode("加.py".encode("gbk"))).write_text(KERNEL, encoding="utf-8")
    ended = command("run", name)
    assert (ended.returncode, "is not UTF-8: rename it" in ended.stderr) == (2, True), ended.stderr
