"""Effects after a selection among many candidates.

Testing predictors on the rows that chose them finds effects in noise. So the choice is made on half the rows, and
tested on the other half; and since one split is a lottery, that is done many times (Meinshausen, Meier and Bühlmann,
2009). A predictor that a split did not choose gets a p-value of 1 there, and an unbounded interval. Twice the median
of valid p-values is valid however they depend on each other, and the medians of the limits are the matching interval.

The first half also learns each predictor's shape, which the second tests at the cost of one degree of freedom. That
shape is too near a line to estimate from, so estimates and intervals come from unpenalised curves. A factor, a free
predictor and a missing value have no sign, so their contrasts themselves are tested, on both sides.

A split often chooses a neighbour of the true predictor. So a predictor is tested given its stand-ins, chosen or not,
and only its cluster is tested without them.

Covariates are not chosen, and need not lose half the rows. The halves swap roles, and one regression on all the rows
adjusts each half for what the other chose (cross-fitting; Chernozhukov and others, 2018).
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import astuple, dataclass, replace
from typing import NamedTuple

import numpy as np

from sparseiso.analyses.effects.direct import Answer, StandIns, by_holm, with_clusters
from sparseiso.analyses.effects.findings import Finding, Shape, TermModel, of_covariate
from sparseiso.analyses.effects.question import Question, Variable, columns_in, n_predictors_in
from sparseiso.analyses.resample import run_all
from sparseiso.core.arrays import Floats, Ints
from sparseiso.design.folds import random_half
from sparseiso.design.imputation import completed
from sparseiso.design.sample import Sample
from sparseiso.estimation.fit import Fit
from sparseiso.estimation.screening import FREE
from sparseiso.estimation.solution import Support
from sparseiso.linear.contrasts import EffectModel, Estimates, filled
from sparseiso.model.estimator import Estimator
from sparseiso.smooth.surface import SmoothPredictor


class _Split(NamedTuple):
    support: Support
    answers: list[Answer]  # for each predictor that was asked about
    covariates: list[Finding]  # from this split and its reverse; none in the reverse


@dataclass(frozen=True)
class Splitting:
    sample: Sample
    estimator: Estimator
    refit: Callable[[Sample], Fit]
    n_splits: int

    def supports(self) -> list[Support]:
        """What each split chooses."""
        return run_all(self._support, range(self.n_splits), self.estimator.workers, "effects")

    def answers(self, question: Question, observed: Sample, alpha: float) -> tuple[list[Answer], list[Support]]:
        """For each predictor and then each covariate. `observed` is the sample with its missing values put back."""
        # The price of taking the median is 2, or a little less for an odd number (Rüger, 1978).
        price = self.n_splits / ((self.n_splits + 1) // 2)
        jobs = [(question, observed, alpha / price, number) for number in range(0, self.n_splits, 2)]
        pairs = run_all(self._pair, jobs, self.estimator.workers, "effects")
        splits = [split for pair in pairs for split in pair][: self.n_splits]
        answers = [_over_splits(own, price) for own in zip(*(split.answers for split in splits))]
        answers += [_cross_fitted(own, alpha) for own in zip(*(pair[0].covariates for pair in pairs))]
        return answers, [split.support for split in splits]

    def _halves(self, number: int) -> tuple[Ints, Ints]:
        """The rows that choose, and those that test. An odd split is the one before it, reversed."""
        first, second = random_half(self.sample, np.random.default_rng([self.estimator.seed, number // 2]))
        return (second, first) if number % 2 else (first, second)

    def _support(self, number: int) -> tuple[Support, bool]:
        fit = self.refit(self.sample.take(self._halves(number)[0]).singly_imputed())
        return fit.best, fit.stopped

    def _pair(self, job: tuple[Question, Sample, float, int]) -> tuple[list[_Split], bool]:
        question, observed, alpha, number = job
        splits, models, tested, stopped = [], [], [], False
        for own in range(number, number + (2 if question.covariates else min(2, self.n_splits - number))):
            choosing, testing = self._halves(own)
            rows = self.sample.take(choosing).singly_imputed()
            fit = self.refit(rows)
            chosen = _as_chosen(question.variables, fit.best, rows)
            columns = list(
                dict.fromkeys([*columns_in(chosen), *(k for variable in chosen for k in variable.stand_ins)])
            )
            # Any imputation sees only the half that tests, lest it carry over what the other half found.
            tables = completed(observed.take(testing).on(columns), [self.estimator.seed, own])
            model = TermModel.of(chosen, tables.on(range(len(columns_in(chosen)))))
            alike = dict(zip(columns, tables.X.T))
            shapes = _shapes(self.estimator, fit, rows)
            answers = _answers(question.variables, model, StandIns(alike, rows), shapes, alpha)
            splits.append(_Split(fit.best, answers, []))
            models.append(model)
            tested.append(np.resize(testing, tables.n))
            stopped |= fit.stopped
        if question.covariates:
            both = _crossed(observed, models, tested)
            splits[0].covariates.extend(of_covariate(both, term) for term in question.covariates)
        return splits, stopped


def selected_shares(variable: Variable, supports: Sequence[Support]) -> tuple[float, float]:
    """The share of the supports that have the variable with its sign; and that have it or any of its cluster."""
    own = [any(_is_it(variable, *pair) for pair in zip(support.columns, support.signs)) for support in supports]
    return float(np.mean(own)), float(np.mean([not set(s.columns).isdisjoint(variable.cluster) for s in supports]))


def _is_it(variable: Variable, column: int, sign: int) -> bool:
    return column in variable.columns and variable.sign in (0, sign)


def _as_chosen(asked: Sequence[Variable], support: Support, rows: Sample) -> list[Variable]:
    """A split's own predictors. One indicator of C(x) brings the others. One that was not asked about has no ends."""
    chosen: dict[tuple[int, ...], Variable] = {}
    for column, sign in zip(support.columns, support.signs):
        known = [variable for variable in asked if _is_it(variable, column, sign)]
        variable = known[0] if known else Variable.of_column(rows, column, sign)
        chosen[variable.columns] = variable
    return list(chosen.values())


