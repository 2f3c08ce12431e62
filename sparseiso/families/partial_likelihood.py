"""Cox's partial likelihood with Efron's ties, in time and memory that are linear in the rows.

Rows are sorted by stratum and then from the latest time down, so each risk set is a running sum. Where m events tie,
Efron takes m terms. The j-th term's risk set is the survivors' risk S, and j / m of the risk D of those who die. That
is (D / m) (a + j) with a = m S / D. So all that a tie needs are the sums over j of log(a + j), 1 / (a + j) and
1 / (a + j)^2, and those have series whose cost does not grow with m.

With weights there is a term for each tied row, and each term has their mean weight, as in R's coxph. Breslow's
approximation is the case of one term a tie.
"""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints
from sparseiso.core.chunks import CHUNK_ROWS, Matrix, gram, rows_of, whole
from sparseiso.core.native.jit import kernel
from sparseiso.families.likelihood import Course, Drift, Expansion, Proportional, Working
from sparseiso.families.risk_sets import after_competing, before_entry, running

_LEAST_RISK = -300.0  # a log risk, relative to the stratum's greatest. Its exponential can still be squared
_SERIES_FROM = 32.0  # from this a + j on, the terms that the series leave out are below rounding


@dataclass(frozen=True)
class BaselineHazard:
    """The cumulative hazard at a link of 0. Each field has an entry a stratum."""

    times: tuple[Floats, ...]  # of the events
    log_hazards: tuple[Floats, ...]
    follow_up: tuple[float, ...]  # the last time at which a row was seen; NaN for a stratum with no rows

    @property
    def seen(self) -> Ints:
        """The strata that had rows."""
        return np.flatnonzero(~np.isnan(self.follow_up))

    def log_hazards_at(self, times: Floats) -> Floats:
        """(strata, times)."""
        steps = zip(self.times, self.log_hazards)
        return np.array([np.r_[-np.inf, logs][np.searchsorted(own, times, "right")] for own, logs in steps])

    def time_of(self, hazard: Floats, start: Floats, stratum: Ints) -> Floats:
        """When each row has gathered this much hazard since its start; infinite if it never does."""
        found = np.full(len(hazard), np.inf)
        for k in np.unique(stratum):
            own, times, gathered = stratum == k, self.times[k], np.exp(self.log_hazards[k])
            before = np.r_[0, gathered][np.searchsorted(times, start[own], "right")]
            found[own] = np.r_[times, np.inf][np.searchsorted(gathered, before + hazard[own], "right")]
        return found

    def survival(self, link: Floats, stratum: Ints, times: Floats) -> Floats:
        """The chance of outliving each time, (rows, times). A stratum that had no rows gets the others' mean hazard."""
        with np.errstate(over="ignore", divide="ignore"):
            table = self.log_hazards_at(times)
            seen = ~np.isnan(self.follow_up)
            pooled = np.logaddexp.reduce(table[seen]) - np.log(seen.sum())
            table = np.vstack([np.where(seen[:, None], table, pooled), pooled])
            return np.exp(-np.exp(link[:, None] + table[np.minimum(stratum, len(table) - 1)]))


class _RiskSets(NamedTuple):
    """At one fit. All but `risk` have an entry for each tie that has events; a mean is over Efron's terms."""

    risk: Floats  # of each sorted row, with its weight
    surviving: Floats  # S
    dying: Floats  # D
    hazard: Floats  # the tie's weight of events, times the mean of 1 / risk set
    tilted_hazard: Floats  # the same, with each term times the survivors' share of its risk set
    share: Floats  # the mean of that share
    share_squared: Floats  # and of its square


