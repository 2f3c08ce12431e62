"""Choosing among settings of the estimator by cross-validation."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, NamedTuple

from sparseiso.core.parallel import SERIAL, Workers
from sparseiso.inference.measures import error, squared_error
from sparseiso.inference.resample import cross_predict
from sparseiso.model import estimator
from sparseiso.model.estimator import Estimate, Options
from sparseiso.sample.folds import Fold, inner_folds
from sparseiso.sample.sample import Sample

Choose = Literal["min", "1se"]
CHOICES: tuple[Choose, ...] = ("min", "1se")


class Trial(NamedTuple):
    error: float
    se: float
    squared_error: float


def try_settings(sample: Sample, grid: Sequence[Options], folds: Sequence[Fold], workers: Workers) -> list[Trial]:
    refits = {k: partial(estimator.fit, options=options.for_refits()) for k, options in enumerate(grid)}
    trials = []
    for held in cross_predict(sample, refits, folds, workers).values():
        found = error(sample, held)
        trials.append(Trial(found.value, found.variance**0.5, squared_error(sample, held)))
    return trials


def choose(grid: Sequence[Options], trials: Sequence[Trial], rule: Choose) -> int:
    """The setting of least error, or with "1se" the smallest s within one standard error of that."""
    order = sorted(
        range(len(grid)), key=lambda k: (float(f"{trials[k].error:.10g}"), grid[k].s, trials[k].squared_error)
    )
    if rule == "min":
        return order[0]
    limit = trials[order[0]].error + trials[order[0]].se
    return min((k for k in order if trials[k].error <= limit), key=lambda k: grid[k].s)


def fit_tuned(sample: Sample, grid: Sequence[Options], n_folds: int, rule: Choose) -> Estimate:
    """The whole procedure as one estimator, for a nested estimate."""
    trials = try_settings(sample, grid, inner_folds(sample, n_folds, grid[0].seed), SERIAL)
    return estimator.fit(sample, grid[choose(grid, trials, rule)].for_refits())
