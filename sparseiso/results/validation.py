"""Reports on held-out predictions: cross-validation, and an outside cohort."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from sparseiso.baselines.baselines import COVARIATES_ONLY
from sparseiso.core.arguments import number_between, one_of
from sparseiso.core.errors import InputError, SparseIsoWarning, warn
from sparseiso.families.abilities import Risks, Survival, require
from sparseiso.families.base import Family
from sparseiso.metrics.tested import Tested
from sparseiso.results.cuts import SCORE, levels
from sparseiso.results.decision import net_benefit
from sparseiso.results.differences import ALPHA, differences, sides
from sparseiso.results.display import plots
from sparseiso.results.display.decision import decision_curves
from sparseiso.results.display.diagnostics import DIAGNOSTICS, diagnostic, first_predictions
from sparseiso.results.display.tables import Report, Summary, Table, cell, p_value
from sparseiso.results.survival import Followed, RiskGroups, chosen_groups, risk_groups

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Diagnostic = Literal["residuals", "roc", "calibration"]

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
    "calibration_slope": "calibration slope",
    "calibration_intercept": "calibration intercept",
    "observed_expected": "observed / expected",
}
_DETAILS = ["log_loss", "calibration_slope", "calibration_intercept", "observed_expected"]  # shown for one model only
_FEW_DF = 5  # below this, Student's quantile is a third or more above the normal one
_LIMITS = {"ci_lower": "[0.025", "ci_upper": "0.975]"}


@dataclass(frozen=True)
class Trial:
    """Several models' predictions of the same rows, and how those came about."""

    family: Family[Any]
    tested: Mapping[str, Tested[Any]]
    scheme: str
    grouped: bool
    caveats: Sequence[str]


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

    Examples
    --------
    >>> import sparseiso as si
    >>> auto = si.datasets.load("auto")
    >>> scores = si.compare("mpg ~ weight + year", auto, s=1, methods=["ipir-smooth"], cv=2)
    >>> list(scores.table)[:3]
    ['error', 'ci_lower', 'ci_upper']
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

        Examples
        --------
        >>> import sparseiso as si
        >>> auto = si.datasets.load("auto")
        >>> fit = si.sparse_isoreg("I(mpg > 25) ~ weight", auto[::2], smooth=True)
        >>> list(fit.evaluate(auto[1::2]).net_benefit([0.1, 0.2]))[:3]
        ['model', 'all', 'none']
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

        Examples
        --------
        >>> import sparseiso as si
        >>> auto = si.datasets.load("auto")
        >>> ax = si.compare("mpg ~ weight + year", auto, s=1, methods=["ipir-smooth"], cv=2).plot()
        """
        if one_of("kind", kind, ("errors", "decision")) == "decision":
            return self._decision_plot(self._subject, ax)
        return plots.intervals(self.table, f"error ({self._trial.family.words.error})", ax)

    def _title(self) -> str:
        return "Comparison of Methods"

    def _verdict(self) -> Iterator[str]:
        _, level, beaten = sides(self._on_deciding_measure())
        value = cell(self.table.loc[self._subject, self._deciding])
        yield f"The least {self._deciding_name} is that of {self._subject}, {value}.{_standing(level, beaten)}"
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

        Examples
        --------
        >>> import sparseiso as si
        >>> auto = si.datasets.load("auto")
        >>> fit = si.sparse_isoreg("mpg ~ weight + year", auto, s=1, smooth=True)
        >>> fit.cross_validate(cv=2).summary().title
        'Cross-Validation'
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
        return Summary(self._title(), tables, notes)


class Validation(Scores):
    """A model's error on held-out rows beside simple baselines', as returned by ``cross_validate`` and ``evaluate``.

    Attributes
    ----------
    error : float
        The family's error, such as the share misclassified or the mean squared error. The summary names it.
    table : DataFrame
        A row a model: ``error`` and its 95% interval, and the family's other measures.
    measures : Series
        The model's row of `table`.
    baselines : DataFrame
        The other rows of `table`: simple models, given the same rows.
    differences : DataFrame
        Indexed by (baseline, measure): this model minus the baseline, paired by row, with ``difference``, ``ci_lower``,
        ``ci_upper`` and ``pvalue``.
    predictions : Series
        Held-out predictions on the data's index, averaged over the folds that tested a row.

    See Also
    --------
    sparseiso.SparseIsoResults.cross_validate : Validate on the training data.
    sparseiso.SparseIsoResults.evaluate : Validate on an outside cohort.

    Examples
    --------
    >>> import sparseiso as si
    >>> auto = si.datasets.load("auto")
    >>> fit = si.sparse_isoreg("mpg ~ weight + year", auto, s=1, smooth=True)
    >>> list(fit.cross_validate(cv=2).table.index[:2])
    ['this model', 'constant']
    """

    def __init__(self, trial: Trial, index: pd.Index) -> None:
        super().__init__(trial)
        self._tested = trial.tested[MODEL]
        self.measures = self.table.loc[MODEL]
        self.baselines = self.table.drop(MODEL)
        self.error = float(self.measures["error"])
        means = pd.Series(self._tested.predicted).groupby(self._tested.row).mean().reindex(range(len(index)))
        self.predictions = trial.family.in_units(means.set_axis(index))

    def conf_int(self, alpha: float = 0.05, measure: str = "error") -> tuple[float, float]:
        """Give a confidence interval for one of the model's measures.

        After cross-validation it is approximate, and widened by Nadeau and Bengio's correction for overlapping training
        sets.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the interval's level.
        measure : str, default "error"
            A measure in `measures`, such as "auc" or "rsquared".

        Returns
        -------
        tuple of float
            The lower and the upper limit.

        Raises
        ------
        InputError
            If this response has no such measure, or `alpha` is not between 0 and 1.

        Examples
        --------
        >>> import sparseiso as si
        >>> auto = si.datasets.load("auto")
        >>> fit = si.sparse_isoreg("mpg ~ weight + year", auto, s=1, smooth=True)
        >>> validation = fit.cross_validate(cv=2)
        >>> low, high = validation.conf_int()
        >>> bool(low < validation.error < high)
        True
        """
        found = self._measures[MODEL]
        return found[one_of("measure", measure, list(found))].interval(
            self._tested, number_between("alpha", alpha, 0, 1)
        )

    def _net_benefit(self, family: Risks, thresholds: object) -> pd.DataFrame:
        if not family.gives_risks(self._tested):
            raise InputError(
                "Net benefit needs predicted risks, but this fit gives only a risk score. Use sparse_isoreg without "
                "precondition."
            )
        table = super()._net_benefit(family, thresholds).rename(columns={MODEL: "model"})
        return table[list(dict.fromkeys(["model", "all", "none", *table]))]

    def plot(self, ax: "Axes | None" = None, *, kind: Literal["errors", "decision"] | Diagnostic = "errors") -> "Axes":
        """Plot the error beside the baselines', or a diagnostic of the held-out predictions.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        kind : {"errors", "residuals", "roc", "calibration", "decision"}, default "errors"
            For survival the last three need a validation made with ``time=``. "calibration" has grouped points, and
            the isotonic curve with a pointwise 95% bootstrap band; it takes each row once, from the first repeat.
            "decision" draws `net_benefit`.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Raises
        ------
        InputError
            If `kind` does not suit the response.

        Examples
        --------
        >>> import sparseiso as si
        >>> auto = si.datasets.load("auto")
        >>> fit = si.sparse_isoreg("mpg ~ weight + year", auto, s=1, smooth=True)
        >>> ax = fit.cross_validate(cv=2).plot(kind="residuals")
        """
        if one_of("kind", kind, ("errors", *DIAGNOSTICS, "decision")) == "errors":
            return super().plot(ax)
        if kind == "decision":
            return self._decision_plot("model", ax)
        return diagnostic(kind, self._trial.family, self._tested, ax, held_out=True)

    def kaplan_meier(self, n_groups: int | None = None, *, cuts: float | Sequence[float] | None = None) -> RiskGroups:
        """Give the survival curves of the tested rows in risk groups, with a log-rank test.

        Each row counts once, from the first repeat. Unless `cuts` is given the groups are of about equal size, and
        out-of-fold rows are cut within their fold. The test of out-of-fold rows is approximate.

        Parameters
        ----------
        n_groups : int, optional
            The number of risk groups, from 2 to 6. By default 2, unless `cuts` is given.
        cuts : float or sequence of float, optional
            Up to five increasing cut points, on the scale of `predictions`. A row on a cut is in the lower group. To
            cut at a score card's points, use the card's own ``kaplan_meier``.

        Returns
        -------
        RiskGroups
            With ``table``, ``pvalue`` and ``plot()``.

        Raises
        ------
        InputError
            If the response is not a survival time, or `cuts` leaves a group empty or comes with `n_groups`.

        See Also
        --------
        sparseiso.SparseIsoResults.kaplan_meier : Groups that are cut on the training rows.

        Examples
        --------
        >>> import sparseiso as si
        >>> patients = si.datasets.load("gbsg2")
        >>> fit = si.sparse_isoreg("Surv(time, event) ~ nodes", patients[:300])
        >>> fit.evaluate(patients[300:]).kaplan_meier().pvalue < 0.05
        True
        """
        tested = first_predictions(self._tested)
        time, event = require(self._trial.family, Survival, "kaplan_meier").times(tested.outcome)
        risk = pd.Series(tested.predicted, self.predictions.index[tested.row])
        rows = Followed(
            risk, time, event, tested.w, tested.unit, "new rows" if tested.is_outside else "out-of-fold rows"
        )
        if cuts is not None:
            return chosen_groups(rows, cuts, n_groups, SCORE)
        if tested.is_outside:
            quantiles = np.quantile(risk, levels(n_groups))
            return risk_groups(rows, quantiles, "The cuts are quantiles of the tested rows' scores.")
        # The folds' scores are not on one scale, so each row is placed among those of its own fold.
        by_fold = risk.groupby(tested.fold)
        place = (by_fold.rank() - 0.5) / by_fold.transform("size").to_numpy()
        how_cut = "Each row counts once, as first predicted, and is cut at quantiles of the scores in its fold."
        return risk_groups(replace(rows, risk=place), levels(n_groups), how_cut)

    def _title(self) -> str:
        return "Evaluation on New Data" if self._tested.is_outside else "Cross-Validation"

    def _chosen_subject(self) -> str:
        return MODEL

    def _verdict(self) -> Iterator[str]:
        better, level, beaten = sides(self._on_deciding_measure())
        yield _against_baselines(self._deciding_name, better, level, beaten)
        if COVARIATES_ONLY in beaten:
            yield "The predictors add to the covariates."
        elif COVARIATES_ONLY in self.table.index:
            yield "These rows do not show that the predictors add to the covariates."


def _against_baselines(measure: str, better: list[str], level: list[str], beaten: list[str]) -> str:
    if better:
        return f"A baseline wins. The {measure} is clearly lower for: {'; '.join(better)}."
    if not beaten:
        return f"This model's {measure} is not clearly different from that of any baseline."
    if not level:
        return f"This model beats every baseline: its {measure} is clearly lower."
    return f"This model's {measure} is clearly lower than for: {'; '.join(beaten)}.{_standing(level, [])}"


def _standing(level: list[str], beaten: list[str]) -> str:
    text = f" Clearly worse: {'; '.join(beaten)}." if beaten else ""
    return f"{text} No clear difference from: {'; '.join(level)}." if level else text
