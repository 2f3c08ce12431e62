"""Risk groups: where they are cut, their survival or incidence curves, and the test between them.

A score was chosen to separate its training rows, so a test on those would find a difference where there is none. The
test is therefore made only on rows that the score had not seen.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from sparseiso.analyses.risk_groups.curves import GroupTest, between_groups, curve
from sparseiso.analyses.risk_groups.plot import FollowUp, kaplan_meier
from sparseiso.core.arguments import numbers, whole_number
from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.errors import InputError
from sparseiso.families.times import Times, round_times
from sparseiso.report.tables import Report, Summary, Table, p_value

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_GROUPS = 6  # more curves than this cannot be told apart
Provenance = Literal["training rows", "new rows", "out-of-fold rows"]
_ROUNDING = 1e-10  # of a product of many shares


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


@dataclass(frozen=True)
class Followed:
    """The rows to be grouped, each once."""

    risk: pd.Series
    times: Times
    w: Floats
    unit: Ints  # what is taken to be independent
    provenance: Provenance
    inflation: float = 1.0  # of a test's variance, where each row helped to fit the other folds' scores

    @property
    def is_weighted(self) -> bool:
        return bool(np.ptp(self.w) > 0)

    @property
    def shares_units(self) -> bool:
        return len(np.unique(self.unit)) < len(self.unit)

    @property
    def is_clustered(self) -> bool:
        """Rows that follow one another, with no event before the last, are one patient and not a cluster."""
        if self.times.entry is None:
            return self.shares_units
        order = np.lexsort((self.times.time, self.unit))
        overlaps = self.times.entry[order][1:] < self.times.time[order][:-1]
        return bool(((np.diff(self.unit[order]) == 0) & (overlaps | self.times.event[order][:-1])).any())


class RiskGroups(Report):
    """Kaplan-Meier curves of risk groups and the log-rank test between them, as returned by ``kaplan_meier``.

    With competing risks the curves are Aalen and Johansen's cumulative incidence of the cause, and the test is the
    robust score test of Fine and Gray's model.

    Attributes
    ----------
    cuts : ndarray
        The risk scores, or a card's points, that part the groups. A row on a cut is in the lower group. After
        ``cross_validate`` with no chosen cuts, they are quantile levels within a fold.
    groups : Series
        Each row's group, from 1 for the lowest risk.
    table : DataFrame
        The curves, from time 0 to each group's last follow-up: ``group``, ``time``, ``survival``, its pointwise 95%
        band ``ci_lower`` and ``ci_upper``, and ``at_risk``, the number of rows at risk then. With competing risks,
        ``incidence`` takes the place of ``survival``.
    statistic, pvalue : float or None
        The log-rank test. None where it would be false, as on the training rows; the summary then says why.

    See Also
    --------
    sparseiso.SparseIsoResults.kaplan_meier : For the training rows or an outside cohort.
    sparseiso.Validation.kaplan_meier : For the rows of a validation.
    """

    def __init__(
        self,
        cuts: Floats,
        groups: pd.Series,
        table: pd.DataFrame,
        follow_up: FollowUp,
        test: GroupTest | None,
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

        With competing risks it counts those too, and gives the incidence by a round time in place of the median.

        Returns
        -------
        Summary
            Print it, or convert it to HTML, LaTeX or CSV.
        """
        columns: dict[str, list[object]] = {
            "group": [f"{group}: {self._spans[group]}" if self._spans else group for group in self._follow_up],
            "rows": [len(rows.time) for rows in self._follow_up.values()],
            "events": [rows.event.sum() for rows in self._follow_up.values()],
        }
        columns |= self._incidences() if "incidence" in self.table else self._medians()
        tables = [Table(list(zip(*columns.values())), list(columns))]
        if (test := self._test) is not None:
            row = (test.name, test.statistic, test.df, p_value(test.pvalue))
            tables.append(Table([row], ["test", "chi-squared", "df", "p-value"]))
        return Summary("Risk Groups", tables, self._notes)

    def _incidences(self) -> dict[str, list[object]]:
        groups = self._follow_up.values()
        columns: dict[str, list[object]] = {"competing events": [(rows.ended & ~rows.event).sum() for rows in groups]}
        events = np.concatenate([rows.time[rows.event] for rows in groups])
        for time in round_times(events)[-1:] if len(events) else ():
            columns[f"incidence by {time:g}"] = [
                own["incidence"][own["time"] <= time].iloc[-1] if own["time"].max() >= time else "not followed"
                for _, own in self.table.groupby("group")
            ]
        return columns

    def _medians(self) -> dict[str, list[object]]:
        return {"median survival": [self._median(group) for group in self._follow_up]}

    def _median(self, group: int) -> object:
        """Where the curve crosses a half. If it rests on a half between two events, midway between them, as in R."""
        own = self.table[self.table["group"] == group]
        reached = own["time"][own["survival"] <= 0.5 + _ROUNDING]
        if reached.empty:
            return "not reached"
        passed = own["time"][own["survival"] < 0.5 - _ROUNDING]
        return float(reached.iloc[0] + (reached if passed.empty else passed).iloc[0]) / 2

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot each group's survival or incidence curve, with its band, censoring marks and numbers at risk.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; give its figure ``layout="constrained"`` to make room for the text. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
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
        return f"{self._provenance}: {self._test.name} {p}{caveat}"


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
    follow_up = {group: rows.times[mine] for group, mine in members.items()}
    curves = {group: curve(follow_up[group], rows.w[mine]) for group, mine in members.items()}
    name = "log-rank test" if rows.times.competing is None else "test"
    objection = _objection(rows, name)
    test = None if objection else between_groups(rows.times, codes, rows.inflation)
    notes = [f"Group 1 has the lowest risk. {how_cut}", *_about_curves(rows)]
    if test is None:
        notes.append(objection or f"There is no {name}: it needs groups that are at risk together at an event.")
    elif rows.provenance == "out-of-fold rows":
        notes.append(
            f"The {name} is approximate for out-of-fold rows: each row helped to fit the other folds' scores, so its "
            f"variance is multiplied by {rows.inflation:.2f}, Nadeau and Bengio's correction."
        )
    if rows.is_weighted:
        notes.append("The curves and their bands are weighted. Rows, events and numbers at risk are plain counts.")
    if rows.is_clustered:
        notes.append("The bands take the rows to be independent, so they may be too narrow.")
    groups = pd.Series(codes, rows.risk.index, name="group")
    table = pd.concat(curves, names=["group"]).reset_index("group").reset_index(drop=True)
    return RiskGroups(cuts, groups, table, follow_up, test, rows.provenance, notes, spans or {})


def _about_curves(rows: Followed) -> list[str]:
    if rows.times.competing is not None:
        return ["The curves are the cumulative incidence of the cause (Aalen-Johansen), allowing for competing events."]
    if rows.times.entry is None:
        return []
    notes = [
        "A row is at risk only after its start. Where few have entered, one event can take the curve to 0 for good. "
        "For curves from a later time, pass the rows that stop after it, with earlier starts raised to it."
    ]
    if rows.shares_units and not rows.is_clustered:
        notes.append("Rows are grouped, so a patient whose score changes moves from one curve to another.")
    return notes


def _objection(rows: Followed, name: str) -> str | None:
    """Why the test would be false, if it would."""
    if rows.provenance == "training rows":
        return (
            f"These are the training rows, or include some, which the score was chosen to separate. So there is no "
            f"{name}. Pass only new rows, or use cross_validate().kaplan_meier()."
        )
    if rows.is_weighted:
        return f"There is no {name}, since it is not valid for rows of unequal weights."
    if rows.is_clustered:
        return f"There is no {name}, since it needs independent rows, and some share a value of groups=."
    return None
