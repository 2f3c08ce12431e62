"""Right-censored times, under proportional hazards. A prediction is a log relative hazard."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints
from sparseiso.core.errors import InputError
from sparseiso.families.base import Facts, Family, Words
from sparseiso.measures.measure import Measure
from sparseiso.measures.ranking import discordant_pairs
from sparseiso.measures.tested import Tested


@dataclass(frozen=True)
class Times:
    time: Floats
    event: Bools

    def __getitem__(self, rows: Any) -> "Times":
        return Times(self.time[rows], self.event[rows])


@dataclass(frozen=True)
class Cox(Family[Times]):
    name = "cox"
    words = Words(
        error="share of discordant pairs",
        score="discordance",
        interval="Wilson",
        prediction="prediction",
        linear="Cox",
        plain_model="Cox",
        slope_notes=("Slopes are log hazard ratios. The intercept only centres the score on the training rows.",),
    )

    def outcome(self, columns: Sequence[Floats], labels: Sequence[Any]) -> Times:
        time, event = columns
        if (negative := time < 0).any():
            row = int(negative.argmax())
            raise InputError(
                f"{self.response} has the negative time {time[row]:g} at row {labels[row]}. Times must be 0 or more."
            )
        return Times(np.where(np.isnan(event), np.nan, time), event > 0)

    def columns(self, outcome: Times) -> list[Floats]:
        return [outcome.time, outcome.event.astype(float)]

    def check(self, outcome: Times) -> None:
        if not outcome.event.any():
            raise InputError(
                f"{self.response} has no events: every time is censored. Check that 1 or True marks an event."
            )

    def numbers(self, outcome: Times) -> Floats:
        raise InputError("A risk score has no residuals: it is not on the scale of the times. Use cross_validate.")

    def times(self, outcome: Times, purpose: str) -> tuple[Floats, Bools]:
        return outcome.time, outcome.event

    def strata(self, outcome: Times) -> Ints:
        return outcome.event.astype(int)

    def facts(self, outcome: Times) -> Facts:
        return (("No. Events", int(outcome.event.sum())),)

    def axis_label(self) -> str:
        return "risk score"

    def error(self, tested: Tested[Times]) -> Measure:
        """Pairs are compared within a fold, since the folds' risk scores are not on one scale."""
        wrong, pairs = np.zeros((2, len(tested.w)))
        for fold in np.unique(tested.fold):
            part = tested.fold == fold
            wrong[part], pairs[part] = _pairs(tested.outcome[part], tested.w[part], tested.predicted[part])
        if not pairs.any():
            advice = "Check how the events are coded." if tested.is_outside else "Use fewer folds."
            raise InputError(
                f"No two tested rows can be compared: concordance needs an event and a later time. {advice}"
            )
        share = float(wrong.sum() / pairs.sum())
        influence = 2 * (wrong - share * pairs) / pairs.sum()  # each pair is counted at both of its rows
        n_events = len(np.unique(tested.row[tested.outcome.event]))
        return Measure(share, influence, 4.0 * n_events, is_share=True)

    def measures(self, tested: Tested[Times]) -> dict[str, Measure]:
        error = self.error(tested)
        return {"error": error, "concordance": error.complement()}

    def score(self, tested: Tested[Times]) -> float:
        return self.error(tested).value

    def tuning_loss(self, outcome: Times, w: Floats, predicted: Floats) -> float:
        return float(_pairs(outcome, w, predicted)[0].sum())

    def statistics(self, outcome: Times, w: Floats, fitted: Floats) -> dict[str, float]:
        wrong, pairs = _pairs(outcome, w, fitted)
        return {"concordance": float(1 - wrong.sum() / pairs.sum())} if pairs.any() else {}


def _pairs(outcome: Times, w: Floats, risk: Floats) -> tuple[Floats, Floats]:
    return discordant_pairs(risk, outcome.time, outcome.event, w)
