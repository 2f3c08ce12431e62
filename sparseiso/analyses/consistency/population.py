"""New rows that are like a sample's own, in any number.

Each new row starts from a real one, whose factors, covariates, weight and gaps it keeps. Its ordered predictors come
from a Gaussian copula, given those: their normal scores are what the real row's would be on average, plus a standard
normal combination of all the real rows' residuals. That needs no d by d matrix. Groups are drawn whole, and share the
part of the residuals that real groups share.
"""

from dataclasses import dataclass, replace

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints, sum_by
from sparseiso.core.ranks import rank_shares
from sparseiso.design.preparation import medians, prepared
from sparseiso.design.sample import Sample
from sparseiso.design.terms import main_levels

_FEW_VALUES = 20  # a column with no more is a count or a code, and takes no value between those seen
_ROWS_PER_GIVEN = 10  # with fewer, the columns that are given would explain the scores by chance
_MOST_LEVELS = 10  # of a factor, on which the scores depend


@dataclass(frozen=True)
class Population:
    sample: Sample  # not prepared
    moving: Ints  # the columns that the copula draws
    ascending: Floats  # their values, with any gaps last
    is_continuous: Bools
    expected: Floats  # their scores, given the rest of each row
    between: Floats  # the residual scores are a standard normal row times this, once for each group,
    within: Floats  # plus another times this

    @classmethod
    def of(cls, sample: Sample, is_fixed: Bools) -> "Population":
        """A column that `is_fixed`, such as a factor, stays as the real row has it."""
        from scipy.special import ndtri

        moving = np.flatnonzero(~is_fixed)
        X, w = sample.X[:, moving], np.ones(sample.n)
        ascending = np.sort(X, axis=0)
        scores = ndtri(rank_shares(np.where(np.isnan(X), medians(np.nan_to_num(X), 1.0 * ~np.isnan(X)), X), w))
        scores -= scores.mean(axis=0)
        scores /= scores.std(axis=0) + 1e-300

        given = _given(sample, is_fixed)
        expected = given @ np.linalg.lstsq(given, scores, rcond=1e-8)[0]
        left = scores - expected
        shared = np.zeros_like(left)
        if sample.groups is not None:
            group = np.unique(sample.groups, return_inverse=True)[1]
            means = _group_means(left, group)
            shared = means * np.sqrt(group_share(left, group) * left.var(axis=0) / (means.var(axis=0) + 1e-300))
            own = left - means
            left = own * np.sqrt(np.maximum(left.var(axis=0) - shared.var(axis=0), 0) / (own.var(axis=0) + 1e-300))
        between, within = (np.asarray(np.linalg.qr(part / np.sqrt(sample.n), mode="r")) for part in (shared, left))
        is_continuous = (np.diff(ascending, axis=0) > 0).sum(axis=0) >= _FEW_VALUES
        return cls(sample, moving, ascending, is_continuous, expected, between, within)

    def rows(self, count: int, generator: np.random.Generator) -> Sample:
        """Each still has the outcome of the real row that it started from."""
        from scipy.special import ndtr

        real, group = self._starts(count, generator)
        scores = self.expected[real] + generator.normal(size=(count, len(self.within))) @ self.within
        if group is not None:
            scores += (generator.normal(size=(group.max() + 1, len(self.between))) @ self.between)[group]
        rows = self.sample.take(real)
        rows.X[:, self.moving] = np.where(np.isnan(rows.X[:, self.moving]), np.nan, self._quantiles(ndtr(scores)))
        return replace(rows, groups=group)

    def _starts(self, count: int, generator: np.random.Generator) -> tuple[Ints, Ints | None]:
        """The real row of each new one, and its new group."""
        if self.sample.groups is None:
            return generator.integers(self.sample.n, size=count), None
        order = np.argsort(self.sample.groups, kind="stable")
        members = np.split(order, 1 + np.flatnonzero(np.diff(self.sample.groups[order])))
        drawn = generator.integers(len(members), size=count)
        sizes = np.array(list(map(len, members)))[drawn]
        needed = np.searchsorted(np.cumsum(sizes), count) + 1
        real = np.concatenate([members[k] for k in drawn[:needed]])
        return real[:count], np.repeat(np.arange(needed), sizes[:needed])[:count]

    def _quantiles(self, shares: Floats) -> Floats:
        last = np.maximum((~np.isnan(self.ascending)).sum(axis=0) - 1, 0)
        place = np.clip(shares * (last + 1) - 0.5, 0, last)
        place = np.where(self.is_continuous, place, place.round())
        below, above = (np.take_along_axis(self.ascending, end.astype(int), 0) for end in (place, np.ceil(place)))
        return below + place % 1 * (above - below)


def _given(sample: Sample, is_fixed: Bools) -> Floats:
    """A constant, the covariates, and the fixed columns' commonest levels; and their means in each row's group.

    Without those means a row's residual would still depend on its fellows' levels, which the new rows would lose.
    """
    columns = [np.ones(sample.n), *prepared(sample.without_predictors())[0].given.Z.T]
    for codes in sample.X[:, is_fixed].T:
        columns += [1.0 * (codes == level) for level in main_levels(codes, sample.w, _MOST_LEVELS)[1:]]
    given = np.column_stack(columns)
    if sample.groups is not None:
        given = np.hstack([given, _group_means(given[:, 1:], np.unique(sample.groups, return_inverse=True)[1])])
    return given[:, : max(sample.n // _ROWS_PER_GIVEN, 1)]


def _group_means(values: Floats, group: Ints) -> Floats:
    return (sum_by(group, values, group.max() + 1) / np.bincount(group)[:, None])[group]


def group_share(values: Floats, group: Ints) -> Floats:
    """Each column's intraclass correlation, by the analysis of variance. The groups are numbered from 0."""
    n, n_groups = len(group), group.max() + 1
    within = values - _group_means(values, group)
    if n == n_groups:
        return np.zeros(values.shape[1])
    return np.clip(1 - (within**2).sum(axis=0) / (n - n_groups) / (values.var(axis=0, ddof=1) + 1e-300), 0, 1)
