"""What a kind of response must say of itself.

A family is a frozen object that holds the response's name and labels, but no data. Its methods take the `outcome`:
one entry a row, of a type that the family chooses and that can be indexed by rows. What only some families can do
is refused here, with a reason, and those families override it. So callers ask, and need not test for the kind.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints
from sparseiso.core.errors import InputError
from sparseiso.families.likelihood import Likelihood
from sparseiso.metrics.measure import Measure, mean_of
from sparseiso.metrics.tested import Forecast, Outcome, Tested

Facts = tuple[tuple[str, object], ...]


@dataclass(frozen=True)
class Words:
    """What reports call things."""

    error: str
    score: str  # the statistic of a permutation test, which is also the deciding measure
    interval: str  # whose interval the error gets
    prediction: str
    linear: str  # the family's linear model
    effect: str  # of a predictor
    is_ratio: bool = True  # whether that is the exponential of a change in the link
    deciding: str = "error"  # the measure on which verdicts rest
    plain_model: str = "gaussian"  # what a linear method fits, unless it is logistic
    slope_notes: tuple[str, ...] = ()
    fit_notes: tuple[str, ...] = ()  # for the summary of a smooth fit


@dataclass(frozen=True)
class Family(ABC, Generic[Outcome]):
    response: str

    name: ClassVar[str]
    words: ClassVar[Words]
    losses: ClassVar[tuple[str, ...]] = ()  # what an exact fit can minimise, the natural one first
    logit: ClassVar[bool] = False  # whether the linear methods are logistic
    diagnostics: ClassVar[tuple[str, ...]] = ()  # the kinds of plot that suit its predictions
    widest_offset: ClassVar[float] = 25.0  # on a log scale, more than this is a mistake
    interval_power: ClassVar[float] = 1.0  # the power of the response on which its spread is about even

    # Reading the response.

    @property
    def levels(self) -> tuple[Any, ...] | None:
        """The user's labels, which are coded from 0; None if the response is read as numbers."""
        return None

    def outcome(self, columns: Sequence[Floats], labels: Sequence[Any]) -> Outcome:
        """The outcome, from the formula's coded columns with NaN for missing. `labels` name the rows in errors."""
        return columns[0]  # type: ignore[return-value]

    def columns(self, outcome: Outcome) -> list[Floats]:
        """The reverse of `outcome`."""
        return [self.numbers(outcome)]

    def check(self, outcome: Outcome) -> None:
        """Refuse an outcome from which nothing can be learnt."""
        return

    def numbers(self, outcome: Outcome) -> Floats:
        """The outcome on the scale of the predictions."""
        return np.asarray(outcome)

    def severity(self, outcome: Outcome, w: Floats) -> Floats:
        """A number a row that orders the outcomes as the predictions do."""
        return self.numbers(outcome)

    def times(self, outcome: Outcome, purpose: str) -> tuple[Floats, Bools]:
        """The times, and which of them are events."""
        raise InputError(f"{purpose} needs a Surv(time, event) response, and this one is {self.response!r}.")

    def strata(self, outcome: Outcome) -> Ints | None:
        """The classes that resampling keeps in proportion."""
        return None

    def n_events(self, outcome: Outcome) -> int:
        """Of a survival response; else 0."""
        return 0

    def facts(self, outcome: Outcome) -> Facts:
        """Counts for the head of a summary."""
        return ()

    # The smooth fit.

    @abstractmethod
    def likelihood(self, outcome: Outcome, w: Floats) -> Likelihood:
        """`w` counts rows."""

    @abstractmethod
    def forecast(self, link: Floats, own: Floats) -> Forecast:
        """From the link, and the likelihood's own parameters."""

    def stratified(self, outcome: Outcome, stratum: Ints) -> Outcome:
        """The outcome, with a baseline of its own for each stratum."""
        raise InputError(f"strata() is for Surv(time, event), and {self.response!r} is {self.name}. Use C() instead.")

    def training_loss(self, outcome: Outcome, w: Floats, link: Floats, own: Floats) -> float:
        """For 'loss if dropped': the deviance."""
        return float(-2 * self.likelihood(outcome, w).values(link[None], own[None])[0])

    # Predictions in the user's terms.

    @property
    def stretch(self) -> float:
        """What a difference of 1 on the fitted scale is in the response's units."""
        return 1.0

    def in_units(self, fitted: Any) -> Any:
        return fitted

    def classes(self, purpose: str) -> tuple[Any, Any]:
        """The negative and the positive label."""
        raise InputError(f"{purpose} needs a two-valued response, but {self.response!r} is not one.")

    def probabilities(self, forecast: Forecast) -> Floats:
        """A column for each of `levels`."""
        raise InputError(
            f"predict_proba needs classes or ordered levels, but {self.response!r} is {self.name}. Use predict."
        )

    def decided(self, forecast: Forecast, threshold: float) -> Ints:
        """For each row, which of `levels` is predicted."""
        raise InputError(
            f"predict_class needs a two-valued response or ordered levels, but {self.response!r} is neither. Use "
            "predict."
        )

    def survival(self, link: Floats, baseline: Any, stratum: Ints, times: Floats) -> Floats:
        """The chance of outliving each time, (rows, times)."""
        raise InputError(f"predict_survival needs a Surv(time, event) response, and this one is {self.response!r}.")

    @property
    def interval_range(self) -> tuple[float, float] | None:
        """The range of a prediction interval; None if it has none."""
        return None

    def axis_label(self) -> str:
        return self.response

    # Criteria predictions.

    def at_time(self, time: object) -> "Family[Outcome]":
        """The same family, whose predictions are also judged at a stated time."""
        raise InputError(f"time={time!r} needs a Surv(time, event) response, and this one is {self.response!r}.")

    def with_chances(self, forecast: Forecast, baseline: Any, stratum: Ints) -> Forecast:
        """The forecast, with whatever more this family's measures need of it."""
        return forecast

    @abstractmethod
    def error(self, tested: Tested[Outcome]) -> Measure:
        """The headline measure. Lower is better."""

    def measures(self, tested: Tested[Outcome]) -> dict[str, Measure]:
        """Every measure that suits the response, pooled over the folds."""
        return {"error": self.error(tested)}

    def score(self, tested: Tested[Outcome]) -> float:
        """An error that moves with every prediction, for tests and for breaking ties."""
        return mean_of((self.numbers(tested.outcome) - tested.predicted) ** 2, tested).value

    def tuning_loss(self, outcome: Outcome, w: Floats, predicted: Floats) -> float:
        """The same for one fold, as a sum, for tuning a linear method."""
        return float(w @ (self.numbers(outcome) - predicted) ** 2)

    def statistics(self, outcome: Outcome, w: Floats, fitted: Floats) -> dict[str, float]:
        """What a summary says of the fit on the training rows."""
        return {}

    def shown(self, measure: float) -> object:
        """A measure, for a table. A number is shown to four significant digits."""
        return measure

    def extrapolation(self, tested: Mapping[str, Tested[Outcome]]) -> list[str]:
        """Where the measures ask more of the models than their training rows can tell. Each is warned of."""
        return []

    def validation_notes(self, tested: Mapping[str, Tested[Outcome]]) -> list[str]:
        """What the reader of several models' measures should know."""
        return []

    # For a family whose `diagnostics` have the ROC curve and calibration.

    def event_label(self) -> str:
        """The event whose risk is predicted."""
        raise NotImplementedError

    def ranked_cases(self, tested: Tested[Outcome]) -> tuple[Bools, Floats, Floats]:
        """Which rows had the event, their weights, and the predictions that rank them."""
        raise NotImplementedError

    def event_risk(self, tested: Tested[Outcome]) -> Floats:
        """Each row's predicted chance of the event."""
        raise NotImplementedError

    def observed_share(self, tested: Tested[Outcome], rows: Bools) -> Measure:
        """The share of these rows that had the event."""
        raise NotImplementedError
