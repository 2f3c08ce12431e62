"""The confidence interval of a row's mean or risk, from refits on random halves of the rows.

A smooth fit is shrunk, and so biased. The interval is therefore centred on the fit plus unpenalised splines of its
selected predictors, which find what its curves did not follow, such as the steep end of a logarithm.

A half's estimate varies about the whole sample's as much as that varies about the truth. Each half repeats the
selection, so that is allowed for. Unlike a bootstrap sample, a half holds no row twice, which the evidence would take
for signal.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from sparseiso.analyses.effects.question import Variable, bases_of
from sparseiso.analyses.resample import run_all
from sparseiso.analyses.training import Training
from sparseiso.core.arrays import Floats
from sparseiso.core.errors import InputError
from sparseiso.design.design import Design
from sparseiso.design.folds import n_units
from sparseiso.design.frame import Frame
from sparseiso.design.preparation import Preparation
from sparseiso.design.sample import Covariates, Sample
from sparseiso.estimation.fit import Fit
from sparseiso.families.abilities import Intervals, Labelled
from sparseiso.families.base import Family
from sparseiso.families.measures.tested import Forecast
from sparseiso.families.partial_likelihood import BaselineHazard
from sparseiso.linear.curves import Basis
from sparseiso.linear.regression import LinkModel, regression_of
from sparseiso.linear.separation import restrained
from sparseiso.smooth.surface import SmoothPredictor

_HALVES = 40
_MILD = 1.0  # the prior variance of a spline's coefficients, which only keeps them finite
_TRIES = 20  # to draw a half whose response varies
Transform = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Spread:
    """Each array has an entry a row, on a scale on which errors are about normal."""

    estimate: Floats  # the fit's own, which the interval always holds
    centre: Floats
    error: Floats
    df: float
    back: Transform

    def interval(self, alpha: float) -> tuple[Floats, Floats]:
        from scipy.special import stdtrit

        reach = -stdtrit(self.df, alpha / 2) * self.error
        with np.errstate(over="ignore"):
            ends = (
                self.back(np.minimum(self.centre - reach, self.estimate)),
                self.back(np.maximum(self.centre + reach, self.estimate)),
            )
        return np.minimum(*ends), np.maximum(*ends)


@dataclass(frozen=True)
class _Unshrunk:
    """A smooth fit, plus splines of its selected predictors."""

    fitted: SmoothPredictor
    bases: dict[int, Basis]  # by place among the used columns
    slopes: Floats
    link_model: LinkModel

    @classmethod
    def of(cls, fit: Fit, sample: Sample) -> "_Unshrunk":
        fitted, selected = fit.predictor, fit.best.columns
        assert isinstance(fitted, SmoothPredictor)
        rows, places = sample.on(fitted.used), [k for k, column in enumerate(fitted.used) if column in selected]
        variables = [Variable.of_column(rows, k) for k in places]
        bases = dict(zip(places, bases_of(variables, list(rows.X[:, places].T), rows)))
        regression, design = restrained(regression_of(rows)), _columns(bases, rows.X)
        unit = regression.likelihood.unit
        regression = replace(regression, offset=regression.offset + fitted.surface.at(rows.X) / unit)
        free, slopes = np.split(regression.mode(design, np.full(design.shape[1], _MILD)), [regression.n_free])
        return cls(fitted, bases, unit * slopes, LinkModel.of(regression, free, design @ slopes))

    @property
    def used(self) -> list[int]:
        return self.fitted.used

    @property
    def baseline(self) -> BaselineHazard | None:
        return self.link_model.baseline

    def forecast(self, values: Floats, given: Covariates) -> Forecast:
        added = self.fitted.surface.at(values) + _columns(self.bases, values) @ self.slopes
        return self.link_model.forecast(self.fitted.family, added, given)


def _columns(bases: dict[int, Basis], values: Floats) -> Floats:
    return np.nan_to_num(np.column_stack([values[:, :0], *(basis.at(values[:, k]) for k, basis in bases.items())]))


@dataclass(frozen=True)
class HalfFits:
    design: Design
    models: list[tuple[Preparation, _Unshrunk]]  # of all the rows, and then of each half

    def around(self, means: Floats, frame: Frame, time: float | None) -> Spread:
        """`means` are the whole fit's, in the user's units; or its risks by `time`."""
        rows, known = self.design.sample, ~np.isnan(means)
        family = rows.family
        forth, back = _scale(family, time is not None, 0.25 / rows.n)
        found = np.full((len(self.models), len(means)), np.nan)
        raw = self.design.inputs([]).read_covariates(frame)[known]
        columns = {k: self._column(k, frame)[known] for k in {k for _, model in self.models for k in model.used}}
        for own, (preparation, predictor) in zip(found, self.models):
            X = np.column_stack([raw[:, :0], *(columns[k] for k in predictor.used)])
            X, filled = preparation.on(predictor.used).fill(X, raw)
            given = preparation.code(filled)
            value = predictor.forecast(X, given).value
            if time is not None and predictor.baseline is not None:
                value = 1 - predictor.baseline.survival(value, given.stratum, np.array([time]))[:, 0]
            own[known] = family.in_units(value)
        with np.errstate(divide="ignore", invalid="ignore"):  # with no exposure, all are the log of 0
            estimate, centre = forth(means), forth(found[0])
            away = np.where(found[1:] == found[0], 0.0, forth(found[1:]) - centre)
        df = 1 / (1 / _HALVES + 1 / max(n_units(rows) - 1, 1))
        return Spread(estimate, centre, np.sqrt((away**2).mean(axis=0)), df, back)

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
            lambda risk: np.log(-np.log1p(-risk.clip(least_risk, 1 - 1e-15))),
            lambda value: np.where(value < np.log(least_risk), 0.0, -np.expm1(-np.exp(value))),
        )
    if isinstance(family, Labelled):  # a probability, or a mean level
        low, high = (
            family.interval_range if isinstance(family, Intervals) else (family.in_units(0.0), family.in_units(1.0))
        )
        return lambda mean: logit((mean - low) / (high - low)), lambda value: low + (high - low) * expit(value)
    return (np.log, np.exp) if family.link_function.kind == "log" else (np.asarray, np.asarray)


def half_fits(training: Training, fit: Fit) -> HalfFits:
    design, estimator = training.design, training.estimator
    task = partial(_fit_half, design.unprepared, training.refit, estimator.seed)
    unshrunk = design.preparation, _Unshrunk.of(fit, design.sample)
    return HalfFits(design, [unshrunk, *run_all(task, range(_HALVES), estimator.workers, "intervals")])


def _fit_half(
    sample: Sample, refit: Callable[[Sample], Fit], seed: int, number: int
) -> tuple[tuple[Preparation, _Unshrunk], bool]:
    """The halves are not stratified, since the share of events is itself in doubt."""
    generator = np.random.default_rng([seed, number])
    units = np.unique(sample.units)
    for _ in range(_TRIES):
        half = sample.take(np.isin(sample.units, generator.choice(units, max(len(units) // 2, 1), replace=False)))
        with suppress(InputError):
            half.family.check(half.outcome)
            if np.ptp(half.family.severity(half.outcome, half.w)):
                preparation = Preparation.learn(half)
                fit = refit(half := preparation.apply(half))
                return (preparation, _Unshrunk.of(fit, half)), fit.stopped
    raise InputError("The rows, or their events, are too few for the interval of a mean. Use predict.")
