"""Who has had the event by a stated time, when some rows were censored before it.

Such a row is given no weight, and the others are weighted up by the inverse of their chance of still being followed.
That chance is Kaplan and Meier's estimate, which takes censoring to be independent of the risk.
"""

import numpy as np

from sparseiso.core.arrays import Bools, Floats
from sparseiso.metrics.ties import among


def known_at(horizon: float, time: Floats, event: Bools, w: Floats) -> tuple[Bools, Floats]:
    """Which rows had the event by `horizon`, and each row's factor for its weight.

    A row that is censored at the horizon has survived it.
    """
    horizon = among(horizon, time)
    times, place = np.unique(time, return_inverse=True)
    censored = np.bincount(place, w * ~event)
    # An event comes before a censoring at the same time, so those rows are not at risk of it.
    exposed = np.cumsum(np.bincount(place, w)[::-1])[::-1] - np.bincount(place, w * event)
    followed_past = np.r_[1, np.cumprod(1 - np.divide(censored, exposed, out=np.zeros(len(times)), where=censored > 0))]
    is_case = event & (time <= horizon)
    followed = np.where(is_case, followed_past[place], followed_past[np.searchsorted(times, horizon)])
    return is_case, np.divide(1, followed, out=np.zeros(len(time)), where=is_case | (time >= horizon))
