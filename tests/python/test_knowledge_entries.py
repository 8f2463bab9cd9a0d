"""Every entry of the bundled knowledge base does what it says."""

import re

import numpy as np
import pytest
from knowledge_examples import BASE, causes_of, described, measure

LEAST_GAIN = 1.05

# Lines as an operator would have them, and how the title of the entry for them starts.
SOURCES = [
    ("AscendC::Div(yLocal, xLocal, scaleLocal, this->tileLength);", "Multiply by the reciprocal"),
    ("Muls(tmp, xLocal, alpha, len);\nAdd(out, out, tmp, len);", "Fuse a pair"),
    ("AscendC::ReduceSum<float>(sumLocal, xLocal, workLocal, cols);", "Fold with Add"),
    ("out.SetValue(j, in.GetValue(j) + bias);", "Replace a loop over elements"),
    ("LocalTensor<T> xLocal = inQueueX.DeQue<T>();", "Double-buffer"),
    ("WaitFlag<HardEvent::V_S>(eventId);", "Hand results"),
    ("", "Double-buffer"),
    ("AscendC::PipeBarrier<PIPE_ALL>();", "Replace full barriers"),
    ("AscendC::PipeBarrier<PIPE_V>();", "Drop barriers"),
    ("AscendC::SyncAll();", "Meet once"),
    ("CrossCoreWaitFlag(READY);", "Give the workspace"),
    ("DataCopy(xLocal[i * width], xGm[offset + i * width], width);", "Merge neighbouring"),
    ("DataCopy(gammaLocal, gammaGm, cols);", "Load shared"),
    ("Add(zLocal, xLocal, yLocal, count);", "Move one source"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("knowledge")


@pytest.mark.parametrize("index", range(len(BASE.entries)), ids=[entry["title"] for entry in BASE.entries])
def test_a_diff_cures_its_cause_with_the_same_values_and_no_hazard(folder, index):
    entry = BASE.entries[index]
    slow, fast = measure(folder, index, "slow"), measure(folder, index, "fast")
    assert slow.diagnostics == fast.diagnostics == []
    assert slow.output.any()
    np.testing.assert_array_equal(fast.output, slow.output)
    assert slow.us / fast.us >= LEAST_GAIN
    assert set(causes_of(entry)) & set(slow.bottlenecks)
    for cause, found in slow.bottlenecks.items():
        assert cause in causes_of(BASE.search(described(found)).content), described(found)


@pytest.mark.parametrize(("source", "title"), SOURCES)
def test_source_lines_choose_among_the_entries_for_a_cause(folder, source, title):
    (index,) = [index for index, entry in enumerate(BASE.entries) if entry["title"].startswith(title)]
    found = measure(folder, index, "slow").bottlenecks[BASE.entries[index]["cause"]]
    assert BASE.search(described(found, f"op_kernel/op.cpp:57: {source}")).content["title"].startswith(title)


def test_entries_are_many_distinct_and_in_both_languages():
    assert len(BASE.entries) >= 40
    for field in ("title", "bottleneck", "description"):
        for key, is_chinese in ((field, False), (f"{field}_zh", True)):
            texts = {entry[key] for entry in BASE.entries}
            assert len(texts) == len(BASE.entries)
            assert all(bool(re.search("[\u4e00-\u9fff]", text)) == is_chinese for text in texts)
