"""Choosing among settings of the estimator by cross-validation."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from sparseiso.analyses.resample import cross_predict
from sparseiso.core.parallel import SERIAL, Workers
from sparseiso.design.folds import Fold, inner_folds
from sparseiso.design.sample import Sample
from sparseiso.estimation.fit import Fit
from sparseiso.model.estimator import Estimator

Choose = Literal["min", "1se"]
CHOICES: tuple[Choose, ...] = ("min", "1se")


class SettingError(NamedTuple):
    error: float
    se: float
    score: float


def try_settings(
    sample: Sample, grid: Sequence[Estimator], folds: Sequence[Fold], workers: Workers
) -> list[SettingError]:
    refits = {k: estimator.for_refits().fit for k, estimator in enumerate(grid)}
    trials = []
    for tested in cross_predict(sample, refits, folds, workers).values():
        error = sample.family.error(tested)
        trials.append(SettingError(error.value, error.standard_error(tested), sample.family.score(tested)))
    return trials


def choose(grid: Sequence[Estimator], trials: Sequence[SettingError], rule: Choose) -> int:
    """The setting of least error, or with "1se" the smallest s within one standard error of that."""
    order = sorted(range(len(grid)), key=lambda k: (float(f"{trials[k].error:.10g}"), grid[k].s, trials[k].score))
    if rule == "min":
        return order[0]
    limit = trials[order[0]].error + trials[order[0]].se
    return min((k for k in order if trials[k].error <= limit), key=lambda k: grid[k].s)


def fit_tuned(sample: Sample, grid: Sequence[Estimator], n_folds: int, rule: Choose) -> Fit:
    """The whole procedure as one estimator, for a nested estimate."""
    trials = try_settings(sample, grid, inner_folds(sample, n_folds, grid[0].seed), SERIAL)
    return grid[choose(grid, trials, rule)].for_refits().fit(sample)
