"""The result of `effects`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from sparseiso.analyses.effects.plots import bands, forest
from sparseiso.core.arguments import one_of
from sparseiso.families.base import Family
from sparseiso.report.tables import NOT_BOUNDED, Chart, Report, Summary, Table, p_value, share

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NUMBERS = ["estimate", "ci_lower", "ci_upper"]
_MOST_NAMED = 4  # stand-ins, in a summary


class EffectTables(NamedTuple):
    table: pd.DataFrame
    shown: pd.DataFrame  # the same, with a row a level for an ordered predictor of few levels
    tests: pd.DataFrame
    curves: pd.DataFrame
    clusters: pd.DataFrame
    with_levels: list[Any]  # the terms whose values are labels


class Effects(Report):
    """Effects with intervals and p-values that allow for the selection, as returned by ``effects``.

    Attributes
    ----------
    table : DataFrame
        A row for each selected predictor and covariate; for a factor, one for each level but the reference, such as
        ``g[b]``; and with ``missing="level"``, one such as ``x[missing]``. ``estimate``, ``ci_lower`` and ``ci_upper``
        are the change in the linear predictor from ``low`` to ``high``, and ``pvalue`` tests it. ``selected_share`` is
        the share of the half-size fits that chose the predictor with this sign; NaN for a covariate, or where there
        were none. An effect that the rows cannot bound has infinite limits. ``std_error`` is on the scale of the
        linear predictor, and does not allow for a selection. After multiple imputation there is also the fraction of
        ``missing_information``.
    tests : DataFrame
        By term, a ``pvalue`` for its whole curve or factor having no effect. It finds a U shape.
    curves : DataFrame
        ``term``, ``value``, and the ``estimate``, ``ci_lower`` and ``ci_upper`` of the term's part of the linear
        predictor there, less its mean over the training rows. The bands are pointwise.
    clusters : DataFrame
        A row for each cluster, under the name of its first selected predictor. ``members`` lists that predictor and the
        columns that can stand in for it, and no column is in two clusters. ``selected_share`` is for any of them, and
        ``pvalue`` tests that none has an effect. A predictor's own rows in the other tables hold its stand-ins fixed.

    See Also
    --------
    sparseiso.SparseIsoResults.effects : How they are estimated.
    """

    def __init__(
        self,
        tables: EffectTables,
        family: Family[Any],
        alpha: float,
        facts: Sequence[tuple[str, object]],
        notes: Sequence[str],
    ) -> None:
        self.table = tables.table
        self.tests = tables.tests
        self.curves = tables.curves
        self.clusters = tables.clusters
        self._tables = tables
        self._family = family
        self._alpha = alpha
        self._facts = facts
        self._notes = notes

    def _as_reported(self) -> pd.DataFrame:
        """The rows to show, with ratios in place of their logarithms. An unbounded effect has no numbers."""
        table = self._tables.shown
        bounded = np.isfinite(table["ci_lower"]) & np.isfinite(table["ci_upper"])
        numbers = table[_NUMBERS].where(bounded, axis=0)
        with np.errstate(over="ignore"):
            numbers = numbers.apply(np.exp) if self._family.words.is_ratio else numbers
        return table.assign(**numbers, pvalue=table["pvalue"].where(bounded | (table["pvalue"] < 1)))

    def summary(self) -> Summary:
        """Report the effects as odds, hazard or rate ratios, or as differences in the mean.

        Returns
        -------
        Summary
            Print it, or convert it to HTML, LaTeX or CSV.
        """
        shown = self._as_reported()
        shown = shown.assign(
            **{key: shown[key].map(_three_digits, na_action="ignore") for key in _NUMBERS},
            pvalue=shown["pvalue"].map(p_value),
            selected_share=shown["selected_share"].map("{:.0%}".format, na_action="ignore"),
        )
        shown["estimate"] = shown["estimate"].astype(object).fillna(NOT_BOUNDED)
        shown = shown.drop(columns="std_error")
        if "missing_information" in shown:
            shown["missing info."] = shown.pop("missing_information").map(share)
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
        tables = [facts, Table.of_frame(shown.rename(columns=headings)), *self._whole_terms(), *self._stand_ins()]
        return Summary("Effects", tables, self._notes)

    def _in_document(self) -> Sequence[Summary | Table | Chart]:
        return [self.summary(), Chart("The effects, with their intervals.", self.plot)]

    def _whole_terms(self) -> Iterator[Table]:
        """Those of more than two values, of which one contrast is not all."""
        tests = self.tests[self.curves["term"].value_counts().reindex(self.tests.index).to_numpy() > 2]
        shown = self._tables.shown
        tests = tests[(tests["pvalue"] < 1) | ~tests.index.isin(shown.index[np.isinf(shown["ci_upper"])])]
        if len(tests):
            yield Table(zip(tests.index, map(p_value, tests["pvalue"])), ["Whole term", "p-value"])

    def _stand_ins(self) -> Iterator[Table]:
        rows = []
        for (name, *others), chosen, pvalue in self.clusters.itertuples(index=False):
            more = f" and {len(others) - _MOST_NAMED} more" * (len(others) > _MOST_NAMED)
            if others:
                named = ", ".join(map(str, others[:_MOST_NAMED])) + more
                rows.append((name, named, p_value(pvalue), share(chosen)))
        if rows:
            headings = ["Cluster", "stand-ins", "p-value", "selected"][: 3 + bool(rows[0][-1])]
            yield Table([row[: len(headings)] for row in rows], headings)

    def plot(self, ax: "Axes | None" = None, *, kind: Literal["forest", "curves"] = "forest") -> "Axes":
        """Draw a forest plot, or each term's curve with its band.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        kind : {"forest", "curves"}, default "forest"
            In a forest plot, an arrow marks an interval that runs off the axis. ``"curves"`` has a panel a term, on the
            scale of the linear predictor.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on. Of several panels on a new figure, the first.
        """
        words = self._family.words
        if one_of("kind", kind, ("forest", "curves")) == "curves":
            scale = f"log {words.effect}" if words.is_ratio else f"{words.effect} in {self._family.response}"
            return bands(self.curves, self._tables.with_levels, scale, self._alpha, ax)
        return forest(self._as_reported(), words.effect, words.is_ratio, self._alpha, ax)


def _three_digits(value: float) -> str:
    return f"{value:.0f}" if 1000 <= abs(value) < 1e6 else f"{value:#.3g}".removesuffix(".")
