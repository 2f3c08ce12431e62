"""What only some families can do. Code outside this package asks for an ability, and never for a family by name.

A family has an ability by inheriting it. `require` gives the family as one that has it, or refuses with the reason.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints
from sparseiso.core.errors import InputError
from sparseiso.families.base import Family
from sparseiso.families.likelihood import Likelihood
from sparseiso.families.measures.measure import Measure, mean_of
from sparseiso.families.measures.tested import Forecast, Tested
from sparseiso.families.times import Times

Ability = TypeVar("Ability")


def require(family: Family[Any], ability: Callable[..., Ability], purpose: str) -> Ability:
    """`purpose` names what the user asked for."""
    kind: Any = ability
    if not isinstance(family, kind):
        if isinstance(family, SeveralClasses) and kind is not Survival:
            raise family.needs_one_class(purpose)
        raise InputError(kind.refusal.format(purpose=purpose, response=family.response, family=family.name))
    return family


class OneColumn(Family[Floats]):
    """The outcome is the response's one column, as it was coded."""

    def outcome(self, columns: Sequence[Floats], labels: Sequence[Any]) -> Floats:
        return columns[0]

    def columns(self, outcome: Floats) -> list[Floats]:
        return [outcome]

    def severity(self, outcome: Floats, w: Floats) -> Floats:
        return outcome


class Numeric(OneColumn):
    """The outcome is a number a row, on the scale of the predictions."""

    refusal: ClassVar[str] = (
        "{purpose} does not suit this response. A risk score has no residuals: it is not on the scale of the times. "
        "Use cross_validate or kaplan_meier."
    )

    def score(self, tested: Tested[Floats]) -> float:
        return mean_of((tested.outcome - tested.predicted) ** 2, tested).value

    def tuning_loss(self, outcome: Floats, w: Floats, predicted: Floats) -> float:
        return float(w @ (outcome - predicted) ** 2)


class Intervals:
    """A new response has a prediction interval."""

    refusal: ClassVar[str] = "{purpose} needs numbers, amounts or counts, and {response!r} is {family}."
    interval_power: ClassVar[float] = 1.0  # the power of the response on which its spread is about even
    is_whole: ClassVar[bool] = False
    is_skewed: ClassVar[bool] = False  # on that power, so that an interval's two ends must be found apart

    @property
    def interval_range(self) -> tuple[float, float]:
        return -np.inf, np.inf


class Labelled(ABC):
    """The response is one of the user's labels, which are coded from 0."""

    refusal: ClassVar[str] = (
        "{purpose} needs a two-valued response or ordered levels, but {response!r} is {family}. Use predict."
    )
    labels: tuple[Any, ...]

    @abstractmethod
    def probabilities(self, forecast: Forecast) -> Floats:
        """A column for each label."""

    @abstractmethod
    def decided(self, forecast: Forecast, threshold: float) -> Ints:
        """For each row, which label is predicted."""

    def drawn_labels(self, truth: Forecast, chance: Floats) -> Ints:
        return np.asarray((chance[:, None] > self.probabilities(truth).cumsum(axis=1)[:, :-1]).sum(axis=1))


class TwoClasses(Labelled):
    """The labels are the negative and the positive class."""

    refusal = "{purpose} needs a two-valued response, but {response!r} is not one."


class SeveralClasses(Labelled):
    """Each label is fitted against the rest, so there is no one linear predictor."""

    response: str

    @abstractmethod
    def against_rest(self, code: int) -> Family[Any]:
        """The family of one class's own fit."""

    def needs_one_class(self, purpose: str) -> InputError:
        return InputError(
            f"{purpose} needs one linear predictor, and {self.response!r} has one for each of its {len(self.labels)} "
            f"classes. Use the fit of one class, as in fit.classes[{self.labels[0]!r}]."
        )


def labels_of(family: Family[Any]) -> tuple[Any, ...] | None:
    """None for a response that is read as numbers."""
    return family.labels if isinstance(family, Labelled) else None


class Survival(ABC):
    """The response is a time, which may be censored."""

    refusal: ClassVar[str] = "{purpose} needs a Surv(time, event) response, and this one is {response!r}."
    risk_name: ClassVar[str] = "risk"  # what reports call the chance of the event by a time

    def follow_up(self, outcome: Times) -> Times:
        """When each row was at risk, and how that ended."""
        return outcome

    def times(self, outcome: Times) -> tuple[Floats, Bools]:
        """The last times, and which of them are events. Risk sets also need the rest of `follow_up`."""
        return outcome.time, outcome.event

    @abstractmethod
    def breslow_likelihood(self, outcome: Any, w: Floats) -> Likelihood:
        """The partial likelihood with Breslow's ties, which is cheaper than Efron's."""

    @abstractmethod
    def stratified(self, outcome: Any, stratum: Ints) -> Any:
        """The outcome, with a baseline hazard of its own for each stratum."""

    @abstractmethod
    def event_free(self, link: Floats, baseline: Any, stratum: Ints, times: Floats) -> Floats:
        """The chance of not having had the event by each time, (rows, times). Without competing risks, survival."""

    @abstractmethod
    def at_time(self, time: object) -> Family[Any]:
        """The same family, whose predictions are also validated at a stated time."""


class CompetingRisks(Survival):
    """Other events may come first, so one minus the risk of the event is not survival."""

    risk_name = "incidence"


class Risks(ABC):
    """A prediction is the risk of one event, and so has an ROC curve, a calibration plot and a decision curve."""

    refusal: ClassVar[str] = (
        "{purpose} does not suit this response. It needs two classes, or survival at a stated time, as in "
        "cross_validate(time=...) or evaluate(newdata, time=...), which delayed entry does not allow. Survival also "
        "has kaplan_meier."
    )

    @abstractmethod
    def event_label(self) -> str:
        """The event whose risk is predicted."""

    @abstractmethod
    def ranked_cases(self, tested: Tested[Any]) -> tuple[Bools, Floats, Floats]:
        """Which rows had the event, their weights, and the predictions that rank them."""

    @abstractmethod
    def gives_risks(self, tested: Tested[Any]) -> bool:
        """Whether this model predicted chances, and not only scores or labels."""

    @abstractmethod
    def event_risk(self, tested: Tested[Any]) -> Floats:
        """Each row's predicted chance of the event."""

    @abstractmethod
    def observed_share(self, tested: Tested[Any], rows: Bools) -> Measure:
        """The share of these rows that had the event; unknown if they cannot tell. Net benefit rests on it alone."""
