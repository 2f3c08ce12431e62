"""Columns whose effect rises and falls. They have no rank correlation, so they must be looked for."""

import numpy as np

from sparseiso.core.arrays import Floats, Ints, sum_by
from sparseiso.core.ranks import rank_shares
from sparseiso.solvers.smooth.candidates import chunks
from sparseiso.solvers.smooth.residuals import Residuals

_BENDS = (0.3, 0.5, 0.7)  # the rank shares at which a V is tried
TURNS = (0.2, 0.35, 0.5, 0.65, 0.8)  # and those at which the two sides are tested apart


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
