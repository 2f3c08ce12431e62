"""The columns that a smooth fit considers: the strong ones, their partners, and those that rise and fall.

A column is strong if its ranks correlate with the working response. A partner may have no such correlation, and yet
explain what the best columns leave: two wavelengths of a spectrum, say, of which only the difference matters.
"""

from collections.abc import Iterator

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints, sum_by
from sparseiso.core.ranks import rank_shares
from sparseiso.design.sample import Sample
from sparseiso.estimation.screening import FREE, by_strength
from sparseiso.estimation.settings import Settings
from sparseiso.estimation.solution import DECIMALS, natural_signs
from sparseiso.linear.numbers import AsNumbers
from sparseiso.linear.regression import regression_of
from sparseiso.linear.residuals import Residuals
from sparseiso.linear.separation import restrained
from sparseiso.smooth.fits import PriorSigns

# Budgets, not derived values: the cost of the search for supports grows with the number of candidates.
STRONG = 30
_PARTNER_ROUNDS = 2
_PARTNERS_PER_ROUND = 3
_CHUNK_CELLS = 250_000  # only a chunk size: 2 MB of floats
_DECIMALS = 10  # so that rounding error does not break ties
_BENDS = (0.3, 0.5, 0.7)  # the rank shares at which a V is tried
TURNS = (0.2, 0.35, 0.5, 0.65, 0.8)  # and those at which the two sides are tested apart
_CLEAR_BEND = 3.0  # the z-score from which a free column's bend counts toward its strength
_ANCHORS = 3  # the strongest columns, given which bends are looked for


def chunks(X: Floats) -> Iterator[slice]:
    width = max(8, _CHUNK_CELLS // len(X))
    return (slice(start, start + width) for start in range(0, X.shape[1], width))


def associations(X: Floats, w: Floats, residuals: Residuals) -> Floats:
    """Each column's rank correlation with the working response, given what the model holds already."""
    return np.concatenate([residuals.correlations(rank_shares(X[:, part], w), residuals.robust) for part in chunks(X)])


def candidates(X: Floats, residuals: Residuals, by_strength: Ints, forced: Ints, s: int) -> Ints:
    """The candidates, strongest first. `by_strength` lists the columns that are allowed, with the forced ones first."""
    n_strong = max(STRONG + len(forced), s + STRONG // 3)
    if len(by_strength) <= n_strong:
        return by_strength
    chosen = np.arange(len(by_strength)) < n_strong
    threshold = np.sqrt(2 * np.log(len(by_strength)))
    anchors = by_strength[: max(len(forced), 1)]
    sizes = _size(X)  # of all columns at once: across a narrow chunk, numpy's extremes are many times slower
    for _ in range(_PARTNER_ROUNDS):
        for anchor in anchors:
            residuals = residuals.with_columns(unit_range(X[:, [anchor]]))
        found = [residuals.correlations(X[:, part] / sizes[part], residuals.response) for part in chunks(X)]
        strength = np.abs(np.concatenate(found))[by_strength]
        order = np.argsort(-strength.round(_DECIMALS), kind="stable")
        partners = order[~chosen[order]][:_PARTNERS_PER_ROUND]
        chosen[partners[strength[partners] * np.sqrt(residuals.n) > threshold]] = True
        anchors = by_strength[order[:1]]
    return by_strength[chosen]


def _size(columns: Floats) -> Floats:
    """A power of two, by which they can be divided exactly so that no square overflows."""
    return np.ldexp(1.0, np.frexp(np.maximum(columns.max(axis=0), -columns.min(axis=0)))[1] - 1)


def unit_range(columns: Floats) -> Floats:
    """So that no square overflows, and no offset hides the spread."""
    low = columns.min(axis=0)
    span = columns.max(axis=0) - low
    return (columns - low) / np.where(span > 0, span, 1.0)


def bend_strengths(X: Floats, w: Floats, residuals: Residuals) -> Floats:
    """Each column's largest absolute correlation with the residuals through a V in its ranks, less the V's slope."""
    found = []
    for part in chunks(X):
        shares = rank_shares(X[:, part], w)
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


def associations_in(sample: Sample) -> Floats:
    """Each column's rank correlation with the response's residuals from the model with no predictors."""
    return associations(
        AsNumbers.learn(sample).training.X, sample.counts, Residuals.of(restrained(regression_of(sample)))
    )


def ranked_columns(
    settings: Settings, sample: Sample, numbers: AsNumbers, residuals: Residuals
) -> tuple[Ints, PriorSigns]:
    """The columns that the screen leaves, forced ones first and then the strongest; and every column's sign."""
    is_free = (settings.signs == FREE) | (sample.n_levels > 0)
    correlation = associations(numbers.training.X, sample.counts, residuals)
    strength = _strengths(sample, numbers, is_free, correlation, residuals)
    is_idle = sample.is_constant & ~np.isin(np.arange(len(strength)), settings.include)
    allowed = by_strength(np.where(is_idle, 0, strength + 1), settings.name_order, settings.include)
    n_columns = max(int((~is_idle).sum()), settings.s)  # a constant costs no evidence, so it must not compete
    stated = np.where(np.abs(settings.signs) == 1, settings.signs, 0)
    return allowed[:n_columns][: settings.screen], PriorSigns(stated, natural_signs(correlation) * ~is_free)


def _strengths(sample: Sample, numbers: AsNumbers, is_free: Bools, correlation: Floats, residuals: Residuals) -> Floats:
    """On the scale of a correlation, with what levels, missing values and a free column's bends add to it."""
    w = sample.counts
    strength = np.abs(correlation)
    for k, scores in numbers.scores.items():
        strength[k] = scores.strength
    is_number = sample.n_levels == 0
    if sample.recipe.keeps_missing:
        missing = np.isnan(sample.X)
        found = np.flatnonzero(missing.any(axis=0) & is_number)
        squares = residuals.correlations(missing[:, found] * 1.0, residuals.robust) ** 2
        strength[found] = np.sqrt(strength[found] ** 2 + np.maximum(squares - 1 / residuals.n, 0))
    if len(found := np.flatnonzero(is_free & is_number)):
        X = numbers.training.X
        anchors = np.argsort(-strength.round(DECIMALS), kind="stable")[:_ANCHORS]
        bends = bend_strengths(X[:, found], w, residuals.with_columns(rank_shares(X[:, anchors], w)))
        strength[found] = np.hypot(strength[found], bends * (bends * np.sqrt(residuals.n) > _CLEAR_BEND))
    return strength
