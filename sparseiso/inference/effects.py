"""Effects whose intervals and p-values allow for the selection.

Testing predictors on the rows that chose them finds effects in noise. So the choice is made on half the rows, and
tested on the other half; and since one split is a lottery, that is done many times (Meinshausen, Meier and Bühlmann,
2009). A predictor that a split did not choose gets a p-value of 1 there, and an unbounded interval. Twice the median
of valid p-values is valid however they depend on each other, and the medians of the limits are the matching interval.

The first half also learns each predictor's shape, which the second tests at the cost of one degree of freedom. That
shape is too near a line to estimate from, so estimates and intervals come from unpenalised curves. A factor, a free
predictor and a missing value have no sign, so their contrasts themselves are tested, on both sides.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Floats, as_counts
from sparseiso.estimators.estimator import Estimator
from sparseiso.estimators.fit import Fit
from sparseiso.estimators.predictor import SmoothPredictor
from sparseiso.estimators.screening import FREE
from sparseiso.inference.contrasts import Estimates, estimate
from sparseiso.inference.curves import Curve, main_levels
from sparseiso.inference.question import Question, Variable, bases_of, values_of
from sparseiso.inference.resample import run_all
from sparseiso.sample.folds import random_half
from sparseiso.sample.sample import Sample
from sparseiso.solvers.selection.problem import Support

_FLAT_SHAPE = 0.05  # of a shape's range: one that changes less than this between the two values gives way to a line

Shape = tuple[Floats, Floats]  # knots, and a curve's values at them


class EffectTable(NamedTuple):
    """Each field has an entry an effect."""

    estimate: Floats
    ci_lower: Floats
    ci_upper: Floats
    pvalue: Floats
    selected_share: Floats


def direct(question: Question, rows: Sample, alpha: float, n_tests: int = 0) -> EffectTable:
    """On rows that chose nothing, which hold the question's columns only.

    If `n_tests` is given, that many predictors share `alpha`, and each one's effects share its part.
    """
    found, pvalue = _tested(question, rows, {})
    shared_by = np.ones(question.size)
    if n_tests:
        shared_by[: len(question.owners)] = n_tests / question.shares
    return _answer(found, alpha / 2 / shared_by, np.minimum(shared_by * pvalue, 1), np.full(question.size, np.nan))


def _tested(question: Question, rows: Sample, shapes: Mapping[int, Shape]) -> tuple[Estimates, Floats]:
    """The estimates, and unadjusted p-values. A column with a sign and one of `shapes` is tested by that shape."""
    values = values_of(question.variables, rows.X)
    bases = bases_of(question, values, rows)
    blocks = [basis.at(x) for basis, x in zip(bases, values)]
    ends = np.vstack([variable.ends for variable in question.variables])
    changes = [(k, np.diff(bases[k].at(np.nan_to_num(pair)), axis=0)[0]) for k, pair in zip(question.owners, ends)]
    is_missing = np.isnan(ends[:, 1])
    # A change of 0 is left unknown: a missing value's effect needs a model of its own.
    plain = [(k, change * (not missing)) for (k, change), missing in zip(changes, is_missing)]
    found = _estimate(rows, blocks, plain, question.covariate_changes)

    def alone(k: int, block: Floats, change: Floats) -> Estimates:
        return _estimate(rows, [*blocks[:k], block, *blocks[k + 1 :]], [(k, change)], question.covariate_changes[:0])

    one_sided = {}
    for place, k in enumerate(question.owners):
        variable, x = question.variables[k], values[k]
        if is_missing[place]:
            indicator = Curve.of(1.0 * np.isnan(x), as_counts(rows.w), 1)
            filled = bases[k].at(np.where(np.isnan(x), ends[place, 0], x))
            change = np.r_[np.zeros(filled.shape[1]), np.diff(indicator.at(np.arange(2.0)), axis=0)[0]]
            found.put([place], alone(k, np.column_stack([filled, indicator.at(1.0 * np.isnan(x))]), change))
        elif variable.sign and (shape := shapes.get(variable.columns[0])):
            one_sided[place] = alone(k, *_shape_column(x, *shape, ends[place])).pvalue(np.array([variable.sign]))[0]
    pvalue = found.pvalue(np.zeros(question.size))
    pvalue[list(one_sided)] = list(one_sided.values())
    return found, pvalue


def _estimate(
    rows: Sample, blocks: Sequence[Floats], changes: Sequence[tuple[int, Floats]], of_covariates: Floats
) -> Estimates:
    """Changes in the blocks of columns, each with the place of its block; and then the changes in the covariates."""
    starts = np.cumsum([rows.given.Z.shape[1], *(block.shape[1] for block in blocks)])
    contrasts = np.zeros((len(changes) + len(of_covariates), starts[-1]))
    for contrast, (k, change) in zip(contrasts, changes):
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
    # The price of taking the median is 2, or a little less for an odd number (Rüger, 1978).
    price = n_splits / ((n_splits + 1) // 2)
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
    chosen, places = _as_chosen(question, fit.best, choosing)
    rows = observed.take(halves.test).on(chosen.columns)
    part, unadjusted = _tested(chosen, rows, _shapes(estimator, fit, choosing))

    n_effects, shares = len(question.owners), question.shares
    tested = [*places, *range(n_effects, question.size)]
    found, pvalue = Estimates.unknown(question.size), np.ones(question.size)
    found.put(tested, part)
    pvalue[tested] = unadjusted
    pvalue[:n_effects] = holm(pvalue[:n_effects], chosen.n_predictors, shares)
    ends = np.vstack([variable.ends for variable in question.variables])
    has_side = np.array([question.variables[k].sign != 0 for k in question.owners], bool) & ~np.isnan(ends[:, 1])
    tail = np.full(question.size, alpha / 2)
    tail[:n_effects] = alpha * shares / np.where(has_side, max(chosen.n_predictors, 2), 2 * chosen.n_predictors)
    selected = np.r_[np.isin(np.arange(n_effects), places), np.full(question.size - n_effects, np.nan)]
    return _answer(found, tail, pvalue, selected), fit.stopped


def _as_chosen(question: Question, support: Support, rows: Sample) -> tuple[Question, list[int]]:
    """The question for a split's own predictors, and where its predictors' effects are among those of `question`.

    One indicator of C(x) brings the others. A predictor that was not asked about is in the model, with no effects.
    """
    place_of = {column: k for k, variable in enumerate(question.variables) for column in variable.columns}
    owners = np.array(question.owners)
    variables: dict[tuple[int, ...], Variable] = {}
    places: list[int] = []
    for column, sign in zip(support.columns, support.signs):
        asked = question.variables[place_of[column]] if column in place_of else None
        if asked is None or asked.sign not in (0, sign):
            levels = main_levels(rows.X[:, column], rows.w) if rows.n_levels[column] else None
            variables[column,] = Variable((column,), levels=levels)
        elif asked.columns not in variables:
            variables[asked.columns] = asked
            places += np.flatnonzero(owners == place_of[column]).tolist()
    return replace(question, variables=tuple(variables.values())), places


def holm(pvalues: Floats, n_tests: int, shares: Floats | float = 1.0) -> Floats:
    """Holm's adjustment, where any of the `n_tests` that are not given count as 1. A p-value may be a share of one."""
    weights = np.broadcast_to(shares, len(pvalues))
    order = np.argsort(np.where(pvalues < 1, pvalues / weights, np.inf))
    weights = weights[order]
    left = np.maximum(n_tests - (np.cumsum(weights) - weights), weights)
    adjusted = np.empty(len(pvalues))
    adjusted[order] = np.maximum.accumulate(pvalues[order] * left / weights)
    return np.minimum(adjusted, 1)


