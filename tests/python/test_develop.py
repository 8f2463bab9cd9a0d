"""`jumar develop`, from a design to a verdict, with its repairs."""

import json

import pytest
from jumar._cli.app import app
from scripted_model import scripted_model
from test_design_documents import MATMUL, SCALED_SUM
from test_verify_file import changed
from typer.testing import CliRunner

FRAGMENT = SCALED_SUM.replace("T.vadd(x_ub, y_ub, x_ub)\n", "...\n")


def develop(folder, design, *options, review="## 检视结论\n\n结论: 通过\n\n### 同步: warn\n"):
    (folder / "DESIGN.md").write_text(design, encoding="utf-8")
    (folder / "REVIEW.md").write_text(review, encoding="utf-8")
    files = ["--design", str(folder / "DESIGN.md"), "--review", str(folder / "REVIEW.md")]
    result = CliRunner().invoke(app, ["develop", *files, "--json", *options], catch_exceptions=False)
    return result.exit_code, json.loads(result.stdout)


def written(folder):
    return sorted(it.relative_to(folder).as_posix() for it in folder.rglob("*") if it.is_file() and it.suffix != ".md")


def outside_kernel(text):
    return text.partition("# ---- Kernel")[0], text.partition("# ---- Tests")[2]


@pytest.mark.parametrize(
    ("design", "file", "origin"),
    [
        (SCALED_SUM, "scaled_sum.py", "pseudocode"),
        (MATMUL, "tiled_matmul.py", "pseudocode"),
        (FRAGMENT, "scaled_sum.py", "planner"),
    ],
    ids=["npuir", "ascendc", "planned"],
)
def test_a_design_becomes_a_file_that_passes_every_level(tmp_path, design, file, origin):
    status, result = develop(tmp_path, design)
    assert (status, result["verdict"], origin in result["summary"]) == (0, "PRECISION_PASS", True), result
    assert all(level["cases"] >= 2 for level in result["test_results"].values())
    assert ("the review warns: 同步: warn" in result["issues"], written(tmp_path)) == (True, [file])
    assert ('target="npuir"' in (tmp_path / file).read_text()) == (design != MATMUL)


def test_a_failed_review_writes_nothing(tmp_path):
    status, result = develop(tmp_path, SCALED_SUM, review="结论: 不通过\n")
    assert (status, result["verdict"], written(tmp_path)) == (2, None, [])


@pytest.mark.parametrize(
    ("design", "words"),
    [
        (FRAGMENT.replace("block_M = 32", "block_M = 4096"), "bytes of UB"),
        (FRAGMENT.replace("x + alpha * y", "torch.nonzero(x > y)"), "nonzero"),
    ],
    ids=["overflow", "unplanned"],
)
def test_a_design_that_gives_no_kernel_writes_nothing(tmp_path, design, words):
    status, result = develop(tmp_path, design)
    assert (status, words in result["design_error_summary"], written(tmp_path)) == (3, True, []), result


def test_tiles_that_overflow_are_a_design_error_which_a_retry_repairs(tmp_path):
    design = SCALED_SUM.replace("block_M = 32", "block_M = 1024")
    status, result = develop(tmp_path, design, "--max-attempts", "3")
    assert (status, len(result["attempts"]), "error[capacity]" in result["design_error_summary"]) == (3, 1, True)
    status, result = develop(tmp_path, design, "--mode", "retry_impl", "--attempt", "2")
    assert (status, "halves the tiles" in result["summary"]) == (0, True), result


def test_attempts_go_on_until_a_pass_and_leave_the_tests_alone(tmp_path):
    """The pseudocode rounds to float16 after each step, which the tolerance does not allow."""
    design = SCALED_SUM.replace(
        "    T.vadd(x_ub, y_ub, x_ub)\n", "".join(f"    T.vadd(x_ub, {it}, x_ub)\n" for it in ("500", "y_ub", "-500"))
    )
    status, result = develop(tmp_path, design, "--max-attempts", "5")
    assert [(it["mode"], it["verdict"]) for it in result["attempts"]] == [
        ("first_impl", "PRECISION_FAIL"),
        ("precision_fix", "PRECISION_PASS"),
    ]
    assert (status, written(tmp_path)) == (0, ["history_version/scaled_sum_impl_s3_attempt2.py", "scaled_sum.py"])
    before, after = ((tmp_path / it).read_text() for it in written(tmp_path))
    assert (before != after, outside_kernel(before)) == (True, outside_kernel(after))


