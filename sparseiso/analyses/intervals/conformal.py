"""CV+ prediction intervals (Barber, Candès, Ramdas and Tibshirani, 2021) over the whole pipeline."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sparseiso.analyses.resample import run_all
from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.parallel import Workers
from sparseiso.design.folds import FOLDS, Fold, inner_folds
from sparseiso.design.preparation import Preparation
from sparseiso.design.sample import Sample
from sparseiso.estimation.fit import Fit, Predictor
from sparseiso.families.abilities import Intervals

_CHUNK_CELLS = 2_000_000  # only a chunk size: 16 MB of floats
_DECIMALS = 9  # past these, an end differs from a whole number only by rounding


@dataclass(frozen=True)
class Calibration:
    models: tuple[tuple[Preparation, Predictor], ...]  # one a fold
    rows: tuple[Ints, ...]  # that each fold held out
    predicted: tuple[Floats, ...]  # for those rows
    residuals: tuple[Floats, ...]  # on those rows
    power: float  # residuals and intervals are found on this power of the response
    limits: tuple[float, float]
    is_whole: bool  # whether the response is a count or a level's number
    is_skewed: bool  # whether each end has its own residuals, and half of alpha

    def interval(self, centres: Floats, alpha: float) -> tuple[Floats, Floats]:
        """From each fold's predictions, (n, folds). The whole range when there are too few rows to reach 1 - alpha."""
        residuals = np.concatenate(self.residuals)
        fold = np.repeat(np.arange(len(self.residuals)), [len(part) for part in self.residuals])
        reaches = (-residuals, residuals) if self.is_skewed else (np.abs(residuals),) * 2
        rank = math.ceil((1 - alpha / (1 + self.is_skewed)) * (len(residuals) + 1) - 1e-9) - 1
        ends = np.where(np.isnan(centres[:, 0]), np.nan, np.full((2, 1), np.inf))
        size = max(1, _CHUNK_CELLS // len(residuals))
        for start in range(0, len(centres) if rank < len(residuals) else 0, size):
            part = centres[start : start + size, fold] ** self.power
            for end, sign, reach in zip(ends, (-1, 1), reaches):
                end[start : start + size] = np.partition(sign * part + reach, max(rank, 0), axis=1)[:, max(rank, 0)]
        low, high = self._in_range(-ends[0]), self._in_range(ends[1])
        if self.is_whole:  # outward, so that no coverage is lost
            return np.floor(low.round(_DECIMALS)), np.ceil(high.round(_DECIMALS))
        return low, high

    def _in_range(self, values: Floats) -> Floats:
        return np.clip(values, *np.power(self.limits, self.power)) ** (1 / self.power)


def calibrate(
    sample: Sample, refit: Callable[[Sample], Fit], family: Intervals, seed: int, workers: Workers
) -> Calibration:
    folds = inner_folds(sample, FOLDS, seed)
    models, predicted = zip(*run_all(partial(_fit_fold, sample, refit), folds, workers, "intervals"))
    rows, power = tuple(fold.test for fold in folds), family.interval_power
    residuals = tuple(sample.y[held] ** power - values**power for held, values in zip(rows, predicted))
    limits = family.interval_range
    if sample.y.min() >= 0:  # a price or a length; cutting there loses no coverage unless a new value is negative
        limits = max(limits[0], 0.0), limits[1]
    return Calibration(models, rows, predicted, residuals, power, limits, family.is_whole, family.is_skewed)


def _fit_fold(sample: Sample, refit: Callable[[Sample], Fit], fold: Fold) -> tuple[tuple[Any, Floats], bool]:
    train = sample.take(fold.train)
    preparation = Preparation.learn(train)
    fit = refit(preparation.apply(train))
    test = preparation.apply(sample.take(fold.test))
    return ((preparation, fit.predictor), fit.forecast(test).value), fit.stopped
