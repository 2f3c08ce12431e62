"""Models that predict from a plain array, as refits, on all the columns or on screened ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from sparseiso.analyses.resample import Forecasts, Refit
from sparseiso.core.arrays import Floats, Ints, mean_one
from sparseiso.core.ranks import rank_columns, rank_correlations
from sparseiso.design.sample import Sample
from sparseiso.estimation.screening import by_strength
from sparseiso.families.abilities import SeveralClasses
from sparseiso.families.binomial import SUREST
from sparseiso.families.measures.tested import Forecast
from sparseiso.linear.numbers import AsNumbers
from sparseiso.linear.wide.components import Screened
from sparseiso.model.classes import Softmax, each_class
from sparseiso.model.estimator import Estimator


class Predicts(Protocol):
    def predict(self, X: Floats) -> Floats: ...


Learner = Callable[[Sample], Predicts]


@dataclass(frozen=True)
class OnColumns:
    """A model of some of the columns. If it has no probabilities, its `margins` rank the rows."""

    used: Ints | slice
    model: Predicts

    def forecast(self, rows: Sample) -> Forecast:
        X = rows.X[:, self.used]
        margins = self.model.margins(X) if hasattr(self.model, "margins") else None
        return Forecast(np.asarray(self.model.predict(X), float), margins)


@dataclass(frozen=True)
class _OnNumbers:
    numbers: AsNumbers
    model: Forecasts

    def forecast(self, rows: Sample) -> Forecast:
        return self.model.forecast(self.numbers.apply(rows))


def on_numbers(refit: Refit) -> Refit:
    """A refit that needs complete numbers, as one that also takes factors, kept missing values and several classes."""
    return partial(_fit_on_numbers, refit)


@dataclass(frozen=True)
class _EachClass:
    models: Sequence[Forecasts]
    softmax: Softmax

    def forecast(self, rows: Sample) -> Forecast:
        return self.softmax.forecast(_log_odds(self.models, rows))


def _log_odds(models: Sequence[Forecasts], rows: Sample) -> Floats:
    from scipy.special import logit

    chances = [model.forecast(own).value for model, own in zip(models, each_class(rows))]
    return np.clip(logit(np.column_stack(chances)), -SUREST, SUREST)


def _fit_on_numbers(refit: Refit, sample: Sample) -> Forecasts:
    if isinstance(sample.family, SeveralClasses):
        models = [_fit_on_numbers(refit, own) for own in each_class(sample)]
        return _EachClass(models, Softmax.of(sample, _log_odds(models, sample)))
    if sample.is_numbers:
        return refit(sample)
    numbers = AsNumbers.learn(sample)
    return _OnNumbers(numbers, refit(numbers.training))


def correlations(sample: Sample) -> Floats:
    """Each column's rank correlation with the response, or for survival its Cox score."""
    if not sample.family.losses:
        return Screened.of(sample).scores
    return rank_correlations(rank_columns(sample.X), sample.y, sample.w)


def screen_sample(like: Estimator, sample: Sample) -> tuple[Ints, Sample]:
    """The columns that an estimator's `screen` leaves, and the sample of those."""
    used = np.arange(sample.X.shape[1])
    if like.screen is not None and like.screen < len(used):
        used = np.sort(by_strength(correlations(sample), like.name_order)[: like.screen])
    return used, replace(sample, X=sample.X[:, used], w=mean_one(sample.w))


def fit_screened(learner: Learner, like: Estimator, sample: Sample) -> OnColumns:
    used, narrow = screen_sample(like, sample)
    return OnColumns(used, learner(narrow))


def fit_unscreened(learner: Learner, sample: Sample) -> OnColumns:
    return OnColumns(slice(None), learner(replace(sample, w=mean_one(sample.w))))
