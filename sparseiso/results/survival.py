"""Kaplan-Meier curves of risk groups, and the log-rank test between them.

A score was chosen to separate its training rows, so a test on those would find a difference where there is none. The
test is therefore made only on rows that the score had not seen.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from sparseiso.core.arrays import Bools, Floats, Ints
from sparseiso.results.cuts import CutScale, chosen
from sparseiso.results.display.survival import FollowUp, kaplan_meier
from sparseiso.results.display.tables import Report, Summary, Table, p_value

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Provenance = Literal["training rows", "new rows", "out-of-fold rows"]
_Z = 1.959963984540054  # for 95% bands
_ROUNDING = 1e-10  # of a product of many shares


@dataclass(frozen=True)
class Followed:
    """The rows to be grouped, each once."""

    risk: pd.Series
    time: Floats
    event: Bools
    w: Floats
    unit: Ints  # what is taken to be independent
    provenance: Provenance

    @property
    def is_weighted(self) -> bool:
        return bool(np.ptp(self.w) > 0)

    @property
    def is_clustered(self) -> bool:
        return len(np.unique(self.unit)) < len(self.unit)


@dataclass(frozen=True)
class LogRank:
    statistic: float
    df: int
    pvalue: float


class RiskGroups(Report):
    """Kaplan-Meier curves of risk groups and the log-rank test between them, as returned by ``kaplan_meier``.

    Attributes
    ----------
    cuts : ndarray
        The risk scores, or a card's points, that part the groups. A row on a cut is in the lower group. After
        ``cross_validate`` with no chosen cuts, they are quantile levels within a fold.
    groups : Series
        Each row's group, from 1 for the lowest risk.
    table : DataFrame
        The curves, from time 0 to each group's last follow-up: ``group``, ``time``, ``survival``, its pointwise 95%
        band ``ci_lower`` and ``ci_upper``, and ``at_risk``, the number of rows followed at least that long.
    statistic, pvalue : float or None
        The log-rank test. None where it would be false, as on the training rows; the summary then says why.

    See Also
    --------
    sparseiso.SparseIsoResults.kaplan_meier : For the training rows or an outside cohort.
    sparseiso.Validation.kaplan_meier : For the rows of a validation.

    Examples
    --------
    >>> import sparseiso as si
    >>> patients = si.datasets.load("gbsg2")
    >>> fit = si.sparse_isoreg("Surv(time, event) ~ nodes", patients[:300])
    >>> list(fit.kaplan_meier().table)
    ['group', 'time', 'survival', 'ci_lower', 'ci_upper', 'at_risk']
    """

    def __init__(
        self,
        cuts: Floats,
        groups: pd.Series,
        table: pd.DataFrame,
        follow_up: FollowUp,
        test: LogRank | None,
        provenance: Provenance,
        notes: Sequence[str],
        spans: Mapping[int, str],
    ) -> None:
        self.cuts = cuts
        self.groups = groups
        self.table = table
        self.statistic = None if test is None else test.statistic
        self.pvalue = None if test is None else test.pvalue
        self._follow_up = follow_up
        self._test = test
        self._provenance = provenance
        self._notes = notes
        self._spans = spans

    def summary(self) -> Summary:
        """Report each group's size, events and median survival, and the log-rank test.

        Returns
        -------
        Summary
            Print it, or convert it to HTML, LaTeX or CSV.

        Examples
        --------
        >>> import sparseiso as si
        >>> patients = si.datasets.load("gbsg2")
        >>> fit = si.sparse_isoreg("Surv(time, event) ~ nodes", patients[:300])
        >>> fit.kaplan_meier().summary().tables[0].data[0]
        ['group', 'rows', 'events', 'median survival']
        """
        rows = [
            (f"{group}: {self._spans[group]}" if self._spans else group, len(event), event.sum(), self._median(group))
            for group, (_, event) in self._follow_up.items()
        ]
        tables = [Table(rows, ["group", "rows", "events", "median survival"])]
        if (test := self._test) is not None:
            row = ("log-rank", test.statistic, test.df, p_value(test.pvalue))
            tables.append(Table([row], ["test", "chi-squared", "df", "p-value"]))
        return Summary("Risk Groups", tables, self._notes)

    def _median(self, group: int) -> object:
        """Where the curve crosses a half. If it rests on a half between two events, midway between them, as in R."""
        curve = self.table[self.table["group"] == group]
        reached = curve["time"][curve["survival"] <= 0.5 + _ROUNDING]
        if reached.empty:
            return "not reached"
        passed = curve["time"][curve["survival"] < 0.5 - _ROUNDING]
        return float(reached.iloc[0] + (reached if passed.empty else passed).iloc[0]) / 2

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot each group's Kaplan-Meier curve, with its band, censoring marks and numbers at risk.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; give its figure ``layout="constrained"`` to make room for the text. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Examples
        --------
        >>> import sparseiso as si
        >>> patients = si.datasets.load("gbsg2")
        >>> fit = si.sparse_isoreg("Surv(time, event) ~ nodes", patients[:300])
        >>> ax = fit.kaplan_meier(patients[300:]).plot()
        """
        return kaplan_meier(self.table, self._follow_up, self._spans, self._caption(), ax)

    def _caption(self) -> str:
        if self._provenance == "training rows":
            return "training rows (optimistic)"
        if self._test is None:
            return self._provenance
        shown = p_value(self._test.pvalue)
        p = f"p < {shown[1:]}" if shown.startswith("<") else f"p = {shown}"
        caveat = " (approximate)" if self._provenance == "out-of-fold rows" else ""
        return f"{self._provenance}: log-rank {p}{caveat}"


