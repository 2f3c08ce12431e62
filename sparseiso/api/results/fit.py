"""The result of `sparse_isoreg`."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd

from sparseiso.analyses.checks.result import Checks
from sparseiso.analyses.checks.run import check_assumptions
from sparseiso.analyses.consistency.curve import LearningCurve
from sparseiso.analyses.consistency.simulation import N_SIMULATIONS, simulate_studies, why_not_by_default
from sparseiso.analyses.consistency.theorems import BoundReport, digest
from sparseiso.analyses.effects.result import Effects
from sparseiso.analyses.effects.run import estimate_effects, missing_information
from sparseiso.analyses.intervals.conformal import Calibration, calibrate
from sparseiso.analyses.intervals.means import HalfFits, half_fits
from sparseiso.analyses.intervals.prediction import Prediction, fold_predictions, quantile_levels
from sparseiso.analyses.intervals.quantiles import QuantileTable, quantile_table
from sparseiso.analyses.permutation import PermutationTest, permuted_scores
from sparseiso.analyses.recalibration import Recalibrated
from sparseiso.analyses.resample import subsample_fits, tested_outside
from sparseiso.analyses.scorecard.run import card_maker, record_card
from sparseiso.analyses.stability import Stability
from sparseiso.analyses.training import Training, refuse_supplied_tables
from sparseiso.analyses.validation.plots import DIAGNOSTICS, diagnostic
from sparseiso.analyses.validation.validation import Diagnostic
from sparseiso.api.results.card import ScoreCard
from sparseiso.api.results.portable import PortableModel
from sparseiso.api.results.reporting import Dossier
from sparseiso.core.arguments import checks_keywords, number_between, one_of, whole_number
from sparseiso.core.errors import InputError
from sparseiso.design.frame import Frame, quoted
from sparseiso.design.names import label_index, labels
from sparseiso.design.sample import Sample
from sparseiso.estimation.fit import Fit
from sparseiso.estimation.screening import FREE
from sparseiso.estimation.solution import RULES, Rule
from sparseiso.exact.predictor import ExactPredictor
from sparseiso.export.nomogram import nomogram
from sparseiso.families.abilities import Intervals, Labelled, Survival, require
from sparseiso.families.measures.tested import THRESHOLD, Forecast
from sparseiso.model import terms
from sparseiso.model.equation import Equation
from sparseiso.model.estimator import Estimator
from sparseiso.model.evidence import Evidence, gather
from sparseiso.model.humps import humped
from sparseiso.model.labelling import fitted_effects
from sparseiso.model.model import FittedEffect, Model, Stored
from sparseiso.model.newdata import Predicted, on_new_rows, on_training_rows
from sparseiso.model.plots.fit import Picture
from sparseiso.model.plots.terms import term_panels
from sparseiso.model.record import ExactRecord, Record, SmoothRecord
from sparseiso.model.roles import Role, roles
from sparseiso.model.rules import Rules, rules
from sparseiso.model.storage import envelope
from sparseiso.model.summary import exact, proof, prose, shared, smooth
from sparseiso.report.document import Part
from sparseiso.report.tables import Chart, Summary
from sparseiso.smooth.surface import SmoothPredictor

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LINES, _MOST_POINTS = 200, 1000  # of a card: far more than anyone adds up, and still quick
_MOST_RESAMPLES = 100_000


@dataclass(frozen=True)
class Origin:
    """What a fit was made from. A saved model has none of it."""

    training: Training
    fit: Fit
    again: Callable[..., "SparseIsoResults"]  # the same call, with some arguments changed
    call: str  # as it could be typed


class SparseIsoResults(PortableModel):
    """A fitted sparse isotonic model, as returned by `sparse_isoreg` and `load`.

    It has no ``bse``, ``pvalues`` or ``conf_int``, since the usual ones are invalid after a selection: use `effects`.
    Its fit statistics are in-sample; `cross_validate` estimates the error on new data.

    See Also
    --------
    sparseiso.sparse_isoreg : Fit a model.
    sparseiso.load : Read a saved one.

    Examples
    --------
    >>> import pandas as pd, sparseiso as si
    >>> data = pd.DataFrame({"dose": [1, 2, 3, 4], "age": [50, 30, 60, 55], "y": [1, 4, 2, 5]})
    >>> fit = si.sparse_isoreg("y ~ dose + age", data, s=1)
    >>> fit.selected, fit.fittedvalues.tolist()
    (['dose'], [1.0, 3.0, 3.0, 5.0])
    """

    def __init__(self, record: Record, model: Model, origin: Origin | None) -> None:
        super().__init__(model.response, record.rows, None if origin is None else origin.training)
        self._record = record
        self._model: Model = model
        self._origin = origin
        self._default_curve: LearningCurve | None = None

    def _made_from(self, purpose: str) -> Origin:
        self._data(purpose)
        assert self._origin is not None
        return self._origin

    def __repr__(self) -> str:
        chosen = shared.signed_names(self._record.supports[0])
        return f"<SparseIsoResults: {self._model.response.name} on {chosen}; {proof.status(self._record)}>"

    @property
    def selected(self) -> list[Any]:
        """The selected predictors, in the formula's order. A column has its own label, even a number or a date."""
        return labels(self._record.selected, self._record.label_kinds)

    def _by_label(self, values: dict[str, Any], title: str) -> pd.Series:
        return pd.Series(list(values.values()), label_index(values, self._record.label_kinds), name=title)

    @property
    def directions(self) -> pd.Series:
        """``"increasing"``, ``"decreasing"`` or ``"free"`` for each selected predictor. A factor is ``"free"``."""
        best = self._record.supports[0]
        return self._by_label(dict(zip(best.terms, best.directions)), "direction")

    @property
    def objective(self) -> float:
        """The selected support's training loss: the weight misclassified, or the weighted sum of squares.

        For a smooth fit it is minus the log evidence that the response gives the support, against no predictors.
        """
        return self._record.supports[0].objective

    @property
    def lower_bound(self) -> float:
        """No set of `s` candidates has a training loss below this. NaN for a heuristic, which proves nothing."""
        return self._record.lower_bound if isinstance(self._record, ExactRecord) else np.nan

    @property
    def status(self) -> str:
        """Whether the selection is proved ``"optimal"``, stopped at its ``"time_limit"``, or is ``"heuristic"``."""
        return self._record.status

    @property
    def method(self) -> str:
        """What selected the support: ``"ipir"``, a two-stage method, or ``"smooth"``."""
        return self._record.two_stage or ("smooth" if isinstance(self._record, SmoothRecord) else "ipir")

    @property
    def solver(self) -> str:
        """What selected: ``"cbc"``, ``"search"``, ``"linprog"`` or, for a smooth fit, ``"evidence"``."""
        if isinstance(self._record, ExactRecord):
            return self._record.solver
        return "linprog" if self._record.two_stage else "evidence"

    @property
    def supports(self) -> pd.DataFrame:
        """The best supports, best first: ``terms``, ``directions``, ``objective`` and, if smooth, ``weight``."""
        table = pd.DataFrame(map(asdict, self._record.supports))
        table["terms"] = [tuple(labels(support.terms, self._record.label_kinds)) for support in self._record.supports]
        return table if isinstance(self._record, SmoothRecord) else table.drop(columns="weight")

    @property
    def inclusion(self) -> pd.Series | None:
        """For a smooth fit, the weight of the `supports` that hold each predictor, largest first. Else None."""
        return self._by_label(self._record.inclusion, "inclusion") if isinstance(self._record, SmoothRecord) else None

    def update(self, **changes: Any) -> "SparseIsoResults":
        """Repeat the call with some arguments changed.

        Parameters
        ----------
        **changes
            Arguments of `sparse_isoreg`. A change of ``formula``, or of an argument about the data, reads the original
            table again, with any edits made to it since.

        Returns
        -------
        SparseIsoResults
            A new fit. This one is unchanged.

        Raises
        ------
        InputError
            If an argument cannot be used, or the model was loaded from a file.

        Examples
        --------
        >>> import sparseiso as si
        >>> auto = si.datasets.load("auto")
        >>> fit = si.sparse_isoreg("mpg ~ weight + year", auto, s=1, smooth=True)
        >>> fit.update(s=2).selected
        ['weight', 'year']
        """
        return self._made_from("update").again(**changes)

    @property
    def scores(self) -> pd.Series | None:
        """For a two-stage method, the v of each candidate; S-LPSR's are summed over its rounds. Else None."""
        return None if self._record.programme is None else self._by_label(self._record.programme.scores, "score")

    @property
    def lp_objective(self) -> float | None:
        """The optimal value of LPSR's linear programme. None for other methods."""
        return None if self._record.programme is None else self._record.programme.objective

    @property
    def ssr(self) -> float:
        """The weighted sum of squared residuals. NaN unless the family is gaussian or binomial."""
        return self._record.ssr

    @property
    def rsquared(self) -> float:
        """The in-sample share of the weighted variance that is explained; for survival, of the stand-in score."""
        return self._record.rsquared

    def predict(self, newdata: pd.DataFrame | None = None, rule: Rule = Estimator.rule) -> pd.Series:
        """Predict the response.

        Parameters
        ----------
        newdata : DataFrame, optional
            The rows to predict, with the columns that the fit uses. By default, the training rows.
        rule : {"blend", "min", "max"}, default "blend"
            How an exact fit predicts between its training rows. "min" and "max" are the least and the greatest
            monotone extension of the fitted values, and "blend" lies between them.

        Returns
        -------
        Series
            The mean; the positive class's probability; the expected ordered level, counting from 1; or for survival the
            log relative hazard. It is on newdata's index, with NaN where a predictor is missing and not imputed.

        Raises
        ------
        InputError
            If `newdata` lacks a column that the fit uses, or is not given to a loaded model.

        See Also
        --------
        sparseiso.SparseIsoResults.get_prediction : With prediction intervals.
        sparseiso.SparseIsoResults.predict_proba : The probability of each class.
        sparseiso.SparseIsoResults.predict_survival : Survival probabilities.

        Examples
        --------
        >>> import sparseiso as si
        >>> data = {"dose": [1, 2, 3, 4], "y": [1, 4, 2, 5]}
        >>> fit = si.sparse_isoreg("y ~ dose", data)
        >>> [fit.predict({"dose": [3.5]}, rule).item() for rule in ("min", "blend", "max")]
        [3.0, 4.0, 5.0]
        """
        return self._family.in_units(self._predicted(newdata, rule).series())

    def predict_class(
        self, newdata: pd.DataFrame | None = None, rule: Rule = Estimator.rule, threshold: float = THRESHOLD
    ) -> pd.Series:
        """Predict one of two classes, or the likeliest ordered level.

        Parameters
        ----------
        newdata : DataFrame, optional
            The rows to predict, with the columns that the fit uses. By default, the training rows.
        rule : {"blend", "min", "max"}, default "blend"
            How an exact fit predicts between its training rows. "min" and "max" are the least and the greatest
            monotone extension of the fitted values, and "blend" lies between them.
        threshold : float, default 0.5
            For two classes, the probability from which the positive class is predicted.

        Returns
        -------
        Series
            The response's own labels, on newdata's index.

        Raises
        ------
        InputError
            If the response has no classes, or `newdata` lacks a column.

        See Also
        --------
        sparseiso.SparseIsoResults.predict_proba : The probability of each class.

        Examples
        --------
        >>> import sparseiso as si
        >>> data = {"dose": [1, 2, 3, 4], "cured": ["no", "no", "yes", "yes"]}
        >>> fit = si.sparse_isoreg("cured ~ dose", data)
        >>> fit.predict_class({"dose": [1, 4]}).tolist()
        ['no', 'yes']
        """
        return self._predicted(newdata, rule).classes(self._family, threshold)

    def predict_terms(self, newdata: pd.DataFrame | None = None) -> pd.DataFrame:
        """Split a smooth fit's linear predictor into what each predictor and covariate adds.

        The linear predictor is the mean, the log odds, the log rate or the log relative hazard. For ordered levels it
        is the log odds of a higher level, without the thresholds. The part of a pair of predictors, or of an
        interaction of covariates, is shared equally between them.

        Parameters
        ----------
        newdata : DataFrame, optional
            The rows to explain, with the columns that the fit uses. By default, the training rows.

        Returns
        -------
        DataFrame
            On newdata's index; each row adds up to the linear predictor, and is NaN where `predict` is. The columns are
            ``"intercept"``, which is 0 for ordered levels and survival; each predictor in use; and each covariate and
            offset, under its column's name, so that ``bs(age, df=4)`` is under ``age``.

        Raises
        ------
        InputError
            If the fit is exact, or `newdata` lacks a column or is not given to a loaded model.

        See Also
        --------
        sparseiso.SparseIsoResults.predict : The predictions themselves.
        sparseiso.SparseIsoResults.plot : With ``kind="terms"``, a panel for each term.

        Examples
        --------
        >>> import sparseiso as si
        >>> auto = si.datasets.load("auto")
        >>> fit = si.sparse_isoreg("mpg ~ weight", auto, adjust="bs(year, df=4)")
        >>> parts = fit.predict_terms(auto[:3])
        >>> list(parts.columns)
        ['intercept', 'weight', 'year']
        >>> bool((parts.sum(axis=1) - fit.predict(auto[:3])).abs().max() < 1e-9)
        True
        """
        terms.smooth_predictor(self._model, "predict_terms")
        if newdata is None:
            table = terms.of_training_rows(self._model, self._data("predict_terms without newdata").design)
        else:
            table = terms.of_new_rows(self._model, newdata)
        return table.set_axis(label_index(list(table.columns), self._record.label_kinds), axis=1)

    def _predicted(self, newdata: pd.DataFrame | None, rule: str | None = None) -> Predicted:
        predictor = self._model.predictor
        if rule is not None:
            predictor = predictor.by(one_of("rule", rule, RULES))
        if newdata is not None:
            return self._on_new_rows(newdata, predictor.forecast, predictor.baseline)
        origin = self._made_from("Predicting without newdata")
        design = origin.training.design

        def forecast(rows: Sample) -> Forecast:
            if rows is design.sample and isinstance(predictor, ExactPredictor):  # every rule gives the fitted values
                return Forecast(origin.fit.fitted)
            return predictor.forecast(rows.X[:, predictor.used], rows.given)

        return on_training_rows(design, forecast)

    def _scoring_notes(self, rule: str | None = None) -> list[str]:
        rule = self._model.predictor.by(one_of("rule", rule or self._model.predictor.rule, RULES)).rule
        return [] if rule == Estimator.rule else [f"Predictions follow the {rule} rule."]

    def _refit_by(self, training: Training, rule: str | None) -> Callable[[Sample], Any]:
        if rule is None:
            return training.refit
        return replace(training.estimator, rule=one_of("rule", rule, RULES)).for_refits().fit

    @checks_keywords()
    def effects(
        self,
        newdata: pd.DataFrame | None = None,
        alpha: float = 0.05,
        n_splits: int = 50,
        contrasts: Mapping[Any, tuple[Any, Any]] | None = None,
    ) -> Effects:
        """Estimate each selected predictor's and covariate's effect, allowing for the selection.

        An effect is the change in the linear predictor from a variable's 10th to its 90th percentile, or between a
        factor's levels. Its variance is a leverage-corrected sandwich (CR2), clustered by ``groups``.

        Parameters
        ----------
        newdata : DataFrame, optional
            Rows that played no part in the fit, on which to estimate. By default the training rows are used: whole,
            if nothing was selected or they can carry a model of every candidate; else split in half again and again,
            one half to select and the other to test.
        alpha : float, default 0.05
            One minus the intervals' level.
        n_splits : int, default 50
            How many times to repeat the selection on half of the training rows.
        contrasts : dict, optional
            From the name of a selected predictor or a covariate to the ``(low, high)`` to compare: two numbers within
            its training range, or two of its levels.

        Returns
        -------
        Effects
            With ``table``, ``tests``, ``curves``, ``clusters``, ``summary()`` and ``plot()``.

        Raises
        ------
        InputError
            If an argument cannot be used, or the model was loaded from a file.

        See Also
        --------
        sparseiso.SparseIsoResults.tidy : Descriptive effects, without intervals.

        References
        ----------
        Meinshausen, Meier and Bühlmann (2009), for the many splits.

        Chernozhukov and others (2018), for cross-fitting the covariates.

        Bell and McCaffrey (2002), for the variance and its degrees of freedom.

        Examples
        --------
        >>> import sparseiso as si
        >>> auto = si.datasets.load("auto")
        >>> fit = si.sparse_isoreg("mpg ~ weight + year", auto, s=1, smooth=True)
        >>> bool(fit.effects(n_splits=2).table.loc["weight", "ci_upper"] < 0)
        True
        """
        origin = self._made_from("effects")
        alpha = number_between("alpha", alpha, 0, 1)
        n_splits = whole_number("n_splits", n_splits, 1, _MOST_RESAMPLES)
        return estimate_effects(origin.training, origin.fit.best, self._rows, newdata, alpha, n_splits, contrasts)

    def __getattr__(self, name: str) -> Any:
        advice = ""
        if name in ("bse", "pvalues", "conf_int", "tvalues"):
            advice = (
                " The usual ones are false after a selection. effects() has intervals and p-values that allow for it."
            )
        if name == "classes":
            advice = " Only a fit of three or more classes has one fit for each."
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}.{advice}", name=name, obj=self)

    @cached_property
    def _roles(self) -> tuple[Role, ...]:
        origin = self._made_from("tidy")
        return roles(origin.training.design, origin.training.estimator, origin.fit)

    def check(self, alpha: float = 0.05) -> Checks:
        """Test the fit's assumptions: monotone effects, and proportional hazards or odds.

        The tests are made in a model of the training rows, with an unconstrained curve for each predictor
        and the covariates as they were written. Where every predictor is binary or a factor, that is the model of R's
        ``coxph``, and the test of hazards is that of ``cox.zph``.

        Parameters
        ----------
        alpha : float, default 0.05
            The chance of any false alarm in the summary's verdict, which allows for the number of tests.

        Returns
        -------
        Checks
            A test for each assumption and term. Its summary says what to do about a failure.

        Raises
        ------
        InputError
            If the model was loaded from a file, and so has no training data; or has under 8 rows or groups.

        See Also
        --------
        effects : The size of each effect.

        References
        ----------
        Grambsch and Therneau (1994). Proportional hazards tests and diagnostics based on weighted residuals.
        Biometrika 81, 515-526.

        Peterson and Harrell (1990). Partial proportional odds models for ordinal response variables. Applied
        Statistics 39, 205-217.

        Examples
        --------
        >>> import sparseiso as si
        >>> auto = si.datasets.load("auto")
        >>> fit = si.sparse_isoreg("mpg ~ increasing(weight)", auto, s=1)
        >>> bool(fit.check().table.loc[("monotone", "weight"), "pvalue"] < 0.001)
        True
        """
        origin = self._made_from("check")
        alpha = number_between("alpha", alpha, 0, 1)
        return check_assumptions(origin.training, origin.fit, list(self._record.inclusion), self._humped, alpha)

    def tidy(self) -> pd.DataFrame:
        """Describe each selected predictor's part in the fit, a row each.

        Returns
        -------
        DataFrame
            ``direction``; ``rank_correlation`` with the response; ``loss_if_dropped``, the training loss on the
            other selected predictors; and ``effect``, the change in the mean prediction as it goes from its 10th to
            its 90th percentile (over its whole range where those are equal). For a factor, the correlation is that of
            its levels' scores, and the effect is from the level that predicts least to the one that predicts most.

        See Also
        --------
        sparseiso.SparseIsoResults.effects : Effects with intervals and p-values.

        Examples
        --------
        >>> import sparseiso as si
        >>> auto = si.datasets.load("auto")
        >>> fit = si.sparse_isoreg("mpg ~ weight + year", auto, s=1, smooth=True)
        >>> fit.tidy()["direction"].to_dict()
        {'weight': 'decreasing'}
        """
        index = label_index(self._record.selected, self._record.label_kinds, "term")
        table = pd.DataFrame(map(asdict, self._roles), index=index)
        table.insert(0, "direction", self._record.supports[0].directions)
        return table

    def summary(self) -> Summary:
        """Report the model, its terms, its in-sample fit and what was proved.

        Returns
        -------
        Summary
            Print it, or convert it to HTML, LaTeX or CSV.

        See Also
        --------
        sparseiso.summary_col : Several fits side by side.
        """
        record = self._record
        if isinstance(record, SmoothRecord):
            return smooth.summarise(record, self._model, self._fitted_effects, lambda: self._roles, self._humped)
        assert isinstance(record, ExactRecord)
        return exact.summarise(record, self._model, self._roles, digest(record, self._evidence), self._humped)

    @cached_property
    def _humped(self) -> dict[str, str]:
        origin = self._made_from("summary")
        found = [
            origin.training.design.terms[column]
            for column in humped(origin.fit, np.flatnonzero(origin.training.estimator.signs == FREE).tolist())
        ]
        return {term.name: quoted(term.name) if isinstance(term.source, str) else term.name for term in found}

    @cached_property
    def _fitted_effects(self) -> tuple[FittedEffect, ...]:
        origin = self._made_from("summary")
        found = fitted_effects(origin.training.design, origin.fit)
        if not self._record.n_imputations:
            return found
        shares = missing_information(origin.training, origin.fit.best)
        return tuple(replace(effect, missing_information=shares.get(effect.name)) for effect in found)

    @cached_property
    def _evidence(self) -> Evidence:
        return gather(self._made_from("consistency_bound").fit)

    def consistency_bound(
        self, eps: float = 0.1, alpha: float = 0.05, rule: Rule = "min", p1: float | None = None
    ) -> BoundReport:
        """Report how wrong the fit is, how sure its support is, and how many rows would do.

        The answers are those of `learning_curve`. Then come the paper's theorems that apply, which are usually vacuous
        at practical sizes, and a bound on a classifier's error. A fit that is costly to repeat, or was loaded from a
        file, has only the theorems.

        Parameters
        ----------
        eps : float, default 0.1
            The tolerance of theorem 1, on the fit's error, as a share of the response's range.
        alpha : float, default 0.05
            The failure probability to aim for.
        rule : {"min", "max", "blend"}, default "min"
            The prediction rule that the bounds speak of.
        p1 : float, optional
            The signal strength of theorem 2, on finding the true predictors. By default it is estimated,
            optimistically, on the selected ones.

        Returns
        -------
        BoundReport
            With ``table`` and ``summary()``.

        Raises
        ------
        InputError
            If an argument is out of range.

        See Also
        --------
        sparseiso.SparseIsoResults.cross_validate : An estimate of the error, in place of a bound.

        References
        ----------
        Gamarnik and Gaudio (2019). Sparse High-Dimensional Isotonic Regression. NeurIPS.

        Examples
        --------
        >>> import sparseiso as si
        >>> data = {"dose": [1, 2, 3, 4], "y": [1, 4, 2, 5]}
        >>> fit = si.sparse_isoreg("y ~ dose", data, direction="increasing")
        >>> fit.consistency_bound().table["applies"].to_dict()
        {'l2_error': True, 'support_recovery': False, 'prediction_error': False}
        """
        return BoundReport(self._record, self._evidence, eps, alpha, rule, p1, self._curve_if_cheap)

    def _curve_if_cheap(self) -> LearningCurve | str:
        if self._origin is None:
            return "A saved model holds no rows to simulate from. Fit it again, and call learning_curve()."
        if self._default_curve is None and (reason := why_not_by_default(self._origin.training, self._origin.fit)):
            return reason
        return self.learning_curve()

    @checks_keywords()
    def learning_curve(self, sizes: Sequence[int] | None = None, n_simulations: int = N_SIMULATIONS) -> LearningCurve:
        """Forecast the error, and the chance of finding the support, for studies of other sizes.

        Studies like this one are simulated and refitted. The change in their error is added to that of
        `cross_validate`. The result depends on the fit's ``random_state`` alone.

        Parameters
        ----------
        sizes : sequence of int, optional
            The numbers of rows. By default a half, 1, 2, 4 and 10 times the fit's.
        n_simulations : int, default 20
            The studies at each size.

        Returns
        -------
        LearningCurve
            With ``table``, ``floor``, ``rows_needed()``, ``summary()`` and ``plot()``.

        Raises
        ------
        InputError
            If there are under 30 rows, or under 10 events or groups; or if the model was loaded from a file.

        See Also
        --------
        sparseiso.SparseIsoResults.consistency_bound : The same, with the theorems.

        Examples
        --------
        >>> import sparseiso as si
        >>> fit = si.sparse_isoreg("mpg ~ weight + year + horsepower", si.datasets.load("auto")[::4], s=2)
        >>> errors = fit.learning_curve(sizes=[50, 500], n_simulations=3).table["error"]
        >>> bool(errors[500] < errors[50])
        True
        """
        origin = self._made_from("learning_curve")
        is_default = sizes is None and n_simulations == N_SIMULATIONS
        if is_default and self._default_curve is not None:
            return self._default_curve
        found = simulate_studies(origin.training, origin.fit, sizes, n_simulations)
        wanted = None if sizes is None else np.ravel(list(sizes) if np.iterable(sizes) else sizes).tolist()
        curve = LearningCurve(found, origin.training.design, origin.training.selects, wanted)
        if is_default:
            self._default_curve = curve
        return curve

    def _column(self) -> tuple[dict[str, object], dict[str, object]]:
        record = self._record
        facts: dict[str, object] = {
            "Dep. Variable": self._response.name,
            "Method": shared.method_name(record),
            "No. Observations": self.nobs,
        }
        facts |= {"Predictors used": len(self._model.terms), "Status": proof.status(record)}
        facts |= {name: value for name, value in shared.statistics(record) if name != "Sum of sq. resid."}
        return dict(zip(record.supports[0].terms, record.supports[0].directions)), facts

    @checks_keywords()
    def scorecard(self, lines: int | None = None, max_points: int = 5) -> ScoreCard:
        """Turn the fit into a score card: a few conditions with whole points, to add up by hand.

        The card is fitted to the fit's own predictions. Its cut points are round numbers in the columns' own units, and
        its points are monotone wherever the fit is. Covariates get lines too.

        Parameters
        ----------
        lines : int, optional
            The most conditions. By default two for each predictor and covariate, up to 20.
        max_points : int
            The most points for one condition.

        Returns
        -------
        ScoreCard

        Raises
        ------
        InputError
            If the model was loaded from a file, or an argument is not a whole number in its range.

        See Also
        --------
        sparseiso.SparseIsoResults.predict_terms : The fit's own parts, unrounded.

        Examples
        --------
        >>> import sparseiso as si
        >>> card = si.sparse_isoreg("mpg ~ weight + year", si.datasets.load("auto"), smooth=True).scorecard(lines=3)
        >>> len(card.table), card.table["points"].max() <= 5
        (3, np.True_)
        """
        origin = self._made_from("scorecard")
        lines = None if lines is None else whole_number("lines", lines, 1, _MOST_LINES)
        design = origin.training.design
        maker = card_maker(design, self._model, lines, whole_number("max_points", max_points, 1, _MOST_POINTS))
        card = maker.make(origin.fit, design.sample)
        # In a fold, what is imputed is learnt anew, and reaches the card through the rows.
        refit = partial(replace(maker, fills=None).after, origin.training.refit)
        training = replace(origin.training, refit=refit, is_exact=False)
        calls = f".scorecard(lines={lines}, max_points={max_points})"
        return ScoreCard(record_card(design, card), training, card, self, calls)

    def rules(self, threshold: float | None = None) -> Rules:
        """Write an exact fit's min rule as thresholds, in the predictors' own names and units.

        Parameters
        ----------
        threshold : float, optional
            For a binary response, give only the few rules that reach this probability, with their ``class``.

        Returns
        -------
        Rules
            A DataFrame of each ``rule`` and its ``prediction`` or ``probability``; the first that holds applies. A
            predictor with only the values 0 and 1 is taken to have no others, so a condition that both meet is left
            out.

        Raises
        ------
        InputError
            If the fit is smooth or averaged, or `threshold` is given for a response that is not binary.

        See Also
        --------
        sparseiso.SparseIsoResults.predict : With ``rule="min"``, the same predictions.

        Examples
        --------
        >>> import sparseiso as si
        >>> data = {"dose": [1, 2, 3, 4], "y": [1, 4, 2, 5]}
        >>> fit = si.sparse_isoreg("y ~ dose", data)
        >>> fit.rules().to_numpy().tolist()
        [['if dose >= 4', 5.0], ['if dose >= 2', 3.0], ['otherwise', 1.0]]
        """
        return rules(self._model, self._record, threshold)

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        kind: Literal["fit", "terms", "dependence", "nomogram"] | Diagnostic = "fit",
        times: Any = None,
    ) -> "Axes":
        """Plot the fit, its terms, or a diagnostic of the training rows.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        kind : {"fit", "terms", "dependence", "nomogram", "residuals", "roc", "calibration", "confusion"}, default "fit"
            "fit" is a curve for one predictor, a staircase for two, slices for three, and "terms" for more or for a
            fit with covariates, factors or missing values. "terms", or "dependence", is a panel for each predictor and
            covariate: the mean prediction over its own units, with a point for each level and for a missing value.
            "nomogram" has an axis of points for each term of a smooth fit with no interactions, and turns their total
            into the prediction. The last four show the training rows, and so are optimistic.
        times : float or sequence of float, optional
            For the nomogram of a survival model, the times of its axes. By default, up to three round ones.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Raises
        ------
        InputError
            If `kind` does not suit the response or the fit. A model that was loaded from a file has only "nomogram".

        See Also
        --------
        sparseiso.Validation.plot : The diagnostics on held-out rows.
        """
        one_of("kind", kind, ("fit", "terms", "dependence", "nomogram", *DIAGNOSTICS))
        if kind == "nomogram":
            return nomogram(self._model, self._design, self._stated_times(times), ax)
        if times is not None:
            raise InputError(f"times is for kind='nomogram', and not for kind={kind!r}. Leave it out.")
        fit = self._made_from("plot").fit
        if kind in DIAGNOSTICS:
            if self._record.stand_in and kind != "residuals":
                raise InputError(
                    f"kind={kind!r} needs predictions of the response, and a pre-conditioned survival fit gives only "
                    "a risk score. Use kaplan_meier, or leave precondition out."
                )
            forecast = fit.forecast(fit.target) if fit.weighing else Forecast(fit.fitted)
            ax = diagnostic(kind, fit.target.family, tested_outside(fit.target, forecast), ax, held_out=False)
            if self._record.stand_in:
                ax.set(xlabel="fitted risk score", ylabel="residual of the stand-in score, not of the times")
            return ax
        if kind == "fit":
            return Picture(self._model, fit).draw(ax)
        return term_panels(self._model, fit, ax)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a JSON file.

        The file holds training values of the predictors in use, but not the table.

        Parameters
        ----------
        path : str or path-like
            The file to write, or to replace.

        See Also
        --------
        sparseiso.load : Read it back.
        """
        envelope.write(self._stored(), path)

    def _stored(self) -> Stored:
        parts = self._roles, self._evidence, self._references, self._fitted_effects, self._humped
        return Stored(self._record, self._model, *parts, profiles=self._profiles)

    def _restore(self, stored: Stored) -> Self:
        """What would be worked out from the training rows."""
        self._roles, self._evidence, self._references = stored.roles, stored.evidence, stored.references
        self._fitted_effects, self._humped, self._profiles = stored.effects, stored.humped, stored.profiles
        return self

    def _after(self, found: Recalibrated) -> Self:
        stored = self._stored()
        record = replace(stored.record, recalibrations=(*stored.record.recalibrations, found.change))
        effects = tuple(replace(effect, change=found.change.slope * effect.change) for effect in stored.effects)
        roles = tuple(Role(role.rank_correlation, np.nan, np.nan) for role in stored.roles)
        return type(self)(record, found.model, None)._restore(replace(stored, effects=effects, roles=roles))

    def equation(self) -> Equation:
        """Write an additive smooth fit as a table, from which its predictions can be worked out by hand.

        Returns
        -------
        Equation
            Its ``table``, ``intercept`` and, for survival, ``baseline`` are the whole model.

        Raises
        ------
        InputError
            If the fit is exact, or two of its terms act together. Fit with ``smooth=True, interactions=False``.

        Examples
        --------
        >>> import sparseiso as si
        >>> fit = si.sparse_isoreg("mpg ~ weight + year", si.datasets.load("auto"), interactions=False)
        >>> fit.equation().table["term"].unique().tolist()
        ['weight', 'year']
        """
        return Equation(self._model, self._design, self._round_times())

    def _dossier(self, times: Sequence[float]) -> Dossier:
        record, summary = self._record, self.summary()
        summary.title = ""
        dossier = Dossier(
            model=self._model,
            rows=self._rows,
            training=self._training,
            finding=prose.finding(record, self._family),
            selected=record.selected,
            description=[summary, *self._term_charts("")],
            method=[*prose.method(record, self._family), *shared.recalibration_notes(record.recalibrations)],
            evaluate=self.evaluate,
            cross_validate=self.cross_validate,
            formulas=self._formulas(times),
        )
        if self._origin is None:
            return dossier
        dossier = replace(dossier, effects={"": self.effects}, checks={"": self.check})
        return replace(dossier, call=self._origin.call, consistency=self.consistency_bound)

    def _term_charts(self, suffix: str) -> list[Chart]:
        return [Chart(f"The mean prediction along each term{suffix}.", partial(self.plot, kind="terms"))]

    def _formulas(self, times: Sequence[float]) -> list[Part]:
        try:
            return [Equation(self._model, self._design, times).summary()]
        except InputError:
            return ["This model is not a sum of separate terms, so it has no equation to print."]

    def stability(self, n_resamples: int = 100) -> Stability:
        """Repeat the whole selection on random halves of the rows, to see how much it varies.

        Parameters
        ----------
        n_resamples : int, default 100
            The number of halves. They are seeded by the fit's ``random_state``, and keep its ``groups`` together.

        Returns
        -------
        Stability
            With ``frequencies``, ``supports``, ``summary()`` and ``plot()``.

        Raises
        ------
        InputError
            If `n_resamples` is out of range, or the model was loaded from a file.

        See Also
        --------
        sparseiso.SparseIsoResults.permutation_test : Test whether there is any signal.

        Examples
        --------
        >>> import sparseiso as si
        >>> auto = si.datasets.load("auto")
        >>> fit = si.sparse_isoreg("mpg ~ weight + year", auto, s=1, smooth=True)
        >>> fit.stability(n_resamples=3).frequencies.idxmax()
        'weight'
        """
        training = self._data("stability")
        design = training.design
        count = whole_number("n_resamples", n_resamples, 1, _MOST_RESAMPLES)
        found = subsample_fits(
            design.unprepared, training.refit, count, training.estimator.seed, training.estimator.workers
        )
        return Stability(found, design.names, list(self._record.selected))

    def permutation_test(self, n_permutations: int = 199) -> PermutationTest:
        """Test whether the predictors carry more signal than they do when their rows are permuted.

        The statistic is a Bayes factor, for which each permutation repeats the selection. It uses no folds, so the seed
        chooses only the permutations. With covariates or ``include``, the test is of what the other predictors add.

        Parameters
        ----------
        n_permutations : int, default 199
            The number of permutations. The p-value is at least 1 / (1 + `n_permutations`).

        Returns
        -------
        PermutationTest
            With ``pvalue``, ``statistic``, ``null``, ``summary()`` and ``plot()``.

        Raises
        ------
        InputError
            If `n_permutations` is out of range, or the model was loaded from a file.

        See Also
        --------
        sparseiso.SparseIsoResults.effects : A p-value for each predictor.

        Examples
        --------
        >>> import sparseiso as si
        >>> auto = si.datasets.load("auto")
        >>> fit = si.sparse_isoreg("mpg ~ weight + year", auto, s=1, smooth=True)
        >>> fit.permutation_test(n_permutations=3).pvalue
        0.25
        """
        training = self._data("permutation_test")
        estimator = training.estimator
        count = whole_number("n_permutations", n_permutations, 1, _MOST_RESAMPLES)
        scores = permuted_scores(training.design.unprepared, estimator, count)
        given = [*self._record.include, *filter(None, [training.design.adjust])]
        caveats = (*training.caveats, *self._scoring_notes())
        return PermutationTest(scores, self._family.words.score, given, caveats)

    def get_prediction(self, newdata: pd.DataFrame, time: float | None = None) -> Prediction:
        """Predict with intervals: for a smooth fit's mean or risk, and for a new number, count or ordered level.

        Parameters
        ----------
        newdata : DataFrame
            The rows to predict. The intervals come from refits, so give it every candidate column.
        time : float, optional
            For survival, predict the risk of the event by this time, with its interval.

        Returns
        -------
        Prediction
            Its ``summary_frame(alpha)`` is the table.

        Raises
        ------
        InputError
            If `newdata` lacks a column, or prediction intervals are needed from a model that was loaded from a file.

        See Also
        --------
        sparseiso.SparseIsoResults.predict : The predictions alone.

        Examples
        --------
        >>> import sparseiso as si
        >>> auto = si.datasets.load("auto")
        >>> fit = si.sparse_isoreg("mpg ~ weight + year", auto, s=1, smooth=True)
        >>> table = fit.get_prediction(auto[:3]).summary_frame(alpha=0.1)
        >>> bool(table["mean"].between(table["obs_ci_lower"], table["obs_ci_upper"]).all())
        True
        """
        frame, predictor = Frame(newdata, "newdata"), self._model.predictor
        time = None if time is None else number_between("time", time, 0)
        mean = self.predict(frame.data) if time is None else self.predict_incidence(frame.data, time).iloc[:, 0]
        rules = pd.DataFrame(dict.fromkeys(("mean", "rule_min", "rule_max"), mean.to_numpy()), frame.data.index)
        if isinstance(predictor, ExactPredictor):
            for rule in RULES[1:]:
                found = on_new_rows(self._inputs, frame, predictor.by(rule).forecast, warns=False)
                rules[f"rule_{rule}"] = self._family.in_units(found.series()).to_numpy()
        centres, spread = None, None
        if self._calibration is not None:
            centres = fold_predictions(self._data("A prediction interval").design, self._calibration, frame)
        has_mean = time is not None or not isinstance(self._family, Survival)
        if has_mean and self._training is not None and isinstance(predictor, SmoothPredictor):
            spread = self._half_fits.around(rules["mean"].to_numpy(), frame, time)
        return Prediction(rules, spread, self._calibration, centres, self._family.link_function.kind == "log")

    @cached_property
    def _half_fits(self) -> HalfFits:
        origin = self._made_from("The interval of a mean")
        return half_fits(origin.training, origin.fit)

    def predict_quantiles(self, newdata: pd.DataFrame | None, q: float | Sequence[float]) -> pd.DataFrame:
        """Predict quantiles of a new response, for numbers, amounts and counts.

        Their spread and shape move with the prediction. They are learnt from the out-of-fold residuals of ten refits,
        which are made once and shared with `get_prediction`. Unlike its intervals, they carry no guarantee of coverage.

        Parameters
        ----------
        newdata : DataFrame or None
            The rows to predict, with the columns that the fit uses. None is the training rows.
        q : float or sequence of float
            The levels, strictly between 0 and 1, in any order.

        Returns
        -------
        DataFrame
            On newdata's index, with a column a level, and NaN where `predict` gives NaN. The quantiles never cross, are
            whole for counts, and are not negative unless a training response is.

        Raises
        ------
        InputError
            If a level is out of range or repeated, the response is classes, ordered levels or survival, `newdata` lacks
            a column, or the model was loaded from a file.

        See Also
        --------
        sparseiso.SparseIsoResults.get_prediction : CV+ prediction intervals.
        """
        if isinstance(self._family, Labelled):
            raise InputError(
                f"predict_quantiles needs numbers, amounts or counts, and {self._response.name!r} has classes or "
                "ordered levels. Use predict_proba."
            )
        require(self._family, Intervals, "predict_quantiles")
        levels = quantile_levels(q)
        predicted = self._predicted(newdata, "blend")
        quantiles = self._quantile_table.at(predicted.forecast.value, levels)
        quantiles[np.isinf(predicted.given.offset)] = 0  # with no exposure, nothing can happen
        return predicted.frame(quantiles, levels.tolist())

    @cached_property
    def _quantile_table(self) -> QuantileTable:
        training = self._data("predict_quantiles")
        assert self._calibration is not None
        return quantile_table(training.design.unprepared, self._calibration, training.estimator.seed)

    @cached_property
    def _calibration(self) -> Calibration | None:
        if not isinstance(self._family, Intervals):
            return None
        training = self._data("A prediction interval")
        refuse_supplied_tables(training.design)
        estimator = training.estimator
        refit = (
            replace(estimator, rule="blend").for_refits().fit
        )  # the intervals are about the mean, which is the blend
        return calibrate(training.design.unprepared, refit, self._family, estimator.seed, estimator.workers)
