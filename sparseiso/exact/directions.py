"""Directions of the exact fit that only show given the other predictors.

In `diamonds` the large stones have poorer colour, so colour correlates negatively with price, and yet raises it at any
given size. A lower training loss with a sign reversed is no evidence by itself: reversing one of two correlated columns
leaves few rows comparable, and then anything fits. So a sign is doubted only where the column's partial slope is
clearly of the other sign, and it is reversed only where the support that is then found predicts held-out rows better.

All of it is on ranks, and nothing depends on the order of the rows or of the columns.
"""

from dataclasses import dataclass

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints, mean_one, standardised
from sparseiso.core.ranks import midrank_shares, rank_columns
from sparseiso.estimation.solution import Support
from sparseiso.exact.isotonic.monotone import fit_monotone
from sparseiso.exact.problem import Candidates

CLEARLY = 3.0  # standard errors
_WAVES = 2  # cosines for each column that is given, so that its curvature is not put down to another
_ROWS_PER_TERM = 5  # a rule of thumb: with fewer rows, fewer cosines are used
_FOLDS = 5
_MOST_TRIAL_ROWS = 10_000  # a cap on the work of the held-out comparison
_DECIMALS = 5  # of a correlation that was found in single precision


@dataclass(frozen=True)
class PartialSlopes:
    """The candidates and the response as centred rank shares, each row times the root of its weight."""

    candidates: Candidates
    columns: Floats  # (candidates, n), in single precision
    response: Floats
    w: Floats

    @classmethod
    def of(cls, candidates: Candidates, y: Floats, w: Floats) -> "PartialSlopes":
        w, ranks = mean_one(w), candidates.ranks
        columns = ranks.astype(np.float32)
        columns -= (len(y) - 1) / 2
        columns /= len(y)
        for k in np.flatnonzero(
            (ranks.max(axis=1) < len(y) - 1) | (w != 1).any()
        ):  # the others' ranks are their shares
            columns[k] = np.sqrt(w) * _centred_shares(ranks[k], w)
        return cls(candidates, columns, np.sqrt(w) * _centred_shares(rank_columns(y[:, None])[0], w), w)

    def against_anchors(self, s: int) -> Bools:
        """The candidates whose slope opposes their sign, given the s - 1 that forward selection takes first."""
        anchors: list[int] = []
        correlations = self.candidates.correlation
        for _ in range(s - 1):
            is_taken = np.isin(np.arange(len(correlations)), anchors)
            keys = self.candidates.name, -np.abs(correlations).round(_DECIMALS), ~self.candidates.forced, is_taken
            anchors.append(int(np.lexsort(keys)[0]))
            correlations = self._correlations(self._span(anchors))
        # The threshold is passed by the largest of so many normal scores about once in a thousand times.
        threshold = max(CLEARLY, np.sqrt(2 * np.log(len(correlations))) + 1)
        scores = -self.candidates.sign * correlations * np.sqrt(len(self.w))
        return self._opposed([*np.flatnonzero(scores > threshold / 2), *anchors], anchors, threshold)

    def against_support(self, support: Support) -> Bools:
        """The candidates in a support whose slope opposes their sign, given the rest of it."""
        members = np.searchsorted(self.candidates.column, support.columns).tolist()
        return self._opposed(members, members, CLEARLY)

    def _opposed(self, suspects: list[int], given: list[int], threshold: float) -> Bools:
        opposed = np.zeros(len(self.columns), bool)
        span = self._span(given)
        for k in suspects:
            own_span = self._span([j for j in given if j != k]) if k in given else span
            opposed[k] = self.candidates.sign[k] * self._robust_z(k, own_span) < -threshold
        return opposed

    def _span(self, given: list[int]) -> Floats:
        """Orthonormal columns for a constant, and a line and cosines in each of the `given` candidates."""
        shares = np.array([_centred_shares(self.candidates.ranks[k], self.w) for k in given]).reshape(-1, len(self.w))
        n_waves = int(np.clip(len(self.w) // (_ROWS_PER_TERM * max(len(given), 1)) - 1, 0, _WAVES))
        waves = [np.cos(np.pi * k * (shares + 0.5)) for k in range(1, n_waves + 1)]
        functions = np.vstack([np.ones(len(self.w)), shares, *waves]) * np.sqrt(self.w)
        sizes, turns = np.linalg.eigh(functions @ functions.T)
        kept = sizes > 1e-10 * sizes[-1]
        return functions.T @ (turns[:, kept] / np.sqrt(sizes[kept]))

    def _correlations(self, span: Floats) -> Floats:
        """Each candidate's partial correlation with the response; 0 for one that the span all but holds."""
        left = self.response - span @ (self.response @ span)
        products = self.columns @ np.column_stack([left, span]).astype(np.float32)
        squares = np.einsum("ij,ij->i", self.columns, self.columns)
        own = squares - np.einsum("ij,ij->i", products[:, 1:], products[:, 1:])
        return np.where(own > 1e-5 * squares, products[:, 0] / np.sqrt(np.abs(own) * (left @ left) + 1e-30), 0.0)

    def _robust_z(self, k: int, span: Floats) -> float:
        """A candidate's partial slope, over the larger of its usual and its robust standard error."""
        both = np.array([np.sqrt(self.w) * _centred_shares(self.candidates.ranks[k], self.w), self.response])
        x, y = both - both @ span @ span.T
        spare_rows = len(y) - span.shape[1] - 1
        if spare_rows < 3 or x @ x < 1e-12 * len(y):
            return 0.0
        residuals = y - x * (x @ y) / (x @ x)
        variance = max(len(y) * (x**2 @ residuals**2), (x @ x) * (residuals @ residuals)) / spare_rows
        return float(x @ y / np.sqrt(variance + 1e-24))


def _centred_shares(ranks: Ints, w: Floats) -> Floats:
    return midrank_shares(ranks, w)[ranks] - 0.5


def predicts_better(candidates: Candidates, y: Floats, w: Floats, new: Support, old: Support) -> bool:
    """Whether the out-of-fold squared error of one support's exact fit is lower by more than its standard error."""
    places = [np.searchsorted(candidates.column, support.columns) for support in (new, old)]
    used = np.unique(places)
    # Sorted by their values and dealt in turn, the rows make the same folds in whatever order they came.
    rows = np.lexsort((w, *candidates.ranks[used[np.argsort(candidates.name[used])]], y))
    rows = rows[:: -(-len(rows) // _MOST_TRIAL_ROWS)]
    y, w = standardised(y[rows])[0], mean_one(w[rows])
    errors = [
        _held_out_errors(candidates.ranks[own][:, rows].T * np.array(support.signs, float), y, w)
        for own, support in zip(places, (new, old))
    ]
    gains = errors[1] - errors[0]
    mean = np.average(gains, weights=w)
    return bool(mean > np.linalg.norm(w * (gains - mean)) / len(w))


def _held_out_errors(points: Floats, y: Floats, w: Floats) -> Floats:
    errors = np.empty(len(y))
    for fold in range(_FOLDS):
        test = np.arange(len(y)) % _FOLDS == fold
        function = fit_monotone(points[~test], y[~test], w[~test])[0]
        errors[test] = (y[test] - function.predict(points[test])) ** 2
    return errors
