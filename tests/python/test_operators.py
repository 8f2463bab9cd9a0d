"""`jumar.load_op` on operators of every style."""

import json
import shutil
from pathlib import Path

import jumar
import pytest
import torch
from jumar._operator import host
from jumar._operator.memory import descriptor_of
from jumar._operator.operator import Operator
from jumar._operator.project import Project
from scripts_in_process import ROOT

OPERATORS = ROOT / "tests" / "operators"
SCALE_ADD = ROOT / "examples" / "scale_add"


def fault_of(function, *args, **kwargs):
    with pytest.raises(jumar.DiagnosticError) as raised:
        function(*args, **kwargs)
    return raised.value.args[0]


def line_of(label):
    return Path(label.loc.file).read_text().splitlines()[label.loc.line - 1]


def edited_copy(source, folder, file, old, new):
    shutil.copytree(source, folder)
    text = (folder / file).read_text()
    assert old in text
    (folder / file).write_text(text.replace(old, new))
    return folder


def blank(*shape):
    return torch.empty(shape, device="meta")


@pytest.fixture(scope="module")
def scale_add():
    return jumar.load_op(SCALE_ADD)


@pytest.fixture(scope="module")
def probe():
    return jumar.load_op(str(OPERATORS / "probe"))


def test_tiling_macros_keys_attributes_and_an_optional_input(scale_add, session):
    x, y = torch.randn(3, 4099), torch.randn(3, 4099)
    assert torch.equal(scale_add(x, y, alpha=2.5), 2.5 * x + y)
    assert torch.equal(scale_add(y=y, x=x), x + y)
    assert torch.equal(scale_add(x.half(), alpha=-2), -2 * x.half())
    assert [(launch.kernel, launch.blocks) for launch in session.launches] == [("scale_add", 4)] * 3
    assert all(launch.estimated_us > 0 for launch in session.launches)
    assert session.diagnostics == []


def test_outputs_live_where_the_inputs_do(scale_add):
    x = torch.randn(8)
    assert scale_add(x, x).device.type == "cpu"
    assert scale_add(x.npu(), x.npu()).device.type == "npu"


def test_tensors_need_not_be_dense(scale_add):
    x, whole = torch.randn(5, 7, requires_grad=True).t(), torch.zeros(7, 10)
    out = whole[:, ::2]
    assert scale_add(x, x, out=out) is out
    assert torch.equal(out, 2 * x)
    assert not whole[:, 1::2].any()


def test_an_empty_output_launches_nothing(scale_add, session):
    assert scale_add(torch.empty(0, 3)).shape == (0, 3)
    assert session.launches == []


@pytest.mark.parametrize(
    ("args", "kwargs", "code", "words"),
    [
        ((), {}, "bad-argument", "ScaleAdd needs `x`"),
        ((torch.ones(8),) * 2 + (2.0,), {}, "bad-argument", "has 2 inputs, but was given 3"),
        ((torch.ones(8),), {"alpah": 2}, "bad-argument", "did you mean `alpha`?"),
        ((torch.ones(8),), {"alpha": "2"}, "bad-argument", "`alpha` must be of type float, not '2'"),
        ((torch.ones(8),), {"x": torch.ones(8)}, "bad-argument", "both by position and by name"),
        (("x",), {}, "bad-argument", "`x` must be a tensor, but was given a str"),
        ((blank(8),), {}, "bad-argument", "has no values"),
        ((torch.ones(8), torch.ones(8).half()), {}, "unsupported-dtype", "(float16, float16), (float32, float32)"),
        ((torch.ones(8),), {"out": torch.ones(8).half()}, "unsupported-dtype", "(x: float32, z: float16)"),
    ],
)
def test_a_bad_call_is_reported_at_the_caller(scale_add, args, kwargs, code, words):
    found = fault_of(scale_add, *args, **kwargs)
    assert (found.code, found.labels[0].loc.file) == (code, __file__)
    assert words in str(found)


