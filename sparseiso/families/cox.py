"""Right-censored times, under proportional hazards. A prediction is a log relative hazard."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints
from sparseiso.core.errors import InputError, SparseIsoWarning, warn
from sparseiso.families.base import Facts, Family, Words
from sparseiso.families.likelihood import Likelihood
from sparseiso.families.partial_likelihood import Baseline, PartialLikelihood
from sparseiso.measures.measure import Measure
from sparseiso.measures.ranking import discordant_pairs
from sparseiso.measures.tested import Forecast, Tested


@dataclass(frozen=True)
class Times:
    time: Floats
    event: Bools
    stratum: Ints

    def __getitem__(self, rows: Any) -> "Times":
        return Times(self.time[rows], self.event[rows], self.stratum[rows])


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
        fit_notes=(
            "The model is Cox's, with Efron's ties. predict() gives the log relative hazard, in which a direction and "
            "an "
            "effect are stated; predict_survival() gives survival curves. 'loss if dropped' is minus twice the log "
            "partial likelihood.",
        ),
    )

    def outcome(self, columns: Sequence[Floats], labels: Sequence[Any]) -> Times:
        time, event = columns
        if (negative := time < 0).any():
            row = int(negative.argmax())
            raise InputError(
                f"{self.response} has the negative time {time[row]:g} at row {labels[row]}. Times must be 0 or more."
            )
        return Times(np.where(np.isnan(event), np.nan, time), event > 0, np.zeros(len(time), int))

    def columns(self, outcome: Times) -> list[Floats]:
        return [outcome.time, outcome.event.astype(float)]

    def check(self, outcome: Times) -> None:
        if not outcome.event.any():
            raise InputError(
                f"{self.response} has no events: every time is censored. Check that 1 or True marks an event."
            )

    def numbers(self, outcome: Times) -> Floats:
        raise InputError("A risk score has no residuals: it is not on the scale of the times. Use cross_validate.")

    def severity(self, outcome: Times, w: Floats) -> Floats:
        """The martingale residuals."""
        return self.likelihood(outcome, w).working(np.zeros(len(w)), np.empty(0)).score / w

    def times(self, outcome: Times, purpose: str) -> tuple[Floats, Bools]:
        return outcome.time, outcome.event

    def strata(self, outcome: Times) -> Ints:
        return outcome.event.astype(int)

    def facts(self, outcome: Times) -> Facts:
        return (("No. Events", int(outcome.event.sum())),)

    def axis_label(self) -> str:
        return "risk score"

    def likelihood(self, outcome: Times, w: Floats) -> Likelihood:
        return PartialLikelihood(outcome.time, outcome.event, outcome.stratum, w)

    def forecast(self, link: Floats, own: Floats) -> Forecast:
        return Forecast(link)

    def stratified(self, outcome: Times, stratum: Ints) -> Times:
        return replace(outcome, stratum=stratum)

    def survival(self, link: Floats, baseline: Baseline | None, stratum: Ints, times: Floats) -> Floats:
        if baseline is None:
            raise InputError(
                "A pre-conditioned fit gives a risk score, but no survival curves. Leave precondition out."
            )
        follow_up = np.r_[baseline.follow_up, np.nan][np.minimum(stratum, len(baseline.follow_up))]
        if np.isnan(follow_up).any():
            raise InputError("newdata has a combination of the strata() that no training row had, so it has no curve.")
        if len(link) and times.max() > follow_up.min():
            warn(
                f"The time {times.max():g} is past the last follow-up in training, {follow_up.min():g}. The curve is "
                "carried on flat, which overstates survival.",
                SparseIsoWarning,
            )
        return baseline.survival(link, stratum, times)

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
    """Rows are compared within a stratum, since each has a baseline of its own."""
    wrong, pairs = np.zeros((2, len(w)))
    order = np.argsort(outcome.stratum, kind="stable")
    for rows in np.split(order, 1 + np.flatnonzero(np.diff(outcome.stratum[order]))):
        wrong[rows], pairs[rows] = discordant_pairs(risk[rows], outcome.time[rows], outcome.event[rows], w[rows])
    return wrong, pairs