def chosen_groups(rows: Followed, cuts: object, n_groups: object, scale: CutScale) -> RiskGroups:
    """The groups that the user's own cuts make."""
    values, spans = chosen(cuts, n_groups, rows.risk.to_numpy(), scale)
    how_cut = f"The cuts were given, and are of {scale.meaning}."
    if rows.provenance == "out-of-fold rows":
        how_cut += " Each row has the score of its own fold's fit, and those scales agree only roughly."
    if rows.provenance != "training rows":
        how_cut += " A test holds only if they were chosen without looking at these rows' outcomes."
    return risk_groups(rows, values, how_cut, spans)


def risk_groups(rows: Followed, cuts: Floats, how_cut: str, spans: Mapping[int, str] | None = None) -> RiskGroups:
    """`how_cut` is a sentence for the summary, and `spans` are the groups' ranges in words."""
    codes = 1 + np.searchsorted(cuts, rows.risk)
    members = {int(group): codes == group for group in np.unique(codes)}
    curves = [_curve(group, rows.time[mine], rows.event[mine], rows.w[mine]) for group, mine in members.items()]
    follow_up = {group: (rows.time[mine], rows.event[mine]) for group, mine in members.items()}
    objection = _objection(rows)
    test = None if objection else _log_rank(rows, codes)
    notes = [f"Group 1 has the lowest risk. {how_cut}"]
    if test is None:
        notes.append(objection or "There is no log-rank test: it needs groups that are at risk together at an event.")
    elif rows.provenance == "out-of-fold rows":
        notes.append(
            "The log-rank test is approximate for out-of-fold rows: each row helped to fit the other folds' scores, so "
            "the p-value can be too small. permutation_test() allows for that."
        )
    if rows.is_weighted:
        notes.append("The curves and their bands are weighted. Rows, events and numbers at risk are plain counts.")
    if rows.is_clustered:
        notes.append("The bands take the rows to be independent, so they may be too narrow.")
    groups = pd.Series(codes, rows.risk.index, name="group")
    table = pd.concat(curves, ignore_index=True)
    return RiskGroups(cuts, groups, table, follow_up, test, rows.provenance, notes, spans or {})


def _objection(rows: Followed) -> str | None:
    """Why a log-rank test would be false, if it would."""
    if rows.provenance == "training rows":
        return (
            "These are the training rows, which the score was chosen to separate, so there is no log-rank test. Pass "
            "new data, or use cross_validate().kaplan_meier()."
        )
    if rows.is_weighted:
        return "There is no log-rank test, since it is not valid for rows of unequal weights."
    if rows.is_clustered:
        return "There is no log-rank test, since it needs independent rows, and some share a value of groups=."
    return None


def _log_rank(rows: Followed, codes: Ints) -> LogRank | None:
    from scipy.stats import chi2
    from statsmodels.duration.survfunc import survdiff

    # A group that has left before the first event says nothing, and would make the variance singular.
    present = rows.time >= rows.time[rows.event].min(initial=np.inf)
    df = len(np.unique(codes[present])) - 1
    if df < 1:
        return None
    try:
        statistic = float(survdiff(rows.time[present], rows.event[present], codes[present])[0])
    except np.linalg.LinAlgError:
        return None
    return LogRank(statistic, df, float(chi2.sf(statistic, df)))  # survdiff's own p-value rounds to 0 early


def _curve(group: int, time: Floats, event: Bools, w: Floats) -> pd.DataFrame:
    steps = np.array([[0.0, 1.0, 1.0, 1.0]])  # time, survival and the band's ends
    if event.any():
        steps = np.vstack([steps, _steps(time, event, w)])
    steps = np.vstack([steps, [time.max(), *steps[-1, 1:]]])
    curve = pd.DataFrame(steps, columns=["time", "survival", "ci_lower", "ci_upper"])
    curve.insert(0, "group", group)
    return curve.assign(at_risk=len(time) - np.sort(time).searchsorted(curve["time"]))


def _steps(time: Floats, event: Bools, w: Floats) -> Floats:
    """At each event, the curve and Greenwood's band on the log-log scale, which keeps it between 0 and 1."""
    from statsmodels.duration.survfunc import SurvfuncRight

    estimate = SurvfuncRight(time, event, freq_weights=w)
    survival = estimate.surv_prob
    at_risk = estimate.n_risk
    # Unequal weights are worth fewer rows (Xie and Liu, 2005). statsmodels would take them for counts of rows.
    squares = SurvfuncRight(time, event, freq_weights=w**2).n_risk
    effective = at_risk**2 / squares
    with np.errstate(divide="ignore", invalid="ignore"):  # a curve that has reached 0 has no band
        variance = np.cumsum(estimate.n_events / (at_risk - estimate.n_events) / effective)
        power = np.where(survival > 0, np.exp(_Z * np.sqrt(variance) / -np.log(survival)), 1)
        return np.column_stack([estimate.surv_times, survival, survival**power, survival ** (1 / power)])
