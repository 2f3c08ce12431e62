"""Cox's partial likelihood with Efron's ties, in time and memory that are linear in the rows.

Rows are sorted by stratum and then from the latest time down, so each risk set is a running sum. Where m events tie,
Efron takes m terms, and leaves out of the k-th term's risk set k / m of the tied rows' own risk.

A whole-number weight acts as that many tied rows. With other weights there is a term for each tied row, and each term
has their mean weight, as in R's coxph.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints, sum_by
from sparseiso.families.likelihood import Expansion, Likelihood, Working
from sparseiso.native.jit import kernel

_MOST_EXTRA_TERMS = 1_000_000  # past this, whole-number weights are treated like any others
_LEAST_RISK = -300.0  # a log risk, relative to the stratum's greatest


@dataclass(frozen=True)
class Baseline:
    """Breslow's cumulative hazard at a link of 0. Each field has an entry a stratum."""

    times: tuple[Floats, ...]  # of the events
    log_hazards: tuple[Floats, ...]
    follow_up: tuple[float, ...]  # the last time at which a row was seen; NaN for a stratum with no rows

    def survival(self, link: Floats, stratum: Ints, times: Floats) -> Floats:
        """The chance of outliving each time, (rows, times). A stratum that had no rows gets the others' mean hazard."""
        with np.errstate(over="ignore", divide="ignore"):
            table = np.array(
                [
                    np.r_[-np.inf, logs][np.searchsorted(own, times, "right")]
                    for own, logs in zip(self.times, self.log_hazards)
                ]
            )
            seen = ~np.isnan(self.follow_up)
            pooled = np.logaddexp.reduce(table[seen]) - np.log(seen.sum())
            table = np.vstack([np.where(seen[:, None], table, pooled), pooled])
            return np.exp(-np.exp(link[:, None] + table[np.minimum(stratum, len(table) - 1)]))


