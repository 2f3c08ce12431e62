"""The variance of any measure, and its degrees of freedom.

To first order a measure's error is a sum of one term a prediction, its influence. The influences are summed within each
independent unit: a group, or else a row. A unit with leverage h pulls the measure towards itself and so hides that
share of its own error. Dividing its sum by 1 - h restores it, which is the jackknife. The degrees of freedom are
Satterthwaite's: one less than the number of units when they weigh alike, and near 1 when one of them dominates.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Floats, Ints

_WHOLE = 1 - 1e-9  # a leverage that is 1 but for rounding


class Information(NamedTuple):
    """How much each prediction tells of a mean; or, with `along`, of a slope on that variable."""

    weight: Floats
    along: Floats | None = None

    def leverage(self, unit: Ints) -> Floats:
        """For each unit, the share of the information that would be lost with it."""
        weight = self.weight / self.weight.sum()
        share = np.bincount(unit, weight).astype(float)
        if self.along is None:
            return share
        centred = self.along - weight @ self.along
        total = weight @ centred**2
        if not total > 0:
            return np.ones(len(share))
        # The unit takes its own spread with it, and the others are then centred on their own mean.
        recentring = np.bincount(unit, weight * centred) ** 2 / np.maximum(1 - share, 1 - _WHOLE)
        return (np.bincount(unit, weight * centred**2) + recentring) / total


class Variance(NamedTuple):
    value: float  # infinite where one unit holds all the information
    df: float


def jackknife(influence: Floats, information: Sequence[Information], unit: Ints) -> Variance:
    """A measure may need several kinds of rows, such as cases and controls; a unit's leverage is then its largest."""
    leverage = np.max([part.leverage(unit) for part in information], axis=0)
    if leverage.max() >= _WHOLE:
        return Variance(math.inf, 1.0)
    changes = np.bincount(unit, influence) / (1 - leverage)
    count = np.count_nonzero(leverage)
    return Variance(float(changes @ changes * (count - 1) / count), _satterthwaite(leverage))


def _satterthwaite(leverage: Floats) -> float:
    """The chi-squared that matches the jackknife's first two moments, were the rows independent and alike."""
    odds = leverage / (1 - leverage)
    squares = np.sort(odds**2)
    between_units = 2 * squares[1:] @ np.cumsum(squares)[:-1]
    return max(1.0, float(odds.sum() ** 2 / (squares.sum() + between_units)))
