"""Simple models that a fit has to beat, and screening for any estimator."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sparseiso.core.arrays import Floats, Ints, as_counts
from sparseiso.core.ranks import rank_columns, rank_correlations
from sparseiso.inference.resample import Predicts, Refit, margins_of
from sparseiso.linear.components import Screened, principal
from sparseiso.linear.glm import Linear
from sparseiso.linear.subsets import best_subset
from sparseiso.linear.tuned import Context, fit_ridge
from sparseiso.model import estimator
from sparseiso.sample.sample import Sample

MOST_COLUMNS = 200  # the baselines' own screen, where the fit has none


@dataclass(frozen=True)
class OnColumns:
    """A model of some of the columns."""

    used: Ints
    model: Predicts

    def predict(self, X: Floats) -> Floats:
        return self.model.predict(X[:, self.used])

    def margins(self, X: Floats) -> Floats | None:
        return margins_of(self.model, X[:, self.used])


def correlations(sample: Sample) -> Floats:
    """Each column's rank correlation with the response, or for survival its Cox score."""
    if sample.event is not None:
        return Screened.of(sample).scores
    return rank_correlations(rank_columns(sample.X), sample.y, sample.w)


def screen_sample(keep: int | None, name_order: Ints, sample: Sample) -> tuple[Ints, Sample]:
    """The columns that ``screen=keep`` leaves, and the sample of those."""
    used = np.arange(len(name_order))
    if keep is not None and keep < len(used):
        used = estimator.screened(correlations(sample), name_order, keep)
    return used, replace(sample, X=sample.X[:, used], w=as_counts(sample.w))


def fit_screened(refit: Refit, keep: int | None, name_order: Ints, sample: Sample) -> OnColumns:
    """`refit` on the columns that ``screen=keep`` leaves."""
    used, narrow = screen_sample(keep, name_order, sample)
    return OnColumns(used, refit(narrow))


def fit_constant(sample: Sample) -> OnColumns:
    return OnColumns(np.empty(0, int), Linear(float(np.average(sample.y, weights=sample.w)), np.empty(0), False))


def fit_single(sample: Sample) -> estimator.Estimate:
    d = sample.X.shape[1]
    loss = estimator.natural_loss(sample)
    return estimator.fit(sample, estimator.Options(1, np.full(d, estimator.AUTO), np.arange(d), loss))


def fit_top_cox(s: int, sample: Sample) -> Linear:
    return next(Screened.of(sample).models(principal, s, [s], logit=False, final=False))


def baselines(sample: Sample, s: int, screen: int | None, name_order: Ints, seed: int) -> dict[str, Refit]:
    kind = "logistic" if sample.binary else "linear"
    s = min(s, len(name_order))
    if sample.event is not None:
        return {
            "constant": fit_constant,
            "best single predictor": partial(fit_top_cox, 1),
            f"Cox, top {s}": partial(fit_top_cox, s),
        }
    learners: dict[str, Refit] = {
        "best single predictor": fit_single,
        f"{kind}, best {s}": partial(best_subset, s=s),
        f"penalised {kind}": partial(fit_ridge, context=Context(sample.binary, seed=seed), n_alphas=10),
    }
    keep = min(screen or MOST_COLUMNS, MOST_COLUMNS)
    return {"constant": fit_constant} | {
        name: partial(fit_screened, refit, keep, name_order) for name, refit in learners.items()
    }