class PartialLikelihood(Likelihood):
    noise = 1.6  # the variance of the log of an exponential time

    def __init__(self, time: Floats, event: Bools, stratum: Ints, w: Floats) -> None:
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
        self._deaths = self._by_tie(self._w * self._event)
        counts = self._by_tie(self._event.astype(int))
        if (w == w.round()).all() and self._deaths.sum() < counts.sum() + _MOST_EXTRA_TERMS:
            counts = self._deaths.round().astype(int)
        ends = np.r_[self._tie_starts[1:], len(w)]
        self._ties = np.column_stack([ends, counts, opens_stratum[self._tie_starts]]).astype(np.int64)
        self._tie_of_term = np.repeat(np.arange(len(counts)), counts)
        term_in_tie = np.arange(counts.sum()) - (np.cumsum(counts) - counts)[self._tie_of_term]
        self._left_out = term_in_tie / counts[self._tie_of_term]
        self._term_weight = self._deaths[self._tie_of_term] / counts[self._tie_of_term]

    def _by_tie(self, values: np.ndarray) -> np.ndarray:
        return values if len(self._tie_starts) == len(values) else np.add.reduceat(values, self._tie_starts)

    def _terms_by_tie(self, by_term: Floats) -> Floats:
        return sum_by(self._tie_of_term, by_term, len(self._tie_starts))

    def _from_earliest(self, by_tie: Floats) -> Floats:
        """Running sums within each stratum, from its earliest time."""
        return np.concatenate([np.cumsum(by_tie[run][::-1], axis=0)[::-1] for run in self._runs])

    def _relative(self, links: Floats) -> Floats:
        """The sorted links, less their stratum's greatest. The rows are the last axis."""
        links = links.take(self._order, axis=-1)
        greatest = np.maximum.reduceat(links, self._stratum_starts, axis=-1)
        links -= greatest if len(self._runs) == 1 else greatest[..., self._stratum_of_row]
        return np.maximum(links, _LEAST_RISK, out=links)

    def _by_term(self, values: Floats, factor: Floats) -> Floats:
        """For each of Efron's terms, the sum of `factor` times `values` (rows, k) over what it counts as at risk."""
        sums = np.empty((len(self._left_out), values.shape[1]))
        scratch = np.empty((2, values.shape[1]))
        _sum_by_term(np.ascontiguousarray(values), factor, self._event, self._ties, self._left_out, scratch, sums)
        return sums

    def values(self, links: Floats, own: Floats) -> Floats:
        relative = self._relative(links)
        totals = self._by_term(np.exp(relative).T, self._w)
        return relative @ (self._w * self._event) - self._term_weight @ np.log(totals)

    def _risks(self, link: Floats) -> tuple[Floats, Floats]:
        """Each sorted row's weighted risk, and each term's total."""
        risk = self._w * np.exp(self._relative(link))
        return risk, self._by_term(np.ones((len(risk), 1)), risk)[:, 0]

    def _while_at_risk(self, by_term: Floats) -> Floats:
        """For each sorted row, the sum of `by_term` (terms, k) over the terms, by its share in their risk sets."""
        whole = self._terms_by_tie(by_term)
        spared = self._terms_by_tie(self._left_out[:, None] * by_term)
        return self._from_earliest(whole)[self._tie_of_row] - self._event[:, None] * spared[self._tie_of_row]

    def _expected(self, risk: Floats, totals: Floats) -> Floats:
        """Each row's expected weight of events, in the sample's order."""
        return self._unsorted(risk * self._while_at_risk((self._term_weight / totals)[:, None])[:, 0])

    def _unsorted(self, values: Floats) -> Floats:
        restored = np.empty_like(values)
        restored[self._order] = values
        return restored

    def working(self, link: Floats, own: Floats) -> Working:
        """The score is the martingale residual. A row's own curvature depends on its time, so all get the mean."""
        score = self._event_weight - self._expected(*self._risks(link))
        return Working(score, self.w * self._event_weight.sum() / self.w.sum())

    def expand(self, design: Floats, link: Floats, own: Floats) -> Expansion:
        risk, totals = self._risks(link)
        expected = self._expected(risk, totals)
        means = self._by_term(design[self._order], risk) / totals[:, None]
        means *= np.sqrt(self._term_weight)[:, None]
        rooted = design * np.sqrt(np.maximum(expected, 0))[:, None]
        information = rooted.T @ rooted - means.T @ means
        return Expansion((self._event_weight - expected) @ design, information)

    def row_scores(self, design: Floats, link: Floats, own: Floats) -> Floats:
        risk, totals = self._risks(link)
        rows = design[self._order]
        means = self._by_term(rows, risk) / totals[:, None]
        tie_means = self._terms_by_tie(means * (self._term_weight / self._deaths[self._tie_of_term])[:, None])
        hazard = (self._term_weight / totals)[:, None]
        observed = (self._w * self._event)[:, None] * (rows - tie_means[self._tie_of_row])
        expected = risk[:, None] * (rows * self._while_at_risk(hazard) - self._while_at_risk(hazard * means))
        return self._unsorted(observed - expected)

    def baseline(self, link: Floats) -> Baseline:
        first_terms = self._left_out == 0  # whose risk sets are whole
        jumps = np.zeros(len(self._deaths))
        jumps[self._deaths > 0] = self._deaths[self._deaths > 0] / self._risks(link)[1][first_terms]
        hazard = self._from_earliest(jumps)
        greatest = np.maximum.reduceat(link[self._order], self._stratum_starts)
        count = int(self._stratum[-1]) + 1
        times: list[Floats] = [np.empty(0)] * count
        log_hazards: list[Floats] = [np.empty(0)] * count
        follow_up = [np.nan] * count
        for run, first_row, shift in zip(self._runs, self._stratum_starts, greatest):
            stratum = self._stratum[first_row]
            has_event = self._deaths[run] > 0
            times[stratum] = self._time[self._tie_starts[run]][has_event][::-1].copy()
            log_hazards[stratum] = np.log(hazard[run][has_event][::-1]) - shift
            follow_up[stratum] = float(self._time[first_row])
        return Baseline(tuple(times), tuple(log_hazards), tuple(follow_up))


@kernel
def _sum_by_term(
    values: Floats, factor: Floats, event: Bools, ties: Ints, left_out: Floats, scratch: Floats, sums: Floats
) -> None:
    """ties: (ties, 3), for each the row after its last, its number of terms, and whether it opens a stratum."""
    at_risk = scratch[0]
    dying = scratch[1]
    row = term = 0
    for tie in range(len(ties)):
        for k in range(len(at_risk)):
            at_risk[k] = 0.0 if ties[tie, 2] else at_risk[k]
            dying[k] = 0.0
        while row < ties[tie, 0]:
            if_dying = factor[row] if event[row] else 0.0
            for k in range(len(at_risk)):
                at_risk[k] += factor[row] * values[row, k]
                dying[k] += if_dying * values[row, k]
            row += 1
        for _ in range(ties[tie, 1]):
            for k in range(len(at_risk)):
                sums[term, k] = at_risk[k] - left_out[term] * dying[k]
            term += 1
