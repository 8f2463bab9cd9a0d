"""A seeded case of one instruction: its operands, its fields, and the memory before and after."""

import numpy as np
from jumar import _core

from .elements import maximum, minimum, narrow, samples, storage, widen

TABLE = {row["name"]: row for row in _core.instruction_table()}
MEMORY_BYTES = 1 << 16
REGION = MEMORY_BYTES // 5 // 1024 * 1024  # Each operand lies in a region of its own.
MODELS = {}


def model(*names):
    def register(function):
        MODELS.update(dict.fromkeys(names, function))
        return function

    return register


class Case:
    def __init__(self, name, dtype, rng):
        self.name, self.dtype, self.rng = name, dtype, rng
        self.size = storage(dtype).itemsize
        self.operands, self.fields, self.options = [], {}, {}
        self.before, self.after = {}, {}
        self.reads, self.writes = {}, {}
        self.ulps = 0

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def between(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def field(self, name, value):
        self.fields[name] = value
        return value

    def choice(self, name, allowed=None):
        choices = next(field["choices"] for field in TABLE[self.name]["fields"] if field["name"] == name)
        chosen = self.pick(*(allowed or choices))
        self.fields[name] = choices.index(chosen)
        return chosen

    def scalar(self, name="scalar", raw=None):
        raw = samples(self.rng, self.dtype, 1) if raw is None else raw
        self.fields[name] = int.from_bytes(raw.tobytes(), "little", signed=raw.itemsize == 8)
        return raw

    def operand(self, dtype=None, memory="UB", values=None, address=None):
        index, dtype = len(self.operands), dtype or self.dtype
        if address is None:
            alignment = TABLE[self.name]["operands"][index]["alignments"][memory][dtype]
            address = index * REGION + self.between(0, 1) * max(alignment, 8 if "vcm" in self.name else 1)
        if memory not in self.before:
            self.before[memory] = np.frombuffer(self.rng.bytes(MEMORY_BYTES), np.uint8).copy()
        if values is None:
            values = samples(self.rng, dtype, (REGION - 1024) // storage(dtype).itemsize)
        self.before[memory][address : address + values.nbytes] = np.frombuffer(values.tobytes(), np.uint8)
        self.after[memory] = self.before[memory].copy()
        self.operands.append((memory, dtype, address))
        self.options["cube"] = any(memory not in ("GM", "UB") for memory, _, _ in self.operands)
        return index

    def _bytes(self, log, operand, offsets, element):
        at = self.operands[operand][2] + np.asarray(offsets, np.int64)[..., None] + np.arange(element.itemsize)
        log.setdefault(operand, np.zeros(MEMORY_BYTES, bool))[at] = True
        return at

    def read(self, operand, offsets, dtype=None):
        memory, own, _ = self.operands[operand]
        element = storage(dtype or own)
        raw = self.before[memory][self._bytes(self.reads, operand, offsets, element)]
        return np.ascontiguousarray(raw).view(element)[..., 0]

    def values(self, operand, offsets):
        return widen(self.read(operand, offsets), self.operands[operand][1])

    def write(self, offsets, raw):
        at = self._bytes(self.writes, 0, offsets, raw.dtype).ravel()
        self.after[self.operands[0][0]][at] = np.frombuffer(np.broadcast_to(raw, np.shape(offsets)).tobytes(), np.uint8)

    def store(self, offsets, raw):
        """Writes, under a random atomic mode where there can be one."""
        memory, dtype, _ = self.operands[0]
        atomics = ("int8", "int16", "int32", "float16", "bfloat16", "float32")
        mode = self.options["atomic"] = self.between(0, 3) if dtype in atomics and memory == "GM" else 0
        if mode:
            raw = narrow([np.add, maximum, minimum][mode - 1](self.values(0, offsets), widen(raw, dtype)), dtype)
        self.write(offsets, raw)


class Lanes:
    """A random mask and repeat count. `repeat` and `lane` list the active lanes."""

    def __init__(self, case, size=None, whole=False, masked=True):
        self.case = case
        self.width = width = 256 // (size or case.size)
        self.mode = case.choice("mask_mode") if masked else "lanes"
        self.dense = case.pick(True, False, False)
        if self.mode == "count":
            tail = 0 if whole else case.pick(0, case.between(0, width))
            self.repeat, self.lane = np.divmod(np.arange(case.field("mask", case.between(0, 4) * width + tail)), width)
            return
        active = np.ones(width, bool)
        if masked and self.mode == "lanes":
            active = np.arange(width) < case.field("mask", case.pick(width, case.between(0, width)))
        elif masked:
            active = np.repeat(case.rng.random(width) < 0.6, case.pick(1, 3, 16))[:width]
            words = np.packbits(np.resize(active, 128), bitorder="little").view(np.int64)
            case.fields.update(mask=int(words[0]), mask_high=int(words[1]) if width == 128 else 0)
        self.repeat, self.lane = np.nonzero(np.tile(active | whole, (case.field("repeat", case.between(0, 5)), 1)))

    @property
    def index(self):
        return self.repeat * self.width + self.lane

    def offsets(self, stream, size=None, has_block=True):
        """Draws the stream's strides, and gives the byte offset of each active lane."""
        case, size = self.case, size or self.case.size
        if self.mode == "count":
            return self.index * size
        blocks = self.width * size // 32
        block, repeat = 1, blocks
        if not self.dense and stream == "dst":
            block = case.between(1, 3) if has_block else 1
            repeat = blocks * block + case.between(0, 2)
        elif not self.dense:
            block, repeat = case.between(0, 3), case.between(0, 12)
        if has_block:
            case.field(f"{stream}_block", block)
        case.field(f"{stream}_repeat", repeat)
        byte = self.lane * size
        return (self.repeat * repeat + byte // 32 * block) * 32 + byte % 32
