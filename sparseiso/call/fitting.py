"""One call, from its arguments to its labelled result."""

from typing import Any

from sparseiso.call.arguments import Arguments
from sparseiso.call.options import resolve
from sparseiso.core.errors import ComparabilityWarning, DegeneracyWarning, DirectionWarning, TimeLimitWarning, warn
from sparseiso.display import proof
from sparseiso.formula.design import Design, build_design
from sparseiso.model.estimator import Estimator
from sparseiso.records.labelling import record_fit
from sparseiso.records.model import Model
from sparseiso.records.record import Record
from sparseiso.results.isotonic import Origin, SparseIsoResults
from sparseiso.results.training import Training


def design_for(formula: str, data: object, environment: Any, arguments: Arguments) -> Design:
    return build_design(
        formula,
        data,
        environment,
        weights=arguments.weights,
        positive=arguments.positive,
        missing=arguments.missing,
        survival=bool(arguments.precondition),
    )


def fit_formula(formula: str, data: object, environment: Any, arguments: Arguments) -> SparseIsoResults:
    design = design_for(formula, data, environment, arguments)
    estimator = resolve(design, arguments)
    return fit_design(design, estimator)


def fit_design(design: Design, estimator: Estimator, caveats: tuple[str, ...] = ()) -> SparseIsoResults:
    """`caveats` are for any validation of the result."""
    fit = estimator.fit(design.sample)
    record = record_fit(design, estimator, fit)
    _warn_of_weakness(record)
    model = Model(design.response, tuple(design.terms[k] for k in fit.predictor.used), fit.predictor)
    training = Training(design, estimator.for_refits().fit, estimator, caveats)
    return SparseIsoResults(record, model, Origin(training, fit))


def _warn_of_weakness(record: Record) -> None:
    """A warning for each way in which a fit is weaker than it looks. Its summary repeats them."""
    if record.proof.status == "time_limit":
        warn(proof.sentence(record), TimeLimitWarning)
    for doubt in record.lp_doubts:
        warn(doubt, DegeneracyWarning)
    if record.misdirected:
        warn(proof.misdirection(record), DirectionWarning)
    if record.few_comparable:
        warn(proof.comparability(record), ComparabilityWarning)
