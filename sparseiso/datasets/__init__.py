"""Public data sets, and the paper's simulation."""

from sparseiso.datasets.bundled import describe, load
from sparseiso.datasets.simulation import Simulation, simulate

__all__ = ["Simulation", "describe", "load", "simulate"]
