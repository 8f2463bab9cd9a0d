"""Deletes the compiler's flags and barriers from a kernel one at a time, to see which of them are needed."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from jumar import _core

WITHIN_CORE = re.compile(r" *(?:(?:set|wait)_flag \w+ -> \w+, (?P<id>.*)|barrier \w+)$")
BETWEEN_CORES = re.compile(r" *cross_(?P<end>set|wait) .*?(?P<id>\d+)$")
ALSO_ADDED = re.compile(r" *((let |var )?\$loaded|\}|facts )")
FAMILY_STEP = 8  # between the provisional ids of two flags
MARK = "@"


@dataclass(frozen=True)
class Group:
    """A barrier, or all the sets and waits of one flag."""

    kind: str  # "barrier", "flag" or "cross-core flag"
    lines: list[int]


class Synchronised:
    """A kernel as `insert_sync` leaves it, when each flag still has an id of its own."""

    def __init__(self, kernel, chip):
        texts = {}
        _core.compile(kernel, chip, observer=lambda name, result, _: texts.update({name: result.text()}))
        self.lines = texts["insert_sync"].splitlines()
        self.groups = self._within_cores(texts["plan_memory"].splitlines())
        if not any(map(BETWEEN_CORES.match, kernel.text().splitlines())):
            self.groups += self._between_cores()

    def _within_cores(self, before):
        given = Counter((place, line) for _, place, _, line in _synchronisation(before))
        groups = defaultdict(list)
        for number, place, core, line in _synchronisation(self.lines):
            flag_id = WITHIN_CORE.match(line)["id"]
            if given[place, line]:
                given[place, line] -= 1
            elif flag_id is None:
                groups["barrier", number].append(number)
            elif flag_id == "-1":  # a set directly before its wait
                groups["flag", number - ("wait_flag" in line)].append(number)
            else:
                family = int(re.search(r"-\s?\d+$", flag_id)[0].replace(" ", "")) // FAMILY_STEP
                groups["flag", core, family].append(number)
        return [Group(key[0], numbers) for key, numbers in groups.items()]

    def _between_cores(self):
        groups, on_cube = defaultdict(list), False
        for number, line in enumerate(self.lines):
            on_cube = line == "  on cube {" if line.startswith("  on ") else on_cube
            if found := BETWEEN_CORES.match(line):
                groups[on_cube == (found["end"] == "set"), found["id"]].append(number)
        return [Group("cross-core flag", numbers) for numbers in groups.values()]

    def without(self, group):
        """IR that prints MARK in place of the innermost wait, so that a launch shows whether it came by there."""
        lines = ["" if number in group.lines else line for number, line in enumerate(self.lines)]
        waits = [number for number in group.lines if "set" not in self.lines[number].split()[0]]
        lines[max(waits, key=lambda n: len(self.lines[n]) - len(self.lines[n].lstrip()))] = f'print "{MARK}"'
        return "\n".join(lines)


def _synchronisation(lines):
    """Each flag and barrier: its number, how many lines above it the pass left alone, its core and its text."""
    place, core = 0, None
    for number, line in enumerate(lines):
        core = line if line.startswith("  on ") else core
        if WITHIN_CORE.match(line):
            yield number, place, core, line
        elif not ALSO_ADDED.match(line):
            place += 1
