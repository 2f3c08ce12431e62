"""How good held-out predictions are, and how sure that is."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparseiso.core.arrays import Bools, Floats, is_positive, near_one
from sparseiso.core.concordance import concordant_pairs, distinct_pairs
from sparseiso.core.errors import InputError
from sparseiso.core.ranks import rank_columns
from sparseiso.inference.resample import HeldOut
from sparseiso.linear.cox import discordant_pairs
from sparseiso.sample.sample import Sample

# Normal residuals have skewness 0 and kurtosis 3. docs/validation.md has the coverage that these limits give.
_MOST_SKEWNESS = 0.8
_MOST_KURTOSIS = 4.5
_HARMLESS_SKEW = 0.1  # of the mean loss: with this many rows, Student's interval holds whatever the residuals' shape


@dataclass(frozen=True)
class Error:
    """A mean loss: the share misclassified, the mean squared error, or the share of discordant pairs."""

    value: float
    variance: float  # from the spread between rows, or groups, as if each had been predicted independently
    n_effective: float
    inflation: float  # for training parts that overlap
    is_share: bool
    skew: float = 0.0  # of a mean squared error, where its residuals are far from normal; else 0

    def interval(self, alpha: float) -> tuple[float, float]:
        """Wilson's interval for a share, else Student's, with the variance inflated."""
        from scipy import stats

        if not self.is_share:
            quantile = stats.t.isf(alpha / 2, max(self.n_effective - 1, 1))
            spread = math.sqrt(self.variance * self.inflation)
            low = max(0.0, self.value - quantile * spread)
            return low, self.value + _upper_quantile(quantile, self.skew) * spread
        p, n = self.value, self.n_effective
        if self.variance > 0:  # rows of one group may err together, and then count as fewer
            n = min(n, p * (1 - p) / self.variance)
        z2 = stats.norm.isf(alpha / 2) ** 2 * self.inflation / n
        centre, half = (p + z2 / 2) / (1 + z2), math.sqrt(z2 * p * (1 - p) + z2 * z2 / 4) / (1 + z2)
        return float(min(p, max(0.0, centre - half))), float(max(p, min(1.0, centre + half)))


def _upper_quantile(quantile: float, skew: float) -> float:
    """Student's quantile, raised by Hall's cubic transformation for a skewed mean.

    A sample that misses the rare large errors has both a low mean and a low variance, so the upper end is what fails.
    """
    if skew == 0:
        return quantile
    return max(quantile, 3 / skew * (1 - math.cbrt(1 - skew * (quantile + skew / 6))))


def _moment(deviations: Floats, power: int, w: Floats | None = None) -> float:
    """The skewness (power 3) or kurtosis (4) of deviations from a mean. Scaled first, so that no power overflows."""
    if not deviations.any():
        return 0.0
    scaled = deviations / np.abs(deviations).max()
    return float(np.average(scaled**power, weights=w) / np.average(scaled**2, weights=w) ** (power / 2))


def _harmful_skew(residuals: Floats, w: Floats, deviations: Floats) -> float:
    """The skewness of the mean loss, if it spoils Student's interval. `deviations` has one entry a row, or a group."""
    centred = residuals - np.average(residuals, weights=w)
    near_normal = abs(_moment(centred, 3, w)) <= _MOST_SKEWNESS and _moment(centred, 4, w) <= _MOST_KURTOSIS
    skew = _moment(deviations, 3) / math.sqrt(len(deviations))
    return 0.0 if near_normal or skew <= _HARMLESS_SKEW else skew


def _discordance(sample: Sample, event: Bools, held: HeldOut) -> Error:
    """Pairs are compared within a fold, since the folds' risk scores are not on one scale."""
    wrong, pairs = np.zeros((2, len(held.rows)))
    for fold in np.unique(held.fold):
        part = held.fold == fold
        wrong[part], pairs[part] = discordant_pairs(
            held.predicted[part], sample.y[held.rows[part]], event[held.rows[part]]
        )
    if not pairs.any():
        advice = "Use fewer folds." if math.isfinite(held.n_train) else "Check how the events are coded."
        raise InputError(f"No two tested rows can be compared: concordance needs an event and a later time. {advice}")
    value, tested = float(wrong.sum() / pairs.sum()), np.unique(held.rows)
    units = held.rows if sample.groups is None else sample.groups[held.rows]
    # Each pair is counted at both of its rows, hence the 4.
    variance = 4 * float((np.bincount(units, wrong - value * pairs) ** 2).sum() / pairs.sum() ** 2)
    return Error(value, variance, 4.0 * event[tested].sum(), 1 + len(tested) / held.n_train, True)


def error(sample: Sample, held: HeldOut) -> Error:
    if sample.event is not None:
        return _discordance(sample, sample.event, held)
    y, w = sample.y[held.rows], near_one(sample.w)[held.rows]
    losses = w * (is_positive(held.predicted) != y if sample.binary else (y - held.predicted) ** 2)
    units = held.rows if sample.groups is None else sample.groups[held.rows]
    value = float(losses.sum() / w.sum())
    deviations = np.bincount(units, losses - value * w).astype(float)
    variance = float((deviations**2).sum() / w.sum() ** 2)
    row_weights = np.bincount(held.rows, w)
    n_effective = float(w.sum() ** 2 / (row_weights @ row_weights))
    # Nadeau and Bengio's correction: 1 / tested becomes 1 / tested + 1 / trained.
    inflation = 1 + np.count_nonzero(row_weights) / held.n_train
    skew = 0.0 if sample.binary else _harmful_skew(y - held.predicted, w, deviations)
    return Error(value, variance, n_effective, inflation, sample.binary, skew)


def squared_error(sample: Sample, held: HeldOut) -> float:
    """The Brier score, when the response is binary. Survival has only its share of discordant pairs."""
    if sample.event is not None:
        return error(sample, held).value
    return float(np.average((sample.y[held.rows] - held.predicted) ** 2, weights=sample.w[held.rows]))


def measures(sample: Sample, held: HeldOut) -> dict[str, float]:
    """Every measure that suits the response, pooled over the folds. One that the rows cannot give is NaN."""
    y, w = sample.y[held.rows], near_one(sample.w)[held.rows]
    found = {"error": error(sample, held).value}
    if sample.event is not None:
        return found | {"concordance": 1 - found["error"]}
    if not sample.binary:
        spread = float(np.average((y - np.average(y, weights=w)) ** 2, weights=w)) * bool(np.ptp(y))
        return found | {"rsquared": 1 - _ratio(found["error"], spread)}
    called = is_positive(held.predicted)
    ranking = held.predicted if held.margins is None else held.margins
    return found | {
        "sensitivity": _ratio(w @ (called * y), w @ y),
        "specificity": _ratio(w @ (~called * (1 - y)), w @ (1 - y)),
        "auc": math.nan if np.isnan(ranking).any() else _auc(ranking, y, w),
        "brier": squared_error(sample, held) if held.margins is None else math.nan,
    }


def _auc(predicted: Floats, y: Floats, w: Floats) -> float:
    return _ratio(concordant_pairs(rank_columns(predicted[:, None]), y, w)[0], distinct_pairs(y, w))


def _ratio(part: Any, whole: Any) -> float:
    return float(part / whole) if whole > 0 else math.nan
