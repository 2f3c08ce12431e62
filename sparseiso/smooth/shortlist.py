"""The supports that deserve the family's own likelihood.

They are found by the evidence of an additive least-squares fit to the working response, which needs only one matrix of
inner products. Supports grow a column at a time, keeping the best of each size, under several priors in turn.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.linear.residuals import Residuals
from sparseiso.smooth.basis import ColumnBasis
from sparseiso.smooth.priors import Shape, own_variances, up_to

_BEAM = 40  # supports kept at each size: a budget, not a derived value
_PRIORS = ((0.3, 1, 2), (1e4, 0, 0), (0.3, 0, 0))  # the size, the bend and the waves: curves, free lines, stiff lines
_FREE_WAVES = 8  # in place of the two, for a free column
_FULL_BEAM_SIZE = 3  # a larger support has a narrower beam, since its systems are larger


class _Problem(NamedTuple):
    """Least squares on each column's functions in turn."""

    gram: Floats
    moments: Floats
    spread: Floats  # of the prior
    wanted_trend: Floats  # the functions' slopes, times a stated sign


def shortlist(
    basis: Sequence[ColumnBasis], residuals: Residuals, s: int, forced: Ints, stated: Ints, count: int
) -> list[Ints]:
    """Up to `count` supports, each ascending and holding the `forced` candidates."""
    if s in (len(forced), len(stated)):
        return [forced if s == len(forced) else np.arange(s)]
    held = [_functions(column, _PRIORS[0][2]) for column in basis]  # the first prior has every other's functions
    shape = Shape(basis, held, [], np.empty((0, 0)))
    gram, moments = residuals.inner_products(shape.design())
    rankings = []
    for size, bend, n_waves in _PRIORS:
        functions = [_functions(column, n_waves) for column in basis]
        places = np.flatnonzero(np.concatenate([np.isin(*both) for both in zip(held, functions)]))
        variances = [own_variances(*both, np.array([size]), np.array([bend]))[0] for both in zip(basis, functions)]
        spread = np.sqrt(np.concatenate(variances))
        trend = np.concatenate([column.trend[own] * sign for column, own, sign in zip(basis, functions, stated)])
        problem = _Problem(gram[np.ix_(places, places)], moments[places], spread, trend)
        rankings.append(_ranking(problem, np.array(list(map(len, functions))), residuals, s, forced, count).tolist())
    in_turns = dict.fromkeys(map(tuple, chain.from_iterable(zip(*rankings))))
    return [np.array(support) for support in list(in_turns)[:count]]


def _functions(column: ColumnBasis, n_waves: int) -> Ints:
    return up_to(column, _FREE_WAVES if column.is_free and n_waves else n_waves)


def best_lines(columns: Floats, residuals: Residuals, s: int, count: int) -> Ints:
    """The best `count` subsets of s standardised columns, as linear terms of either sign."""
    m = columns.shape[1]
    problem = _Problem(*residuals.inner_products(columns), np.full(m, np.sqrt(_PRIORS[1][0])), np.zeros(m))
    return _ranking(problem, np.ones(m, int), residuals, s, np.empty(0, int), count)


def _ranking(problem: _Problem, widths: Ints, residuals: Residuals, s: int, forced: Ints, count: int) -> Ints:
    """`widths` are the columns' numbers of functions."""
    scale = problem.spread * np.sqrt(residuals.noise)
    gram = problem.gram * scale * scale[:, None] + np.eye(len(scale))
    moments = problem.moments * scale
    wanted_trend = problem.wanted_trend * problem.spread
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
