"""The rewrites one at a time: what each proposes is right, and what it must leave alone it does."""

from dataclasses import replace

import pytest
from jumar._optimize import advisor, rewrites
from jumar._optimize.evaluate import evaluate
from slow_operators import PLAIN, TWINS, WITH_TEMPORARY, Rows, case

KERNEL = "op_kernel/rows.cpp"
EVERY_LINE = {KERNEL: list(range(200))}


def proposed(rewrite, operator, lines_run=EVERY_LINE):
    return [it.files[KERNEL] for it in rewrites.proposals(rewrite, operator.files, lines_run)]


def computing(*code):
    lines = " ".join(["LocalTensor<T> tmp = tmpBuf.Get<T>();", *code]).replace("; ", ";\n    ")
    return replace(WITH_TEMPORARY, compute=lines)


def elementwise(body):
    return Rows(compute=f"for (uint32_t i = 0; i < columns; ++i) {{ {body} }}")


_BUSY = "Abs(y, y, columns); " * 6
_LOAD = "DataCopy(tmp, wGm, columns); PipeBarrier<PIPE_ALL>(); Add(y, x, tmp, columns); PipeBarrier<PIPE_ALL>();"
GAINS = {
    "a fill": (
        "hoist-invariants",
        computing("Duplicate(tmp, T(3), columns); Div(y, tmp, x, columns);", _BUSY),
    ),
    "a load into a TBuf": (
        "repeated-copies",
        computing(_LOAD),
    ),
    "rows with gaps": (
        "merge-copies",
        Rows(
            load="for (uint32_t i = 0; i < columns / 16; ++i) DataCopy(x[i * 8], xGm[row * columns + i * 16], 8);\n"
            "    DataCopy(x[columns / 2], wGm, columns / 2);"
        ),
    ),
    "pieces of a vector call": (
        "merge-copies",
        Rows(compute="for (uint32_t at = 0; at < columns; at += 8) Muls(y[at], x[at], T(2), 8);"),
    ),
    "a fill that is only added": (
        "fuse-pairs",
        computing("Duplicate(tmp, T(3), columns); Add(y, x, tmp, columns);", _BUSY),
    ),
    "a sum that moves": (
        "accumulate-in-place",
        computing(
            "Abs(tmp, x, columns); Muls(y, x, T(3), columns); Add(y, tmp, y, columns); Mul(y, y, x, columns);", _BUSY
        ),
    ),
    "a load behind a scalar read": (
        "prefetch-loads",
        Rows(compute="Abs(y, x, columns);\n    Muls(y, x, y.GetValue(0), columns);"),
    ),
    "a leaky choice": ("vectorise-loops", elementwise("T v = x(i); y(i) = v > 0 ? v : v * T(0.5);")),
    "two sources": (
        "spread-over-banks",
        computing("Abs(tmp, x, columns);\n    " + "\n    ".join(["Add(y, x, tmp, columns);"] * 6)),
    ),
    "a barrier that is needed": (
        "relax-barriers",
        computing(_LOAD, _BUSY),
    ),
}


@pytest.mark.parametrize("name", GAINS)
def test_a_rewrite_is_proven_right_and_faster(name):
    rewrite, operator = GAINS[name]
    request = {"name": "rows", "original": operator.files, "cases": case(16, 2048), "options": {"threads": 1}}
    original = evaluate(request)
    request |= {"plan": original["plan"], "beat": original["score"]}
    propose = rewrites.proposals if rewrite in rewrites.NAMES else rewrites.candidates
    found = propose(rewrite, operator.files, original["profile"]["lines_run"])
    reasons = []
    for candidate in found:
        reasons.append(evaluate(request | {"candidate": candidate.files})["reason"])
        if not reasons[-1]:
            break
    assert "" in reasons


@pytest.mark.parametrize(
    ("body", "calls"),
    [
        ("y.SetValue(i, 1);", ["Duplicate(y, static_cast<T>(1), columns)"]),
        ("T v = x.GetValue(i); if (v < 0) v = -v; y.SetValue(i, v);", ["Abs(y, x, columns)"]),
        ("T v = x(i); if (v > 6) y(i) = 6; else y(i) = v;", ["Mins(y, x, static_cast<T>(6), columns)"]),
        ("y(i) = 1 - x(i);", ["Muls(y, x, static_cast<T>(-1), columns)", "Adds(y, y, static_cast<T>(1), columns)"]),
        (
            "y(i) = x(i) * 2 + weights(i) * 3;",
            ["Muls(y, x, static_cast<T>(2), columns)", "Axpy(y, weights, static_cast<T>(3), columns)"],
        ),
        ("y(i) += x(i);", ["Add(y, y, x, columns)"]),
    ],
)
def test_a_scalar_loop_becomes_these_calls(body, calls):
    (kernel,) = proposed("vectorise-loops", elementwise(body))
    lines = [line.strip(" ;") for line in kernel.splitlines() if "PIPE_V" not in line]
    assert lines[lines.index(calls[0]) :][: len(calls) + 1] == [*calls, "yQueue.EnQue(y)"]


