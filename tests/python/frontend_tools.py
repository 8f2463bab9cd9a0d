"""Builds kernels as far as tile IR, for the front end's tests."""

import linecache
import re
import textwrap

import pytest
import tilelang.language as T
from jumar import DiagnosticError

HEADER = """\
@T.prim_func
def main(A: T.Tensor((64, 128), "float32"), B: T.Tensor((64, 128), "float32"), H: T.Tensor((4, 64, 64), "float16"),
         V: T.Tensor((512,), "float32"), n: T.int32):
    with T.Kernel(2, is_npu=True) as (cid, vid):
        a = T.alloc_ub((8, 64), "float32")
        b = T.alloc_ub((8, 64), "float32")
        row = T.alloc_ub((64,), "float32")
        column = T.alloc_ub((8, 1), "float32")
        half = T.alloc_ub((8, 64), "float16")
        ints = T.alloc_ub((8, 64), "int32")
        l1 = T.alloc_L1((64, 64), "float16")
        l0c = T.alloc_L0C((64, 64), "float32")
"""


def main_of(source, **names):
    """What `source` defines as `main`, with its text kept as a notebook keeps a cell's."""
    file = f"<cell {hash(source)}>"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    names["T"] = T
    exec(compile(source, file, "exec"), names)
    return names["main"]


def kernel_with(body):
    """The kernel above with these statements."""
    return main_of(HEADER + textwrap.indent(textwrap.dedent(body).strip("\n"), " " * 8) + "\n")


def statements(func, **options):
    """The lines of the kernel's body, without the marks on names. A view of `a` is `a.1`."""
    body = func.build(**options).text().partition("\n\n")[2]
    return [re.sub(r'("[^"]*")|[%$](?=\w)', r"\1", line.strip()) for line in body.splitlines()[:-1]]


def marked(label):
    """The text that a label points at."""
    loc = label.loc
    line = linecache.getline(loc.file, loc.line)
    return line[loc.column - 1 : loc.end_column - 1] if loc.column else line.strip()


def error_of(func, kind=DiagnosticError, **options):
    with pytest.raises(kind) as caught:
        func.build(**options)
    assert isinstance(caught.value, DiagnosticError)
    diagnostic = caught.value.args[0]
    assert diagnostic.help
    return diagnostic
