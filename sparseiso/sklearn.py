"""Sparse isotonic regression as scikit-learn estimators."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from sparseiso.api.arguments import Arguments, Average, Directions, FamilyName, Missing, Smooth
from sparseiso.api.fitting import Call, fit_design
from sparseiso.api.options import resolve
from sparseiso.api.results.classes import ClassesResults
from sparseiso.api.results.fit import SparseIsoResults
from sparseiso.core.arguments import one_of
from sparseiso.core.arrays import Floats, is_positive
from sparseiso.core.errors import InputError, listing
from sparseiso.design import coding
from sparseiso.design.design import Design
from sparseiso.design.frame import Frame, is_polars, quoted, readable
from sparseiso.design.incomplete import KEEPING_ROWS
from sparseiso.estimation.settings import Method
from sparseiso.estimation.solution import RULES, Rule
from sparseiso.families.poisson import is_fraction
from sparseiso.model.estimator import Estimator

__all__ = ["SparseIsotonicClassifier", "SparseIsotonicRegressor"]


def _row_weights(sample_weight: Any, n: int) -> Any:
    """By position, as scikit-learn has it. One number is every row's weight."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight)
    return np.full(n, weights) if weights.ndim == 0 else weights


def _only_value(y: Floats, weights: Any) -> float | None:
    """The response, if it is the same on every row that counts. Bad weights are left for the fit to refuse."""
    if weights is not None:
        if weights.shape != y.shape or weights.dtype.kind not in "biuf":
            return None
        if not np.isfinite(weights).all() or (weights < 0).any():
            return None
        y = y[weights > 0]
    return float(y[0]) if len(y) and np.ptp(y) == 0 else None


def _is_table(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) or is_polars(X)


def _as_numbers(column: pd.Series) -> Floats:
    """As scikit-learn does, this takes numbers that are written as text."""
    if column.dtype.kind in "OU" and not coding.holds_numbers(column):
        column = column.astype(float)
    return coding.numbers(column, str(column.name))


def _is_categorical(dtype: Any) -> bool:
    return isinstance(dtype, pd.CategoricalDtype) or str(dtype).startswith("dictionary<")


def _holds_labels(column: pd.Series) -> bool:
    """Whether a column is categorical, or is text that cannot be read as numbers."""
    if _is_categorical(column.dtype):
        return True
    try:
        readable(column).astype(float)
    except (TypeError, ValueError):
        return column.dtype.kind in "OUSV"
    return False


def _without_labels(table: Frame, labelled: list[int]) -> tuple[pd.DataFrame, dict[int, Any]]:
    """A table of floats for scikit-learn to check, with 0 for each label; and the labels, by their columns' places."""
    numbers, labels = np.zeros(table.data.shape, order="F"), {}
    plain = [k for k, is_plain in enumerate(table.is_plain) if is_plain and k not in labelled]
    numbers[:, plain] = table.floats(plain)
    for k in set(range(numbers.shape[1])).difference(plain):
        column = readable(table.data.iloc[:, k])
        if k in labelled:
            labels[k] = (column.astype("category") if _is_categorical(table.dtypes[k]) else column).array
        else:
            numbers[:, k] = _as_numbers(column)
    return pd.DataFrame(numbers, columns=table.data.columns, copy=False), labels


def _formula(response: str, frame: pd.DataFrame) -> str:
    """Every feature. `.` alone would refuse one that counts the rows, as a time index does."""
    head = frame.iloc[:10].select_dtypes("number")
    counters = head.columns[(np.diff(head.to_numpy(dtype=float, na_value=np.nan), axis=0) == 1).all(axis=0)]
    return " + ".join([f"{response} ~ .", *map(quoted, counters if len(head) == 10 else ())])


