"""Cox's score test for every column at once, in memory that is linear in the rows."""

import numpy as np

from sparseiso.core.arrays import Bools, Floats


def cox_scores(Z: Floats, time: Floats, event: Bools, offset: bool = False) -> Floats:
    """The signed root of each centred column's score test, with Breslow ties.

    With `offset`, the median denominator is added to each, as R's superpc does.
    """
    times, deaths = np.unique(time[event], return_counts=True)
    at_risk = len(time) - np.searchsorted(np.sort(time), times)
    hazard = np.r_[0, np.cumsum(deaths / at_risk)][np.searchsorted(times, time, side="right")]
    latest_first = Z[np.argsort(-time, kind="stable")]
    means = np.cumsum(latest_first, axis=0, out=latest_first)[at_risk - 1] / at_risk[:, None]
    spread = np.sqrt(np.maximum(np.einsum("i,ij,ij->j", hazard, Z, Z) - deaths @ means**2, 0))
    spread += np.median(spread) if offset else 0
    return np.divide((event - hazard) @ Z, spread, out=np.zeros(len(spread)), where=spread > 0)
