"""Random programs on slices, with loops and branches, give PyTorch's values and no hazard."""

import random

import pytest
from generated import DIALECTS, every_setting, seeds
from random_programs import Program, parallel_loop, tile_operations


def program_for(seed, steps, dialect=None, only=None, **traits):
    program = Program(random.Random(seed), dialect or DIALECTS[seed % 3], **traits)
    program.add_steps(only or [*tile_operations(program.dialect), *[parallel_loop] * 3], steps)
    return program


@seeds(75)
def test_tile_operations(seed):
    program_for(seed, 5, only=tile_operations(DIALECTS[seed % 3])).check(strict=seed % 4 == 0)


@seeds(75)
def test_parallel_loops(seed):
    program_for(seed, 2, only=[parallel_loop]).check(strict=seed % 4 == 0)


@seeds(20)
def test_tiles_beyond_the_limits_on_scratch_and_repeats(seed):
    program_for(seed, 2, large=True).check(strict=seed % 4 == 0)


@seeds(3)
@pytest.mark.parametrize(("dialect", "off"), every_setting(DIALECTS))
def test_every_switch_on_and_off(seed, dialect, off):
    seed = f"{seed} {dialect} {sorted(off)}"
    program_for(seed, 3, dialect, off=off).check(strict=random.Random(seed).random() < 0.25)


@seeds(20)
def test_tiles_halved_between_two_vector_cores(seed):
    program_for(seed, 2, "ascendc", threads=2).check(strict=seed % 4 == 0)


@seeds(2)
def test_both_doors_give_the_same_bits(seed):
    program_for(seed, 5).kernel_and_answer()[0].check_both_doors()
