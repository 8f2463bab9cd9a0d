"""The bindings of kernels and of the executor, driven from IR text."""

import array
import signal

import pytest
from jumar import _core

FILL = """jumar-ir 1
kernel @fill {
  facts cores_split, lowered, flat, addressed, numbered
  symbol %n: i32
  input %x: gm i32[%n, 8]
  scalar %值: i32
  output %y: gm i32[%n * 8]
  local %u: ub i32[8] at 0
  blocks %n as %b
  vector_cores 1

  on vector {
    vdup %u, mask=8, scalar=%值 + %b
    set_flag v -> mte3, 0
    wait_flag v -> mte3, 0
    dma %y[%b * 8], %u, elements=8
    print "%c", 97 + 158 * %b
  }
}
"""
ENDLESS = "kernel @k {\n facts executable\n on vector { while true { } }\n}"


def test_a_kernel_shows_its_parameters_and_text():
    kernel = _core.parse_kernel(FILL, "fill.jir")
    assert (kernel.name, kernel.dialect, kernel.text()) == ("fill", "ascendc", FILL)
    assert [(p.name, p.role, p.dtype, p.shape) for p in kernel.params] == [
        ("x", "input", "int32", ["n", 8]),
        ("值", "scalar", "int32", []),
        ("y", "output", "int32", ["n * 8"]),
    ]


def test_a_launch_writes_the_callers_memory():
    executable = _core.Executable(_core.parse_kernel(FILL))
    binding = executable.bind([("int32", (2, 8)), 5])
    assert [(t.role, t.dtype, t.shape) for t in binding.tensors] == [
        ("input", "int32", [2, 8]),
        ("output", "int32", [16]),
    ]
    x, y = array.array("i", [0] * 16), array.array("i", [0] * 16)
    result = executable.launch(binding, [x.buffer_info()[0], y.buffer_info()[0]], _core.LaunchOptions(threads=2))
    assert (result.completed, result.diagnostics, result.output) == (True, [], "a\ufffd")
    assert list(y) == [5] * 8 + [6] * 8


def test_no_blocks_is_no_work():
    executable = _core.Executable(_core.parse_kernel(FILL))
    assert executable.launch(executable.bind([("int32", (0, 8)), 5]), [0, 0], _core.LaunchOptions()).completed


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (None, "None"),
        ("ab", "of type str"),
        (2**70, "more than 64 bits"),
        (0.5, "float 0.5"),
        (("int32", []), "a tensor"),
    ],
)
def test_a_wrong_kind_of_argument_is_a_diagnostic(value, words):
    with pytest.raises(_core.DiagnosticError) as raised:
        _core.Executable(_core.parse_kernel(FILL)).bind([("int32", (2, 8)), value])
    assert raised.value.args[0].code == "bad-argument"
    assert words in raised.value.args[0].message


def test_an_endless_loop_meets_the_step_limit():
    executable = _core.Executable(_core.parse_kernel(ENDLESS))
    result = executable.launch(executable.bind([]), [], _core.LaunchOptions(max_steps=10_000))
    assert [(d.code, d.labels[0].loc.line) for d in result.diagnostics] == [("step-limit", 3)]


def test_a_signal_interrupts_a_launch():
    executable = _core.Executable(_core.parse_kernel(ENDLESS))
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            executable.launch(executable.bind([]), [], _core.LaunchOptions(max_steps=2**34))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
