"""The reader of format 1, which is frozen: nothing writes it any more, and every file of it must keep opening.

Each function takes one kind of object, as a namespace of the file's own keys, and says what that is today. So the live
classes may change, and only the right-hand sides here follow. A kind with no function stays a namespace, for its owner.
"""

import math
from collections.abc import Callable
from types import SimpleNamespace as Old
from typing import Any

from sparseiso.design.expressions.expression import Expression
from sparseiso.design.inputs import Inputs
from sparseiso.design.preparation import Preparation
from sparseiso.design.response import Response
from sparseiso.design.terms import Term
from sparseiso.exact.isotonic.monotone import Monotone
from sparseiso.exact.predictor import ExactPredictor, Member
from sparseiso.families.base import Family
from sparseiso.families.binomial import Binomial
from sparseiso.families.cox import Cox
from sparseiso.families.gaussian import Gaussian
from sparseiso.model.evidence import Classifier, Evidence
from sparseiso.model.model import Model, Stored
from sparseiso.model.record import ExactRecord, NamedSupport, RowCounts
from sparseiso.model.roles import Role
from sparseiso.model.storage.format2 import programme_of
from sparseiso.model.storage.grids import Grid, GridsAndTrend
from sparseiso.model.storage.soundness import checked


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


def _record(old: Old, family: Family[Any]) -> ExactRecord:
    rsquared = 1 - old.ssr / old.tss if old.tss else math.nan
    counts = {}
    statistics = {"rsquared": rsquared, "ssr": old.ssr}
    if isinstance(family, Binomial):
        counts = {"positives": old.rows.positives}
        statistics = {"training_error": old.misclassified} | statistics
    if isinstance(family, Cox):
        counts = {"events": old.rows.events}
        statistics = {} if old.concordance is None else {"concordance": old.concordance}
    return ExactRecord(
        **{key: getattr(old, key) for key in _AS_THEY_WERE.split()},
        rows=RowCounts(old.rows.nobs, old.rows.dropped, old.rows.zero_weight, old.rows.weights, None, counts),
        directions={name: way for s in old.supports[: old.average] for name, way in zip(s.terms, s.directions)},
        rsquared=rsquared,
        statistics=statistics,
        two_stage=None if old.method == "ipir" else old.method,
        programme=programme_of(old),
        preconditioned=old.precondition,
        stand_in=old.precondition and not family.losses,
        weighted=not old.rows.unit_weights,
        on_grids=old.smooth,
    )


_AS_THEY_WERE = (
    "formula n_predictors n_candidates include signs_searched signs_estimated average n_best loss status solver "
    "lower_bound presolve_kept share_ruled_out supports n_tied ssr comparable bins learnt_terms"
)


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
