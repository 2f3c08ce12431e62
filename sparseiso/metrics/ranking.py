"""How well a score ranks rows: cases above controls, or early events above later times. A tie counts half."""

from typing import Any

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints
from sparseiso.core.native.jit import kernel
from sparseiso.metrics.measure import Measure
from sparseiso.metrics.tested import Tested
from sparseiso.metrics.variance import Information

_CANCELLED = 1e-12  # a share of all the weight that is only what rounding leaves of a difference


def auc(score: Floats, cases: Floats, controls: Floats, tested: Tested[Any]) -> Measure:
    """The area under the ROC curve, with DeLong's influences. `cases` and `controls` are each row's weight as one."""
    if np.isnan(score).any() or not cases.any() or not controls.any():
        return Measure.unknown(tested)
    rank = np.unique(score, return_inverse=True)[1]
    controls_below = _share_below(rank, controls)
    cases_above = 1 - _share_below(rank, cases)
    area = min(1.0, float(cases @ controls_below / cases.sum()))
    n_cases = tested.effective_rows(cases)
    n_controls = tested.effective_rows(controls)
    of_cases = cases * (controls_below - area) / cases.sum()
    of_controls = controls * (cases_above - area) / controls.sum()
    information = (Information(cases), Information(controls))
    rarer = min(n_cases, n_controls)
    if area < 1e-12 or area > 1 - 1e-12:  # the influences vanish, and the rarer class limits what is known
        return Measure(round(area), 0 * of_cases, rarer, information, is_share=True)
    if np.ptp(cases[cases > 0]) or np.ptp(controls[controls > 0]):
        return Measure(area, of_cases + of_controls, rarer, information, limits=(0.0, 1.0))
    influence = _unbiased(n_cases) * of_cases + _unbiased(n_controls) * of_controls
    return Measure(area, influence, np.inf, information, limits=(0.0, 1.0))


def _unbiased(count: float) -> float:
    return float(np.sqrt(count / max(count - 1, 1)))


def _share_below(rank: Ints, w: Floats) -> Floats:
    mass = np.bincount(rank, w)
    return ((np.cumsum(mass) - mass / 2) / mass.sum())[rank]


def discordant_pairs(
    risk: Floats, time: Floats, event: Bools, w: Floats, entry: Floats | None = None
) -> tuple[Floats, Floats]:
    """For each row, the weight of its comparable pairs that the risk orders wrongly; and that of all of them.

    A pair is comparable when one row has its event and the other outlives it, or is censored at that time. With
    `entry`, the other must also have entered before then.
    """
    if entry is not None:
        # A copy of negative weight, censored at the row's entry, cancels its pairs with the events up to then.
        doubled = discordant_pairs(np.r_[risk, risk], np.r_[time, entry], np.r_[event, event & False], np.r_[w, -w])
        wrong, pairs = (part[: len(w)] + part[len(w) :] for part in doubled)
        pairs = np.where(pairs > _CANCELLED * w * w.sum(), pairs, 0)
        return wrong.clip(0, pairs), pairs
    place = 2 * np.unique(time, return_inverse=True)[1] + ~event
    rank = np.unique(risk, return_inverse=True)[1]
    level = np.zeros_like(rank)
    # With a level score every pair is a tie, and so counts half.
    wrong, half = (
        w * event * _weight_before(-place, -score, w) + w * _weight_before(place, score, w * event)
        for score in (rank, level)
    )
    return wrong, 2 * half


def _weight_before(place: Ints, rank: Ints, w: Floats) -> Floats:
    """For each row, the weight of the rows of an earlier place and a lower rank, plus half of those of its own rank."""
    order = np.argsort(place)
    rank = (rank - rank.min())[order].astype(np.int64)
    starts = np.r_[0, 1 + np.flatnonzero(np.diff(place[order])), len(order)].astype(np.int64)
    found = np.empty(len(order))
    _sweep(rank, starts, w[order].astype(np.float64), np.zeros(rank.max() + 2), np.zeros(rank.max() + 1), found)
    weights = np.empty(len(order))
    weights[order] = found
    return weights


@kernel
def _sweep(rank: Ints, starts: Ints, w: Floats, tree: Floats, at_rank: Floats, found: Floats) -> None:
    """Go through the groups of equal place, with the weight seen so far in a Fenwick tree over the ranks."""
    for group in range(len(starts) - 1):
        for i in range(starts[group], starts[group + 1]):
            node = rank[i]
            found[i] = at_rank[node] / 2
            while node > 0:
                found[i] += tree[node]
                node &= node - 1
        for i in range(starts[group], starts[group + 1]):
            at_rank[rank[i]] += w[i]
            node = rank[i] + 1
            while node < len(tree):
                tree[node] += w[i]
                node += node & -node
