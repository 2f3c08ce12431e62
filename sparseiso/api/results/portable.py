"""What a fit and a score card share: both are a `Model`, which can be taken away from the data."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from sparseiso.analyses.recalibration import Recalibrated, recalibrate
from sparseiso.analyses.validation.run import Criteria
from sparseiso.api.results import reporting
from sparseiso.api.results.base import FittedModel
from sparseiso.core.arguments import flag, number_between, one_of
from sparseiso.core.arrays import Floats
from sparseiso.core.errors import InputError
from sparseiso.design.design import Design
from sparseiso.design.frame import Frame
from sparseiso.design.inputs import Inputs
from sparseiso.estimation.solution import RULES, Rule
from sparseiso.exact.predictor import ExactPredictor
from sparseiso.export import calculator
from sparseiso.export.description.describe import describe
from sparseiso.export.sql import query
from sparseiso.export.wording import wording
from sparseiso.families.abilities import CompetingRisks, Survival, require
from sparseiso.families.measures.tested import THRESHOLD
from sparseiso.families.times import round_times
from sparseiso.model.drift import Ranges
from sparseiso.model.model import Model


def checked_times(times: Any) -> tuple[list[Any], Floats]:
    """One time or several: as given, and as numbers."""
    given = list(times) if np.iterable(times) and not isinstance(times, str) else [times]
    return given, np.array([number_between("times", time, 0, closed=True) for time in given or [times]])


class PortableModel(FittedModel):
    _model: Model[Any]

    @property
    def _design(self) -> Design | None:
        return None if self._training is None else self._training.design

    @property
    def _inputs(self) -> Inputs:
        return self._model.inputs

    @property
    def _ranges(self) -> Ranges:
        return self._model.ranges

    def _line_names(self) -> Sequence[str]:
        """A card's conditions, as they are printed."""
        return ()

    def _round_times(self) -> Sequence[float]:
        """Those at which to give risks by default; none unless the response is a time."""
        baseline = self._model.predictor.baseline
        return () if baseline is None else round_times(np.concatenate(baseline.times))

    def _stated_times(self, times: Any) -> Sequence[float]:
        """Warns of any that are past the follow-up."""
        if times is None:
            return self._round_times()
        values, baseline = checked_times(times)[1], self._model.predictor.baseline
        seen = baseline.seen if baseline else np.zeros(0, int)
        require(self._family, Survival, "times").event_free(np.zeros(len(seen)), baseline, seen, values)
        return [float(time) for time in values]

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

    def recalibrate(self, newdata: pd.DataFrame, slope: bool = True) -> Self:
        """Refit the intercept or baseline hazard, and one slope for all the terms, on other rows.

        This is the family's regression of their response on the model's linear predictor, with any offset and strata.

        Parameters
        ----------
        newdata : DataFrame
            Rows with the response and the model's columns. The fit's columns of weights are used if it has them.
        slope : bool, default True
            False keeps every effect as it is, and moves only the level.

        Returns
        -------
        SparseIsoResults or ScoreCard
            A new model. Like a loaded one, it predicts, evaluates, saves and exports, but holds no training rows.

        Raises
        ------
        InputError
            If the fit is exact or has several classes, or the rows give no positive, finite slope.

        Examples
        --------
        >>> import sparseiso as si
        >>> auto = si.datasets.load("auto")
        >>> model = si.sparse_isoreg("mpg ~ weight", auto[:200], smooth=True).recalibrate(auto[200:])
        >>> round(float(model.evaluate(auto[200:]).measures["calibration_slope"]), 3)
        1.0
        """
        return self._after(recalibrate(self._model, self._rows, Frame(newdata, "newdata"), flag("slope", slope)))

    def _after(self, found: Recalibrated) -> Self:
        raise NotImplementedError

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

    def save_calculator(
        self,
        path: str | os.PathLike[str],
        times: Any = None,
        title: str | None = None,
        labels: Mapping[Any, Any] | None = None,
    ) -> None:
        """Write a web page that predicts from what its reader enters.

        The page is one file that works offline. It shows the prediction and each term's part, and gives a notice for
        a value outside the training range. It holds no training rows.

        Parameters
        ----------
        path : str or path
            The HTML file to write.
        times : float or sequence of float, optional
            For survival, the times by which to give the risk. By default, up to three round ones.
        title : str, optional
            The page's heading.
        labels : dict, optional
            From a column's name to its wording, or to a pair of its wording and its unit. The response's columns may
            also be called "outcome" and "time". The wording of the time is its unit, as in ``{"time": "days"}``.

        Raises
        ------
        InputError
            If the fit is exact, a term cannot be worked out without Python, `times` is given and the response is
            not a time, or `labels` names a column that the page does not have.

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
        times = self._stated_times(times)
        description = describe(self._model, times, self._line_names())
        calculator.write(description, wording(self._model, description, self._profiles, times, title, labels), path)

    def save_report(
        self,
        path: str | os.PathLike[str],
        newdata: pd.DataFrame | None = None,
        time: float | None = None,
        title: str | None = None,
    ) -> None:
        """Write the model, its validation and its methods as one web page, for a reader who has no Python.

        It has what was found; the cohort; the model and its effects; validation and checks; consistency; and a
        paragraph of methods. What does not apply is left out. The file works offline, prints well, and holds no row of
        the data. A loaded or recalibrated model has only the parts that need no training rows.

        Parameters
        ----------
        path : str or path
            The HTML file to write.
        newdata : DataFrame, optional
            An outside cohort, which is described, compared with the training rows and validated on.
        time : float, optional
            For survival, the time at which risks are validated. By default, a round one near the median event time.
        title : str, optional
            The page's heading.

        Raises
        ------
        InputError
            If `newdata` or `time` cannot be used.

        See Also
        --------
        sparseiso.SparseIsoResults.save_calculator : A page that predicts.
        """
        usual = list(self._round_times())
        if time is not None:
            Criteria.checked(self._family, THRESHOLD, time)
        times = [*usual[len(usual) // 2 :][:1], None] if time is None else [time]
        dossier = self._dossier(sorted({*usual, *([] if time is None else [float(time)])}))
        new = None if newdata is None else Frame(newdata, "newdata")
        reporting.write(dossier, path, new, times, f"A model of {self._response.name}" if title is None else str(title))

    def _dossier(self, times: Sequence[float]) -> reporting.Dossier:
        """`times` are those at which a survival model's risks are printed."""
        raise NotImplementedError