def test_tails_are_repaired_when_the_design_tests_them(tmp_path):
    result = develop(tmp_path, MATMUL.replace("K=96", "K=96\n- L1: M=100, N=70, K=50"), "--max-attempts", "2")[1]
    assert (result["verdict"], result["mode"], "covers tails" in result["summary"]) == (
        "PRECISION_PASS",
        "retry_impl",
        True,
    )


NARROW = changed(
    ("block=64", 'block=64, accum_dtype="float16"'),
    (
        "T.tile.add(x, x, x)",
        "y = T.alloc_ub((block // 2,), accum_dtype); T.copy(x, y); T.tile.add(y, y, y); T.copy(y, x)",
    ),
)


@pytest.mark.parametrize(
    ("text", "mode", "words"),
    [
        (NARROW, "precision_fix", "accumulates in float32"),
        (changed((": True", ": False")), "retry_impl", "place the flags"),
        (changed(("add(x, x, x)", "mul(x, x, x)")), "precision_fix", "Found no repair"),
    ],
    ids=["wider", "flags", "none"],
)
def test_a_hand_written_file_is_repaired_in_place_and_every_version_kept(tmp_path, text, mode, words):
    (tmp_path / "scaled_sum.py").write_text(text)
    (tmp_path / "history_version").mkdir()
    (tmp_path / "history_version/scaled_sum_impl_s3_attempt2.py").write_text("another")
    status, result = develop(tmp_path, SCALED_SUM, "--mode", mode, "--attempt", "2")
    assert (status, words in result["summary"]) == (int("no repair" in words), True), result
    kept, backup, current = ((tmp_path / it).read_text() for it in written(tmp_path))
    assert (kept, backup, current == text) == ("another", text, status != 0)
    assert current.partition("def check")[2] == text.partition("def check")[2]


def test_a_revised_design_starts_anew(tmp_path):
    (tmp_path / "scaled_sum.py").write_text("DESIGN_REVISION = 0\n")
    result = develop(tmp_path, SCALED_SUM, "--mode", "retry_impl", "--attempt", "4", "--design-revision", "1")[1]
    assert result["attempts"] == [{"attempt": 1, "mode": "first_impl", "verdict": "PRECISION_PASS"}]


REPLY = """Here it is.

```python
@tilelang.jit(out_idx=[-1], target="npuir")
def builder(size, dtype, alpha):
    @T.prim_func
    def main(x: T.Tensor((size,), dtype), y: T.Tensor((size,), dtype), z: T.Tensor((size,), dtype)):
        with T.Kernel(T.ceildiv(size, 1024), is_npu=True) as (cid, _):
            a, b = T.alloc_ub((1024,), dtype), T.alloc_ub((1024,), dtype)
            begin = cid * 1024
            count = T.min(1024, size - begin)
            T.copy(x[begin : begin + count], a[:count])
            T.copy(y[begin : begin + count], b[:count])
            T.vmul(b, alpha, b)
            T.vadd(a, b, a)
            T.copy(a[:count], z[begin : begin + count])

    return main


def npu_scaled_sum(x, y, alpha=0.5):
    kernel = builder(x.numel(), str(x.dtype).removeprefix("torch."), alpha)
    return kernel(x.view(-1), y.view(-1)).view(x.shape)
```
"""


def test_a_model_writes_what_cannot_be_planned_and_faces_the_same_checks(tmp_path, monkeypatch):
    design = FRAGMENT.replace("x + alpha * y", "torch.from_numpy(x.numpy() + alpha * y.numpy())")
    cheating = REPLY.replace("return kernel(", "return golden_scaled_sum(x, y, alpha)\n    kernel(")
    with scripted_model(monkeypatch, cheating, REPLY.replace("T.min(1024, size - begin)", "1024"), REPLY) as requests:
        status, result = develop(tmp_path, design)
    assert (status, "language model" in result["summary"], written(tmp_path)) == (0, True, ["scaled_sum.py"]), result
    questions = [it["content"] for it in requests[-1]["messages"] if it["role"] == "user"]
    assert "带系数的逐元素加法" in questions[0]
    assert "`golden_scaled_sum`, which belongs to the tests" in questions[1]
    assert "error[out-of-bounds]" in questions[2]
