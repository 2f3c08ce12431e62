"""What delayed entry takes from the usual risk sets, and what competing events add to them.

Usually a row is at risk up to its own time. With delayed entry it is taken out again up to its entry. After a competing
event it stays in, weighted by its chance of still being followed (Fine and Gray, 1999). Each of those is one more
running sum over the times, so no row is ever split, and the cost stays linear.

A tie is a run of rows with one stratum and one time. Ties run from each stratum's latest time down.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints, sum_by


def running(by_tie: Floats, runs: Sequence[slice], from_earliest: bool) -> Floats:
    """Running sums within each stratum's run of ties."""
    step = -1 if from_earliest else 1
    if len(runs) == 1:
        return by_tie[::step].cumsum(axis=0)[::step]
    return np.concatenate([np.cumsum(by_tie[run][::step], axis=0)[::step] for run in runs])


@dataclass(frozen=True)
class Amendment:
    """Some rows count, each with its own weight times each tie's `scale`, from one tie to an end of their stratum."""

    first: Any  # a sparse matrix, (ties, rows), that has each such row's weight at that tie
    scale: Floats  # (ties, 1)
    runs: Sequence[slice]
    is_later: bool  # whether they count at the later times, or the earlier

    def by_tie(self, by_row: Floats) -> Floats:
        """For each tie, the weighted sum over the rows that count there."""
        return self.scale * running(self.first @ by_row, self.runs, self.is_later)

    def by_row(self, by_tie: Floats) -> Floats:
        """For each row, the weighted sum over the ties where it counts."""
        return self.first.T @ running(self.scale * by_tie, self.runs, not self.is_later)


def before_entry(entry: Floats, time: Floats, stratum: Ints, tie_starts: Ints, runs: Sequence[slice]) -> Amendment:
    """The arrays are of the sorted rows."""
    n = len(time)
    descending = np.unique(-np.r_[time, entry], return_inverse=True)[1]
    keys = descending.reshape(2, n) + 2 * n * stratum.astype(np.int64)
    ties = np.searchsorted(keys[0, tie_starts], keys[1])  # the latest at which each row had not yet entered
    rows = np.flatnonzero(np.r_[stratum[tie_starts], -1][ties] == stratum)
    first = _sparse(np.full(len(rows), -1.0), ties[rows], rows, (len(tie_starts), n))
    return Amendment(first, np.ones((len(tie_starts), 1)), runs, False)


def after_competing(competing: Bools, event: Bools, w: Floats, tie: Ints, runs: Sequence[slice]) -> Amendment:
    """The arrays are of the sorted rows. Each stratum has its own Kaplan-Meier curve of censoring."""
    has_ended = event | competing
    ended, censored = sum_by(tie, w[:, None] * np.column_stack([has_ended, ~has_ended]), tie[-1] + 1).T
    is_latest = np.isin(np.arange(len(ended)), [run.start for run in runs])
    # An event comes before a censoring at the same time, so those rows are not exposed to it.
    exposed = running(ended + censored, runs, from_earliest=False) - ended
    logs = np.log1p(-np.divide(censored, exposed, out=np.zeros(len(ended)), where=~is_latest))
    followed = np.exp(running(logs, runs, from_earliest=True) - logs)  # until just before each tie
    rows = np.flatnonzero(competing & ~is_latest[tie])
    first = _sparse(1 / followed[tie[rows]], tie[rows] - 1, rows, (len(ended), len(w)))
    return Amendment(first, followed[:, None], runs, True)


def _sparse(weights: Floats, ties: Ints, rows: Ints, shape: tuple[int, int]) -> Any:
    from scipy.sparse import csr_array

    return csr_array((weights, (ties, rows)), shape)
