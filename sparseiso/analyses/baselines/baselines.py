"""Simple models that a fit has to beat."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from sparseiso.analyses.baselines import generalised
from sparseiso.analyses.baselines.arrays import Learner, OnColumns, fit_screened, fit_unscreened, on_numbers
from sparseiso.analyses.resample import Refit
from sparseiso.core.arrays import Floats
from sparseiso.design.sample import Covariates, Sample
from sparseiso.estimation.fit import Predictor
from sparseiso.estimation.screening import AUTO
from sparseiso.families.gaussian import Gaussian
from sparseiso.families.measures.tested import Forecast
from sparseiso.linear.wide.components import Screened, principal
from sparseiso.linear.wide.glm import Linear, best_subset
from sparseiso.linear.wide.tuned import Context, fit_ridge
from sparseiso.model.estimator import Estimator
from sparseiso.smooth.estimator import null_predictor

COVARIATES_ONLY = "covariates only"
MOST_COLUMNS = 200  # the baselines' own screen, where the fit has none: it bounds the cost of refitting them


def mean_model(sample: Sample) -> Linear:
    """The mean response. For survival any number would do, since a constant ranks no rows."""
    level = np.average(sample.family.columns(sample.outcome)[0], weights=sample.w)
    return Linear(float(level), np.zeros(sample.X.shape[1]), Gaussian(sample.family.response))


def fit_constant(sample: Sample) -> OnColumns:
    return OnColumns(slice(0), mean_model(sample.without_predictors()))


@dataclass(frozen=True)
class _Single:
    predictor: Predictor

    def predict(self, X: Floats) -> Floats:
        return self.predictor.forecast(X[:, self.predictor.used], Covariates.none(len(X))).value


def _best_single(sample: Sample) -> _Single:
    d = sample.X.shape[1]
    loss: Any = sample.family.losses[0]
    return _Single(
        Estimator(1, np.full(d, AUTO), np.arange(d), loss, time_limit=None).for_refits().fit(sample).predictor
    )


def _top_cox(s: int, sample: Sample) -> Linear:
    return next(Screened.of(sample).models(principal, s, [s], sample.family, final=False))


def _for_a_mean(sample: Sample, like: Estimator) -> dict[str, Refit]:
    kind = sample.family.words.linear
    learners: dict[str, Learner] = {
        "best single predictor": _best_single,
        f"{kind}, best {like.s}": partial(best_subset, s=like.s),
        f"penalised {kind}": partial(fit_ridge, context=Context(sample.family, seed=like.seed), n_alphas=10),
    }
    return {name: partial(fit_screened, learner, like) for name, learner in learners.items()}


def _for_a_risk_score(like: Estimator) -> dict[str, Refit]:
    return {
        "best single predictor": partial(fit_unscreened, partial(_top_cox, 1)),
        f"Cox, top {like.s}": partial(fit_unscreened, partial(_top_cox, like.s)),
    }


def _for_a_likelihood(sample: Sample, like: Estimator) -> dict[str, Refit]:
    kind = sample.family.words.linear
    return {
        "best single predictor": partial(generalised.best_terms, replace(like, s=1)),
        f"{kind}, best {like.s}": partial(generalised.best_terms, like),
        f"penalised {kind}": partial(generalised.ridge, like),
    }


@dataclass(frozen=True)
class Reference:
    """A predictor of some of the sample's columns, as a refit's result."""

    columns: Sequence[int]
    predictor: Predictor

    def forecast(self, rows: Sample) -> Forecast:
        return self.predictor.forecast(rows.X[:, list(self.columns)], rows.given)


def fit_null(sample: Sample) -> Reference:
    """A constant under the family's likelihood, with any offset and strata."""
    return Reference((), null_predictor(sample, adjusted=False))


def fit_covariates_only(like: Estimator, sample: Sample) -> Reference:
    """The covariates and the forced predictors, fitted as `like` would."""
    if not like.include:
        return Reference((), null_predictor(sample))
    alone = like.on(like.include)
    return Reference(
        like.include, replace(alone, smooth=like.smooth or like.precondition).fit(sample.on(like.include)).predictor
    )


def has_covariates(sample: Sample, like: Estimator) -> bool:
    return sample.raw is not None or bool(like.include)


def references(sample: Sample, like: Estimator) -> dict[str, Reference]:
    """The baselines that need no columns but the fit's own, and so can be stored with it."""
    found = {"constant": fit_null(sample)}
    return found | {COVARIATES_ONLY: fit_covariates_only(like, sample)} if has_covariates(sample, like) else found


def baselines(sample: Sample, like: Estimator) -> dict[str, Refit]:
    """The baselines for a fit, with the size, the screen and the seed of `like`."""
    narrowed = replace(like, screen=min(like.screen or MOST_COLUMNS, MOST_COLUMNS))
    by_likelihood = not sample.has_exact_fit and not like.precondition
    found: dict[str, Refit] = {"constant": fit_null if by_likelihood else fit_constant}
    if has_covariates(sample, like):
        found[COVARIATES_ONLY] = partial(fit_covariates_only, like)
    if by_likelihood:
        linear = _for_a_likelihood(sample, narrowed)
    else:
        linear = _for_a_mean(sample, narrowed) if sample.has_exact_fit else _for_a_risk_score(like)
    curved = {f"splines, best {like.s}": partial(generalised.best_splines, narrowed)}
    return found | {name: on_numbers(refit) for name, refit in (linear | curved).items()}
