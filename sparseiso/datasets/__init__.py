"""Public data sets, and the paper's simulation."""

from sparseiso.datasets.bundled import describe, load
from sparseiso.datasets.simulation import simulate

__all__ = ["describe", "load", "simulate"]
