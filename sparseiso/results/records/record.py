"""What a fit found, in the user's names and units: all that its summary needs."""

from dataclasses import dataclass

from sparseiso.estimators.steps import Step
from sparseiso.families.base import Facts


@dataclass(frozen=True)
class NamedSupport:
    terms: tuple[str, ...]
    directions: tuple[str, ...]
    objective: float
    weight: float | None  # for a smooth fit


@dataclass(frozen=True)
class RowCounts:
    """Which rows were fitted."""

    nobs: int
    dropped: int
    zero_weight: int
    weights: str | None  # the column's name; "" for an array
    groups: str | None  # the same
    facts: Facts  # the family's own counts, such as the events


@dataclass(frozen=True)
class Proof:
    """Who selected the support, and what that shows."""

    status: str
    solver: str
    lower_bound: float
    presolve_kept: int | None
    share_ruled_out: float | None
    trouble: str | None  # in CBC


@dataclass(frozen=True)
class Record:
    formula: str
    rows: RowCounts
    n_predictors: int
    n_candidates: int  # after screening
    include: tuple[str, ...]
    signs_searched: bool
    average: int  # the number of supports that were there to be averaged
    directions: dict[str, str]  # of every predictor that predictions use
    n_best: int
    method: str
    loss: str
    steps: tuple[Step, ...]
    proof: Proof
    supports: tuple[NamedSupport, ...]
    n_tied: int
    scores: dict[str, float] | None
    lp_objective: float | None
    lp_doubts: tuple[str, ...]
    misdirected: tuple[str, ...]  # selected predictors whose estimated direction is wrong given the others
    ssr: float  # these two are of what was fitted, which may be a stand-in score
    rsquared: float
    statistics: dict[str, float]  # the family's, of the response itself
    comparable: float  # the share of pairs of rows that the best support orders; NaN for a smooth fit

    def took(self, step: str) -> bool:
        return any(taken.name == step for taken in self.steps)

    @property
    def inclusion(self) -> dict[str, float]:
        """For each predictor, the weight of the supports that hold it, largest first."""
        shares: dict[str, float] = {}
        for support in self.supports if self.took("smooth") else self.supports[: self.average]:
            for name in support.terms:
                shares[name] = shares.get(name, 0.0) + (1 / self.average if support.weight is None else support.weight)
        shares |= {name: 0.0 for name in self.directions if name not in shares}
        return {name: min(shares[name], 1.0) for name in sorted(shares, key=lambda name: -round(shares[name], 10))}

    @property
    def few_comparable(self) -> bool:
        """Under a tenth of the pairs are ordered, and the table is too short to make up for that."""
        return self.comparable < 0.1 and self.comparable * self.rows.nobs < 100
