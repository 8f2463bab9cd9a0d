"""`jumar passes` and `--dump-passes`."""

import json
import re
import shlex
from pathlib import Path

import pytest
from jumar import _core
from jumar._cli.app import app
from jumar._cli.pass_dump import PassDump
from jumar._runtime.session import Session, using
from scripts_in_process import ROOT, run_script
from typer.testing import CliRunner


def passes(*words):
    return CliRunner().invoke(app, ["passes", *words], catch_exceptions=False)


def ask(*words):
    result = passes("--json", *words)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def names(answer):
    return [entry["name"] for entry in answer["passes"]]


@pytest.fixture(scope="module")
def registry():
    return {entry["name"]: entry for entry in ask()["passes"]}


@pytest.mark.parametrize(
    ("questions", "phase", "after", "before"),
    [
        (["Where should I add an IR legality check?", "我想加一个 IR 合法化检查 Pass，应该放在哪里？"],
         1, "LegalizeVectorizedLoop", "Flatten2DBuffer"),
        (["Where does the lowering of a new tile operation belong?", "新 Tile 操作的 lowering 应该加在哪？"],
         1, "LowerTileOp", "LegalizeVectorizedLoop"),
        (["I want a pass that makes buffers smaller. Where does it go?",
          "想加一个 Pass 减少 buffer 的内存占用，加在哪里？"],
         2, "AscendStorageRewrite", "AscendMemoryPlanning"),
        (["Where do I put a new pass for the L0C buffer layout?", "优化 L0C buffer 数据布局的新 Pass 放哪里？"],
         2, "AscendStorageRewrite", "AscendMemoryPlanning"),
        (["Where should a synchronisation optimisation go?", "同步优化的 Pass 应该加在什么位置？"],
         2, "AscendMemoryPlanning", "AscendSyncInsert"),
        (["Where does a memory pass that needs address_map go?", "新的内存优化 Pass 需要 buffer 地址，加在哪里？"],
         2, "AscendMemoryPlanning", "AscendSyncInsert"),
        (["Add a pass that needs buffer_shapess and feeds AscendMemoryPlanning, to save memory",
          "想在AscendMemoryPlanning之前加一个内存优化Pass"], 2, "AscendStorageRewrite", "AscendMemoryPlanning"),
    ],
)  # fmt: skip
def test_a_new_pass_is_placed_by_its_job(registry, questions, phase, after, before):
    for question, language in zip(questions, ["en", "zh"], strict=True):
        answer = ask(question)
        place = answer["placement"]
        assert (answer["language"], place["phase"]) == (language, phase)
        assert after in registry[place["after"]]["upstream"]
        onwards = list(registry)[list(registry).index(place["before"]) :]
        assert any(before in registry[name]["upstream"] for name in onwards)
        assert before in answer["markdown"]
        assert place["step"] == registry[place["after"]]["step"] + 1
        assert place["reasons"]


def test_a_legality_check_ends_phase_1():
    assert "at the end of Phase 1" in ask("where should a new IR verification pass go")["summary"]


@pytest.mark.parametrize(
    ("words", "after", "before"),
    [
        ("--needs address_map", "plan_memory", "insert_sync"),
        ("--gives addressed", "plan_memory", "insert_sync"),
        ("--needs flat,placed --gives my_data", "flatten", "multi_buffer"),
        ("--needs 'buffer scope' --needs Simplify", "place_buffers", "stage_global_tiles"),
        ("--needs numbered", "number_flags", None),
    ],
)
def test_a_new_pass_goes_after_its_producers_and_before_its_consumers(words, after, before):
    place = ask("place", *shlex.split(words))["placement"]
    assert (place["after"], place["before"]) == (after, before)


def test_needs_that_conflict_are_both_named():
    answer = ask("place", "--needs", "size_map", "--gives", "logic_buffer_shapes,buffer_shapess")
    assert "placement" not in answer
    assert (answer["conflict"]["after"], answer["conflict"]["before"]) == ("plan_memory", "lower_cube")
    assert "conflict" in ask("I need a new pass in phase 1 that reads address_map")


@pytest.mark.parametrize(
    "words",
    [
        ["relate", "AscendSyncInsert", "ascend_memory_planning"],
        ["How are memory planning and insert_sync related?"],
        ["What must a pass inserted between plan_memory and AscendSyncInsert preserve?"],
        ["AscendMemoryPlanning和AscendSyncInsert之间传递什么数据？"],
    ],
)
def test_a_relation_shows_the_data_under_both_names(words):
    answer = ask(*words)
    assert answer["kind"] == "relation"
    assert names(answer) == ["plan_memory", "insert_sync"]
    assert all(f"`{name}`" in answer["summary"] for name in ("addressed", "address_map", "size_map"))


def test_a_relation_may_be_indirect_or_absent():
    assert "through `plan_memory`" in ask("relate", "flatten", "insert_sync")["summary"]
    assert "neither depends" in ask("relate", "lower_cube", "lower_copies")["summary"]
    assert "ends the form" in ask("relate", "lower_cube", "lower_maps")["summary"]
    assert "Jumar has no `UnrollLoop`" in ask("relate", "UnrollLoop", "plan_memory")["summary"]


@pytest.mark.parametrize("question", ["phase 2", "What runs in OptimizeForTarget?", "第二阶段有哪些 Pass？"])
def test_a_phase_lists_its_passes(registry, question):
    assert names(ask(question)) == [name for name, entry in registry.items() if entry["phase"] == 2]


