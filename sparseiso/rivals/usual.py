"""scikit-learn estimators as refits, and the usual alternatives built from them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.inference.resample import Predicts
from sparseiso.linear.glm import Scaling
from sparseiso.rivals.baselines import correlations, fit_constant
from sparseiso.sample.folds import inner_folds
from sparseiso.sample.sample import Sample

_TUNING_FOLDS = 3


@dataclass(frozen=True)
class Fitted:
    estimator: Any
    binary: bool
    prepare: Callable[[Floats], Any]  # from the sample's columns to what the estimator takes

    def predict(self, X: Floats) -> Floats:
        if self.binary and hasattr(self.estimator, "predict_proba"):
            return np.asarray(self.estimator.predict_proba(self.prepare(X)))[:, 1]
        return np.ravel(self.estimator.predict(self.prepare(X)))

    def margins(self, X: Floats) -> Floats | None:
        if not self.binary or hasattr(self.estimator, "predict_proba"):
            return None
        if hasattr(self.estimator, "decision_function"):
            return np.ravel(self.estimator.decision_function(self.prepare(X))).astype(float)
        gives_labels = hasattr(self.estimator, "classes_") or self.predict(X).dtype.kind in "biu"
        # A regressor's predictions of a 0/1 response are estimates of its probability.
        return np.full(len(X), np.nan) if gives_labels else None


def takes_weights(estimator: Any) -> bool:
    from sklearn.utils.validation import has_fit_parameter

    return bool(has_fit_parameter(estimator, "sample_weight"))


def fit_estimator(estimator: Any, sample: Sample, prepare: Callable[[Floats], Any] = np.asarray) -> Predicts:
    """A copy of any estimator, given the weights if it takes them."""
    from sklearn.base import clone

    if np.ptp(sample.y) == 0:
        return fit_constant(sample)
    weights = {"sample_weight": sample.w} if np.ptp(sample.w) > 0 and takes_weights(estimator) else {}
    fitted = clone(estimator, safe=False)
    fitted.fit(prepare(sample.X), sample.y.astype(int) if sample.binary else sample.y, **weights)
    return Fitted(fitted, sample.binary, prepare)


def fit_rival(name: str, seed: int, sample: Sample) -> Predicts:
    """A rival on standardised columns, at its setting of least squared error in an inner cross-validation."""
    settings, scaling = RIVALS[name](sample, seed), Scaling.of(sample.X, sample.w)
    folds = inner_folds(sample, _TUNING_FOLDS, seed) if len(settings) > 1 else []

    def loss(estimator: Any) -> float:
        models = ((fit_estimator(estimator, sample.take(train), scaling.apply), test) for train, test in folds)
        return sum(float(sample.w[t] @ (sample.y[t] - model.predict(sample.X[t])) ** 2) for model, t in models)

    best = min(settings, key=loss)
    if name == "svm" and sample.binary and (rarer := int(min(sample.y.sum(), (1 - sample.y).sum()))) >= 2:
        from sklearn.calibration import CalibratedClassifierCV

        best = CalibratedClassifierCV(best, cv=min(_TUNING_FOLDS, rarer), ensemble=False)
    return fit_estimator(best, sample, scaling.apply)


def _knn(sample: Sample, seed: int) -> list[Any]:
    from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

    kind = KNeighborsClassifier if sample.binary else KNeighborsRegressor
    return [kind(k, algorithm="brute") for k in (1, 3, 5, 7, 9, 11, 15) if k <= max(1, sample.n // 3)]


def _svm(sample: Sample, seed: int) -> list[Any]:
    from sklearn.svm import SVC, SVR

    grid = [{"kernel": "poly", "degree": degree, "coef0": 1, "gamma": "auto"} for degree in (1, 2, 3)]
    if sample.binary:
        return [SVC(C=cost, **kernel) for kernel in grid for cost in (0.1, 1, 10)]
    spread = float(sample.y.std()) or 1.0
    return [SVR(C=cost * spread, epsilon=0.1 * spread, **kernel) for kernel in grid for cost in (0.1, 1)]


def _logistic(alpha: float, l1: bool, seed: int) -> Any:
    """Penalised logistic regression. scikit-learn 1.8 deprecates `penalty`, and 1.10 both `C` and liblinear."""
    import sklearn
    from sklearn.linear_model import LogisticRegression

    version = tuple(map(int, sklearn.__version__.split(".")[:2]))
    if version >= (1, 10):
        return LogisticRegression(alpha=alpha, l1_ratio=float(l1), max_iter=2000)
    lasso = {"solver": "liblinear"} | ({"l1_ratio": 1} if version >= (1, 8) else {"penalty": "l1"})
    return LogisticRegression(C=1 / alpha, max_iter=2000, random_state=seed, **(lasso if l1 else {}))


def _l2(sample: Sample, seed: int) -> list[Any]:
    from sklearn.linear_model import Ridge

    strengths = np.logspace(3, -1.5, 10) * sample.w.mean()
    return [_logistic(alpha, False, seed) if sample.binary else Ridge(alpha) for alpha in strengths]


def _l1(sample: Sample, seed: int) -> list[Any]:
    from sklearn.linear_model import Lasso

    strengths = np.logspace(-0.3, -2.3, 6) * (float(sample.y.std()) or 1.0)
    if sample.binary:
        return [_logistic(alpha, True, seed) for alpha in strengths * sample.w.sum()]
    return [Lasso(alpha, max_iter=20_000, tol=1e-3) for alpha in strengths]


def _boosting(sample: Sample, seed: int) -> list[Any]:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    kind = HistGradientBoostingClassifier if sample.binary else HistGradientBoostingRegressor
    signs = np.where(correlations(sample) < 0, -1, 1)
    # The default leaf of 20 rows could not split a small study at all.
    leaf = int(np.clip(sample.n // 10, 2, 20))
    return [kind(monotonic_cst=signs, max_depth=3, min_samples_leaf=leaf, early_stopping=False, random_state=seed)]


RIVALS: dict[str, Callable[[Sample, int], list[Any]]] = {
    "knn": _knn,
    "svm": _svm,
    "linear-l2": _l2,
    "linear-l1": _l1,
    "boosting": _boosting,
}
