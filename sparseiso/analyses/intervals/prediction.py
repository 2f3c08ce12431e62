"""Predictions with the range of the rules, conformal intervals, and the levels of quantiles."""

import numpy as np
import pandas as pd

from sparseiso.analyses.intervals.conformal import Calibration
from sparseiso.analyses.intervals.means import Spread
from sparseiso.core.arguments import number_between
from sparseiso.core.arrays import Floats
from sparseiso.core.errors import InputError, listing
from sparseiso.design.design import Design
from sparseiso.design.frame import Frame
from sparseiso.design.terms import columns_of
from sparseiso.model.newdata import on_new_rows


class Prediction:
    """Predictions with their intervals, as returned by `SparseIsoResults.get_prediction`.

    See Also
    --------
    sparseiso.SparseIsoResults.predict : The predictions alone.
    """

    def __init__(
        self,
        rules: pd.DataFrame,
        spread: Spread | None,
        calibration: Calibration | None = None,
        centres: Floats | None = None,
        is_log: bool = False,
    ) -> None:
        self._rules, self._spread, self._calibration, self._centres = rules, spread, calibration, centres
        self._is_unexposed = is_log & (rules["mean"] == 0).to_numpy()  # nothing else gives a mean of 0 on a log link

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """Tabulate the predictions and their intervals, a row for each new row.

        Parameters
        ----------
        alpha : float, default 0.05
            One minus the intervals' level.

        Returns
        -------
        DataFrame
            ``mean`` is the blend rule; ``rule_min`` and ``rule_max`` show how much monotonicity leaves open, and are
            not a confidence interval. For a smooth fit that holds its training rows, ``mean_ci_lower`` and
            ``mean_ci_upper`` are one, for the true mean or risk, and allow for any selection.

            For a numeric response, ``obs_ci_lower`` and ``obs_ci_upper`` are a CV+
            prediction interval, which covers at least about 1 - 2 alpha and typically 1 - alpha. It is not below 0
            unless a training response is. For counts and ordered levels it is rounded outward to whole numbers.

        Raises
        ------
        InputError
            If `alpha` is not between 0 and 1.
        """
        alpha = number_between("alpha", alpha, 0, 1)
        table = self._rules.copy()
        if self._spread is not None:
            table["mean_ci_lower"], table["mean_ci_upper"] = self._spread.interval(alpha)
        if self._calibration is None or self._centres is None:
            return table
        low, high = self._calibration.interval(self._centres, alpha)
        return table.assign(obs_ci_lower=low, obs_ci_upper=np.where(self._is_unexposed, 0.0, high))


def fold_predictions(design: Design, calibration: Calibration, frame: Frame) -> Floats:
    """What each fold's fit predicts for newdata; NaN in a row that any of them cannot predict."""
    terms = [design.terms[k] for _, predictor in calibration.models for k in predictor.used]
    if absent := dict.fromkeys(name for term in terms for name in columns_of(term.source) if name not in frame):
        raise InputError(
            f"newdata lacks {listing(absent)}. Intervals come from refits, which also selected these columns. Give "
            "get_prediction all the candidate columns, or use predict."
        )
    folds = [
        on_new_rows(design.inputs(p.used, preparation), frame, p.forecast, warns=False)
        for preparation, p in calibration.models
    ]
    centres = np.column_stack([predicted.series() for predicted in folds])
    centres[np.isnan(centres).any(axis=1)] = np.nan
    return centres


def quantile_levels(q: object) -> Floats:
    """One level or several, in the order given."""
    given = np.atleast_1d(np.asarray(q, dtype=object))
    if given.ndim > 1 or not given.size:
        raise InputError("q must be one level or a flat list of levels, such as q=[0.05, 0.5, 0.95].")
    levels = [number_between("q", level, 0, 1) for level in given]
    if len(set(levels)) < len(levels):
        raise InputError(f"q has the level {max(levels, key=levels.count):g} more than once. Give each level once.")
    return np.array(levels)
