"""The confidence interval of a row's mean or risk, from refits on random halves of the rows.

A half's estimate varies about the whole sample's as much as that varies about the truth. Each half repeats the
selection, so that is allowed for. A half is also shrunk more than the whole, which shows the whole's own bias. Unlike a
bootstrap sample, a half holds no row twice, which the evidence would take for signal.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sparseiso.analyses.resample import run_all
from sparseiso.analyses.training import Training
from sparseiso.core.arrays import Floats
from sparseiso.core.errors import InputError
from sparseiso.design.design import Design
from sparseiso.design.folds import n_units
from sparseiso.design.frame import Frame
from sparseiso.design.preparation import Preparation
from sparseiso.design.sample import Sample
from sparseiso.estimation.fit import Fit, Predictor
from sparseiso.families.abilities import Intervals, Labelled
from sparseiso.families.base import Family

_HALVES = 40
_TRIES = 20  # to draw a half whose response varies
Transform = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Spread:
    """Each array has an entry a row, on a scale on which errors are about normal."""

    estimate: Floats
    bias: Floats  # the halves' mean, less the estimate
    error: Floats
    df: float
    back: Transform

    def interval(self, alpha: float) -> tuple[Floats, Floats]:
        """It holds the interval about the estimate, and that about the estimate less its bias."""
        from scipy.special import stdtrit

        reach = -stdtrit(self.df, alpha / 2) * self.error
        low, high = self.estimate - np.maximum(self.bias, 0) - reach, self.estimate - np.minimum(self.bias, 0) + reach
        with np.errstate(over="ignore"):
            ends = self.back(low), self.back(high)
        return np.minimum(*ends), np.maximum(*ends)


@dataclass(frozen=True)
class HalfFits:
    design: Design
    models: list[tuple[Preparation, Predictor]]

    def around(self, means: Floats, frame: Frame, time: float | None) -> Spread:
        """`means` are the whole fit's, in the user's units; or its risks by `time`."""
        rows, known = self.design.sample, ~np.isnan(means)
        family = rows.family
        forth, back = _scale(family, time is not None, 0.25 / rows.n)
        halves = np.full((len(self.models), len(means)), np.nan)
        raw = self.design.inputs([]).read_covariates(frame)[known]
        columns = {k: self._column(k, frame)[known] for k in {k for _, own in self.models for k in own.used}}
        for half, (preparation, predictor) in zip(halves, self.models):
            X = np.column_stack([raw[:, :0], *(columns[k] for k in predictor.used)])
            X, filled = preparation.on(predictor.used).fill(X, raw)
            given = preparation.code(filled)
            value = predictor.forecast(X, given).value
            if time is not None and predictor.baseline is not None:
                value = 1 - predictor.baseline.survival(value, given.stratum, np.array([time]))[:, 0]
            half[known] = family.in_units(value)
        with np.errstate(divide="ignore", invalid="ignore"):  # with no exposure, all are the log of 0
            estimate = forth(means)
            away = np.where(halves == means, 0.0, forth(halves) - estimate)
        df = 1 / (1 / (len(halves) - 1) + 1 / max(n_units(rows) - 1, 1))
        return Spread(estimate, away.mean(axis=0), away.std(axis=0, ddof=1), df, back)

    def _column(self, column: int, frame: Frame) -> Floats:
        """A candidate that new data lacks is taken to be typical, which moves the halves that chose it."""
        rows, x = self.design.sample, np.full(len(frame), np.nan)
        with suppress(InputError):
            x = self.design.terms[column].values(frame)
            if rows.recipe.keeps_missing:
                return x
        typical = rows.n_levels[column] or np.nanmedian(rows.X[:, column])  # for a factor, the code of a new level
        return np.where(np.isnan(x), typical, x)


def _scale(family: Family[Any], is_risk: bool, least_risk: float) -> tuple[Transform, Transform]:
    from scipy.special import expit, logit

    if is_risk:
        return (
            lambda risk: np.log(-np.log1p(-risk.clip(least_risk, 1 - least_risk))),
            lambda value: np.where(value < np.log(least_risk), 0.0, -np.expm1(-np.exp(value))),
        )
    if isinstance(family, Labelled):  # a probability, or a mean level
        low, high = (
            family.interval_range if isinstance(family, Intervals) else (family.in_units(0.0), family.in_units(1.0))
        )
        return lambda mean: logit((mean - low) / (high - low)), lambda value: low + (high - low) * expit(value)
    return (np.log, np.exp) if family.link_function.kind == "log" else (np.asarray, np.asarray)


def half_fits(training: Training) -> HalfFits:
    design, estimator = training.design, training.estimator
    task = partial(_fit_half, design.unprepared, training.refit, estimator.seed)
    return HalfFits(design, run_all(task, range(_HALVES), estimator.workers, "intervals"))


def _fit_half(
    sample: Sample, refit: Callable[[Sample], Fit], seed: int, number: int
) -> tuple[tuple[Preparation, Predictor], bool]:
    """The halves are not stratified, since the share of events is itself in doubt."""
    generator = np.random.default_rng([seed, number])
    units = np.unique(sample.units)
    for _ in range(_TRIES):
        half = sample.take(np.isin(sample.units, generator.choice(units, max(len(units) // 2, 1), replace=False)))
        with suppress(InputError):
            half.family.check(half.outcome)
            if np.ptp(half.family.severity(half.outcome, half.w)):
                preparation = Preparation.learn(half)
                fit = refit(preparation.apply(half))
                return (preparation, fit.predictor), fit.stopped
    raise InputError("The rows, or their events, are too few for the interval of a mean. Use predict.")
