"""The quantiles of a new response, given its prediction. docs/methods/inference.md has the method.

Everything is learnt from out-of-fold predictions and their residuals, and kept as one table: the residual's quantile at
a grid of predictions (the knots) and a grid of levels. Each row of the table rises, and a new row's quantiles are read
from it by interpolation. So they cannot cross, and do not depend on what else is asked for.

The table mixes three estimates. The pooled one takes all the residuals to have one shape, and a scale that moves with
the prediction. The local one lets the shape move too, and takes over as the rows grow. The isotonic one assumes only
that the response rises with the prediction.
"""

from dataclasses import dataclass

import numpy as np

from sparseiso.analyses.intervals.conformal import Calibration
from sparseiso.core.arrays import Bools, Floats, Ints, logistic
from sparseiso.core.ranks import rank_shares
from sparseiso.design.sample import Sample

_KNOTS = 101  # one a percentile of the predictions, which is finer than the kernel up to millions of rows
_LEVELS = logistic(np.linspace(-12, 12, 481))  # about 0.01 apart in the middle, and reaching 6e-6 in each tail
_LEAST_RESIDUAL = 1e-3  # of the mean one; rows that are predicted exactly would otherwise drive the log scale to -inf
_BAGS, _MOST_IN_BAG = 20, 300  # a bag costs its size squared, and with more rows the isotonic part has little weight
# These four were chosen on simulations and on the benchmark's working sets, where the skill is flat around them.
_RIDGE = 10.0  # on the scale's slopes, in rows
_BANDWIDTH = 0.2  # times n^(-1/5), in shares of the rows
_EVEN_ROWS = 60.0  # the local estimate has half the weight when its kernel holds this many rows
_ISOTONIC = 2 / 3  # the isotonic part's weight at the median, as a share of what the local estimate leaves


@dataclass(frozen=True)
class QuantileTable:
    knots: Floats  # predictions, rising. They and the residuals are on `power` of the response
    residuals: Floats  # (knots, levels)
    zero_share: Floats  # at each knot, the chance of exactly 0, where that is the least response
    power: float
    limits: tuple[float, float]
    is_whole: bool

    def at(self, predicted: Floats, levels: Floats) -> Floats:
        """The quantiles, (rows, levels)."""
        centres = predicted**self.power
        knot, following, along = _places(self.knots, centres)
        zero_share = self._zero_share(predicted)
        quantiles = np.empty((len(centres), len(levels)))
        for k, level in enumerate(levels):
            residuals = self._at_level(level)
            values = centres + ((1 - along) * residuals[knot] + along * residuals[following])
            values = np.clip(values, *np.power(self.limits, self.power)) ** (1 / self.power)
            quantiles[:, k] = np.where(level <= zero_share, 0.0, values)
        return quantiles.round() if self.is_whole else quantiles

    def _at_level(self, level: float) -> Floats:
        (place,), (following,), (along,) = _places(_LEVELS, np.array([level]))
        low, high = self.residuals[:, place], self.residuals[:, following]
        return np.minimum(low + along * (high - low), high)  # so that not even rounding makes two levels cross

    def _zero_share(self, predicted: Floats) -> Floats:
        share = np.interp(predicted**self.power, self.knots, self.zero_share)
        largest = self.knots[-1] ** (1 / self.power)
        # Past the training rows, twice the prediction is taken as two such rows, which must both be 0.
        return share ** np.maximum(predicted / largest, 1) if largest > 0 else share


def _places(grid: Floats, values: Floats) -> tuple[Ints, Ints, Floats]:
    """The grid points on either side of each value, and how far it is towards the second. The ends are held."""
    place = np.interp(values, grid, np.arange(len(grid)))
    return np.floor(place).astype(int), np.ceil(place).astype(int), place % 1


def quantile_table(sample: Sample, calibration: Calibration, seed: int) -> QuantileTable:
    rows = np.concatenate(calibration.rows)
    y, w = sample.y[rows] ** calibration.power, sample.w[rows] / sample.w.max()
    centres = np.concatenate(calibration.predicted) ** calibration.power
    w = w * w.sum() / (w @ w)  # they now add up to the effective number of rows
    shares = rank_shares(centres[:, None], w)[:, 0]
    order = np.argsort(centres)
    at = order[np.searchsorted(np.cumsum(w[order])[:-1], np.linspace(0, w.sum(), _KNOTS))]
    at = at[np.unique(centres[at], return_index=True)[1]]  # the rows whose predictions are the knots
    knots = centres[at]

    scale = _scale(centres, shares, np.abs(y - centres), w)
    scaled = (y - centres) / scale
    is_zero = (y == 0) & (calibration.limits[0] == 0)
    order = np.argsort(scaled)
    by_residual = scaled[order], shares[order], w[order], is_zero[order]
    local, zero_share, n_near = _local(*by_residual, shares[at])
    pooled = _weighted_quantiles(scaled[order], w[order])
    borrowed = (_EVEN_ROWS / (_EVEN_ROWS + n_near))[:, None]
    residuals = scale[at, None] * (borrowed * pooled + (1 - borrowed) * local)

    # Isotonic quantiles are too narrow in the tails, so their weight falls to 0 there.
    weight = _ISOTONIC * borrowed * 4 * _LEVELS * (1 - _LEVELS)
    residuals += weight * (_isotonic(centres, y, w, knots, seed) - residuals)
    residuals.sort(axis=1)
    return QuantileTable(knots, residuals, zero_share, calibration.power, calibration.limits, calibration.is_whole)


