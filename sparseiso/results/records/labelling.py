"""From a fit, which speaks of positions, to its record, which speaks of names."""

import math
from collections.abc import Iterator

import numpy as np

from sparseiso.core.errors import listing
from sparseiso.estimators import steps
from sparseiso.estimators.estimator import Estimator
from sparseiso.estimators.fit import Fit
from sparseiso.estimators.screening import AUTO, BOTH
from sparseiso.estimators.steps import Step
from sparseiso.formula.design import Design
from sparseiso.inference.directions import misdirected
from sparseiso.inference.roles import loss_unit
from sparseiso.results.records import doubts
from sparseiso.results.records.names import labels_step
from sparseiso.results.records.record import NamedSupport, Proof, Record, RowCounts
from sparseiso.sample.folds import n_units
from sparseiso.solvers.isotonic.monotone import comparable_share
from sparseiso.solvers.selection.problem import Relaxation, Support

DIRECTION = {1: "increasing", -1: "decreasing"}


def count_rows(design: Design) -> RowCounts:
    sample = design.sample
    dropped = int((~design.complete).sum())
    return RowCounts(
        sample.n,
        dropped,
        design.idle.n,
        design.weights,
        design.groups,
        sample.family.facts(sample.family.counts(sample.outcome)),
    )


def record_fit(design: Design, estimator: Estimator, fit: Fit, family_stated: bool) -> Record:
    names = design.names
    sample = design.sample
    target = fit.target
    solution = fit.solution
    work = solution.work
    lp = solution.relaxation
    unit = 1.0 if estimator.smooth else loss_unit(estimator, fit)
    wrong_way = [] if estimator.smooth else misdirected(target, fit.best, estimator.signs == AUTO)
    points = target.X[:, fit.best.columns] * fit.best.signs
    of_target = target.family.statistics(target.outcome, target.w, fit.fitted)
    shown = {*fit.predictor.used, *(k for support in solution.ranked for k in support.columns)}
    return Record(
        formula=design.formula,
        rows=count_rows(design),
        n_predictors=len(names),
        n_candidates=len(fit.candidates),
        include=tuple(names[k] for k in estimator.include),
        signs_searched=bool((estimator.signs == BOTH).any()),
        average=len(solution.ranked[: None if estimator.average_all else estimator.average]),
        directions={names[k]: DIRECTION[sign] for k, sign in fit.predictor.directions.items()},
        n_best=estimator.n_best,
        method=estimator.method,
        loss=estimator.loss,
        steps=(
            *(() if family_stated else doubts.about_family(design)),
            *_steps_of(design),
            *fit.steps,
            *labels_step(names[k] for k in (sorted(shown) if lp is None else fit.candidates)),
        ),
        proof=Proof(
            solution.status,
            work.solver,
            solution.lower_bound * unit,
            work.presolve_kept,
            work.share_ruled_out,
            work.trouble,
        ),
        supports=tuple(_named(support, names, unit) for support in solution.ranked),
        n_tied=solution.n_tied,
        scores=None if lp is None else dict(zip((names[k] for k in fit.candidates), lp.scores.tolist())),
        lp_objective=None if lp is None else lp.objective,
        lp_doubts=() if lp is None else tuple(_doubts(lp, names)),
        misdirected=tuple(names[k] for k in wrong_way),
        ssr=of_target.get("ssr", math.nan),
        rsquared=of_target.get("rsquared", math.nan),
        statistics=sample.family.statistics(sample.outcome, sample.w, fit.fitted),
        comparable=math.nan if estimator.smooth else comparable_share(points, target.w),
    )


def _steps_of(design: Design) -> Iterator[Step]:
    if (design.sample.w != 1).any():
        yield steps.weighted()
    if any(term.learnt for term in design.terms):
        yield steps.learnt_terms()
    if design.adjust is not None:
        yield steps.adjusted(design.adjust)
        yield from doubts.about_covariates(design)
    if design.preparation.fills is not None:
        yield _imputation(design)
    if design.groups is not None:
        yield steps.grouped(n_units(design.sample))


def _imputation(design: Design) -> Step:
    rows = design.unprepared
    gaps = np.isnan(rows.X if rows.raw is None else np.column_stack([rows.X, rows.raw]))
    # The indicators of one factor count as one column.
    names = [term.name if term.indicator is None else term.name.rpartition("[")[0] for term in design.terms]
    counts = dict(zip([*names, *(term.name for term in design.covariates)], gaps.sum(axis=0).tolist()))
    most_first = {name: counts[name] for name in sorted(counts, key=lambda name: -counts[name]) if counts[name]}
    return steps.imputed(most_first, len(counts) * rows.n, int(gaps.any(axis=1).sum()))


def _named(support: Support, names: list[str], unit: float) -> NamedSupport:
    terms = tuple(names[k] for k in support.columns)
    return NamedSupport(terms, tuple(DIRECTION[sign] for sign in support.signs), support.loss * unit, support.weight)


def _doubts(lp: Relaxation, names: list[str]) -> Iterator[str]:
    advice = "Use method='ipir' or 'slpsr'."
    if lp.objective == 0:
        yield f"LPSR's objective is 0, which many scores reach alike, so these say nothing about the support. {advice}"
    elif lp.settled_by_ties:
        yield f"LPSR's scores tie at the cut, so the support was settled by rank correlation instead. {advice}"
    if lp.tied_columns:
        tied = listing(names[k] for k in lp.tied_columns)
        yield f"LPSR counts only strictly ordered pairs, so it is biased against the heavily tied {tied}. {advice}"
