"""The structure that docs/architecture.md describes."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ROOMS = dict(re.findall(r"^jumar_room\((\w+) ?(.*)\)", (ROOT / "CMakeLists.txt").read_text(), re.MULTILINE))
PAGE = (ROOT / "docs/architecture.md").read_text()


def reachable(room):
    return {room}.union(*map(reachable, ROOMS[room].split()))


@pytest.mark.parametrize("room", ROOMS)
def test_a_room_includes_only_the_rooms_that_it_may_use(room):
    sources = [path for path in (ROOT / "src" / room).rglob("*") if path.is_file()]
    included = {name for path in sources for name in re.findall(r'#include "(\w+)/', path.read_text())}
    assert room in included
    assert included & ROOMS.keys() <= reachable(room)


def test_the_compiler_and_its_judge_share_only_the_instruction_table():
    assert (reachable("passes") | reachable("emit")) & reachable("launch") == {"isa", "support"}


def test_the_page_gives_each_room_what_it_may_use():
    rows = re.findall(r"^\| (`.*?) \|.*\|(.*)\|$", PAGE, re.MULTILINE)
    listed = {
        room: " ".join(re.findall(r"\w+", uses)) for folders, uses in rows for room in re.findall(r"src/(\w+)", folders)
    }
    assert listed.keys() == {folder.name for folder in (ROOT / "src").iterdir() if folder.is_dir()}
    assert {room: listed[room] for room in ROOMS} == ROOMS


def test_the_page_lists_the_passes_in_order():
    registered = re.findall(r"\{JUMAR_PASS\((\w+)\)", (ROOT / "src/passes/registry.cpp").read_text())
    assert re.findall(r"`(\w+)`", PAGE.partition("| Step | Passes |")[2].partition("\n\n")[0]) == registered