def _scale(centres: Floats, shares: Floats, sizes: Floats, w: Floats) -> Floats:
    """Each row's expected absolute residual, by a gamma regression with a log link and a ridge penalty."""
    from scipy.optimize import minimize

    typical = np.average(sizes, weights=w)
    if typical == 0:
        return np.ones(len(w))
    sizes = np.maximum(sizes / typical, _LEAST_RESIDUAL)
    moved = centres - np.average(centres, weights=w)
    moved /= np.abs(moved).max() or 1.0  # so that its square cannot overflow
    moved /= np.sqrt(np.average(moved**2, weights=w)) or 1.0
    # Each slope's column has a variance of about 1. The cosine lets the scale be largest, or least, in the middle.
    X = np.column_stack([np.ones(len(w)), 12**0.5 * (shares - 0.5), 2**0.5 * np.cos(2 * np.pi * shares), moved])
    penalty = _RIDGE * np.array([0, 1, 1, 1]) / w.sum()
    w = w / w.sum()

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        link = X @ coefficients
        ratio = sizes * np.exp(np.minimum(-link, 100))  # a trial step may go far
        return w @ (link + ratio) + penalty @ coefficients**2 / 2, (w * (1 - ratio)) @ X + penalty * coefficients

    return typical * np.exp(X @ minimize(loss, np.zeros(4), jac=True, method="BFGS").x)


def _weighted_quantiles(ordered: Floats, w: Floats) -> Floats:
    """With equal weights the k-th of n values is at k / (n + 1), which is the chance that a new one is below it."""
    w = w / w.sum()
    one_row = w @ w
    return np.interp(_LEVELS, (np.cumsum(w) - w / 2 + one_row / 2) / (1 + one_row), ordered)


def _local(
    ordered: Floats, shares: Floats, w: Floats, is_zero: Bools, knot_shares: Floats
) -> tuple[Floats, Floats, Floats]:
    """Among the rows near each knot: the scaled residuals' quantiles, the share of zeros, and the effective number."""
    bandwidth = _BANDWIDTH * w.sum() ** -0.2
    quantiles, zero_share, n_near = [], [], []
    for share in knot_shares:
        distance = np.abs(shares - share) / bandwidth
        near = distance < 4  # a normal kernel has next to no weight further out
        kernel = w[near] * np.exp(-(distance[near] ** 2) / 2)
        kernel /= kernel.sum()
        quantiles.append(_weighted_quantiles(ordered[near], kernel))
        n_near.append(1 / (kernel @ kernel))
        zero_share.append(kernel @ is_zero[near] * n_near[-1] / (n_near[-1] + 1))  # the next row may be the exception
    return np.array(quantiles), np.array(zero_share), np.array(n_near)


def _isotonic(centres: Floats, y: Floats, w: Floats, knots: Floats, seed: int) -> Floats:
    """The residual's quantiles by isotonic distributional regression (Henzi, Ziegel and Gneiting, 2021), bagged."""
    from scipy.optimize import isotonic_regression

    generator = np.random.default_rng(seed)
    total = np.zeros((len(knots), len(_LEVELS)))
    for _ in range(_BAGS):
        bag = generator.choice(len(y), min(len(y) // 2, _MOST_IN_BAG), replace=False)
        points, point = np.unique(centres[bag], return_inverse=True)
        values, value = np.unique(y[bag], return_inverse=True)
        mass = np.zeros((len(values), len(points)))
        np.add.at(mass, (value, point), w[bag])
        below = mass.cumsum(axis=0)
        chances = [isotonic_regression(row / below[-1], weights=below[-1], increasing=False).x for row in below]
        quantiles = values[[np.searchsorted(column[:-1], _LEVELS) for column in np.transpose(chances)]]
        # Residuals, unlike responses, can be carried past the bag's last prediction.
        residuals = quantiles - points[:, None]
        place, following, along = _places(points, knots)
        total += (1 - along[:, None]) * residuals[place] + along[:, None] * residuals[following]
    return total / _BAGS
