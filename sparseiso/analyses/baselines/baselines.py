"""Simple models that a fit has to beat."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from sparseiso.analyses.baselines import generalised
from sparseiso.analyses.baselines.arrays import on_numbers
from sparseiso.analyses.resample import Refit
from sparseiso.design.sample import Sample
from sparseiso.estimation.fit import Predictor
from sparseiso.families.measures.tested import Forecast
from sparseiso.model.classes import joined
from sparseiso.model.estimator import Estimator
from sparseiso.smooth.estimator import null_predictor

COVARIATES_ONLY = "covariates only"
MOST_COLUMNS = 200  # the baselines' own screen, where the fit has none: it bounds the cost of refitting them


@dataclass(frozen=True)
class Reference:
    """A predictor of some of the sample's columns, as a refit's result."""

    columns: Sequence[int]
    predictor: Predictor

    def forecast(self, rows: Sample) -> Forecast:
        return self.predictor.forecast(rows.X[:, list(self.columns)], rows.given)


def fit_null(sample: Sample) -> Reference:
    """A constant under the family's likelihood, with any offset and strata."""
    return Reference((), joined(partial(null_predictor, adjusted=False), sample))


def fit_covariates_only(like: Estimator, sample: Sample) -> Reference:
    """The covariates and the forced predictors, fitted as `like` would."""
    if not like.include:
        return Reference((), joined(null_predictor, sample))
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
    kind = sample.family.words.linear
    found: dict[str, Refit] = {"constant": fit_null}
    if has_covariates(sample, like):
        found[COVARIATES_ONLY] = partial(fit_covariates_only, like)
    rivals: dict[str, Refit] = {
        "best single predictor": partial(generalised.best_splines, replace(narrowed, s=1)),
        f"{kind}, best {like.s}": partial(generalised.best_terms, narrowed),
        f"penalised {kind}": partial(generalised.ridge, narrowed),
        f"splines, best {like.s}": partial(generalised.best_splines, narrowed),
    }
    return found | {name: on_numbers(refit) for name, refit in rivals.items()}
