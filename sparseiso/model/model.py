"""A fitted function with its names: all that predicting needs."""

from dataclasses import dataclass, field
from typing import Generic

from typing_extensions import TypeVar

from sparseiso.core.arrays import Floats, Ints
from sparseiso.design.inputs import Inputs
from sparseiso.design.profiles import Profile
from sparseiso.design.response import Response
from sparseiso.design.terms import Term
from sparseiso.estimation.fit import Predictor
from sparseiso.model.card import CardPredictor
from sparseiso.model.evidence import Evidence
from sparseiso.model.record import Recalibration, Record, RowCounts
from sparseiso.model.roles import Role

P = TypeVar("P", bound=Predictor | CardPredictor, default=Predictor, covariant=True)


@dataclass(frozen=True)
class Model(Generic[P]):
    response: Response
    inputs: Inputs  # its terms are those of predictor.used
    predictor: P
    # The least and the greatest training value of each numeric column that it reads. Older formats have none.
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)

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
    missing_information: float | None = None  # its fraction, after multiple imputation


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
    classes: tuple["Stored", ...] = ()  # for several classes, the fit of each against the rest
    profiles: tuple[Profile, ...] = ()


@dataclass(frozen=True)
class CardRecord:
    """All that a score card holds, in memory and in a file."""

    formula: str
    rows: RowCounts
    model: Model[CardPredictor]  # its terms are the variables of the conditions
    constant: Model[CardPredictor]  # the baseline of `evaluate`
    # For each stratum and total that training rows had: how many they were, and their mean response or share of events.
    cells: Ints  # (cells, 3): the stratum, the total and the count
    observed: Floats
    flags: tuple[int, ...] = ()  # the variables that were only ever 0 or 1
    times: tuple[float, ...] = ()  # for survival, round times within the follow-up
    line_rows: tuple[int, ...] = ()  # for each line, how many of those rows met it
    line_observed: tuple[float, ...] = ()
    profiles: tuple[Profile, ...] = ()
    recalibrations: tuple[Recalibration, ...] = ()