class PartialLikelihood(Proportional):
    assumption = "proportional hazards"
    has_usual_test = True
    noise = 1.6  # the variance of the log of an exponential time

    def __init__(
        self,
        time: Floats,
        event: Bools,
        stratum: Ints,
        w: Floats,
        breslow: bool = False,
        entry: Floats | None = None,
        competing: Bools | None = None,
    ) -> None:
        """A row is at risk after its `entry`. The `competing` rows ended in another cause; see `risk_sets.py`."""
        self.w = w
        self.start = np.empty(0)
        self._order = np.lexsort((-time, stratum))
        self._time = time[self._order]
        self._stratum = stratum[self._order]
        self._event = event[self._order]
        self._w = w[self._order].astype(np.float64)
        self._event_weight = w * event
        opens_stratum = np.diff(self._stratum, prepend=-1) != 0
        opens_tie = opens_stratum | (np.diff(self._time, prepend=np.inf) != 0)
        self._stratum_starts = np.flatnonzero(opens_stratum)
        self._stratum_of_row = np.cumsum(opens_stratum) - 1
        # A tie is a run of rows with one stratum and one time.
        self._tie_starts = np.flatnonzero(opens_tie)
        self._tie_of_row = np.cumsum(opens_tie) - 1
        self._runs = [
            slice(*ends) for ends in pairwise([*self._tie_of_row[self._stratum_starts], len(self._tie_starts)])
        ]
        deaths = self._by_tie(self._w * self._event)
        self._has_event = deaths > 0
        self._deaths = deaths[self._has_event]
        counts = self._by_tie(self._event.astype(np.float64))
        self._n_terms = np.ones(len(self._deaths)) if breslow else counts[self._has_event]
        self._tied = np.flatnonzero(self._n_terms > 1)
        ends = np.r_[self._tie_starts[1:], len(w)]
        self._ties = np.column_stack([ends, self._has_event, opens_stratum[self._tie_starts]]).astype(np.int64)
        self._entry = None if entry is None else entry[self._order]
        self._competing = None if competing is None else competing[self._order]
        self._amendments = []
        if self._entry is not None:
            self._amendments.append(
                before_entry(self._entry, self._time, self._stratum_of_row, self._tie_starts, self._runs)
            )
        if self._competing is not None:
            self._amendments.append(
                after_competing(self._competing, self._event, self._w, self._tie_of_row, self._runs)
            )

    @property
    def quickest_order(self) -> Ints:
        return self._order

    def _by_tie(self, values: np.ndarray) -> np.ndarray:
        return values if len(self._tie_starts) == len(values) else np.add.reduceat(values, self._tie_starts)

    def _at_every_tie(self, values: Floats) -> Floats:
        """From the ties that have events, with 0 at the others."""
        spread = np.zeros((len(self._has_event), *values.shape[1:]))
        spread[self._has_event] = values
        return spread

    def _relative(self, links: Floats) -> Floats:
        """The sorted links, less their stratum's greatest. The rows are the last axis."""
        links = links.take(self._order, axis=-1)
        greatest = np.maximum.reduceat(links, self._stratum_starts, axis=-1)
        links -= greatest if len(self._runs) == 1 else greatest[..., self._stratum_of_row]
        return np.maximum(links, _LEAST_RISK, out=links)

    def _sums(self, values: Floats, factor: Floats) -> tuple[Floats, Floats]:
        """For each tie with events, `factor` times `values` (rows, k), summed over its survivors and its deaths."""
        surviving, dying = np.zeros((2, len(self._deaths), values.shape[1]))
        scratch = np.empty(values.shape[1])
        _sum_by_tie(np.ascontiguousarray(values), factor, self._event, self._ties, scratch, surviving, dying)
        for amendment in self._amendments:
            surviving += amendment.by_tie(factor[:, None] * values)[self._has_event]
        return surviving, dying

    def _risk_sums(self, risks: Floats, factor: Floats) -> tuple[Floats, Floats]:
        """Taking out the rows that have not yet entered can leave less than nothing, by rounding."""
        surviving, dying = self._sums(risks, factor)
        return np.maximum(surviving, 0, out=surviving), dying

    def _efron_sums(self, surviving: Floats, dying: Floats) -> Floats:
        """The three sums of `_series`, for the ties of several terms: (3, those ties, fits)."""
        m = self._n_terms[self._tied]
        sums = np.empty((3, len(m), surviving.shape[1]))
        if len(m):
            _sum_over_terms(m[:, None] * (surviving[self._tied] / dying[self._tied]), m, sums)
        return sums

    def values(self, links: Floats, own: Floats) -> Floats:
        relative = self._relative(links)
        surviving, dying = self._risk_sums(np.exp(relative).T, self._w)
        spared = (self._deaths / self._n_terms)[self._tied] @ self._efron_sums(surviving, dying)[0]
        return relative @ (self._w * self._event) - self._deaths @ np.log(surviving + dying) - spared

    def _risk_sets(self, link: Floats) -> _RiskSets:
        risk = self._w * np.exp(self._relative(link))
        sums = self._risk_sums(np.ones((len(risk), 1)), risk)
        surviving, dying = sums[0][:, 0], sums[1][:, 0]
        m = self._n_terms
        a = m * (surviving / dying)
        inverses = 1 / (a + 1)
        squares = inverses**2
        inverses[self._tied], squares[self._tied] = self._efron_sums(*sums)[1:, :, 0]
        rate = self._deaths / dying
        tilted = a * squares
        return _RiskSets(risk, surviving, dying, rate * inverses, rate * tilted, a * inverses / m, a * tilted / m)

    def _while_at_risk(self, if_surviving: Floats, if_dying: Floats) -> Floats:
        """For each sorted row, the sum over the ties at which it is at risk. Both are (ties with events, k)."""
        whole = self._at_every_tie(if_surviving)
        spared = self._at_every_tie(if_surviving - if_dying)
        sums = running(whole, self._runs, from_earliest=True)[self._tie_of_row]
        sums -= self._event[:, None] * spared[self._tie_of_row]
        for amendment in self._amendments:
            sums += amendment.by_row(whole)
        return sums

    def _expected(self, sets: _RiskSets) -> Floats:
        """Each sorted row's expected weight of events."""
        if_dying = self._deaths / sets.dying * (1 - sets.share)
        return sets.risk * self._while_at_risk(sets.hazard[:, None], if_dying[:, None])[:, 0]

    def _means(self, rows: Floats, sets: _RiskSets) -> tuple[Floats, Floats]:
        """At each tie, the mean of `rows` by risk among the dying, and how far the survivors' mean is above it.

        A term's mean is the first, plus the second times the survivors' share of its risk set.
        """
        surviving, dying = self._sums(rows, sets.risk)
        dying /= sets.dying[:, None]
        return dying, surviving / np.where(sets.surviving > 0, sets.surviving, 1)[:, None] - dying

    def _unsorted(self, values: Floats) -> Floats:
        restored = np.empty_like(values)
        restored[self._order] = values
        return restored

    def working(self, link: Floats, own: Floats) -> Working:
        """The score is the martingale residual. A row's own curvature depends on its time, so all get the mean."""
        score = self._event_weight - self._unsorted(self._expected(self._risk_sets(link)))
        return Working(score, self.w * self._event_weight.sum() / self.w.sum())

    def expand(self, design: Matrix, link: Floats, own: Floats) -> Expansion:
        sets = self._risk_sets(link)
        expected = self._expected(sets)
        score = self._event_weight[self._order] - expected
        per_survivor = 1 / np.where(sets.surviving > 0, sets.surviving, 1)[:, None]
        per_death = 1 / sets.dying[:, None]
        root, share = np.sqrt(self._deaths)[:, None], sets.share[:, None]
        of_surviving, of_dying = root * share * per_survivor, root * (1 - share) * per_death
        gradient, information = np.zeros(design.shape[1]), np.zeros((design.shape[1], design.shape[1]))
        for rows, ties, chunk, surviving, dying in self._sums_in_chunks(design, sets.risk):
            if len(self._tied):  # the terms of one tie have different means
                here = np.flatnonzero(self._n_terms[ties] > 1)
                at = here + (ties.start or 0)
                spread = self._deaths[at] * np.maximum(sets.share_squared[at] - sets.share[at] ** 2, 0)
                information -= gram(surviving[here] * per_survivor[at] - dying[here] * per_death[at], spread)
            surviving *= of_surviving[ties]
            dying *= of_dying[ties]
            means = np.add(surviving, dying, out=surviving)
            gradient += score[rows] @ chunk
            information += gram(chunk, np.maximum(expected[rows], 0)) - means.T @ means
        return Expansion(gradient, information)

    @cached_property
    def _chunks(self) -> list[tuple[slice, slice, Ints]]:
        """For each: its sorted rows, its ties with events, and its part of `_ties`."""
        n_before, chunks = np.r_[0, np.cumsum(self._has_event)], []
        for first, last in pairwise(np.unique(np.r_[self._tie_of_row[::CHUNK_ROWS], len(self._ties)])):
            span = slice(self._tie_starts[first], self._ties[last - 1, 0])
            chunks.append((span, slice(*n_before[[first, last]]), self._ties[first:last] - [span.start, 0, 0]))
        return chunks

    def _sums_in_chunks(self, design: Matrix, risk: Floats) -> Iterator[tuple[slice, slice, Floats, Floats, Floats]]:
        """For each chunk of whole ties: its sorted rows, its ties with events, the design there, and the `_sums`."""
        if self._amendments:  # their running sums go the other way
            rows = whole(design)[self._order]
            yield slice(None), slice(None), rows, *self._sums(rows, risk)
            return
        at_risk = np.empty(design.shape[1])
        for span, ties, own in self._chunks:
            chunk = np.ascontiguousarray(rows_of(design, self._order[span]))
            surviving, dying = np.zeros((2, ties.stop - ties.start, len(at_risk)))
            _sum_by_tie(chunk, risk[span], self._event[span], own, at_risk, surviving, dying)
            yield span, ties, chunk, surviving, dying

    def row_scores(self, design: Floats, link: Floats, own: Floats) -> Floats:
        sets = self._risk_sets(link)
        rows = design[self._order]
        dying, apart = self._means(rows, sets)
        share = sets.share[:, None]
        means = self._at_every_tie(dying + share * apart)
        observed = self._event_weight[self._order, None] * (rows - means[self._tie_of_row])
        if_surviving = sets.hazard[:, None] * dying + sets.tilted_hazard[:, None] * apart
        if_dying = (1 - share) * dying + (share - sets.share_squared[:, None]) * apart
        centres = self._while_at_risk(if_surviving, (self._deaths / sets.dying)[:, None] * if_dying)
        return self._unsorted(observed - self._expected(sets)[:, None] * rows + sets.risk[:, None] * centres)

    @property
    def telling(self) -> Bools:
        return self._event_weight > 0

    @property
    def _event_times(self) -> Floats:
        """Of the ties that have events."""
        return self._time[self._tie_starts[self._has_event]]

    def _share_before(self) -> Floats:
        """For each tie with events, 1 less Kaplan and Meier's curve just before it.

        As in R's cox.zph, the curve is of all the strata together, and ignores the weights.
        """
        n = len(self.w)
        pooled = PartialLikelihood(
            self._time, self._event, np.zeros(n, int), np.ones(n), entry=self._entry, competing=self._competing
        )
        sets = pooled._risk_sets(np.zeros(n))
        survival = np.r_[1, np.cumprod((sets.surviving / (sets.surviving + sets.dying))[::-1])]
        return 1 - survival[np.searchsorted(pooled._event_times[::-1], self._event_times)]

    def _stressed(self, factor: Floats) -> Self:
        """With each tie's term of the log-likelihood times a `factor` of 0 or more. The risk sets stay as they are."""
        stressed = copy.copy(self)
        stressed._deaths = self._deaths * factor
        stressed._event_weight = self._event_weight * self._unsorted(self._at_every_tie(factor)[self._tie_of_row])
        return stressed

    def drift(self, design: Floats, drifting: Floats, link: Floats, own: Floats) -> Drift:
        """Grambsch and Therneau's. A function of time is constant in a risk set, so it only scales that set's terms."""
        share, k = self._share_before(), design.shape[1]
        once = self._stressed(share)
        plain = self.expand(design, link, own)
        gradient, mixed = once.expand(np.column_stack([design, drifting]), link, own)
        twice = self._stressed(share**2).expand(drifting, link, own).information
        return Drift(
            np.r_[plain.gradient, gradient[k:]],
            np.block([[plain.information, mixed[:k, k:]], [mixed[k:, :k], twice]]),
            np.column_stack([self.row_scores(design, link, own), once.row_scores(drifting, link, own)]),
        )

    def course(self, drifting: Floats, link: Floats, own: Floats) -> Course:
        """Schoenfeld's residuals, each over its column's mean variance in a risk set."""
        sets = self._risk_sets(link)
        rows = drifting[self._order]
        dying, apart = self._means(rows, sets)
        tie = (np.cumsum(self._has_event) - 1)[self._tie_of_row[self._event]]
        residuals = rows[self._event] - (dying + sets.share[:, None] * apart)[tie]
        variances = np.diag(self.expand(drifting, link, own).information) / self._deaths.sum()
        change = residuals / np.where(variances > 0, variances, np.inf)
        return Course(self._event_times[tie], self._share_before()[tie], self._w[self._event], change)

    def baseline(self, link: Floats) -> BaselineHazard:
        """Efron's, to go with the coefficients, as in R's survfit. Without ties it is Breslow's."""
        hazard = running(self._at_every_tie(self._risk_sets(link).hazard), self._runs, from_earliest=True)
        greatest = np.maximum.reduceat(link[self._order], self._stratum_starts)
        count = int(self._stratum[-1]) + 1
        times: list[Floats] = [np.empty(0)] * count
        log_hazards: list[Floats] = [np.empty(0)] * count
        follow_up = [np.nan] * count
        for run, first_row, shift in zip(self._runs, self._stratum_starts, greatest):
            stratum = self._stratum[first_row]
            has_event = self._has_event[run]
            times[stratum] = self._time[self._tie_starts[run]][has_event][::-1].copy()
            log_hazards[stratum] = np.log(hazard[run][has_event][::-1]) - shift
            follow_up[stratum] = float(self._time[first_row])
        return BaselineHazard(tuple(times), tuple(log_hazards), tuple(follow_up))


