"""`jumar optimize` and `create_optimizer`, from the operator's folder to the saved run."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import jumar
import pytest
from jumar._cli.app import app
from jumar._optimize import tree
from jumar._optimize.evaluate import evaluate
from jumar._optimize.loop import Job, Optimisation
from jumar._optimize.record import RunFolder
from jumar._runtime.options import Options
from jumar._workers import open_pool
from scripted_model import Reply, scripted_model, serving
from slow_operators import PLAIN, TWINS, Rows, case
from typer.testing import CliRunner

KERNEL = "op_kernel/rows.cpp"
SERIAL = Rows(slots=1)
DOUBLED = f"<<<< {KERNEL}\nBUFFER_NUM = 1;\n====\nBUFFER_NUM = 2;\n>>>>"


@pytest.fixture(scope="module")
def pool():
    with open_pool(workers=1) as pool:
        yield pool


@pytest.fixture(autouse=True)
def _settings(tmp_path, monkeypatch):
    names = (
        "TILING_RESOURCE_BASE KNOWLEDGE_BASE_PATH EVALUATE_SERVICE_URL LLM_BASE_URL MAX_ITERATIONS OUTPUT_BASE LOG_BASE"
    )
    for name in names.split():
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)


def job_of(files, cases=None):
    folder = Path("base/math/rows")
    tree.write(files, folder)
    Path("cases.json").write_text(cases or case())
    return Job("math/rows", folder, Path("cases.json"), Options(threads=1, max_steps=2_000_000))


def scored(original, candidate=None, **more):
    return evaluate({"name": "rows", "original": original, "candidate": candidate, "cases": case(8, 1024)} | more)


def change(old, new):
    return f"<<<< {KERNEL}\n{old}\n====\n{new}\n>>>>"


@pytest.mark.parametrize("kind", TWINS)
def test_rewrites_get_most_of_what_tuning_by_hand_gets(kind, pool):
    slow, tuned = TWINS[kind]
    cases = {"compute": case(4), "branching": case(4), "data movement": case(32, 4096)}.get(kind, case())
    report = Optimisation(job_of(slow.files, cases)).run(pool)
    by_hand = scored(tuned.files, cases=cases)["score"]
    print(f"{kind}: {report.summary}; by hand, {by_hand:.2f}")
    assert kind in {found["class"] for found in report.iterations[0].before["bottlenecks"]}
    assert by_hand < 0.85 * report.baseline_score
    assert report.baseline_score / report.best_score - 1 >= 0.8 * (report.baseline_score / by_hand - 1)


def test_a_models_bad_diffs_are_rejected_with_their_reasons_and_a_good_one_kept(pool, monkeypatch):
    bad = {
        f"<<<< {KERNEL}\nBUFFER_NUM = 1;\n>>>>": "no `====`",
        "<<<< ../../../cases.json\ninputs\n====\n>>>>": "leaves the operator's folder",
        change("T(2)", "T(2.01)"): "values are wrong on case 1",
        change("T(2)", "two"): "compile-error",
        change(
            "xQueue.EnQue(x);", "xQueue.EnQue(x);\nDataCopy(x, xGm[row * columns], columns);  // jumar: ignore[race]"
        ): "error[race]",
        change("Compute();", "Compute();\nwhile (rows > 0) mode++;"): "steps",
        DOUBLED + "\n" + change("row < rows;", "row < 32;"): "held-out case",
    }
    monkeypatch.setenv("MAX_ITERATIONS", str(len(bad) + 1))
    with scripted_model(monkeypatch, *bad, f"Here it is:\n```\n{DOUBLED}\n```") as requests:
        optimisation = Optimisation(job_of(SERIAL.files))
        report = optimisation.run(pool)
    *rejected, kept = (attempt for iteration in report.iterations for attempt in iteration.attempts)
    for attempt, reason in zip(rejected, bad.values(), strict=True):
        assert reason in attempt.reason
    assert not kept.reason and kept.score == report.best_score < report.baseline_score
    assert optimisation.best == PLAIN.files
    first, last = (request["messages"][1]["content"] for request in (requests[0], requests[-1]))
    for part in (report.iterations[0].bottleneck["finding"], "utilisation", "A known remedy", "OP_ADD", "CopyOut"):
        assert part in first
    assert all(reason in last for reason in bad.values())


def test_a_model_that_fails_leaves_the_best_so_far(pool, monkeypatch):
    with scripted_model(monkeypatch, DOUBLED, Reply(status=401)):
        report = Optimisation(job_of(SERIAL.files)).run(pool)
    assert report.ended == "failed" and "LLM_API_KEY" in report.error
    assert Path(report.output_dir, KERNEL).read_text() == PLAIN.files[KERNEL]


def test_a_model_that_declines_converges_on_the_original(pool, monkeypatch):
    monkeypatch.setenv("MAX_ITERATIONS", "20")
    with scripted_model(monkeypatch, "NO_CHANGE_NEEDED") as requests:
        report = Optimisation(job_of(SERIAL.files)).run(pool)
    causes = [iteration.bottleneck["cause"] for iteration in report.iterations]
    assert report.ended == "converged" and len(set(causes)) == len(requests)
    assert "original is saved" in report.summary
    assert Path(report.output_dir, KERNEL).read_text() == SERIAL.files[KERNEL]


def test_an_interrupted_run_keeps_its_best(pool):
    def interrupt(line):
        if "kept" in line:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Optimisation(job_of(SERIAL.files), interrupt).run(pool)
    (run,) = Path("output_ops").iterdir()
    report = json.loads((run / "report.json").read_text())
    assert report["ended"] == "interrupted" and report["best_score"] < report["baseline_score"]
    assert "canDouble" in (run / "math/rows" / KERNEL).read_text()


def test_the_command_saves_a_copy_and_leaves_the_source(monkeypatch):
    kernel = "// \udcd6\udcd0\udcce\udcc4 in GBK\r\n" + SERIAL.files[KERNEL].replace("\n", "\r\n")
    files = SERIAL.files | {KERNEL: kernel, "docs/notes.md": "notes"}
    job = job_of(files)
    monkeypatch.setenv("TILING_RESOURCE_BASE", "base")
    monkeypatch.setenv("LOG_BASE", "logs")
    result = CliRunner().invoke(app, ["optimize", "math/rows", "--cases", "cases.json", "--json"])
    assert result.exit_code == 0, result.output
    report = json.loads(result.stdout)
    saved = Path(report["output_dir"])
    assert report["best_score"] < report["baseline_score"]
    assert (job.folder / KERNEL).read_bytes() == tree.bytes_of(kernel)
    assert (saved / "docs/notes.md").read_text() == "notes"
    assert b"\n" not in (saved / KERNEL).read_bytes().replace(b"\r\n", b"")
    assert "kept: double-buffer" in next(Path("logs/math/rows").iterdir()).read_text()
    assert "| Estimated | Before | After |" in (saved.parents[1] / "report.md").read_text()
    subprocess.run(
        ["git", "apply", "--whitespace=nowarn", saved.parents[1] / "changes.diff"], cwd=job.folder, check=True
    )
    assert (job.folder / KERNEL).read_bytes() == (saved / KERNEL).read_bytes()


def test_create_optimizer_finds_its_own_cases(monkeypatch):
    job_of(SERIAL.files)
    monkeypatch.setenv("TILING_RESOURCE_BASE", "elsewhere")
    monkeypatch.setenv("OUTPUT_BASE", "results")
    monkeypatch.setenv("MAX_ITERATIONS", "1")
    code, score, folder = jumar.create_optimizer(
        op_name="rows", op_category="math", tiling_resource_base="base"
    ).optimize()
    report = json.loads(Path(folder, "../../report.json").read_text())
    assert Path(folder).is_relative_to(Path("results").absolute())
    assert code == {part: {"rows.cpp": Path(folder, part, "rows.cpp").read_text()} for part in tree.PARTS}
    assert score == report["best_score"] < report["baseline_score"]
    assert "x=float32[1024, 1024], w=float32[1024]" in [it["inputs"] for it in report["cases"] if it["is_scored"]]


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        ("math/rows", {}, "--base"),
        ("math/none --base base", {}, "no folder"),
        ("../math/rows --base base", {}, "CATEGORY/OP"),
        ("math/rows --base base --cases none.json", {}, "cannot read none.json"),
        ("math/rows --base base", {"MAX_ITERATIONS": "many"}, "MAX_ITERATIONS"),
        ("math/rows --base base", {"EVALUATE_SERVICE_URL": "nowhere"}, "EVALUATE_SERVICE_URL"),
    ],
)
def test_wrong_usage_says_what_to_do(arguments, settings, message):
    job_of(PLAIN.files)
    result = CliRunner().invoke(app, ["optimize", *arguments.split(), "--json"], env=settings)
    assert result.exit_code == 2 and message in json.loads(result.stdout)["summary"]
    assert not Path("output_ops").exists()


def test_a_file_that_cannot_be_read_is_not_skipped():
    job = job_of(PLAIN.files)
    (job.folder / "op_kernel/gone.h").symlink_to("nowhere.h")
    with pytest.raises(ValueError, match=r"gone\.h"):
        jumar.create_optimizer("rows", "math", "base").optimize()


def test_an_output_that_outgrows_its_guess_must_be_given():
    host = "op_host/rows.cpp"
    store = "DataCopy(yGm[row * columns], y, columns);"
    twice = "DataCopy(yGm[2 * row * columns], y, columns);\nDataCopy(yGm[(2 * row + 1) * columns], y, columns);"
    files = {
        host: PLAIN.files[host].replace('.Follow("x")', '.Follow("x", FollowType::DTYPE)'),
        KERNEL: PLAIN.files[KERNEL].replace(store, twice),
    }
    assert "does not infer the shape of `y`" in scored(files)["reason"]

    given = json.dumps(json.loads(case(8, 1024)) | {"outputs": [{"dtype": "float32", "shape": [8, 2, 1024]}]})
    result = scored(files, files, cases=given)
    assert result["held_out"]
    assert not any(step["hazards"] for step in (*result["plan"], *result["held_out"]))
    skips_the_end = files | {KERNEL: files[KERNEL].replace(";\nDataCopy(yGm[(2", ";\nif (row < 7) DataCopy(yGm[(2")}
    assert "case 1" in scored(files, skips_the_end, cases=given)["reason"]


def test_runs_started_together_get_folders_of_their_own():
    job = job_of(PLAIN.files)
    with ThreadPoolExecutor(8) as threads:
        runs = list(threads.map(lambda _: RunFolder(job.folder, job.operator, Path("out"), None), range(8)))
    assert len({run.folder for run in runs}) == 8


def test_a_service_decides_the_score(pool, monkeypatch):
    requests = []
    answers = [{"status": "success", "score": 50}, {"status": "success", "score": -10000}]
    answers += [{"status": "success", "score": {"score_val": 20}}, {"status": "failed", "error_info": "no card"}]

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(answers[len(requests) - 1]).encode())

    with serving(Handler) as address, scripted_model(monkeypatch, DOUBLED, DOUBLED, change("T(2)", "T(2.0)")):
        monkeypatch.setenv("EVALUATE_SERVICE_URL", f"{address}/evaluate")
        report = Optimisation(job_of(SERIAL.files)).run(pool)
    reasons = [attempt.reason for iteration in report.iterations for attempt in iteration.attempts]
    assert (report.baseline_score, report.best_score) == (50, 20)
    assert "-10000" in reasons[0] and not reasons[1] and "no card" in reasons[2]
    assert requests[2] == {"op_name": "math/rows", "op_file_list": PLAIN.files, "mode": "cann_nightly"}


def test_a_second_buffer_that_overflows_on_longer_rows_is_rejected():
    result = scored(SERIAL.files, PLAIN.files, cases=case(8, 4096))
    assert "held-out case" in result["reason"] and "capacity" in result["reason"]


def test_a_candidate_may_not_change_its_inputs():
    spoiling = replace(
        PLAIN,
        after="PipeBarrier<PIPE_ALL>(); if (GetBlockIdx() == 0) { wGm.SetValue(0, 7); "
        "DataCacheCleanAndInvalid<T, CacheLine::ENTIRE_DATA_CACHE>(wGm); }",
    )
    assert "`w` differs" in scored(PLAIN.files, spoiling.files)["reason"]


def test_a_change_of_the_host_code_is_built():
    wider = PLAIN.files | {"op_host/rows.cpp": PLAIN.files["op_host/rows.cpp"].replace("Dim(2)", "Dim(4)")}
    assert scored(PLAIN.files, wider)["profile"]["cases"][0]["blocks"] == 4


def test_shared_headers_travel_with_the_operator():
    kernel = '#include "two.h"\n' + PLAIN.files[KERNEL].replace("T(2)", "T(TWO)")
    job = job_of(PLAIN.files | {KERNEL: kernel})
    tree.write({"common/inc/two.h": "#define TWO 2\n"}, Path("base"))
    request = tree.OperatorTree.read(job.folder).request()
    Path("base").rename("gone")
    assert evaluate(request | {"candidate": request["original"], "cases": case(2, 64)})["score"] > 0


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"cases": '\n{"inputs": 3}', "cases_name": "mine.json"}, "mine.json:2"),
        ({"cases": case(8, 100)}, "the original fails on cases.json:1"),
        ({"candidate": {"../outside.h": ""}}, "leaves the operator's folder"),
    ],
)
def test_an_unusable_request_gets_a_reason(more, message):
    result = scored(PLAIN.files, **more)
    assert result["score"] is None and message in result["reason"]
