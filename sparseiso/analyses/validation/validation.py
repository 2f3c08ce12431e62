"""Reports on held-out predictions: cross-validation, and an outside cohort."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from sparseiso.analyses.baselines.baselines import COVARIATES_ONLY
from sparseiso.analyses.risk_groups.result import (
    SCORE,
    Followed,
    Provenance,
    RiskGroups,
    chosen_groups,
    levels,
    quantile_cuts,
    risk_groups,
)
from sparseiso.analyses.validation.gains import gains, gains_plot
from sparseiso.analyses.validation.plots import DIAGNOSTICS, confusion, diagnostic
from sparseiso.analyses.validation.scores import Scores, Trial, sides, standing
from sparseiso.analyses.validation.subgroups import Whence, by_subgroup
from sparseiso.core.arguments import number_between, one_of, whole_number
from sparseiso.core.errors import InputError
from sparseiso.families.abilities import Labelled, Risks, SeveralClasses, Survival, require
from sparseiso.model.drift import drift_table, large_shift
from sparseiso.report.tables import Chart, Summary, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Diagnostic = Literal["residuals", "roc", "calibration", "confusion"]
MODEL = "this model"
_MOST_DRIFTS = 30
_HEADLINES = {
    "concordance": "concordance",
    "auc": "area under the ROC curve",
    "rsquared": "R-squared",
    "deviance_explained": "share of deviance explained",
}
_NOTABLE = 0.02  # a smaller error in the total is not worth a note, however sure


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
    drift : DataFrame or None
        After ``evaluate``, a row for each column that the model reads: ``psi``, the population stability index over
        its training deciles or levels; ``outside``, the share of rows beyond its training range or at a new level;
        and ``missing``.

    See Also
    --------
    sparseiso.SparseIsoResults.cross_validate : Validate on the training data.
    sparseiso.SparseIsoResults.evaluate : Validate on an outside cohort.
    """

    def __init__(self, trial: Trial, whence: Whence, drift: pd.DataFrame | None = None, n_trained: int = 0) -> None:
        super().__init__(trial)
        index = whence.index[whence.places]
        self._whence = whence
        self.drift = drift
        self._large_shift = large_shift(len(whence.index), n_trained) if n_trained else 0.0
        self._tested = trial.tested[MODEL]
        self.measures = self.table.loc[MODEL]
        self.baselines = self.table.drop(MODEL)
        self.error = float(self.measures["error"])
        if isinstance(trial.family, SeveralClasses):
            means = pd.DataFrame(self._tested.forecast.chances).groupby(self._tested.row).mean().idxmax(axis=1)
        else:
            means = pd.Series(self._tested.predicted).groupby(self._tested.row).mean()
        self.predictions = trial.family.in_units(means.reindex(range(len(index))).set_axis(index))

    @property
    def confusion(self) -> pd.DataFrame:
        """For classes or ordered levels, the number of tested rows by observed and predicted label."""
        return confusion(require(self._trial.family, Labelled, "confusion"), self._tested)

    def _more_tables(self) -> Iterator[Table]:
        if isinstance(self._trial.family, SeveralClasses):
            yield Table.of_frame(self.confusion, "Rows by observed class, down, and predicted class, across")
        limit = self._large_shift
        if self.drift is not None and len(moved := self.drift[self.drift["psi"] > limit].nlargest(10, "psi")):
            yield drift_table(moved, f"Columns that differ from training, by a stability index over {limit}")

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

    def by(self, column: Any) -> pd.DataFrame:
        """Give the model's measures in each subgroup of the tested rows, with 95% intervals.

        Parameters
        ----------
        column : str, array or Series
            A column of the table that was validated on, or a value for each of its rows. A number with over ten
            values is cut at its quartiles.

        Returns
        -------
        DataFrame
            A row a subgroup: ``rows``; ``error`` with ``ci_lower`` and ``ci_upper``; and each other measure with its
            own ends, as in ``auc_lower``. A measure that a subgroup's rows cannot give is NaN.

        Raises
        ------
        InputError
            If there is no such column, or it has over 200 levels.

        Examples
        --------
        >>> import sparseiso as si
        >>> fit = si.sparse_isoreg("mpg ~ weight", si.datasets.load("auto"), smooth=True)
        >>> fit.cross_validate(cv=2).by("origin")["rows"].tolist()
        [245, 68, 79]
        """
        names = list(self._measures[MODEL])
        return by_subgroup(self._trial.family, self._tested, self._whence.subgroups(column), names)

    def gains(self, n_groups: int = 10) -> pd.DataFrame:
        """Tabulate what was observed in groups of the tested rows, from the highest predictions down.

        The groups have about equal weight, and equal predictions share one. With an exposure the rows are ranked by
        their rates, and weigh by their exposures. For survival, the outcome is the event by the validation's ``time``,
        allowing for censoring.

        Parameters
        ----------
        n_groups : int, default 10
            How many groups to aim for.

        Returns
        -------
        DataFrame
            A row a group: its ``rows`` and its ``share`` of the weight; its mean ``predicted`` and ``observed``;
            ``lift``, which is that over the mean of all; and ``captured``, the share of the observed total in this
            group and those above it. The last two are NaN if a group's mean is negative.

        Raises
        ------
        InputError
            If the response has several classes, or is survival with no ``time``.
        """
        return gains(self._trial.family, self._tested, whole_number("n_groups", n_groups, 1, 1000))

    def _net_benefit(self, family: Risks, thresholds: object) -> pd.DataFrame:
        if not family.gives_risks(self._tested):
            raise InputError(
                "Net benefit needs predicted risks, but this fit gives only a risk score. Use sparse_isoreg without "
                "precondition."
            )
        table = super()._net_benefit(family, thresholds).rename(columns={MODEL: "model"})
        return table[list(dict.fromkeys(["model", "all", "none", *table]))]

    def plot(
        self, ax: "Axes | None" = None, *, kind: Literal["errors", "decision", "gains"] | Diagnostic = "errors"
    ) -> "Axes":
        """Plot the error beside the baselines', or a diagnostic of the held-out predictions.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        kind : {"errors", "residuals", "roc", "calibration", "decision", "gains", "confusion"}, default "errors"
            For survival "roc", "calibration", "decision" and "gains" need a validation made with ``time=``.
            "calibration" has grouped points, and the isotonic curve with a pointwise 95% bootstrap band; it takes
            each row once, from the first repeat. "decision" draws `net_benefit`, and "gains" draws `gains`.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Raises
        ------
        InputError
            If `kind` does not suit the response.
        """
        if one_of("kind", kind, ("errors", *DIAGNOSTICS, "decision", "gains")) == "errors":
            return super().plot(ax)
        if kind == "decision":
            return self._decision_plot("model", ax)
        if kind == "gains":
            return gains_plot(self.gains(), ax)
        return diagnostic(kind, self._trial.family, self._tested, ax, held_out=True)

    def kaplan_meier(self, n_groups: int | None = None, *, cuts: float | Sequence[float] | None = None) -> RiskGroups:
        """Give the survival curves of the tested rows in risk groups, with a log-rank test.

        Each row counts once, from the first repeat. Unless `cuts` is given the groups are of about equal size, and
        out-of-fold rows are cut within their fold. The test of out-of-fold rows is approximate. With competing
        risks the curves and the test are of cumulative incidence.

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
        tested = self._tested.first_predictions
        times = require(self._trial.family, Survival, "kaplan_meier").follow_up(tested.outcome)
        risk = pd.Series(tested.predicted, self.predictions.index[tested.row])
        outside: Provenance = "training rows" if self._trial.has_fitted_rows else "new rows"
        provenance = outside if tested.is_outside else "out-of-fold rows"
        rows = Followed(risk, times, tested.w, tested.unit, provenance, tested.inflation)
        if cuts is not None:
            return chosen_groups(rows, cuts, n_groups, SCORE)
        if tested.is_outside:
            quantiles = quantile_cuts(risk.to_numpy(), n_groups)
            return risk_groups(rows, quantiles, "The cuts are quantiles of the tested rows' scores.")
        # The folds' scores are not on one scale, so each row is placed among those of its own fold.
        by_fold = risk.groupby(tested.fold)
        place = (by_fold.rank() - 0.5) / by_fold.transform("size").to_numpy()
        how_cut = "Each row counts once, as first predicted, and is cut at quantiles of the scores in its fold."
        return risk_groups(replace(rows, risk=place), levels(n_groups), how_cut)

    def _in_document(self) -> Sequence[Summary | Table | Chart]:
        family, parts = self._trial.family, [self.summary()]
        rows = "the new data" if self._tested.is_outside else "held-out rows"
        captions: dict[Any, str] = {"calibration": "Calibration", "roc": "The ROC curve"}
        captions |= {"confusion": "Observed and predicted classes"} if isinstance(family, SeveralClasses) else {}
        captions |= {"decision": "The decision curve"} if isinstance(family, Risks) else {}
        charts = [Chart(f"{text}, on {rows}.", partial(self.plot, kind=kind)) for kind, text in captions.items()]
        tables = []
        with suppress(InputError):
            table = self.gains().dropna(axis=1, how="all").drop(columns="share")
            tables.append(Table.of_frame(table, "Gains, from the highest predictions down", "group"))
            charts.append(Chart(f"Cumulative gains, on {rows}.", partial(self.plot, kind="gains")))
        if isinstance(family, Survival):
            charts.append(Chart(f"Risk groups, on {rows}.", lambda: self.kaplan_meier().plot()))
        if self.drift is not None and len(self.drift):
            most = self.drift.sort_values("psi", ascending=False)[:_MOST_DRIFTS]
            title = f"Drift from the training rows. With these rows, an index over {self._large_shift} is a large shift"
            tables.append(drift_table(most, title))
        return [*parts, *charts, *tables]

    def _finding(self) -> str:
        """One sentence: how well it predicts, beside a constant."""
        key = next((key for key in _HEADLINES if key in self.measures and pd.notna(self.measures[key])), "error")
        name = _HEADLINES.get(key) or f"error ({self._trial.family.words.error})"
        value, (low, high) = self.measures[key], self.conf_int(measure=key)
        constant = self.baselines["error"].get("constant") if key == "error" else None
        beside = "" if constant is None else f", where a constant has {constant:.3g}"
        where = "In cross-validation"
        if self._tested.is_outside:
            where = f"On the {len(self.predictions):,} rows of the new data"
        better = sides(self._on_deciding_measure())[0]
        beaten = f", and a baseline ({better[0]}) predicts clearly better" if better else ""
        return f"{where}, its {name} is {value:.3g} (95% interval {low:.3g} to {high:.3g}){beside}{beaten}."

    def _title(self) -> str:
        return "Evaluation on New Data" if self._tested.is_outside else "Cross-Validation"

    def _chosen_subject(self) -> str:
        return MODEL

    def _verdict(self) -> Iterator[str]:
        better, level, beaten = sides(self._on_deciding_measure())
        has_rivals = not set(self.baselines.index) <= {"constant", COVARIATES_ONLY}
        yield _against_baselines(self._deciding_name, better, level, beaten, has_rivals)
        if COVARIATES_ONLY in beaten:
            yield "The predictors add to the covariates."
        elif COVARIATES_ONLY in self.table.index:
            yield "These rows do not show that the predictors add to the covariates."
        if better and self._trial.is_exact:
            yield "An exact fit often overfits. smooth=True usually predicts better."
        if not has_rivals:
            yield "No other model of the predictors was compared, so a simpler one may do as well."
        yield from self._about_the_total()

    def _about_the_total(self) -> Iterator[str]:
        if "observed_expected" not in self.measures:
            return
        ratio = self.measures["observed_expected"]
        low, high = self.conf_int(measure="observed_expected")
        if (low > 1 or high < 1) and abs(ratio - 1) > _NOTABLE:
            yield (
                f"The predictions are too {'low' if ratio > 1 else 'high'}: they add up to {1 / ratio:.3g} times what "
                f"was observed. Observed / expected is {ratio:.3g}, with a 95% interval of {low:.3g} to {high:.3g}."
            )


def _against_baselines(measure: str, better: list[str], level: list[str], beaten: list[str], has_rivals: bool) -> str:
    if better:
        return f"A baseline wins. The {measure} is clearly lower for: {'; '.join(better)}."
    if not beaten:
        return f"This model's {measure} is not clearly different from that of any baseline: {'; '.join(level)}."
    if has_rivals and not level:
        return f"This model beats every baseline. Its {measure} is clearly lower than for: {'; '.join(beaten)}."
    return f"This model's {measure} is clearly lower than for: {'; '.join(beaten)}.{standing(level, [])}"
