"""Where risk groups are parted: at quantiles, or at chosen cut points. A score on a cut is in the lower group."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sparseiso.core.arguments import whole_number
from sparseiso.core.arrays import Floats
from sparseiso.core.errors import InputError
from sparseiso.results.sequences import numbers

_MOST_GROUPS = 6  # more curves than this cannot be told apart


@dataclass(frozen=True)
class CutScale:
    """What is cut."""

    meaning: str
    is_points: bool = False

    def span(self, low: float, high: float) -> str:
        """In words, the scores above `low` and up to `high`."""
        if not self.is_points:
            if math.isinf(low) or math.isinf(high):
                return f"score ≤ {high:g}" if math.isinf(low) else f"score > {low:g}"
            return f"{low:g} < score ≤ {high:g}"
        first, last = np.floor(low) + 1, np.floor(high)
        if math.isinf(low) or math.isinf(high):
            return f"points ≤ {last:g}" if math.isinf(low) else f"points ≥ {first:g}"
        if first > last:
            return f"{low:g} < points ≤ {high:g}"
        return f"points = {last:g}" if first == last else f"points {first:g} to {last:g}"


SCORE = CutScale("the risk score that predict gives")
POINTS = CutScale("the card's total points", is_points=True)


def levels(n_groups: object) -> Floats:
    """The quantile levels that part this many groups; two by default."""
    count = 2 if n_groups is None else whole_number("n_groups", n_groups, 2, _MOST_GROUPS)
    return np.arange(1, count) / count


def quantile_cuts(scores: Floats, n_groups: object) -> Floats:
    """The scores' quantiles. Where ties would leave a group empty, a cut moves to a free gap between two scores."""
    cuts = np.quantile(scores, levels(n_groups))
    distinct = np.unique(scores)
    if len(distinct) == 1:
        return cuts
    gap = distinct.searchsorted(cuts, "right") - 1  # gap k lies above the k-th distinct score
    order = np.arange(len(cuts))
    free = order + np.minimum(np.maximum.accumulate(gap - order), len(distinct) - 1 - len(cuts))
    middles = (distinct[:-1] + distinct[1:]) / 2
    return np.where(free == gap, cuts, middles[free.clip(0)])[free >= 0]


def chosen(cuts: object, n_groups: object, scores: Floats, scale: CutScale) -> tuple[Floats, dict[int, str]]:
    """The user's cuts, checked; and each group's range in words."""
    if n_groups is not None:
        raise InputError("Give n_groups or cuts, not both: the cuts already say how many groups there are.")
    values = numbers("cuts", cuts, "[2, 5]" if scale.is_points else "[-0.5, 0.5]")
    if len(values) >= _MOST_GROUPS:
        raise InputError(f"cuts has {len(values)} values. Give at most {_MOST_GROUPS - 1}, for {_MOST_GROUPS} groups.")
    for before, after in pairwise(values):
        if before == after:
            raise InputError(f"cuts has {before:g} twice. Give each cut once.")
        if before > after:
            raise InputError(f"cuts has {before:g} before {after:g}. Give them in increasing order.")
    spans = [scale.span(low, high) for low, high in pairwise([-math.inf, *values, math.inf])]
    sizes = np.bincount(values.searchsorted(scores), minlength=len(spans))
    if not sizes.all():
        raise InputError(
            f"cuts leaves a group empty: no row has {spans[sizes.argmin()]}. Cuts are of {scale.meaning}, here from "
            f"{scores.min():.4g} to {scores.max():.4g}. Move or remove that cut."
        )
    return values, dict(enumerate(spans, 1))
