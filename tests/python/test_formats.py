"""What users have stored keeps opening. The samples in tests/formats are frozen: a new version gets a new folder."""

import json
import shutil

import pytest
import torch
from golden_folder import add_kernel, changed, golden
from host_kernels import scale
from jumar import _core
from jumar._cli.app import app
from jumar._design.task import _is_untouched
from jumar._golden.case_file import read_cases
from jumar._input.errors import InputError
from jumar._optimize.knowledge import KnowledgeBase
from jumar._profile.run import ProfilingSession
from jumar._profile.summary import summary_of
from jumar._runtime.report import merge_report, write_report
from jumar._runtime.session import Session, using
from scripts_in_process import ROOT
from typer.testing import CliRunner

SAMPLES = ROOT / "tests" / "formats" / "1"


def sample(name):
    return json.loads((SAMPLES / name).read_bytes())


def keys_of(value, path=""):
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, path)}
    members = value.items() if isinstance(value, dict) else ()
    return {key for name, member in members for key in {f"{path}.{name}", *keys_of(member, f"{path}.{name}")}}


def assert_has_all_of(name, written):
    assert written["format"] == 1
    assert keys_of(sample(name)) - keys_of(written) == set()


@pytest.mark.parametrize("name", ["tiles.jir", "instructions.jir"])
def test_a_dump_opens_whole_and_runs(name, session):
    text = (SAMPLES / name).read_text()
    kernel = _core.parse_kernel(text, name)
    assert kernel.text(with_locations=True) == text
    executable = _core.Executable(_core.compile(kernel, session.chip)[0])
    x, y = torch.arange(128.0), torch.zeros(128)
    binding = executable.bind([("float32", x.shape)])
    assert executable.launch(binding, [x.data_ptr(), y.data_ptr()], session.launch_options).diagnostics == []
    assert torch.equal(y, 2 * x)
    with pytest.raises(_core.DiagnosticError, match="version 2"):
        _core.parse_kernel(text.replace("jumar-ir 1", "jumar-ir 2"), name)


def test_golden_cases_open_whole_and_pass(tmp_path):
    add_kernel(tmp_path)
    path = shutil.copy(SAMPLES / "scale.pt", tmp_path)
    first, second = read_cases(tmp_path / "scale.pt", "scale.pt")
    assert (first.grid, second.grid, second.input_data["x"].stride()) == ((2,), (3,), (80, 1))
    status, result = golden("test", tmp_path)
    assert (status, len(result["kernels"][0]["cases"])) == (0, 2)
    assert_has_all_of("golden-test.json", result)

    changed(path, lambda cases: [case.pop("format") for case in cases])  # as upstream writes them
    assert golden("test", tmp_path)[0] == 0
    changed(path, lambda cases: cases[1].update(format=2))
    status, result = golden("test", tmp_path)
    assert status == 1 and "in format 2, and this Jumar reads up to 1" in result["kernels"][0]["cases"][1]["error"]


def test_a_knowledge_base_opens_whole(tmp_path):
    stored = sample("knowledge.json")
    base = KnowledgeBase.load(SAMPLES / "knowledge.json")
    assert base.entries == stored["entries"]
    assert base.search("双缓冲").content == stored["entries"][0]
    for newer in (stored | {"format": 2}, stored | {"format": 2, "title": "Our base"}):
        (tmp_path / "newer.json").write_text(json.dumps(newer))
        with pytest.raises(InputError, match="in format 2, and this Jumar reads up to 1"):
            KnowledgeBase.load(tmp_path / "newer.json")


def test_a_report_opens_whole(tmp_path):
    merge_report(session := Session(quiet=True), sample("report.json"))
    write_report(session, tmp_path / "report.json")
    assert json.loads((tmp_path / "report.json").read_text()) == sample("report.json")


def test_a_profile_has_every_key_that_it_had():
    with using(ProfilingSession()) as session:
        scale(128)(torch.ones(128))
    assert_has_all_of("profile.json", summary_of(session) | {"files": []})


def test_a_designs_stamp_is_still_known_and_its_result_has_every_key(tmp_path):
    assert _is_untouched(SAMPLES / "design.py.txt")
    model = "import torch\nclass Model(torch.nn.Module):\n    def forward(self, x): return x + 1\n"
    (tmp_path / "model.py").write_text(model + "def get_inputs(): return [torch.ones(64)]\n")
    assert_has_all_of("design.json", json.loads(CliRunner().invoke(app, ["design", str(tmp_path), "--json"]).stdout))
