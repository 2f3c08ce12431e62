"""Score tests that each term has one effect at all times, or at all thresholds. The likelihood supplies the drift.

A predictor has a whole curve in the model, since a wrong shape looks like a drift. Only its trend is let drift, which
costs one degree of freedom, and still finds an effect that changes sign and so averages to nothing. An interaction that
is left out looks like a drift too, so where the fit may have some, the model has the products of the leading trends.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Bools, Floats, sum_by
from sparseiso.core.ranks import rank_shares
from sparseiso.design.sample import Sample
from sparseiso.families.likelihood import Course, Drift, Proportional
from sparseiso.linear.regression import FLAT, regression_of

# Events in a level. A level's last row at risk always dies late in its own time, so one row alone gives a chi-square of
# about 3, and many small levels add up to a false alarm.
FEWEST_TELLING = 10
MOST_LEVELS_TESTED = 10  # for the same reason
_MOST_INTERACTING, _TELLING_PER_PRODUCT = 5, 30  # so at most ten products, and too few to overfit
_NO_INFORMATION = 1e-4  # an event gives about 0.1; a column that separates the outcomes is left with far less


class Part(NamedTuple):
    """A term of the model. Each field has NaN where it is missing."""

    columns: Floats
    x: Floats | None = None  # if the columns are a curve, its predictor
    codes: Floats | None = None  # if they give each level an effect, the levels


@dataclass(frozen=True)
class DriftTest:
    statistic: float = np.nan
    df: float = np.nan
    pvalue: float = np.nan
    course: Course | None = None
    levels: tuple[float, ...] = ()  # the codes that were tested. The course has a column for each but the first
    pooled: bool = False  # whether some of a factor's levels were too small to test


class _Guard(NamedTuple):
    """What corrects a p-value for weights, groups and few events."""

    unit_scores: Floats
    n_telling: int
    n_fitted: int  # columns


def proportionality(rows: Sample, parts: Sequence[Part], interactions: bool) -> list[DriftTest]:
    """A test for each part, and then one of all together. The parts include the covariates."""
    regression = regression_of(replace(rows, covariates=replace(rows.given, Z=rows.given.Z[:, :0])))
    likelihood = regression.likelihood
    assert isinstance(likelihood, Proportional)
    if (n_telling := int(likelihood.telling.sum())) < FEWEST_TELLING:
        return [DriftTest()] * (len(parts) + 1)
    levels = [_large_levels(part.codes, likelihood.telling) for part in parts]
    blocks = [_drifting(part, large, likelihood.w, likelihood.telling) for part, (large, _) in zip(parts, levels)]
    drifting = np.column_stack(blocks)
    if not drifting.size:
        return [DriftTest()] * (len(parts) + 1)
    trends = [block for part, block in zip(parts, blocks) if part.x is not None and part.codes is None]
    products = _products(trends, n_telling) if interactions else []
    design = np.column_stack([*(_completed(part.columns) for part in parts), *products])
    link, own = regression.split(design, regression.mode(design, np.full(design.shape[1], np.inf)))
    drift = _given_the_fit(likelihood.drift(design, drifting, link, own), len(own) + design.shape[1])
    is_usual = likelihood.has_usual_test and not trends and rows.groups is None and (likelihood.w == 1).all()
    units = np.unique(rows.units, return_inverse=True)[1]
    guard = None if is_usual else _Guard(sum_by(units, drift.row_scores, units.max() + 1), n_telling, design.shape[1])
    course = likelihood.course(drifting, link, own)
    ends = np.cumsum([block.shape[1] for block in blocks])
    places = [slice(end - block.shape[1], end) for end, block in zip(ends, blocks)]
    tests = [
        DriftTest(*_score_test(drift, guard, at), course._replace(change=course.change[:, at]), *of_levels)
        for at, of_levels in zip(places, levels)
    ]
    return [*tests, DriftTest(*_score_test(drift, guard, slice(None)))]


def _products(trends: Sequence[Floats], n_telling: int) -> list[Floats]:
    pairs = combinations([trend for trend in trends if trend.size][:_MOST_INTERACTING], 2)
    products: list[Floats] = [first * second for first, second in pairs]
    return products[: n_telling // _TELLING_PER_PRODUCT]


def _completed(columns: Floats) -> Floats:
    """The rows that lack the term get an effect of their own."""
    missing = np.isnan(columns).sum(axis=1) > 0
    return np.column_stack([np.where(missing[:, None], 0, columns), missing]) if missing.any() else columns


def _large_levels(codes: Floats | None, telling: Bools) -> tuple[tuple[float, ...], bool]:
    """Those that can be tested, ascending; and whether there are others."""
    if codes is None:
        return (), False
    seen = ~np.isnan(codes)
    levels, which = np.unique(codes[seen], return_inverse=True)
    counts = np.bincount(which, telling[seen])
    largest = np.argsort(-counts, kind="stable")[:MOST_LEVELS_TESTED]
    large = np.sort(levels[largest[counts[largest] >= FEWEST_TELLING]])
    return tuple(large.tolist()), len(large) < len(levels)


def _drifting(part: Part, levels: tuple[float, ...], w: Floats, telling: Bools) -> Floats:
    """The columns whose effects may drift: centred, and 0 where the term is missing."""
    seen = ~np.isnan(part.columns).any(axis=1)
    columns = part.columns[seen]
    if not columns.size or telling[seen].sum() < FEWEST_TELLING:
        return np.empty((len(w), 0))
    if part.codes is not None:
        columns = 1.0 * (part.codes[seen, None] == np.array(levels[1:]))
    elif part.x is not None:  # The curve that is nearest to the ranks, so that no outlier decides the test.
        basis = np.column_stack([np.ones(len(columns)), columns])
        trend = basis @ np.linalg.lstsq(basis, rank_shares(part.x[seen, None], w[seen]), rcond=None)[0]
        columns = trend / trend.std()
    drifting = np.zeros((len(w), columns.shape[1]))
    drifting[seen] = columns - w[seen] @ columns / w[seen].sum()
    return drifting


def _given_the_fit(drift: Drift, n_fitted: int) -> Drift:
    """For the drifts alone, less what the fitted parameters explain."""
    gradient, information, row_scores = drift
    fitted, rest = slice(n_fitted), slice(n_fitted, None)
    explained = np.linalg.solve(information[fitted, fitted] + FLAT * np.eye(n_fitted), information[fitted, rest])
    return Drift(
        gradient[rest] - gradient[fitted] @ explained,
        information[rest, rest] - information[rest, fitted] @ explained,
        row_scores[:, rest] - row_scores[:, fitted] @ explained,
    )


def _score_test(drift: Drift, guard: _Guard | None, at: slice) -> tuple[float, float, float]:
    """The chi-square, its degrees of freedom and its p-value.

    A guarded p-value has Rao and Scott's correction, from the units' scores, where that raises it. A Wald form, which
    inverts their covariance, would need many more groups than columns. And since a model with few events for each
    column overfits, which inflates the chi-square, that is shrunk by events / (events + columns).
    """
    from scipy.special import chdtrc

    sizes, directions = np.linalg.eigh(drift.information[at, at])
    kept = sizes > _NO_INFORMATION
    if not kept.any():
        return np.nan, np.nan, np.nan
    whitening = directions[:, kept] / np.sqrt(sizes[kept])
    statistic, df = float(((drift.gradient[at] @ whitening) ** 2).sum()), float(kept.sum())
    if guard is None:
        return statistic, df, float(chdtrc(df, statistic))
    shrunk = statistic * guard.n_telling / (guard.n_telling + guard.n_fitted + df)
    white = guard.unit_scores[:, at] @ whitening
    covariance = white.T @ white
    scale = np.vdot(covariance, covariance) / covariance.trace()
    return statistic, df, float(max(chdtrc(df, shrunk), chdtrc(covariance.trace() / scale, shrunk / scale)))
