from .policy import Annealparam, AnnealTemplate

__all__ = ["AnnealTemplate", "Annealparam"]
