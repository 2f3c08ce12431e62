"""A fitted function with its names: all that predicting needs."""

from dataclasses import dataclass, field

from sparseiso.estimators.predictor import Predictor
from sparseiso.formula.inputs import Inputs
from sparseiso.formula.response import Response
from sparseiso.formula.terms import Term
from sparseiso.inference.evidence import Evidence
from sparseiso.inference.roles import Role
from sparseiso.results.records.record import Record


@dataclass(frozen=True)
class Model:
    response: Response
    inputs: Inputs  # its terms are those of predictor.used
    predictor: Predictor

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.inputs.terms


@dataclass(frozen=True)
class FittedEffect:
    """The change in the linear predictor from a low to a high value of one variable."""

    name: str
    low: object
    high: object
    change: float
    direction: str = ""  # the predictor's; or "factor", "missing" or "covariate"


@dataclass(frozen=True)
class Stored:
    """All that a saved file holds."""

    record: Record
    model: Model
    roles: tuple[Role, ...]
    evidence: Evidence
    references: dict[str, Model]  # the baselines of `evaluate`
    effects: tuple[FittedEffect, ...] = ()  # of a smooth fit
    humped: dict[str, str] = field(default_factory=dict)  # candidates that rise and fall, and their formula spellings
