"""What is believed of each fitted constant before any row is seen. No value here may come from published.tsv."""

from typing import NamedTuple


class Prior(NamedTuple):
    value: float
    factor: float  # by which the truth may well differ
    source: str


GUESS = "a guess"
PLATFORM = "the platform files"
CURVES = "mskpp's profiled curves"
GUIDE = "the programming guide"

PRIORS = {
    "launch_per_core": Prior(0.05, 4, GUESS),
    "mixed_launch": Prior(2.2, 2, "CATLASS, which quotes 1 to 5"),
    "scalar_ub_access": Prior(4, 4, GUESS),
    "full_barrier": Prior(10, 4, GUESS),
    "bank_conflict": Prior(1, 2, GUIDE),
    "mmad_start": Prior(8, 3, CURVES),
    "mmad_latency": Prior(24, 3, CURVES),
    "fixpipe_rate": Prior(116, 2, CURVES),
    "transfer_start": Prior(4, 4, GUESS),
    "ub_in_rate": Prior(110, 2, PLATFORM),
    "l1_in_rate": Prior(110, 2, PLATFORM),
    "hbm_core_rate": Prior(32, 2, PLATFORM),
    "vector_row": Prior(4, 4, GUESS),
    "cube_row": Prior(4, 4, GUESS),
    "hbm_row": Prior(4, 4, GUESS),
    "hbm_latency": Prior(200, 4, GUESS),
    "same_address": Prior(0.02, 4, GUESS),
    "hbm_bandwidth": Prior(1600, 1.25, GUIDE),
    "hbm_write_factor": Prior(1, 2, GUESS),
    "l2_bandwidth": Prior(7000, 1.5, GUIDE),
}
