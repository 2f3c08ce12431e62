"""The result of `sparse_isoreg` for several classes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from sparseiso.analyses.validation.plots import DIAGNOSTICS
from sparseiso.api.results.fit import Origin, SparseIsoResults
from sparseiso.api.results.reporting import Dossier
from sparseiso.core.arguments import one_of
from sparseiso.families.abilities import SeveralClasses, require
from sparseiso.model.evidence import Evidence
from sparseiso.model.model import Model, Stored
from sparseiso.model.record import Record
from sparseiso.model.summary import prose
from sparseiso.model.summary.smooth import summarise_classes
from sparseiso.report.tables import Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _for_one_class(name: str) -> Callable[..., Any]:
    def refuse(self: "ClassesResults", *arguments: Any, **keywords: Any) -> Any:
        raise self._classes_family.needs_one_class(f"{name}()")

    return refuse


class ClassesResults(SparseIsoResults):
    """A fit of three or more classes, each against the rest. ``selected`` is the union of their predictors."""

    def __init__(
        self, record: Record, model: Model, origin: Origin | None, classes: Sequence[SparseIsoResults]
    ) -> None:
        super().__init__(record, model, origin)
        self._classes_family = require(self._family, SeveralClasses, "classes")
        self._classes = classes

    @property
    def classes(self) -> dict[Any, SparseIsoResults]:
        """From each label to its two-class fit, for that class's effects, plots and score card."""
        return dict(zip(self._classes_family.labels, self._classes))

    check = _for_one_class("check")
    effects = _for_one_class("effects")
    equation = _for_one_class("equation")
    get_prediction = _for_one_class("get_prediction")
    predict_terms = _for_one_class("predict_terms")
    recalibrate = _for_one_class("recalibrate")
    rules = _for_one_class("rules")
    scorecard = _for_one_class("scorecard")

    def __repr__(self) -> str:
        on = ", ".join(self._record.selected)
        return f"<SparseIsoResults: {len(self._classes)} classes of {self._response.name} on {on}>"

    @property
    def resid(self) -> pd.Series:
        raise self._classes_family.needs_one_class("resid")

    def tidy(self) -> pd.DataFrame:
        """Describe each class's predictors, as its own ``tidy`` does, indexed by class and term."""
        return pd.concat({label: own.tidy() for label, own in self.classes.items()}, names=["class"])

    def summary(self) -> Summary:
        """Report the model, with a block for each class."""
        parts: Any = [(own._record, own._fitted_effects) for own in self._classes]
        return summarise_classes(self._record, self._model, parts)

    def plot(self, ax: "Axes | None" = None, *, kind: Any = "fit", times: Any = None) -> "Axes":
        """Plot the training rows' confusion matrix, or with ``kind="calibration"`` each class's calibration."""
        if one_of("kind", kind, ("fit", "terms", "dependence", "nomogram", *DIAGNOSTICS)) not in ("fit", *DIAGNOSTICS):
            raise self._classes_family.needs_one_class(f"kind={kind!r}")
        return super().plot(ax, kind="confusion" if kind == "fit" else kind, times=times)

    def _dossier(self, times: Sequence[float]) -> Dossier:
        dossier, each = super()._dossier(times), {f", for {label}": own for label, own in self.classes.items()}
        joining = "Each class was fitted against the rest, with predictors of its own, and a softmax joined them."
        opening, *rest = prose.method(self._classes[0]._record, self._classes[0]._family)
        dossier = replace(
            dossier,
            description=[
                dossier.description[0],
                *(c for suffix, own in each.items() for c in own._term_charts(suffix)),
            ],
            method=[opening, joining, *rest],
            formulas=(),
        )
        if self._origin is None:
            return dossier
        effects = {suffix: own.effects for suffix, own in each.items()}
        return replace(dossier, effects=effects, checks={suffix: own.check for suffix, own in each.items()})

    @cached_property
    def _evidence(self) -> Evidence:
        return replace(self._classes[0]._evidence, classifier=None)

    def _stored(self) -> Stored:
        classes = tuple(own._stored() for own in self._classes)
        return Stored(
            self._record, self._model, (), self._evidence, self._references, classes=classes, profiles=self._profiles
        )