def _shape_column(x: Floats, knots: Floats, curve: Floats, ends: Floats) -> tuple[Floats, Floats]:
    """A learnt shape as a standardised column, and its change between the ends."""
    if abs(np.diff(np.interp(ends, knots, curve))[0]) <= _FLAT_SHAPE * np.ptp(curve) + 1e-9:
        curve = knots
    values = np.interp(x, knots, curve)
    known = values[~np.isnan(x)]
    if not len(known) or np.ptp(known) == 0:
        return np.empty((len(x), 0)), np.empty(0)
    return (values - known.mean())[:, None] / known.std(), np.diff(np.interp(ends, knots, curve)) / known.std()


def _shapes(estimator: Estimator, fit: Fit, rows: Sample) -> dict[int, Shape]:
    """The shape of each chosen column, in a smooth fit to the rows that chose it."""
    if not any(fit.best.signs):
        return {}
    predictor = fit.predictor
    columns = list(fit.best.columns)
    if not (isinstance(predictor, SmoothPredictor) and predictor.used == columns):
        smooth = replace(estimator.on(columns), smooth=True, signs=np.array([sign or FREE for sign in fit.best.signs]))
        predictor = smooth.fit(rows.on(columns)).predictor
    assert isinstance(predictor, SmoothPredictor)
    return {column: (main.knots, main.values[:-1]) for column, main in zip(columns, predictor.surface.mains)}
