"""Predictions with the range of the rules, and conformal intervals."""

import numpy as np
import pandas as pd

from sparseiso.core.arguments import number_between
from sparseiso.core.arrays import Floats
from sparseiso.core.errors import InputError, listing
from sparseiso.formula.design import Design
from sparseiso.formula.frame import Frame
from sparseiso.formula.terms import columns_of, term_matrix
from sparseiso.inference.conformal import Calibration


class Prediction:
    """Returned by ``get_prediction``."""

    def __init__(
        self, rules: pd.DataFrame, calibration: Calibration | None = None, centres: Floats | None = None
    ) -> None:
        self._rules, self._calibration, self._centres = rules, calibration, centres

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """A row for each new row.

        Returns
        -------
        DataFrame
            ``mean`` is the blend rule; ``rule_min`` and ``rule_max`` show how much monotonicity leaves open, and are
            not a confidence interval. For a numeric response, ``obs_ci_lower`` and ``obs_ci_upper`` are a CV+
            prediction interval, which covers at least about 1 - 2 alpha and typically 1 - alpha.
        """
        alpha = number_between("alpha", alpha, 0, 1)
        if self._calibration is None or self._centres is None:
            return self._rules.copy()
        low, high = self._calibration.interval(self._centres, alpha)
        return self._rules.assign(obs_ci_lower=low, obs_ci_upper=high)


def fold_predictions(design: Design, calibration: Calibration, newdata: pd.DataFrame) -> Floats:
    """What each fold's fit predicts for newdata; NaN in a row that any of them cannot predict."""
    frame, terms = Frame(newdata, "newdata"), [design.terms[k] for k in calibration.used]
    if absent := [name for term in terms for name in columns_of(term.source) if name not in frame]:
        raise InputError(
            f"newdata lacks {listing(absent)}. Intervals come from refits, which also selected these columns. Give "
            "get_prediction all the candidate columns, or use predict."
        )
    values = term_matrix(terms, frame)
    complete = ~np.isnan(values).any(axis=1)
    centres = np.full((len(values), len(calibration.predictors)), np.nan)
    centres[complete] = calibration.centres(values[complete])
    return centres
