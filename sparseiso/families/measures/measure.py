"""A measure with its variance and interval, and the paired difference of two.

To first order a measure's error is a sum of one term a prediction, its influence. The influences are summed within each
independent unit: a group, or else a row. A unit with leverage h pulls the measure towards itself and so hides that
share of its own error. Dividing its sum by 1 - h restores it, which is the jackknife. The degrees of freedom are
Satterthwaite's: one less than the number of units when they weigh alike, and near 1 when one of them dominates.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.families.measures.tested import Tested

_WHOLE = 1 - 1e-9  # a leverage that is 1 but for rounding
# Normal residuals have skewness 0 and kurtosis 3. docs/evidence/simulations.md has the coverage that these limits give.
_MOST_SKEWNESS = 0.8
_MOST_KURTOSIS = 4.5
_HARMLESS_SKEW = 0.1  # of the mean loss: with this many rows, Student's interval holds whatever the residuals' shape
_SAME = 1e-7  # a relative difference between two models that is only the rounding of their fits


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


@dataclass(frozen=True)
class Measure:
    value: float  # NaN if the rows cannot give it
    influence: Floats  # each prediction's part of its error, to first order
    n_effective: float  # infinite for the AUC of rows that weigh alike, whose interval is DeLong's
    information: tuple[Information, ...]
    is_share: bool = False
    limits: tuple[float, float] = (0.0, math.inf)
    skew: float = 0.0  # of a mean loss, where that matters to its interval; else 0

    @classmethod
    def unknown(cls, tested: Tested[Any]) -> "Measure":
        return cls(math.nan, np.zeros(len(tested.w)), 1.0, (Information(tested.w),))

    def complement(self) -> "Measure":
        """One minus a share."""
        return replace(self, value=1 - self.value, influence=-self.influence)

    def variances(self, tested: Tested[Any]) -> list[Variance]:
        """Between rows, and then between any groups, as if each had been predicted independently.

        A few groups may agree by chance, so an interval or a test takes whichever of the two claims less.
        """
        by_row = jackknife(self.influence, self.information, tested.row)
        if self.is_share or (math.isinf(self.n_effective) and math.isfinite(by_row.value)):
            # Wilson's and DeLong's intervals are normal, and make their own allowance for few rows.
            by_row = Variance(float((np.bincount(tested.row, self.influence) ** 2).sum()), math.inf)
        return [by_row, jackknife(self.influence, self.information, tested.unit)] if tested.is_grouped else [by_row]

    def standard_error(self, tested: Tested[Any]) -> float:
        return math.sqrt(max(variance.value for variance in self.variances(tested)))

    def is_unbounded(self, tested: Tested[Any]) -> bool:
        """Whether it rests on one unit, so that nothing shows how it varies."""
        return not math.isnan(self.value) and math.isinf(self.standard_error(tested))

    def interval(self, tested: Tested[Any], alpha: float) -> tuple[float, float]:
        """Wilson's interval for a share, else Student's, with the variance inflated for overlapping training parts."""
        if math.isnan(self.value):
            return math.nan, math.nan
        return self._widest(self.variances(tested), tested.inflation, alpha)

    def _widest(self, variances: list[Variance], inflation: float, alpha: float) -> tuple[float, float]:
        lows, highs = zip(*(self._interval(variance, inflation, alpha) for variance in variances))
        return min(lows), max(highs)

    @property
    def _range(self) -> tuple[float, float]:
        return (0.0, 1.0) if self.is_share else self.limits

    def _interval(self, variance: Variance, inflation: float, alpha: float) -> tuple[float, float]:
        from scipy import stats

        if math.isinf(variance.value):
            return self._range
        quantile = stats.t.isf(alpha / 2, variance.df)
        if self.is_share:
            if not 0 < self.value < 1:  # nothing shows how alike a group's rows are, so each group counts once
                return self._wilson(stats.norm.isf(alpha / 2) ** 2 * inflation / min(self.n_effective, variance.df + 1))
            # Rows of one group may err together, and then count as fewer.
            per_row = max(1 / self.n_effective, variance.value / (self.value * (1 - self.value)))
            return self._wilson(quantile**2 * inflation * per_row)
        spread = math.sqrt(variance.value * inflation)
        low = self.value - quantile * spread
        high = self.value + _upper_quantile(quantile, self.skew) * spread
        return float(max(self.limits[0], low)), float(min(self.limits[1], high))

    def _wilson(self, pull: float) -> tuple[float, float]:
        """`pull` is the squared quantile over the number of rows."""
        share = self.value
        centre = (share + pull / 2) / (1 + pull)
        half = math.sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull)
        return float(min(share, max(0.0, centre - half))), float(max(share, min(1.0, centre + half)))


def paired(ours: Measure, theirs: Measure, tested: Tested[Any], alpha: float) -> tuple[float, float, float, float]:
    """The difference of two models' measures on the same rows, its interval and its two-sided p-value.

    What the rows do to both models cancels, so this is much sharper than comparing two intervals.
    """
    from scipy import stats

    widest = ours._range[1] - ours._range[0]
    difference = Measure(
        ours.value - theirs.value,
        ours.influence - theirs.influence,
        max(ours.n_effective, theirs.n_effective),
        ours.information + theirs.information,
        limits=(-widest, widest),
    )
    if math.isnan(difference.value):
        return (math.nan,) * 4
    variances = difference.variances(tested)
    if abs(difference.value) <= _SAME * max(abs(ours.value), abs(theirs.value)):
        return difference.value, *difference._widest(variances, tested.inflation, alpha), 1.0
    if difference.standard_error(tested) <= _SAME * abs(difference.value):
        # Every unit differs alike, as when a few cases are all ranked first. This is the variance of a sign test.
        n = min(ours.n_effective, theirs.n_effective, variances[-1].df + 1, len(np.unique(tested.independent)))
        variances = [Variance(difference.value**2 / n, math.inf)]
    pvalue = max(
        2 * stats.t.sf(abs(difference.value) / math.sqrt(value * tested.inflation), df) if value else 0.0
        for value, df in variances
    )
    return difference.value, *difference._widest(variances, tested.inflation, alpha), float(pvalue)


def mean_of(
    values: Any, tested: Tested[Any], w: Floats | None = None, *, is_share: bool = False, most: float = math.inf
) -> Measure:
    """The mean of a value a prediction, from 0 to `most`, under the rows' weights or under `w`."""
    w = tested.w if w is None else w
    if not w.any():
        return Measure.unknown(tested)
    mean = float((w * values).sum() / w.sum())
    influence = w * (values - mean) / w.sum()
    return Measure(mean, influence, tested.effective_rows(w), (Information(w),), is_share, (0.0, most))


