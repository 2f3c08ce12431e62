"""scikit-learn estimators as learners, and the usual alternatives built from them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparseiso.analyses.baselines.arrays import Predicts, correlations
from sparseiso.core.arrays import Floats, Ints
from sparseiso.design.folds import inner_folds
from sparseiso.design.sample import Sample
from sparseiso.estimation.screening import by_strength
from sparseiso.families.abilities import TwoClasses, labels_of
from sparseiso.families.gaussian import Gaussian
from sparseiso.families.measures.tested import Forecast
from sparseiso.linear.numbers import AsNumbers
from sparseiso.linear.wide.glm import Linear, Scaling
from sparseiso.model.classes import against_rest, strengths
from sparseiso.model.estimator import Estimator

NAMES = ("knn", "svm", "linear-l2", "linear-l1", "boosting")
_TUNING_FOLDS = 3  # few, since every setting is refitted in each, inside each outer fold
_KERNELS = [{"kernel": "poly", "degree": degree, "coef0": 1, "gamma": "auto"} for degree in (1, 2, 3)]
Prepare = Callable[[Floats], Any]  # from the sample's columns to what an estimator takes


@dataclass(frozen=True)
class _Regression:
    """A fitted regressor; and, as class methods, the settings among which each rival is tuned."""

    estimator: Any
    prepare: Prepare

    def predict(self, X: Floats) -> Floats:
        return np.ravel(self.estimator.predict(self.prepare(X)))

    @staticmethod
    def target(sample: Sample) -> Any:
        return sample.y

    @staticmethod
    def settings(name: str, sample: Sample, seed: int) -> list[Any]:
        from sklearn import ensemble, linear_model, neighbors, svm

        spread = float(sample.y.std()) or 1.0
        grids: dict[str, Callable[[], list[Any]]] = {
            "knn": lambda: _neighbours(neighbors.KNeighborsRegressor, sample),
            "svm": lambda: [svm.SVR(C=c * spread, epsilon=0.1 * spread, **k) for k in _KERNELS for c in (0.1, 1)],
            "linear-l2": lambda: [linear_model.Ridge(alpha) for alpha in _l2_strengths(sample)],
            "linear-l1": lambda: [linear_model.Lasso(a, max_iter=20_000, tol=1e-3) for a in _l1_strengths(sample)],
            "boosting": lambda: _boosting(ensemble.HistGradientBoostingRegressor, sample, seed),
        }
        return grids[name]()

    @staticmethod
    def finished(name: str, estimator: Any, sample: Sample) -> Any:
        return estimator


class _Classification(_Regression):
    def predict(self, X: Floats) -> Floats:
        if hasattr(self.estimator, "predict_proba"):
            return np.asarray(self.estimator.predict_proba(self.prepare(X)))[:, 1]
        return super().predict(X)

    def margins(self, X: Floats) -> Floats | None:
        if hasattr(self.estimator, "predict_proba"):
            return None
        if hasattr(self.estimator, "decision_function"):
            return np.ravel(self.estimator.decision_function(self.prepare(X))).astype(float)
        gives_labels = hasattr(self.estimator, "classes_") or self.predict(X).dtype.kind in "biu"
        # A regressor's predictions of a 0/1 response are estimates of its probability.
        return np.full(len(X), np.nan) if gives_labels else None

    @staticmethod
    def target(sample: Sample) -> Any:
        return sample.y.astype(int)

    @staticmethod
    def settings(name: str, sample: Sample, seed: int) -> list[Any]:
        from sklearn import ensemble, neighbors, svm

        grids: dict[str, Callable[[], list[Any]]] = {
            "knn": lambda: _neighbours(neighbors.KNeighborsClassifier, sample),
            "svm": lambda: [svm.SVC(C=cost, **kernel) for kernel in _KERNELS for cost in (0.1, 1, 10)],
            "linear-l2": lambda: [logistic(alpha, False, seed) for alpha in _l2_strengths(sample)],
            "linear-l1": lambda: [logistic(alpha, True, seed) for alpha in _l1_strengths(sample) * sample.w.sum()],
            "boosting": lambda: _boosting(ensemble.HistGradientBoostingClassifier, sample, seed),
        }
        return grids[name]()

    @staticmethod
    def finished(name: str, estimator: Any, sample: Sample) -> Any:
        """The tuned SVM is given probabilities."""
        from sklearn.calibration import CalibratedClassifierCV

        rarer = int(min(sample.y.sum(), (1 - sample.y).sum()))
        if name != "svm" or rarer < 2:
            return estimator
        return CalibratedClassifierCV(estimator, cv=min(_TUNING_FOLDS, rarer), ensemble=False)


def _task(sample: Sample) -> type[_Regression]:
    return _Classification if isinstance(sample.family, TwoClasses) else _Regression


def takes_weights(estimator: Any) -> bool:
    from sklearn.utils.validation import has_fit_parameter

    return bool(has_fit_parameter(estimator, "sample_weight"))


def fit_estimator(estimator: Any, sample: Sample, prepare: Prepare = np.asarray) -> Predicts:
    """A copy of any estimator, given the weights if it takes them."""
    if np.ptp(sample.y) == 0:
        return Linear(float(sample.y[0]), np.zeros(sample.X.shape[1]), Gaussian(sample.family.response))
    task = _task(sample)
    return task(_fitted_copy(estimator, prepare(sample.X), task.target(sample), sample.w), prepare)


def _fitted_copy(estimator: Any, X: Any, y: Any, w: Floats) -> Any:
    from sklearn import config_context
    from sklearn.base import clone

    weights = {"sample_weight": w} if np.ptp(w) > 0 and takes_weights(estimator) else {}
    fitted = clone(estimator, safe=False)
    # With routing on, a meta-estimator refuses weights that its parts have not asked for.
    with config_context(enable_metadata_routing=False if weights else None):
        fitted.fit(X, y, **weights)
    return fitted


@dataclass(frozen=True)
class _OfClasses:
    numbers: AsNumbers
    used: Ints
    estimator: Any

    def forecast(self, rows: Sample) -> Forecast:
        chances = np.zeros((rows.n, len(labels_of(rows.family) or ())))
        chances[:, self.estimator.classes_] = self.estimator.predict_proba(self.numbers.apply(rows).X[:, self.used])
        return Forecast(1.0 * chances.argmax(axis=1), chances=chances)


def fit_classifier(estimator: Any, like: Estimator, sample: Sample) -> _OfClasses:
    """A user's classifier on several classes at once. A factor's scores are those for the first class."""
    numbers = AsNumbers.learn(against_rest(sample, 0))
    used = np.sort(by_strength(strengths(sample), like.name_order)[: like.screen])
    return _OfClasses(numbers, used, _fitted_copy(estimator, numbers.training.X[:, used], sample.strata, sample.counts))


def fit_rival(name: str, seed: int, sample: Sample) -> Predicts:
    """A rival on standardised columns, at its setting of least squared error in an inner cross-validation."""
    task = _task(sample)
    settings = task.settings(name, sample, seed)
    scaling = Scaling.of(sample.X, sample.w)
    folds = inner_folds(sample, _TUNING_FOLDS, seed) if len(settings) > 1 else []

    def loss(estimator: Any) -> float:
        total = 0.0
        for train, test in folds:
            predicted = fit_estimator(estimator, sample.take(train), scaling.apply).predict(sample.X[test])
            total += sample.family.tuning_loss(sample.outcome[test], sample.w[test], predicted)
        return total

    return fit_estimator(task.finished(name, min(settings, key=loss), sample), sample, scaling.apply)


def _neighbours(kind: Any, sample: Sample) -> list[Any]:
    return [kind(k, algorithm="brute") for k in (1, 3, 5, 7, 9, 11, 15) if k <= max(1, sample.n // 3)]


def _l2_strengths(sample: Sample) -> Floats:
    return np.logspace(3, -1.5, 10) * sample.w.mean()


def _l1_strengths(sample: Sample) -> Floats:
    return np.logspace(-0.3, -2.3, 6) * (float(sample.y.std()) or 1.0)


def logistic(alpha: float, l1: bool, seed: int) -> Any:
    """Penalised logistic regression. scikit-learn 1.8 deprecates `penalty`, and 1.10 both `C` and liblinear."""
    import sklearn
    from sklearn.linear_model import LogisticRegression

    version = tuple(map(int, sklearn.__version__.split(".")[:2]))
    if version >= (1, 10):
        return LogisticRegression(alpha=alpha, l1_ratio=float(l1), max_iter=2000)
    lasso = {"solver": "liblinear"} | ({"l1_ratio": 1} if version >= (1, 8) else {"penalty": "l1"})
    return LogisticRegression(C=1 / alpha, max_iter=2000, random_state=seed, **(lasso if l1 else {}))


def _boosting(kind: Any, sample: Sample, seed: int) -> list[Any]:
    signs = np.where(correlations(sample) < 0, -1, 1)
    # The default leaf of 20 rows could not split a small study at all.
    leaf = int(np.clip(sample.n // 10, 2, 20))
    return [kind(monotonic_cst=signs, max_depth=3, min_samples_leaf=leaf, early_stopping=False, random_state=seed)]
