"""`jumar profile`: its summary and its three files. The page is opened in Chromium."""

import contextlib
import csv
import json
import shutil
import sys
from itertools import groupby, pairwise
from unittest import mock

import pytest
from jumar._cli.app import app
from scripts_in_process import ROOT
from typer.testing import CliRunner

MARKUP = "</script><img src=x onerror=window.attacked=1> /*data*/ 中文"
NAME = "=cmd|' /C calc'!A0 </script><b>"
DOUBLE_BUFFER = (ROOT / "examples/double_buffer.py").read_text()
LOAD = "T.copy(X[start : start + tile], x[slot, :])"


def profile(folder, source, *options, name="my kernel.py"):
    (folder / name).write_text(source)
    with (
        contextlib.chdir(folder),
        mock.patch.object(sys, "argv", sys.argv[:]),
        mock.patch.object(sys, "path", [sys.path[0], *sys.path]),
        mock.patch.dict(sys.modules, {"__main__": sys.modules["__main__"]}),
    ):
        return CliRunner().invoke(app, ["profile", "-o", "out", *options, name], catch_exceptions=False)


def line_of(text, source=DOUBLE_BUFFER):
    return source[: source.index(text)].count("\n") + 1


@pytest.fixture(scope="module")
def profiled(tmp_path_factory):
    """Two kernels: one with markup on a line of its source, and one with a name that a spreadsheet would run."""
    from jumar._profile.run import ProfilingSession

    folder = tmp_path_factory.mktemp("profile")
    source = DOUBLE_BUFFER.replace(LOAD, f"{LOAD}  # {MARKUP}") + "build(1 << 14)(x[: 1 << 14].npu())\n"
    launched = ProfilingSession.launched

    def renaming(self, kernel, *rest, **times):
        launched(self, NAME if self.launches else kernel, *rest, **times)

    with mock.patch.object(ProfilingSession, "launched", renaming):
        result = profile(folder, source, "--json", "--report", "report.json")
    assert result.exit_code == 0, result.output
    return folder, json.loads(result.stdout)


def test_json_is_all_that_is_printed_and_agrees_with_the_report(profiled):
    folder, summary = profiled
    launches = json.loads((folder / "report.json").read_text())["launches"]
    assert [(it["kernel"], it["estimated_us"]) for it in summary["launches"]] == [
        (it["kernel"], it["estimated_us"]) for it in launches
    ]


def test_the_summary_names_the_bottleneck_its_line_and_what_to_try(tmp_path):
    source = DOUBLE_BUFFER.replace("blocks=4, tile=2048", "blocks=24, tile=16").replace("1 << 17", "48 * 16 * 256")
    text = profile(tmp_path, source).stdout
    assert "relu: estimated " in text
    assert "memory access: small transfers" in text
    assert f"my kernel.py:{line_of(LOAD)}  {LOAD}" in text
    assert "merge neighbouring copies" in text


def test_the_table_has_a_row_for_each_core_and_keeps_names_as_text(profiled):
    folder, summary = profiled
    with (folder / "out/PipeUtilization.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["block_id"], row["sub_block_id"]) for row in rows[:3]] == [
        ("0", "vector0"),
        ("0", "vector1"),
        ("1", "vector0"),
    ]
    assert [row["Op Name"] for row in rows] == ["relu"] * 8 + ["'" + NAME] * 8
    row = rows[0]
    assert row["aic_time(us)"] == row["aic_cube_ratio"] == "NA"
    running, loading = float(row["aiv_time(us)"]), float(row["aiv_mte2_time(us)"])
    assert 0 < loading < running < summary["launches"][0]["estimated_us"]
    assert float(row["aiv_mte2_ratio"]) == pytest.approx(loading / running, abs=1e-5)
    assert int(row["aiv_total_cycles"]) == pytest.approx(1800 * running, abs=1)
    assert float(row["aiv_mte2_active_bw(GB/s)"]) == pytest.approx(4 * (1 << 17) / 8 / loading / 1e3, rel=1e-4)


def test_the_trace_has_a_named_track_for_each_pipe_whose_slices_never_overlap(profiled):
    events = json.loads((profiled[0] / "out/trace.json").read_text())["traceEvents"]
    names = {(it["pid"], it["tid"]): it["args"]["name"] for it in events if it["name"] == "thread_name"}
    slices = sorted((it["pid"], it["tid"], it["ts"], it["dur"], it["name"]) for it in events if it["ph"] == "X")
    assert sum(name == "Maxs" for pid, _, _, _, name in slices if pid == 1) == 8
    assert {names[pid, tid] for pid, tid, _, _, name in slices if name == "Maxs"} == {"V"}
    for _, track in groupby(slices, key=lambda it: it[:2]):
        assert all(a[2] + a[3] <= b[2] + 1e-9 for a, b in pairwise(track))


