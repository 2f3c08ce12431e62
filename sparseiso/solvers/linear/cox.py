"""Proportional hazards: a score test for every column at once, and the final fit."""

import warnings

import numpy as np

from sparseiso.core.arrays import Bools, Floats

_STABILISER = 1e-4  # a penalty on scaled coefficients, so that a perfectly ordering score has a finite one
_SAFE_STEP = 1e-3
_DIVERGING = 8.0  # a log hazard ratio, per standard deviation


class _RiskSets:
    """Sums over the rows at risk at each distinct event time, in memory that is linear in the rows."""

    def __init__(self, time: Floats, event: Bools) -> None:
        times, self.deaths = np.unique(time[event], return_counts=True)
        self._latest_first = np.argsort(-time, kind="stable")
        self._size = len(time) - np.searchsorted(np.sort(time), times)
        self._lived_to = np.searchsorted(times, time, side="right")

    def log_totals(self, link: Floats) -> float:
        """The sum, over the events, of the log of the total risk at their times."""
        return float(self.deaths @ np.logaddexp.accumulate(link[self._latest_first])[self._size - 1])

    def at(self, risk: Floats, Z: Floats) -> tuple[Floats, Floats]:
        """Given relative risks: each row's cumulative hazard, and the risk-weighted means of Z at each time."""
        risk, Z = risk[:, None], Z[self._latest_first]
        Z *= risk[self._latest_first]
        total = risk[self._latest_first].cumsum(axis=0)[self._size - 1]
        hazard = risk[:, 0] * np.r_[0, np.cumsum(self.deaths / total[:, 0])][self._lived_to]
        return hazard, np.cumsum(Z, axis=0, out=Z)[self._size - 1] / total


def cox_scores(Z: Floats, time: Floats, event: Bools, offset: bool = False) -> Floats:
    """The signed root of each centred column's score test, with Breslow ties.

    With `offset`, the median denominator is added to each, as R's superpc does.
    """
    sets = _RiskSets(time, event)
    hazard, means = sets.at(np.ones(len(time)), Z)
    spread = np.sqrt(np.maximum(np.einsum("i,ij,ij->j", hazard, Z, Z) - sets.deaths @ means**2, 0))
    spread += np.median(spread) if offset else 0
    return np.divide((event - hazard) @ Z, spread, out=np.zeros(len(spread)), where=spread > 0)


def quick_cox(Z: Floats, time: Floats, event: Bools) -> Floats:
    """Coefficients of a few scaled columns, with Breslow ties: for tuning, where PHReg would be the whole cost."""
    sets = _RiskSets(time, event)
    beta = np.zeros(Z.shape[1])

    def value(beta: Floats) -> float:
        return float(event @ Z @ beta - sets.log_totals(Z @ beta) - _STABILISER * beta @ beta / 2)

    for _ in range(40):
        link = Z @ beta
        hazard, means = sets.at(np.exp(np.maximum(link - link.max(), -600)), Z)
        information = (Z.T * hazard) @ Z - (means.T * sets.deaths) @ means + _STABILISER * np.eye(len(beta))
        step = np.linalg.solve(information, (event - hazard) @ Z - _STABILISER * beta)
        size = np.abs(step).max(initial=0)
        step /= max(1.0, size)
        # With one far outlier, full steps can swing to and fro for ever.
        while np.abs(step).max(initial=0) > _SAFE_STEP and value(beta + step) < value(beta):
            step /= 2
        beta += step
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
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        found = np.asarray(PHReg(order, Z, status=event, ties="efron").fit(start_params=start).params)
    # PHReg's Newton steps are undamped, so an outlier can throw it off.
    return found if np.isfinite(found).all() else start
