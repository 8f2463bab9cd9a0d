from collections.abc import Callable
from dataclasses import dataclass

import tilelang
import tilelang.language as T

CORES = 24
AUTOMATIC = {
    tilelang.PassConfigKey.TL_ASCEND_AUTO_SYNC: True,
    tilelang.PassConfigKey.TL_ASCEND_AUTO_CV_COMBINE: True,
    tilelang.PassConfigKey.TL_ASCEND_AUTO_CV_SYNC: True,
    tilelang.PassConfigKey.TL_ASCEND_MEMORY_PLANNING: True,
}


@dataclass(frozen=True)
class Pair:
    name: str
    automatic: Callable  # sizes -> kernel
    manual: Callable
    shapes: Callable  # sizes -> those of the float16 inputs
    reference: Callable  # float32 inputs -> result
    sizes: tuple
    small_sizes: tuple  # every loop still goes round more often than it has versions


def share_of(tasks, worker, workers):
    """How many of the tasks worker, worker + workers, ... there are."""
    return (tasks + workers - 1 - worker) // workers


@T.macro
def hand_over(source, target, flag):
    """Later work on the target pipe waits for earlier work on the source."""
    T.set_flag(source, target, flag)
    T.wait_flag(source, target, flag)


@T.macro
def mark_free(reader, writer, slots):
    for slot in T.serial(slots):
        T.set_flag(reader, writer, slot)


@T.macro
def await_free(reader, writer, slots):
    for slot in T.serial(slots):
        T.wait_flag(reader, writer, slot)
