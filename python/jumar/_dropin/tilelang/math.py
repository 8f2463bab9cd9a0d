from typing import Any


def cdiv(a: Any, b: Any) -> Any:
    """`a / b` rounded up, for integers and for a kernel's symbolic values alike."""
    return (a + b - 1) // b


def next_power_of_2(x: int) -> int:
    return 1 << max(x - 1, 0).bit_length()