@pytest.mark.parametrize(
    ("rewrite", "operator"),
    [
        ("vectorise-loops", elementwise("y.SetValue(i, x.GetValue(columns - 1 - i));")),
        ("vectorise-loops", elementwise("mode += x(i); y(i) = x(i);")),
        ("vectorise-loops", elementwise("y(i) = x(i) * 2 + y(i);")),
        ("vectorise-loops", elementwise("y(i) = wGm.GetValue(i);")),
        ("vectorise-loops", elementwise("y(i) = x(i) > 0 ? 1 : 2;")),
        ("hoist-invariants", PLAIN),
        ("hoist-invariants", computing("Duplicate(tmp, T(0), columns); Add(tmp, tmp, x, columns);")),
        ("hoist-invariants", computing("Duplicate(tmp, T(mode++), columns); Add(y, tmp, x, columns);")),
        ("hoist-branches", elementwise("if (mode) mode = 0; y(i) = x(i);")),
        ("fuse-pairs", computing("Duplicate(tmp, T(1), columns); Add(y, x, tmp, columns); Div(y, tmp, y, columns);")),
        ("merge-copies", Rows(load="for (int i = 0; i < 4; ++i) DataCopy(x[i * 16], xGm[i * 8], 8);")),
        ("double-buffer", PLAIN),
    ],
)
def test_a_rewrite_leaves_alone_what_it_would_break(rewrite, operator):
    assert not proposed(rewrite, operator)


def test_a_constant_fill_outside_any_known_loop_goes_to_its_buffer():
    files = computing("Duplicate(tmp, T(3), columns); Div(y, tmp, x, columns);").files
    files[KERNEL] = files[KERNEL].replace("      Compute();", "      (*this).Compute();")
    (candidate,) = rewrites.proposals("hoist-invariants", files, EVERY_LINE)
    assert "sizeof(T));\n    Duplicate(tmpBuf.template Get<T>(), T(3)," in candidate.files[KERNEL]
    assert "Duplicate(tmp," not in candidate.files[KERNEL]


@pytest.mark.parametrize("kind", TWINS)
def test_code_that_did_not_run_is_left_alone(kind):
    assert not any(proposed(rewrite, TWINS[kind][0], {}) for rewrite in rewrites.NAMES)


def test_no_piece_of_a_kernel_stops_a_rewrite():
    whole = TWINS["branching"][0].files[KERNEL] + TWINS["data movement"][0].files[KERNEL]
    for cut in range(0, len(whole), 97):
        for text in (whole[:cut], whole[:cut] + whole[cut + 40 :]):
            for rewrite in rewrites.NAMES:
                assert all(it.files[KERNEL] != text for it in rewrites.proposals(rewrite, {KERNEL: text}, EVERY_LINE))


SOURCE = {
    "op_kernel/a.h": "int a;\n\n\tif (x)   {\n    f(1);\n  }\nint b;\nint bb;\n",
    "op_host/b.h": "one\r\ntwo\r\nthree",
}


@pytest.mark.parametrize(
    ("diff", "path", "text"),
    [
        (
            "So:\n```\n<<<< op_kernel/a.h\nf(1)\n====\ng(2)\n>>>>\n```",
            "op_kernel/a.h",
            SOURCE["op_kernel/a.h"].replace("f(1)", "g(2)"),
        ),
        (
            "<<<< ./op_kernel/a.h\nif (x) {\n\nf(1);\n}\n====\n g();\n>>>>",
            "op_kernel/a.h",
            "int a;\n\n g();\nint b;\nint bb;\n",
        ),
        ("<<<< op_host/b.h\r\none\r\ntwo\r\n====\r\n1\r\n2\r\n>>>>\r\n", "op_host/b.h", "1\r\n2\r\nthree"),
        ("<<<< op_host/b.h\ntwo\n====\n>>>>", "op_host/b.h", "one\r\nthree"),
        (
            "<<<< op_host/b.h\none\n====\na >>>> b\n>>>>\n<<<< op_host/b.h\n>> b\n====\n=====\n>>>>",
            "op_host/b.h",
            "a >>=====\r\ntwo\r\nthree",
        ),
    ],
)
def test_a_diff_changes_only_its_match(diff, path, text):
    assert advisor.applied(SOURCE, diff) == SOURCE | {path: text}


@pytest.mark.parametrize(
    ("diff", "reason"),
    [
        ("make it faster", "has no block"),
        ("<<<<<<< op_host/b.h\none\n=======\n>>>>>>>", "has no block"),
        ("<<<< op_host/b.h\none\n====\n1", "not closed"),
        ("<<<< op_host/b.h\none\n====\n1\n====\n>>>>", "two `====`"),
        ("<<<<\none\n====\n>>>>", "names no file"),
        ("<<<< /etc/hosts\none\n====\n>>>>", "leaves the operator's folder"),
        ("<<<< op_host/../op_host/b.h\none\n====\n>>>>", "leaves the operator's folder"),
        ("<<<< b.h\none\n====\n>>>>", "none of the operator's files: op_host/b.h, op_kernel/a.h"),
        ("<<<< op_host/b.h\n\n====\nnew\n>>>>", "no old text"),
        ("<<<< op_kernel/a.h\nint b\n====\n>>>>", "matches 2 places"),
        ("<<<< op_host/b.h\none\n====\n>>>>\n<<<< op_host/b.h\nfour\n====\n>>>>", "line 5 of the diff matches nothing"),
    ],
)
def test_a_bad_diff_says_why(diff, reason):
    with pytest.raises(ValueError, match=reason):
        advisor.applied(SOURCE, diff)
