"""How good held-out predictions are, and how sure that is."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparseiso.core.concordance import concordant_pairs, distinct_pairs
from sparseiso.core.ranks import rank_columns
from sparseiso.core.sample import Floats, Sample, is_positive, near_one
from sparseiso.inference.resample import HeldOut


@dataclass(frozen=True)
class Error:
    """A mean loss: the share misclassified, or the mean squared error."""

    value: float
    variance: float  # from the spread between rows, or groups, as if each had been predicted independently
    n_effective: float
    inflation: float  # for training parts that overlap
    is_share: bool

    def interval(self, alpha: float) -> tuple[float, float]:
        """Wilson's interval for a share, else Student's, with the variance inflated."""
        from scipy import stats

        if not self.is_share:
            half = stats.t.isf(alpha / 2, max(self.n_effective - 1, 1)) * math.sqrt(self.variance * self.inflation)
            return max(0.0, self.value - half), self.value + half
        p, n = self.value, self.n_effective
        if self.variance > 0:  # rows of one group may err together, and then count as fewer
            n = min(n, p * (1 - p) / self.variance)
        z2 = stats.norm.isf(alpha / 2) ** 2 * self.inflation / n
        centre, half = (p + z2 / 2) / (1 + z2), math.sqrt(z2 * p * (1 - p) + z2 * z2 / 4) / (1 + z2)
        return float(min(p, max(0.0, centre - half))), float(max(p, min(1.0, centre + half)))


def error(sample: Sample, held: HeldOut) -> Error:
    y, w = sample.y[held.rows], near_one(sample.w)[held.rows]
    losses = w * (is_positive(held.predicted) != y if sample.binary else (y - held.predicted) ** 2)
    units = held.rows if sample.groups is None else sample.groups[held.rows]
    value = float(losses.sum() / w.sum())
    variance = float((np.bincount(units, losses - value * w) ** 2).sum() / w.sum() ** 2)
    row_weights = np.bincount(held.rows, w)
    n_effective = float(w.sum() ** 2 / (row_weights @ row_weights))
    # Nadeau and Bengio's correction: 1 / tested becomes 1 / tested + 1 / trained.
    return Error(value, variance, n_effective, 1 + np.count_nonzero(row_weights) / held.n_train, sample.binary)


def squared_error(sample: Sample, held: HeldOut) -> float:
    """The Brier score, when the response is binary."""
    return float(np.average((sample.y[held.rows] - held.predicted) ** 2, weights=sample.w[held.rows]))


def measures(sample: Sample, held: HeldOut) -> dict[str, float]:
    """Every measure that suits the response, pooled over the folds. One that the rows cannot give is NaN."""
    y, w = sample.y[held.rows], near_one(sample.w)[held.rows]
    found = {"error": error(sample, held).value}
    if not sample.binary:
        spread = float(np.average((y - np.average(y, weights=w)) ** 2, weights=w)) * bool(np.ptp(y))
        return found | {"rsquared": 1 - _ratio(found["error"], spread)}
    called = is_positive(held.predicted)
    return found | {
        "sensitivity": _ratio(w @ (called * y), w @ y),
        "specificity": _ratio(w @ (~called * (1 - y)), w @ (1 - y)),
        "auc": _auc(held.predicted, y, w),
        "brier": squared_error(sample, held),
    }


def _auc(predicted: Floats, y: Floats, w: Floats) -> float:
    return _ratio(concordant_pairs(rank_columns(predicted[:, None]), y, w)[0], distinct_pairs(y, w))


def _ratio(part: Any, whole: Any) -> float:
    return float(part / whole) if whole > 0 else math.nan
