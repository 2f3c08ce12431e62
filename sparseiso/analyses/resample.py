"""The one resampling driver: refitting a whole estimator on parts of a sample.

The estimator is one function from a sample to something that forecasts, so every step that looks at the response
is repeated inside each fold. Random draws come from the seed and the resample's number, never from the worker.

Predictions from different folds must not be ranked against each other: leaving out a case lowers every prediction of
that fold, so under leave-one-out a constant would have an AUC of 0. Folds that test one class are therefore joined
into a few larger ones, which are fitted anew. A joined fold trains only on rows that all of its members trained on,
so whatever the user's splits kept apart stays apart.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np

from sparseiso.core.arrays import Ints, near_one
from sparseiso.core.errors import TimeLimitWarning, warn
from sparseiso.core.parallel import Workers
from sparseiso.design.folds import FOLDS, Fold, n_units, random_half
from sparseiso.design.preparation import prepared
from sparseiso.design.sample import Sample
from sparseiso.families.abilities import TwoClasses
from sparseiso.families.measures.tested import Forecast, Tested

T = TypeVar("T")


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
    """Every estimator on the same folds; and on joined ones too, if those are needed to rank two classes."""
    tested = _on_folds(sample, refits, folds, workers)
    if (found := joined_folds(sample, folds)) is None:
        return tested
    joined, place = found
    return {
        name: replace(tested[name], joined=replace(tested[name], forecast=part.forecast[place], fold=part.fold[place]))
        for name, part in _on_folds(sample, refits, joined, workers).items()
    }


def _on_folds(
    sample: Sample, refits: Mapping[T, Refit], folds: Sequence[Fold], workers: Workers
) -> dict[T, Tested[Any]]:
    jobs = [(refit, fold) for fold in folds for refit in refits.values()]
    forecasts = run_all(partial(forecast_fold, sample), jobs, workers, "cross-validation")
    return {name: pooled(sample, folds, forecasts[k :: len(refits)]) for k, name in enumerate(refits)}


def forecast_fold(sample: Sample, job: tuple[Refit, Fold]) -> tuple[Forecast, bool]:
    refit, fold = job
    train, test = prepared(sample.take(fold.train), sample.take(fold.test))
    model = refit(train)
    return model.forecast(test), stopped(model)


def pooled(sample: Sample, folds: Sequence[Fold], forecasts: Sequence[Forecast]) -> Tested[Any]:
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
    """The columns selected on each of `count` random halves."""
    return run_all(partial(_select_on_half, sample, refit, seed), range(count), workers, "stability")


def _select_on_half(
    sample: Sample, refit: Callable[[Sample], Any], seed: int, number: int
) -> tuple[tuple[int, ...], bool]:
    fit = refit(prepared(sample.take(random_half(sample, np.random.default_rng([seed, number])).train))[0])
    return fit.best.columns, stopped(fit)


def joined_folds(sample: Sample, folds: Sequence[Fold]) -> tuple[list[Fold], Ints] | None:
    """The joined folds, and for each prediction of `folds` its place among theirs.

    None if `folds` will do, since at least half of the rarer class is tested beside the other; or if they cannot be
    joined.
    """
    if not isinstance(sample.family, TwoClasses):
        return None
    counts = np.array([np.bincount(sample.y[fold.test].astype(int), minlength=2) for fold in folds])
    rarer = counts[:, counts.sum(axis=0).argmin()]
    n_joined = min(np.count_nonzero(counts, axis=0).min(), FOLDS)
    if 2 * rarer[counts.all(axis=1)].sum() >= rarer.sum() or n_joined < 2:
        return None
    # Dealt out in the order of their share of the rarer class, so that each joined fold gets some of both.
    dealt = np.argsort(np.argsort(rarer / counts.sum(axis=1), kind="stable")) % n_joined
    joined = []
    for number in range(n_joined):
        members = [fold for fold, to in zip(folds, dealt) if to == number]
        trained = np.bincount(np.concatenate([np.unique(fold.train) for fold in members]))
        joined.append(Fold(np.flatnonzero(trained == len(members)), np.concatenate([fold.test for fold in members])))
    if any(n_units(sample.take(fold.train)) < 2 for fold in joined):  # too few for a tuned method's own folds
        return None
    return joined, np.argsort(np.argsort(np.repeat(dealt, counts.sum(axis=1)), kind="stable"))
