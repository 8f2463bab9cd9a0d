"""Loading knowledge bases, and what a search finds in them."""

import json
import random
import re

import pytest
from jumar._input.errors import InputError
from jumar._optimize.knowledge import KnowledgeBase
from knowledge_examples import BASE, causes_of
from scripts_in_process import ROOT

# What the profile finds, without the cause's name or its advice, and the same in Chinese.
FINDINGS = {
    "small-transfers": (
        "DataCopy runs 4,096 times and moves 64 bytes each time",
        "DataCopy 执行了 4096 次，每次只搬运 64 字节",
    ),
    "strided-transfers": (
        "DataCopy moves rows of 544 bytes that straddle or waste cache lines",
        "DataCopy 搬运的每行为 544 字节，横跨或浪费了缓存行",
    ),
    "bank-conflicts": ("Add spends 48% of its time on UB bank conflicts", "Add 有 48% 的时间花在 UB 的 bank 冲突上"),
    "unused-ub": (
        "tiles take 4 KiB of UB's 192 KiB, so starting copies and instructions costs more than their work",
        "分块只占 UB 192 KiB 中的 4 KiB，启动搬运和指令的开销比实际工作还大",
    ),
    "bandwidth": (
        "transfers to and from GM reach 91% of what the chip's memory can deliver",
        "GM 的读写已达到芯片内存带宽的 91%",
    ),
    "scalar": (
        "the scalar unit handles elements one at a time: GetValue runs 65,536 times",
        "标量单元一次只处理一个元素：GetValue 执行了 65536 次",
    ),
    "vector": ("vector work reaches 88% of the chip's peak", "向量计算达到芯片峰值的 88%"),
    "cube": ("cube work reaches 31% of the chip's peak", "Cube 计算只达到芯片峰值的 31%"),
    "idle-cores": ("it uses 2 of the chip's 48 vector cores", "芯片有 48 个向量核，只用了 2 个核，其余空闲"),
    "branches": (
        "the scalar unit spends its time on conditions, before a Add that runs 1,024 times",
        "标量单元的时间花在 Add 之前的条件判断上",
    ),
    "barriers": (
        "barriers drain the pipes: V, the busiest pipe, works only 35% of the time",
        "屏障排空了流水：最忙的 V 流水只有 35% 的时间在工作",
    ),
    "serial-pipes": (
        "the pipes take turns: MTE2, the busiest pipe, works only 40% of the time",
        "各条流水轮流执行：最忙的 MTE2 只有 40% 的时间在工作",
    ),
    "cross-core-waits": (
        "cores wait for each other: MTE2, the busiest pipe, works only 30% of the time",
        "各核互相等待：最忙的 MTE2 只有 30% 的时间在工作",
    ),
    "launch": ("the kernel is so short that starting it is much of its time", "核函数太短，启动它就占了大部分时间"),
    "repeated-copies": (
        "94% of what DataCopy loads has been on this core before",
        "DataCopy 搬入的数据有 94% 此前已经在这个核上",
    ),
    "host-transfers": (
        "6 transfers between launches carry 6 MiB to or from the host",
        "两次启动之间有 6 次传输，在主机和设备间往返 6 MiB",
    ),
}

SENTENCES = [
    (
        "BUFFER_NUM is 1, so CopyIn, Compute and CopyOut are serialized. Ping-pong buffering is missing.",
        "Double-buffer",
    ),
    ("BUFFER_NUM 为 1，搬入、计算、搬出串行执行，没有开启 double buffer。", "Double-buffer"),
    ("The kernel calls SyncAll in every iteration, which makes all cores wait needlessly.", "Meet once"),
    ("循环里每次都调用ＳｙｎｃＡｌｌ，所有核都要等待。", "Meet once"),
    ("Compute divides each element by a constant with Div, a slow vector instruction.", "Multiply by the reciprocal"),
    ("向量除法太慢，除数其实是常数。", "Multiply by the reciprocal"),
    ("The last core gets all remaining rows, so the load is imbalanced across cores.", "Spread the remainder"),
    ("尾核承担了全部余数，多核负载不均衡。", "Spread the remainder"),
    (
        "gamma is reloaded from global memory in each loop iteration even though these weights never change.",
        "Load shared",
    ),
    ("UB 空间没有充分利用，每次只处理 128 个元素。", "Use larger tiles"),
    ("Intermediate results are written to global memory and read back between the two phases.", "Chain vector steps"),
    ("存在不必要的全局同步。", "Meet once"),
    ("权重 gamma 在每次循环中都从全局内存重复搬入。", "Load shared"),
]

UNRELATED = [
    "",
    " ,.;\n",
    "the of and",
    "How long should sourdough rise before baking?",
    "The bank's branch on the high street closes early, so wait in the queue at the other store.",
    "Our web server is slow because the database query has no index and the cache is cold.",
    "Please copy the report and transfer the money before the launch of the new store.",
    "The plumber aligned the new pipe under the sink.",
    "今天天气很好，我们去公园散步吧。",
    "银行的分支机构周末不营业，请排队等待。",
    "数据库查询很慢，因为缺少索引，缓存也没有命中。",
    "搬家公司明天上午来搬运家具。",
    "Здравствуйте 🙂 \ud800",
]

