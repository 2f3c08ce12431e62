"""Score tests that each term has one effect at all times, or at all thresholds. The likelihood supplies the drift.

A predictor has a whole curve in the model, since a wrong shape looks like a drift. Only its trend is let drift, which
costs one degree of freedom, and still finds an effect that changes sign and so averages to nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Bools, Floats, sum_by
from sparseiso.core.ranks import rank_shares
from sparseiso.estimators.link import regression_of
from sparseiso.families.likelihood import Course, Drift, Proportional
from sparseiso.sample.sample import Sample
from sparseiso.solvers.smooth.regression import FLAT

# Events in a level. A level's last row at risk always dies late in its own time, so one row alone gives a chi-square of
# about 3, and many small levels add up to a false alarm.
FEWEST_TELLING = 10
MOST_LEVELS_TESTED = 10  # for the same reason
_NO_INFORMATION = 1e-4  # an event gives about 0.1; a column that separates the outcomes is left with far less


class Part(NamedTuple):
    """A term's columns, with NaN where it is missing; and if they are a curve, its predictor."""

    columns: Floats
    x: Floats | None = None


@dataclass(frozen=True)
class Proportionality:
    statistic: float = np.nan
    df: float = np.nan
    pvalue: float = np.nan
    course: Course | None = None
    pooled: bool = False  # whether some of a factor's levels were too small to test


def proportionality(rows: Sample, parts: Sequence[Part]) -> list[Proportionality]:
    """A test for each part, and then one of all together. The parts include the covariates."""
    regression = regression_of(replace(rows, covariates=replace(rows.given, Z=rows.given.Z[:, :0])))
    likelihood = regression.likelihood
    assert isinstance(likelihood, Proportional)
    if likelihood.telling.sum() < FEWEST_TELLING:
        return [Proportionality()] * (len(parts) + 1)
    design = np.column_stack([_completed(part.columns) for part in parts])
    link, own = regression.split(design, regression.mode(design, np.full(design.shape[1], np.inf)))
    blocks, pooled = zip(*(_drifting(part, likelihood.w, likelihood.telling) for part in parts))
    drifting = np.column_stack(blocks)
    if not drifting.size:
        return [Proportionality()] * (len(parts) + 1)
    drift = _given_the_fit(likelihood.drift(design, drifting, link, own), len(own) + design.shape[1])
    scores = None
    if rows.groups is not None or (likelihood.w != 1).any():
        units = np.unique(rows.units, return_inverse=True)[1]
        scores = sum_by(units, drift.row_scores, units.max() + 1)
    course = likelihood.course(drifting, link, own)
    ends = np.cumsum([block.shape[1] for block in blocks])
    places = [slice(end - block.shape[1], end) for end, block in zip(ends, blocks)]
    tests = [
        Proportionality(*_score_test(drift, scores, at), course._replace(change=course.change[:, at]), is_pooled)
        for at, is_pooled in zip(places, pooled)
    ]
    return [*tests, Proportionality(*_score_test(drift, scores, slice(None)))]


def _completed(columns: Floats) -> Floats:
    """The rows that lack the term get an effect of their own."""
    missing = np.isnan(columns).any(axis=1)
    return np.column_stack([np.where(missing[:, None], 0, columns), missing]) if missing.any() else columns


def _drifting(part: Part, w: Floats, telling: Bools) -> tuple[Floats, bool]:
    """The columns whose effects may drift, centred, and 0 where the term is missing; and whether levels were pooled."""
    seen = ~np.isnan(part.columns).any(axis=1)
    columns, pooled = part.columns[seen], False
    if not columns.size or telling[seen].sum() < FEWEST_TELLING:
        return np.empty((len(w), 0)), False
    # Rows are told apart by one generic mixture of the columns, which is far quicker than sorting whole rows.
    mixture = (columns * np.sqrt(np.arange(columns.shape[1]) + np.pi)).sum(axis=1)
    level = np.unique(mixture.round(9), return_inverse=True)[1]
    if level.max() <= columns.shape[1] and (part.x is None or level.max() < 2):
        counts = np.bincount(level, telling[seen])
        largest = np.argsort(-counts, kind="stable")[:MOST_LEVELS_TESTED]
        tested = largest[counts[largest] >= FEWEST_TELLING]
        columns, pooled = 1.0 * (level[:, None] == tested[1:]), len(tested) < len(counts)
    elif part.x is not None:  # The curve that is nearest to the ranks, so that no outlier decides the test.
        basis = np.column_stack([np.ones(len(columns)), columns])
        trend = basis @ np.linalg.lstsq(basis, rank_shares(part.x[seen, None], w[seen]), rcond=None)[0]
        columns = trend / trend.std()
    drifting = np.zeros((len(w), columns.shape[1]))
    drifting[seen] = columns - w[seen] @ columns / w[seen].sum()
    return drifting, pooled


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


def _score_test(drift: Drift, unit_scores: Floats | None, at: slice) -> tuple[float, float, float]:
    """The chi-square, its degrees of freedom and its p-value.

    With weights or groups the p-value has Rao and Scott's correction, from the units' scores. A Wald form, which
    inverts their covariance, would need many more groups than columns. The correction never lowers a p-value.
    """
    from scipy.special import chdtrc

    sizes, directions = np.linalg.eigh(drift.information[at, at])
    kept = sizes > _NO_INFORMATION
    if not kept.any():
        return np.nan, np.nan, np.nan
    whitening = directions[:, kept] / np.sqrt(sizes[kept])
    statistic, df = float(((drift.gradient[at] @ whitening) ** 2).sum()), float(kept.sum())
    pvalue = chdtrc(df, statistic)
    if unit_scores is not None:
        white = unit_scores[:, at] @ whitening
        covariance = white.T @ white
        scale = np.vdot(covariance, covariance) / covariance.trace()
        pvalue = max(pvalue, chdtrc(covariance.trace() / scale, statistic / scale))
    return statistic, df, float(pvalue)
