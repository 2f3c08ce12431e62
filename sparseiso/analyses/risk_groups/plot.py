"""Survival or incidence curves, with their bands, censoring marks and numbers at risk."""

from collections.abc import Mapping
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sparseiso.families.times import Times
from sparseiso.report import plots

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FollowUp = Mapping[int, Times]  # each group's rows
_STYLES = (*plots.STYLES, (0, (6, 1, 1, 1, 1, 1)), (0, (9, 3)))  # one for each of up to six groups
_MOST_MARKS = 150  # on one curve; more would hide its style
_LINE = 13  # points from one line of the numbers at risk to the next
_BELOW_AXIS = 42  # points, to clear the ticks and the label


def kaplan_meier(
    curves: pd.DataFrame, follow_up: FollowUp, spans: Mapping[int, str], title: str, ax: "Axes | None"
) -> "Axes":
    """`curves` is the table of `RiskGroups`. `spans` name the groups, if their cuts were chosen."""
    rises = "incidence" in curves
    column, label = ("incidence", "cumulative incidence") if rises else ("survival", "share without the event")
    ax = plots.axes(ax, "time", f"{label}, with 95% band", 4.3 + 0.18 * len(follow_up))
    names = spans or _names(list(follow_up))
    for (group, rows), colour, dashes in zip(follow_up.items(), cycle(plots.COLOURS), cycle(_STYLES)):
        curve = curves[curves["group"] == group]
        ax.fill_between(
            curve["time"], curve["ci_lower"], curve["ci_upper"], step="post", color=colour, alpha=0.16, lw=0
        )
        ax.step(curve["time"], curve[column], where="post", color=colour, ls=dashes, label=names[group])
        censored = np.unique(rows.time[~rows.ended])
        censored = censored[:: 1 + len(censored) // _MOST_MARKS]
        heights = curve[column].to_numpy()[curve["time"].searchsorted(censored, "right") - 1]
        ax.plot(censored, heights, "|", color=colour, ms=6, mew=0.7)
    ax.plot([], [], "|", color="black", ms=6, mew=0.7, label="censored")
    # On a scale such as age, nothing happens until the first entry.
    first = max(0, min(0 if rows.entry is None else rows.entry.min() for rows in follow_up.values()))
    top = min(1.03, 1.25 * curves["ci_upper"].max() or 1) if rises else 1.03
    ax.set(xlim=(first, first + 1.02 * (curves["time"].max() - first) or 1), ylim=(0, top))
    ax.legend(frameon=False, fontsize="small", handlelength=3, loc="best")
    ax.set_title(title, fontsize="medium")
    _numbers_at_risk(ax, follow_up, names)
    return ax


def _names(groups: list[int]) -> dict[int, str]:
    if len(groups) == 2:
        return {groups[0]: "low risk", groups[1]: "high risk"}
    names = {group: f"group {group}" for group in groups}
    if len(groups) > 2:
        names[groups[0]] += " (low)"
        names[groups[-1]] += " (high)"
    return names


def _numbers_at_risk(ax: "Axes", follow_up: FollowUp, names: Mapping[int, str]) -> None:
    # The ticks are fixed, so that they stay above their numbers when the figure is resized.
    ax.locator_params(axis="x", nbins=6)
    ticks = [tick for tick in ax.get_xticks() if ax.get_xlim()[0] <= tick <= ax.get_xlim()[1]]
    ax.set_xticks(ticks)
    margin = -12 - 3 * len(str(max(len(rows.time) for rows in follow_up.values())))
    plots.beside(
        ax, "at risk", (0, 0), "axes fraction", (margin, -_BELOW_AXIS), ha="right", size="small", weight="bold"
    )
    for line, (group, rows) in enumerate(follow_up.items(), 1):
        down = -_BELOW_AXIS - _LINE * line
        plots.beside(ax, names[group], (0, 0), "axes fraction", (margin, down), ha="right", size="small")
        for tick, count in zip(ticks, rows.at_risk(np.array(ticks)).astype(int).astype(str)):
            plots.beside(ax, count, (tick, 0), ("data", "axes fraction"), (0, down), ha="center", size="small")
