"""What a fit and a score card share: both are a `Model`, which can be taken away from the data."""

from typing import Any

import numpy as np
import pandas as pd

from sparseiso.core.arguments import number_between
from sparseiso.core.arrays import Floats
from sparseiso.families.abilities import Survival, require
from sparseiso.results.base import FittedModel
from sparseiso.results.records.model import Model


def checked_times(times: Any) -> tuple[list[Any], Floats]:
    """One time or several: as given, and as numbers."""
    given = list(times) if np.iterable(times) and not isinstance(times, str) else [times]
    return given, np.array([number_between("times", time, 0, closed=True) for time in given or [times]])


class PortableModel(FittedModel):
    _model: Model[Any]

    def predict_survival(self, newdata: pd.DataFrame | None, times: Any) -> pd.DataFrame:
        """Predict the probability of surviving past given times, from a Cox model.

        The baseline hazard is Efron's, in each stratum.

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
            If the fit is not a Cox model, a time is negative, or `newdata` lacks a column.

        See Also
        --------
        sparseiso.SparseIsoResults.kaplan_meier : The observed survival of risk groups.

        Examples
        --------
        >>> import sparseiso as si
        >>> patients = si.datasets.load("gbsg2")
        >>> fit = si.sparse_isoreg("Surv(time, event) ~ nodes", patients[:300])
        >>> fit.predict_survival({"nodes": [1, 5, 20]}, times=[365, 1825]).shape
        (3, 2)
        """
        columns, values = checked_times(times)
        predicted = self._predicted(newdata)
        family = require(self._family, Survival, "predict_survival")
        baseline = self._model.predictor.baseline
        return predicted.frame(
            family.survival(predicted.forecast.value, baseline, predicted.given.stratum, values), columns
        )
