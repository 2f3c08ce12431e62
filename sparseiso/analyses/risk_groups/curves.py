"""The observed curve of a group of rows, and the test between groups. Strata are ignored."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sparseiso.core.arrays import Floats, Ints
from sparseiso.families.times import Times

_Z = 1.959963984540054  # for 95% bands
_SINGULAR = 1e-9  # relative: a smaller eigenvalue of a test's variance is rounding


@dataclass(frozen=True)
class GroupTest:
    name: str
    statistic: float
    df: int
    pvalue: float


def curve(rows: Times, w: Floats) -> pd.DataFrame:
    """Kaplan and Meier's `survival`; or with competing events, Aalen and Johansen's `incidence`."""
    name, first = ("survival", 1.0) if rows.competing is None else ("incidence", 0.0)
    steps = np.array([[0.0, first, first, first]])  # time, the estimate and the band's ends
    if rows.event.any():
        steps = np.vstack([steps, _steps(rows, w)])
    steps = np.vstack([steps, [rows.time.max(), *steps[-1, 1:]]])
    table = pd.DataFrame(steps, columns=["time", name, "ci_lower", "ci_upper"])
    return table.assign(at_risk=rows.at_risk(steps[:, 0]).astype(int))


def _steps(rows: Times, w: Floats) -> Floats:
    """At each event, the curve and Greenwood's band on the log-log scale, which keeps it between 0 and 1."""
    times, place = np.unique(rows.time[rows.ended], return_inverse=True)
    at_risk = rows.at_risk(times, w)
    leaving = np.where(np.bincount(place) == rows.at_risk(times), 1, np.bincount(place, w[rows.ended]) / at_risk)
    own = np.bincount(place, (w * rows.event)[rows.ended]) / at_risk
    # Unequal weights are worth fewer rows (Xie and Liu, 2005).
    effective = at_risk**2 / rows.at_risk(times, w**2)
    survival = np.cumprod(1 - leaving)
    greenwood = np.divide(leaving, 1 - leaving, out=np.zeros(len(times)), where=leaving < 1) / effective
    estimate, variance = survival, survival**2 * np.cumsum(greenwood)
    if rows.competing is not None:
        before = np.r_[1, survival[:-1]]
        estimate = np.minimum(np.cumsum(before * own), 1)
        # The delta method's sums hold (F(t) - F(s)) and its square. Multiplied out, they are running sums over s.
        cross = before * own / effective
        constant = estimate**2 * greenwood + (2 * estimate + before * (1 - own)) * cross
        linear = np.cumsum(estimate * greenwood + cross)
        variance = np.maximum(estimate**2 * np.cumsum(greenwood) - 2 * estimate * linear + np.cumsum(constant), 0)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):  # a curve at 0 or 1 has no band
        power = np.exp(_Z * np.sqrt(variance) / (estimate * -np.log(estimate)))
        power = np.where((estimate > 0) & (estimate < 1), power, 1)
    return np.column_stack([times, estimate, estimate**power, estimate ** (1 / power)])[own > 0]


def between_groups(rows: Times, codes: Ints, inflation: float = 1.0) -> GroupTest | None:
    """None if no groups are at risk together at an event. `inflation` multiplies the variance."""
    from scipy.stats import chi2

    if not rows.event.any():
        return None
    members = codes[:, None] == np.unique(codes)
    name, test = ("log-rank", _log_rank) if rows.competing is None else ("Fine-Gray score", _robust_score)
    score, variance = test(rows, members)
    # The scores sum to 0, and a group that is never at risk at an event says nothing. Each costs a degree of freedom.
    sizes, directions = np.linalg.eigh(variance)
    kept = sizes > _SINGULAR * max(sizes.max(), 1)
    if not (df := int(kept.sum())):
        return None
    statistic = float((score @ directions[:, kept]) ** 2 @ (1 / sizes[kept])) / inflation
    return GroupTest(name, statistic, df, float(chi2.sf(statistic, df)))


def _log_rank(rows: Times, members: np.ndarray) -> tuple[Floats, Floats]:
    """Each group's events less those expected, and their hypergeometric variance."""
    times, deaths = np.unique(rows.time[rows.event], return_counts=True)
    at_risk = np.column_stack([rows[mine].at_risk(times) for mine in members.T])
    total = at_risk.sum(axis=1)
    shares = at_risk / total[:, None]
    spread = deaths * (total - deaths) / np.maximum(total - 1, 1)
    variance = np.diag(spread @ shares) - shares.T @ (spread[:, None] * shares)
    return members[rows.event].sum(axis=0) - deaths @ shares, variance


def _robust_score(rows: Times, members: np.ndarray) -> tuple[Floats, Floats]:
    """The score for the groups in Fine and Gray's model, and its robust variance. Like Gray's, it tests incidence."""
    n = len(members)
    likelihood = replace(rows, stratum=np.zeros(n, int)).likelihood(np.ones(n))
    scores = likelihood.row_scores(members.astype(float), np.zeros(n), likelihood.start)
    return scores.sum(axis=0), scores.T @ scores
