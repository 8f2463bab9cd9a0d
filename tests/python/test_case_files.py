"""The reader of case files, and the comparison of results."""

import json
import math

import pytest
import torch
from jumar._input.errors import InputError
from jumar._verify.cases import read_cases
from jumar._verify.compare import Tolerance, compare

X = {"name": "x", "type": "tensor", "required": True, "dtype": "float16", "shape": [2, 3]}
MODE = {"name": "mode", "type": "attr", "dtype": "str", "value": "均值, // it's True"}
CLEAN = "".join(json.dumps({"inputs": inputs}, ensure_ascii=False) + "\n" for inputs in ([X, MODE], [X]))


@pytest.fixture
def read(tmp_path):
    def values(content):
        (tmp_path / "cases.json").write_bytes(content.encode() if isinstance(content, str) else content)
        return [case.values() for case in read_cases(tmp_path / "cases.json")]

    return values


@pytest.fixture
def value_of(read):
    return lambda **entry: read(json.dumps({"inputs": [{"name": "a", **entry}]}))[0][0][1]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("gbk"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        CLEAN.replace("\n", "\r\n\r\n  \r\n"),
        CLEAN.replace("\n", "\r").strip(),
        "# cases\n" + CLEAN.replace("\n", " // one\n"),
        CLEAN.replace("[2, 3]", "[2\uff0c3,]").replace('"dtype":', "\u201cdtype\u201d\uff1a"),
        CLEAN.replace("true", "True").replace('"x"', "'x'"),
        CLEAN.replace("float16", "torch.FP16").replace('"shape"', '"Shape"').replace("[2, 3]", '"(2, 3)"'),
        f"```json\n{CLEAN}```\n",
        CLEAN.replace('"tensor"', '"\uff54ensor"').replace('"x"', '"\uff58 "'),
        json.dumps([json.loads(line) for line in CLEAN.splitlines()], indent=2),
    ],
    ids=range(13),
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, content):
    assert repr(read(content)) == repr(read(CLEAN))
    (_, x), mode = read(content)[0]
    assert (x.dtype, x.shape, mode) == (torch.float16, (2, 3), ("mode", MODE["value"]))


def test_tensors(value_of):
    indices = value_of(type="tensor", dtype="int64", shape=[200], range=[3, 5])
    assert set(indices.tolist()) == {3, 4, 5}
    assert value_of(type="tensor", dtype="bf16", shape=[]).shape == ()
    assert value_of(type="tensor", dtype="fp32", shape=None) is None
    assert value_of(type="tensor", dtype="uint8", shape=[2, 2], value=[1, 2, 3, 4]).tolist() == [[1, 2], [3, 4]]
    assert set(value_of(type="tensor", dtype="bool", shape=[50]).tolist()) == {False, True}
    assert value_of(type="tensor", dtype="complex64", shape=[9]).imag.any()
    uniform = value_of(type="tensor", dtype="fp64", shape=[999], range_values=[2, 4])
    assert 2 <= uniform.min() < 2.1 < 3.9 < uniform.max() <= 4
    spread = {"name": "nd", "mean": [50, 51], "std": [2, 3]}
    normal = value_of(type="tensor", dtype="float32", shape=[9999], range_values=spread)
    assert 49.9 < normal.mean() < 51.1
    assert 1.9 < normal.std() < 3.1
    assert [t.shape for t in value_of(type="tensor_list", dtype="int8", shapes=[[2], [1, 3]], dim=0)] == [(2,), (1, 3)]


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"type": "attr", "dtype": "float", "value": 2}, 2.0),
        ({"type": "attr", "dtype": "float", "value": "-inf"}, -math.inf),
        ({"type": "attr", "dtype": "int", "value": -1}, -1),
        ({"type": "attr", "dtype": "bool", "value": "false"}, False),
        ({"type": "attr", "dtype": "string", "value": "none"}, "none"),
        ({"type": "attr", "dtype": "list", "value": [1, 2]}, [1, 2]),
        ({"type": "attr", "dtype": "tuple", "value": [1, 2]}, (1, 2)),
        ({"type": "attr", "dtype": "dtype", "value": "int8"}, torch.int8),
        ({"type": "attr", "value": None}, None),
        ({"type": "scalar", "dtype": "float32", "shape": None, "range_values": 3}, 3.0),
        ({"type": "scalar", "dtype": "int32", "shape": None, "range_values": [7, 7]}, 7),
    ],
)
def test_plain_values(value_of, entry, expected):
    assert repr(value_of(**entry)) == repr(expected)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("float16", "flaot16", "input `x`: there is no dtype 'flaot16'"),
        ("[2, 3]", "[2, -1]", "must hold sizes of 0 or more"),
        ("[2, 3]", "[2.5]", "2.5 is not an integer"),
        ("[2, 3]", '[2], "value": [1, 2, 3]', "has 3 elements"),
        ("[2, 3]", '[2], "range": [5, 1]', "a range must be"),
        ("[2, 3]", '[2], "shape": [3]', "`shape` is given twice"),
        ("[2, 3]", '[2], "values": [1, 2]', "did you mean `value`?"),
        ("[2, 3]", '[2], "rnage": [1, 2]', "did you mean `range`?"),
        ("[2, 3]", "[2 3]", "this is not JSON"),
        (', "shape": [2, 3]', "", "it has no `shape`"),
        ('"tensor"', '"matrix"', "its type is 'matrix'"),
        ('"inputs"', '"input"', "has no such list"),
    ],
)
def test_an_error_names_its_line(read, old, new, words):
    first, second = CLEAN.splitlines()
    with pytest.raises(InputError, match=r"cases\.json:3: ") as raised:
        read(f"{first}\n\n{second.replace(old, new)}\n")
    assert words in str(raised.value)


def test_a_file_without_cases(read):
    with pytest.raises(InputError, match="has no cases"):
        read("\n\n")


def mismatch(got, want, dtype=None, **tolerance):
    return compare(
        "y", torch.tensor(got, dtype=dtype), torch.tensor(want, dtype=dtype), Tolerance(**tolerance)
    ).mismatch


def test_comparisons():
    nan, inf = math.nan, math.inf
    assert not mismatch([nan, inf, 1.0005], [nan, inf, 1.0])
    assert "2 of 4 elements; the worst is [1, 0], 9 for 3" in mismatch([[1.0, 2.5], [9, 4]], [[1.0, 2], [3, 4]])
    for got, want in ([0.0, nan], [nan, 0.0], [-inf, inf], [1e30, inf]):
        assert mismatch([got], [want])
    assert mismatch([0.0], [1e-5])  # the usual atol would hide this
    assert not mismatch([0.0], [1e-5], atol=1e-3)
    assert mismatch([2**60 + 1], [2**60])
    assert mismatch([-(2**63)], [2**63 - 1], atol=5)
    assert mismatch(True, False)
    assert mismatch([1j], [-1j])
    assert not mismatch([1.0078125], [1.0], torch.bfloat16)
    assert "has the shape [1], and the reference []" in mismatch([1.0], 1.0)
    assert "is int64, and the reference float32" in mismatch([1], [1.0])
