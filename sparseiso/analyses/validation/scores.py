"""Several models' measures on the same held-out rows: the result of `compare`, and the base of a validation."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from sparseiso.analyses.validation.decision import decision_curves, net_benefit
from sparseiso.core.arguments import one_of
from sparseiso.core.errors import SparseIsoWarning, warn
from sparseiso.families.abilities import Risks, require
from sparseiso.families.base import Family
from sparseiso.families.measures.measure import Measure, paired
from sparseiso.families.measures.tested import Tested
from sparseiso.report import plots
from sparseiso.report.tables import Report, Summary, Table, cell, p_value

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_HEADINGS = {
    "rsquared": "R-squared",
    "sensitivity": "sens.",
    "specificity": "spec.",
    "auc": "AUC",
    "ks": "KS",
    "brier": "Brier",
    "log_loss": "log loss",
    "mean_absolute_error": "mean abs. error",
    "deviance_explained": "deviance explained",
    "calibration_slope": "calibration slope",
    "calibration_intercept": "calibration intercept",
    "observed_expected": "observed / expected",
}
# Shown for one model only.
_DETAILS = ["ks", "log_loss", "calibration_slope", "calibration_intercept", "observed_expected"]
_FEW_DF = 5  # below this, Student's quantile is a third or more above the normal one
_LIMITS = {"ci_lower": "[0.025", "ci_upper": "0.975]"}
ALPHA = 0.05
COLUMNS = ["difference", "ci_lower", "ci_upper", "pvalue"]


@dataclass(frozen=True)
class Trial:
    """Several models' predictions of the same rows, and how those came about."""

    family: Family[Any]
    tested: Mapping[str, Tested[Any]]
    scheme: str
    grouped: bool
    caveats: Sequence[str]
    is_exact: bool = False  # whether the model that is validated is an exact fit
    has_fitted_rows: bool = False  # whether a survival cohort that was given as new holds training rows


