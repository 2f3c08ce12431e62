"""The outcome of a survival response: when each row was at risk, and how that ended."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints, roundest
from sparseiso.families.measures.ranking import discordant_pairs
from sparseiso.families.partial_likelihood import PartialLikelihood


@dataclass(frozen=True)
class Times:
    time: Floats
    event: Bools
    stratum: Ints
    entry: Floats | None = None  # a row is at risk on (entry, time]
    competing: Bools | None = None  # which rows ended in another cause

    def __getitem__(self, rows: Any) -> "Times":
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        return Times(**{name: values[rows] for name, values in arrays.items() if values is not None})

    @cached_property
    def distinct(self) -> tuple[Floats, Ints]:
        """The distinct times, and each row's place among them. Kept, since a decision curve asks hundreds of times."""
        return np.unique(self.time, return_inverse=True)

    @property
    def ended(self) -> Bools:
        """Which rows were not censored."""
        return self.event if self.competing is None else self.event | self.competing

    def likelihood(self, w: Floats, breslow: bool = False) -> PartialLikelihood:
        return PartialLikelihood(self.time, self.event, self.stratum, w, breslow, self.entry, self.competing)

    def at_risk(self, times: Floats, w: Floats | None = None) -> Floats:
        """The weight of the rows at risk at each time, whatever their strata. At time 0, entering then is enough."""
        w = np.ones(len(self.time)) if w is None else w
        followed = _weight_from(times, self.time, w)
        if self.entry is None:
            return followed
        return followed - _weight_from(np.maximum(times, np.nextafter(0, 1)), self.entry, w)

    def pairs(self, risk: Floats, w: Floats) -> tuple[Floats, Floats]:
        """For each row, the weight of its comparable pairs that the risk orders wrongly; and that of all of them.

        Rows are compared within a stratum, since each has a baseline of its own. A row that ended in another cause
        never has the event, and so is compared with every row that does (Wolbers et al., 2009).
        """
        time = self.time if self.competing is None else np.where(self.competing, np.inf, self.time)
        wrong, pairs = np.zeros((2, len(w)))
        order = np.argsort(self.stratum, kind="stable")
        for rows in np.split(order, 1 + np.flatnonzero(np.diff(self.stratum[order]))):
            entry = None if self.entry is None else self.entry[rows]
            wrong[rows], pairs[rows] = discordant_pairs(risk[rows], time[rows], self.event[rows], w[rows], entry)
        return wrong, pairs


def _weight_from(times: Floats, values: Floats, w: Floats) -> Floats:
    """For each time, the weight of the values that are at least that."""
    order = np.argsort(values)
    return np.r_[np.cumsum(w[order][::-1])[::-1], 0][values[order].searchsorted(times)]


def round_times(event_times: Floats) -> tuple[float, ...]:
    """Round numbers near their quartiles."""
    ends: Floats = np.quantile(event_times, [[0.15, 0.35], [0.4, 0.6], [0.65, 0.9]])
    return tuple(sorted({roundest(low, high) if low < high else high for low, high in ends.tolist()}))
