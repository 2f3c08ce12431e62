"""The result of `sparse_isoreg`."""

import os
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import pandas as pd

from sparseiso.core.arguments import flag, one_of
from sparseiso.core.arrays import Floats
from sparseiso.core.errors import ComparabilityWarning, DegeneracyWarning, DirectionWarning, TimeLimitWarning, warn
from sparseiso.display import fit_summary, plots
from sparseiso.display.fit_plots import Picture
from sparseiso.display.tables import Summary
from sparseiso.formula.design import Design
from sparseiso.formula.frame import Frame
from sparseiso.inference.conformal import Calibration, calibrate
from sparseiso.inference.evidence import Evidence, gather
from sparseiso.isotonic.monotone import RULES
from sparseiso.model import estimator
from sparseiso.model.estimator import Estimate, Options
from sparseiso.records.model import Model, check_classes, classify, predict_rows
from sparseiso.records.record import Record, Role, record_fit, roles
from sparseiso.results.base import FittedModel
from sparseiso.results.bound_report import BoundReport, digest
from sparseiso.results.permutation import PermutationTest
from sparseiso.results.prediction import Prediction, fold_predictions
from sparseiso.results.rules import Rules, rules
from sparseiso.results.stability import Stability
from sparseiso.results.training import Training
from sparseiso.sample.sample import Sample
from sparseiso.storage import envelope as storage

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Source:
    """What a fit was made from. A saved model has none of it."""

    training: Training
    sample: Sample  # with the response that was fitted
    options: Options
    fitted: Floats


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

    def __init__(self, record: Record, model: Model, source: Source | None) -> None:
        super().__init__(model.response, record.rows, None if source is None else source.training)
        self._record, self._model, self._source = record, model, source

    def _made_from(self, purpose: str) -> Source:
        self._data(purpose)
        assert self._source is not None
        return self._source

    def __repr__(self) -> str:
        chosen = fit_summary.signed_names(self._record.supports[0])
        return f"<SparseIsoResults: {self._model.response.name} on {chosen}; {fit_summary.status(self._record)}>"

    @property
    def selected(self) -> list[str]:
        """The selected predictors, in the formula's order."""
        return list(self._record.supports[0].terms)

    @property
    def directions(self) -> pd.Series:
        """``"increasing"`` or ``"decreasing"`` for each selected predictor."""
        return pd.Series(self._record.supports[0].directions, index=self.selected, name="direction")

    @property
    def objective(self) -> float:
        """The selected support's training loss: the weight misclassified, or the weighted sum of squares."""
        return self._record.supports[0].objective

    @property
    def lower_bound(self) -> float:
        """No support among the candidates has a loss below this."""
        return self._record.lower_bound

    @property
    def status(self) -> str:
        """``"optimal"``, ``"time_limit"`` or ``"heuristic"``."""
        return self._record.status

    @property
    def method(self) -> str:
        """The method that selected the support."""
        return self._record.method

    @property
    def solver(self) -> str:
        """``"cbc"``, ``"search"`` or ``"linprog"``."""
        return self._record.solver

    @property
    def supports(self) -> pd.DataFrame:
        """The best supports, best first, with ``terms``, ``directions`` and ``objective``."""
        return pd.DataFrame(map(asdict, self._record.supports))

    @property
    def scores(self) -> pd.Series | None:
        """For a two-stage method, the v of each candidate; S-LPSR's are summed over its rounds. Else None."""
        return None if self._record.scores is None else pd.Series(self._record.scores, name="score")

    @property
    def lp_objective(self) -> float | None:
        """The optimal value of LPSR's linear programme. None for other methods."""
        return self._record.lp_objective

    @property
    def ssr(self) -> float:
        """The weighted sum of squared residuals."""
        return self._record.ssr

    @property
    def rsquared(self) -> float:
        """The in-sample share of the weighted variance that is explained; for survival, of the stand-in score."""
        return self._record.rsquared

    def predict(self, newdata: pd.DataFrame | None = None, rule: str = "blend") -> pd.Series:
        """Predict the response.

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
        return self._model.response.in_units(self._predict(newdata, rule))

    def predict_class(
        self, newdata: pd.DataFrame | None = None, rule: str = "blend", threshold: float = 0.5
    ) -> pd.Series:
        """The positive label where its probability is at least `threshold`, and else the other one."""
        threshold = check_classes(self._model.response, threshold)
        return classify(self._model.response, self._predict(newdata, rule), threshold)

    def _predict(self, newdata: pd.DataFrame | None, rule: str = "blend") -> pd.Series:
        rule, predictor = one_of("rule", rule, RULES), self._model.predictor
        if newdata is not None:
            return predict_rows(self._model.terms, newdata, lambda values: predictor.predict(values, rule))
        source = self._made_from("Predicting without newdata")
        design = source.training.design
        return design.on_complete_rows(source.fitted, predictor.predict(design.idle_X[:, predictor.used], rule))

    @cached_property
    def _roles(self) -> tuple[Role, ...]:
        source = self._made_from("tidy")
        return roles(source.training.design, source.sample, source.options, self._model.predictor)

    def tidy(self) -> pd.DataFrame:
        """A row for each selected predictor.

        Returns
        -------
        DataFrame
            ``direction``; ``rank_correlation`` with the response; ``loss_if_dropped``, the training loss on the
            other selected predictors; and ``effect``, the change in the mean prediction as it goes from its 10th to
            its 90th percentile (over its whole range where those are equal).
        """
        table = pd.DataFrame(map(asdict, self._roles), index=pd.Index(self.selected, name="term"))
        table.insert(0, "direction", self._record.supports[0].directions)
        return table

    def summary(self) -> Summary:
        """The model, what was proved, the selected predictors and the runners-up."""
        return fit_summary.summarise(self._record, self._model, self.tidy(), digest(self._record, self._evidence))

    @cached_property
    def _evidence(self) -> Evidence:
        source = self._made_from("consistency_bound")
        return gather(source.sample, self._model.predictor.members[0], source.fitted)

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
        facts = {
            "Dep. Variable": self._response.name,
            "Method": fit_summary.method_name(record),
            "No. Observations": self.nobs,
        }
        facts |= {"Predictors used": len(self._model.terms), "Status": fit_summary.status(record)}
        if record.rows.events is None:
            facts["R-squared"] = f"{self.rsquared:.3f}"
        elif record.concordance is not None:
            facts["Concordance"] = f"{record.concordance:.3f}"
        if record.misclassified is not None:
            facts["Training error"] = f"{record.misclassified:.1%}"
        return self.directions.to_dict(), facts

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
            ``summary()`` gives it as text, HTML, LaTeX or CSV.
        """
        return rules(self._model, threshold)

    def plot(self, ax: "Axes | None" = None, *, kind: str = "fit") -> "Axes":
        """Draw the fit, and return the axes.

        Parameters
        ----------
        ax : matplotlib Axes, optional
        kind : {"fit", "dependence", "residuals", "roc", "calibration"}
            "fit" is a curve for one predictor, a staircase for two, slices for three and partial dependence for more.
            The last three show the training rows; those of ``cross_validate().plot`` are the honest ones.
        """
        kind, source = one_of("kind", kind, ("fit", "dependence", *plots.DIAGNOSTICS)), self._made_from("plot")
        if kind in plots.DIAGNOSTICS:
            ax = plots.diagnostic(kind, source.sample, source.fitted, ax, held_out=False)
            if self._response.event is not None:
                ax.set(xlabel="fitted risk score", ylabel="residual of the stand-in score, not of the times")
            return ax
        picture = Picture(self._model, source.sample)
        return picture.draw(ax) if kind == "fit" else picture.dependence(ax)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `sparseiso.load`. It keeps the used predictors' values, but not the table."""
        storage.write(storage.Stored(self._record, self._model, self._roles, self._evidence), path)

    def stability(self, n_resamples: int = 100) -> Stability:
        """Repeat the whole selection on random halves of the rows. Has ``frequencies`` and ``supports``."""
        return Stability(self._data("stability"), self.selected, n_resamples)

    def permutation_test(self, n_permutations: int = 199) -> PermutationTest:
        """Test whether the whole pipeline predicts better than on permuted responses. Has ``pvalue``."""
        return PermutationTest(self._data("permutation_test"), n_permutations)

    def get_prediction(self, newdata: pd.DataFrame) -> Prediction:
        """Predictions whose ``summary_frame(alpha)`` has the range of the rules and, for a numeric response, intervals.

        The intervals come from ten refits of the whole pipeline, so `newdata` needs the columns that those select.
        """
        newdata = Frame(newdata, "newdata").data
        names = {"mean": "blend", "rule_min": "min", "rule_max": "max"}
        rules = pd.DataFrame(
            {name: self.predict(newdata, rule).to_numpy() for name, rule in names.items()}, newdata.index
        )
        if self._response.classes is not None or self._response.event is not None:
            return Prediction(rules)
        centres = fold_predictions(self._data("A prediction interval").design, self._calibration, newdata)
        return Prediction(rules, self._calibration, centres)

    @cached_property
    def _calibration(self) -> Calibration:
        training = self._data("A prediction interval")
        return calibrate(training.design.sample, training.refit, training.seed, training.workers)


def label_fit(design: Design, options: Options, estimate: Estimate, caveats: tuple[str, ...] = ()) -> SparseIsoResults:
    """The result of a fit, with a warning for each way in which it is weaker than it looks."""
    sample = replace(design.sample, y=estimate.target, event=None)
    record = record_fit(design, sample, options, estimate)
    if record.status == "time_limit":
        warn(fit_summary.proof(record), TimeLimitWarning)
    for doubt in record.lp_doubts:
        warn(doubt, DegeneracyWarning)
    if record.misdirected:
        warn(fit_summary.misdirection(record), DirectionWarning)
    if record.few_comparable:
        warn(fit_summary.comparability(record), ComparabilityWarning)
    model = Model(design.response, tuple(design.terms[k] for k in estimate.predictor.used), estimate.predictor)
    refit = partial(estimator.fit, options=options.for_refits())
    training = Training(design, refit, options.s, options.screen, options.seed, options.workers, caveats)
    return SparseIsoResults(record, model, Source(training, sample, options, estimate.fitted))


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
    stored = storage.read(path, flag("trusted", trusted))
    results = SparseIsoResults(stored.record, stored.model, None)
    results._roles, results._evidence = stored.roles, stored.evidence
    return results
