"""Runs kernels that a test wrote as source, and compares what they leave in their tensors with PyTorch's answer.

JUMAR_SEEDS=1000:3000 runs every property test on those seeds instead of its usual few.
"""

import itertools
import os
import textwrap
from dataclasses import dataclass, field
from unittest import mock

import pytest
import tilelang
import tilelang.language as T
import torch
from frontend_tools import main_of
from jumar._runtime.options import Options
from jumar._runtime.session import Session, using

DIALECTS = ("ascendc", "expert", "developer")
FLOATS = ("float16", "float32", "bfloat16")
INTEGERS = ("int8", "uint8", "int16", "int32", "int64")
DTYPES = (*FLOATS, *INTEGERS, "bool")
KEY = tilelang.PassConfigKey
SWITCHES = {  # by whether the dialect is Ascend C: each with its key, and the value that turns it on
    True: {
        "sync": (KEY.TL_ASCEND_AUTO_SYNC, True),
        "planning": (KEY.TL_ASCEND_MEMORY_PLANNING, True),
        "split": (KEY.TL_ASCEND_AUTO_CV_COMBINE, True),
        "cross_sync": (KEY.TL_ASCEND_AUTO_CV_SYNC, True),
    },
    False: {
        "sync": (KEY.NPUIR_DISABLE_HIVM_AUTO_INJECT_SYNC, False),
        "versions": (KEY.NPUIR_ENABLE_AUTO_MULTI_BUFFER, True),
    },
}


def seeds(count):
    first, _, last = os.environ.get("JUMAR_SEEDS", f"0:{count}").partition(":")
    return pytest.mark.parametrize("seed", range(int(first), int(last or int(first) + 1)))


def every_setting(dialects):
    """Each dialect with each set of its switches turned off."""
    return [
        pytest.param(dialect, frozenset(off), id="-".join([dialect, *(f"no_{name}" for name in off)]))
        for dialect in dialects
        for count in range(len(SWITCHES[dialect == "ascendc"]) + 1)
        for off in itertools.combinations(SWITCHES[dialect == "ascendc"], count)
    ]


def barrier_all(dialect):
    return "T.barrier_all()" if dialect == "ascendc" else 'T.pipe_barrier("PIPE_ALL")'


def name_of(dtype):
    return str(dtype).removeprefix("torch.")


def size_of(dtype):
    return getattr(torch, dtype).itemsize


def bytes_of(tensor):
    return tensor.flatten().clone(memory_format=torch.contiguous_format).view(torch.uint8)


def whole_numbers(rng, shape, dtype, low=-3, high=3):
    """Small enough for sums and products to be exact in any order."""
    generator = torch.Generator().manual_seed(rng.getrandbits(32))
    low = max(low, 0) if dtype in ("uint8", "bool") else low
    return torch.randint(low, 2 if dtype == "bool" else high + 1, shape, generator=generator).to(getattr(torch, dtype))


def any_numbers(rng, shape, dtype):
    if dtype in FLOATS:
        return (whole_numbers(rng, shape, "float32", -200, 200) / rng.choice([2, 8, 7])).to(getattr(torch, dtype))
    largest = min(rng.choice([5, 100, 30_000, 2**30, 2**40]), 2 ** (8 * size_of(dtype) - 1) - 1)
    return whole_numbers(rng, shape, dtype, -largest, largest)


@dataclass
class Kernel:
    dialect: str
    body: str
    arguments: dict  # tensors and int32 scalars, by name
    blocks: str | int = 1
    shapes: dict = field(default_factory=dict)  # of the tensors whose shape is written with the symbols M, N and K
    threads: int = 1  # this and the next concern only the Ascend C dialect
    workspaces: dict = field(default_factory=dict)  # tensors that give only a shape and a dtype
    off: frozenset = frozenset()  # names among SWITCHES

    def source(self):
        params = (
            f"{name}: T.int32"
            if isinstance(value, int)
            else f'{name}: T.Tensor({self.shapes.get(name, tuple(value.shape))}, "{name_of(value.dtype)}")'
            for name, value in (self.arguments | self.workspaces).items()
        )
        cores = (
            f"threads={self.threads}, is_npu=True) as cid" if self.dialect == "ascendc" else "is_npu=True) as (cid, _)"
        )
        body = textwrap.indent(textwrap.dedent(self.body).strip("\n"), " " * 8)
        return f"@T.prim_func\ndef main({', '.join(params)}):\n    with T.Kernel({self.blocks}, {cores}:\n{body}\n"

    def compile(self):
        main = main_of(self.source(), **{name: T.symbolic(name) for name in "MNK"})
        switches = SWITCHES[self.dialect == "ascendc"].items()
        configs = {key: on != (name in self.off) for name, (key, on) in switches}
        if self.dialect == "ascendc":
            last = list(range(-len(self.workspaces), 0))
            return tilelang.compile(main, workspace_idx=last, pass_configs=configs)
        with mock.patch.dict(os.environ, TILELANG_ASCEND_MODE=self.dialect):
            return tilelang.compile(main, target="npuir", pass_configs=configs)

    def run(self, **options):
        """The arguments after a launch that reported nothing but `portability`."""
        values = {name: x if isinstance(x, int) else x.clone().npu() for name, x in self.arguments.items()}
        with using(Session(Options(threads=1, **options), quiet=True)) as session:
            self.compile()(*values.values())
        reported = [str(d) for d in session.diagnostics if d.code != "portability"]
        assert not reported, "\n".join(reported)
        return {name: x.cpu() for name, x in values.items() if not isinstance(x, int)}

    def fault(self, expected, **options):
        """What goes wrong, or None. Results must be exact."""
        try:
            results = self.run(**options)
        except Exception as error:
            return f"{type(error).__name__}: {error}"
        for name, wanted in expected.items():
            got = results[name]
            wrong = ((got != wanted) & ~(got.isnan() & wanted.isnan())).nonzero()
            if len(wrong):
                at = tuple(wrong[0].tolist())
                return f"{len(wrong)} wrong in {name}: {got[at].item()} at {at} should be {wanted[at].item()}"
        return None

    def check_both_doors(self):
        through_ir, native = self.run(), self.run(via="ascendc")
        for name, result in through_ir.items():
            assert torch.equal(bytes_of(result), bytes_of(native[name])), f"{name} of\n{self.source()}"

    def check(self, expected, **options):
        if fault := self.fault(expected, **options):
            scalars = {name: x for name, x in self.arguments.items() if isinstance(x, int)}
            shapes = {name: tuple(self.arguments[name].shape) for name in self.shapes}
            pytest.fail(f"{fault}\n{self.dialect} {options} {scalars | shapes}\n{self.source()}", pytrace=False)


def alloc(dialect, memory="ub"):
    """The function that gives a buffer in that memory; in Developer mode, one that leaves it to the compiler."""
    if dialect != "developer":
        return f"T.alloc_{memory}"
    return "T.alloc_fragment" if memory == "L0C" else "T.alloc_shared"
