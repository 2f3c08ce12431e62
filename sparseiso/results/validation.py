"""Reports on held-out predictions: cross-validation, and an outside cohort."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sparseiso.core.arguments import number_between, one_of
from sparseiso.core.errors import InputError
from sparseiso.display import plots
from sparseiso.display.tables import Report, Summary, Table, cell
from sparseiso.formula.aligned import read_weights
from sparseiso.formula.frame import Frame
from sparseiso.formula.terms import Response
from sparseiso.inference import measures
from sparseiso.inference.resample import HeldOut, cross_predict
from sparseiso.results.training import Training, with_groups
from sparseiso.rivals.baselines import baselines
from sparseiso.sample.folds import Fold, is_count, make_folds
from sparseiso.sample.sample import Sample

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MODEL = "this model"
_HEADINGS = {"rsquared": "R-squared", "sensitivity": "sens.", "specificity": "spec.", "auc": "AUC", "brier": "Brier"}


class Scores(Report):
    """Several models' predictions of the same held-out rows.

    Attributes
    ----------
    table : DataFrame
        A row a model: ``error`` and its 95% interval; ``rsquared`` for a numeric response; and ``sensitivity``,
        ``specificity``, ``auc`` and ``brier`` for a binary one; ``concordance`` for survival.
    """

    def __init__(
        self, response: Response, sample: Sample, held: Mapping[str, HeldOut], scheme: str, caveats: Sequence[str] = ()
    ) -> None:
        self._response, self._sample, self._held = response, sample.without_predictors(), dict(held)
        self._scheme, self._caveats = scheme, caveats
        self.table = pd.DataFrame([measures.measures(sample, part) for part in held.values()], index=list(held))
        low, high = zip(*(measures.error(sample, part).interval(0.05) for part in held.values()))
        self.table.insert(1, "ci_lower", low)
        self.table.insert(2, "ci_upper", high)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Each model's error, with its interval."""
        return plots.intervals(self.table, f"error ({error_name(self._sample)})", ax)

    def _title(self) -> str:
        return "Comparison of Methods"

    def _verdict(self) -> Iterator[str]:
        errors = self.table["error"]
        best = errors.idxmin()
        close = [name for name in errors.index if name != best and errors[name] <= self.table.loc[best, "ci_upper"]]
        within = f" Within its interval: {'; '.join(close)}." if close else ""
        yield f"The least error is that of {best}, {cell(errors[best])}.{within}"

    def _class_notes(self) -> Iterator[str]:
        if self._response.classes is None:
            return
        tested = self._sample.y[next(iter(self._held.values())).rows]
        if np.ptp(tested) == 0:
            yield f"Every tested row is of class {self._response.classes[int(tested[0])]}. Check the labels."
        elif "constant" in self.table.index and self.table.loc["constant", "auc"] < 0.45:
            yield (
                "AUC pools the folds, which biases it downwards when each tests few rows of a class: a constant should "
                "score 0.5. Use fewer folds."
            )

    def _margin_notes(self) -> Iterator[str]:
        for name, held in self._held.items():
            if held.margins is None:
                continue
            if np.isnan(held.margins).any():
                yield f"{name} gives only labels, so it has no AUC and no Brier score."
            else:
                yield f"{name} gives no probabilities, so its AUC is from its margins and it has no Brier score."

    def _skew_notes(self) -> Iterator[str]:
        skewed = [str(name) for name, held in self._held.items() if measures.error(self._sample, held).skew]
        if skewed:
            whose = "The errors" if len(skewed) == len(self._held) else f"The errors of {'; '.join(skewed)}"
            yield (
                f"{whose} are too skewed or heavy-tailed for a reliable interval. Its upper end is raised by Hall's "
                "correction, and may still be too low. A transformed response, such as its logarithm, may help."
            )

    def summary(self) -> Summary:
        """The table, how it was made, and who wins."""
        sample, held = self._sample, next(iter(self._held.values()))
        facts = Table.of_facts(
            [("Dep. Variable", self._response.name), ("Rows tested", len(np.unique(held.rows)))],
            [("Scheme", self._scheme), ("Error", error_name(sample))],
        )
        shown = self.table.rename(columns=_HEADINGS | {"ci_lower": "[0.025", "ci_upper": "0.975]"})
        shown = shown.map(lambda value: f"{value:.3f}" if sample.binary and value == value else value)
        notes = [*self._verdict(), *self._caveats, *self._class_notes(), *self._margin_notes()]
        notes += [_interval_note(sample, held), *self._skew_notes()]
        if self._response.classes is not None:
            notes.append(f"The positive class is {self._response.classes[1]}, called at a probability of 0.5.")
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

    def __init__(self, index: pd.Index, *arguments: Any) -> None:
        super().__init__(*arguments)
        held = self._held[MODEL]
        self.measures, self.baselines = self.table.loc[MODEL], self.table.drop(MODEL)
        self.error = float(self.measures["error"])
        means = pd.Series(held.predicted).groupby(held.rows).mean().reindex(range(len(index)))
        self.predictions = self._response.in_units(means.set_axis(index))

    def conf_int(self, alpha: float = 0.05) -> tuple[float, float]:
        """A confidence interval for `error`. The summary states its method."""
        return measures.error(self._sample, self._held[MODEL]).interval(number_between("alpha", alpha, 0, 1))

    def plot(self, ax: "Axes | None" = None, *, kind: str = "errors") -> "Axes":
        """The "errors" beside the baselines', or the held-out "residuals", "roc" curve or "calibration"."""
        if one_of("kind", kind, ("errors", *plots.DIAGNOSTICS)) == "errors":
            return super().plot(ax)
        held = self._held[MODEL]
        return plots.diagnostic(kind, self._sample.take(held.rows), held.predicted, ax, held_out=True)

    def _title(self) -> str:
        return "Cross-Validation" if np.isfinite(self._held[MODEL].n_train) else "Evaluation on New Data"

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


