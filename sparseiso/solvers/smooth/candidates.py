"""The columns that a smooth fit considers: the strong ones, and their partners.

A column is strong if its ranks correlate with the working response. A partner may have no such correlation, and yet
explain what the best columns leave: two wavelengths of a spectrum, say, of which only the difference matters.
"""

from collections.abc import Iterator

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.ranks import rank_shares
from sparseiso.solvers.smooth.residuals import Residuals

# Budgets, not derived values: the cost of the search for supports grows with the number of candidates.
STRONG = 30
_PARTNER_ROUNDS = 2
_PARTNERS_PER_ROUND = 3
_CHUNK_CELLS = 250_000  # only a chunk size: 2 MB of floats
_DECIMALS = 10  # so that rounding error does not break ties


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
