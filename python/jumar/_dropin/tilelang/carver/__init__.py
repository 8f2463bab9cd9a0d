"""Templates that propose tilings for the autotuner."""

from .template import ElementwiseTemplate, GEMVTemplate, GeneralReductionTemplate, Hint, MatmulTemplate

__all__ = ["ElementwiseTemplate", "GEMVTemplate", "GeneralReductionTemplate", "Hint", "MatmulTemplate"]
