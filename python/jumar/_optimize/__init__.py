"""The optimiser of Ascend C operators: see docs/optimize.md."""
