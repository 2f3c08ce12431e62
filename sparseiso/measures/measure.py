"""A measure with its uncertainty.

To first order a measure's error is a sum of one term a prediction, its influence. Summing the influences within each
independent unit and squaring gives the variance, whatever the measure, the weights and the groups.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.measures.tested import Tested

# Normal residuals have skewness 0 and kurtosis 3. docs/validation.md has the coverage that these limits give.
_MOST_SKEWNESS = 0.8
_MOST_KURTOSIS = 4.5
_HARMLESS_SKEW = 0.1  # of the mean loss: with this many rows, Student's interval holds whatever the residuals' shape
_SAME = 1e-7  # a relative difference between two models that is only the rounding of their fits


@dataclass(frozen=True)
class Measure:
    value: float  # NaN if the rows cannot give it
    influence: Floats
    n_effective: float
    is_share: bool = False
    limits: tuple[float, float] = (0.0, math.inf)
    skew: float = 0.0  # of a mean squared error, where its residuals are far from normal; else 0

    @classmethod
    def unknown(cls, tested: Tested[Any]) -> "Measure":
        return cls(math.nan, np.zeros(len(tested.w)), 1.0)

    def complement(self) -> "Measure":
        """One minus a share."""
        return replace(self, value=1 - self.value, influence=-self.influence)

    def variance(self, tested: Tested[Any]) -> float:
        """As if each unit had been predicted independently."""
        return float((np.bincount(tested.unit, self.influence) ** 2).sum())

    def degrees_of_freedom(self, tested: Tested[Any]) -> float:
        """Infinite for a measure, such as AUC, whose interval is by convention normal, unless the rows are grouped."""
        grouped = tested.n_units < len(np.unique(tested.row))
        return max(min(self.n_effective, tested.n_units if grouped else math.inf) - 1, 1)

    def interval(self, tested: Tested[Any], alpha: float) -> tuple[float, float]:
        """Wilson's interval for a share, else Student's, with the variance inflated for overlapping training parts."""
        from scipy import stats

        if math.isnan(self.value):
            return math.nan, math.nan
        variance = self.variance(tested)
        if self.is_share:
            return self._wilson(variance, stats.norm.isf(alpha / 2) ** 2 * tested.inflation)
        quantile = stats.t.isf(alpha / 2, self.degrees_of_freedom(tested))
        spread = math.sqrt(variance * tested.inflation)
        low = self.value - quantile * spread
        high = self.value + _upper_quantile(quantile, self.skew) * spread
        return float(max(self.limits[0], low)), float(min(self.limits[1], high))

    def _wilson(self, variance: float, z_squared: float) -> tuple[float, float]:
        share = self.value
        n = self.n_effective
        if variance > 0 and 0 < share < 1:  # rows of one group may err together, and then count as fewer
            n = min(n, share * (1 - share) / variance)
        pull = z_squared / n
        centre = (share + pull / 2) / (1 + pull)
        half = math.sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull)
        return float(min(share, max(0.0, centre - half))), float(max(share, min(1.0, centre + half)))


def paired(ours: Measure, theirs: Measure, tested: Tested[Any], alpha: float) -> tuple[float, float, float, float]:
    """The difference of two models' measures on the same rows, its interval and its two-sided p-value.

    What the rows do to both models cancels, so this is much sharper than comparing two intervals.
    """
    from scipy import stats

    n_effective = max(ours.n_effective, theirs.n_effective)
    gap = Measure(
        ours.value - theirs.value, ours.influence - theirs.influence, n_effective, limits=(-math.inf, math.inf)
    )
    if math.isnan(gap.value):
        return (math.nan,) * 4
    spread = math.sqrt(gap.variance(tested) * tested.inflation)
    if abs(gap.value) <= _SAME * max(abs(ours.value), abs(theirs.value)):
        return gap.value, *gap.interval(tested, alpha), 1.0
    pvalue = 2 * stats.t.sf(abs(gap.value) / spread, gap.degrees_of_freedom(tested)) if spread else 0.0
    return gap.value, *gap.interval(tested, alpha), float(pvalue)


def mean_of(values: Any, tested: Tested[Any], w: Floats | None = None, *, is_share: bool = False) -> Measure:
    """The mean of a value a prediction, under the rows' weights or under `w`."""
    w = tested.w if w is None else w
    if not w.any():
        return Measure.unknown(tested)
    mean = float((w * values).sum() / w.sum())
    return Measure(mean, w * (values - mean) / w.sum(), tested.effective_rows(w), is_share)


def mean_square(residuals: Floats, tested: Tested[Any]) -> Measure:
    measure = mean_of(residuals**2, tested)
    centred = residuals - np.average(residuals, weights=tested.w)
    if abs(_moment(centred, 3, tested.w)) <= _MOST_SKEWNESS and _moment(centred, 4, tested.w) <= _MOST_KURTOSIS:
        return measure
    by_unit = np.bincount(tested.unit, measure.influence).astype(float)
    skew = _moment(by_unit, 3) / math.sqrt(len(by_unit))
    return replace(measure, skew=skew) if skew > _HARMLESS_SKEW else measure


def share_removed(error: Measure, null: Measure, tested: Tested[Any]) -> Measure:
    """One minus the ratio of two errors, as in R-squared."""
    if not null.value > 0:
        return Measure.unknown(tested)
    ratio = error.value / null.value
    influence = (ratio * null.influence - error.influence) / null.value
    return Measure(1 - ratio, influence, error.n_effective, limits=(-math.inf, 1.0))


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
