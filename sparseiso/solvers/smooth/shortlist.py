"""The supports that deserve the family's own likelihood.

They are found by the evidence of an additive least-squares fit to the working response, which needs only one matrix of
inner products. Supports grow a column at a time, keeping the best of each size, under several priors in turn.
"""

from itertools import chain

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.solvers.smooth.basis import Basis, own_variances
from sparseiso.solvers.smooth.candidates import Residuals

_BEAM = 40  # supports kept at each size: a budget, not a derived value
_PRIORS = ((0.3, 1, 2), (1e4, 0, 0), (0.3, 0, 0))  # the size, the bend and the waves: curves, free lines, stiff lines
_FULL_BEAM_SIZE = 3  # a larger support has a narrower beam, since its systems are larger


def shortlist(basis: Basis, residuals: Residuals, s: int, forced: Ints, stated: Ints, count: int) -> list[Ints]:
    """Up to `count` supports, each ascending and holding the `forced` candidates."""
    if s in (len(forced), len(stated)):
        return [forced if s == len(forced) else np.arange(s)]
    rankings = []
    for size, bend, n_waves in _PRIORS:
        spread = np.sqrt(own_variances(size, bend, n_waves))
        functions = basis.at_rows[:, :, : 1 + n_waves] * spread
        wanted_trend = basis.trend[:, : 1 + n_waves] * spread * stated[:, None]
        rankings.append(_ranking(functions, wanted_trend, residuals, s, forced, count).tolist())
    in_turns = dict.fromkeys(map(tuple, chain.from_iterable(zip(*rankings))))
    return [np.array(support) for support in list(in_turns)[:count]]


def best_lines(columns: Floats, residuals: Residuals, s: int, count: int) -> Ints:
    """The best `count` subsets of s standardised columns, as linear terms of either sign."""
    functions = columns.T[:, :, None] * np.sqrt(_PRIORS[1][0])
    return _ranking(functions, np.zeros((len(functions), 1)), residuals, s, np.empty(0, int), count)


def _ranking(functions: Floats, wanted_trend: Floats, residuals: Residuals, s: int, forced: Ints, count: int) -> Ints:
    """functions: (m, n, width), each scaled by its prior.

    wanted_trend: (m, width), their slopes times a stated sign.
    """
    m, n, width = functions.shape
    design = residuals.unexplained(functions.transpose(1, 0, 2).reshape(n, -1)) * np.sqrt(residuals.noise)
    gram = design.T @ design + np.eye(m * width)
    moments = residuals.response @ design
    supports = forced[None]
    for size in range(len(forced) + 1, s + 1):
        supports = _grown(supports, m)
        places = (supports[:, :, None] * width + np.arange(width)).reshape(len(supports), -1)
        blocks = gram[places[:, :, None], places[:, None]]
        slopes = np.linalg.solve(blocks, moments[places][..., None])[..., 0]
        evidence = residuals.log_likelihood((slopes * moments[places]).sum(axis=1)) - np.linalg.slogdet(blocks)[1] / 2
        rise = (slopes.reshape(len(supports), size, width) * wanted_trend[supports]).sum(axis=2)
        against = (rise < 0).sum(axis=1)  # such a column would be held flat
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
