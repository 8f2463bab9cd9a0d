"""Random programs on slices, with loops and branches, give PyTorch's values and no hazard."""

import random

from generated import DIALECTS, seeds
from random_programs import Program, parallel_loop, tile_operations


def program_for(seed):
    return Program(random.Random(seed), DIALECTS[seed % 3])


@seeds(90)
def test_tile_operations(seed):
    program = program_for(seed)
    program.add_steps(tile_operations(program.dialect), 5)
    program.check(strict=seed % 4 == 0)


@seeds(90)
def test_parallel_loops(seed):
    program = program_for(seed)
    program.add_steps([parallel_loop], 2)
    program.check(strict=seed % 4 == 0)
