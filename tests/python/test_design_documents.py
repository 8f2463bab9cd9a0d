"""Reading DESIGN.md and REVIEW.md as people write and save them."""

import re

import pytest
from jumar import _core
from jumar._develop.design import Design
from jumar._develop.errors import DesignError
from jumar._develop.operator_file import operator_file
from jumar._develop.review import warnings_of_passed
from jumar._develop.writers import Writer
from jumar._input.errors import InputError
from scripts_in_process import ROOT

SCALED_SUM = (ROOT / "examples/scaled_sum/DESIGN.md").read_text(encoding="utf-8")
MATMUL = (ROOT / "tests/designs/matmul.md").read_text(encoding="utf-8")
FULL_WIDTH = str.maketrans("(),:|", "（），：\uff5c")


@pytest.fixture
def writer_of(tmp_path):
    def read(content):
        (tmp_path / "DESIGN.md").write_bytes(content if isinstance(content, bytes) else content.encode())
        return Writer(Design(tmp_path / "DESIGN.md"), _core.default_chip())

    return read


def file_of(writer):
    kernel = writer.first()
    return operator_file(writer.reference, writer.plan, kernel, 0)


def outside_code(text, change):
    return "```".join(part if place % 2 else change(part) for place, part in enumerate(text.split("```")))


def test_the_listed_cases_and_tolerances_are_read(writer_of):
    writer = writer_of(SCALED_SUM)
    assert (writer.design.name, writer.dialect, writer.design.tiles) == (
        "scaled_sum",
        "npuir",
        {"block_M": 32, "block_N": 64},
    )
    assert writer.plan.levels["L0"] == [
        {"M": 32, "N": 64, "dtype": "float16"},
        {"M": 64, "N": 128, "alpha": 2, "dtype": "float16"},
        {"M": 64, "N": 128, "alpha": 2, "dtype": "float32"},
    ]
    tolerances = [writer.design.tolerance(it) for it in ("float16", "float32", "bfloat16", "int32")]
    assert tolerances == [(4e-3, 2e-3), (1e-4, 1e-4), (1e-2, 5e-3), (0, 0)]


def test_a_design_without_numbers_in_the_other_dialect_with_a_plan_in_prose(writer_of):
    writer = writer_of(MATMUL)
    assert (writer.design.name, writer.dialect) == ("tiled_matmul", "ascendc")
    assert [(it["M"], it["N"], it["K"]) for it in writer.plan.levels["L0"]] == [(64, 64, 96), (128, 64, 96)]
    assert writer.first().multiples == {"M": "block_M", "N": "block_N", "K": "block_K"}


def test_cases_are_derived_where_none_is_listed(writer_of):
    writer = writer_of(SCALED_SUM.partition("### 8.3")[0])
    file_of(writer)
    levels = writer.plan.levels
    assert {(it["M"], it["N"]) for it in levels["L0"]} == {(32, 64), (64, 128)}
    assert {it["dtype"] for it in levels["L1"] if it["M"] % 32 and it["N"] % 64} == {"float16", "float32"}


def test_the_file_is_in_english_and_in_order(writer_of):
    text = file_of(writer_of(SCALED_SUM))
    assert text.isascii()
    names = ["golden_scaled_sum", "scaled_sum_kernel", "compare", "run_L0", "run_L1", "run_L2", "run_boundary", "main"]
    assert [it for it in re.findall(r"^def (\w+)", text, re.MULTILINE) if it in names] == names


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode("gb18030"),
        lambda text: text.translate(FULL_WIDTH),
        lambda text: outside_code(text, lambda part: part.replace("\n", "  \n\n")),
        lambda text: outside_code(text, lambda part: part.replace("# ", "#").replace("float16", "FP16")),
        lambda text: re.sub(r"(?m)^(#+) [\d.]+ ", r"\1 ", text).replace("```python", "```"),
        lambda text: text.replace("## 8. 验证", "<!--\n## 验证\n```python\ndef golden(): pass\n```\n-->\n## 9. 验证"),
    ],
)
def test_a_design_gives_the_same_file_however_it_is_saved(writer_of, saved):
    assert file_of(writer_of(saved(SCALED_SUM))) == file_of(writer_of(SCALED_SUM))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("def golden_scaled_sum(x, y, alpha=0.5):", "if True:", "no golden function"),
        ("return x + alpha * y", "return x + alpha *", "golden function is not Python"),
        ("return x + alpha * y", "return x + scaled(y)", "uses `scaled`"),
        ("return x + alpha * y", "return x @ y", r"fails on `x` \(M, N\)"),
        ("(x, y, alpha=0.5)", "(x, y, bias, alpha=0.5)", "takes `bias`"),
        ("| `y` | `(M, N)` |", "| `y` | `(..., N)` |", "shape of `y`"),
        ("| same_as(x) | 被缩放", "| int32 | 每行的偏移", "`y` holds offsets or sizes"),
        ("`T.vadd(x_ub", "`T.vaxpby(x_ub", "`T.vaxpby`, which does not exist"),
    ],
)
def test_what_a_design_lacks_is_named(writer_of, old, new, words):
    assert old in SCALED_SUM
    with pytest.raises(DesignError, match=words):
        writer_of(SCALED_SUM.replace(old, new))


def test_the_test_plan_may_make_an_integer_input(writer_of):
    text = SCALED_SUM.replace("| same_as(x) | 被缩放", "| int32 | 每行的偏移")
    _, arguments_for = writer_of(text + "\n```python\ny = torch.arange(M * N).view(M, N).npu()\n```\n").reference.load()
    assert arguments_for(M=1, N=3, dtype="float32")[1].tolist() == [[0, 1, 2]]


REVIEW = "# 检视\n\n## 检视结论\n\n{}\n\n### 1. API 可行性: pass\n\n### 2. 内存规划: warn\n<!--\n结论: 不通过\n-->\n"


@pytest.mark.parametrize("line", ["结论: 通过", "结论：通过", "**结论**: 通过。", "- **结论:通过**", "### 结论: 通过"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk"])
def test_a_review_passes_and_its_warnings_are_kept(tmp_path, line, encoding):
    (tmp_path / "REVIEW.md").write_text(REVIEW.format(line), encoding=encoding, newline="\r\n")
    assert warnings_of_passed(tmp_path / "REVIEW.md") == ["2. 内存规划: warn"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("结论: 不通过", "says `结论: 不通过`"),
        ("结论: 有条件通过", "no conclusion"),
        ("结论: 通过, 但需修改", "no conclusion"),
        ("<!-- 结论: 通过 -->", "no conclusion"),
        ("结论: 待定\n\n## 别处\n\n结论: 通过", "no conclusion"),
        ("结论: 通过\n结论: 不通过", "but also has `结论: 不通过`"),
        ("结论: 通过\n\n### 0. 同步: fail", "but also has `0. 同步: fail`"),
        ("结论: 通过\n\n## 检视问题列表\n\n1. 缺少尾块", "but also has a list of problems"),
    ],
)
def test_any_other_review_is_refused(tmp_path, line, words):
    (tmp_path / "REVIEW.md").write_text(REVIEW.format(line), encoding="utf-8")
    with pytest.raises(InputError, match=words):
        warnings_of_passed(tmp_path / "REVIEW.md")
