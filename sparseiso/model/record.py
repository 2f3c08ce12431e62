"""What a fit found, in the user's names and units: all that its summary needs.

A record holds facts, and `summary/` words them. A field with a default may be absent from a saved file.
"""

from dataclasses import dataclass, field
from typing import Any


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
    counts: dict[str, Any]  # the family's own, such as the events
    freq_weights: str | None = None  # as `weights`


@dataclass(frozen=True)
class LinearProgramme:
    """What chose the support in a two-stage method."""

    scores: dict[str, float]
    objective: float | None
    settled_by_ties: bool
    heavily_tied: tuple[str, ...]


@dataclass(frozen=True)
class Imputation:
    by_column: dict[str, int]  # the number of missing values in each column that has any, most first
    n_values: int
    share: float  # of all the values
    n_rows: int
    n_columns: int  # that have any; a file of format 2 lists only ten


@dataclass(frozen=True)
class Recalibration:
    """The linear predictor became `intercept` plus `slope` times what it was, by a fit to `nobs` other rows."""

    nobs: int
    intercept: float | None  # None where thresholds or a baseline hazard were fitted in its place
    slope: float


Level = tuple[str, Any]  # a variable's name, and one of its values


@dataclass(frozen=True)
class Doubts:
    """What in the data suggests that the model is not as the user meant it."""

    separating: tuple[str, ...] = ()  # covariates for which the likelihood has no maximum
    separated_levels: tuple[Level, ...] = ()
    eventless_strata: tuple[tuple[Level, ...], ...] = ()
    codes: tuple[int, int] | None = None  # the range of a response that may be codes of classes
    looks_like_rate: bool = False  # whole numbers with a log offset, not fitted as counts
    weights_look_like_counts: bool = False


@dataclass(frozen=True, kw_only=True)
class Record:
    """What the two kinds have in common."""

    formula: str
    rows: RowCounts
    n_predictors: int
    n_candidates: int  # after screening
    supports: tuple[NamedSupport, ...]
    directions: dict[str, str]  # of every predictor that predictions use
    average: int  # the number of supports that were there to be averaged
    status: str
    ssr: float  # these two are of what was fitted, which may be a stand-in score
    rsquared: float
    statistics: dict[str, float]  # the family's, of the response itself
    two_stage: str | None = None  # the method, if a linear programme chose the support
    programme: LinearProgramme | None = None
    include: tuple[str, ...] = ()
    signs_searched: bool = False
    bins: int | None = None
    preconditioned: bool = False
    stand_in: bool = False  # whether the pre-conditioned score was also what was fitted
    adjust: str | None = None
    weighted: bool = False
    learnt_terms: bool = False  # whether the training data had a say in what a term means
    n_groups: int | None = None
    imputation: Imputation | None = None
    n_imputations: int = 0  # the completed tables, after multiple imputation
    own_effect: Imputation | None = None  # the predictors' missing values, if they have an effect of their own
    doubts: Doubts = Doubts()
    label_kinds: dict[str, str] = field(default_factory=dict)  # see names.py
    recalibrations: tuple[Recalibration, ...] = ()

    @property
    def selected(self) -> tuple[str, ...]:
        return self.supports[0].terms

    @property
    def has_selected(self) -> bool:
        return len(self.selected) not in (self.n_predictors, len(self.include))

    @property
    def is_averaged(self) -> bool:
        return self.average > 1

    @property
    def shares(self) -> list[float]:
        """The weight of each of the leading supports."""
        return [1 / self.average] * self.average

    @property
    def inclusion(self) -> dict[str, float]:
        """For each predictor, the weight of the supports that hold it, largest first."""
        totals: dict[str, float] = {}
        for support, share in zip(self.supports, self.shares):
            for name in support.terms:
                totals[name] = totals.get(name, 0.0) + share
        totals |= {name: 0.0 for name in self.directions if name not in totals}
        return {name: min(totals[name], 1.0) for name in sorted(totals, key=lambda name: -round(totals[name], 10))}


@dataclass(frozen=True, kw_only=True)
class ExactRecord(Record):
    """Of a step function, with what was proved about its support."""

    loss: str
    solver: str
    lower_bound: float
    n_best: int
    n_tied: int
    comparable: float  # the share of pairs of rows that the best support orders
    signs_estimated: bool
    presolve_kept: int | None = None
    share_ruled_out: float | None = None
    cbc_trouble: str | None = None  # the solver's own report
    misdirected: tuple[str, ...] = ()  # selected predictors whose estimated direction is in doubt
    on_grids: bool = False  # the smoothed fit of format 1

    @property
    def few_comparable(self) -> bool:
        """Under a tenth of the pairs are ordered, and the table is too short to make up for that."""
        return self.comparable < 0.1 and self.comparable * self.rows.nobs < 100


@dataclass(frozen=True, kw_only=True)
class SmoothRecord(Record):
    """Of a smooth function, whose supports are weighed by their evidence."""

    n_weighed: int  # supports
    n_considered: int  # the predictors that they were drawn from
    average_all: bool = False
    has_net: bool = False

    @property
    def is_averaged(self) -> bool:
        return self.average_all or self.average > 1

    @property
    def shares(self) -> list[float]:
        return [support.weight or 0.0 for support in self.supports]
