"""Programs that use the cube's calls, the C API and the rarer parts of the basic API."""

import pytest
from programs import line_marked
from scripts_in_process import ROOT

CUBE = ROOT / "tests" / "programs" / "cube.asc"
STYLES = CUBE.with_name("styles.asc")


@pytest.mark.parametrize(
    "mode",
    [
        "bias",
        "bias-by-flag",
        "unit-flag",
        "fractals",
        "older-form",
        "hf32",
        "int4",
        "scale",
        "scales",
        "scales-by-copy",
    ],
)
def test_a_product_matches_the_host(jumar_run, mode):
    outcome = jumar_run(CUBE, mode)
    assert (outcome.faults(), outcome.out) == ([], f"0 of {32 * (272 if mode == 'scales' else 64)} wrong\n")


@pytest.mark.parametrize(
    ("mode", "printed"),
    [
        ("c-api", "-1 128\n"),
        ("groups", "round 0: 2\nround 1: 66\n0 126\n"),
        ("pool", "at 1024\nat 1536\n0 0\n"),
        ("compare-register", "0 1\n"),
        ("print", "checking\nchecking\n0 0\n"),
    ],
)
def test_a_style_runs_with_no_diagnostic(jumar_run, mode, printed):
    outcome = jumar_run(STYLES, mode)
    assert (outcome.faults(), outcome.out) == ([], printed)


@pytest.mark.parametrize(
    ("path", "mode", "code", "severity", "words"),
    [
        (CUBE, "wrong-mode", "unsupported-dtype", "error", "int32 is stored as float16, but `quantPre` is NoQuant"),
        (STYLES, "overrun", "out-of-bounds", "error", "32 bytes past the end"),
        (STYLES, "vast", "capacity", "error", "320,000 bytes"),
        (STYLES, "assert", "crash", "error", "the assertion `value != 1` failed"),
        (STYLES, "assert-message", "crash", "error", "the assertion `value != 2` failed"),
        (STYLES, "unused-pointer", "bad-argument", "warning", "`x` of kernel `pooled` points to the host's memory"),
    ],
)
def test_a_fault_is_reported_at_its_line(jumar_run, path, mode, code, severity, words):
    outcome = jumar_run(path, mode)
    assert set(outcome.faults()) == {(code, severity, line_marked(path, mode))}
    assert words in outcome.diagnostics[0]["message"]
