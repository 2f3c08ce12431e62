"""Effects whose intervals and p-values allow for the selection.

Testing predictors on the rows that chose them finds effects in noise. So the choice is made on half the rows, and
tested on the other half; and since one split is a lottery, that is done many times (Meinshausen, Meier and Bühlmann,
2009). A predictor that a split did not choose gets a p-value of 1 there, and an unbounded interval. Twice the median
of valid p-values is valid however they depend on each other, and the medians of the limits are the matching interval.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.inference import contrasts
from sparseiso.inference.contrasts import Estimates
from sparseiso.inference.resample import run_all
from sparseiso.model.estimator import Estimator
from sparseiso.model.fit import Fit
from sparseiso.model.predictor import SmoothPredictor
from sparseiso.sample.folds import random_half
from sparseiso.sample.sample import Sample
from sparseiso.selection.problem import Support


@dataclass(frozen=True)
class Question:
    """The effects that are wanted: those of a support's columns, and then those of the covariates."""

    support: Support
    ends: Floats  # (s, 2): each column's low and high value
    covariate_changes: Floats  # (contrasts, coded covariates)


class Answer(NamedTuple):
    """Each field has an entry an effect."""

    estimate: Floats
    ci_lower: Floats
    ci_upper: Floats
    pvalue: Floats
    selected_share: Floats


def direct(question: Question, rows: Sample, alpha: float, n_tests: int = 1) -> Answer:
    """On rows that chose nothing, which hold the support's columns only. Predictors share `alpha` among `n_tests`."""
    from scipy.stats import t

    found = contrasts.estimate(rows, contrasts.curve_terms(rows, question.ends), question.covariate_changes)
    shared_by = np.r_[np.full(len(question.ends), n_tests), np.ones(len(question.covariate_changes))]
    half_width = t.isf(alpha / 2 / shared_by, found.df) * found.error
    pvalue = np.minimum(2 * shared_by * t.sf(np.abs(_ratio(found.value, found.error)), found.df), 1)
    estimate = np.where(np.isfinite(found.error), found.value, np.nan)
    return Answer(estimate, found.value - half_width, found.value + half_width, pvalue, np.full(len(pvalue), np.nan))


def by_splitting(
    question: Question,
    sample: Sample,
    estimator: Estimator,
    refit: Callable[[Sample], Fit],
    alpha: float,
    n_splits: int,
) -> Answer:
    from scipy.stats import t

    task = partial(_one_split, question, sample, estimator, refit)
    splits = run_all(task, range(n_splits), estimator.workers, "effects")
    value = np.array([found.value for found in splits])
    error = np.array([found.error for found in splits])
    df = np.array([[found.df] for found in splits])
    s = len(question.ends)
    # A predictor is tested on one side, s at a time; a covariate on both sides, by itself.
    shared_by = np.r_[np.full(s, s), np.full(len(question.covariate_changes), 2)]
    chosen = ~np.isnan(value)
    value = np.nan_to_num(value)
    statistic = _ratio(value, error)
    statistic = np.column_stack([statistic[:, :s] * question.support.signs, np.abs(statistic[:, s:])])
    pvalues = np.where(np.isfinite(error), shared_by * t.sf(statistic, df), 1.0)
    half_width = t.isf(alpha / 2 / shared_by, df) * error
    known = [column[np.isfinite(errors)] for column, errors in zip(value.T, error.T)]
    return Answer(
        estimate=np.array([np.median(column) if len(column) else np.nan for column in known]),
        ci_lower=-_median_above(half_width - value),
        ci_upper=_median_above(half_width + value),
        pvalue=np.minimum(2 * _median_above(pvalues), 1),
        selected_share=np.r_[chosen.mean(axis=0)[:s], np.full(len(shared_by) - s, np.nan)],
    )


def _median_above(values: Floats) -> Floats:
    """The least value that at least half the splits are at or below."""
    return np.sort(values, axis=0)[(len(values) - 1) // 2]


def _ratio(value: Floats, error: Floats) -> Floats:
    return value / np.maximum(error, 1e-300 + 1e-16 * np.abs(value))


def _one_split(
    question: Question, sample: Sample, estimator: Estimator, refit: Callable[[Sample], Fit], number: int
) -> tuple[Estimates, bool]:
    """Estimates for the question, with NaN for a predictor that this split did not choose with the same sign."""
    halves = random_half(sample, np.random.default_rng([estimator.seed, number]))
    choosing = sample.take(halves.train)
    fit = refit(choosing)
    chosen = fit.best
    shapes = _shapes(estimator, fit, choosing)
    rows = sample.take(halves.test).on(chosen.columns)
    s = len(question.ends)
    wanted = dict(zip(zip(question.support.columns, question.support.signs), range(s)))
    curves = contrasts.curve_terms(rows, np.zeros((len(chosen.columns), 2)))
    of_covariates = contrasts.estimate(rows, curves, question.covariate_changes)
    value = np.r_[np.full(s, np.nan), of_covariates.value[len(curves) :]]
    error = np.r_[np.full(s, np.inf), of_covariates.error[len(curves) :]]
    for k, signed in enumerate(zip(chosen.columns, chosen.signs)):
        if signed in wanted:
            place = wanted[signed]
            own = contrasts.shape_term(rows.X[:, k], *shapes[k], question.ends[place])
            found = contrasts.estimate(rows, [*curves[:k], own, *curves[k + 1 :]], question.covariate_changes[:0])
            value[place] = found.value[k]
            error[place] = found.error[k]
    return Estimates(value, error, of_covariates.df), fit.stopped


def _shapes(estimator: Estimator, fit: Fit, rows: Sample) -> list[tuple[Floats, Floats]]:
    """The knots and the curve of each chosen column, in a smooth fit to the rows that chose it."""
    predictor = fit.predictor
    columns = list(fit.best.columns)
    if not (isinstance(predictor, SmoothPredictor) and predictor.used == columns):
        smooth = replace(estimator.on(columns), smooth=True, signs=np.array(fit.best.signs))
        predictor = smooth.fit(rows.on(columns)).predictor
    assert isinstance(predictor, SmoothPredictor)
    return list(zip(predictor.surface.knots, predictor.surface.curves))
