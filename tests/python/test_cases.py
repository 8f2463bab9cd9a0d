"""Each script in tests/cases opens with `# expect: pass` or `# expect: CODE`, and marks the faulty lines `# here`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from scripts_in_process import ROOT, lines_named, run_script

CASES = ROOT / "tests" / "cases"


def marked_lines(path):
    return {number for number, line in enumerate(path.read_text().splitlines(), 1) if line.endswith("# here")}


@pytest.mark.parametrize("path", sorted(CASES.glob("*.py")), ids=lambda path: path.stem)
def test_case(path, session):
    expected = path.read_text().splitlines()[0].removeprefix("# expect: ")
    stopped_by = run_script(path)
    errors = [found for found in session.diagnostics if found.severity == "error"]
    if expected == "pass":
        assert [str(error) for error in errors] == []
        assert session.launches
    else:
        assert {error.code for error in errors} == {expected}
        assert stopped_by
        assert lines_named(errors, path) & marked_lines(path)


def test_the_command_exits_with_3_and_reports_both_lines(tmp_path):
    case, report = CASES / "store_buffer_reused_next_trip.py", tmp_path / "report.json"
    command = [Path(sys.executable).with_name("jumar"), "run", "--report", report, case]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 3
    assert "Traceback" not in done.stderr
    (race,) = json.loads(report.read_text())["diagnostics"]
    assert race["code"] == "race"
    assert {place["line"] for place in race["locations"]} == marked_lines(case)