def _answers(
    asked: Sequence[Variable], model: TermModel, stand_ins: StandIns, shapes: dict[int, Shape], alpha: float
) -> list[Answer]:
    """A predictor that this split did not choose with the same sign has a p-value of 1, and no estimate."""

    def of_cluster(places: Collection[int]) -> float:
        k, *others = places
        if others:
            return model.together(places)
        variable = model.variables[k]
        return model.by_shape(k, shapes[variable.columns[0]]) if variable.sign else model.jointly(places)

    findings = []
    for variable in asked:
        size = len(variable.shares)
        own = [_finding(stand_ins.beside(model, k), k, shapes) for k, v in enumerate(model.variables) if v is variable]
        findings.append(own[0] if own else Finding(Estimates.unknown(size), np.ones(size), 1.0))
    n_tests = n_predictors_in(model.variables)
    return with_clusters(asked, by_holm(asked, findings, n_tests, alpha), model.variables, of_cluster, n_tests)


def _finding(model: TermModel, k: int, shapes: dict[int, Shape]) -> Finding:
    variable = model.variables[k]
    found = model.finding(k)
    if not variable.sign:
        return found
    whole = model.by_shape(k, shapes[variable.columns[0]])
    if variable.spans_range:
        found.pvalues[:1] = whole
    return found._replace(whole=whole, one_sided=variable.spans_range)


def _shapes(estimator: Estimator, fit: Fit, rows: Sample) -> dict[int, Shape]:
    """The shape of each chosen column, in a smooth fit to the rows that chose it."""
    if not any(fit.best.signs):
        return {}
    predictor = fit.predictor
    columns = list(fit.best.columns)
    if not (isinstance(predictor, SmoothPredictor) and predictor.used == columns):
        smooth = replace(estimator.on(columns), smooth=True, signs=np.array([sign or FREE for sign in fit.best.signs]))
        predictor = smooth.fit(rows.on(columns)).predictor
    assert isinstance(predictor, SmoothPredictor)
    return {column: (main.knots, main.values[:-1]) for column, main in zip(columns, predictor.surface.mains)}


def _crossed(observed: Sample, models: Sequence[TermModel], halves: Sequence[Ints]) -> EffectModel:
    """One model of both halves: of which half each row is in, and each half's own curves, which are 0 in the other."""
    from scipy.linalg import block_diag

    rows, parts = observed.without_predictors().take(np.concatenate(halves)), [model.rows for model in models]
    given = replace(rows.given, Z=np.vstack([part.given.Z for part in parts]))
    table = None if parts[0].table is None else np.concatenate([np.asarray(part.table) for part in parts])
    curves = [filled(np.column_stack([model.rows.given.Z, *model.blocks]))[:, given.Z.shape[1] :] for model in models]
    design = np.column_stack([np.repeat([1.0, -1.0], list(map(len, halves))), block_diag(*curves)])
    return EffectModel(replace(rows, covariates=given, table=table), design, reduces_bias=True)


def _over_splits(answers: Sequence[Answer], price: float) -> Answer:
    estimate, lower, upper, pvalue, error, missing, whole, together = map(np.array, zip(*answers))
    pvalue, whole, together = (np.minimum(price * _median_above(own), 1) for own in (pvalue, whole, together))
    limits = -_median_above(-lower), _median_above(upper)
    return Answer(
        _median_known(estimate), *limits, pvalue, _median_above(error), _median_known(missing), whole, together
    )


def _cross_fitted(findings: Sequence[Finding], alpha: float) -> Answer:
    """The median estimate, with the median of each one's variance plus its squared distance from that."""
    value, error, df, missing = np.array([astuple(own.estimates) for own in findings]).swapaxes(0, 1)
    middle = np.nan_to_num(_median_known(np.where(np.isfinite(error), value, np.nan)))
    found = Estimates(
        middle, np.median(np.hypot(error, value - middle), axis=0), np.median(df, axis=0), _median_known(missing)
    )
    return Answer.of(found, alpha / 2, found.pvalue(), float(np.median([own.whole for own in findings])))


def _median_known(values: Floats) -> Floats:
    known = [column[~np.isnan(column)] for column in values.T]
    return np.array([np.median(column) if len(column) else np.nan for column in known])


def _median_above(values: Floats) -> Floats:
    """The least value that at least half the splits are at or below."""
    return np.sort(values, axis=0)[(len(values) - 1) // 2]
