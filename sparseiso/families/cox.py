"""Censored times under proportional hazards, with any delayed entry; and Fine and Gray's (1999) competing risks.

It is Cox's model, except that a row which ended in another cause stays in the risk sets. So the baseline gives the
cumulative incidence of the cause, which rises with the prediction at every time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sparseiso.core.arguments import number_between
from sparseiso.core.arrays import Bools, Floats, Ints
from sparseiso.core.errors import InputError, SparseIsoWarning, warn
from sparseiso.families.abilities import CompetingRisks, Risks, Survival
from sparseiso.families.base import Facts, Family, LinkFunction, Noise, Words
from sparseiso.families.likelihood import Likelihood
from sparseiso.families.measures.calibration import calibration_slope
from sparseiso.families.measures.censoring import aalen_johansen, among, known_at, rounding, still_followed, tied
from sparseiso.families.measures.measure import Information, Measure, mean_of, observed_expected
from sparseiso.families.measures.ranking import auc
from sparseiso.families.measures.tested import Forecast, Tested
from sparseiso.families.partial_likelihood import BaselineHazard
from sparseiso.families.times import Times

CENSORED, CAUSE = 0, 1  # the codes of a status. Any higher one is a competing event


@dataclass(frozen=True)
class Cox(Family[Times], Survival):
    has_entry: bool = field(default=False, kw_only=True)  # whether it is Surv(start, stop, event)

    name = "cox"
    link_function = LinkFunction("identity", "log relative hazard")
    has_intercept = False
    words = Words(
        error="share of discordant pairs",
        score="discordance",
        interval="Wilson",
        prediction="prediction",
        linear="Cox",
        effect="hazard ratio",
        fit_notes=("Ties are Efron's. predict() gives the log relative hazard, and predict_survival() the curves.",),
    )

    def outcome(self, columns: Sequence[Floats], labels: Sequence[Any]) -> Times:
        *ends, event = columns
        *starts, time = np.split(tied(np.concatenate(ends)), len(ends))
        if (negative := time < 0).any():
            row = int(negative.argmax())
            raise InputError(
                f"{self.response} has the negative time {time[row]:g} at row {labels[row]}. Times must be 0 or more. "
                "Correct that time; if it is a difference of dates, check their order."
            )
        entry = starts[0] if starts else None
        if entry is not None and (empty := entry >= time).any():
            row = int(empty.argmax())
            raise InputError(
                f"{self.response} starts at {entry[row]:g} and stops at {time[row]:g} at row {labels[row]} "
                f"({empty.sum():,} such of {len(time):,}). A row is at risk after its start and up to its stop, so the "
                "stop must be later. Correct those times or drop the rows. The start comes first."
            )
        missing = np.isnan(columns).any(axis=0)
        return Times(np.where(missing, np.nan, time), event > 0, np.zeros(len(time), int), entry)

    def columns(self, outcome: Times) -> list[Floats]:
        starts = [] if outcome.entry is None else [np.where(np.isnan(outcome.time), np.nan, outcome.entry)]
        return [*starts, outcome.time, outcome.event.astype(float)]

    def check(self, outcome: Times) -> None:
        if not outcome.event.any():
            raise InputError(
                f"{self.response} has no events: every time is censored. Check that 1 or True marks an event."
            )

    def severity(self, outcome: Times, w: Floats) -> Floats:
        """The martingale residuals."""
        return self.likelihood(outcome, w).working(np.zeros(len(w)), np.empty(0)).score / w

    def strata(self, outcome: Times) -> Ints:
        return outcome.event.astype(int)

    def n_events(self, outcome: Times) -> int:
        return int(outcome.event.sum())

    def counts(self, outcome: Times) -> dict[str, Any]:
        return {"events": self.n_events(outcome)}

    def facts(self, counts: Mapping[str, Any]) -> Facts:
        return (("No. Events", counts["events"]),)

    def axis_label(self) -> str:
        return "risk score"

    def subject(self) -> str:
        return f"the {self.risk_name} of the event"

    def likelihood(self, outcome: Times, w: Floats) -> Likelihood:
        return outcome.likelihood(w)

    def breslow_likelihood(self, outcome: Times, w: Floats) -> Likelihood:
        return outcome.likelihood(w, breslow=True)

    def forecast(self, link: Floats, own: Floats) -> Forecast:
        return Forecast(link)

    def draw(self, truth: Forecast, noise: Noise[Times]) -> Times:
        """An event time from the baseline hazard, and a length of follow-up from the real rows' censoring."""
        like, real = noise.like, noise.held_out.outcome
        start = np.zeros(len(like.time)) if like.entry is None else like.entry
        time = noise.baseline.time_of(-np.log(noise.chance) / np.exp(truth.value), start, like.stratum)
        lengths, followed_past = still_followed(real.time - (0 if real.entry is None else real.entry), real.ended)
        place = np.searchsorted(-followed_past[1:], -noise.generator.random(len(time)))
        end = start + lengths[np.minimum(place, len(lengths) - 1)]
        if real.competing is None:
            return Times(np.minimum(time, end), time <= end, like.stratum, like.entry)
        # A row that never has the event ends as a real one without it did, allowing for censoring.
        spared = known_at(real.time.max(), real.time, real.ended, np.ones(len(real.time)))[1] * ~real.event + 1e-300
        other = noise.generator.choice(np.where(real.competing, real.time, np.inf), len(time), p=spared / spared.sum())
        last = np.where(np.isinf(time), other, time)
        return Times(np.minimum(last, end), time <= end, like.stratum, competing=np.isinf(time) & (last <= end))

    def stratified(self, outcome: Times, stratum: Ints) -> Times:
        return replace(outcome, stratum=stratum)

    def event_free(self, link: Floats, baseline: BaselineHazard | None, stratum: Ints, times: Floats) -> Floats:
        if baseline is None:
            curves = "incidence" if isinstance(self, CompetingRisks) else "survival"
            raise InputError(
                f"A pre-conditioned fit gives a risk score, but no {curves} curves. Leave precondition out."
            )
        follow_up = _follow_up(baseline, stratum)
        if np.isnan(follow_up).any():
            raise InputError("newdata has a combination of the strata() that no training row had, so it has no curve.")
        for message in _past_follow_up(times.max(initial=0), follow_up):
            warn(message, SparseIsoWarning)
        return baseline.survival(link, stratum, times)

    def error(self, tested: Tested[Times]) -> Measure:
        """Pairs are compared within a fold, since the folds' risk scores are not on one scale."""
        wrong, pairs = np.zeros((2, len(tested.w)))
        for part in tested.by_fold:
            wrong[part], pairs[part] = tested.outcome[part].pairs(tested.predicted[part], tested.w[part])
        if not pairs.any():
            advice = "Check how the events are coded." if tested.is_outside else "Use fewer folds."
            raise InputError(
                f"No two tested rows can be compared: concordance needs an event and a later time. {advice}"
            )
        share = float(wrong.sum() / pairs.sum())
        influence = 2 * (wrong - share * pairs) / pairs.sum()  # each pair is counted at both of its rows
        n_events = len(np.unique(tested.row[tested.outcome.event]))
        information = (Information(pairs), Information(tested.w * tested.outcome.event))
        return Measure(share, influence, 4.0 * n_events, information, is_share=True)

    def measures(self, tested: Tested[Times]) -> dict[str, Measure]:
        error = self.error(tested)
        # Each fold has its own scale, and so its own baseline.
        by_fold = replace(tested.outcome, stratum=tested.outcome.stratum * (tested.fold.max() + 1) + tested.fold)
        slope = calibration_slope(self.likelihood(by_fold, tested.w), tested.predicted, tested.offset, tested)
        slope = replace(slope, information=(*slope.information, Information(tested.w * tested.outcome.event)))
        return {"error": error, "concordance": error.complement(), "calibration_slope": slope}

    def at_time(self, time: object) -> "CoxAtTime":
        if self.has_entry:
            raise InputError(
                f"time={time!r} does not suit {self.response}: its rows are not all followed from time 0, so they do "
                "not show the risk by a stated time. Leave time out, for the concordance and the calibration slope."
            )
        return CoxAtTime(self.response, number_between("time", time, 0))

    def score(self, tested: Tested[Times]) -> float:
        return self.error(tested).value

    def tuning_loss(self, outcome: Times, w: Floats, predicted: Floats) -> float:
        return float(outcome.pairs(predicted, w)[0].sum())

    def statistics(self, outcome: Times, w: Floats, fitted: Floats) -> dict[str, float]:
        wrong, pairs = outcome.pairs(fitted, w)
        return {"concordance": float(1 - wrong.sum() / pairs.sum())} if pairs.any() else {}

    def validation_notes(self, tested: Mapping[str, Tested[Times]]) -> list[str]:
        if not self.has_entry:
            return []
        notes = ["Each event is compared only with the rows that were at risk at its time."]
        if not any(part.is_grouped for part in tested.values()):
            notes.append("Each row is taken for a patient. If a patient has several, name the patient in groups=.")
        return notes


