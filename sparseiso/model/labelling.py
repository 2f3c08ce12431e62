"""From a fit, which speaks of positions, to its record, which speaks of names."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.design.covariates.changes import covariates_of
from sparseiso.design.design import Design
from sparseiso.design.folds import n_units
from sparseiso.design.names import label_kinds
from sparseiso.design.term_info import Row, TermInfo, predictor_terms
from sparseiso.design.terms import Term
from sparseiso.estimation.fit import Fit
from sparseiso.estimation.screening import AUTO, BOTH
from sparseiso.estimation.solution import Support
from sparseiso.exact.isotonic.monotone import comparable_share
from sparseiso.families.abilities import Numeric
from sparseiso.model.doubts import doubts_about
from sparseiso.model.estimator import Estimator
from sparseiso.model.model import FittedEffect
from sparseiso.model.record import (
    ExactRecord,
    Imputation,
    LinearProgramme,
    NamedSupport,
    Record,
    RowCounts,
    SmoothRecord,
)
from sparseiso.model.roles import link_change, loss_unit
from sparseiso.smooth.surface import SmoothPredictor

DIRECTION = {1: "increasing", -1: "decreasing", 0: "free"}
LEVELS_SHOWN = 10  # of a factor in the summary, so that one term does not fill the page


def count_rows(design: Design) -> RowCounts:
    sample = design.sample
    dropped = int((~design.complete).sum())
    return RowCounts(
        sample.n,
        dropped,
        design.idle.n,
        design.weights,
        design.groups,
        sample.family.counts(sample.outcome),
        design.freq_weights,
    )


def record_fit(design: Design, estimator: Estimator, fit: Fit, family_stated: bool) -> Record:
    common = _about_data(design, family_stated) | _about_fit(design, estimator, fit)
    if fit.weighing is not None:
        return SmoothRecord(
            **common,
            n_weighed=fit.weighing.n_supports,
            n_considered=fit.weighing.n_considered,
            average_all=estimator.average_all,
            has_net=fit.weighing.has_net,
        )
    solution = fit.solution
    return ExactRecord(
        **common,
        loss=estimator.loss,
        solver=solution.work.solver,
        lower_bound=solution.lower_bound * loss_unit(estimator, fit),
        n_best=estimator.n_best,
        n_tied=solution.n_tied,
        comparable=comparable_share(fit.target.X[:, fit.best.columns] * fit.best.signs, fit.target.w),
        signs_estimated=bool((estimator.signs == AUTO).any()),
        presolve_kept=solution.work.presolve_kept,
        share_ruled_out=solution.work.share_ruled_out,
        cbc_trouble=solution.work.trouble,
        misdirected=tuple(design.names[k] for k in fit.doubted),
    )


def _about_data(design: Design, family_stated: bool) -> dict[str, Any]:
    return {
        "formula": design.formula,
        "rows": count_rows(design),
        "n_predictors": len(design.terms),
        "adjust": design.adjust,
        "weighted": bool(np.ptp(design.sample.w)),
        "learnt_terms": any(term.learnt for term in design.terms),
        "n_groups": None if design.groups is None else n_units(design.sample),
        **_about_missing(design),
        "n_imputations": design.sample.recipe.n_imputations,
        "doubts": doubts_about(design, family_stated),
    }


def _about_fit(design: Design, estimator: Estimator, fit: Fit) -> dict[str, Any]:
    names = design.names
    sample = design.sample
    ranked = fit.solution.ranked
    unit = 1.0 if estimator.smooth else loss_unit(estimator, fit)
    statistics = of_target = _statistics(fit)
    if stand_in := estimator.precondition and not sample.has_exact_fit:
        statistics = sample.family.statistics(sample.outcome, sample.w, fit.fitted)
    programme = None
    named = {*fit.predictor.used, *(k for support in ranked for k in support.columns)}
    if (lp := fit.solution.relaxation) is not None:
        scores = dict(zip((names[k] for k in fit.candidates), lp.scores.tolist()))
        programme = LinearProgramme(scores, lp.objective, lp.settled_by_ties, tuple(names[k] for k in lp.tied_columns))
        named.update(fit.candidates)
    return {
        "n_candidates": len(fit.candidates),
        "supports": tuple(_named(support, names, unit) for support in ranked),
        "directions": {names[k]: DIRECTION[sign] for k, sign in fit.predictor.directions.items()},
        "average": len(ranked[: None if estimator.average_all else estimator.average]),
        "status": fit.solution.status,
        "ssr": of_target.get("ssr", math.nan),
        "rsquared": of_target.get("rsquared", math.nan),
        "statistics": statistics,
        "two_stage": None if estimator.method == "ipir" else estimator.method,
        "programme": programme,
        "include": tuple(names[k] for k in estimator.include),
        "signs_searched": bool((estimator.signs == BOTH).any()),
        "bins": estimator.bins,
        "preconditioned": estimator.precondition,
        "stand_in": stand_in,
        "label_kinds": label_kinds(names[k] for k in sorted(named)),
    }


def _statistics(fit: Fit) -> dict[str, float]:
    """R-squared is of what the offset leaves, as in validation."""
    rows = fit.target
    if isinstance(rows.family, Numeric) and rows.family.link_function.kind == "identity":
        return rows.family.statistics(rows.y - rows.given.offset, rows.w, fit.fitted - rows.given.offset)
    return rows.family.statistics(rows.outcome, rows.w, fit.fitted)


def _about_missing(design: Design) -> dict[str, Imputation]:
    rows = design.unprepared
    raw = rows.X[:, :0] if rows.raw is None else rows.raw
    if rows.recipe.keeps_missing:
        kept = {"own_effect": _count_missing(design.terms, rows.X)}
        return kept | ({"imputation": _count_missing(design.covariates, raw)} if design.covariates else {})
    if design.preparation.fills is None:
        return {}
    return {"imputation": _count_missing([*design.terms, *design.covariates], np.column_stack([rows.X, raw]))}


def _count_missing(terms: Sequence[Term], values: Floats) -> Imputation:
    missing = np.isnan(values)
    # The indicators of one factor count as one column.
    names = [term.whole_name for term in terms]
    counts = dict(zip(names, missing.sum(axis=0).tolist()))
    most_first = {name: counts[name] for name in sorted(counts, key=lambda name: -counts[name]) if counts[name]}
    total = sum(counts.values())
    return Imputation(
        most_first, total, total / (len(counts) * len(values)), int(missing.any(axis=1).sum()), len(most_first)
    )


def _named(support: Support, names: list[str], unit: float) -> NamedSupport:
    terms = tuple(names[k] for k in support.columns)
    return NamedSupport(terms, tuple(DIRECTION[sign] for sign in support.signs), support.loss * unit, support.weight)


def fitted_effects(design: Design, fit: Fit) -> tuple[FittedEffect, ...]:
    """Of each selected predictor and each covariate, in a smooth fit."""
    predictor = fit.predictor
    if not isinstance(predictor, SmoothPredictor):
        return ()
    found = []
    for term in predictor_terms(design, fit.best.columns):
        for row, way, ends in _contrasts(term, DIRECTION[predictor.directions[term.places[0]]]):
            found.append(FittedEffect(*row, link_change(predictor, fit.target, term, np.array(ends)), way))
    for covariate in covariates_of(design):
        pairs = covariate.info.contrasts()
        for pair, in_columns in zip(pairs, covariate.changes(pairs)):
            change = np.nan if in_columns is None else float(in_columns @ predictor.link_model.slopes)
            found.append(FittedEffect(*covariate.info.row(*pair), change, "covariate"))
    return tuple(found)


def _contrasts(term: TermInfo, direction: str) -> Iterator[tuple[Row, str, tuple[float, float]]]:
    """A predictor's rows in the summary, each with its label and its two values."""
    for low, high in term.contrasts(LEVELS_SHOWN if term.term.unordered else None):
        if direction == "free" and not term.is_factor and low < term.reference < high:
            for part, ends in {"to": (low, term.reference), "from": (term.reference, high)}.items():
                yield term.row(*ends)._replace(name=f"{term.name}[{part} median]"), direction, ends
        else:
            yield term.row(low, high), "factor" if term.is_factor else direction, (low, high)
    for ends in term.missing_contrast:
        yield term.row(*ends), "missing", ends