class Scores(Report):
    """Several models' errors on the same held-out rows, as returned by `sparseiso.compare`.

    Attributes
    ----------
    table : DataFrame
        A row a model: ``error`` and its 95% interval, and the family's other measures.
    differences : DataFrame
        Indexed by (baseline, measure): the best model minus each other one, paired by row, with ``difference``,
        ``ci_lower``, ``ci_upper`` and ``pvalue``. The summary names that model.

    See Also
    --------
    sparseiso.Validation : One model beside its baselines.
    """

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._measures = {name: trial.family.measures(tested) for name, tested in trial.tested.items()}
        self._extrapolation = trial.family.extrapolation(trial.tested)
        for message in self._extrapolation:
            warn(message, SparseIsoWarning)
        values = [{key: measure.value for key, measure in found.items()} for found in self._measures.values()]
        self.table = pd.DataFrame(values, index=list(trial.tested))
        low, high = zip(*(self._measures[name]["error"].interval(trial.tested[name], 0.05) for name in trial.tested))
        self.table.insert(1, "ci_lower", low)
        self.table.insert(2, "ci_upper", high)
        # A classifier with no probabilities has no Brier score, and then all are judged by their error.
        words = trial.family.words
        self._deciding = "error" if self.table[words.deciding].isna().any() else words.deciding
        self._deciding_name = words.score if self._deciding == words.deciding else words.error
        self._subject = self._chosen_subject()
        self.differences = differences(self._measures, self._subject, trial.tested[self._subject])

    def _chosen_subject(self) -> str:
        """The model that the others are compared with."""
        return self.table[self._deciding].idxmin()

    def _on_deciding_measure(self) -> pd.DataFrame:
        return self.differences.xs(self._deciding, level="measure")

    def net_benefit(self, thresholds: float | Sequence[float] | None = None) -> pd.DataFrame:
        """Give the net benefit of treating the rows whose predicted risk is at least each threshold.

        At a threshold t it is the share of all rows that are treated and have the event, less t / (1 - t) times the
        share that are treated and do not. For survival the event is that by the validation's ``time``, and its share
        among the treated is one minus their Kaplan-Meier estimate. That is NaN if their follow-up ends in a censoring
        before then.

        Parameters
        ----------
        thresholds : float or sequence of float, optional
            Risks of at least 0 and under 1. By default 0.01 to 0.99, or 99 finer steps if nearly all risks are low.

        Returns
        -------
        DataFrame
            Indexed by ``threshold``. A validation has ``model``, ``all`` (treat every row), ``none``, and each baseline
            that gives risks. A comparison has each method that gives risks, ``all`` and ``none``.

        Raises
        ------
        InputError
            If a threshold is not a risk, or no risks were predicted: that needs two classes, or survival with ``time``.

        References
        ----------
        Vickers and Elkin (2006), Decision curve analysis, *Medical Decision Making* 26.

        Vickers, Cronin, Elkin and Gonen (2008), Extensions to decision curve analysis, *BMC Medical Informatics and
        Decision Making* 8.
        """
        return self._net_benefit(require(self._trial.family, Risks, "net_benefit"), thresholds)

    def _net_benefit(self, family: Risks, thresholds: object) -> pd.DataFrame:
        return net_benefit(family, self._trial.tested, thresholds, self._subject)

    def _decision_plot(self, subject: str, ax: "Axes | None") -> "Axes":
        family = require(self._trial.family, Risks, "kind='decision'")
        return decision_curves(self._net_benefit(family, None), subject, family.event_label(), ax)

    def plot(self, ax: "Axes | None" = None, *, kind: Literal["errors", "decision"] = "errors") -> "Axes":
        """Plot each model's error with its 95% interval, or its decision curve.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        kind : {"errors", "decision"}, default "errors"
            "decision" draws `net_benefit`.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        if one_of("kind", kind, ("errors", "decision")) == "decision":
            return self._decision_plot(self._subject, ax)
        return plots.intervals(self.table, f"error ({self._trial.family.words.error})", ax)

    def _title(self) -> str:
        return "Comparison of Methods"

    def _more_tables(self) -> Iterator[Table]:
        yield from ()

    def _verdict(self) -> Iterator[str]:
        _, level, beaten = sides(self._on_deciding_measure())
        value = cell(self.table.loc[self._subject, self._deciding])
        yield f"The least {self._deciding_name} is that of {self._subject}, {value}.{standing(level, beaten)}"
        if len(self.table) > 2:
            yield "The p-values are not adjusted for multiple comparisons, or for picking the best."

    def _measures_table(self) -> Table:
        tested = self._trial.tested[self._subject]
        rows = []
        for key, measure in self._measures[self._subject].items():
            numbers = pd.Series([measure.value, *measure.interval(tested, ALPHA)]).map(
                self._trial.family.shown, na_action="ignore"
            )
            rows.append((_HEADINGS.get(key, key), *numbers))
        return Table(rows, [self._subject, "estimate", *_LIMITS.values()])

    def _differences_table(self) -> Table:
        shown = self._on_deciding_measure().map("{:.3g}".format)
        shown["pvalue"] = self._on_deciding_measure()["pvalue"].map(p_value)
        shown = shown.rename(columns=_LIMITS | {"difference": self._deciding_name, "pvalue": "p-value"})
        return Table.of_frame(shown, index=f"{self._subject} minus")

    def _interval_note(self, tested: Tested[Any]) -> str:
        units = "groups" if tested.is_grouped else "rows"
        note = (
            f"The error's interval is {self._trial.family.words.interval}'s, and AUC's is DeLong's. All come"
            if "auc" in self.table
            else "The intervals come"
        )
        note += f" from the spread between {units}"
        if tested.is_outside:
            return f"{note}."
        return f"{note}, widened by Nadeau and Bengio's correction for overlapping training sets. They are approximate."

    def _unit_notes(self) -> Iterator[str]:
        """Where the rows or the groups are too few to show how a measure varies."""
        tested = self._trial.tested[self._subject]
        measures = self._measures[self._subject]
        if self._trial.grouped and tested.n_units == 1:
            yield (
                "Every tested row is of one group, so the intervals and p-values take the rows as independent and are "
                "for that group alone. They say nothing of how other groups, such as other sites, would differ."
            )
        if unbounded := [_HEADINGS.get(key, key) for key, measure in measures.items() if measure.is_unbounded(tested)]:
            unit = "group" if tested.is_grouped else "row"
            yield (
                f"The interval is unbounded, the measure's whole range, for: {'; '.join(unbounded)}. Without one "
                f"{unit}, such as the only one with an event, there would be no estimate, so nothing shows how it "
                f"varies between {unit}s."
            )
        if tested.is_grouped and (df := measures["error"].variances(tested)[-1].df) < _FEW_DF:
            yield (
                f"The {tested.n_units:,} groups are worth about {df + 1:.0f} of equal size, so the intervals are wide. "
                "To judge one group for its own sake, evaluate its rows alone."
            )

    def _skew_notes(self) -> Iterator[str]:
        skewed = [str(name) for name, found in self._measures.items() if found["error"].skew]
        if skewed:
            whose = "The errors" if len(skewed) == len(self.table) else f"The errors of {'; '.join(skewed)}"
            advice = (
                "" if self._trial.family.words.is_ratio else " A transformed response, such as its logarithm, may help."
            )
            yield (
                f"{whose} are too skewed or heavy-tailed for a reliable interval. Its upper end is raised by Hall's "
                f"correction, and may still be too low.{advice}"
            )

    def summary(self) -> Summary:
        """Report each model's measures, their paired differences, and which differences are clear at the 5% level.

        Returns
        -------
        Summary
            Print it, or convert it to HTML, LaTeX or CSV.
        """
        trial = self._trial
        family = trial.family
        tested = next(iter(trial.tested.values()))
        facts = Table.of_facts(
            [("Dep. Variable", family.response), ("Rows tested", len(np.unique(tested.row)))],
            [("Scheme", trial.scheme), ("Error", family.words.error)],
        )
        shown = self.table.drop(columns=_DETAILS, errors="ignore").rename(columns=_HEADINGS | _LIMITS)
        tables = [facts, Table.of_frame(shown.map(family.shown, na_action="ignore")), self._measures_table()]
        notes = [*self._extrapolation, *trial.caveats, self._interval_note(tested)]
        notes += [*self._unit_notes(), *self._skew_notes()]
        if len(self.table) > 1:
            tables.append(self._differences_table())
            notes = [*self._verdict(), *notes]
        notes += family.validation_notes(trial.tested)
        return Summary(self._title(), [*tables, *self._more_tables()], notes)


def standing(level: list[str], beaten: list[str]) -> str:
    text = f" Clearly worse: {'; '.join(beaten)}." if beaten else ""
    return f"{text} No clear difference from: {'; '.join(level)}." if level else text


def differences(measures: Mapping[str, Mapping[str, Measure]], model: str, tested: Tested[Any]) -> pd.DataFrame:
    """`model` minus each other model, in every measure."""
    pairs = [(name, key) for name in measures if name != model for key in measures[model]]
    rows = [paired(measures[model][key], measures[name][key], tested, ALPHA) for name, key in pairs]
    index = pd.MultiIndex.from_arrays(
        [[name for name, _ in pairs], [key for _, key in pairs]], names=["baseline", "measure"]
    )
    return pd.DataFrame(rows, index, COLUMNS, dtype=float)


def sides(on_one_loss: pd.DataFrame) -> tuple[list[str], list[str], list[str]]:
    """The others that are clearly better, those that cannot be told apart, and those that are clearly worse."""
    clear = on_one_loss["pvalue"] < ALPHA
    worse = on_one_loss["difference"] < 0
    better, level, beaten = (
        list(map(str, on_one_loss.index[rows])) for rows in (clear & ~worse, ~clear, clear & worse)
    )
    return better, level, beaten
