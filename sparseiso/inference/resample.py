"""Refitting a whole estimator on parts of a sample.

The estimator is one function from a sample to something that predicts, so every step that looks at the response
is repeated inside each fold. Random draws come from the seed and the resample's number, never from the worker.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.errors import TimeLimitWarning, warn
from sparseiso.core.parallel import Workers
from sparseiso.sample.folds import Fold, inner_folds
from sparseiso.sample.sample import Sample

T = TypeVar("T")

PERMUTATION_FOLDS = 5


class Predicts(Protocol):
    def predict(self, X: Floats) -> Floats: ...


Refit = Callable[[Sample], Predicts]


@dataclass(frozen=True)
class HeldOut:
    """Predictions for rows that the fit had not seen. A row may occur in several folds."""

    rows: Ints
    fold: Ints
    predicted: Floats
    n_train: float  # the mean size of the training parts; inf for an outside cohort
    margins: Floats | None = None  # only where `predicted` is not a probability: see `margins_of`

    @classmethod
    def of(cls, folds: Sequence[Fold], predictions: Sequence[Floats]) -> "HeldOut":
        tests = [fold.test for fold in folds]
        fold = np.repeat(np.arange(len(folds)), [len(test) for test in tests])
        n_train = float(np.mean([len(fold.train) for fold in folds]))
        return cls(np.concatenate(tests), fold, np.concatenate(predictions), n_train)


def margins_of(model: Any, X: Floats) -> Floats | None:
    """What ranks the rows for a classifier without probabilities; NaN if it has only labels. None for other models."""
    return model.margins(X) if hasattr(model, "margins") else None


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
) -> dict[T, HeldOut]:
    """Every estimator on the same folds."""
    jobs = [(refit, fold) for fold in folds for refit in refits.values()]
    answers = run_all(partial(_predict_fold, sample), jobs, workers, "cross-validation")
    return {name: _pool(folds, answers[k :: len(refits)]) for k, name in enumerate(refits)}


class _Answer(NamedTuple):
    predicted: Floats
    margins: Floats | None


def _predict_fold(sample: Sample, job: tuple[Refit, Fold]) -> tuple[_Answer, bool]:
    refit, fold = job
    model = refit(sample.take(fold.train))
    X = sample.X[fold.test]
    return _Answer(np.asarray(model.predict(X), float), margins_of(model, X)), stopped(model)


def _pool(folds: Sequence[Fold], answers: Sequence[_Answer]) -> HeldOut:
    held = HeldOut.of(folds, [answer.predicted for answer in answers])
    if all(answer.margins is None for answer in answers):
        return held
    # A fold that trained on one class gives a probability, which is moved to the margins' scale: 0 is undecided.
    margins = [2 * answer.predicted - 1 if answer.margins is None else answer.margins for answer in answers]
    return replace(held, margins=np.concatenate(margins))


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
    halves: Iterable[Ints] = (order[strata == stratum][::2] for stratum in np.unique(strata))
    model = refit(sample.take(np.sort(np.concatenate(list(halves)))))
    return model.selected, stopped(model)


def permuted_statistics(
    sample: Sample, refit: Refit, statistic: Callable[[Sample, HeldOut], float], count: int, seed: int, workers: Workers
) -> Floats:
    """The cross-validated statistic of the sample itself, and then of `count` permutations of it.

    The predictors' rows are what moves, so a weight stays with its response and the folds stay stratified.
    """
    task = partial(_permuted, sample, refit, statistic, inner_folds(sample, PERMUTATION_FOLDS, seed), seed)
    return np.array(run_all(task, range(count + 1), workers, "permutations"))


def _permuted(
    sample: Sample,
    refit: Refit,
    statistic: Callable[[Sample, HeldOut], float],
    folds: list[Fold],
    seed: int,
    number: int,
) -> tuple[float, bool]:
    if number:
        sample = replace(sample, X=sample.X[np.random.default_rng([seed, number]).permutation(sample.n)])
    answers, stops = zip(*(_predict_fold(sample, (refit, fold)) for fold in folds))
    return statistic(sample, _pool(folds, answers)), any(stops)