def test_a_template_kernel_gets_the_arguments_that_the_key_packs():
    root = jumar.load_op(OPERATORS / "sqrt")
    x = torch.full((32,), 256.0)
    assert torch.equal(root(x, degree=8), torch.full((32,), 2.0))
    assert torch.equal(root(x.half()), torch.full((32,), 16.0).half())
    assert "(T = 1, kDegree = 4), for which the kernel has no instance" in fault_of(root, x.half(), degree=4).message
    assert "3 is not among the declared values of `kDegree`" in str(fault_of(root, x, degree=3))
    assert fault_of(root, x.bfloat16()).code == "unsupported-dtype"  # this chip's config leaves it out


def test_tensor_lists_nested_tiling_structs_and_a_scalar_input(session):
    xs = [torch.randn(3, 11), torch.randn(()), torch.empty(0), torch.randn(700)]
    ys = jumar.load_op(OPERATORS / "foreach_scale")(xs, 3)
    assert [torch.equal(y, 3 * x) for x, y in zip(xs, ys, strict=True)] == [True] * 4
    assert session.diagnostics == []


def test_a_constant_table_and_the_shared_helpers_of_host_code(session):
    ramp, like = jumar.load_op(OPERATORS / "ramp"), torch.zeros(2, 3, 8)
    assert torch.equal(ramp(like, 0.25, axis=1), torch.arange(16).view(2, 8) / 4)
    assert ramp(like, 1, axis=-2, keep=True).shape == (2, 1, 8)
    assert session.diagnostics == []
    assert "the shape [2, 3, 8] has no axis 3" in str(fault_of(ramp, like, 1, axis=3))


def test_cube_and_vector_cores_with_the_librarys_tiling(session):
    a, b = torch.randn(48, 80).half(), torch.randn(80, 40).half()
    c = jumar.load_op(OPERATORS / "matmul_abs")(a, b, out=blank(48, 40))
    torch.testing.assert_close(c, (a.float() @ b.float()).abs(), atol=1e-4, rtol=1e-4)
    assert session.diagnostics == []


def test_a_tiling_function_under_another_name(tmp_path):
    folder = edited_copy(OPERATORS / "ramp", tmp_path / "op", "op_host/ramp.cpp", "OPTILING(Ramp)", "OPTILING(Slope)")
    assert fault_of(jumar.load_op, folder).message == "Ramp has no tiling function, but Slope has"


def test_the_layout_of_a_list_descriptor():
    two = 2 << 32
    assert descriptor_of([blank(3, 5), blank(7, 9)]) == [56, two | 2, 3, 5, two | 2, 7, 9, 0, 0]
    assert descriptor_of([blank()]) == [24, 1 << 32, 0xFFFFFFFF, 0]


def test_a_workspace_and_outputs_that_the_caller_shapes(session):
    column_sum, x = jumar.load_op(OPERATORS / "column_sum"), torch.randn(5, 64)
    torch.testing.assert_close(column_sum(x, out=blank(64)), (x * x).sum(0))
    assert session.diagnostics == []
    assert "pass `out=`" in fault_of(column_sum, x).help
    found = fault_of(column_sum, x, counts_system_part=False, out=blank(64))
    assert found.code == "out-of-bounds"
    assert "the first 16,777,216 of any are the system's" in found.notes[-1]


def test_auto_sync_is_as_the_build_files_ask(tmp_path):
    file = "op_kernel/column_sum.cpp"
    folder = edited_copy(OPERATORS / "column_sum", tmp_path / "op", file, "PipeBarrier<PIPE_V>();", "")
    x = torch.randn(5, 64)
    found = fault_of(jumar.load_op(folder), x, out=blank(64))
    assert found.code == "race"
    assert "Add(tile" in line_of(found.labels[0])
    (folder / "CMakeLists.txt").write_text("add_ops_compile_options(OPTIONS --cce-auto-sync=on -DWIDTH=64)")
    torch.testing.assert_close(jumar.load_op(folder)(x, out=blank(64)), (x * x).sum(0))