@kernel
def _sum_by_tie(
    values: Floats, factor: Floats, event: Bools, ties: Ints, at_risk: Floats, surviving: Floats, dying: Floats
) -> None:
    """ties: (ties, 3), for each the row after its last, whether it has events, and whether it opens a stratum.

    `at_risk` carries the sums on from one call to the next, and `dying` comes as zeros.
    """
    row = place = 0
    for tie in range(len(ties)):
        if ties[tie, 2]:
            for k in range(len(at_risk)):
                at_risk[k] = 0.0
        while row < ties[tie, 0]:
            if event[row] and ties[tie, 1]:
                for k in range(len(at_risk)):
                    dying[place, k] += factor[row] * values[row, k]
            else:
                for k in range(len(at_risk)):
                    at_risk[k] += factor[row] * values[row, k]
            row += 1
        if ties[tie, 1]:
            for k in range(len(at_risk)):
                surviving[place, k] = at_risk[k]
                at_risk[k] += dying[place, k]
            place += 1


@kernel
def _sum_over_terms(a: Floats, m: Floats, sums: Floats) -> None:
    """a: (ties, fits); m: (ties,); sums: (3, ties, fits)."""
    for tie in range(a.shape[0]):
        for fit in range(a.shape[1]):
            sums[0, tie, fit], sums[1, tie, fit], sums[2, tie, fit] = _series(a[tie, fit], m[tie])


