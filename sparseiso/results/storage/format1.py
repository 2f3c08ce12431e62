"""The reader of format 1, which is frozen: nothing writes it any more, and every file of it must keep opening.

Each function takes one kind of object, as a namespace of the file's own keys, and says what that is today. So the live
classes may change, and only the right-hand sides here follow. A kind with no function stays a namespace, for its owner.
"""

import math
from collections.abc import Callable, Iterator
from types import SimpleNamespace as Old
from typing import Any

from sparseiso.estimators import steps
from sparseiso.estimators.predictor import ExactPredictor, Member
from sparseiso.families.base import Facts, Family
from sparseiso.families.binomial import Binomial
from sparseiso.families.cox import Cox
from sparseiso.families.gaussian import Gaussian
from sparseiso.formula.expression import Expression
from sparseiso.formula.inputs import Inputs
from sparseiso.formula.response import Response
from sparseiso.formula.terms import Term
from sparseiso.inference.evidence import Classifier, Evidence
from sparseiso.inference.roles import Role
from sparseiso.results.records.model import Model, Stored
from sparseiso.results.records.record import NamedSupport, Proof, Record, RowCounts
from sparseiso.results.storage.grids import Grid, GridsAndTrend, smoothed_on_grids
from sparseiso.results.storage.soundness import checked
from sparseiso.sample.preparation import Preparation
from sparseiso.solvers.isotonic.monotone import Monotone


def build(kind: str, parts: dict[str, Any]) -> Any:
    old = Old(**parts)
    return (
        old
        if kind in ("Record", "Rows", "Evidence", "GridAverage", "Trend", "Linear")
        else checked(_READERS[kind](old))
    )


def _stored(old: Old) -> Stored:
    positives = old.record.rows.positives
    found = old.evidence
    classifier = None
    if positives is not None:
        classifier = Classifier(positives, found.lower_corners, found.upper_corners, found.errors)
    evidence = Evidence(found.p1, found.n_examined, found.n_tied, found.dependence, classifier)
    return Stored(_record(old.record, old.model.response.family), old.model, old.roles, evidence, {})


def _record(old: Old, family: Family[Any]) -> Record:
    rsquared = 1 - old.ssr / old.tss if old.tss else math.nan
    facts: Facts = ()
    statistics = {"rsquared": rsquared, "ssr": old.ssr}
    if isinstance(family, Binomial):
        facts = (("Positive class", f"{family.labels[1]} ({old.rows.positives} rows)"),)
        statistics = {"training_error": old.misclassified} | statistics
    if isinstance(family, Cox):
        facts = (("No. Events", old.rows.events),)
        statistics = {} if old.concordance is None else {"concordance": old.concordance}
    return Record(
        formula=old.formula,
        rows=RowCounts(old.rows.nobs, old.rows.dropped, old.rows.zero_weight, old.rows.weights, None, facts),
        n_predictors=old.n_predictors,
        n_candidates=old.n_candidates,
        include=old.include,
        signs_searched=old.signs_searched,
        average=old.average,
        directions={name: way for s in old.supports[: old.average] for name, way in zip(s.terms, s.directions)},
        n_best=old.n_best,
        method=old.method,
        loss=old.loss,
        steps=tuple(_steps(old, fits_response=bool(family.losses))),
        proof=Proof(old.status, old.solver, old.lower_bound, old.presolve_kept, old.share_ruled_out, None),
        supports=old.supports,
        n_tied=old.n_tied,
        scores=old.scores,
        lp_objective=old.lp_objective,
        lp_doubts=old.lp_doubts,
        misdirected=(),
        ssr=old.ssr,
        rsquared=rsquared,
        statistics=statistics,
        comparable=old.comparable,
    )


def _steps(old: Old, fits_response: bool) -> Iterator[steps.Step]:
    if not old.rows.unit_weights:
        yield steps.weighted()
    if old.learnt_terms:
        yield steps.learnt_terms()
    if old.precondition:
        yield from steps.preconditioned(fits_response)
    yield steps.oriented(old.signs_estimated, old.signs_searched)
    if old.include:
        yield steps.forced()
    if old.n_candidates < old.n_predictors:
        yield steps.screened()
    if old.bins is not None:
        yield steps.binned(old.bins, ranks_supports=not old.smooth)
    if old.smooth:
        yield smoothed_on_grids(old.average)
    if old.average > 1:
        yield steps.averaged(old.average)


def _response(old: Old) -> Response:
    if old.event is not None:
        return Response(Cox(old.name), (old.source, old.event))
    family = Gaussian(old.name) if old.classes is None else Binomial(old.name, old.classes, old.units)
    return Response(family, (old.source,))


def _expression(old: Old) -> Expression:
    """Terms of this format saw their columns as floats, and keep doing so."""
    return Expression(old.name, old.code, old.columns, old.modules, old.objects, old.transforms, old.numeric, {}, False)


def _member(old: Old) -> Member:
    if old.trend is None:
        return Member(old.columns, old.signs, old.function)
    line = old.trend.model
    function = GridsAndTrend(old.function.grids, line.intercept, line.slopes, line.logit, old.trend.low, old.trend.high)
    return Member(old.columns, old.signs, function)


_READERS: dict[str, Callable[[Old], Any]] = {
    "Stored": _stored,
    "NamedSupport": lambda old: NamedSupport(old.terms, old.directions, old.objective, None),
    "Role": lambda old: Role(old.rank_correlation, old.loss_if_dropped, old.effect),
    "Model": lambda old: Model(old.response, Inputs(old.terms, (), Preparation()), old.predictor),
    "Response": _response,
    "Term": lambda old: Term(old.name, old.source, old.levels, old.indicator),
    "Expression": _expression,
    "Predictor": lambda old: ExactPredictor(old.members),
    "Member": _member,
    "Monotone": lambda old: Monotone(
        old.levels, old.knots, old.shares, old.lower, old.lower_level, old.upper, old.upper_level
    ),
    "Grid": lambda old: Grid(old.edges, old.function),
}
