"""Ordered levels, under proportional odds: P(level <= k) is the logistic of a k-th threshold less the link.

The outcome is the level's number, from 1, and a prediction is its expectation.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints, logistic, softplus
from sparseiso.core.chunks import Matrix, gram, in_chunks
from sparseiso.families.abilities import Intervals, Labelled, Numeric
from sparseiso.families.base import Facts, LinkFunction, Noise, Words
from sparseiso.families.binomial import SUREST
from sparseiso.families.likelihood import Course, Drift, Expansion, Likelihood, Proportional, Working
from sparseiso.families.measures.measure import Measure, mean_of
from sparseiso.families.measures.tested import Forecast, Tested

MAX_LEVELS = 50
_UNSEEN_WEIGHT = 0.5  # the rows that a level is given in a fold that has none of it


@dataclass(frozen=True)
class Ordinal(Numeric, Labelled, Intervals):
    labels: tuple[Any, ...]  # lowest first

    name = "ordinal"
    link_function = LinkFunction("cumulative logit", "log odds", SUREST)
    has_intercept = False
    words = Words(
        error="ranked probability score",
        score="ranked probability score",
        interval="Student",
        prediction="expected level",
        linear="proportional odds",
        effect="odds ratio",
        fit_notes=(
            "The odds are those of a higher level, and proportional. predict() gives the expected level, counting from "
            "1, and predict_proba() each level's probability.",
        ),
    )

    is_whole = True

    @property
    def interval_range(self) -> tuple[float, float]:
        return 1.0, float(len(self.labels))

    def outcome(self, columns: Sequence[Floats], labels: Sequence[Any]) -> Floats:
        return columns[0] + 1

    def strata(self, outcome: Floats) -> Ints:
        return outcome.astype(int) - 1

    def counts(self, outcome: Floats) -> dict[str, Any]:
        return {"empty_levels": tuple(np.setdiff1d(np.arange(len(self.labels)), self.strata(outcome)).tolist())}

    def facts(self, counts: Mapping[str, Any]) -> Facts:
        shown = [*self.labels[:2], "...", self.labels[-1]] if len(self.labels) > 5 else self.labels
        facts = [("Levels", " < ".join(map(str, shown)))]
        if empty := [str(self.labels[k]) for k in counts["empty_levels"]]:
            facts.append(("Levels with no rows", ", ".join(empty[:3]) + ", ..." * (len(empty) > 3)))
        return tuple(facts)

    def axis_label(self) -> str:
        return f"expected level of {self.response}"

    def likelihood(self, outcome: Floats, w: Floats) -> Likelihood:
        return _CumulativeLogit(self.strata(outcome), w, len(self.labels))

    def forecast(self, link: Floats, own: Floats) -> Forecast:
        at_most = logistic(own - np.clip(link, own[0] - SUREST, own[-1] + SUREST)[:, None])
        chances = np.diff(at_most, prepend=0, append=1)
        return Forecast(len(self.labels) - at_most.sum(axis=1), chances=chances)

    def draw(self, truth: Forecast, noise: Noise[Floats]) -> Floats:
        return 1.0 + self.drawn_labels(truth, noise.chance)

    def probabilities(self, forecast: Forecast) -> Floats:
        return np.asarray(forecast.chances)

    def decided(self, forecast: Forecast, threshold: float) -> Ints:
        """The most probable level."""
        return self.probabilities(forecast).argmax(axis=1)

    def error(self, tested: Tested[Floats]) -> Measure:
        at_most = self.probabilities(tested.forecast).cumsum(axis=1)[:, :-1]
        observed = tested.outcome[:, None] <= np.arange(1, len(self.labels))
        return mean_of(((at_most - observed) ** 2).mean(axis=1), tested)

    def measures(self, tested: Tested[Floats]) -> dict[str, Measure]:
        own_chance = self.probabilities(tested.forecast)[np.arange(len(tested.w)), self.strata(tested.outcome)]
        return {
            "error": self.error(tested),
            "accuracy": mean_of(
                self.decided(tested.forecast, 0.5) == self.strata(tested.outcome), tested, is_share=True
            ),
            "mean_absolute_error": mean_of(np.abs(tested.outcome - tested.predicted), tested),
            "log_loss": mean_of(-np.log(np.maximum(own_chance, 1e-15)), tested),
        }

    def score(self, tested: Tested[Floats]) -> float:
        return self.error(tested).value

    def statistics(self, outcome: Floats, w: Floats, fitted: Floats) -> dict[str, float]:
        return {"mean_absolute_error": float(np.average(np.abs(outcome - fitted), weights=w))}


class _CumulativeLogit(Proportional):
    """Its own parameters are the thresholds. A level with no rows is lent half of one, at a link of 0."""

    assumption = "proportional odds"
    noise = 3.0
    absorbing = -1

    def __init__(self, level: Ints, w: Floats, n_levels: int) -> None:
        self.w = w
        unseen = np.setdiff1d(np.arange(n_levels), level)
        self._level = np.r_[level, unseen]
        self._w = np.r_[w, np.full(len(unseen), _UNSEEN_WEIGHT)]
        at_most = np.cumsum(np.bincount(self._level, self._w))[:-1] / self._w.sum()
        self.start = np.log(at_most / (1 - at_most))
        # For each row, which threshold is just above its level and which just below.
        self._above = np.eye(n_levels, n_levels - 1)[self._level]
        self._below = np.eye(n_levels, n_levels - 1, -1)[self._level]

    def _padded(self, values: Floats) -> Floats:
        lent = len(self._level) - len(values)
        return np.concatenate([values, np.zeros((lent, *values.shape[1:]))]) if lent else values

    def _ends(self, link: Floats, own: Floats) -> tuple[Floats, Floats, Floats]:
        """The upper and the lower threshold of each row's level, less its link; and the distance between them."""
        infinite = np.full((1, *own.shape[1:]), np.inf)
        thresholds = np.concatenate([-infinite, own, infinite])
        link = self._padded(link)
        width = np.diff(thresholds, axis=0)[self._level]
        return thresholds[self._level + 1] - link, thresholds[self._level] - link, width

    def values(self, links: Floats, own: Floats) -> Floats:
        upper, lower, width = self._ends(links.T, own.T)
        # logistic(upper) - logistic(lower), as a product, which loses no digits in the tails.
        return self._w @ (np.log(-np.expm1(-width)) - softplus(-upper) - softplus(lower))

    def _derivatives(self, link: Floats, own: Floats) -> tuple[Floats, Floats]:
        """Each row's first derivatives, and minus its second, in the three things that `_ends` gives: (3, rows)."""
        upper, lower, width = self._ends(link, own)
        beyond = logistic(-upper)
        short = logistic(lower)
        pull = np.exp(-width) / -np.expm1(-width)
        first = np.array([beyond, -short, pull])
        second = np.array([beyond * (1 - beyond), short * (1 - short), pull * (1 + pull)])
        return self._w * first, self._w * second

    def _directions(self, design: Floats) -> list[Floats]:
        """How those three things move with the thresholds and the coefficients."""
        design = self._padded(design)
        return [
            np.column_stack([self._above, -design]),
            np.column_stack([self._below, -design]),
            np.column_stack([self._above - self._below, np.zeros_like(design)]),
        ]

    def working(self, link: Floats, own: Floats) -> Working:
        first, second = self._derivatives(link, own)
        return Working(-(first[0] + first[1])[: len(link)], (second[0] + second[1])[: len(link)])

    def _expansion(self, directions: list[Floats], first: Floats, second: Floats) -> Expansion:
        gradient = np.sum([slope @ direction for slope, direction in zip(first, directions)], axis=0)
        information = np.sum([(direction.T * bend) @ direction for bend, direction in zip(second, directions)], axis=0)
        return Expansion(gradient, information)

    def _row_scores(self, directions: list[Floats], link: Floats, own: Floats) -> Floats:
        first = self._derivatives(link, own)[0]
        return np.sum([slope[:, None] * direction for slope, direction in zip(first, directions)], axis=0)[: len(link)]

    def expand(self, design: Matrix, link: Floats, own: Floats) -> Expansion:
        """The design moves both ends of a level alike, so its own block needs one product, and not three."""
        n_own, width = len(own), design.shape[1]
        derivatives = self._derivatives(link, own)
        first, second = (part[:, : len(link)] for part in derivatives)
        gradient, information = np.zeros(n_own + width), np.zeros((n_own + width, n_own + width))
        of_thresholds = self._expansion(self._directions(np.empty((len(link), 0))), *derivatives)
        gradient[:n_own], information[:n_own, :n_own] = of_thresholds
        mixed = second[0, :, None] * self._above[: len(link)] + second[1, :, None] * self._below[: len(link)]
        for rows, chunk in in_chunks(design):
            gradient[n_own:] -= (first[0, rows] + first[1, rows]) @ chunk
            information[:n_own, n_own:] -= mixed[rows].T @ chunk
            information[n_own:, n_own:] += gram(chunk, second[0, rows] + second[1, rows])
        information[n_own:, :n_own] = information[:n_own, n_own:].T
        return Expansion(gradient, information)

    def row_scores(self, design: Floats, link: Floats, own: Floats) -> Floats:
        return self._row_scores(self._directions(design), link, own)

    @property
    def telling(self) -> Bools:
        """Those outside the two commonest levels, since two levels have only one threshold."""
        level = self._level[: len(self.w)]
        return ~np.isin(level, np.argsort(-np.bincount(level), kind="stable")[:2])

    def _share_below(self) -> Floats:
        """For each threshold."""
        return np.cumsum(np.bincount(self._level[: len(self.w)], self.w, len(self.start) + 1))[:-1] / self.w.sum()

    def drift(self, design: Floats, drifting: Floats, link: Floats, own: Floats) -> Drift:
        """Peterson and Harrell's constrained partial proportional odds. A free effect at each threshold, as in the
        usual score test, would give false alarms wherever a level is rare.
        """
        share = self._share_below()
        upper, lower = self._above @ share, self._below @ share
        directions = [
            np.column_stack([direction, -moved[:, None] * self._padded(drifting)])
            for direction, moved in zip(self._directions(design), (upper, lower, upper - lower))
        ]
        expansion = self._expansion(directions, *self._derivatives(link, own))
        return Drift(*expansion, self._row_scores(directions, link, own))

    def course(self, drifting: Floats, link: Floats, own: Floats) -> Course:
        """From a logistic regression at each threshold that has rows on both sides."""
        level = self._level[: len(link)]
        cuts = np.unique(level)[:-1]
        change = np.empty((len(cuts), drifting.shape[1]))
        for step, cut in zip(change, cuts):
            above = logistic(link - own[cut])
            curvature = self.w * above * (1 - above) + 1e-300
            centred = drifting - curvature @ drifting / curvature.sum()
            step[:] = (self.w * ((level > cut) - above)) @ centred / (curvature @ centred**2 + 1e-300)
        return Course(cuts.astype(float), self._share_below()[cuts], np.ones(len(cuts)), change)
