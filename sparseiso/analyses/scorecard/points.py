"""Whole points for a few conditions, so that their total comes close to a model's own predictions.

The likelihood is replaced by its quadratic at the best card so far, so all the work is on one matrix of inner products.
Conditions join greedily and are swapped, their coefficients are scaled and rounded, and the whole points are then
improved one line at a time.
"""

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.linear.regression import Regression

_EXPANSIONS = 3  # the first is at a constant, and more than three seldom change the card
_SWEEPS = 2  # of swaps, each over every line
_SCALINGS = 25
_NEW = 1e-8  # the share of a condition's variance that the others must leave, for it to count as another one
_LEAST_GAIN = 1e-9  # as a share of what is explained; less is only rounding


def whole_points(regression: Regression, conditions: Floats, signs: Ints, lines: int, most: int) -> Ints:
    """Points for each column of `conditions` (n, m): at most `lines` not 0, and none beyond `most`.

    A condition's points have its sign, or either if that is 0.
    """
    best = points = np.zeros(len(signs), int)
    best_value = -np.inf
    for turn in range(2 if regression.likelihood.is_quadratic else _EXPANSIONS + 1):
        total = standardised_total(conditions @ points)
        parameters = regression.mode(total, np.array([np.inf]))
        if (value := regression.values(total, parameters)[0]) > best_value:
            best, best_value = points, value
        if turn == (1 if regression.likelihood.is_quadratic else _EXPANSIONS) or not len(signs):
            break
        score, curvature = regression.working(total, parameters)
        centred = conditions - curvature @ conditions / curvature.sum()
        moments = (score + curvature * total[:, 0] * parameters[-1]) @ centred
        centred *= np.sqrt(curvature)[:, None]
        gram = centred.T @ centred
        points = _rounded(gram, moments, signs, _chosen(gram, moments, signs, lines), lines, most)
    return best


def standardised_total(total: Floats) -> Floats:
    """As a design of one column."""
    return ((total - total.mean()) / (total.std() or 1.0))[:, None]


def _best_addition(gram: Floats, moments: Floats, signs: Ints, chosen: list[int]) -> list[int]:
    """`chosen`, and the condition that adds most while every coefficient keeps its sign, if there is one."""
    solved = np.linalg.solve(gram[np.ix_(chosen, chosen)], np.column_stack([gram[chosen], moments[chosen]]))
    overlaps, coefficients = solved[:, :-1], solved[:, -1]
    left = gram.diagonal() - (gram[chosen] * overlaps).sum(axis=0)
    is_new = left > _NEW * gram.diagonal()
    own = np.divide(moments - coefficients @ gram[chosen], left, out=np.zeros(len(left)), where=is_new)
    keeps_signs = (signs[chosen, None] * (coefficients[:, None] - overlaps * own) >= 0).all(axis=0) & (signs * own >= 0)
    gains = own**2 * left * keeps_signs
    if gains.max() <= _LEAST_GAIN * (coefficients @ moments[chosen]):
        return chosen
    return [*chosen, int(np.argmax(gains >= gains.max() * (1 - _LEAST_GAIN)))]


def _chosen(gram: Floats, moments: Floats, signs: Ints, lines: int) -> list[int]:
    chosen: list[int] = []
    for _ in range(lines):
        chosen = _best_addition(gram, moments, signs, chosen)
    for _ in range(_SWEEPS * len(chosen)):  # the condition taken out may well be put back
        chosen = _best_addition(gram, moments, signs, chosen[1:])
    return chosen


def _explained(products: Floats, squares: Floats) -> Floats:
    """By a total with the best slope that is not negative."""
    return np.maximum(products, 0) ** 2 / np.maximum(squares, 1e-300) * (squares > _NEW * squares.max())


def _rounded(gram: Floats, moments: Floats, signs: Ints, chosen: list[int], lines: int, most: int) -> Ints:
    points = np.zeros(len(signs), int)
    if not chosen:
        return points
    block = gram[np.ix_(chosen, chosen)]
    coefficients = np.linalg.solve(block, moments[chosen])
    coefficients[coefficients * signs[chosen] < 0] = 0
    largest = np.linspace(max(1, most / 2), most + 0.49, _SCALINGS)
    trials = np.outer(largest, coefficients / (np.abs(coefficients).max() or 1.0)).round()
    points[chosen] = trials[_explained(trials @ moments[chosen], (trials @ block * trials).sum(axis=1)).argmax()]
    options = np.array(sorted(range(-most, most + 1), key=abs))[:, None]  # so that of equals the smallest is taken
    for _ in range(_SWEEPS):
        used = np.flatnonzero(points).tolist()
        for line in [*used, *[None] * (lines - len(used))]:
            if line is not None:
                points[line] = 0
            pull = points[points != 0] @ gram[points != 0]
            squares = points @ pull + 2 * options * pull + options**2 * gram.diagonal()
            gains = _explained(points @ moments + options * moments, squares) * (options * signs >= 0) * (points == 0)
            option, condition = divmod(int(np.argmax(gains >= gains.max() * (1 - _LEAST_GAIN))), len(signs))
            points[condition] += options[option, 0]
    return points // max(np.gcd.reduce(points), 1)