@pytest.mark.parametrize(
    ("cmake", "listed", "expected"),
    [
        ("", [], True),
        ("# add_ops_compile_options(OPTIONS --cce-auto-sync=off)", [], True),
        ("add_kernel_sources(COMPUTE_UNITS ascend910b ascend950 AUTO_SYNC false)", [], False),
        ("add_kernel_sources(COMPUTE_UNITS ascend950 AUTO_SYNC false)", [], True),
        ("", ["ascend910b"], False),
        ("", ["ascend950"], True),
    ],
)
def test_the_places_that_turn_auto_sync_off(tmp_path, cmake, listed, expected):
    folder = shutil.copytree(SCALE_ADD, tmp_path / "math" / "scale_add")
    (folder / "CMakeLists.txt").write_text(cmake)
    config = tmp_path / "scripts/kernel/binary_config/ascendc_config.json"
    config.parent.mkdir(parents=True)
    config.write_text(json.dumps([{"name": "ScaleAdd", "compute_units": listed, "auto_sync": False}]))
    assert Project(folder).has_auto_sync("ScaleAdd") is expected


def test_a_copy_finds_what_its_origin_shares(tmp_path):
    folder = shutil.copytree(OPERATORS / "sqrt", tmp_path / "copy")
    for origin, found in ((None, False), (OPERATORS / "sqrt", True)):
        project = Project(folder, origin)
        assert ("op_host/same_shape.h" in project.includes(project.host_sources()).redirections) is found


def test_a_kernel_may_include_its_siblings_headers(tmp_path):
    old, new = '#include "kernel_operator.h"', '#include "../probe/shared.h"'
    folder = edited_copy(SCALE_ADD, tmp_path / "math" / "scale_add", "op_kernel/scale_add.cpp", old, new)
    shared = tmp_path / "index" / "probe" / "op_kernel" / "shared.h"
    shared.parent.mkdir(parents=True)
    shared.write_text(old)
    project = Project(folder)
    assert shared in project.includes(project.kernel_sources()).files


def test_tiling_sees_the_chip_the_attributes_and_declared_values(probe, new_session):
    new_session(soc="910B4", hazards="off")
    calls = torch.zeros(1, dtype=torch.int64)
    same, seen = probe(calls, integers=[4, 5])
    assert same is calls
    assert seen.tolist() == [40, 196_352, 1, -1, 5, 1, 2]
    new_session(hazards="off")
    _, seen = probe(calls, None, torch.arange(1000), integers=(6,), floats=[2, 0], rows=[[], [8]])
    assert seen.tolist() == [48, 196_352, 2, 999, 6, 8, 8]
    assert calls.tolist() == [2]


@pytest.mark.parametrize(
    ("fault", "words", "line"),
    [
        ("log", 'it logged: fault has the value log, and needs "none"', '"log"'),
        ("print", "it printed: no luck", "IMPL_OP"),
        ("null", "crashed: Segmentation fault", '"null"'),
        ("throw", "threw an exception: vector", '"throw"'),
        ("exit", "ended its process, with status 7", "IMPL_OP"),
        ("loop", "did not end within 0.1 s of processor time", '"loop"'),
        ("no blocks", "did not set the number of blocks", "IMPL_OP"),
        ("zero blocks", "asked for 0 blocks", "IMPL_OP"),
    ],
)
def test_host_code_that_goes_wrong_is_a_diagnostic(probe, session, monkeypatch, fault, words, line):
    if fault == "loop":
        monkeypatch.setattr(host, "PROCESSOR_SECONDS", 0.1)
    found = fault_of(probe, torch.zeros(1, dtype=torch.int64), integers=[1], fault=fault)
    assert found.code == "tiling"
    assert words in str(found)
    assert line in line_of(found.labels[0])
    assert found.notes[-1].startswith("the call has calls: int64[1], unused: None")
    assert session.launches == []


