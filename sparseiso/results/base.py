"""What every fitted model offers, isotonic or linear."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.core.arguments import checks_keywords
from sparseiso.core.errors import InputError
from sparseiso.families.abilities import Labelled, Survival, require
from sparseiso.formula.frame import Frame
from sparseiso.formula.response import Response
from sparseiso.metrics.tested import THRESHOLD
from sparseiso.results import run_validation
from sparseiso.results.newdata import Predicted, observed_rows
from sparseiso.results.records.model import Model
from sparseiso.results.records.record import RowCounts
from sparseiso.results.run_validation import Criteria, Evaluation
from sparseiso.results.survival import Followed, Provenance, RiskGroups, levels, risk_groups
from sparseiso.results.training import Training
from sparseiso.results.validation import Validation
from sparseiso.sample.folds import FOLDS
from sparseiso.sample.sample import Sample


class FittedModel:
    def __init__(self, response: Response, rows: RowCounts, training: Training | None) -> None:
        self._response = response
        self._family = response.family
        self._rows = rows
        self._training = training

    def _scoring_notes(self, rule: str | None) -> list[str]:
        """What a reader of its validation must know about the predictions."""
        return []

    def _refit_by(self, training: Training, rule: str | None) -> Callable[[Sample], Any]:
        self._refuse_rule(rule)
        return training.refit

    def _refuse_rule(self, rule: str | None) -> None:
        if rule is not None:
            raise InputError(f"rule={rule!r} is for an isotonic fit, and this one is linear. Leave it out.")

    @cached_property
    def _references(self) -> dict[str, Model]:
        return self._data("evaluate").stored_baselines()

    def _predicted(self, newdata: pd.DataFrame | None, rule: str | None = None) -> Predicted:
        """On the scale that was fitted: probabilities, when the response is binary.

        By default, of the training rows.
        """
        raise NotImplementedError

    def _column(self) -> tuple[dict[str, object], dict[str, object]]:
        """For `summary_col`: a cell for each predictor shown, and one for each fact."""
        raise NotImplementedError

    def _data(self, purpose: str) -> Training:
        if self._training is None:
            raise InputError(
                f"{purpose} needs the training data, which a saved model does not hold. Fit it again from the data."
            )
        return self._training

    @property
    def nobs(self) -> int:
        """The number of complete rows of positive weight."""
        return self._rows.nobs

    @property
    def fittedvalues(self) -> pd.Series:
        """The fit at each complete row; probabilities for a 0/1, boolean or text response."""
        self._data("fittedvalues")
        return self._family.in_units(self._predicted(None).series())

    @property
    def resid(self) -> pd.Series:
        """The response minus `fittedvalues`."""
        design = self._data("resid").design
        observed = design.on_complete_rows(design.sample.y, design.idle.y)
        return self._family.in_units(observed) - self.fittedvalues

    def predict_proba(self, newdata: pd.DataFrame | None = None) -> pd.DataFrame:
        """For two classes or ordered levels: each one's probability, in a column under its own label."""
        predicted = self._predicted(newdata)
        family = require(self._family, Labelled, "predict_proba")
        return predicted.frame(family.probabilities(predicted.forecast), family.labels)

    @checks_keywords()
    def cross_validate(
        self,
        cv: Any = FOLDS,
        repeats: int = 1,
        groups: Any = None,
        *,
        rule: str | None = None,
        threshold: float = THRESHOLD,
        time: float | None = None,
    ) -> Validation:
        """Estimate the error on new data, beside simple baselines on the same folds.

        Directions, screening, selection and the fit are all repeated inside each fold.

        Parameters
        ----------
        cv : int, scikit-learn splitter, or iterable of (train, test) pairs
            Folds are shuffled, and stratified for a binary response. Pairs hold positions in the data, or masks.
        repeats : int
            How many times to draw the folds.
        groups : str, array or Series, optional
            Rows of one group, such as one patient, stay in one fold. By default, the fit's own.
        rule : {"blend", "min", "max"}, optional
            The prediction rule to validate. ``rules()`` prints the min rule.
        threshold : float
            The probability at which a class is called.
        time : float, optional
            For survival, also give AUC, the Brier score and calibration for the event by this time.

        Returns
        -------
        Validation
            With ``error``, ``conf_int()``, ``measures``, ``predictions``, ``baselines``, ``differences`` and
            ``summary()``.
        """
        training = self._data("cross_validate")
        training = replace(
            training, refit=self._refit_by(training, rule), caveats=(*training.caveats, *self._scoring_notes(rule))
        )
        return run_validation.cross_validate(
            training, Criteria.checked(self._family, threshold, time), cv, repeats, groups
        )

    @checks_keywords()
    def evaluate(
        self, newdata: pd.DataFrame, *, rule: str | None = None, threshold: float = THRESHOLD, time: float | None = None
    ) -> Validation:
        """The report of `cross_validate` on an outside cohort, which must hold the response.

        The baselines are fitted on the training rows. A saved model has only the constant and the covariates alone.
        """
        frame = Frame(newdata, "newdata")
        criteria = Criteria.checked(self._family, threshold, time)
        predicted = self._predicted(frame.data, rule)
        evaluation = Evaluation(self._response, self._rows, self._references, self._training, self._scoring_notes(rule))
        return evaluation.run(frame, predicted, criteria)

    @checks_keywords()
    def kaplan_meier(self, newdata: pd.DataFrame | None = None, n_groups: int = 2) -> RiskGroups:
        """For survival: curves of risk groups that are cut on the training rows.

        Has ``table`` and ``plot()``; and on `newdata`, the log-rank test's ``statistic`` and ``pvalue``.
        """
        design = self._data("kaplan_meier").design
        sample = design.sample
        family = require(self._family, Survival, "kaplan_meier")
        own_time, own_event = family.times(sample.outcome)
        own = self._predicted(None).series()[design.weighted]
        cuts = np.quantile(own, levels(n_groups))
        how_cut = "The cuts are quantiles of the training rows' scores."
        if newdata is None:
            training = Followed(own, own_time, own_event, sample.w, sample.units, "training rows")
            return risk_groups(training, cuts, how_cut)
        frame = Frame(newdata, "newdata")
        predicted = self._predicted(frame.data)
        rows, usable = observed_rows(self._response, predicted.known, predicted.given, frame, self._rows)
        risk = predicted.series()[usable]
        time, event = family.times(rows.outcome)
        # Passing the training table again does not make its rows new.
        is_own = np.array_equal(np.sort(time), np.sort(own_time)) and np.allclose(np.sort(risk), np.sort(own))
        provenance: Provenance = "training rows" if is_own else "new rows"
        return risk_groups(Followed(risk, time, event, rows.w, rows.units, provenance), cuts, how_cut)