class _SparseIsotonic(SelectorMixin, BaseEstimator):
    result_: SparseIsoResults | None

    def __init__(
        self,
        s: int | None = None,
        *,
        method: Method = Arguments.method,
        family: FamilyName = Arguments.family,
        missing: Missing = Arguments.missing,
        direction: Directions = Arguments.direction,
        include: Any = Arguments.include,
        screen: int | None = Arguments.screen,
        bins: int | None = Arguments.bins,
        smooth: Smooth = Arguments.smooth,
        interactions: bool = Arguments.interactions,
        precondition: bool = Arguments.precondition,
        average: Average = Arguments.average,
        rule: Rule = Estimator.rule,
        time_limit: float | None = Arguments.time_limit,
        n_jobs: int | None = Arguments.n_jobs,
        random_state: Any = Arguments.random_state,
    ) -> None:
        self.s = s
        self.method = method
        self.family = family
        self.missing = missing
        self.direction = direction
        self.include = include
        self.screen = screen
        self.bins = bins
        self.smooth = smooth
        self.interactions = interactions
        self.precondition = precondition
        self.average = average
        self.rule = rule
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing in KEEPING_ROWS
        return tags

    def _validated(self, X: Any, *y: Any, reset: bool = True, **checks: Any) -> tuple[pd.DataFrame, Any]:
        """The features under their names, and any response."""
        if reset:
            self._labelled: list[int] = []
        labels: dict[int, Any] = {}
        if _is_table(X) or self._labelled:
            table = Frame(X if _is_table(X) else pd.DataFrame(X), "X")
            if reset:
                others = (k for k, is_plain in enumerate(table.is_plain) if not is_plain)
                self._labelled = [k for k in others if _holds_labels(table.data.iloc[:, k])]
            elif _is_table(X) and hasattr(self, "feature_names_in_") and table.names != list(self.feature_names_in_):
                # Its error about the names must come before ours about a column that is out of place.
                validate_data(self, table.data, reset=False, skip_check_array=True)
            X, labels = _without_labels(table, self._labelled)
        checked = validate_data(self, X, *y, reset=reset, ensure_all_finite="allow-nan", **checks)
        numbers, response = checked if y else (checked, None)
        names = getattr(self, "feature_names_in_", [f"x{k}" for k in range(numbers.shape[1])])
        frame = pd.DataFrame(numbers, columns=names)
        for k, values in labels.items():
            frame.isetitem(k, values)
        if self.missing not in KEEPING_ROWS and (incomplete := frame.isna().any()).any():
            raise InputError(
                f"X has NaN in {listing(frame.columns[incomplete])}. Fit with missing='level' to give missing values "
                "an effect of their own, or with missing='impute' to fill them in."
            )
        return frame, response

    def _pose(self, frame: pd.DataFrame, y: Floats, weights: Any, loss: str) -> tuple[Call, Design, Estimator]:
        response = "y"
        while response in frame:
            response += "_"
        settings = self.get_params()
        if self.s is None:
            settings["s"] = min(3, frame.shape[1])
        if self.n_jobs is None:
            settings["n_jobs"] = 1  # scikit-learn's convention
        if len(getattr(self, "classes_", ())) > 2 and self.family == "auto":
            settings["family"] = "multinomial"
        arguments = replace(Arguments.among(settings), weights=weights, progress=False)
        call = Call(_formula(response, frame), frame.assign(**{response: y}), None, arguments)
        design = call.design()
        if arguments.family == "auto" and not resolve(design, arguments).smooth:
            arguments = replace(arguments, loss=loss, solver="search" if self.method == "ipir" else "auto")
            call = replace(call, arguments=arguments)
        return call, design, replace(resolve(design, arguments), rule=one_of("rule", self.rule, RULES))

    def _fit(self, X: pd.DataFrame, y: Floats, sample_weight: Any, loss: str) -> Self:
        weights = _row_weights(sample_weight, len(y))
        self._constant = _only_value(y, weights)
        if self._constant is not None:
            # Bagging draws such samples. There is nothing to select, but two stand-in rows get the parameters checked.
            # Their responses are whole and positive, which suits every family.
            self._pose(pd.DataFrame(0.0, range(2), X.columns), np.array([1.0, 2.0]), None, loss)
            self.result_ = None
            self.support_ = np.zeros(X.shape[1], bool)
            return self
        self.result_ = fit_design(*self._pose(X, y, weights, loss))
        self.support_ = X.columns.isin([term.name for term in self.result_._model.terms])
        return self

    def _predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = self._validated(X, reset=False)[0]
        if self.result_ is None:
            return np.full(len(X), self._constant)
        if self.family == "ordinal":  # whose own prediction counts the levels from 1
            chances = self.result_.predict_proba(X)
            return chances.to_numpy() @ chances.columns.to_numpy(dtype=float)
        return self.result_.predict(X, self.rule).to_numpy(copy=True)

    def transform(self, X: Any) -> Any:
        """Keep the selected features.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_samples, n_selected)
            Of objects, if it has labels. After ``set_output``, a DataFrame with the columns' own types.

        Raises
        ------
        sklearn.exceptions.NotFittedError
            If `fit` has not been called.

        Examples
        --------
        >>> from sparseiso.sklearn import SparseIsotonicRegressor
        >>> SparseIsotonicRegressor(s=1).fit([[1, 5], [2, 3], [3, 4]], [1, 2, 4]).transform([[7, 8]]).tolist()
        [[7]]
        """
        check_is_fitted(self)
        if issparse(X):
            return super().transform(X)
        frame = self._validated(X, reset=False)[0]
        output = getattr(self, "_sklearn_output_config", {}).get("transform", get_config()["transform_output"])
        if self._labelled and output == "default":  # scikit-learn would cast the labels to floats
            return frame.loc[:, self.support_].to_numpy(copy=True)
        return super().transform(X)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_.copy()


