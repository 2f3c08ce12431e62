"""Refitting a whole estimator on parts of a sample.

The estimator is one function from a sample to something that forecasts, so every step that looks at the response
is repeated inside each fold. Random draws come from the seed and the resample's number, never from the worker.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np

from sparseiso.core.arrays import Floats, near_one
from sparseiso.core.errors import TimeLimitWarning, warn
from sparseiso.core.parallel import Workers
from sparseiso.measures.tested import Forecast, Tested
from sparseiso.sample.folds import Fold, inner_folds
from sparseiso.sample.sample import Sample

T = TypeVar("T")

PERMUTATION_FOLDS = 5


class Forecasts(Protocol):
    def forecast(self, rows: Sample) -> Forecast: ...


Refit = Callable[[Sample], Forecasts]


def stopped(model: object) -> bool:
    return bool(getattr(model, "stopped", False))


def run_all(task: Callable[[Any], tuple[T, bool]], items: Sequence[Any], workers: Workers, label: str) -> list[T]:
    """Each task's result. A task also says whether its time limit struck, since a worker cannot warn."""
    results = workers.map(task, items, label)
    if n_stopped := sum(was_stopped for _, was_stopped in results):
        warn(
            f"{n_stopped} of {len(results)} refits stopped at time_limit, so this result depends on the machine's "
            "speed. Use screen= to keep fewer candidates, or raise time_limit.",
            TimeLimitWarning,
        )
    return [result for result, _ in results]


def cross_predict(
    sample: Sample, refits: Mapping[T, Refit], folds: Sequence[Fold], workers: Workers
) -> dict[T, Tested[Any]]:
    """Every estimator on the same folds."""
    jobs = [(refit, fold) for fold in folds for refit in refits.values()]
    forecasts = run_all(partial(_forecast_fold, sample), jobs, workers, "cross-validation")
    return {name: _pooled(sample, folds, forecasts[k :: len(refits)]) for k, name in enumerate(refits)}


def _forecast_fold(sample: Sample, job: tuple[Refit, Fold]) -> tuple[Forecast, bool]:
    refit, fold = job
    model = refit(sample.take(fold.train))
    return model.forecast(sample.take(fold.test)), stopped(model)


def _pooled(sample: Sample, folds: Sequence[Fold], forecasts: Sequence[Forecast]) -> Tested[Any]:
    rows = np.concatenate([fold.test for fold in folds])
    return Tested(
        outcome=sample.outcome[rows],
        w=near_one(sample.w)[rows],
        forecast=Forecast.joined(forecasts),
        row=rows,
        unit=sample.units[rows],
        fold=np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds]),
        n_train=float(np.mean([len(fold.train) for fold in folds])),
    )


def tested_outside(sample: Sample, forecast: Forecast) -> Tested[Any]:
    """A forecast of rows that played no part in the fit."""
    rows = np.arange(sample.n)
    return Tested(sample.outcome, near_one(sample.w), forecast, rows, sample.units, np.zeros_like(rows), np.inf)


def subsample_fits(
    sample: Sample, refit: Callable[[Sample], Any], count: int, seed: int, workers: Workers
) -> list[tuple[int, ...]]:
    """The columns selected on each of `count` random halves of the rows, drawn within each class."""
    return run_all(partial(_select_on_half, sample, refit, seed), range(count), workers, "stability")


def _select_on_half(
    sample: Sample, refit: Callable[[Sample], Any], seed: int, number: int
) -> tuple[tuple[int, ...], bool]:
    order = np.random.default_rng([seed, number]).permutation(sample.n)
    strata = np.zeros(sample.n, int) if sample.strata is None else sample.strata[order]
    halves = [order[strata == stratum][::2] for stratum in np.unique(strata)]
    fit = refit(sample.take(np.sort(np.concatenate(halves))))
    return fit.best.columns, stopped(fit)


def permuted_scores(sample: Sample, refit: Refit, count: int, seed: int, workers: Workers) -> Floats:
    """The cross-validated score of the sample itself, and then of `count` permutations of it.

    The predictors' rows are what moves, so a weight stays with its response and the folds stay stratified.
    """
    task = partial(_permuted, sample, refit, inner_folds(sample, PERMUTATION_FOLDS, seed), seed)
    return np.array(run_all(task, range(count + 1), workers, "permutations"))


def _permuted(sample: Sample, refit: Refit, folds: list[Fold], seed: int, number: int) -> tuple[float, bool]:
    if number:
        sample = replace(sample, X=sample.X[np.random.default_rng([seed, number]).permutation(sample.n)])
    forecasts, stops = zip(*(_forecast_fold(sample, (refit, fold)) for fold in folds))
    return sample.family.score(_pooled(sample, folds, forecasts)), any(stops)
