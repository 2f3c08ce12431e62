"""CV+ prediction intervals (Barber, Candès, Ramdas and Tibshirani, 2021) over the whole pipeline."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.core.parallel import Workers
from sparseiso.inference.resample import run_all
from sparseiso.model.fit import Fit
from sparseiso.model.predictor import Predictor
from sparseiso.sample.folds import FOLDS, Fold, inner_folds
from sparseiso.sample.sample import Sample

_CHUNK_CELLS = 2_000_000


@dataclass(frozen=True)
class Calibration:
    predictors: tuple[Predictor, ...]  # one a fold
    residuals: tuple[Floats, ...]  # absolute, on that fold's held-out rows

    @property
    def used(self) -> list[int]:
        return sorted({column for predictor in self.predictors for column in predictor.used})

    def centres(self, values: Floats) -> Floats:
        """Each fold's predictions, (n, folds), from `values`, which holds the used columns only."""
        return np.column_stack([p.predict(values[:, np.searchsorted(self.used, p.used)]) for p in self.predictors])

    def interval(self, centres: Floats, alpha: float) -> tuple[Floats, Floats]:
        """Infinite when there are too few rows to reach 1 - alpha."""
        residuals = np.concatenate(self.residuals)
        fold = np.repeat(np.arange(len(self.residuals)), [len(part) for part in self.residuals])
        rank = math.ceil((1 - alpha) * (len(residuals) + 1) - 1e-9) - 1
        ends = np.where(np.isnan(centres[:, 0]), np.nan, np.full((2, 1), np.inf))
        size = max(1, _CHUNK_CELLS // len(residuals))
        for start in range(0, len(centres) if rank < len(residuals) else 0, size):
            part = centres[start : start + size, fold]
            for end, sign in zip(ends, (-1, 1)):
                end[start : start + size] = np.partition(sign * part + residuals, max(rank, 0), axis=1)[:, max(rank, 0)]
        return -ends[0], ends[1]


def calibrate(sample: Sample, refit: Callable[[Sample], Fit], seed: int, workers: Workers) -> Calibration:
    fits = run_all(partial(_fit_fold, sample, refit), inner_folds(sample, FOLDS, seed), workers, "intervals")
    return Calibration(*zip(*fits))


def _fit_fold(sample: Sample, refit: Callable[[Sample], Fit], fold: Fold) -> tuple[tuple[Predictor, Floats], bool]:
    fit = refit(sample.take(fold.train))
    test = sample.take(fold.test)
    return (fit.predictor, np.abs(test.y - fit.forecast(test).value)), fit.stopped
