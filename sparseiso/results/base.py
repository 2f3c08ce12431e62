"""What every fitted model offers, isotonic or linear."""

from dataclasses import replace
from typing import Any

import pandas as pd

from sparseiso.core.arguments import checks_keywords
from sparseiso.core.errors import InputError
from sparseiso.formula.frame import Frame
from sparseiso.formula.response import Response
from sparseiso.records.record import RowCounts
from sparseiso.results import validating
from sparseiso.results.newdata import Predicted, observed_rows
from sparseiso.results.survival import RiskGroups
from sparseiso.results.training import Training
from sparseiso.results.validation import Validation
from sparseiso.sample.folds import FOLDS


class FittedModel:
    def __init__(self, response: Response, rows: RowCounts, training: Training | None) -> None:
        self._response = response
        self._family = response.family
        self._rows = rows
        self._training = training

    def _scoring_notes(self) -> list[str]:
        """What a reader of its validation must know about the predictions."""
        return []

    def _predicted(self, newdata: pd.DataFrame | None) -> Predicted:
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
        return predicted.frame(self._family.probabilities(predicted.forecast), self._family.levels or ())

    @checks_keywords()
    def cross_validate(self, cv: Any = FOLDS, repeats: int = 1, groups: Any = None) -> Validation:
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

        Returns
        -------
        Validation
            With ``error``, ``conf_int()``, ``measures``, ``predictions``, ``baselines`` and ``summary()``.
        """
        training = self._data("cross_validate")
        training = replace(training, caveats=(*training.caveats, *self._scoring_notes()))
        return validating.cross_validate(training, cv, repeats, groups)

    def evaluate(self, newdata: pd.DataFrame) -> Validation:
        """The measures of `cross_validate` on an outside cohort, which must hold the response."""
        frame = Frame(newdata, "newdata")
        return validating.evaluate(
            self._response, self._predicted(frame.data), frame, self._rows, self._scoring_notes()
        )

    @checks_keywords()
    def kaplan_meier(self, newdata: pd.DataFrame | None = None, n_groups: int = 2) -> RiskGroups:
        """For survival: curves of risk groups that are cut on the training rows. Has ``table`` and ``plot()``."""
        design = self._data("kaplan_meier").design
        sample = design.sample
        own_times = self._family.times(sample.outcome, "kaplan_meier")
        own = self._predicted(None).series()[design.weighted]
        if newdata is None:
            return RiskGroups(own.to_numpy(), own, *own_times, n_groups, True)
        frame = Frame(newdata, "newdata")
        risk = self._predicted(frame.data)
        rows, usable = observed_rows(self._response, risk, frame, self._rows)
        return RiskGroups(
            own.to_numpy(), risk.series()[usable], *self._family.times(rows.outcome, "kaplan_meier"), n_groups, False
        )
