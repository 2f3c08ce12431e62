"""What a fit and a score card share: both are a `Model`, which can be taken away from the data."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.api.results.base import FittedModel
from sparseiso.core.arguments import number_between, one_of
from sparseiso.core.arrays import Floats
from sparseiso.core.errors import InputError
from sparseiso.estimation.solution import RULES, Rule
from sparseiso.exact.predictor import ExactPredictor
from sparseiso.export import calculator
from sparseiso.export.description.describe import describe
from sparseiso.export.sql import query
from sparseiso.families.abilities import CompetingRisks, Survival, require
from sparseiso.families.times import round_times
from sparseiso.model.model import Model


def checked_times(times: Any) -> tuple[list[Any], Floats]:
    """One time or several: as given, and as numbers."""
    given = list(times) if np.iterable(times) and not isinstance(times, str) else [times]
    return given, np.array([number_between("times", time, 0, closed=True) for time in given or [times]])


class PortableModel(FittedModel):
    _model: Model[Any]

    def _line_names(self) -> Sequence[str]:
        """A card's conditions, as they are printed."""
        return ()

    def _round_times(self) -> Sequence[float]:
        """Those at which to give risks by default; none unless the response is a time."""
        baseline = self._model.predictor.baseline
        return () if baseline is None else round_times(np.concatenate(baseline.times))

    def predict_survival(self, newdata: pd.DataFrame | None, times: Any) -> pd.DataFrame:
        """Predict the probability of surviving past given times, from a Cox model.

        The baseline hazard is Efron's, in each stratum. A curve runs from time 0 with the row's predictors held
        fixed, also after ``Surv(start, stop, event)``.

        Parameters
        ----------
        newdata : DataFrame or None
            The rows to predict. None is the training rows.
        times : float or sequence of float
            Non-negative times, in the response's units.

        Returns
        -------
        DataFrame
            A row a case, and a column a time.

        Raises
        ------
        InputError
            If the fit is not a Cox model or has competing risks, a time is negative, or `newdata` lacks a column.

        See Also
        --------
        sparseiso.SparseIsoResults.predict_incidence : The risk of the event, also among competing ones.
        sparseiso.SparseIsoResults.kaplan_meier : The observed survival of risk groups.
        """
        if isinstance(self._family, CompetingRisks):
            raise InputError(
                f"predict_survival does not suit {self._family.response}, which models one cause and not survival from "
                "all. Use predict_incidence for the risk of that cause."
            )
        return self._event_free(newdata, times, "predict_survival")

    def predict_incidence(self, newdata: pd.DataFrame | None, times: Any) -> pd.DataFrame:
        """Predict the probability of having had the event by given times.

        After ``Surv(time, status, cause=...)`` this is the cumulative incidence of that cause, which allows for the
        competing events. For a plain Cox fit it is one minus `predict_survival`.

        Parameters
        ----------
        newdata : DataFrame or None
            The rows to predict. None is the training rows.
        times : float or sequence of float
            Non-negative times, in the response's units.

        Returns
        -------
        DataFrame
            A row a case, and a column a time.

        Raises
        ------
        InputError
            If the response is not a survival time, a time is negative, or `newdata` lacks a column.

        See Also
        --------
        sparseiso.SparseIsoResults.kaplan_meier : What was observed in risk groups.

        References
        ----------
        Fine, J. P. and Gray, R. J. (1999). A proportional hazards model for the subdistribution of a competing risk.
        Journal of the American Statistical Association 94, 496-509.
        """
        return 1 - self._event_free(newdata, times, "predict_incidence")

    def _event_free(self, newdata: pd.DataFrame | None, times: Any, purpose: str) -> pd.DataFrame:
        columns, values = checked_times(times)
        predicted = self._predicted(newdata)
        family = require(self._family, Survival, purpose)
        baseline = self._model.predictor.baseline
        return predicted.frame(
            family.event_free(predicted.forecast.value, baseline, predicted.given.stratum, values), columns
        )

    def as_sql(self, table: str | Sequence[str], dialect: str | None = None, rule: Rule = "blend") -> str:
        """Write a query that gives a table's columns and ``prediction``; for a card, ``points`` too.

        The values are those of ``predict``, and NULL for a row that it refuses. An exact fit's query holds training
        rows.

        Parameters
        ----------
        table : str or tuple of str
            The name of a table or view, which is quoted whole; or its parts, such as ``("clinic", "patients")``.
        dialect : str, optional
            ``"sqlite"``, ``"duckdb"``, ``"postgres"``, or ``"mariadb"``, also called ``"mysql"``. The default runs in
            the first two. Any other of sqlglot's dialects needs ``sparseiso[sql]``, and warns that it is untested.
        rule : {"blend", "min", "max"}, default "blend"
            How an exact fit predicts between its training rows, as in ``predict``. For other models the rules agree.

        Returns
        -------
        str
            One ``SELECT``.

        Raises
        ------
        InputError
            If a term cannot be worked out without Python, the dialect or the rule is unknown, or the query would have
            over three million characters.

        Examples
        --------
        >>> import sqlite3
        >>> import sparseiso as si
        >>> cars = si.datasets.load("auto")
        >>> fit = si.sparse_isoreg("mpg ~ weight", cars, smooth=True)
        >>> database = sqlite3.connect(":memory:")
        >>> _ = cars.to_sql("cars", database)
        >>> first = database.execute(fit.as_sql("cars")).fetchone()
        >>> bool(abs(first[-1] - fit.predict(cars).iloc[0]) < 1e-9)
        True
        >>> database.close()
        """
        model, rule = self._model, one_of("rule", rule, RULES)
        if isinstance(model.predictor, ExactPredictor):
            model = replace(model, predictor=model.predictor.by(rule))
        return query.select(describe(model, line_names=self._line_names()), table, dialect)

    def save_calculator(self, path: str | os.PathLike[str], times: Any = None) -> None:
        """Write a web page that predicts from what its reader enters.

        The page is one file that works offline. It shows the prediction and each term's part, and gives a notice for
        a value outside the training range. It holds no training rows.

        Parameters
        ----------
        path : str or path
            The HTML file to write.
        times : float or sequence of float, optional
            For survival, the times by which to give the risk. By default, up to three round ones.

        Raises
        ------
        InputError
            If the fit is exact, a term cannot be worked out without Python, or `times` is given and the response is
            not a time.

        Examples
        --------
        >>> import tempfile
        >>> import sparseiso as si
        >>> fit = si.sparse_isoreg("mpg ~ weight", si.datasets.load("auto"), smooth=True)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     fit.save_calculator(f"{folder}/mpg.html")
        """
        if isinstance(self._model.predictor, ExactPredictor):
            raise InputError(
                "An exact fit has no calculator, because its corners are training rows, and the page must hold none. "
                "Fit it with smooth=True, or use scorecard()."
            )
        times = self._round_times() if times is None else checked_times(times)[1].tolist()
        calculator.write(describe(self._model, times, self._line_names()), path)
