"""Reports on held-out predictions: cross-validation, and an outside cohort."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sparseiso.core.arguments import number_between, one_of
from sparseiso.display import plots
from sparseiso.display.tables import Report, Summary, Table, cell
from sparseiso.families.base import Family
from sparseiso.measures.tested import Tested

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MODEL = "this model"
_HEADINGS = {
    "rsquared": "R-squared",
    "sensitivity": "sens.",
    "specificity": "spec.",
    "auc": "AUC",
    "brier": "Brier",
    "log_loss": "log loss",
    "mean_absolute_error": "mean abs. error",
    "deviance_explained": "deviance explained",
}


@dataclass(frozen=True)
class Trial:
    """Several models' predictions of the same rows, and how those came about."""

    family: Family[Any]
    tested: Mapping[str, Tested[Any]]
    scheme: str
    grouped: bool
    caveats: Sequence[str]


class Scores(Report):
    """Several models' predictions of the same held-out rows.

    Attributes
    ----------
    table : DataFrame
        A row a model: ``error`` and its 95% interval; ``rsquared`` for a numeric response; and ``sensitivity``,
        ``specificity``, ``auc`` and ``brier`` for a binary one; ``concordance`` for survival.
    """

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._measures = {name: trial.family.measures(tested) for name, tested in trial.tested.items()}
        values = [{key: measure.value for key, measure in found.items()} for found in self._measures.values()]
        self.table = pd.DataFrame(values, index=list(trial.tested))
        low, high = zip(*(self._measures[name]["error"].interval(trial.tested[name], 0.05) for name in trial.tested))
        self.table.insert(1, "ci_lower", low)
        self.table.insert(2, "ci_upper", high)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Each model's error, with its interval."""
        return plots.intervals(self.table, f"error ({self._trial.family.words.error})", ax)

    def _title(self) -> str:
        return "Comparison of Methods"

    def _verdict(self) -> Iterator[str]:
        errors = self.table["error"]
        best = errors.idxmin()
        close = [name for name in errors.index if name != best and errors[name] <= self.table.loc[best, "ci_upper"]]
        within = f" Within its interval: {'; '.join(close)}." if close else ""
        yield f"The least error is that of {best}, {cell(errors[best])}.{within}"

    def _interval_note(self, tested: Tested[Any]) -> str:
        units = "groups" if self._trial.grouped else "rows"
        note = f"Intervals are {self._trial.family.words.interval}'s, from the spread between {units}"
        if tested.is_outside:
            return f"{note}."
        return f"{note}, widened by Nadeau and Bengio's correction for overlapping training sets. They are approximate."

    def _skew_notes(self) -> Iterator[str]:
        skewed = [str(name) for name, found in self._measures.items() if found["error"].skew]
        if skewed:
            whose = "The errors" if len(skewed) == len(self.table) else f"The errors of {'; '.join(skewed)}"
            yield (
                f"{whose} are too skewed or heavy-tailed for a reliable interval. Its upper end is raised by Hall's "
                "correction, and may still be too low. A transformed response, such as its logarithm, may help."
            )

    def summary(self) -> Summary:
        """The table, how it was made, and who wins."""
        trial = self._trial
        family = trial.family
        tested = next(iter(trial.tested.values()))
        facts = Table.of_facts(
            [("Dep. Variable", family.response), ("Rows tested", len(np.unique(tested.row)))],
            [("Scheme", trial.scheme), ("Error", family.words.error)],
        )
        shown = self.table.rename(columns=_HEADINGS | {"ci_lower": "[0.025", "ci_upper": "0.975]"})
        shown = shown.map(family.shown, na_action="ignore")
        notes = [*self._verdict(), *trial.caveats, self._interval_note(tested), *self._skew_notes()]
        notes += family.validation_notes(trial.tested)
        return Summary(self._title(), [facts, Table.of_frame(shown)], notes)


class Validation(Scores):
    """Returned by ``cross_validate`` and ``evaluate``.

    Attributes
    ----------
    error : float
        The share misclassified, or the mean squared error.
    measures : Series
        The model's row of `table`.
    baselines : DataFrame
        The other rows of `table`: simple models, given the same rows.
    predictions : Series
        Held-out predictions on the user's index, averaged over the folds that tested a row.
    """

    def __init__(self, trial: Trial, index: pd.Index) -> None:
        super().__init__(trial)
        self._tested = trial.tested[MODEL]
        self.measures = self.table.loc[MODEL]
        self.baselines = self.table.drop(MODEL)
        self.error = float(self.measures["error"])
        means = pd.Series(self._tested.predicted).groupby(self._tested.row).mean().reindex(range(len(index)))
        self.predictions = trial.family.in_units(means.set_axis(index))

    def conf_int(self, alpha: float = 0.05) -> tuple[float, float]:
        """A confidence interval for `error`. The summary states its method."""
        return self._measures[MODEL]["error"].interval(self._tested, number_between("alpha", alpha, 0, 1))

    def plot(self, ax: "Axes | None" = None, *, kind: str = "errors") -> "Axes":
        """The "errors" beside the baselines', or the held-out "residuals", "roc" curve or "calibration"."""
        if one_of("kind", kind, ("errors", *plots.DIAGNOSTICS)) == "errors":
            return super().plot(ax)
        return plots.diagnostic(kind, self._trial.family, self._tested, ax, held_out=True)

    def _title(self) -> str:
        return "Evaluation on New Data" if self._tested.is_outside else "Cross-Validation"

    def _verdict(self) -> Iterator[str]:
        if self.baselines.empty:
            return
        errors = self.baselines["error"].sort_values(kind="stable")
        equal = np.isclose(errors, self.error, rtol=1e-9, atol=0)
        winners = errors[(errors < self.error) & ~equal]
        if len(winners):
            better = "; ".join(f"{name} ({cell(value)})" for name, value in winners.items())
            doubt = " The difference is within this model's interval." * bool(
                errors.iloc[0] >= self.measures["ci_lower"]
            )
            yield f"A baseline wins. This model's error is {cell(self.error)}; lower are: {better}.{doubt}"
        elif equal.any():
            yield f"No baseline has a lower error, but {errors.index[equal][0]} has the same."
        else:
            doubt = " That is within this model's interval." * bool(errors.iloc[0] <= self.measures["ci_upper"])
            yield f"No baseline wins. The nearest is {errors.index[0]}, at {cell(errors.iloc[0])}.{doubt}"
