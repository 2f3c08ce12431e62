"""The result of `check`."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sparseiso.analyses.checks.findings import Findings
from sparseiso.analyses.checks.plots import check_panels
from sparseiso.analyses.checks.summary import summarise
from sparseiso.analyses.effects.direct import holm
from sparseiso.design.names import label_index
from sparseiso.report.tables import Report, Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Checks(Report):
    """Tests of a fit's assumptions, as returned by ``check``.

    Attributes
    ----------
    table : DataFrame
        Indexed by ``assumption`` and ``term``. The assumptions are ``"monotone"``, ``"proportional hazards"`` and
        ``"proportional odds"``; the last two also have a term ``"GLOBAL"``, for all the terms together. ``statistic``
        is the largest t against the direction, or else a chi-square on ``df`` degrees of freedom. A small ``pvalue``
        speaks against the assumption, and ``adjusted_pvalue`` allows for the number of tests, by Holm's method. All
        are NaN where the rows are too few for a test.

    See Also
    --------
    sparseiso.SparseIsoResults.check : How they are made.
    """

    def __init__(self, findings: Findings, alpha: float) -> None:
        tests = findings.tests
        keys = [pd.Index([test.assumption for test in tests]), label_index(test.subject.name for test in tests)]
        # Levels in the order of the rows, so that pandas finds the index sorted by assumption.
        codes, levels = zip(*(key.factorize() for key in keys))
        index = pd.MultiIndex(levels, codes, names=["assumption", "term"])
        numbers = np.reshape([test.numbers for test in tests], (-1, 3))
        adjusted = numbers[:, 2].copy()
        made = ~np.isnan(adjusted)
        adjusted[made] = holm(adjusted[made], int(made.sum()))
        self.table = pd.DataFrame(numbers, index, ["statistic", "df", "pvalue"]).assign(adjusted_pvalue=adjusted)
        self._findings = findings
        self._adjusted = adjusted
        self._alpha = alpha

    def summary(self) -> Summary:
        """Report the tests, with a verdict that allows for their number, and what to do about each failure.

        Returns
        -------
        Summary
            Print it, or convert it to HTML, LaTeX or CSV.
        """
        return summarise(self._findings, self._adjusted, self._alpha)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw a panel for each test; if there are more than 12, for those with the smallest p-values.

        A monotone panel has the unconstrained effect of each bin, beside the nearest monotone one. The others show how
        a term's effect departs from its average: over time, as scaled Schoenfeld residuals with a smooth curve; or at
        each threshold.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            `ax`, which holds the panels; or without one, the first panel.

        Raises
        ------
        InputError
            If no test could be made.
        """
        return check_panels(self._findings, self._adjusted < self._alpha, ax)
