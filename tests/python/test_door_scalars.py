"""Emitted C++ gives scalar expressions the meaning that the IR does."""

import random

import numpy as np
import pytest
from doors import SHORT, Doors, numpy_dtype, parse

FLOATS = ["float16", "bfloat16", "float32"]
INTEGERS = [dtype for dtype in SHORT if "int" in dtype]
NUMBERS = INTEGERS + FLOATS
AWKWARD = [0.0, -0.0, 1, -1, 0.5, -2.5, 127.9, -129, 255.5, 65504, 2.0**31, -(2.0**31), 2.0**32, 2.0**63, 1.5 * 2**63]
AWKWARD += [2.0**64, -(2.0**63), 1e-7, 1e-40, np.inf, -np.inf, np.nan]
ROWS = 48
LEAVES = 3


def awkward_values(dtype, count, rng):
    if dtype in FLOATS:
        with np.errstate(over="ignore"):
            values = np.array([rng.choice([*AWKWARD, *[rng.gauss(0, 30)] * 20]) for _ in range(count)], np.float32)
            return (values.view(np.uint32) >> 16).astype(np.uint16) if dtype == "bfloat16" else values.astype(dtype)
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    choices = [0, 0, 1, 2, 7, 31, 33, 64, max(low, -1), high, low, high // 2 + 1]
    return np.array([rng.choice([*choices, *[rng.randint(low, high)] * 6]) for _ in range(count)], dtype)


def expression(dtype, depth, rng):
    short = SHORT[dtype]

    def of(operand_dtype):
        return expression(operand_dtype, depth - 1 - (rng.random() < 0.3), rng)

    if dtype == "bool":
        other = rng.choice(NUMBERS)
        forms = [lambda: f"({of(other)} {rng.choice(['<', '<=', '>', '>=', '==', '!='])} {of(other)})"] * 3
        forms.append(lambda: f"bool({of(other)})")
        if depth > 0:
            forms += [
                lambda: f"({of(dtype)} {rng.choice(['&&', '||', '==', '!='])} {of(dtype)})",
                lambda: f"(!{of(dtype)})",
            ]
        return rng.choice(forms)()

    if depth <= 0:
        if rng.random() < 0.7:
            return f"%{short}_{rng.randrange(LEAVES)}"
        bits = awkward_values(dtype, 1, rng).view(f"u{numpy_dtype(dtype).itemsize}")[0]
        return f"bitcast({bits}u{8 * bits.itemsize}, {short})"

    symbols = "+ - * /" if dtype in FLOATS else "+ - * / % << >> & | ^"
    calls = ["-", "abs", "sqrt" if dtype in FLOATS else "~"]
    alike = rng.choice([other for other in NUMBERS if numpy_dtype(other).itemsize == numpy_dtype(dtype).itemsize])
    forms = [lambda: f"({of(dtype)} {rng.choice(symbols.split())} {of(dtype)})"] * 5
    forms += [lambda: f"{short}({of(rng.choice([*NUMBERS, 'bool']))})"] * 3
    forms += [
        lambda: f"{rng.choice(['min', 'max'])}({of(dtype)}, {of(dtype)})",
        lambda: f"({rng.choice(calls)}({of(dtype)}))",
        lambda: f"select({of('bool')}, {of(dtype)}, {of(dtype)})",
        lambda: (
            f"bitcast({expression(alike, 0, rng)}, {short})"
        ),  # of a leaf: which NaN arithmetic gives is not defined
    ]
    return rng.choice(forms)()


def with_one_nan(values, dtype):
    if dtype not in FLOATS:
        return values
    bits = values.view(f"u{values.itemsize}")
    is_nan = (bits & 0x7FFF) > 0x7F80 if dtype == "bfloat16" else np.isnan(values)
    return np.where(is_nan, 0x7FFF, bits)


@pytest.mark.parametrize("seed", range(2))
def test_random_expressions_agree(seed):
    rng = random.Random(seed)
    each = 70
    texts = {dtype: [expression(dtype, rng.randint(1, 4), rng) for _ in range(each)] for dtype in SHORT}
    declarations = [f"input %in_{SHORT[dtype]}: gm {SHORT[dtype]}[{ROWS * LEAVES}]" for dtype in NUMBERS]
    declarations += [f"output %{dtype}: gm {short}[{each}, {ROWS}]" for dtype, short in SHORT.items()]
    body = [f"let %{SHORT[d]}_{i} = %in_{SHORT[d]}[%row * {LEAVES} + {i}]" for d in NUMBERS for i in range(LEAVES)]
    body += [f"%{dtype}[{i * ROWS} + %row] = {text}" for dtype in SHORT for i, text in enumerate(texts[dtype])]
    loop = f"on vector {{\nfor %row in 0..{ROWS} {{\n" + "\n".join(body) + "\n}\n}"
    doors = Doors(parse("\n".join(declarations) + "\nvector_cores 1", loop))

    first, second = doors.both(*(awkward_values(dtype, ROWS * LEAVES, rng) for dtype in NUMBERS))
    assert first.faults == second.faults == []
    for dtype in SHORT:
        for text, expected, got in zip(texts[dtype], first.tensors[dtype], second.tensors[dtype], strict=True):
            np.testing.assert_array_equal(with_one_nan(got, dtype), with_one_nan(expected, dtype), err_msg=text)


def test_statements_parameters_and_awkward_names():
    declarations = """symbol %int: i32
        input %"Add": gm i32[%int]
        scalar %half: f16
        scalar %"值": bf16
        scalar %PIPE_V: i64
        scalar %"a b": bool
        output %__gm__: gm i32[4]
        vector_cores 1"""
    body = """on vector {
        var %MinOf = 3
        var %sum = 0
        for %i in 0..%MinOf {
          %MinOf = %MinOf + 1
          for %i.1 in %i..min(%int, 4) { %sum = %sum + %"Add"[%i.1] }
        }
        while %sum % 7 != 0 { %sum = %sum + 1 }
        %__gm__[0] = %sum
        %__gm__[1] = %MinOf
        if %int < 2 { %__gm__[2] = 1 } else if %"a b" { %__gm__[2] = 2 } else { %__gm__[2] = 3 }
        %__gm__[3] = select(%int > 9 && %"Add"[9] > 0, 0, i32(%PIPE_V >> 40))
        print "%5.2f %f \\"%x\\" %d??/\\n", %half, %"值", %PIPE_V, %"a b"
      }"""
    doors = Doors(parse(declarations, body))
    x = np.array([1, 10, 100, 1000, 5], np.int32)
    assert list(doors.agree(x, 1.5, -2.0, 5 << 40, True)["__gm__"]) == [3325, 6, 2, 5]
    assert list(doors.agree(x[:1], 1.5, -2.0, -1, False)["__gm__"]) == [7, 6, 1, -1]
    assert doors.run(doors.native, x, 1.5, -2.0, 255, True).result.output == ' 1.50 -2.000000 "ff" 1??/\n'
