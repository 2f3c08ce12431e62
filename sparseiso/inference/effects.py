"""Effects whose intervals and p-values allow for the selection.

Testing predictors on the rows that chose them finds effects in noise. So the choice is made on half the rows, and
tested on the other half; and since one split is a lottery, that is done many times (Meinshausen, Meier and Bühlmann,
2009). A predictor that a split did not choose gets a p-value of 1 there, and an unbounded interval. Twice the median
of valid p-values is valid however they depend on each other, and the medians of the limits are the matching interval.

The first half also learns each predictor's shape, which the second tests at the cost of one degree of freedom. That
shape is too near a line to estimate from, so estimates and intervals come from unpenalised curves.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.estimators.estimator import Estimator
from sparseiso.estimators.fit import Fit
from sparseiso.estimators.predictor import SmoothPredictor
from sparseiso.inference.contrasts import Estimates, estimate
from sparseiso.inference.curves import curves_of
from sparseiso.inference.resample import run_all
from sparseiso.sample.folds import random_half
from sparseiso.sample.sample import Sample

_FLAT_SHAPE = 0.05  # of a shape's range: one that changes less than this between the two values gives way to a line


@dataclass(frozen=True)
class Question:
    """The effects that are wanted: those of some predictors, and then those of the covariates."""

    columns: tuple[int, ...]
    signs: tuple[int, ...]  # 0 for a level of one of `factors`, which is tested on both sides
    ends: Floats  # (predictors, 2): each one's low and high value
    covariate_changes: Floats  # (contrasts, coded covariates)
    factors: tuple[tuple[int, ...], ...] = ()  # indicators of every level; the first is not among `columns`

    @property
    def size(self) -> int:
        return len(self.columns) + len(self.covariate_changes)


class EffectTable(NamedTuple):
    """Each field has an entry an effect."""

    estimate: Floats
    ci_lower: Floats
    ci_upper: Floats
    pvalue: Floats
    selected_share: Floats


def direct(question: Question, rows: Sample, alpha: float, n_tests: int = 1) -> EffectTable:
    """On rows that chose nothing, which hold the question's columns only. Predictors share `alpha` among `n_tests`."""
    curves = curves_of(rows)
    changes = {k: np.diff(curve.at(ends), axis=0)[0] for k, (curve, ends) in enumerate(zip(curves, question.ends))}
    found = _estimate(rows, [curve.at(x) for curve, x in zip(curves, rows.X.T)], changes, question.covariate_changes)
    shared_by = np.r_[np.full(len(question.ends), n_tests), np.ones(len(question.covariate_changes))]
    pvalue = np.minimum(shared_by * found.pvalue(np.zeros(question.size)), 1)
    return _answer(found, alpha / 2 / shared_by, pvalue, np.full(question.size, np.nan))


def _estimate(rows: Sample, blocks: Sequence[Floats], changes: dict[int, Floats], of_covariates: Floats) -> Estimates:
    """A change in some of the blocks of columns, one at a time; and then the changes in the covariates."""
    starts = np.cumsum([rows.given.Z.shape[1], *(block.shape[1] for block in blocks)])
    contrasts = np.zeros((len(changes) + len(of_covariates), starts[-1]))
    for contrast, (k, change) in zip(contrasts, changes.items()):
        contrast[starts[k] : starts[k + 1]] = change
    contrasts[len(changes) :, : starts[0]] = of_covariates
    return estimate(rows, np.column_stack(blocks), contrasts)


def _answer(found: Estimates, tail: Floats, pvalue: Floats, selected: Floats) -> EffectTable:
    half_width = found.half_width(tail)
    value = np.where(np.isfinite(found.error), found.value, np.nan)
    return EffectTable(value, found.value - half_width, found.value + half_width, pvalue, selected)


def by_splitting(
    question: Question,
    sample: Sample,
    observed: Sample,
    estimator: Estimator,
    refit: Callable[[Sample], Fit],
    alpha: float,
    n_splits: int,
) -> EffectTable:
    """`observed` is `sample` with its missing values put back."""
    price = n_splits / (
        (n_splits + 1) // 2
    )  # of taking the median: 2, or a little less for an odd number (Rüger, 1978)
    task = partial(_one_split, question, sample, observed, estimator, refit, alpha / price)
    splits = EffectTable(*map(np.array, zip(*run_all(task, range(n_splits), estimator.workers, "effects"))))
    known = [column[~np.isnan(column)] for column in splits.estimate.T]
    return EffectTable(
        estimate=np.array([np.median(column) if len(column) else np.nan for column in known]),
        ci_lower=-_median_above(-splits.ci_lower),
        ci_upper=_median_above(splits.ci_upper),
        pvalue=np.minimum(price * _median_above(splits.pvalue), 1),
        selected_share=splits.selected_share.mean(axis=0),
    )


