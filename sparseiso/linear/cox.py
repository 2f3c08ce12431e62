"""Proportional hazards: a score test for every column at once, the final fit, and concordance."""

import numpy as np

from sparseiso.core.sample import Bools, Floats

_STABILISER = 1e-4  # a penalty on scaled coefficients, so that a perfectly ordering score has a finite one
_DIVERGING = 8.0  # a log hazard ratio, per standard deviation


def _risk_sets(time: Floats, event: Bools) -> tuple[Floats, Floats]:
    """Who is at risk at each distinct event time, (times, n), and how many events there are then."""
    times, deaths = np.unique(time[event], return_counts=True)
    return (time >= times[:, None]) * 1.0, deaths * 1.0


def cox_scores(Z: Floats, time: Floats, event: Bools, offset: bool = False) -> Floats:
    """The signed root of each centred column's score test, with Breslow ties.

    With `offset`, the median denominator is added to each, as R's superpc does.
    """
    at_risk, deaths = _risk_sets(time, event)
    shares = at_risk / at_risk.sum(axis=1, keepdims=True)
    hazard, means = deaths @ shares, shares @ Z
    spread = np.sqrt(np.maximum(np.einsum("i,ij,ij->j", hazard, Z, Z) - deaths @ means**2, 0))
    spread += np.median(spread) if offset else 0
    return np.divide((event - hazard) @ Z, spread, out=np.zeros(len(spread)), where=spread > 0)


def quick_cox(Z: Floats, time: Floats, event: Bools) -> Floats:
    """Coefficients of a few scaled columns, with Breslow ties: for tuning, where PHReg would be the whole cost."""
    at_risk, deaths = _risk_sets(time, event)
    beta = np.zeros(Z.shape[1])
    for _ in range(40):
        link = Z @ beta
        shares = at_risk * np.exp(np.maximum(link - link.max(), -600))
        shares /= shares.sum(axis=1, keepdims=True)
        hazard, means = deaths @ shares, shares @ Z
        information = (Z.T * hazard) @ Z - (means.T * deaths) @ means + _STABILISER * np.eye(len(beta))
        step = np.linalg.solve(information, (event - hazard) @ Z - _STABILISER * beta)
        size = np.abs(step).max(initial=0)
        beta += step / max(1.0, size)
        if size < 1e-6:
            break
    return beta


def final_cox(Z: Floats, time: Floats, event: Bools) -> Floats:
    """statsmodels' fit with Efron ties, wherever the likelihood has a maximum."""
    from statsmodels.duration.hazard_regression import PHReg

    start = quick_cox(Z, time, event)
    if not 0 < np.abs(start).max(initial=0) < _DIVERGING or event.sum() <= Z.shape[1]:
        return start
    order = np.unique(time, return_inverse=True)[1] + 1.0  # only the order matters, and PHReg mishandles time 0
    return np.asarray(PHReg(order, Z, status=event, ties="efron").fit(start_params=start).params)


def discordant_pairs(risk: Floats, time: Floats, event: Bools) -> tuple[Floats, Floats]:
    """For each row, how many of its comparable pairs the risk orders wrongly, a tie being half; and their number."""
    wrong, comparable = np.zeros((2, len(time)))
    for first in np.array_split(np.flatnonzero(event), 1 + len(time) ** 2 // 2_000_000):
        outlived = (time > time[first, None]) | ((time == time[first, None]) & ~event)
        mistakes = outlived * (np.sign(risk - risk[first, None]) + 1) / 2
        for total, pairs in ((wrong, mistakes), (comparable, outlived)):
            total += pairs.sum(axis=0)
            total[first] += pairs.sum(axis=1)
    return wrong, comparable