def mean_square(residuals: Floats, tested: Tested[Any]) -> Measure:
    measure = mean_of(residuals**2, tested)
    centred = residuals - np.average(residuals, weights=tested.w)
    if abs(_moment(centred, 3, tested.w)) <= _MOST_SKEWNESS and _moment(centred, 4, tested.w) <= _MOST_KURTOSIS:
        return measure
    return skewed(measure, tested)


def skewed(measure: Measure, tested: Tested[Any]) -> Measure:
    """A mean loss, marked with its skewness if that is enough to spoil Student's interval."""
    by_unit = np.bincount(tested.independent, measure.influence).astype(float)
    skew = _moment(by_unit, 3) / math.sqrt(len(by_unit))
    return replace(measure, skew=skew) if skew > _HARMLESS_SKEW else measure


def share_removed(error: Measure, null: Measure, tested: Tested[Any]) -> Measure:
    """One minus the ratio of two errors, as in R-squared. `null` is a mean under the rows' weights."""
    if not null.value > 0:
        return Measure.unknown(tested)
    ratio = error.value / null.value
    influence = (ratio * null.influence - error.influence) / null.value
    # A ratio rests on the rows that make up its denominator.
    of_null = Information(np.maximum(null.influence / null.value + tested.w / tested.w.sum(), 0))
    return Measure(1 - ratio, influence, error.n_effective, (*error.information, of_null), limits=(-math.inf, 1.0))


def observed_expected(observed: Any, expected: Floats, tested: Tested[Any], w: Floats | None = None) -> Measure:
    """The observed mean, under `w` if that is given, over the predicted one. Under 1, the predictions are too high."""
    seen = mean_of(observed, tested, w)
    ratio = replace(share_removed(seen, mean_of(expected, tested), tested).complement(), limits=(0.0, math.inf))
    if seen.value == 0:  # with no events, nothing shows how their number varies
        return replace(ratio, information=(Information(1.0 * (tested.row == tested.row[0])),))
    return skewed(ratio, tested)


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