@dataclass(frozen=True)
class CoxAtTime(Cox, Risks):
    """For validation: a forecast also has the chance of the event by `horizon`."""

    horizon: float

    def with_chances(self, forecast: Forecast, baseline: BaselineHazard | None, stratum: Ints) -> Forecast:
        if baseline is None:
            return forecast
        horizon = np.array([self.horizon])
        # An event in training that is at the horizon but for rounding counts as by then.
        survival = baseline.survival(forecast.value, stratum, horizon + rounding(horizon))
        return replace(forecast, chances=1 - survival, follow_up=_follow_up(baseline, stratum))

    def extrapolation(self, tested: Mapping[str, Tested[Times]]) -> list[str]:
        found = [part.forecast.follow_up for part in tested.values() if part.forecast.follow_up is not None]
        follow_up = np.concatenate([np.empty(0), *found])
        messages = _past_follow_up(self.horizon, follow_up[~np.isnan(follow_up)])
        if np.isnan(follow_up).any():
            messages.append(
                "Some tested rows are of a stratum that had no follow-up in training. Their risk is from the mean "
                "hazard of the other strata."
            )
        return messages

    def measures(self, tested: Tested[Times]) -> dict[str, Measure]:
        outcome = tested.outcome
        is_case, w, risk = self.ranked_cases(tested)
        self.check(outcome)
        if not is_case.any() or not w[~is_case].any():
            raise InputError(
                f"time={self.horizon:g} needs tested rows with an event by then, and rows that are censored then or "
                f"followed past it. The first event is at {outcome.time[outcome.event].min():g} and the "
                f"last time is {outcome.time.max():g}."
            )
        found = super().measures(tested) | {"auc": auc(risk, w * is_case, w * ~is_case, tested)}
        if tested.forecast.chances is None:
            return found | dict.fromkeys(("brier", "observed_expected"), Measure.unknown(tested))
        ratio = observed_expected(is_case, risk, tested, w)
        return found | {"brier": mean_of((is_case - risk) ** 2, tested, w, most=1.0), "observed_expected": ratio}

    def event_label(self) -> str:
        return f"the event by time {self.horizon:g}"

    def ranked_cases(self, tested: Tested[Times]) -> tuple[Bools, Floats, Floats]:
        has_ended, factor = known_at(self.horizon, tested.outcome.time, tested.outcome.ended, tested.w)
        chances = tested.forecast.chances
        return (
            has_ended & tested.outcome.event,
            tested.w * factor,
            tested.predicted if chances is None else chances[:, 0],
        )

    def gives_risks(self, tested: Tested[Times]) -> bool:
        return tested.forecast.chances is not None

    def event_risk(self, tested: Tested[Times]) -> Floats:
        if tested.forecast.chances is None:
            raise InputError(
                "Calibration needs predicted risks, but this fit gives only a risk score: it has no baseline hazard. "
                "Use kaplan_meier, or sparse_isoreg without precondition."
            )
        return tested.forecast.chances[:, 0]

    def observed_share(self, tested: Tested[Times], rows: Bools) -> Measure:
        """Aalen and Johansen's estimate, which without competing events is one minus Kaplan and Meier's."""
        times, places = tested.outcome.distinct
        horizon = among(self.horizon, times)
        members = np.flatnonzero(rows)
        time, w = tested.outcome.time[members], tested.w[members]
        is_case = tested.outcome.event[members] & (time <= horizon)
        place = np.minimum(places[members], times.searchsorted(horizon, "right"))  # later times are all alike
        ended = tested.outcome.ended[members] & (time <= horizon)
        influence = np.zeros(len(rows))
        share, influence[members], survival = aalen_johansen(place, is_case, ended, w)
        if survival > 0 and time.max() < horizon:  # nobody was followed that long
            return Measure.unknown(tested)
        # With no events there is no variance to show what censoring cost, so only rows that were followed count.
        counted = rows if is_case.any() else rows & ((tested.outcome.time >= horizon) | tested.outcome.ended)
        weight = tested.w * counted
        return Measure(share, influence, tested.effective_rows(weight), (Information(weight),), is_share=True)

    def validation_notes(self, tested: Mapping[str, Tested[Times]]) -> list[str]:
        notes = super().validation_notes(tested)
        notes.append(
            f"AUC, the Brier score and observed / expected are for the event by time {self.horizon:g}. They allow for "
            "censoring by inverse weights, which takes it to be independent of the risk."
        )
        if scores := [str(name) for name, part in tested.items() if part.forecast.chances is None]:
            notes.append(f"Only a risk score, and so only an AUC, comes from {'; '.join(scores)}.")
        return notes


