"""The page of a large kernel's profile: its size, and whether a browser draws it."""

import shutil
import tempfile
from pathlib import Path

import kernels
import torch
from jumar._profile.report import report_page
from jumar._profile.run import ProfilingSession
from jumar._profile.summary import summary_of
from jumar._runtime.options import Options
from jumar._runtime.session import using
from playwright.sync_api import sync_playwright


def _opens(page):
    if not (program := shutil.which("chromium")):
        return "not opened, for want of Chromium"
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=offline) as browser:
        tab = browser.new_page()
        tab.goto(page.as_uri())
        boxes = tab.evaluate("timeline.charts[0].lanes.flatMap((lane) => lane.boxes).length")
    assert boxes > 0
    return f"Chromium draws its {boxes:,} slices"


def main(size=8192):
    with using(ProfilingSession(Options(timing_only=True))) as session:
        kernels.gemm(size, size)(*torch.empty(3, size, size, dtype=torch.float16))
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "report.html")
        page.write_text(report_page(session, summary_of(session), "GEMM"), encoding="utf-8")
        megabytes = page.stat().st_size / 1e6
        print(f"`report.html` of a GEMM, {size} cubed: {megabytes:.1f} MB (target: under 10); {_opens(page)}.")
