"""One call, from its arguments to its labelled result."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from sparseiso.analyses.training import Training
from sparseiso.api.arguments import ABOUT_DATA, NAMES, Arguments
from sparseiso.api.options import check_classes, resolve
from sparseiso.api.results.classes import ClassesResults
from sparseiso.api.results.fit import Origin, SparseIsoResults
from sparseiso.core.arguments import check_keywords
from sparseiso.core.errors import (
    ComparabilityWarning,
    DegeneracyWarning,
    DirectionWarning,
    InputError,
    SeparationWarning,
    TimeLimitWarning,
    warn,
)
from sparseiso.design.design import Design, build_design
from sparseiso.design.names import with_labels
from sparseiso.design.supplied import design_of_tables, is_list_of_tables
from sparseiso.estimation.fit import Fit
from sparseiso.families.abilities import labels_of
from sparseiso.model.classes import design_of_class
from sparseiso.model.estimator import Estimator
from sparseiso.model.labelling import record_fit
from sparseiso.model.model import Model
from sparseiso.model.record import ExactRecord, Record
from sparseiso.model.summary import data_notes, proof


@dataclass(frozen=True)
class Call:
    """All that a user passed. It is kept, so that `update` can repeat it."""

    formula: str
    data: Any
    environment: Any
    arguments: Arguments

    def design(self) -> Design:
        about_data = {name: getattr(self.arguments, name) for name in ABOUT_DATA}
        if is_list_of_tables(self.data):
            return with_labels(design_of_tables(self.formula, self.data, self.environment, about_data), self.data[0])
        return with_labels(build_design(self.formula, self.data, self.environment, **about_data), self.data)

    def fit(self) -> SparseIsoResults:
        design = self.design()
        check_classes(design)
        return fit_design(self, design, resolve(design, self.arguments))

    def again(self, design: Design, /, **changes: Any) -> SparseIsoResults:
        """`design` is this call's. It serves again unless a change bears on the data."""
        check_keywords("update()", changes, ("formula", "data", *NAMES))
        arguments = replace(self.arguments, **{name: value for name, value in changes.items() if name in NAMES})
        call = Call(changes.get("formula", self.formula), changes.get("data", self.data), self.environment, arguments)
        if not {"formula", "data", *ABOUT_DATA} & set(changes):
            return fit_design(call, design, resolve(design, arguments))
        if self.data is None:
            raise InputError("This update needs the original table, which a pickle does not hold. Call sparse_isoreg.")
        return call.fit()

    def text(self) -> str:
        """With the arguments that are not at their defaults. One that holds a value for each row is only named."""
        stated = [repr(self.formula), "data"]
        for name in NAMES:
            value = getattr(self.arguments, name)
            is_plain = np.isscalar(value) or value is None or name in ("direction", "include")
            if name not in ("n_jobs", "progress") and (not is_plain or repr(value) != repr(getattr(Arguments, name))):
                stated.append(f"{name}={value!r}" if is_plain else f"{name}={name}")
        return f"sparse_isoreg({', '.join(stated)})"

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickled fit carries no identifiers from the table, and a caller's namespace cannot be pickled.
        arguments = replace(self.arguments, **dict.fromkeys(ABOUT_DATA) | {"family": self.arguments.family})
        return Call, (self.formula, None, None, arguments)


def fit_design(call: Call, design: Design, estimator: Estimator, caveats: tuple[str, ...] = ()) -> SparseIsoResults:
    """`caveats` are for any validation of the result."""
    fit = estimator.fit(design.sample)
    result = _labelled(call, design, estimator, fit, caveats, partial(call.again, design))
    _warn_of_weakness(result._record)
    return result


def _labelled(
    call: Call, design: Design, estimator: Estimator, fit: Fit, caveats: tuple[str, ...], again: Callable[..., Any]
) -> SparseIsoResults:
    record = record_fit(design, estimator, fit, family_stated=call.arguments.family != Arguments.family)
    model = Model(design.response, design.inputs(fit.predictor.used), fit.predictor, design.ranges(fit.predictor.used))
    training = Training(design, estimator.for_refits().fit, estimator, caveats, is_exact=not estimator.smooth)
    origin = Origin(training, fit, again, call.text())
    if not fit.parts:
        return SparseIsoResults(record, model, origin)
    classes = [
        _labelled(call, design_of_class(design, code), estimator, part, caveats, partial(_again_for, again, label))
        for code, (label, part) in enumerate(zip(labels_of(design.sample.family) or (), fit.parts))
    ]
    for own in classes:
        _warn_of_weakness(own._record)
    return ClassesResults(record, model, origin, classes)


def _again_for(again: Callable[..., Any], label: object, /, **changes: Any) -> Any:
    return again(**changes).classes[label]


def _warn_of_weakness(record: Record) -> None:
    """A warning for each way in which a fit is weaker than it looks. Its summary repeats them."""
    if record.status == "time_limit":
        warn(proof.sentence(record), TimeLimitWarning)
    for doubt in proof.degeneracy(record.programme):
        warn(doubt, DegeneracyWarning)
    for doubt in data_notes.separation(record.doubts):
        warn(doubt, SeparationWarning)
    if isinstance(record, ExactRecord) and record.misdirected:
        warn(proof.misdirection(record), DirectionWarning)
    if isinstance(record, ExactRecord) and record.few_comparable:
        warn(proof.comparability(record), ComparabilityWarning)