def _median_above(values: Floats) -> Floats:
    """The least value that at least half the splits are at or below."""
    return np.sort(values, axis=0)[(len(values) - 1) // 2]


def _one_split(
    question: Question,
    sample: Sample,
    observed: Sample,
    estimator: Estimator,
    refit: Callable[[Sample], Fit],
    alpha: float,
    number: int,
) -> tuple[EffectTable, bool]:
    """A predictor that this split did not choose with the same sign has a p-value of 1, and no estimate."""
    halves = random_half(sample, np.random.default_rng([estimator.seed, number]))
    choosing = sample.take(halves.train)
    fit = refit(choosing)
    chosen = _with_whole_factors(dict(zip(fit.best.columns, fit.best.signs)), question.factors)
    shapes = dict(zip(fit.best.columns, _shapes(estimator, fit, choosing)))
    rows = observed.take(halves.test).on(list(chosen))
    curves = curves_of(rows)
    blocks = [curve.at(x) for curve, x in zip(curves, rows.X.T)]
    wanted = {signed: place for place, signed in enumerate(zip(question.columns, question.signs))}
    places = {k: wanted[signed] for k, signed in enumerate(chosen.items()) if signed in wanted}
    changes = {k: np.diff(curves[k].at(question.ends[place]), axis=0)[0] for k, place in places.items()}

    s = len(question.columns)
    tested = [*places.values(), *range(s, question.size)]
    part = _estimate(rows, blocks, changes, question.covariate_changes)
    found = Estimates.unknown(question.size)
    found.value[tested], found.error[tested], found.df[tested] = part.value, part.error, part.df
    pvalue = found.pvalue(np.zeros(question.size))
    for k, place in places.items():
        if side := question.signs[place]:
            own, change = _shape_column(rows.X[:, k], *shapes[question.columns[place]], question.ends[place])
            shaped = _estimate(rows, [*blocks[:k], own, *blocks[k + 1 :]], {k: change}, question.covariate_changes[:0])
            pvalue[place] = shaped.pvalue(np.array([side]))[0]
    pvalue[:s] = holm(pvalue[:s], len(chosen))
    tail = alpha / np.r_[np.full(s, max(len(chosen), 2)), np.full(question.size - s, 2)]
    selected = np.r_[np.isin(np.arange(s), tested), np.full(question.size - s, np.nan)]
    return _answer(found, tail, pvalue, selected), fit.stopped


def holm(pvalues: Floats, n_tests: int) -> Floats:
    """Holm's adjustment, where any of the `n_tests` that are not given count as 1."""
    order = np.argsort(pvalues)
    adjusted = np.empty(len(pvalues))
    adjusted[order] = np.maximum.accumulate(pvalues[order] * np.maximum(n_tests - np.arange(len(pvalues)), 1))
    return np.minimum(adjusted, 1)


def _with_whole_factors(chosen: dict[int, int], factors: Sequence[Sequence[int]]) -> dict[int, int]:
    """The signs of the columns to test. A level of one of the factors brings the others, but for the first."""
    for first, *others in factors:
        if chosen.keys() & {first, *others}:
            chosen = {column: sign for column, sign in chosen.items() if column != first} | dict.fromkeys(others, 0)
    return chosen


def _shape_column(x: Floats, knots: Floats, curve: Floats, ends: Floats) -> tuple[Floats, Floats]:
    """A learnt shape as a standardised column, and its change between the ends."""
    if abs(np.diff(np.interp(ends, knots, curve))[0]) <= _FLAT_SHAPE * np.ptp(curve) + 1e-9:
        curve = knots
    values = np.interp(x, knots, curve)
    known = values[~np.isnan(x)]
    if not len(known) or np.ptp(known) == 0:
        return np.empty((len(x), 0)), np.empty(0)
    return (values - known.mean())[:, None] / known.std(), np.diff(np.interp(ends, knots, curve)) / known.std()


def _shapes(estimator: Estimator, fit: Fit, rows: Sample) -> list[tuple[Floats, Floats]]:
    """The knots and the curve of each chosen column, in a smooth fit to the rows that chose it."""
    predictor = fit.predictor
    columns = list(fit.best.columns)
    if not (isinstance(predictor, SmoothPredictor) and predictor.used == columns):
        smooth = replace(estimator.on(columns), smooth=True, signs=np.array(fit.best.signs))
        predictor = smooth.fit(rows.on(columns)).predictor
    assert isinstance(predictor, SmoothPredictor)
    return [(main.knots, main.values[:-1]) for main in predictor.surface.mains]