def test_a_function_that_nothing_defines_is_named(probe):
    found = fault_of(probe, torch.zeros(1, dtype=torch.int64), integers=[1], fault="undefined")
    assert found.code == "unknown-api"
    assert "`DefinedNowhere(int)`" in found.message


def test_the_log_level_is_the_vendors_variable(probe, monkeypatch):
    def notes():
        return str(fault_of(probe, torch.zeros(1, dtype=torch.int64), integers=[1], fault="other").notes)

    assert "the fault is" not in notes()
    monkeypatch.setenv("ASCEND_GLOBAL_LOG_LEVEL", "0")
    assert "the fault is 'other'" in notes()


@pytest.mark.parametrize(
    ("code", "old", "new", "line"),
    [
        ("crash", "Muls(z,", "if (count != 0) __builtin_trap(); Muls(z,", "Muls(z,"),
        ("step-limit", "Muls(z,", "while (count != 0) Muls(z,", "Muls(z,"),
        ("compile-error", "Muls(z, x, alpha, count)", "Muls(z, x)", "Muls(z,"),
        ("unknown-api", "Muls(z,", "Times(z,", "Times(z,"),
        ("out-of-bounds", "to, z, Elements(count)", "to[64], z, Elements(count)", "to[64]"),
        ("misaligned", "Muls(z, x,", "Muls(z, x[1],", "Muls(z,"),
        ("uninitialized", "Muls(z, x,", "Muls(z, z,", "DataCopyPad(to"),
        ("race", "VECOUT, 1> z_queue_", "VECIN, 1> z_queue_", "DataCopyPad(to"),
        ("deadlock", "z_queue_.EnQue(z);", "WaitFlag<HardEvent::S_V>(3); z_queue_.EnQue(z);", "WaitFlag"),
        ("capacity", "(x_queue_, 2, tiling.per_tile", "(x_queue_, 2, 99999", "InitBuffer(x_queue_"),
        ("double-free", "x_queue_.FreeTensor(x);", "x_queue_.FreeTensor(x), x_queue_.FreeTensor(x);", "FreeTensor(x)"),
    ],
)
def test_a_faulty_kernel_is_reported_at_its_own_line(scale_add, tmp_path, new_session, code, old, new, line):
    new_session(max_steps=20_000)
    folder = edited_copy(SCALE_ADD, tmp_path / "op", "op_kernel/scale_add.cpp", old, new)
    x = torch.randn(64)
    found = fault_of(jumar.load_op(folder), x)
    assert found.code == code
    assert line in line_of(found.labels[0])
    assert torch.equal(scale_add(x), x)


def test_a_kernel_whose_parameters_differ_from_the_definition(tmp_path):
    folder = edited_copy(SCALE_ADD, tmp_path / "op", "op_kernel/scale_add.cpp", "GM_ADDR workspace, ", "")
    found = fault_of(jumar.load_op(folder), torch.ones(8))
    assert (found.code, found.help) == ("invalid-kernel", "declare it with (x, y, z, workspace, tiling)")


def test_a_folder_that_is_no_operator(tmp_path):
    with pytest.raises(FileNotFoundError, match="there is no folder"):
        jumar.load_op(tmp_path / "missing")
    with pytest.raises(FileNotFoundError, match=r"has no op_host/\*.cpp: did you mean .*scale_add or .*slow_relu\?"):
        jumar.load_op(ROOT / "examples")


def test_the_definition_is_kept():
    definition = Operator(SCALE_ADD).definition
    assert [(p.name, p.kind) for p in definition.inputs] == [("x", "required"), ("y", "optional")]
    assert [choice.types for choice in definition.outputs[0].choices] == [("DT_FLOAT16",), ("DT_FLOAT",)]
    assert [(a.name, a.type, a.default) for a in definition.attributes] == [("alpha", "float", 1.0)]
