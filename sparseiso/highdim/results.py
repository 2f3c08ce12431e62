"""The result of a method in `sparseiso.highdim`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sparseiso.analyses.training import Training
from sparseiso.api.results.base import FittedModel
from sparseiso.core.errors import InputError
from sparseiso.design.folds import FOLDS
from sparseiso.design.inputs import Inputs
from sparseiso.design.names import label_index, labels
from sparseiso.families.abilities import Survival
from sparseiso.families.measures.tested import THRESHOLD, Forecast
from sparseiso.linear.wide import paths
from sparseiso.linear.wide.glm import Linear
from sparseiso.linear.wide.tuned import LinearFit
from sparseiso.model.drift import Ranges
from sparseiso.model.labelling import count_rows
from sparseiso.model.newdata import Predicted, on_training_rows
from sparseiso.model.summary import shared
from sparseiso.report import plots
from sparseiso.report.tables import Summary, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHOWN = 15  # slopes in a summary or a plot, so that it fits a screen
_PATH_ROWS = 2000  # more steps than a plot has pixels


class LinearResults(FittedModel):
    """A fitted linear, logistic or Cox model, as the functions of `sparseiso.highdim` return it.

    Attributes
    ----------
    params : Series
        The intercept and every predictor's slope, in the predictors' own units: log odds ratios for a logistic model
        and log hazard ratios for Cox's, whose intercept only centres the linear predictor.
    selected : list of str
        The predictors whose slope is not 0.
    settings : dict
        The value of each tuning argument, given or chosen.
    effective_df : float or None
        For ridge, the trace of the hat matrix, without the intercept.

    See Also
    --------
    sparseiso.highdim.supervised_pc, sparseiso.highdim.ridge : Two of the five functions that return one.

    References
    ----------
    Hastie, T., Tibshirani, R. and Friedman, J. (2009). *The Elements of Statistical Learning*, 2nd edition,
    chapter 18. Springer.

    Examples
    --------
    >>> import sparseiso as si
    >>> data = si.datasets.load("diabetes")
    >>> fit = si.highdim.supervised_pc("progression ~ .", data, 3, 1)
    >>> fit.selected, fit.settings
    (['bmi', 'bp', 's5'], {'n_features': 3, 'n_components': 1})
    """

    def __init__(
        self, title: str, fit: LinearFit, training: Training, standardized: bool, tuned: Sequence[str]
    ) -> None:
        design = self._design = training.design
        super().__init__(design.response, count_rows(design), training)
        self._title, self._fit, self._standardized, self._tuned = title, fit, standardized, tuned
        self._used = np.flatnonzero(fit.model.slopes)
        self.selected = labels(design.names[k] for k in self._used)
        self.params = pd.Series(self._in_units(fit.model), index=label_index(["Intercept", *design.names]))
        self.settings, self.effective_df = dict(fit.settings), fit.effective_df

    def __repr__(self) -> str:
        return f"<LinearResults: {self._title.lower()} of {self._response.name} on {len(self.selected)} predictors>"

    def _in_units(self, model: Linear) -> np.ndarray:
        is_log_scale = model.family.words.is_ratio  # log odds and log hazards do not have the response's units
        low, stretch = (0.0, 1.0) if is_log_scale else (self._family.in_units(0.0), self._family.stretch)
        return np.r_[low + stretch * model.intercept, stretch * model.slopes]

    @property
    def _inputs(self) -> Inputs:
        return self._design.inputs(self._used.tolist())

    @cached_property
    def _ranges(self) -> Ranges:
        return self._design.ranges(self._used.tolist())

    def _predicted(self, newdata: pd.DataFrame | None, rule: str | None = None) -> Predicted:
        self._refuse_rule(rule)
        model = self._fit.model
        if newdata is None:
            return on_training_rows(self._design, lambda rows: Forecast(model.predict(rows.X)))
        narrow = replace(model, slopes=model.slopes[self._used])
        return self._on_new_rows(newdata, lambda X, _: Forecast(narrow.predict(X)))

    def predict(self, newdata: pd.DataFrame | None = None) -> pd.Series:
        """Predict the response.

        Parameters
        ----------
        newdata : DataFrame, optional
            Rows with the selected predictors; no other column is needed. By default, the training rows.

        Returns
        -------
        Series
            The mean, the probability of the positive class, or for survival the log relative hazard.

        Raises
        ------
        InputError
            If `newdata` lacks a selected predictor.

        See Also
        --------
        predict_class : Labels, for a two-valued response.

        Examples
        --------
        >>> import sparseiso as si
        >>> data = si.datasets.load("diabetes")
        >>> fit = si.highdim.supervised_pc("progression ~ .", data, 3, 1)
        >>> len(fit.predict(data[:5]))
        5
        """
        return self._family.in_units(self._predicted(newdata).series())

    def predict_class(self, newdata: pd.DataFrame | None = None, threshold: float = THRESHOLD) -> pd.Series:
        """Predict the label of a two-valued response.

        Parameters
        ----------
        newdata : DataFrame, optional
            Rows with the selected predictors; no other column is needed. By default, the training rows.
        threshold : float, default 0.5
            The probability from which the positive class is predicted.

        Returns
        -------
        Series
            A label for each row.

        Raises
        ------
        InputError
            If the response is not two-valued, or `newdata` lacks a selected predictor.

        See Also
        --------
        predict_proba : The probability of each label.

        Examples
        --------
        >>> import sparseiso as si
        >>> data = si.datasets.load("diabetes")
        >>> fit = si.highdim.ridge("I(progression > 140) ~ bmi + s5", data, 1)
        >>> fit.predict_class(threshold=0.7).nunique()
        2
        """
        return self._predicted(newdata).classes(self._family, threshold)

    @property
    def path(self) -> pd.DataFrame:
        """The slopes after each step of forward stagewise regression.

        Returns
        -------
        DataFrame
            A row for each step, and a column for each predictor that moved. A long path is thinned to 2,000 steps.

        Raises
        ------
        InputError
            If the fit is not from `forward_stagewise`.

        See Also
        --------
        plot : Draws the path.
        """
        steps = self._fit.steps
        if steps is None:
            raise InputError(f"path is for forward_stagewise, and this is {self._title.lower()}. Use params.")
        stops = np.unique(np.linspace(0, len(steps.moves), _PATH_ROWS + 1).round().astype(int))
        moved, place = np.unique(steps.columns, return_inverse=True)
        totals = np.zeros((len(stops), len(moved)))
        np.add.at(totals, (np.searchsorted(stops, np.arange(1, len(steps.moves) + 1)), place), steps.moves)
        slopes = (
            totals.cumsum(axis=0)
            / steps.scaling.scale[moved]
            * (1 if steps.family.words.is_ratio else self._family.stretch)
        )
        return pd.DataFrame(slopes, pd.Index(stops, name="step"), label_index(self._design.names[k] for k in moved))

    def _column(self) -> tuple[dict[str, object], dict[str, object]]:
        slopes: dict[str, object] = {self._design.names[k]: self.params.iloc[k + 1] for k in sorted(self._largest())}
        facts = {"Dep. Variable": self._response.name, "Method": self._title, "No. Observations": self.nobs}
        return slopes, {**facts, "Predictors used": len(self.selected)}

    def _per_sd(self) -> pd.Series:
        return self.params.iloc[1:] * self._design.sample.X.std(axis=0)

    def _largest(self) -> np.ndarray:
        return np.argsort(-self._per_sd().abs().to_numpy(), kind="stable")[: min(_SHOWN, len(self.selected))]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the largest standardised slopes or, for forward stagewise, their paths.

        A least-squares path is drawn over the lasso's.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, in a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.

        See Also
        --------
        summary : The same slopes as a table.

        Examples
        --------
        >>> import sparseiso as si
        >>> data = si.datasets.load("diabetes")
        >>> fit = si.highdim.supervised_pc("progression ~ .", data, 3, 1)
        >>> from matplotlib.figure import Figure
        >>> len(fit.plot(Figure().subplots()).patches)
        3
        """
        steps, sample = self._fit.steps, self._design.sample
        if steps is None:
            return plots.bars(self._per_sd().iloc[self._largest()], "slope per standard deviation", ax)
        spread = pd.Series(sample.X.std(axis=0), label_index(self._design.names))
        rival = None
        if not steps.family.words.is_ratio:
            Z = steps.scaling.apply(sample.X)
            alphas = paths.largest_penalty(Z, sample.y, sample.w) * np.geomspace(1, 1e-3, 150)
            models = paths.lasso_models(Z, steps.scaling, sample.y, sample.w, alphas, steps.family)
            rival = pd.DataFrame([self._in_units(model)[1:] for model in models], columns=spread.index) * spread
        return plots.paths(self.path * spread.loc[self.path.columns], rival, ax)

    def summary(self) -> Summary:
        """Summarise the model, its settings and its 15 largest standardised slopes.

        A logistic model also shows odds ratios, and a Cox model hazard ratios, per unit of each predictor.

        Returns
        -------
        Summary
            Tables and notes, to print or to export with ``as_text``, ``as_html`` or ``as_latex``.

        See Also
        --------
        cross_validate : Estimates the error on new data.
        """
        design = self._design
        family = self._fit.model.family
        left = [
            *shared.data_facts(self._family, self._rows),
            ("Predictors", len(design.terms)),
            ("Selected", len(self.selected)),
        ]
        right: list[tuple[str, object]] = [("Family", family.name), ("Standardised", self._standardized)]
        right += [(f"{name} (by CV)" if name in self._tuned else name, value) for name, value in self.settings.items()]
        if self.effective_df is not None:
            right.append(("Effective df", self.effective_df))
        notes = [shared.formula_note(design.formula)]
        if len(self.selected) > _SHOWN:
            notes.append(f"The {_SHOWN} largest of {len(self.selected):,} slopes are shown; params has them all.")
        if self._tuned:
            screening = ", with the screening inside the folds" if "n_features" in self.settings else ""
            notes.append(f"Settings marked 'by CV' were chosen by {FOLDS}-fold cross-validation{screening}.")
        if self.selected:
            notes.append(
                "No standard errors are given, since selection and shrinkage make the usual ones false. "
                "cross_validate() estimates the error on new data."
            )
        return Summary(self._title, [Table.of_facts(left, right), self._coefficients()], notes)

    def _coefficients(self) -> Table:
        family, per_sd = self._fit.model.family, self._per_sd()
        ratio = [family.words.effect] if family.words.is_ratio else []
        rows: list[tuple[object, ...]] = []
        if not isinstance(family, Survival):  # a Cox model's intercept only centres the score
            rows.append(("Intercept", self.params.iloc[0], None, *[None for _ in ratio]))
        with np.errstate(over="ignore"):
            for k in self._largest():
                slope = self.params.iloc[k + 1]
                rows.append((self._design.names[k], slope, per_sd.iloc[k], *[np.exp(slope) for _ in ratio]))
        return Table(rows, ["", "coef", "coef per std. dev.", *ratio])