def test_a_script_that_launches_nothing_and_a_folder_that_is_a_file_are_refused(tmp_path):
    result = profile(tmp_path, "pass")
    assert (result.exit_code, "launched no kernel" in result.stderr) == (2, True)
    shutil.rmtree(tmp_path / "out")
    (tmp_path / "out").write_text("mine")
    result = profile(tmp_path, DOUBLE_BUFFER)
    assert (result.exit_code, "cannot write to out" in result.stderr) == (2, True)
    assert (tmp_path / "out").read_text() == "mine"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("needs Chromium")
    # The page is a file: the browser has no business with any host.
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=offline) as started:
        yield started


@pytest.fixture
def open_page(browser):
    page = browser.new_page(viewport={"width": 1300, "height": 1000})
    page.set_default_timeout(120_000)
    faults, requests = [], []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: requests.append(request.url))

    def opened(folder):
        page.goto((folder / "out/report.html").as_uri())
        return page

    yield opened
    page.close()
    assert faults == []
    assert len(requests) == 1


def test_the_page_shows_every_part_and_users_text_stays_text(profiled, open_page):
    page = open_page(profiled[0])
    for part in (".finding", "#utilisation tr", "#critical tr", "#stalls tr", "#roofline circle"):
        assert page.locator(part).first.is_visible(), part
    assert not page.locator("#hazards").is_visible()
    assert MARKUP in page.locator("#source").inner_text()
    page.select_option("#launches", index=1)
    assert NAME in page.locator("#headline").inner_text()
    assert page.evaluate("[window.attacked, document.images.length]") == [None, 0]


def test_the_timeline_zooms_pans_and_leads_to_the_source_line(profiled, open_page):
    page = open_page(profiled[0])
    page.locator("#pipes").scroll_into_view_if_needed()
    corner = page.locator("#pipes").bounding_box()
    x, y = page.evaluate("""() => {
        const lane = timeline.charts[0].lanes.find((it) => it.name === "MTE2");
        const box = lane.boxes.filter((it) => it.text !== "waits")[2];
        return [timeline.xOf((box.begin + box.end) / 2), lane.y + lane.height / 2];
    }""")
    x, y = corner["x"] + x, corner["y"] + y
    page.mouse.move(x, y)
    assert f"my kernel.py:{line_of(LOAD)}" in page.locator("#tip").inner_text()
    whole = page.evaluate("timeline.end - timeline.begin")
    page.mouse.wheel(0, -100)
    page.wait_for_function(f"() => timeline.end - timeline.begin < {whole}")
    page.mouse.click(x, y)  # what was under the pointer still is
    assert LOAD in page.locator("#source .selected").inner_text()
    before = page.evaluate("timeline.begin")
    page.mouse.down()
    page.mouse.move(x - 40, y)
    page.mouse.up()
    assert page.evaluate("timeline.begin") > before
    page.click("#zoom-reset")
    assert page.evaluate("timeline.begin") == 0


GATHER = """
import torch, triton, triton.language as tl

@triton.jit
def gather(x, order, y):
    places = tl.arange(0, 64)
    tl.store(y + places, tl.load(x + tl.load(order + places)))

gather[(1,)](torch.ones(64).npu(), torch.randperm(64).int().npu(), torch.ones(64).npu())
"""


def test_a_triton_access_that_is_no_single_copy_is_pointed_out(tmp_path, open_page):
    text = profile(tmp_path, GATHER).stdout
    assert "my kernel.py:7" in text.partition("slow access")[2]
    assert "Slow access" in open_page(tmp_path).locator("#bottlenecks").inner_text()


def test_the_memory_map_has_both_slots_of_each_buffer(profiled, open_page):
    boxes = open_page(profiled[0]).evaluate("timeline.charts[1].lanes[0].boxes.map((it) => [it.text, it.detail])")
    assert sorted(name for name, _ in set(map(tuple, boxes))) == ["x", "x", "y", "y"]


@pytest.mark.parametrize(
    ("removed", "code", "has_timeline"),
    [
        ('T.wait_flag("mte3", "v", slot)  # y is free', "race", True),
        ('T.set_flag("mte2", "v", slot)', "deadlock", False),
    ],
)
def test_a_hazard_ends_the_run_and_is_on_the_page(tmp_path, open_page, removed, code, has_timeline):
    assert profile(tmp_path, DOUBLE_BUFFER.replace(removed, "pass")).exit_code == 3
    page = open_page(tmp_path)
    assert f"error[{code}]" in page.locator("#hazards").inner_text()
    assert page.locator("#timeline").is_visible() == has_timeline
    page.locator("#hazards a").first.click()
    assert "T." in page.locator("#source .selected").inner_text()
