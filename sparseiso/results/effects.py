"""The result of `effects`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sparseiso.families.base import Family
from sparseiso.results.display.forest import forest
from sparseiso.results.display.tables import Report, Summary, Table, p_value

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Effects(Report):
    """Effects with intervals and p-values that allow for the selection, as returned by ``effects``.

    Attributes
    ----------
    table : DataFrame
        A row for each selected predictor and covariate; for a factor, one for each level but the reference, such as
        ``g[b]``; and with ``missing="level"``, one such as ``x[missing]``. ``estimate``, ``ci_lower`` and ``ci_upper``
        are the change in the linear predictor from ``low`` to ``high``, and ``pvalue`` tests it. ``selected_share`` is
        the share of the splits that chose the predictor with this sign; NaN for a covariate, or where there were no
        splits.

    See Also
    --------
    sparseiso.SparseIsoResults.effects : How they are estimated.

    Examples
    --------
    >>> import sparseiso as si
    >>> auto = si.datasets.load("auto")
    >>> fit = si.sparse_isoreg("mpg ~ weight + year", auto, s=1, smooth=True)
    >>> list(fit.effects(n_splits=2).table)
    ['low', 'high', 'estimate', 'ci_lower', 'ci_upper', 'pvalue', 'selected_share']
    """

    def __init__(
        self,
        table: pd.DataFrame,
        family: Family[Any],
        alpha: float,
        facts: Sequence[tuple[str, object]],
        notes: Sequence[str],
    ) -> None:
        self.table = table
        self._family = family
        self._alpha = alpha
        self._facts = facts
        self._notes = notes

    def _as_reported(self) -> pd.DataFrame:
        """The table, with ratios in place of their logarithms."""
        if not self._family.words.is_ratio:
            return self.table
        with np.errstate(over="ignore"):
            return self.table.assign(**{key: np.exp(self.table[key]) for key in ("estimate", "ci_lower", "ci_upper")})

    def summary(self) -> Summary:
        """Report the effects as odds, hazard or rate ratios, or as differences in the mean.

        Returns
        -------
        Summary
            Print it, or convert it to HTML, LaTeX or CSV.

        Examples
        --------
        >>> import sparseiso as si
        >>> patients = si.datasets.load("gbsg2")
        >>> fit = si.sparse_isoreg("Surv(time, event) ~ nodes", patients[:300])
        >>> "hazard ratio" in fit.effects().summary().as_text()
        True
        """
        shown = self._as_reported()
        shown = shown.assign(
            **{key: shown[key].map(_three_digits, na_action="ignore") for key in ("estimate", "ci_lower", "ci_upper")},
            pvalue=shown["pvalue"].map(p_value),
            selected_share=shown["selected_share"].map("{:.0%}".format, na_action="ignore"),
        )
        if self.table["selected_share"].isna().all():
            shown = shown.drop(columns="selected_share")
        headings = {
            "estimate": self._family.words.effect,
            "ci_lower": f"[{self._alpha / 2:g}",
            "ci_upper": f"{1 - self._alpha / 2:g}]",
            "pvalue": "p-value",
            "selected_share": "selected",
        }
        facts = Table.of_facts([("Dep. Variable", self._family.response), ("Family", self._family.name)], self._facts)
        return Summary("Effects", [facts, Table.of_frame(shown.rename(columns=headings))], self._notes)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw a forest plot. An arrow marks an interval that runs off the axis.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Examples
        --------
        >>> import sparseiso as si
        >>> patients = si.datasets.load("gbsg2")
        >>> fit = si.sparse_isoreg("Surv(time, event) ~ nodes", patients[:300])
        >>> ax = fit.effects().plot()
        """
        words = self._family.words
        return forest(self._as_reported(), words.effect, words.is_ratio, self._alpha, ax)


def _three_digits(value: float) -> str:
    return f"{value:.0f}" if 1000 <= abs(value) < 1e6 else f"{value:#.3g}".removesuffix(".")
