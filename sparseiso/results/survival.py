"""Kaplan-Meier curves of risk groups."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sparseiso.core.arguments import whole_number
from sparseiso.core.arrays import Bools, Floats
from sparseiso.display import plots
from sparseiso.display.tables import Report, Summary, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class RiskGroups(Report):
    """Returned by ``kaplan_meier``.

    Attributes
    ----------
    cuts : ndarray
        Quantiles of the training rows' risk scores.
    groups : Series
        Each row's group, from 1 for the lowest risk.
    table : DataFrame
        The curves: ``group``, ``time`` and ``survival``, from time 0 to the group's last follow-up.
    """

    def __init__(
        self, training_risk: Floats, risk: pd.Series, time: Floats, event: Bools, n_groups: object, in_sample: bool
    ) -> None:
        from statsmodels.duration.survfunc import SurvfuncRight

        count = whole_number("n_groups", n_groups, 2, 6)
        self.cuts = np.quantile(training_risk, np.arange(1, count) / count)
        self.groups = pd.Series(1 + np.searchsorted(self.cuts, risk), risk.index, name="group")
        curves, self._rows, self._in_sample = [], [], in_sample
        for group in np.unique(self.groups):
            mine = (self.groups == group).to_numpy()
            times, survival = [0.0], [1.0]
            if event[mine].any():
                estimate = SurvfuncRight(time[mine], event[mine])
                times, survival = [*times, *estimate.surv_times], [*survival, *estimate.surv_prob]
            curves.append(
                pd.DataFrame(
                    {"group": group, "time": [*times, time[mine].max()], "survival": [*survival, survival[-1]]}
                )
            )
            median = next((t for t, share in zip(times, survival) if share <= 0.5 + 1e-12), "not reached")
            self._rows.append((group, mine.sum(), event[mine].sum(), median))
        self.table = pd.concat(curves, ignore_index=True)

    def summary(self) -> Summary:
        """Each group's size, events and median survival."""
        notes = ["Group 1 has the lowest risk. The cuts are quantiles of the training rows' scores."]
        notes += [
            "These are the training rows, which the score was chosen to separate. Pass new data."
        ] * self._in_sample
        return Summary("Risk Groups", [Table(self._rows, ["group", "rows", "events", "median survival"])], notes)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The Kaplan-Meier curve of each group."""
        return plots.survival(self.table, ax)
