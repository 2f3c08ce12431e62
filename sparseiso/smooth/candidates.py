"""The columns that a smooth fit considers: the strong ones, their partners, and those that rise and fall.

A column is strong if its ranks correlate with the working response. A partner may have no such correlation, and yet
explain what the best columns leave: two wavelengths of a spectrum, say, of which only the difference matters.
"""

from collections.abc import Iterator

import numpy as np

from sparseiso.core.arrays import Floats, Ints, sum_by
from sparseiso.core.ranks import rank_shares
from sparseiso.linear.residuals import Residuals

# Budgets, not derived values: the cost of the search for supports grows with the number of candidates.
STRONG = 30
_PARTNER_ROUNDS = 2
_PARTNERS_PER_ROUND = 3
_CHUNK_CELLS = 250_000  # only a chunk size: 2 MB of floats
_DECIMALS = 10  # so that rounding error does not break ties
_BENDS = (0.3, 0.5, 0.7)  # the rank shares at which a V is tried
TURNS = (0.2, 0.35, 0.5, 0.65, 0.8)  # and those at which the two sides are tested apart


def chunks(X: Floats, columns: Ints) -> Iterator[Floats]:
    width = max(8, _CHUNK_CELLS // len(X))
    return (X[:, columns[start : start + width]] for start in range(0, len(columns), width))


def associations(X: Floats, w: Floats, residuals: Residuals) -> Floats:
    """Each column's rank correlation with the working response, given what the model holds already."""
    return np.concatenate(
        [residuals.correlations(rank_shares(part, w), residuals.robust) for part in chunks(X, np.arange(X.shape[1]))]
    )


def candidates(X: Floats, residuals: Residuals, by_strength: Ints, forced: Ints, s: int) -> Ints:
    """The candidates, strongest first. `by_strength` lists the columns that are allowed, with the forced ones first."""
    n_strong = max(STRONG + len(forced), s + STRONG // 3)
    if len(by_strength) <= n_strong:
        return by_strength
    chosen = np.arange(len(by_strength)) < n_strong
    threshold = np.sqrt(2 * np.log(len(by_strength)))
    anchors = by_strength[: max(len(forced), 1)]
    for _ in range(_PARTNER_ROUNDS):
        for anchor in anchors:
            residuals = residuals.with_columns(unit_range(X[:, [anchor]]))
        parts = chunks(X, by_strength)
        strength = np.abs(
            np.concatenate([residuals.correlations(unit_range(part), residuals.response) for part in parts])
        )
        order = np.argsort(-strength.round(_DECIMALS), kind="stable")
        partners = order[~chosen[order]][:_PARTNERS_PER_ROUND]
        chosen[partners[strength[partners] * np.sqrt(residuals.n) > threshold]] = True
        anchors = by_strength[order[:1]]
    return by_strength[chosen]


def unit_range(columns: Floats) -> Floats:
    """So that no square overflows, and no offset hides the spread."""
    low = columns.min(axis=0)
    span = columns.max(axis=0) - low
    return (columns - low) / np.where(span > 0, span, 1.0)


def bend_strengths(X: Floats, w: Floats, residuals: Residuals) -> Floats:
    """Each column's largest absolute correlation with the residuals through a V in its ranks, less the V's slope."""
    found = []
    for part in chunks(X, np.arange(X.shape[1])):
        shares = rank_shares(part, w)
        centred = shares - w @ shares / w.sum()
        squares = w @ centred**2 + 1e-300
        vees = (np.abs(shares - bend) for bend in _BENDS)
        bent = (vee - centred * (w @ (vee * centred) / squares) for vee in vees)
        found.append(np.max([np.abs(residuals.correlations(vee, residuals.robust)) for vee in bent], axis=0))
    return np.concatenate(found)


def side_slopes(x: Floats, w: Floats, units: Ints, residuals: Residuals) -> Floats:
    """For each of `TURNS`, the z-scores of the slopes below it and above it: (turns, 2).

    Each side has a line of its own, with a jump between them. Joined lines would not do: fitted to a monotone hinge,
    one of them can slope the wrong way. The variance is robust, by unit.
    """
    shares = rank_shares(x[:, None], w)[:, 0]
    units = np.unique(units, return_inverse=True)[1]
    scores = np.zeros((len(TURNS), 2))
    for score, turn in zip(scores, TURNS):
        above = shares > turn
        design = residuals.unexplained(np.column_stack([shares * ~above, shares * above, above]))
        gram = design.T @ design
        if np.linalg.eigvalsh(gram)[0] > 1e-9 * (residuals.root @ residuals.root):
            pulls = design @ np.linalg.inv(gram)
            slopes = residuals.robust @ pulls
            left = residuals.robust - design @ slopes
            robust = (sum_by(units, pulls * left[:, None], units.max() + 1) ** 2).sum(axis=0)
            plain = (pulls**2).sum(axis=0) * (left @ left) / max(len(x) - residuals.given.shape[1] - 3, 1)
            # Few units, like few rows, give a variance that is itself uncertain.
            score[:] = (slopes / np.sqrt(np.maximum(robust, plain) * (1 + 20 / (units.max() + 1)) + 1e-300))[:2]
    return scores
