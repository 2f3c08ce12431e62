"""What a kind of response must say of itself.

A family is a frozen object that holds the response's name and labels, but no data. Its methods take the `outcome`:
one entry a row, of a type that the family chooses and that can be indexed by rows. `Family` has what every family can
do. What only some can do is in `abilities.py`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Literal

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.families.likelihood import Likelihood
from sparseiso.families.measures.measure import Measure
from sparseiso.families.measures.tested import Forecast, Outcome, Tested

Facts = tuple[tuple[str, object], ...]


@dataclass(frozen=True)
class Words:
    """What reports call things."""

    error: str
    score: str  # the deciding measure
    interval: str  # whose interval the error gets
    prediction: str
    linear: str  # the family's linear model
    effect: str  # of a predictor
    is_ratio: bool = True  # whether that is the exponential of a change in the link
    deciding: str = "error"  # the measure on which verdicts rest
    fit_notes: tuple[str, ...] = ()  # for the summary of a smooth fit


@dataclass(frozen=True)
class LinkFunction:
    """What `Family.forecast` does, for a model that is written out in another language."""

    kind: Literal["identity", "log", "logit", "cumulative logit"]
    scale: str  # what the linear predictor is in
    limit: float = math.inf  # it is clipped this far from 0, or from the outermost thresholds


@dataclass(frozen=True)
class Noise(Generic[Outcome]):
    """What a simulated response is drawn from."""

    chance: Floats  # for each new row, uniform on (0, 1): the quantile that it gets. A group's are alike
    like: Outcome  # the outcomes of the real rows that the new ones resemble
    held_out: Tested[Outcome]  # the real rows, predicted out of fold
    baseline: Any  # the truth's baseline hazard, if it has one
    generator: np.random.Generator

    def from_like_rows(self, predicted: Floats, values: Floats) -> tuple[Floats, Floats]:
        """For each new row: its quantile of the held-out rows' `values` at like predictions, and their mean."""
        known = self.held_out.predicted
        order, n_bins = np.argsort(known, kind="stable"), max(round(len(known) ** 0.5 / 3), 1)
        bins = np.array_split(order, n_bins)
        place = np.searchsorted([known[own[0]] for own in bins[1:]], predicted)
        drawn, means = np.empty((2, len(predicted)))
        for k, own in enumerate(bins):
            drawn[place == k] = np.quantile(values[own], self.chance[place == k], method="inverted_cdf")
            means[place == k] = values[own].mean()
        return drawn, means


@dataclass(frozen=True)
class Family(ABC, Generic[Outcome]):
    response: str

    name: ClassVar[str]
    words: ClassVar[Words]
    link_function: ClassVar[LinkFunction]
    losses: ClassVar[tuple[str, ...]] = ()  # what an exact fit can minimise, the natural one first
    has_intercept: ClassVar[bool] = True  # thresholds, or a baseline hazard, may take its place
    widest_offset: ClassVar[float] = 25.0  # on a log scale this is a factor of 7e10, so the log was forgotten

    # Reading the response.

    @abstractmethod
    def outcome(self, columns: Sequence[Floats], labels: Sequence[Any]) -> Outcome:
        """The outcome, from the formula's coded columns with NaN for missing. `labels` name the rows in errors."""

    @abstractmethod
    def columns(self, outcome: Outcome) -> list[Floats]:
        """The reverse of `outcome`."""

    def check(self, outcome: Outcome) -> None:
        """Refuse an outcome from which nothing can be learnt."""
        return

    @abstractmethod
    def severity(self, outcome: Outcome, w: Floats) -> Floats:
        """A number a row that orders the outcomes as the predictions do."""

    def strata(self, outcome: Outcome) -> Ints | None:
        """The classes that resampling keeps in proportion."""
        return None

    def n_events(self, outcome: Outcome) -> int:
        """Of a survival response; else 0."""
        return 0

    def counts(self, outcome: Outcome) -> dict[str, Any]:
        """What a record keeps of the training responses, such as the number of events."""
        return {}

    def facts(self, counts: Mapping[str, Any]) -> Facts:
        """Those counts, as lines for the top of a summary."""
        return ()

    # The smooth fit.

    @abstractmethod
    def likelihood(self, outcome: Outcome, w: Floats) -> Likelihood:
        """`w` counts rows."""

    @abstractmethod
    def forecast(self, link: Floats, own: Floats) -> Forecast:
        """From the link, and the likelihood's own parameters."""

    def inverse_link(self, link: Floats) -> Floats:
        """The mean, from a linear predictor with its intercept. A family that models no mean returns the predictor."""
        return link

    def training_loss(self, outcome: Outcome, w: Floats, link: Floats, own: Floats) -> float:
        """For 'loss if dropped': the deviance."""
        likelihood = self.likelihood(outcome, w)
        value = likelihood.values(link[None] / likelihood.unit, (own[None] - likelihood.origin) / likelihood.unit)[0]
        return float(-2 * value * likelihood.residual_unit**2)

    @abstractmethod
    def draw(self, truth: Forecast, noise: Noise[Outcome]) -> Outcome:
        """A response for each row of a simulated study, as `truth` predicts it."""

    # Predictions in the user's terms.

    @property
    def stretch(self) -> float:
        """What a difference of 1 on the fitted scale is in the response's units."""
        return 1.0

    def in_units(self, fitted: Any) -> Any:
        return fitted

    def axis_label(self) -> str:
        return self.response

    def subject(self) -> str:
        """What rises with the prediction, in a sentence."""
        return self.response

    def per_exposure(self, offset: Floats) -> str:
        """What follows a label where the offset is the log of an exposure; else nothing."""
        return " per unit of exposure" if self.link_function.kind == "log" and offset.any() else ""

    # Validating predictions.

    def with_chances(self, forecast: Forecast, baseline: Any, stratum: Ints) -> Forecast:
        """The forecast, with whatever more this family's measures need of it."""
        return forecast

    @abstractmethod
    def error(self, tested: Tested[Outcome]) -> Measure:
        """The headline measure. Lower is better."""

    def measures(self, tested: Tested[Outcome]) -> dict[str, Measure]:
        """Every measure that suits the response, pooled over the folds."""
        return {"error": self.error(tested)}

    @abstractmethod
    def score(self, tested: Tested[Outcome]) -> float:
        """An error that moves with every prediction, for breaking ties."""

    @abstractmethod
    def tuning_loss(self, outcome: Outcome, w: Floats, predicted: Floats) -> float:
        """The same for one fold, as a sum, for tuning a linear method."""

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