def error_name(sample: Sample) -> str:
    if sample.event is not None:
        return "share of discordant pairs"
    return "share misclassified" if sample.binary else "mean squared"


def _interval_note(sample: Sample, held: HeldOut) -> str:
    units = "rows" if sample.groups is None else "groups"
    note = f"Intervals are {'Wilson' if sample.strata is not None else 'Student'}'s, from the spread between {units}"
    if np.isfinite(held.n_train):
        return f"{note}, widened by Nadeau and Bengio's correction for overlapping training sets. They are approximate."
    return f"{note}."


def describe_folds(sample: Sample, cv: object, repeats: int, folds: Sequence[Fold]) -> str:
    if not is_count(cv):
        source = type(cv).__name__ if hasattr(cv, "split") else "as given"
        return f"{source}, {len(folds)} splits"
    kinds = ["stratified"] * (sample.strata is not None) + ["grouped"] * (sample.groups is not None)
    return ", ".join([f"{cv}-fold", *kinds, *[f"{repeats} times"] * (repeats > 1)])


def cross_validate(training: Training, cv: object, repeats: int, groups: object) -> Validation:
    design = training.design
    sample = with_groups(design, groups)
    folds = make_folds(sample, cv, repeats, training.seed, design.sample_rows, len(design.index))
    refits = {MODEL: training.refit} | baselines(sample, training.s, training.screen, design.name_order, training.seed)
    held = cross_predict(sample, refits, folds, training.workers)
    caveats = ["Every step that looks at the response was repeated inside each fold.", *training.caveats]
    scheme = describe_folds(sample, cv, repeats, folds)
    return Validation(design.index[design.sample_rows], design.response, sample, held, scheme, caveats)


def usable_rows(
    response: Response, predicted: pd.Series, frame: Frame, weights: str | None
) -> tuple[Sample, pd.Series]:
    """The rows of newdata that have a response, a prediction and a positive weight; and those predictions."""
    y, event, w = response.values(frame), response.events(frame), read_weights(weights, frame)
    usable = ~np.isnan(y + (0 if event is None else event)) & predicted.notna().to_numpy() & (w > 0)
    if not usable.any():
        raise InputError(
            "newdata has no row with both the response and the model's predictors. Check its missing values."
        )
    sample = Sample(np.empty((len(y), 0)), y, w, response.classes is not None, None if event is None else event > 0)
    return sample.take(usable), predicted[usable]


def evaluate(
    response: Response, predicted: pd.Series, frame: Frame, weights: str | None, notes: Sequence[str] = ()
) -> Validation:
    """`predicted` is on the scale that was fitted. The fit's weights column is used if the new data has it."""
    weights = weights if weights and weights in frame else None
    sample, predicted = usable_rows(response, predicted, frame, weights)
    held = HeldOut(np.arange(sample.n), np.zeros(sample.n, int), predicted.to_numpy(), np.inf)
    caveats = list(notes)
    if weights:
        caveats.append(f"Rows are weighted by {weights}.")
    if sample.n < len(frame):
        caveats.append(f"{len(frame) - sample.n} rows were left out as incomplete or of weight 0.")
    return Validation(predicted.index, response, sample, {MODEL: held}, "outside cohort", caveats)