@pytest.mark.parametrize(
    ("question", "kind"),
    [
        ("How is the pass pipeline organised?", "architecture"),
        ("整个 Pass pipeline 是怎么组织的？", "architecture"),
        ("How do Phase 1 and Phase 2 differ?", "architecture"),
        ("How does CombineCV work inside?", "stage"),
        ("Where does plan_memory run?", "stage"),
        ("Who reads address_map?", "stage"),
        ("同步相关的 Pass 有哪些？", "stage"),
    ],
)
def test_questions_are_told_apart(question, kind):
    assert ask(question)["kind"] == kind


def test_every_pass_of_upstream_is_known():
    upstream = """
        InjectTmpBuffer AscendInferBufferScope AscendVidReduction BufferShapeCollector BindTarget HostProcesser
        Simplify AscendLowerParallelToVector LayoutInference CollectBufferShapes LowerTileOp AscendWorkspaceReduction
        LegalizeVectorizedLoop LegalizeSafeMemoryAccess PlanAndUpdateBufferAllocationLocation CrossCorePipeline
        CombineCV PipelinePlanning InjectSoftwarePipeline AscendLowerOpaqueBlock NarrowDataType ConfigIndexBitwidth
        Flatten2DBuffer FlattenBuffer VectorizeLoop AscendStorageRewrite UnrollLoop RenormalizeSplitPattern RemoveNoOp
        RewriteUnsafeSelect HoistIfThenElse AscendMemoryPlanning AscendSyncInsert
    """
    for name in upstream.split():
        assert name in ask(name)["summary"]


def headings(text):
    return re.findall(r"^#{1,2} (.*)", text, re.MULTILINE)


def test_reports_have_the_headings_that_scripts_look_for():
    question = "同步优化的 Pass 应该加在哪里？"
    full = passes(question).stdout
    sections = ["问题类型", "核心分析", "数据流分析", "定位建议", "实现建议", "相关文件路径"]
    assert headings(full) == ["Pass 工作流分析报告", *sections]
    for part in (
        "新 Pass 定位",
        "### 输入依赖",
        "### 输出供给",
        "### 推荐位置",
        "### 理由",
        "### 参考实现",
        "### 关键步骤",
    ):
        assert part in full
    short = passes("--short", question).stdout
    assert headings(short)[1:] == ["用户问题", "分析结果"]
    assert "### 关键要点" in short
    assert "### 建议操作" in short
    assert "定位建议" not in passes("--language", "zh").stdout
    assert not re.search("[\u4e00-\u9fff]", passes("--language", "en", question).stdout)


def test_every_path_in_a_report_exists_and_every_pass_has_tests(registry):
    text = passes("Where should a new memory pass go?").stdout
    paths = re.findall(r"`((?:src|tests|python)/[^`]*)`", text) + [entry["source"] for entry in registry.values()]
    assert [path for path in paths if not (ROOT / path).exists()] == []
    assert [name for name in registry if not list((ROOT / "tests/passes" / name).glob("*.jir"))] == []


def test_the_graph_puts_the_new_pass_between_its_neighbours():
    graph = passes("--mermaid", "place", "--needs", "address_map").stdout
    assert graph.startswith("flowchart TD\n")
    assert "plan_memory --> new_pass\n  new_pass --> insert_sync" in graph
    assert "plan_memory -.->|addressed| insert_sync" in graph


@pytest.mark.parametrize(
    ("words", "way_out"),
    [
        (["What is the weather like?"], "jumar passes relate"),
        (["今天天气怎么样"], "可以这样提问"),
        (["Where should I add a new pass?"], "a memory optimisation"),
        (["relate", "plan_memory"], "two passes"),
        (["relate", "plan_memroy", "insert_sync"], "did you mean `plan_memory`"),
        (["How does AscendSyncInsrt relate to flatten?"], "did you mean `AscendSyncInsert`"),
        (["place", "--needs", "colour"], "address_map"),
        (["--json", "--mermaid"], "choose one"),
        (["\udcff"], "jumar passes relate"),
    ],
)
def test_what_cannot_be_read_gets_a_way_out(words, way_out):
    result = passes(*words)
    assert (result.exit_code, result.stdout) == (2, "")
    assert way_out in result.stderr


class Dumping(Session):
    def __init__(self, folder):
        super().__init__(quiet=True)
        self.folder = folder

    def lower(self, kernel):
        return _core.compile(kernel, self.chip, False, PassDump(self.folder, kernel))


def test_each_dump_compiles_to_the_same_kernel_and_has_its_changes(tmp_path, registry):
    with using(Dumping(tmp_path)):
        run_script(ROOT / "examples/matmul_bias_gelu.py")
    dumps = sorted(tmp_path.glob("*.jir"))
    assert [path.stem[3:] for path in dumps] == ["input", *registry]
    results = {
        _core.compile(_core.parse_kernel(path.read_text(), str(path)), _core.default_chip(), False)[0].text()
        for path in dumps
    }
    assert len(results) == 1
    rows = (tmp_path / "summary.txt").read_text().splitlines()[1:-1]
    assert [row.split()[0] for row in rows if "no change" not in row] == [
        p.stem for p in sorted(tmp_path.glob("*.diff"))
    ]
    assert re.search(r"^\+.* at \d+", next(tmp_path.glob("*-plan_memory.diff")).read_text(), re.MULTILINE)


def test_dumps_reach_up_to_a_pass_that_fails(tmp_path):
    with using(Dumping(tmp_path)):
        run_script(Path(ROOT, "tests/cases/npuir_ub_overflow.py"))
    assert max(tmp_path.glob("*.jir")).stem.endswith("skew_stages")
