"""Two classes, fitted as the indicator of the positive one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints, is_positive, logistic, softplus
from sparseiso.families.abilities import Numeric, Risks, TwoClasses
from sparseiso.families.base import Facts, LinkFunction, Noise, Words
from sparseiso.families.gaussian import least_squares
from sparseiso.families.likelihood import Likelihood, MeanLikelihood
from sparseiso.families.measures.calibration import calibration_intercept, calibration_slope
from sparseiso.families.measures.measure import Measure, mean_of, observed_expected
from sparseiso.families.measures.ranking import auc, kolmogorov_smirnov
from sparseiso.families.measures.tested import Forecast, Tested

SUREST = 14.0  # log odds, of about a million to one: no study supports more
_NEAREST = float(np.finfo(float).eps)  # to 0 or 1, for the log loss, as in scikit-learn
_OF_PROBABILITIES = ("brier", "log_loss", "calibration_slope", "calibration_intercept", "observed_expected")


@dataclass(frozen=True)
class Binomial(Numeric, TwoClasses, Risks):
    labels: tuple[Any, ...]  # negative, positive
    units: tuple[float, float] = (0.0, 1.0)  # what fitted values of 0 and 1 are shown as

    name = "binomial"
    link_function = LinkFunction("logit", "log odds", SUREST)
    words = Words(
        error="share misclassified",
        score="Brier score",
        interval="Wilson",
        prediction="probability",
        linear="logistic",
        effect="odds ratio",
        deciding="brier",
    )
    losses = ("misclassification", "squared")

    def strata(self, outcome: Floats) -> Ints:
        return outcome.astype(int)

    def counts(self, outcome: Floats) -> dict[str, Any]:
        return {"positives": int(outcome.sum())}

    def facts(self, counts: Mapping[str, Any]) -> Facts:
        return (("Positive class", f"{self.labels[1]} ({counts['positives']} rows)"),)

    @property
    def stretch(self) -> float:
        return self.units[1] - self.units[0]

    def in_units(self, fitted: Any) -> Any:
        return self.units[0] + self.stretch * fitted

    def axis_label(self) -> str:
        return f"P({self.response} = {self.labels[1]})"

    def subject(self) -> str:
        return f"the probability that {self.response} is {self.labels[1]}"

    def likelihood(self, outcome: Floats, w: Floats) -> Likelihood:
        return _Logistic(outcome, w)

    def inverse_link(self, link: Floats) -> Floats:
        return logistic(link)

    def forecast(self, link: Floats, own: Floats) -> Forecast:
        return Forecast(logistic(np.clip(link + own[0], -SUREST, SUREST)))

    def draw(self, truth: Forecast, noise: Noise[Floats]) -> Floats:
        return 1.0 * (noise.chance > 1 - truth.value)

    def training_loss(self, outcome: Floats, w: Floats, link: Floats, own: Floats) -> float:
        return float(w @ (outcome - self.forecast(link, own).value) ** 2)

    def probabilities(self, forecast: Forecast) -> Floats:
        return np.column_stack([1 - forecast.value, forecast.value])

    def decided(self, forecast: Forecast, threshold: float) -> Ints:
        return is_positive(forecast.value, threshold).astype(int)

    def error(self, tested: Tested[Floats]) -> Measure:
        return mean_of(is_positive(tested.predicted, tested.threshold) != tested.outcome, tested, is_share=True)

    def measures(self, tested: Tested[Floats]) -> dict[str, Measure]:
        called = is_positive(tested.predicted, tested.threshold)
        cases = tested.w * tested.outcome
        controls = tested.w - cases
        margins = tested.forecast.margins
        return {
            "error": self.error(tested),
            "sensitivity": mean_of(called, tested, cases, is_share=True),
            "specificity": mean_of(~called, tested, controls, is_share=True),
            "auc": auc(*_ranked(tested.for_ranking)),
            "ks": kolmogorov_smirnov(*_ranked(tested.for_ranking)),
        } | (
            self._of_probabilities(tested)
            if margins is None
            else dict.fromkeys(_OF_PROBABILITIES, Measure.unknown(tested))
        )

    def _of_probabilities(self, tested: Tested[Floats]) -> dict[str, Measure]:
        chance = np.clip(tested.predicted, _NEAREST, 1 - _NEAREST)
        log_odds = np.log(chance) - np.log1p(-chance)
        likelihood = _Logistic(tested.outcome, tested.w)
        log_loss = mean_of(-likelihood.row_values(log_odds), tested)
        log_odds = np.clip(log_odds, -SUREST, SUREST)
        found = [
            mean_of((tested.outcome - tested.predicted) ** 2, tested, most=1.0),
            log_loss,
            calibration_slope(likelihood, log_odds, tested.offset, tested),
            calibration_intercept(likelihood, log_odds, tested),
            observed_expected(tested.outcome, tested.predicted, tested),
        ]
        return dict(zip(_OF_PROBABILITIES, found))

    def event_label(self) -> str:
        return f"{self.response} = {self.labels[1]}"

    def ranked_cases(self, tested: Tested[Floats]) -> tuple[Bools, Floats, Floats]:
        return tested.outcome > 0, tested.w, tested.predicted

    def gives_risks(self, tested: Tested[Floats]) -> bool:
        return tested.forecast.margins is None

    def event_risk(self, tested: Tested[Floats]) -> Floats:
        return tested.predicted

    def observed_share(self, tested: Tested[Floats], rows: Bools) -> Measure:
        return mean_of(tested.outcome, tested, tested.w * rows, is_share=True)

    def statistics(self, outcome: Floats, w: Floats, fitted: Floats) -> dict[str, float]:
        wrong = float(np.average(is_positive(fitted) != outcome, weights=w))
        return {"training_error": wrong} | least_squares(outcome, w, fitted, self.stretch)

    def shown(self, measure: float) -> str:
        return f"{measure:.3f}"

    def validation_notes(self, tested: Mapping[str, Tested[Floats]]) -> list[str]:
        notes = []
        first = next(iter(tested.values()))
        outcome = first.outcome
        if np.ptp(outcome) == 0:
            notes.append(f"Every tested row is of class {self.labels[int(outcome[0])]}. Check the labels.")
        elif first.joined is not None:
            notes.append(
                "AUC compares rows within a fold, and these folds mostly test one class. So for AUC alone they were "
                f"joined into {len(first.joined.by_fold)}, and the fits repeated."
            )
        elif not any(np.ptp(outcome[rows]) for rows in first.by_fold):
            notes.append("There is no AUC: it compares rows within a fold, and each tests one class. Use fewer folds.")
        for name, part in tested.items():
            if part.forecast.margins is None:
                continue
            if np.isnan(part.forecast.margins).any():
                notes.append(f"{name} gives only labels, so it has no AUC and no Brier score.")
            else:
                notes.append(
                    f"{name} gives no probabilities, so its AUC is from its margins and it has no Brier score."
                )
        if certain := [str(name) for name, part in tested.items() if _is_certain(part)]:
            notes.append(
                f"Probabilities of exactly 0 or 1 come from {'; '.join(certain)}. Where one is wrong it swamps the log "
                "loss and the calibration slope."
            )
        return [*notes, f"The positive class is {self.labels[1]}, called at a probability of {first.threshold:g}."]


def _ranked(tested: Tested[Floats]) -> tuple[Floats, Floats, Floats, Tested[Floats]]:
    cases = tested.w * tested.outcome
    margins = tested.forecast.margins
    return tested.predicted if margins is None else margins, cases, tested.w - cases, tested


def _is_certain(tested: Tested[Floats]) -> bool:
    return tested.forecast.margins is None and bool(np.isin(tested.predicted, (0, 1)).any())


class _Logistic(MeanLikelihood):
    noise = 3.0  # about the variance of the logistic distribution, pi^2 / 3

    def first_intercept(self) -> float:
        return float(np.log((self.w @ self.y + 0.5) / (self.w @ (1 - self.y) + 0.5)))

    def row_values(self, link: Floats) -> Floats:
        return self.y * link - softplus(link)

    def moments(self, link: Floats) -> tuple[Floats, Floats]:
        mean = logistic(link)
        return mean, mean * (1 - mean)
