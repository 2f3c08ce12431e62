"""The result of `learning_curve`."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sparseiso.analyses.consistency.simulation import Simulated
from sparseiso.core.arguments import checks_keywords, number_between
from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.errors import InputError
from sparseiso.design.design import Design
from sparseiso.report import plots
from sparseiso.report.tables import Report, Summary, Table, cell

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GAIN_DOUBT = 0.7  # the share of a simulated change by which the band allows it to be wrong
_LEAST_LEFT = 0.05  # of the real error: no forecast goes below this
_SURE = 0.8  # the chance of recovery that the summary aims for
_NOTABLE = 0.1  # a smaller part of the chance, lost to near copies, is not worth a note
_MOST_NAMED, _MOST_LISTED = 3, 12


class LearningCurve(Report):
    """How the error and the selection would change with the number of rows, as returned by ``learning_curve``.

    Attributes
    ----------
    table : DataFrame
        Indexed by ``rows``. ``error`` is what ``cross_validate`` would give, with a band from ``ci_lower`` to
        ``ci_upper``. ``recovery`` is the chance that a study of that size finds the whole support, if it is true.
    floor : float
        The error that no number of rows removes, with this many predictors.

    See Also
    --------
    sparseiso.SparseIsoResults.learning_curve : Run the simulation.
    """

    def __init__(self, found: Simulated, design: Design, selects: bool, wanted: Sequence[int] | None = None) -> None:
        from scipy.optimize import isotonic_regression

        self._found, self._selects, self._n = found, selects, design.sample.n
        self._family, self._n_columns = design.sample.family, len(design.terms)
        self._null = "the covariates alone" if design.adjust else "a constant"
        self._support = ", ".join(design.names[k] for k in found.support[:_MOST_LISTED]) + ", ..." * (
            len(found.support) > _MOST_LISTED
        )
        self._copies = {design.names[k]: [design.names[j] for j in others] for k, others in found.near_copies.items()}

        own = found.sizes.tolist().index(self._n)
        simulated = isotonic_regression(found.errors.mean(axis=1), increasing=False).x
        error = found.error.value
        # A real error that is below the simulated one has less to lose.
        scale = min(error / simulated[own], 1.0) ** 0.5 if simulated[own] > 0 else 0.0
        change = scale * (simulated - simulated[own])
        self.floor = float(error + min(change.min(), scale * (found.limit - simulated[own])))
        self.floor = max(self.floor, _LEAST_LEFT * error) if found.has_signal else min(found.baseline, error)
        change = np.maximum(change, self.floor - error)
        most = 1.0 if found.error.is_share else np.inf
        low, high = found.error.interval(found.held_out, 0.05)
        doubt = _GAIN_DOUBT * np.abs(change)
        self._whole = pd.DataFrame(
            {
                "error": np.minimum(error + change, most),
                "ci_lower": np.clip(error + change - np.hypot(error - low, doubt), 0, most),
                "ci_upper": np.minimum(error + change + np.hypot(high - error, doubt), most),
                "recovery": isotonic_regression(found.recovered.mean(axis=1)).x,
            },
            pd.Index(found.sizes, name="rows"),
        )
        self.table = self._whole.copy() if wanted is None else self._whole[self._whole.index.isin(wanted)].copy()

    @checks_keywords()
    def rows_needed(self, error: float | None = None, recovery: float | None = None) -> float:
        """Find about how many rows reach an error, a chance of recovery, or both.

        The curve is interpolated in the logarithm of the rows, and never extended.

        Parameters
        ----------
        error : float, optional
            The largest error that would do, on the scale of ``table["error"]``.
        recovery : float, optional
            The least chance of finding the whole support, from 0 to 1.

        Returns
        -------
        float
            The rows; the smallest size that was simulated, if that is already enough; or infinity if the curve does
            not get there.

        Raises
        ------
        InputError
            If neither is given, or one is out of range.
        """
        if error is None and recovery is None:
            raise InputError("rows_needed needs a goal. Give error=, or recovery= such as 0.8.")
        shortfalls = []
        if error is not None:
            shortfalls.append(self._whole["error"] - number_between("error", error, 0, closed=True))
        if recovery is not None:
            shortfalls.append(number_between("recovery", recovery, 0, 1, closed=True) - self._whole["recovery"])
        return max(_crossing(self._found.sizes, short.to_numpy()) for short in shortfalls)

    def summary(self) -> Summary:
        """Report how wrong the fit is, how sure its support is, and how many rows would do.

        Returns
        -------
        Summary
            Print it, or convert it to HTML, LaTeX or CSV.
        """
        shown = self.table.iloc[:, :3].map(self._shown).set_axis(["error", "[0.025", "0.975]"], axis=1)
        if self._selects and self._found.has_signal:
            shown["recovery"] = self.table["recovery"].map("{:.0%}".format)
        lead = [self._how_wrong(), *self._how_sure(), *self._how_many()]
        return Summary("Learning Curve", [Table.of_frame(shown, index="rows")], self._how_simulated(), lead)

    def _shown(self, error: float) -> str:
        return f"{error:.1%}" if self._found.error.is_share else cell(float(f"{error:.3g}"))

    def _how_wrong(self) -> str:
        error, low, high = map(self._shown, self._whole.loc[self._n].iloc[:3])
        return (
            f"On new rows the error ({self._family.words.error}) is about {error}, with a 95% interval of {low} to "
            f"{high}. That of {self._null} is {self._shown(self._found.baseline)}."
        )

    def _how_sure(self) -> Iterator[str]:
        found = self._found
        if not found.has_signal:
            yield (
                f"Nothing clearly beats {self._null} on these rows, so there may be no support to recover, and no "
                "number of rows is promised to find one."
            )
        elif not self._selects:
            yield "No predictors were selected, so the support is not in doubt."
        else:
            whose = "" if found.is_own_support else " (the choice of a smooth fit)"
            yield (
                f"If the true predictors are {self._support}{whose}, a study of these {self._n:,} rows finds them all "
                f"with a chance of about {_in_words(self._whole['recovery'][self._n])}."
            )
            if (found.nearly_recovered.mean(axis=1) - found.recovered.mean(axis=1)).max() >= _NOTABLE:
                pairs = [f"{name} has {', '.join(others[:_MOST_NAMED])}" for name, others in self._copies.items()]
                nearly = found.nearly_recovered[found.sizes == self._n].mean()
                yield (
                    f"Near copies limit recovery: {'; '.join(pairs)}. If a copy counts as found, the chance is about "
                    f"{_in_words(nearly)}."
                )

    def _how_many(self) -> Iterator[str]:
        if not self._found.has_signal:
            return
        most, last = about(self._found.sizes[-1]), self._whole.iloc[-1]
        goal = ""
        if self._selects:
            needed = self.rows_needed(recovery=_SURE)
            goal = f"Even {most} rows do not bring that chance to {_SURE:.0%}. "
            if np.isfinite(needed):
                enough = " or fewer" * bool(needed == self._found.sizes[0])
                goal = f"A chance of {_SURE:.0%} takes {about(needed)} rows{enough}. "
        more = f"With {most} rows the error would be about {self._shown(last['error'])}. " * bool(last.name > self._n)
        yield f"{goal}{more}No number of rows takes the error below about {self._shown(self.floor)}."

    def _how_simulated(self) -> Iterator[str]:
        found = self._found
        truth = "a smooth model of all the candidates" if found.has_signal else self._null
        yield (
            f"At each size, {found.errors.shape[1]} studies were simulated and refitted. Their predictors are like "
            f"these rows', and their response follows {truth}. The change in their error is added to that of 10-fold "
            "cross-validation."
        )
        if self._selects and found.has_signal:
            yield (
                "For recovery the response follows the smooth fit on as many predictors. The chances are rough, "
                f"with a standard error of up to {50 / found.errors.shape[1] ** 0.5:.0f} points from the simulation."
            )
        if found.n_searched < self._n_columns:
            yield (
                f"Each refit was on a screened set of {found.n_searched:,} of the {self._n_columns:,} columns: the "
                "selected ones and the strongest others. Among them all, recovery may be somewhat lower."
            )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the error against the rows, with its band, floor and baseline; and the chance of recovery.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes of the error.
        """
        table = self._whole
        ax = plots.axes(ax, "rows", f"error ({self._family.words.error})", 4.6)
        ax.fill_between(table.index, table["ci_lower"], table["ci_upper"], color=plots.BLUE, alpha=0.15, lw=0)
        ax.plot(table.index, table["error"], color=plots.BLUE, label="error, with its band")
        ax.plot(self._n, table["error"][self._n], "o", color="black", label="this study")
        ax.axhline(self._found.baseline, color=plots.GREY, ls="--", lw=1, label=f"baseline: {self._null}")
        ax.axhline(self.floor, color=plots.GREY, ls=":", lw=1.5, label="floor")
        ax.set_xscale("log")
        ax.minorticks_off()
        ax.set_xticks(table.index, [f"{rows:,}" for rows in table.index])
        handles = ax.get_legend_handles_labels()[0]
        if self._selects and self._found.has_signal:
            right = ax.twinx()
            handles += right.plot(table.index, table["recovery"], "s-.", ms=4, color=plots.ORANGE, label="recovery")
            right.set(ylim=(-0.03, 1.03), ylabel="chance of finding the whole support")
            right.spines["top"].set_visible(False)
        ax.legend(
            handles=handles, frameon=False, fontsize="small", ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1)
        )
        return ax


def _crossing(sizes: Ints, shortfall: Floats) -> float:
    """Where a falling curve first reaches 0."""
    reached = np.flatnonzero(shortfall <= 1e-12)
    if not len(reached) or not (k := reached[0]):
        return float(sizes[0]) if len(reached) else math.inf
    share = min(shortfall[k - 1] / (shortfall[k - 1] - shortfall[k]), 1)
    return float(round(sizes[k - 1] * (sizes[k] / sizes[k - 1]) ** share))


def about(rows: float) -> str:
    return f"about {float(f'{rows:.2g}'):,.0f}"


def _in_words(chance: float) -> str:
    return "5% or less" if chance <= 0.05 else "95% or more" if chance >= 0.95 else f"{5 * round(20 * chance)}%"
