"""The estimated time of kernels that the compiler schedules, beside the same with flags placed in the script."""

import schedules
import torch
from jumar._runtime.options import Options
from jumar._runtime.session import Session, using


def _estimate(factory, sizes, shapes):
    with using(Session(Options(timing_only=True))) as session:
        factory(*sizes)(*(torch.empty(shape, dtype=torch.float16) for shape in shapes))
    return session.launches[-1].estimated_us


def main():
    print("| Kernel | Sizes | Automatic, estimated | With flags | Speed ratio | Target |\n|---|---|--:|--:|--:|---|")
    for pair in schedules.PAIRS:
        ours, theirs = (_estimate(side, pair.sizes, pair.shapes(*pair.sizes)) for side in (pair.automatic, pair.manual))
        print(f"| {pair.name} | {pair.sizes} | {ours:.1f} us | {theirs:.1f} us | {theirs / ours:.2f} | at least 0.9 |")
