"""How well a score ranks rows: cases above controls, or early events above later times. A tie counts half."""

from typing import Any

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints
from sparseiso.core.native.jit import kernel
from sparseiso.families.measures.measure import Information, Measure
from sparseiso.families.measures.tested import Tested

_CANCELLED = 1e-12  # a share of all the weight that is only what rounding leaves of a difference
_ANY_CUT = 1.358 / 0.98  # Kolmogorov's 95% point over that of one cut, since the best cut was sought


def auc(score: Floats, cases: Floats, controls: Floats, tested: Tested[Any]) -> Measure:
    """The area under the ROC curve, with DeLong's influences. `cases` and `controls` are each row's weight as one.

    A case is compared only with the controls of its own fold, since each fold has its own fit.
    """
    folds = _with_both(cases, controls, tested)
    if np.isnan(score).any() or not folds:
        return Measure.unknown(tested)
    # For each row, the weight of its pairs, and the share of those that are in the right order.
    as_case, as_control, controls_below, cases_above = np.zeros((4, len(score)))
    for rows in folds:
        rank = np.unique(score[rows], return_inverse=True)[1]
        as_case[rows] = cases[rows] * controls[rows].sum()
        as_control[rows] = controls[rows] * cases[rows].sum()
        controls_below[rows] = _share_below(rank, controls[rows])
        cases_above[rows] = 1 - _share_below(rank, cases[rows])
    area = min(1.0, float(as_case @ controls_below / as_case.sum()))
    n_cases = tested.effective_rows(as_case)
    n_controls = tested.effective_rows(as_control)
    of_cases = as_case * (controls_below - area) / as_case.sum()
    of_controls = as_control * (cases_above - area) / as_control.sum()
    information = (Information(as_case), Information(as_control))
    rarer = min(n_cases, n_controls)
    if area < 1e-12 or area > 1 - 1e-12:  # the influences vanish, and the rarer class limits what is known
        return Measure(round(area), 0 * of_cases, rarer, information, is_share=True)
    if np.ptp(cases[cases > 0]) or np.ptp(controls[controls > 0]):
        return Measure(area, of_cases + of_controls, rarer, information, limits=(0.0, 1.0))
    influence = _unbiased(n_cases) * of_cases + _unbiased(n_controls) * of_controls
    return Measure(area, influence, np.inf, information, limits=(0.0, 1.0))


def kolmogorov_smirnov(score: Floats, cases: Floats, controls: Floats, tested: Tested[Any]) -> Measure:
    """The greatest lead of the controls' distribution over the cases', on the rows of all the folds together."""
    if np.isnan(score).any() or not cases.any() or not controls.any():
        return Measure.unknown(tested)
    rank = np.unique(score, return_inverse=True)[1]
    cases, controls = cases / cases.sum(), controls / controls.sum()
    gaps = np.bincount(rank, controls - cases).cumsum()
    above = rank > gaps.argmax()
    influence = cases * (above - cases @ above) - controls * (above - controls @ above)
    rarer = min(tested.effective_rows(cases), tested.effective_rows(controls))
    information = (Information(cases), Information(controls))
    if not 1e-12 < gaps.max() < 1 - 1e-12:  # the influences vanish, as for an AUC of 1
        return Measure(round(gaps.max()), 0 * cases, rarer, information, is_share=True)
    return Measure(float(gaps.max()), _ANY_CUT * influence, rarer, information, limits=(0.0, 1.0))


def roc(score: Floats, cases: Floats, controls: Floats, tested: Tested[Any]) -> tuple[Floats, Floats]:
    """The false and the true positive rates: the folds' curves averaged by their pairs, so that the area is `auc`."""
    from sklearn.metrics import roc_curve

    folds = _with_both(cases, controls, tested)
    curves = [roc_curve(cases[rows] > 0, score[rows], sample_weight=(cases + controls)[rows])[:2] for rows in folds]
    if len(curves) < 2:
        return curves[0] if curves else (np.full(2, np.nan), np.full(2, np.nan))
    at = np.unique(np.concatenate([false for false, _ in curves]))
    # A curve may rise straight up, so it is read from the left and from the right.
    sides = [(np.interp(-at, -false[::-1], true[::-1]), np.interp(at, false, true)) for false, true in curves]
    pairs = [cases[rows].sum() * controls[rows].sum() for rows in folds]
    return at.repeat(2), np.average(sides, axis=0, weights=pairs).T.ravel()


def _with_both(cases: Floats, controls: Floats, tested: Tested[Any]) -> list[Ints]:
    return [rows for rows in tested.by_fold if cases[rows].any() and controls[rows].any()]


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
