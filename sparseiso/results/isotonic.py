"""The result of `sparse_isoreg`."""

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sparseiso.core.arguments import checks_keywords, flag, number_between, one_of, whole_number
from sparseiso.estimators.estimator import Estimator
from sparseiso.estimators.fit import Fit
from sparseiso.estimators.predictor import ExactPredictor
from sparseiso.families.abilities import Intervals, Survival, require
from sparseiso.formula.frame import Frame
from sparseiso.inference.conformal import Calibration, calibrate
from sparseiso.inference.evidence import Evidence, gather
from sparseiso.inference.permutation import permuted_scores
from sparseiso.inference.resample import subsample_fits, tested_outside
from sparseiso.inference.roles import Role, roles
from sparseiso.metrics.tested import THRESHOLD, Forecast
from sparseiso.results import run_effects
from sparseiso.results.base import FittedModel
from sparseiso.results.bound_report import BoundReport, digest
from sparseiso.results.display import exact_summary, fit_summary, proof, smooth_summary
from sparseiso.results.display.diagnostics import DIAGNOSTICS, diagnostic
from sparseiso.results.display.fit_plots import Picture
from sparseiso.results.display.tables import Summary
from sparseiso.results.display.terms import term_panels
from sparseiso.results.effects import Effects
from sparseiso.results.newdata import Predicted, on_new_rows, on_training_rows
from sparseiso.results.permutation import PermutationTest
from sparseiso.results.prediction import Prediction, fold_predictions
from sparseiso.results.records.labelling import fitted_effects
from sparseiso.results.records.model import FittedEffect, Model, Stored
from sparseiso.results.records.names import label_index, labels
from sparseiso.results.records.record import ExactRecord, Record, SmoothRecord
from sparseiso.results.rules import Rules, rules
from sparseiso.results.stability import Stability
from sparseiso.results.storage import envelope
from sparseiso.results.training import Training
from sparseiso.sample.sample import Sample
from sparseiso.solvers.isotonic.monotone import RULES

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_RESAMPLES = 100_000


@dataclass(frozen=True)
class Origin:
    """What a fit was made from. A saved model has none of it."""

    training: Training
    fit: Fit
    again: Callable[..., "SparseIsoResults"]  # the same call, with some arguments changed


