"""Simple models that a fit has to beat."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.inference.resample import Refit
from sparseiso.linear.components import Screened, principal
from sparseiso.linear.glm import Linear
from sparseiso.linear.subsets import best_subset
from sparseiso.linear.tuned import Context, fit_ridge
from sparseiso.model.estimator import Estimator
from sparseiso.model.predictor import Predictor
from sparseiso.model.screening import AUTO
from sparseiso.rivals.arrays import Learner, OnColumns, fit_screened, fit_unscreened
from sparseiso.sample.sample import Sample

MOST_COLUMNS = 200  # the baselines' own screen, where the fit has none


def mean_model(sample: Sample) -> Linear:
    """The mean response. For survival any number would do, since a constant ranks no rows."""
    level = np.average(sample.family.columns(sample.outcome)[0], weights=sample.w)
    return Linear(float(level), np.zeros(sample.X.shape[1]), False)


def fit_constant(sample: Sample) -> OnColumns:
    return OnColumns(slice(0), mean_model(sample.without_predictors()))


@dataclass(frozen=True)
class _Single:
    predictor: Predictor

    def predict(self, X: Floats) -> Floats:
        return self.predictor.predict(X[:, self.predictor.used])


def _best_single(sample: Sample) -> _Single:
    d = sample.X.shape[1]
    loss: Any = sample.family.losses[0]
    return _Single(
        Estimator(1, np.full(d, AUTO), np.arange(d), loss, time_limit=None).for_refits().fit(sample).predictor
    )


def _top_cox(s: int, sample: Sample) -> Linear:
    return next(Screened.of(sample).models(principal, s, [s], logit=False, final=False))


def _for_a_mean(sample: Sample, like: Estimator) -> dict[str, Refit]:
    kind = sample.family.words.linear
    learners: dict[str, Learner] = {
        "best single predictor": _best_single,
        f"{kind}, best {like.s}": partial(best_subset, s=like.s),
        f"penalised {kind}": partial(fit_ridge, context=Context(sample.family.logit, seed=like.seed), n_alphas=10),
    }
    narrowed = replace(like, screen=min(like.screen or MOST_COLUMNS, MOST_COLUMNS))
    return {name: partial(fit_screened, learner, narrowed) for name, learner in learners.items()}


def _for_times(sample: Sample, like: Estimator) -> dict[str, Refit]:
    return {
        "best single predictor": partial(fit_unscreened, partial(_top_cox, 1)),
        f"Cox, top {like.s}": partial(fit_unscreened, partial(_top_cox, like.s)),
    }


_BY_FAMILY: dict[str, Callable[[Sample, Estimator], dict[str, Refit]]] = {
    "gaussian": _for_a_mean,
    "binomial": _for_a_mean,
    "cox": _for_times,
}


def baselines(sample: Sample, like: Estimator) -> dict[str, Refit]:
    """The baselines for a fit, with the size, the screen and the seed of `like`."""
    return {"constant": fit_constant} | _BY_FAMILY[sample.family.name](sample, like)
