"""Studies of several sizes, simulated from the fit's own rows and refitted.

For the error, the truth is the reference model, ``average="all"``. A simulated error is on too high a level, since that
model is itself estimated from few rows. So only its change with the rows is used, and added to the real
cross-validated error. For recovery, the truth is the smooth fit on s predictors.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from sparseiso.analyses.baselines.baselines import fit_covariates_only
from sparseiso.analyses.consistency.population import Population, group_share
from sparseiso.analyses.effects.question import stand_ins
from sparseiso.analyses.permutation import permuted_scores
from sparseiso.analyses.resample import cross_predict, run_all, tested_outside
from sparseiso.analyses.training import Training, plan_folds
from sparseiso.core.arguments import numbers, whole_number
from sparseiso.core.arrays import Bools, Floats, Ints
from sparseiso.core.errors import InputError
from sparseiso.core.limits import MAX_ROWS
from sparseiso.design.folds import FOLDS, n_units
from sparseiso.design.preparation import Preparation, prepared
from sparseiso.design.sample import Sample
from sparseiso.estimation.fit import Fit
from sparseiso.estimation.screening import by_strength
from sparseiso.families.base import Family, Noise
from sparseiso.families.measures.measure import Measure, paired
from sparseiso.families.measures.tested import Tested
from sparseiso.linear.curves import informative_rows
from sparseiso.model.classes import strengths
from sparseiso.model.estimator import Estimator

N_SIMULATIONS = 20
_MULTIPLES = (0.5, 1, 2, 4, 10)  # of the fit's rows, by default
_FEWEST_ROWS, _FEWEST_EVENTS, _FEWEST_GROUPS = 30, 10, 10  # with fewer, ten folds say too little to anchor a curve
_SMALLEST_STUDY = 10
_MOST_SIMULATIONS = 10_000
_TEST_ROWS = 3000
_LIMIT_ROWS = 5000  # at which a smooth fit is about as good as it will get
# Budgets: the columns of a simulated study; the cells of the largest; and the supports that an exact refit searches.
_MOST_COLUMNS, _MOST_CELLS, _MOST_SUPPORTS = 500, 20_000_000, 1200
_CHEAP_ROWS, _CHEAP_SEARCH = 2500, 2e10  # the most rows, and rows times supports, that a report simulates unasked
_NEAR_COPY = 0.9  # a rank correlation
_MOST_DRAWS = 50  # of a study, until it has something to explain
_ONE_SIDED, _BAYES_FACTOR = 0.05, 5.0  # either shows that there is signal


class Simulated(NamedTuple):
    """What a `LearningCurve` is made from. The arrays have a row for each size, and a column for each study."""

    sizes: Ints
    errors: Floats
    recovered: Bools
    nearly_recovered: Bools  # where a near copy may stand in for a predictor
    limit: float  # the simulated error with very many rows
    error: Measure  # of the real cross-validation
    held_out: Tested[Any]
    baseline: float  # its error with no predictors but any forced ones
    has_signal: bool
    support: tuple[int, ...]  # that is taken as true
    is_own_support: bool  # whether that is the fit's, and not that of a smooth fit in its place
    near_copies: dict[int, tuple[int, ...]]
    n_drawn: int  # columns of a simulated study
    n_searched: int  # and those that its refit sees


@dataclass(frozen=True)
class _Truth:
    """A fitted model, taken as true."""

    model: Any  # a `Fit`, or the baselines' `Reference`
    preparation: Preparation
    held_out: Tested[Any]
    alike: float  # the correlation of the noise within a group

    @classmethod
    def of(cls, refit: Callable[[Sample], Any], sample: Sample, held_out: Tested[Any]) -> "_Truth":
        preparation, alike = Preparation.learn(sample), 0.0
        if sample.groups is not None:
            severity, predicted = sample.family.severity(held_out.outcome, held_out.w), held_out.predicted
            lines = np.column_stack([np.ones(len(predicted)), predicted])
            left = severity - lines @ np.linalg.lstsq(lines, severity)[0]
            alike = float(group_share(left[:, None], np.unique(held_out.unit, return_inverse=True)[1])[0])
        return cls(refit(preparation.apply(sample)), preparation, held_out, alike)

    def study(self, population: Population, count: int, generator: np.random.Generator) -> Sample:
        from scipy.special import ndtr

        family = population.sample.family
        for _ in range(_MOST_DRAWS):
            rows = population.rows(count, generator)
            scores = np.sqrt(1 - self.alike) * generator.normal(size=count)
            scores += np.sqrt(self.alike) * generator.normal(size=count)[rows.units]
            noise = Noise(ndtr(scores), rows.outcome, self.held_out, self.model.predictor.baseline, generator)
            rows = replace(rows, outcome=family.draw(self.model.forecast(self.preparation.apply(rows)), noise))
            if np.ptp(family.severity(rows.outcome, rows.w)):
                return rows
        raise InputError(f"A study of {count} rows almost never has an event. Give sizes= larger numbers.")


@dataclass(frozen=True)
class _Studies:
    population: Population
    estimator: Estimator
    core: tuple[int, ...]  # the columns that every refit sees
    n_searched: int
    seed: int

    def refitted(self, rows: Sample, generator: np.random.Generator) -> tuple[Fit, Ints]:
        """With the columns that it saw: the core, and the strongest in this study."""
        columns = np.arange(rows.X.shape[1])
        # Exact copies tie, and their names must not decide which is found.
        estimator = replace(self.estimator, name_order=generator.permutation(len(columns)))
        if self.n_searched < len(columns):
            columns = np.sort(by_strength(strengths(rows), estimator.name_order, self.core)[: self.n_searched])
        return estimator.among(columns).fit(rows.on(columns)), columns

    def error(self, truth: _Truth, test: Sample, job: tuple[int, int]) -> tuple[float, bool]:
        generator = np.random.default_rng([self.seed, 1, *job])
        rows, test = prepared(truth.study(self.population, job[0], generator), test)
        fit, columns = self.refitted(rows, generator)
        return rows.family.error(tested_outside(test, fit.forecast(test.on(columns)))).value, fit.stopped

    def selection(self, truth: _Truth, job: tuple[int, int]) -> tuple[set[int], bool]:
        generator = np.random.default_rng([self.seed, 2, *job])
        fit, columns = self.refitted(prepared(truth.study(self.population, job[0], generator))[0], generator)
        return set(columns[list(fit.best.columns)].tolist()), fit.stopped


def shortfall(sample: Sample) -> str | None:
    """Why a sample is too small to simulate from, if it is."""
    if sample.n < _FEWEST_ROWS:
        return f"it needs at least {_FEWEST_ROWS} rows, and there are {sample.n}"
    if n_units(sample) < _FEWEST_GROUPS:
        return f"it needs at least {_FEWEST_GROUPS} groups, and there are {n_units(sample)}"
    if (events := informative_rows(sample) // 2) < _FEWEST_EVENTS:
        return f"it needs at least {_FEWEST_EVENTS} events, or rows outside the commonest class, and there are {events}"
    return None


def why_not_by_default(training: Training, fit: Fit) -> str | None:
    """Why a report does not run the simulation unasked. It goes by sizes, so it is the same on every machine."""
    sample, estimator = training.design.unprepared, training.estimator
    if cause := shortfall(sample):
        return f"This study is too small to simulate from: {cause}."
    if sample.supplied is not None:
        return "No row can be held out of tables that were imputed beforehand. For the error, use missing='multiple'."
    supports = 1 if estimator.smooth or estimator.method != "ipir" else math.comb(len(fit.candidates), estimator.s)
    if sample.n > _CHEAP_ROWS or sample.n * supports > _CHEAP_SEARCH or fit.stopped or estimator.method == "lpsr":
        return "This fit is costly to repeat. For its error, its support and the rows needed, call learning_curve()."
    return None


def simulate_studies(training: Training, fit: Fit, sizes: object, n_simulations: object) -> Simulated:
    design, estimator = training.design, training.estimator
    if cause := shortfall(design.unprepared):
        raise InputError(f"learning_curve cannot simulate from so small a study: {cause}. Use cross_validate.")
    count = whole_number("n_simulations", n_simulations, 2, _MOST_SIMULATIONS)
    wanted = _sizes(sizes, design.sample.n)

    plain = replace(estimator.for_refits(), method="ipir", smooth=True, average=1, n_best=1, loss="squared", bins=None)
    reference, sparse = (
        replace(plain, precondition=False, average_all=True),
        replace(plain, precondition=False, average_all=False),
    )
    whole, folds, _ = plan_folds(design, FOLDS, 1, None, estimator.seed)
    null = partial(fit_covariates_only, estimator)
    held = cross_predict(
        whole, {"fit": training.refit, "null": null, "reference": reference.fit}, folds, estimator.workers
    )
    has_signal = any(_beats(whole.family, held[name], held["null"]) for name in ("fit", "reference"))
    if (
        not has_signal
        and whole.groups is None
        and whole.family.score(held["reference"]) < whole.family.score(held["null"])
    ):
        # That test has little power. A small lead will do where the permutation test's Bayes factor bears it out.
        has_signal = bool(-permuted_scores(whole, sparse, 0)[0] > math.log(_BAYES_FACTOR))
    support = fit.best.columns if estimator.smooth else sparse.fit(design.sample).best.columns
    kept = sorted({*fit.best.columns, *support})

    # From here on, only the columns that are simulated.
    n_drawn = int(np.clip(_MOST_CELLS // max(wanted.max(), _LIMIT_ROWS), len(kept) + 10, _MOST_COLUMNS))
    drawn = np.sort(by_strength(strengths(design.sample), design.name_order, kept)[:n_drawn])
    sample, selected = whole.on(drawn).singly_imputed(), tuple(np.searchsorted(drawn, support).tolist())
    is_fixed = np.array([design.terms[k].unordered or design.terms[k].indicator is not None for k in drawn])
    population = Population.of(sample, is_fixed)
    reference, sparse = reference.among(drawn), sparse.among(drawn)
    truth = _Truth.of(
        reference.fit if has_signal else partial(fit_covariates_only, sparse),
        sample,
        held["reference" if has_signal else "null"],
    )
    core = tuple({*np.searchsorted(drawn, kept).tolist(), *(truth.model.best.columns if has_signal else ())})
    n_searched = len(drawn) if estimator.smooth else _searchable(len(drawn), estimator.s, len(core))
    studies = _Studies(population, estimator.for_refits().among(drawn), core, n_searched, estimator.seed)

    jobs = list(product(wanted.tolist(), range(count)))[::-1]  # the longest first
    test = truth.study(population, _TEST_ROWS, np.random.default_rng([estimator.seed, 0]))
    errors = run_all(partial(studies.error, truth, test), jobs, estimator.workers, "learning curve")
    best = replace(studies, estimator=reference if estimator.average_all else sparse)
    limit = best.error(truth, test, (_LIMIT_ROWS, 0))[0]

    copies = _near_copies(prepared(sample)[0], selected)
    found = [set(selected) if has_signal else set()] * len(jobs)
    if has_signal and training.selects:
        # Fitted as if prespecified, since a projection is shrunk. Several classes each keep their own predictors.
        refit = sparse.fit if fit.parts else partial(fit_covariates_only, replace(sparse, include=selected))
        own = held["fit"] if fit.parts else cross_predict(sample, {0: refit}, folds, estimator.workers)[0]
        found = run_all(partial(studies.selection, _Truth.of(refit, sample, own)), jobs, estimator.workers, "recovery")
    exactly = [own >= set(selected) for own in found]
    nearly = [all(own & {k, *copies[k]} for k in selected) for own in found]

    def by_size(values: Sequence[Any]) -> Any:
        return np.reshape(values[::-1], (len(wanted), count))

    named = {int(drawn[k]): tuple(drawn[list(others)].tolist()) for k, others in copies.items() if others}
    error, baseline = (whole.family.error(held[name]) for name in ("fit", "null"))
    return Simulated(
        wanted,
        by_size(errors),
        by_size(exactly),
        by_size(nearly),
        limit,
        error,
        held["fit"],
        baseline.value,
        has_signal,
        support,
        support == fit.best.columns,
        named,
        len(drawn),
        n_searched,
    )


def _sizes(sizes: object, n: int) -> Ints:
    """Ascending, with the fit's own among them."""
    if sizes is None:
        return np.unique([min(round(n * multiple), MAX_ROWS) for multiple in _MULTIPLES])
    given = numbers("sizes", sizes, "[200, 500, 1000]")
    return np.unique([n, *(whole_number("A size", size, _SMALLEST_STUDY, MAX_ROWS) for size in given.tolist())])


def _beats(family: Family[Any], ours: Tested[Any], theirs: Tested[Any]) -> bool:
    measures = (family.measures(tested)[family.words.deciding] for tested in (ours, theirs))
    difference, _, _, pvalue = paired(next(measures), next(measures), ours, _ONE_SIDED)
    return difference < 0 and pvalue / 2 < _ONE_SIDED


def _searchable(d: int, s: int, least: int) -> int:
    """How many columns an exact refit can search."""
    return max(
        [min(max(least, s + 2), d), *(width for width in range(s, d + 1) if math.comb(width, s) <= _MOST_SUPPORTS)]
    )


def _near_copies(sample: Sample, selected: tuple[int, ...]) -> dict[int, tuple[int, ...]]:
    alike = stand_ins(sample, selected, _NEAR_COPY)
    return {k: tuple(other for other in others if other not in selected) for k, others in zip(selected, alike)}