@kernel
def _series(a: float, m: float) -> tuple[float, float, float]:
    """Over x = a + 1, ..., a + m, the sums of log(x / (a + m)), 1 / x and 1 / x^2.

    These are differences of the log-gamma function and its derivatives, which would lose every digit where a is far
    above m. So small x are added one by one, and the rest by Euler and Maclaurin's formula.
    """
    high = a + m
    logs = inverses = squares = j = 0.0
    while j < m and a + j < _SERIES_FROM:
        j += 1
        logs += math.log((a + j) / high)
        inverses += 1 / (a + j)
        squares += 1 / (a + j) ** 2
    if j < m:
        low = a + j
        growth = math.log1p((m - j) / low)
        upper, lower = _corrections(1 / high), _corrections(1 / low)
        logs += (low + 0.5) * growth - (m - j) + upper[0] - lower[0]
        inverses += growth + upper[1] - lower[1]
        squares += (m - j) / low / high + upper[2] - lower[2]
    return logs, inverses, squares


@kernel
def _corrections(u: float) -> tuple[float, float, float]:
    """Euler and Maclaurin's terms for those three sums, at an end x = 1 / u. The constants are from Bernoulli's."""
    v = u * u
    return (
        u * (1 / 12 - v * (1 / 360 - v * (1 / 1260 - v / 1680))),
        u / 2 - v * (1 / 12 - v * (1 / 120 - v * (1 / 252 - v / 240))),
        v / 2 - u * v * (1 / 6 - v * (1 / 30 - v * (1 / 42 - v / 30))),
    )
