"""Prints Jumar's speed as ratios to baselines measured in the same run.

make bench [SECTIONS="kernels threads"]
"""

import argparse

import compiling
import edit_cycle
import growth
import launches
import lowering
import planned
import profile_page
import scheduling
import torch
import triton_speed
from measure import THREADS

SECTIONS = {
    "kernels": launches.whole_kernels,
    "threads": launches.threads,
    "timing-only": launches.timing_only,
    "memory": growth.memory,
    "growth": growth.tiny_instructions,
    "triton": triton_speed.main,
    "compile": compiling.main,
    "lowering": lowering.main,
    "edit": edit_cycle.main,
    "page": profile_page.main,
    "schedules": scheduling.main,
    "planned": planned.main,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; by default all")
    names = parser.parse_args().sections or SECTIONS
    if unknown := [name for name in names if name not in SECTIONS]:
        parser.error(f"there is no section `{unknown[0]}`: choose from {', '.join(SECTIONS)}")
    torch.set_num_threads(THREADS)
    print(f"{THREADS} threads, PyTorch {torch.__version__}")
    for name in names:
        print(f"\n## {name}\n", flush=True)
        torch.manual_seed(0)
        SECTIONS[name]()


if __name__ == "__main__":
    main()
