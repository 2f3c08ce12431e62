"""What every fitted model offers, isotonic or linear."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.core.arguments import checks_keywords
from sparseiso.core.errors import InputError
from sparseiso.formula.frame import Frame
from sparseiso.formula.terms import Response
from sparseiso.records.record import Rows
from sparseiso.results import validation
from sparseiso.results.survival import RiskGroups
from sparseiso.results.training import Training
from sparseiso.results.validation import Validation


@dataclass(frozen=True)
class Scored:
    """Predictions for `evaluate` to score in place of the model's default ones, and the note that says so."""

    predict: Callable[[Any, pd.DataFrame], pd.Series]  # of the model and the new rows
    note: str


class FittedModel:
    _scored: Scored | None = None

    def __init__(self, response: Response, rows: Rows, training: Training | None) -> None:
        self._response, self._rows, self._training = response, rows, training

    def _predict(self, newdata: pd.DataFrame | None) -> pd.Series:
        """Predictions on the scale that was fitted: probabilities, when the response is binary."""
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
        return self._response.in_units(self._predict(None))

    @property
    def resid(self) -> pd.Series:
        """The response minus `fittedvalues`."""
        design = self._data("resid").design
        if design.sample.event is not None:
            raise InputError("A risk score has no residuals: it is not on the scale of the times. Use cross_validate.")
        observed = design.on_complete_rows(design.sample.y, design.idle_y)
        return self._response.in_units(observed) - self.fittedvalues.to_numpy()

    @checks_keywords()
    def cross_validate(self, cv: Any = 10, repeats: int = 1, groups: Any = None) -> Validation:
        """Estimate the error on new data, beside simple baselines on the same folds.

        Directions, screening, selection and the fit are all repeated inside each fold.

        Parameters
        ----------
        cv : int, scikit-learn splitter, or iterable of (train, test) pairs
            Folds are shuffled, and stratified for a binary response. Pairs hold positions in the data, or masks.
        repeats : int
            How many times to draw the folds.
        groups : str, array or Series, optional
            Rows of one group, such as one patient, stay in one fold.

        Returns
        -------
        Validation
            With ``error``, ``conf_int()``, ``measures``, ``predictions``, ``baselines`` and ``summary()``.
        """
        return validation.cross_validate(self._data("cross_validate"), cv, repeats, groups)

    def evaluate(self, newdata: pd.DataFrame) -> Validation:
        """The measures of `cross_validate` on an outside cohort, which must hold the response."""
        frame = Frame(newdata, "newdata")
        if self._scored is None:
            return validation.evaluate(self._response, self._predict(frame.data), frame, self._rows.weights)
        predicted = self._scored.predict(self, frame.data)
        return validation.evaluate(self._response, predicted, frame, self._rows.weights, [self._scored.note])

    @checks_keywords()
    def kaplan_meier(self, newdata: pd.DataFrame | None = None, n_groups: int = 2) -> RiskGroups:
        """For survival: curves of risk groups that are cut on the training rows. Has ``table`` and ``plot()``."""
        if self._response.event is None:
            raise InputError(
                f"kaplan_meier needs a Surv(time, event) response, and this one is {self._response.name!r}."
            )
        sample, own = self._data("kaplan_meier").design.sample, self._predict(None)
        if newdata is None:
            return RiskGroups(own.to_numpy(), own, sample.y, np.asarray(sample.event), n_groups, True)
        frame = Frame(newdata, "newdata")
        tested, risk = validation.usable_rows(self._response, self._predict(frame.data), frame, None)
        return RiskGroups(own.to_numpy(), risk, tested.y, np.asarray(tested.event), n_groups, False)
