"""Three or more classes in no order. The outcome is a class's code, and a prediction the likeliest code.

There is no one likelihood: each class is fitted against the rest, by `model/classes.py`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.families.abilities import OneColumn, SeveralClasses
from sparseiso.families.base import Facts, LinkFunction, Noise
from sparseiso.families.binomial import SUREST, Binomial
from sparseiso.families.likelihood import Likelihood
from sparseiso.families.measures.measure import Measure, mean_of
from sparseiso.families.measures.tested import Forecast, Tested

MAX_CLASSES = 50


@dataclass(frozen=True)
class Multinomial(OneColumn, SeveralClasses):
    labels: tuple[Any, ...]

    name = "multinomial"
    link_function = LinkFunction("logit", "log odds", SUREST)
    words = replace(Binomial.words, prediction="likeliest class")

    def strata(self, outcome: Floats) -> Ints:
        return outcome.astype(int)

    def counts(self, outcome: Floats) -> dict[str, Any]:
        return {"classes": tuple(np.bincount(self.strata(outcome), minlength=len(self.labels)).tolist())}

    def facts(self, counts: Mapping[str, Any]) -> Facts:
        return (("No. Classes", len(self.labels)),)

    def against_rest(self, code: int) -> Binomial:
        return Binomial(self.response, (f"not {self.labels[code]}", self.labels[code]))

    def likelihood(self, outcome: Floats, w: Floats) -> Likelihood:
        raise self.needs_one_class("This")

    def forecast(self, link: Floats, own: Floats) -> Forecast:
        """`link` has a column for each class."""
        chances = np.exp(link - link.max(axis=1, keepdims=True))
        return Forecast(1.0 * link.argmax(axis=1), chances=chances / chances.sum(axis=1, keepdims=True))

    def draw(self, truth: Forecast, noise: Noise[Floats]) -> Floats:
        return 1.0 * self.drawn_labels(truth, noise.chance)

    def in_units(self, fitted: Any) -> Any:
        """Codes as labels."""
        return fitted.map(dict(enumerate(self.labels))).rename(self.response)

    def probabilities(self, forecast: Forecast) -> Floats:
        return np.asarray(forecast.chances)

    def decided(self, forecast: Forecast, threshold: float) -> Ints:
        return forecast.value.astype(int)

    def error(self, tested: Tested[Floats]) -> Measure:
        return mean_of(tested.predicted != tested.outcome, tested, is_share=True)

    def measures(self, tested: Tested[Floats]) -> dict[str, Measure]:
        chances, is_own = self.probabilities(tested.forecast), tested.outcome[:, None] == np.arange(len(self.labels))
        return {
            "error": self.error(tested),
            "brier": mean_of(((chances - is_own) ** 2).sum(axis=1), tested, most=2.0),
            "log_loss": mean_of(-np.log(np.maximum(chances[is_own], np.finfo(float).eps)), tested),
        }

    def score(self, tested: Tested[Floats]) -> float:
        return self.measures(tested)["brier"].value

    def tuning_loss(self, outcome: Floats, w: Floats, predicted: Floats) -> float:
        return float(w @ (outcome != predicted))

    def statistics(self, outcome: Floats, w: Floats, fitted: Floats) -> dict[str, float]:
        return {"training_error": float(np.average(outcome != fitted, weights=w))}

    def shown(self, measure: float) -> str:
        return f"{measure:.3f}"

    def validation_notes(self, tested: Mapping[str, Tested[Floats]]) -> list[str]:
        return ["The Brier score is summed over the classes, so it runs from 0 to 2."]
