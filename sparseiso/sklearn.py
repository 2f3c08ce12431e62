"""Sparse isotonic regression as scikit-learn estimators."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from sparseiso import estimator
from sparseiso.core.errors import InputError
from sparseiso.core.sample import Floats, is_positive
from sparseiso.formula.design import build_design
from sparseiso.formula.options import resolve
from sparseiso.results.isotonic import label_fit

__all__ = ["SparseIsotonicClassifier", "SparseIsotonicRegressor"]


class _SparseIsotonic(BaseEstimator):
    def __init__(
        self,
        s: int | None = None,
        *,
        method: str = "ipir",
        direction: Any = "auto",
        include: Any = (),
        screen: int | None = None,
        bins: int | None = None,
        smooth: bool = False,
        precondition: bool = False,
        average: int = 1,
        rule: str = "blend",
        time_limit: float | None = 60,
        n_jobs: int = -1,
        random_state: Any = 0,
    ) -> None:
        self.s, self.method, self.direction, self.include, self.screen = s, method, direction, include, screen
        self.bins, self.smooth, self.precondition, self.average, self.rule = bins, smooth, precondition, average, rule
        self.time_limit, self.n_jobs, self.random_state = time_limit, n_jobs, random_state

    def _frame(self, X: Floats) -> pd.DataFrame:
        return pd.DataFrame(X, columns=getattr(self, "feature_names_in_", [f"x{k}" for k in range(X.shape[1])]))

    def _fit(self, X: Floats, y: Floats, sample_weight: Any, loss: str) -> Self:
        frame, response = self._frame(X), "y"
        while response in frame:
            response += "_"
        settings = self.get_params() | {"s": min(3, X.shape[1]) if self.s is None else self.s}
        del settings["rule"]
        weights = None if sample_weight is None else np.asarray(sample_weight)  # by position, as scikit-learn has it
        design = build_design(f"{response} ~ .", frame.assign(**{response: y}), None, weights=weights)
        options = resolve(
            design, loss=loss, solver="search" if self.method == "ipir" else "auto", progress=False, **settings
        )
        self.result_ = label_fit(design, options, estimator.fit(design.sample, options))
        self.support_ = frame.columns.isin([term.name for term in self.result_._model.terms])
        return self

    def _predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.result_.predict(self._frame(validate_data(self, X, reset=False)), self.rule).to_numpy(copy=True)

    def get_support(self, indices: bool = False) -> np.ndarray:
        """A mask, or the indices, of the features that predictions use. An averaged fit uses more than `s`."""
        check_is_fitted(self)
        return np.flatnonzero(self.support_) if indices else self.support_.copy()


class SparseIsotonicRegressor(RegressorMixin, _SparseIsotonic):
    """A monotone function of `s` features, chosen by squared loss.

    The parameters are those of `sparse_isoreg`, and `rule` that of its ``predict``. `s` is 3 by default, or the number
    of features if that is less. `direction` and `include` go by name; an array's features are x0, x1, ...

    Attributes
    ----------
    result_ : SparseIsoResults

    Examples
    --------
    >>> SparseIsotonicRegressor(s=1).fit([[1, 5], [2, 3], [3, 4]], [1, 2, 4]).predict([[2.5, 0]]).tolist()
    [3.0]
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, y_numeric=True, ensure_min_samples=2)
        return self._fit(X, y.astype(float), sample_weight, "squared")

    def predict(self, X: Any) -> Floats:
        return self._predict(X)


class SparseIsotonicClassifier(ClassifierMixin, _SparseIsotonic):
    """A monotone classifier of two classes on `s` features. The parameters are `SparseIsotonicRegressor`'s.

    Examples
    --------
    >>> SparseIsotonicClassifier(s=1).fit([[1], [2], [3]], ["no", "no", "yes"]).predict([[9]]).tolist()
    ['yes']
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, ensure_min_samples=2)
        check_classification_targets(y)
        if type_of_target(y) != "binary":
            raise InputError(
                "Only binary classification is supported. For more classes, wrap this in OneVsRestClassifier."
            )
        self.classes_, codes = np.unique(y, return_inverse=True)
        weighted = np.asarray(sample_weight).shape == codes.shape
        if len(np.unique(codes[np.asarray(sample_weight) > 0] if weighted else codes)) == 1:
            raise InputError("y has only one class of positive weight, and a classifier needs two.")
        return self._fit(X, codes * 1.0, sample_weight, "auto")

    def predict_proba(self, X: Any) -> Floats:
        positive = self._predict(X)
        # A half counts as positive, as in predict_class; scikit-learn expects the larger probability to be predicted.
        positive = np.where(is_positive(positive), np.maximum(positive, np.nextafter(0.5, 1)), positive)
        return np.column_stack([1 - positive, positive])

    def predict(self, X: Any) -> np.ndarray:
        positive = is_positive(self._predict(X))
        return self.classes_[positive.astype(int)]
