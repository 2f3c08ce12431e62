"""The supports that deserve the family's own likelihood.

They are found by the evidence of an additive least-squares fit to the working response, which needs only one matrix of
inner products. Supports grow a column at a time, keeping the best of each size, under several priors in turn.
"""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.solvers.smooth.basis import ColumnBasis
from sparseiso.solvers.smooth.residuals import Residuals
from sparseiso.solvers.smooth.shapes import own_variances, up_to

_BEAM = 40  # supports kept at each size: a budget, not a derived value
_PRIORS = ((0.3, 1, 2), (1e4, 0, 0), (0.3, 0, 0))  # the size, the bend and the waves: curves, free lines, stiff lines
_FREE_WAVES = 8  # in place of the two, for a free column
_FULL_BEAM_SIZE = 3  # a larger support has a narrower beam, since its systems are larger


def shortlist(
    basis: Sequence[ColumnBasis], residuals: Residuals, s: int, forced: Ints, stated: Ints, count: int
) -> list[Ints]:
    """Up to `count` supports, each ascending and holding the `forced` candidates."""
    if s in (len(forced), len(stated)):
        return [forced if s == len(forced) else np.arange(s)]
    rankings = []
    for size, bend, n_waves in _PRIORS:
        functions, trends = zip(*(_scaled(column, size, bend, n_waves) for column in basis))
        wanted_trend = np.concatenate([trend * sign for trend, sign in zip(trends, stated)])
        widths = np.array([len(trend) for trend in trends])
        rankings.append(
            _ranking(np.column_stack(functions), widths, wanted_trend, residuals, s, forced, count).tolist()
        )
    in_turns = dict.fromkeys(map(tuple, chain.from_iterable(zip(*rankings))))
    return [np.array(support) for support in list(in_turns)[:count]]


def _scaled(column: ColumnBasis, size: float, bend: float, n_waves: int) -> tuple[Floats, Floats]:
    """A column's functions at the rows, and their trends, each times its prior standard deviation."""
    functions = up_to(column, _FREE_WAVES if column.is_free and n_waves else n_waves)
    spread = np.sqrt(own_variances(column, functions, np.array([size]), np.array([bend]))[0])
    return column.at_rows[:, functions] * spread, column.trend[functions] * spread


def best_lines(columns: Floats, residuals: Residuals, s: int, count: int) -> Ints:
    """The best `count` subsets of s standardised columns, as linear terms of either sign."""
    m = columns.shape[1]
    return _ranking(
        columns * np.sqrt(_PRIORS[1][0]), np.ones(m, int), np.zeros(m), residuals, s, np.empty(0, int), count
    )


def _ranking(
    functions: Floats, widths: Ints, wanted_trend: Floats, residuals: Residuals, s: int, forced: Ints, count: int
) -> Ints:
    """functions: each column's in turn, scaled by their priors. wanted_trend: their slopes times a stated sign."""
    design = residuals.unexplained(functions) * np.sqrt(residuals.noise)
    gram = design.T @ design + np.eye(design.shape[1])
    moments = residuals.response @ design
    is_used = np.arange(widths.max()) < widths[:, None]
    place_of = (np.cumsum(widths) - widths)[:, None] + np.arange(widths.max())
    supports = forced[None]
    for size in range(len(forced) + 1, s + 1):
        supports = _grown(supports, len(widths))
        evidence, against = np.empty((2, len(supports)))
        totals = widths[supports].sum(axis=1)
        for total in np.unique(totals):  # systems of one size are solved together
            alike = totals == total
            used = is_used[supports[alike]]
            places = place_of[supports[alike]][used].reshape(-1, total)
            blocks = gram[places[:, :, None], places[:, None]]
            slopes = np.linalg.solve(blocks, moments[places][..., None])[..., 0]
            explained = (slopes * moments[places]).sum(axis=1)
            evidence[alike] = residuals.log_likelihood(explained) - np.linalg.slogdet(blocks)[1] / 2
            rises = np.zeros(used.shape)
            rises[used] = (slopes * wanted_trend[places]).ravel()
            against[alike] = (rises.sum(axis=2) < 0).sum(axis=1)  # such a column would be held flat
        kept = count if size == s else max(3, _BEAM * _FULL_BEAM_SIZE**2 // max(s, _FULL_BEAM_SIZE) ** 2)
        supports = supports[np.lexsort((-evidence.round(6), against))[:kept]]
    return supports


def _grown(supports: Ints, m: int) -> Ints:
    """Each support with each further column, once."""
    grown = np.column_stack([np.repeat(supports, m, axis=0), np.tile(np.arange(m), len(supports))])
    grown.sort(axis=1)
    grown = grown[(np.diff(grown, axis=1) > 0).all(axis=1)]
    grown = grown[np.lexsort(grown.T[::-1])]
    return grown[np.diff(grown, axis=0, prepend=-1).any(axis=1)]