class SparseIsotonicRegressor(RegressorMixin, _SparseIsotonic):
    """A scikit-learn regressor and feature selector: a monotone function of `s` features.

    Parameters
    ----------
    s : int, optional
        How many features to select. By default 3, or all of them if there are fewer.
    method : {"ipir", "lpsr", "slpsr", "slpsr-batch"}, default "ipir"
        The exact search, or one of the two-stage heuristics.
    family : {"auto", "gaussian", "binomial", "ordinal", "poisson", "gamma", "tweedie"}, default "auto"
        The kind of response. With "auto" the exact fit minimises squared error.
    missing : {"drop", "raise", "impute", "level"}, default "drop"
        "impute" fills missing values with the training median, and "level" gives them an effect of their own, in a
        smooth fit. Otherwise they are refused.
    direction : {"auto", "increasing", "decreasing", "both", "free"} or dict, default "auto"
        The features' signs: estimated, given, or searched. A dict goes by name; an array's features are x0, x1, ...
        A "free" feature may rise and fall, and makes the fit smooth.
    include : sequence of str, default ()
        Names of features that are always selected. They count toward `s`.
    screen : int, optional
        Keep only this many candidates, by absolute rank correlation.
    bins : int, optional
        Select on this many quantile bins of each feature.
    smooth : "auto" or bool, default "auto"
        True for the smooth fit, which usually predicts better. "auto" is the exact fit wherever there is one.
    interactions : bool, default True
        False gives an additive, smooth fit.
    precondition : bool, default False
        Select on the supervised principal components' prediction in place of the response.
    average : int or "all", default 1
        Predict by the mean over this many best sets of features. "all" also averages in an additive model.
    rule : {"blend", "min", "max"}, default "blend"
        How an exact fit predicts between its training rows. "min" and "max" are the least and the greatest
        monotone extension of the fitted values, and "blend" lies between them.
    time_limit : float or None, default 60
        Seconds for the selection, after which the best features so far are used, with a warning.
    n_jobs : int or None, default -1
        The number of workers; -1 is all cores, and None is one.
    random_state : int, Generator or None, default 0
        Seeds the batches of "slpsr-batch", and any resampling of ``result_``.

    Attributes
    ----------
    result_ : SparseIsoResults or None
        The fit, whose validation scores `rule`. None after a constant response, which is predicted from no features.
    support_ : ndarray of bool
        The features that predictions use, as ``get_support`` and ``transform`` give them. An average uses over `s`.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    See Also
    --------
    sparseiso.sparse_isoreg : The same fit from a formula, with covariates and survival.
    sparseiso.sklearn.SparseIsotonicClassifier : For two classes.

    References
    ----------
    Gamarnik and Gaudio (2019). Sparse High-Dimensional Isotonic Regression. NeurIPS.

    Examples
    --------
    >>> from sparseiso.sklearn import SparseIsotonicRegressor
    >>> SparseIsotonicRegressor(s=1).fit([[1, 5], [2, 3], [3, 4]], [1, 2, 4]).get_support().tolist()
    [True, False]
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Select the features, and fit a monotone function of them.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features. In a pandas or polars DataFrame, a column of text or a categorical is a factor.
        y : array-like of shape (n_samples,)
            The numeric response.
        sample_weight : array-like of shape (n_samples,), optional
            Non-negative weights, of which only the ratios matter. With ``family="poisson"`` or ``"tweedie"``, give
            a rate as `y` and its exposure here.

        Returns
        -------
        SparseIsotonicRegressor
            This estimator, fitted.

        Raises
        ------
        ValueError
            If the data or a parameter cannot be used.

        Examples
        --------
        >>> from sparseiso.sklearn import SparseIsotonicRegressor
        >>> SparseIsotonicRegressor(s=1).fit([[1, 5], [2, 3], [3, 4]], [1, 2, 4]).result_.selected
        ['x0']
        """
        X, y = self._validated(X, y, y_numeric=True)
        y = y.astype(float)
        if self.family == "poisson" and ((y < 0).any() or (sample_weight is None and is_fraction(y).any())):
            raise InputError(
                "family='poisson' needs counts in y: whole numbers of 0 or more. For counts with an exposure, fit the "
                "rate, as in fit(X, counts / exposure, sample_weight=exposure)."
            )
        return self._fit(X, y, sample_weight, "squared")

    def predict(self, X: Any) -> Floats:
        """Predict the mean response.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_samples,)
            In the units of y: with ``family="ordinal"``, the mean of its values by their probabilities.

        Raises
        ------
        sklearn.exceptions.NotFittedError
            If `fit` has not been called.

        Examples
        --------
        >>> from sparseiso.sklearn import SparseIsotonicRegressor
        >>> SparseIsotonicRegressor().fit([[1], [2], [3]], [1, 2, 4]).predict([[2.5]]).tolist()
        [3.0]
        """
        return self._predict(X)


