"""Times that differ only by rounding, such as an exit age less an entry age, are one time."""

import numpy as np

from sparseiso.core.arrays import Floats

_TOLERANCE = float(np.sqrt(np.finfo(float).eps))  # that of aeqSurv in R's survival package
_TINY_UNIT = 1e-3  # under this mean time, an absolute tolerance would tie times that really differ


def rounding(time: Floats) -> float:
    """The largest difference that counts as none: the tolerance, absolutely or relative to the mean distinct time."""
    distinct = np.unique(time[np.isfinite(time)])
    mean = float((np.abs(distinct) / len(distinct)).sum())
    return _TOLERANCE * (mean if mean < _TINY_UNIT else max(mean, 1.0))


def tied(time: Floats) -> Floats:
    """Each run of nearly equal times becomes its earliest. Missing values stay missing."""
    distinct, place = np.unique(time, return_inverse=True)
    tolerance = rounding(distinct)
    opens_run = ~(np.diff(distinct, prepend=-np.inf) <= tolerance)
    earliest = distinct[opens_run][np.cumsum(opens_run) - 1]
    return np.where((earliest < 0) & (earliest >= -tolerance), 0.0, earliest)[place]


def among(horizon: float, time: Floats) -> float:
    """The horizon; or the one of the `tied` times that it equals but for rounding."""
    nearest = float(time[np.abs(time - horizon).argmin()])
    return nearest if abs(nearest - horizon) <= rounding(time) else horizon