def _follow_up(baseline: BaselineHazard, stratum: Ints) -> Floats:
    """For each row, the last time seen in training in its stratum; NaN if that had no rows."""
    return np.r_[baseline.follow_up, np.nan][np.minimum(stratum, len(baseline.follow_up))]


def _past_follow_up(time: float, follow_up: Floats) -> list[str]:
    if not len(follow_up) or time <= follow_up.min() + rounding(follow_up):
        return []
    where = ", in the stratum or fold where that is shortest" if np.ptp(follow_up) else ""
    return [
        f"The time {time:g} is past the last follow-up in training, {follow_up.min():g}{where}. The curve is carried "
        "on flat, which understates the risk."
    ]


@dataclass(frozen=True)
class FineGray(Cox, CompetingRisks):
    name = "fine-gray"
    link_function = LinkFunction("identity", "log relative subdistribution hazard")
    words = replace(
        Cox.words,
        linear="Fine-Gray",
        effect="subdistribution hazard ratio",
        fit_notes=("Ties are Efron's. predict() gives a risk score; predict_incidence(), the cumulative incidence.",),
    )

    def outcome(self, columns: Sequence[Floats], labels: Sequence[Any]) -> Times:
        status = columns[1]
        return replace(super().outcome(columns, labels), event=status == CAUSE, competing=status > CAUSE)

    def columns(self, outcome: Times) -> list[Floats]:
        return [outcome.time, 2.0 * outcome.ended - outcome.event]

    def check(self, outcome: Times) -> None:
        if not outcome.event.any():
            raise InputError(f"{self.response} has no event of that cause: every row is censored, or ended in another.")

    def counts(self, outcome: Times) -> dict[str, Any]:
        return super().counts(outcome) | {"competing": int((outcome.ended & ~outcome.event).sum())}

    def facts(self, counts: Mapping[str, Any]) -> Facts:
        return (*super().facts(counts), ("No. Competing Events", counts["competing"]))

    def at_time(self, time: object) -> "FineGrayAtTime":
        return FineGrayAtTime(self.response, number_between("time", time, 0))

    def validation_notes(self, tested: Mapping[str, Tested[Times]]) -> list[str]:
        return ["A row with a competing event counts as never having the event, as in Wolbers' concordance."]


@dataclass(frozen=True)
class FineGrayAtTime(CoxAtTime, FineGray):
    """For validation: a forecast also has the cumulative incidence at `horizon`."""