class SparseIsotonicClassifier(ClassifierMixin, _SparseIsotonic):
    """A scikit-learn classifier and feature selector: each class's odds are monotone in `s` features.

    Parameters
    ----------
    s : int, optional
        How many features to select. By default 3, or all of them if there are fewer.
    method : {"ipir", "lpsr", "slpsr", "slpsr-batch"}, default "ipir"
        The exact search, or one of the two-stage heuristics.
    family : {"auto", "binomial", "multinomial"}, default "auto"
        "auto" goes by the number of classes. With three or more, each has a smooth fit with its own `s` features.
    missing : {"drop", "raise", "impute", "level"}, default "drop"
        "impute" fills missing values with the training median, and "level" gives them an effect of their own, in a
        smooth fit. Otherwise they are refused.
    direction : {"auto", "increasing", "decreasing", "both", "free"} or dict, default "auto"
        The features' signs: estimated, given, or searched. A dict goes by name; an array's features are x0, x1, ...
        A "free" feature may rise and fall, and makes the fit smooth.
    include : sequence of str, default ()
        Names of features that are always selected. They count toward `s`.
    screen : int, optional
        Keep only this many candidates, by absolute rank correlation.
    bins : int, optional
        Select on this many quantile bins of each feature.
    smooth : "auto" or bool, default "auto"
        True for the smooth fit, which usually predicts better. "auto" is the exact fit wherever there is one.
    interactions : bool, default True
        False gives an additive, smooth fit.
    precondition : bool, default False
        Select on the supervised principal components' prediction in place of the response.
    average : int or "all", default 1
        Predict by the mean over this many best sets of features. "all" also averages in an additive model.
    rule : {"blend", "min", "max"}, default "blend"
        How an exact fit predicts between its training rows. "min" and "max" are the least and the greatest
        monotone extension of the fitted values, and "blend" lies between them.
    time_limit : float or None, default 60
        Seconds for the selection, after which the best features so far are used, with a warning.
    n_jobs : int or None, default -1
        The number of workers; -1 is all cores, and None is one.
    random_state : int, Generator or None, default 0
        Seeds the batches of "slpsr-batch", and any resampling of ``result_``.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted. Of two, the second is the positive class.
    result_ : SparseIsoResults, ClassesResults or None
        The fit, whose validation scores `rule`. None after a constant response, which is predicted from no features.
    support_ : ndarray of bool
        The features that predictions use, as ``get_support`` and ``transform`` give them. An average uses over `s`.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    See Also
    --------
    sparseiso.sparse_isoreg : The same fit from a formula, with covariates.
    sparseiso.sklearn.SparseIsotonicRegressor : For amounts, counts and ordered levels.

    References
    ----------
    Gamarnik and Gaudio (2019). Sparse High-Dimensional Isotonic Regression. NeurIPS.

    Examples
    --------
    >>> from sparseiso.sklearn import SparseIsotonicClassifier
    >>> SparseIsotonicClassifier(s=1).fit([[1, 5], [2, 3], [3, 4]], [0, 0, 1]).get_support().tolist()
    [True, False]
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Select the features, and fit a probability that is monotone in them.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features. In a pandas or polars DataFrame, a column of text or a categorical is a factor.
        y : array-like of shape (n_samples,)
            Labels of 2 to 50 classes.
        sample_weight : array-like of shape (n_samples,), optional
            Non-negative weights, of which only the ratios matter.

        Returns
        -------
        SparseIsotonicClassifier
            This estimator, fitted.

        Raises
        ------
        ValueError
            If the data or a parameter cannot be used.

        Examples
        --------
        >>> from sparseiso.sklearn import SparseIsotonicClassifier
        >>> SparseIsotonicClassifier().fit([[1], [2], [3]], ["no", "no", "yes"]).classes_.tolist()
        ['no', 'yes']
        """
        if self.family not in ("auto", "binomial", "multinomial"):
            raise InputError(
                f"family={self.family!r} gives no probabilities of classes. Use family='auto'; or "
                "SparseIsotonicRegressor for amounts, counts and ordered levels."
            )
        X, y = self._validated(X, y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        return self._fit(X, codes * 1.0, sample_weight, "auto")

    def predict_proba(self, X: Any) -> Floats:
        """Predict the probability of each class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The columns are in the order of ``classes_``.

        Raises
        ------
        sklearn.exceptions.NotFittedError
            If `fit` has not been called.

        Examples
        --------
        >>> from sparseiso.sklearn import SparseIsotonicClassifier
        >>> SparseIsotonicClassifier().fit([[1], [2], [3]], [0, 0, 1]).predict_proba([[9]]).tolist()
        [[0.0, 1.0]]
        """
        check_is_fitted(self)
        if self.result_ is None:
            return np.eye(len(self.classes_))[self._predict(X).astype(int)]
        if isinstance(self.result_, ClassesResults):  # a class whose rows have no weight has no column
            chances = self.result_.predict_proba(self._validated(X, reset=False)[0])
            return chances.reindex(columns=range(len(self.classes_)), fill_value=0.0).to_numpy(copy=True)
        positive = self._predict(X)
        # A half counts as positive, as in predict_class; scikit-learn expects the larger probability to be predicted.
        positive = np.where(is_positive(positive), np.maximum(positive, np.nextafter(0.5, 1)), positive)
        return np.column_stack([1 - positive, positive])

    def predict(self, X: Any) -> np.ndarray:
        """Predict the likeliest class; of two that are as likely, the positive one.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from ``classes_``.

        Raises
        ------
        sklearn.exceptions.NotFittedError
            If `fit` has not been called.

        Examples
        --------
        >>> from sparseiso.sklearn import SparseIsotonicClassifier
        >>> SparseIsotonicClassifier().fit([[1], [2], [3]], ["no", "no", "yes"]).predict([[9]]).tolist()
        ['yes']
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
