"""Who has had the event by a stated time, under censoring and with times that tie but for rounding.

Such a row is given no weight, and the others are weighted up by the inverse of their chance of still being followed.
That chance is Kaplan and Meier's estimate, which takes censoring to be independent of the risk. A row that
ended in a competing event is not censored: it is known not to have the event.
"""

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints

_TOLERANCE = float(np.sqrt(np.finfo(float).eps))  # that of aeqSurv in R's survival package
_TINY_UNIT = 1e-3  # under this mean time, an absolute tolerance would tie times that really differ


def rounding(time: Floats) -> float:
    """The largest difference that counts as none: the tolerance, absolutely or relative to the mean distinct time."""
    distinct = np.unique(time[np.isfinite(time)])
    mean = float((np.abs(distinct) / len(distinct)).sum())
    return _TOLERANCE * (mean if mean < _TINY_UNIT else max(mean, 1.0))


def tied(time: Floats) -> Floats:
    """Each run of nearly equal times becomes its earliest. Missing values stay missing."""
    distinct, place = np.unique(time, return_inverse=True)
    tolerance = rounding(distinct)
    opens_run = ~(np.diff(distinct, prepend=-np.inf) <= tolerance)
    earliest = distinct[opens_run][np.cumsum(opens_run) - 1]
    return np.where((earliest < 0) & (earliest >= -tolerance), 0.0, earliest)[place]


def among(horizon: float, time: Floats) -> float:
    """The horizon; or the one of the `tied` times that it equals but for rounding."""
    nearest = float(time[np.abs(time - horizon).argmin()])
    return nearest if abs(nearest - horizon) <= rounding(time) else horizon


def still_followed(time: Floats, event: Bools, w: Floats | None = None) -> tuple[Floats, Floats]:
    """The distinct times; and Kaplan and Meier's chance of not being censored, before the first and after each."""
    w = np.ones(len(time)) if w is None else w
    times, place = np.unique(time, return_inverse=True)
    censored = np.bincount(place, w * ~event)
    # An event comes before a censoring at the same time, so those rows are not at risk of it.
    exposed = np.cumsum(np.bincount(place, w)[::-1])[::-1] - np.bincount(place, w * event)
    hazard = np.divide(censored, exposed, out=np.zeros(len(times)), where=censored > 0)
    return times, np.r_[1, np.cumprod(1 - hazard)]


def known_at(horizon: float, time: Floats, event: Bools, w: Floats) -> tuple[Bools, Floats]:
    """Which rows had the event by `horizon`, and each row's factor for its weight.

    A row that is censored at the horizon has survived it.
    """
    horizon = among(horizon, time)
    times, followed_past = still_followed(time, event, w)
    place = np.searchsorted(times, time)
    is_case = event & (time <= horizon)
    followed = np.where(is_case, followed_past[place], followed_past[np.searchsorted(times, horizon)])
    return is_case, np.divide(1, followed, out=np.zeros(len(time)), where=is_case | (time >= horizon))


def aalen_johansen(place: Ints, is_case: Bools, ended: Bools, w: Floats) -> tuple[float, Floats, float]:
    """The cumulative incidence of the cases, each row's influence on it, and the share in which nothing has happened.

    `place` ranks the times, and `ended` marks the cases and any competing events. With none of those this is one
    minus Kaplan and Meier's estimate, and the influences' squares sum to Greenwood's variance.
    """
    at_risk = np.cumsum(np.bincount(place, w)[::-1])[::-1]
    own, leaving = np.bincount(place, w * is_case) / at_risk, np.bincount(place, w * ended) / at_risk
    survival = np.cumprod(1 - leaving)
    if not is_case.any():
        return 0.0, np.zeros(len(w)), float(survival[-1])
    before = np.r_[1, survival[:-1]]
    incidence = np.cumsum(before * own)
    # A case adds to the incidence at once, and any ending takes from what is still to come.
    adds = before / at_risk
    takes = np.divide(incidence[-1] - incidence, at_risk * (1 - leaving), out=np.zeros(len(own)), where=leaving < 1)
    influence = w * (is_case * adds[place] - ended * takes[place] - np.cumsum(own * adds - leaving * takes)[place])
    share = float((1 - survival[-1]) * (incidence[-1] / np.cumsum(before * leaving)[-1]))  # so that 1 is exact
    return share, influence * (share < 1), float(survival[-1])
