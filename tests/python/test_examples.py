"""The tutorial runs as it says it does."""

import re

import pytest
import torch
from jumar._runtime.kernel import JITKernel
from scripts_in_process import ROOT, lines_named, run_script

EXAMPLES = ROOT / "examples"
RACY = EXAMPLES / "missing_flag.py"
CORRECT = sorted(set(EXAMPLES.glob("*.py")) - {RACY})


@pytest.mark.parametrize("path", CORRECT, ids=lambda path: path.stem)
def test_an_example_matches_pytorch_with_no_diagnostic(path, session, capsys):
    run_script(path)
    assert [str(found) for found in session.diagnostics] == []
    assert session.launches
    assert "matches PyTorch" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["top_k", "matmul_bias_gelu", "npuir_flash_attention"])
def test_both_doors_give_the_same_bits(name, new_session, monkeypatch):
    bits = {"ir": [], "ascendc": []}
    call = JITKernel.__call__

    def recording(kernel, *args):
        result = call(kernel, *args)
        outputs = result if isinstance(result, list) else [result]
        bits[session.options.via] += [output.cpu().view(torch.uint8).numpy().tobytes() for output in outputs]
        return result

    monkeypatch.setattr(JITKernel, "__call__", recording)
    for via in bits:
        session = new_session(via=via)
        run_script(EXAMPLES / f"{name}.py")
        assert [str(found) for found in session.diagnostics] == []
    assert bits["ir"]
    assert bits["ascendc"] == bits["ir"]


def test_the_racy_example_is_reported_at_both_lines(session):
    run_script(RACY)
    assert [found.code for found in session.diagnostics] == ["race"]
    lines = RACY.read_text().splitlines()
    named = {lines[number - 1].strip() for number in lines_named(session.diagnostics, RACY)}
    assert named == {"T.tile.exp(y, x)", "T.copy(y, Y[vid, :])"}


@pytest.mark.parametrize("name", ["double_buffer", "gemm_mma", "flash_attention"])
def test_every_flag_written_by_hand_is_needed(name, new_session, tmp_path):
    lines = (EXAMPLES / f"{name}.py").read_text().splitlines()
    flags = [index for index, line in enumerate(lines) if re.match(r" +T\.(set|wait)_(cross_)?flag", line)]
    assert flags
    for index in flags:
        mutant = tmp_path / f"without_line_{index + 1}.py"
        mutant.write_text("\n".join(lines[:index] + lines[index + 1 :]))
        new_session()
        error = run_script(mutant)
        assert error and error.code in ("race", "deadlock", "flag-leak"), lines[index]


def test_the_readme_lists_every_example():
    listed = re.findall(r"^\| \[(\w+\.py)\]\(\1\)", (EXAMPLES / "README.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(path.name for path in EXAMPLES.glob("*.py"))