class SparseIsoResults(FittedModel):
    """A sparse isotonic fit, as returned by `sparse_isoreg`.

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
        self._model = model
        self._origin = origin

    def _made_from(self, purpose: str) -> Origin:
        self._data(purpose)
        assert self._origin is not None
        return self._origin

    def __repr__(self) -> str:
        chosen = fit_summary.signed_names(self._record.supports[0])
        return f"<SparseIsoResults: {self._model.response.name} on {chosen}; {proof.status(self._record)}>"

    @property
    def selected(self) -> list[Any]:
        """The selected predictors, in the formula's order. A column has its own label, even a number or a date."""
        return labels(self._record.selected, self._record.label_kinds)

    def _by_label(self, values: dict[str, Any], title: str) -> pd.Series:
        return pd.Series(list(values.values()), label_index(values, self._record.label_kinds), name=title)

    @property
    def directions(self) -> pd.Series:
        """``"increasing"`` or ``"decreasing"`` for each selected predictor."""
        best = self._record.supports[0]
        return self._by_label(dict(zip(best.terms, best.directions)), "direction")

    @property
    def objective(self) -> float:
        """The selected support's training loss: the weight misclassified, or the weighted sum of squares.

        For a smooth fit it is minus the log evidence for the support, against no predictors.
        """
        return self._record.supports[0].objective

    @property
    def lower_bound(self) -> float:
        """No support among the candidates has a loss below this."""
        return self._record.lower_bound if isinstance(self._record, ExactRecord) else np.nan

    @property
    def status(self) -> str:
        """``"optimal"``, ``"time_limit"`` or ``"heuristic"``."""
        return self._record.status

    @property
    def method(self) -> str:
        """The method that selected the support."""
        return self._record.two_stage or "ipir"

    @property
    def solver(self) -> str:
        """``"cbc"``, ``"search"``, ``"linprog"`` or, for a smooth fit, ``"evidence"``."""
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
        """Repeat the call with some arguments changed, as in ``fit.update(smooth=True)``.

        A change of `formula`, or of an argument about the data, reads the original table again, as it is now.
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
        """The weighted sum of squared residuals."""
        return self._record.ssr

    @property
    def rsquared(self) -> float:
        """The in-sample share of the weighted variance that is explained; for survival, of the stand-in score."""
        return self._record.rsquared

    def predict(self, newdata: pd.DataFrame | None = None, rule: str = Estimator.rule) -> pd.Series:
        """The mean; a probability; the expected level, counting from 1; or for survival the log relative hazard.

        Parameters
        ----------
        newdata : DataFrame, optional
            Needs only the columns that the fit uses. By default, the training rows.
        rule : {"blend", "min", "max"}
            "min" and "max" are the least and the greatest monotone extension of the fit. "blend" lies between them.

        Returns
        -------
        Series
            On newdata's index, with NaN where a predictor is missing.
        """
        return self._family.in_units(self._predicted(newdata, rule).series())

    def predict_class(
        self, newdata: pd.DataFrame | None = None, rule: str = Estimator.rule, threshold: float = THRESHOLD
    ) -> pd.Series:
        """The positive label where its probability is at least `threshold`, and else the other; or the
        likeliest level.
        """
        return self._predicted(newdata, rule).classes(self._family, threshold)

    def predict_survival(self, newdata: pd.DataFrame | None, times: Any) -> pd.DataFrame:
        """For a Cox fit, the chance of outliving each of `times`: a row a case, and a column a time.

        The baseline hazard is Efron's, in each stratum. With `newdata` None, the cases are the training rows.
        """
        columns = list(times) if np.iterable(times) and not isinstance(times, str) else [times]
        values = np.array([number_between("times", time, 0, closed=True) for time in columns or [times]])
        predicted = self._predicted(newdata)
        baseline = self._model.predictor.baseline
        return predicted.frame(
            require(self._family, Survival, "predict_survival").survival(
                predicted.forecast.value, baseline, predicted.given.stratum, values
            ),
            columns,
        )

    def _predicted(self, newdata: pd.DataFrame | None, rule: str | None = None) -> Predicted:
        predictor = self._model.predictor
        if rule is not None:
            predictor = predictor.by(one_of("rule", rule, RULES))
        if newdata is not None:
            return on_new_rows(self._model.inputs, newdata, predictor.forecast, predictor.baseline)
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
    def effects(self, newdata: pd.DataFrame | None = None, alpha: float = 0.05, n_splits: int = 50) -> Effects:
        """Each selected predictor's and covariate's effect, with an interval and a p-value that allow for the
        selection.

        Parameters
        ----------
        newdata : DataFrame, optional
            Rows that played no part in the fit, on which to estimate. By default the training rows are split in half
            again and again, one half to select and the other to test; or used whole, if nothing was selected.
        alpha : float
            One minus the intervals' level.
        n_splits : int

        Returns
        -------
        Effects
            With ``table``, ``summary()`` and ``plot()``.

        Examples
        --------
        >>> import sparseiso as si
        >>> fit = si.sparse_isoreg("mpg ~ weight + year + acceleration", si.datasets.load("auto"), 2)
        >>> fit.effects(n_splits=5).table["estimate"].round().to_dict()
        {'weight': -15.0, 'year': 8.0}
        """
        origin = self._made_from("effects")
        alpha = number_between("alpha", alpha, 0, 1)
        n_splits = whole_number("n_splits", n_splits, 1, _MOST_RESAMPLES)
        return run_effects.effects(origin.training, origin.fit.best, self._rows, newdata, alpha, n_splits)

    def __getattr__(self, name: str) -> Any:
        advice = ""
        if name in ("bse", "pvalues", "conf_int", "tvalues"):
            advice = (
                " The usual ones are false after a selection. effects() has intervals and p-values that allow for it."
            )
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}.{advice}", name=name, obj=self)

    @cached_property
    def _roles(self) -> tuple[Role, ...]:
        origin = self._made_from("tidy")
        return roles(origin.training.estimator, origin.fit)

    def tidy(self) -> pd.DataFrame:
        """A row for each selected predictor.

        Returns
        -------
        DataFrame
            ``direction``; ``rank_correlation`` with the response; ``loss_if_dropped``, the training loss on the
            other selected predictors; and ``effect``, the change in the mean prediction as it goes from its 10th to
            its 90th percentile (over its whole range where those are equal).
        """
        index = label_index(self._record.selected, self._record.label_kinds, "term")
        table = pd.DataFrame(map(asdict, self._roles), index=index)
        table.insert(0, "direction", self._record.supports[0].directions)
        return table

    def summary(self) -> Summary:
        """The model, what was proved, the selected predictors and the runners-up."""
        record = self._record
        if isinstance(record, SmoothRecord):
            return smooth_summary.summarise(record, self._model, self._fitted_effects, lambda: self._roles)
        assert isinstance(record, ExactRecord)
        return exact_summary.summarise(record, self._model, self._roles, digest(record, self._evidence))

    @cached_property
    def _fitted_effects(self) -> tuple[FittedEffect, ...]:
        origin = self._made_from("summary")
        return fitted_effects(origin.training.design, origin.fit)

    @cached_property
    def _evidence(self) -> Evidence:
        return gather(self._made_from("consistency_bound").fit)

    def consistency_bound(
        self, eps: float = 0.1, alpha: float = 0.05, rule: str = "min", p1: float | None = None
    ) -> BoundReport:
        """The paper's guarantees at this n, d and s, and a bound on a classifier's error that allows for the search.

        Parameters
        ----------
        eps : float
            Theorem 1's tolerance, as a share of the response's range.
        alpha : float
            The failure probability to aim for.
        rule : {"min", "max", "blend"}
            The prediction rule that the bounds speak of.
        p1 : float, optional
            Theorem 2's signal strength. By default it is estimated, optimistically, on the selected predictors.

        Returns
        -------
        BoundReport
            With ``table`` and ``summary()``.
        """
        return BoundReport(self._record, self._evidence, eps, alpha, rule, p1)

    def _column(self) -> tuple[dict[str, object], dict[str, object]]:
        record = self._record
        facts: dict[str, object] = {
            "Dep. Variable": self._response.name,
            "Method": fit_summary.method_name(record),
            "No. Observations": self.nobs,
        }
        facts |= {"Predictors used": len(self._model.terms), "Status": proof.status(record)}
        facts |= {name: value for name, value in fit_summary.statistics(record) if name != "Sum of sq. resid."}
        return dict(zip(record.supports[0].terms, record.supports[0].directions)), facts

    def rules(self, threshold: float | None = None) -> Rules:
        """The min rule as thresholds, in the predictors' own names and units.

        Parameters
        ----------
        threshold : float, optional
            For a binary response, give only the few rules that reach this probability, with their ``class``.

        Returns
        -------
        DataFrame
            ``rule``, and its ``prediction`` or ``probability``; the first rule that holds applies. The frame's
            ``summary()`` gives it as text, HTML, LaTeX or CSV. A predictor with only the values 0 and 1 is taken to
            have no others, so a condition that both meet is left out.
        """
        return rules(self._model, self._record, threshold)

    def plot(self, ax: "Axes | None" = None, *, kind: str = "fit") -> "Axes":
        """Draw the fit, and return the axes.

        Parameters
        ----------
        ax : matplotlib Axes, optional
        kind : {"fit", "terms", "dependence", "residuals", "roc", "calibration"}
            "fit" is a curve for one predictor, a staircase for two, slices for three and "terms" for more.
            "terms", or "dependence", is a panel a predictor: the mean prediction over its own units, with a rug.
            The last three show the training rows; those of ``cross_validate().plot`` are the honest ones.
        """
        kind = one_of("kind", kind, ("fit", "terms", "dependence", *DIAGNOSTICS))
        fit = self._made_from("plot").fit
        if kind in DIAGNOSTICS:
            ax = diagnostic(
                kind, fit.target.family, tested_outside(fit.target, Forecast(fit.fitted)), ax, held_out=False
            )
            if self._record.stand_in:
                ax.set(xlabel="fitted risk score", ylabel="residual of the stand-in score, not of the times")
            return ax
        if kind == "fit":
            return Picture(self._model, fit).draw(ax)
        return term_panels(self._model, fit, ax)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `sparseiso.load`. It keeps the used predictors' values, but not the table."""
        envelope.write(
            Stored(self._record, self._model, self._roles, self._evidence, self._references, self._fitted_effects), path
        )

    def stability(self, n_resamples: int = 100) -> Stability:
        """Repeat the whole selection on random halves of the rows. Has ``frequencies`` and ``supports``."""
        training = self._data("stability")
        design = training.design
        count = whole_number("n_resamples", n_resamples, 1, _MOST_RESAMPLES)
        found = subsample_fits(
            design.unprepared, training.refit, count, training.estimator.seed, training.estimator.workers
        )
        return Stability(found, design.names, list(self._record.selected))

    def permutation_test(self, n_permutations: int = 199) -> PermutationTest:
        """Test whether the whole pipeline predicts better than on permuted responses. Has ``pvalue``."""
        training = self._data("permutation_test")
        estimator = training.estimator
        count = whole_number("n_permutations", n_permutations, 1, _MOST_RESAMPLES)
        scores = permuted_scores(training.design.unprepared, training.refit, estimator, count)
        given = [*self._record.include, *filter(None, [training.design.adjust])]
        caveats = (*training.caveats, *self._scoring_notes())
        return PermutationTest(scores, self._family.words.score, given, caveats)

    def get_prediction(self, newdata: pd.DataFrame) -> Prediction:
        """Predictions whose ``summary_frame(alpha)`` has the range of the rules and, for a numeric response, intervals.

        The intervals come from ten refits of the whole pipeline, so `newdata` needs the columns that those select.
        """
        newdata = Frame(newdata, "newdata").data
        names = {"mean": "blend", "rule_min": "min", "rule_max": "max"}
        rules = pd.DataFrame(
            {name: self.predict(newdata, rule).to_numpy() for name, rule in names.items()}, newdata.index
        )
        if self._calibration is None:
            return Prediction(rules)
        centres = fold_predictions(self._data("A prediction interval").design, self._calibration, newdata)
        return Prediction(rules, self._calibration, centres)

    @cached_property
    def _calibration(self) -> Calibration | None:
        if not isinstance(self._family, Intervals):
            return None
        training = self._data("A prediction interval")
        estimator = training.estimator
        refit = (
            replace(estimator, rule="blend").for_refits().fit
        )  # the intervals are about the mean, which is the blend
        return calibrate(training.design.unprepared, refit, self._family, estimator.seed, estimator.workers)


def load(path: str | os.PathLike[str], *, trusted: bool = False) -> SparseIsoResults:
    """Read a model that ``save`` wrote. It predicts, evaluates and summarises, but cannot be resampled or plotted.

    Parameters
    ----------
    path : str or path
    trusted : bool
        Loading runs no code. A model with a term such as ``np.log(x)`` would run that term, so it needs True.

    Examples
    --------
    >>> import pathlib, tempfile, sparseiso as si
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     si.sparse_isoreg("mpg ~ weight", si.datasets.load("auto"), 1).save(pathlib.Path(folder, "fit.json"))
    ...     si.load(pathlib.Path(folder, "fit.json"))
    <SparseIsoResults: mpg on weight (-); optimal>
    """
    stored = envelope.read(path, flag("trusted", trusted))
    results = SparseIsoResults(stored.record, stored.model, None)
    results._roles = stored.roles
    results._evidence = stored.evidence
    results._references = stored.references
    results._fitted_effects = stored.effects
    return results