ENGLISH_ONLY = [
    {
        "title": "Online softmax",
        "description": "Keep a running maximum.",
        "bottleneck": "Three sweeps",
        "code_diff": "a",
    },
    {"title": "Ping-pong", "description": "Two buffers.", "bottleneck": "The pipeline stalls", "code_diff": "-x\n+y"},
    {"title": "Vectorize", "description": "Use Adds.", "bottleneck": "A scalar loop", "code_diff": "", "id": 7},
]


def base_of(tmp_path, data):
    path = tmp_path / "optimization_points.json"
    path.write_bytes(data if isinstance(data, bytes) else json.dumps(data).encode())
    return KnowledgeBase.load(path)


def test_the_findings_here_cover_the_documented_causes():
    table = (ROOT / "docs/profiling.md").read_text().partition("| Class | Cause |")[2].partition("\n\n")[0]
    documented = {name for row in table.splitlines()[2:] for name in re.findall("`(.+?)`", row.split("|")[2])}
    assert set(FINDINGS) == documented == {cause for entry in BASE.entries for cause in causes_of(entry)}


@pytest.mark.parametrize(("cause", "text"), [(cause, text) for cause, texts in FINDINGS.items() for text in texts])
def test_a_finding_retrieves_an_entry_for_its_cause(cause, text):
    hit = BASE.search(text)
    assert hit and cause in causes_of(hit.content), hit and hit.content["title"]


@pytest.mark.parametrize(("text", "title"), SENTENCES)
def test_a_sentence_retrieves_the_remedy(text, title):
    assert BASE.search(text).content["title"].startswith(title)


@pytest.mark.parametrize("key", ["bottleneck", "bottleneck_zh"])
def test_every_entry_is_found_by_its_own_bottleneck(key):
    assert [BASE.search(entry[key]).index for entry in BASE.entries] == list(range(len(BASE.entries)))


@pytest.mark.parametrize("text", UNRELATED, ids=ascii)
def test_unrelated_text_retrieves_nothing(text):
    hit = BASE.search(text)
    assert hit is None, hit.content["title"]


@pytest.mark.parametrize(
    ("text", "index"),
    [
        ("SOFTMAX", 0),
        ("没有双缓冲", 1),
        ("标量循环未向量化", 2),
        ("it is not vectorised", 2),
        ("UB bank conflicts", None),
    ],
)
def test_an_english_base_answers_both_languages(tmp_path, text, index):
    hit = base_of(tmp_path, ENGLISH_ONLY).search(text)
    assert (hit and (hit.index, hit.content)) == (None if index is None else (index, ENGLISH_ONLY[index]))


def test_the_earlier_of_equal_entries_wins(tmp_path):
    assert base_of(tmp_path, ENGLISH_ONLY * 2).search("double buffering").index == 1


def test_other_elements_are_skipped(tmp_path):
    others = [1, "text", None, [ENGLISH_ONLY[0]], {}, {"name": "x"}, {"title": 3}]
    base = base_of(tmp_path, [*others, ENGLISH_ONLY[1], {" Title": "Tail", "code_diff": None}])
    assert base.entries == [ENGLISH_ONLY[1], {"title": "Tail", "description": "", "bottleneck": "", "code_diff": ""}]


def test_a_folder_means_its_file(tmp_path):
    base_of(tmp_path, ENGLISH_ONLY)
    assert KnowledgeBase.load(str(tmp_path)).entries == ENGLISH_ONLY


ENTRY = {"title": "双缓冲", "description": "a, ] // b", "bottleneck": "流水串行", "code_diff": "-x\n+y"}
TEXT = json.dumps([ENTRY], ensure_ascii=False, indent=1)
SAVED = {
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "gbk": TEXT.encode("gbk"),
    "last comma": TEXT.replace("}\n]", "},\n]").encode(),
    "comment": f"// ours\n{TEXT}".encode(),
    "one object": json.dumps(ENTRY).encode(),
    "wrapped": json.dumps({"version": 1, "points": [ENTRY]}).encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(tmp_path, form):
    assert base_of(tmp_path, SAVED[form]).search("没有双缓冲").content == ENTRY


@pytest.mark.parametrize("name", ["absent.json", ""])
def test_a_missing_file_warns_and_finds_nothing(tmp_path, name):
    with pytest.warns(UserWarning, match="does not exist"):
        assert KnowledgeBase.load(tmp_path / name).search("UB bank conflicts") is None


@pytest.mark.parametrize("data", [b"", b"[]", b'{"a": 1}'])
def test_a_file_without_entries_warns(tmp_path, data):
    with pytest.warns(UserWarning, match="has no entries"):
        assert base_of(tmp_path, data).search("UB bank conflicts") is None


def test_broken_json_is_refused_at_its_line(tmp_path):
    with pytest.raises(InputError, match=r"optimization_points\.json:2: this is not JSON"):
        base_of(tmp_path, b'[{"title": "a"},\n{"title": "b')


def test_any_text_can_be_indexed_and_is_then_found(tmp_path):
    rng = random.Random(0)
    pieces = ["ies", "ed", "ing", "sss", "aB", "_", "0", " ", "\n-", "\0", "é", "🙂", "\udc80", "缓", "的", "\uff35"]
    for _ in range(200):
        text = "".join(rng.choices(pieces, k=rng.randrange(12))) + " marker"
        base = KnowledgeBase([{"title": text, "description": "", "bottleneck": "", "code_diff": text}])
        assert base.search(text).score > 0
