"""The candidates whose effect clearly rises and falls, which a monotone fit cannot follow.

A column must rise on one side of a turn and fall on the other, given curves in the other selected columns. It must do
so without them too: saturation and interactions can leave a hump in the residuals of a monotone column's proxy.
"""

from collections.abc import Collection
from statistics import NormalDist

import numpy as np

from sparseiso.core.arrays import Floats, Ints, mean_one
from sparseiso.core.parallel import one_blas_thread
from sparseiso.core.ranks import rank_shares
from sparseiso.design.preparation import medians
from sparseiso.design.sample import Sample
from sparseiso.estimation.fit import Fit
from sparseiso.linear.numbers import AsNumbers
from sparseiso.linear.regression import regression_of
from sparseiso.linear.residuals import Residuals
from sparseiso.linear.separation import restrained
from sparseiso.smooth.basis import factor_basis, number_basis
from sparseiso.smooth.candidates import TURNS, associations, bend_strengths, side_slopes

_MOST_NAMED = 5  # more would not be read
_FEWEST_ROWS = 30  # with fewer, the slopes' z-scores are far from normal
_ROWS_PER_FUNCTION = 5  # with fewer, the other columns' curves would absorb a hump
# Budgets: the rows that are tested; the cells that are screened, though never in fewer rows than the next; and the
# columns that are tested, of the selected ones and again of the rest.
MOST_ROWS = 20_000
_SCREENED_CELLS, _FEWEST_SCREENED_ROWS = 2_000_000, 500
_MOST_TESTED = 10
_MOST_PARTNERS = 3  # columns that were not selected, and are held fixed too; also a budget
_CHANCE = 0.01  # that any column of pure noise is named
_CLEAR = 3.0  # the least z-score on each side; the flat side of a hinge reaches it at some turn about 1 time in 300
_MILD = 1.65  # the same without the other columns: one-sided at 5%


@one_blas_thread()
def humped(fit: Fit, free: Collection[int] = ()) -> tuple[int, ...]:
    """The clearest first. Factors, the fit's free columns, and any others that are `free` already are left out."""
    sample = fit.target
    skipped = [*free, *(column for column, sign in fit.predictor.directions.items() if not sign)]
    columns = np.setdiff1d(np.flatnonzero(sample.n_levels == 0), skipped)
    if not len(columns) or sample.n < _FEWEST_ROWS:
        return ()
    sample = sample.thinned(MOST_ROWS)
    selected = fit.best.columns[:_MOST_TESTED]
    tested, partners = _screened(sample, columns, selected)
    # In noise the two sides are independent, and either may be the one that rises.
    threshold = max(_CLEAR, -NormalDist().inv_cdf(np.sqrt(_CHANCE / (2 * len(TURNS) * len(columns)))))
    residuals = _residuals(sample)
    curves = _curves(sample, selected, residuals)
    # Lines only, since a curve in a humped column's proxy would absorb the hump.
    curves |= {k: rank_shares(_as_numbers(sample, np.array([k])), sample.w) for k in partners.tolist()}
    clarity = {k: _clarity(sample, k, residuals, curves) for k in tested.tolist()}
    return tuple(sorted((k for k in clarity if clarity[k] > threshold), key=lambda k: -clarity[k])[:_MOST_NAMED])


def _residuals(sample: Sample) -> Residuals:
    return Residuals.of(restrained(regression_of(sample)))


def _curves(sample: Sample, columns: tuple[int, ...], residuals: Residuals) -> dict[int, Floats]:
    w = mean_one(sample.w)
    most = max(sample.n // (_ROWS_PER_FUNCTION * max(len(columns), 1)), 1)
    curves = {}
    for k in columns:
        x, n_levels = sample.X[:, k], sample.n_levels[k]
        curves[k] = (factor_basis(x, n_levels, w, residuals) if n_levels else number_basis(x, w)).at_rows[:, :most]
    return curves


def _screened(sample: Sample, columns: Ints, selected: tuple[int, ...]) -> tuple[Ints, Ints]:
    """The selected ones among `columns`, with the others that bend the most; and the others that clearly slope.

    Left out of the model, a column that slopes can turn a correlated column's hinge into a V.
    """
    others = np.setdiff1d(columns, selected)
    partners = others[:0]
    if len(others):
        rows = sample.thinned(max(_SCREENED_CELLS // len(others), _FEWEST_SCREENED_ROWS))
        residuals = _residuals(rows)
        curves = _curves(rows, selected, residuals).values()
        residuals = residuals.with_columns(np.column_stack([np.empty((rows.n, 0)), *curves]))
        X, w = _as_numbers(rows, others), mean_one(rows.w)
        slopes = np.abs(associations(X, w, residuals)) * np.sqrt(rows.n)
        steepest = np.argsort(-slopes, kind="stable")[:_MOST_PARTNERS]
        partners = others[steepest[slopes[steepest] > np.sqrt(2 * np.log(len(others) + 1))]]
        strengths = bend_strengths(X, w, residuals)
        others = others[np.argsort(-strengths, kind="stable")[:_MOST_TESTED]]
    return np.union1d(others, np.intersect1d(columns, selected)).astype(int), partners


def _as_numbers(sample: Sample, columns: Ints) -> Floats:
    part = sample.on(columns)
    return AsNumbers.learn(part).training.X if np.isnan(part.X).any() else part.X


def _clarity(sample: Sample, column: int, residuals: Residuals, curves: dict[int, Floats]) -> float:
    """The z-score of the weaker side, at the best of the turns that also show without the other columns."""
    w = mean_one(sample.w)
    x = sample.X[:, [column]]
    if sample.recipe.keeps_missing or sample.recipe.predictor_kinds is not None:
        # Missing values stand at the median, where an effect of their own would look like a hump.
        median = medians(np.nan_to_num(x), w[:, None] * ~np.isnan(x))
        x = np.where(np.isnan(x), median, x)
        residuals = residuals.with_columns(1.0 * (x == median))
    alone = side_slopes(x[:, 0], w, sample.units, residuals)
    shows = (alone.prod(axis=1) < 0) & (np.abs(alone).min(axis=1) > _MILD)
    if not shows.any():
        return 0.0
    others = np.column_stack([x[:, :0], *(curve for k, curve in curves.items() if k != column)])
    given = side_slopes(x[:, 0], w, sample.units, residuals.with_columns(others))
    return float((given * np.sign(alone))[shows].min(axis=1).max())
