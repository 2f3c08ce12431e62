"""What a fit found, in the user's names and units: all that its summary needs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sparseiso.core.arrays import Floats, is_positive, near_one
from sparseiso.core.errors import listing
from sparseiso.core.ranks import rank_columns, rank_correlations
from sparseiso.formula.design import Design
from sparseiso.inference.directions import misdirected
from sparseiso.isotonic.monotone import comparable_share
from sparseiso.linear.cox import discordant_pairs
from sparseiso.model.estimator import AUTO, BOTH, Estimate, Options, Predictor, fit_smoothly
from sparseiso.sample.sample import Sample
from sparseiso.selection.problem import Relaxation, Support, isotonic_loss, null_loss, standardised

DIRECTION = {1: "increasing", -1: "decreasing"}
_BACKGROUND_ROWS = 500


@dataclass(frozen=True)
class NamedSupport:
    terms: tuple[str, ...]
    directions: tuple[str, ...]
    objective: float


@dataclass(frozen=True)
class Rows:
    """Which rows were fitted."""

    nobs: int
    dropped: int
    zero_weight: int
    weights: str | None  # the column's name; "" for an array
    unit_weights: bool
    positives: int | None
    events: int | None


@dataclass(frozen=True)
class Record:
    formula: str
    rows: Rows
    n_predictors: int
    n_candidates: int  # after screening
    include: tuple[str, ...]
    signs_estimated: bool
    signs_searched: bool
    learnt_terms: bool
    bins: int | None
    smooth: bool
    precondition: bool
    average: int  # the number of supports that were there to be averaged
    n_best: int
    method: str
    loss: str
    solver: str
    status: str
    presolve_kept: int | None
    share_ruled_out: float | None
    supports: tuple[NamedSupport, ...]
    n_tied: int
    lower_bound: float
    scores: dict[str, float] | None
    lp_objective: float | None
    lp_doubts: tuple[str, ...]
    ssr: float
    tss: float
    misclassified: float | None  # the share of the weight
    concordance: float | None  # of a risk score with the training times
    comparable: float  # the share of pairs of rows that the best support orders
    trouble: str | None = None  # in CBC
    misdirected: tuple[str, ...] = ()  # selected predictors whose estimated direction is wrong given the others
    explained: float | None = None  # R-squared, where ssr and tss may be too small or large for a float

    @property
    def rsquared(self) -> float:
        if self.explained is not None:
            return self.explained
        return 1 - self.ssr / self.tss if self.tss else math.nan

    @property
    def few_comparable(self) -> bool:
        """Under a tenth of the pairs are ordered, and the table is too short to make up for that."""
        return self.comparable < 0.1 and self.comparable * self.rows.nobs < 100


@dataclass(frozen=True)
class Role:
    """What one selected predictor does."""

    rank_correlation: float
    loss_if_dropped: float
    effect: float


def describe_rows(design: Design) -> Rows:
    sample = design.sample
    positives = int(sample.y.sum()) if sample.binary else None
    events = None if sample.event is None else int(sample.event.sum())
    dropped, unit_weights = int((~design.complete).sum()), bool((sample.w == 1).all())
    return Rows(sample.n, dropped, len(design.idle_y), design.weights, unit_weights, positives, events)


def record_fit(design: Design, sample: Sample, options: Options, estimate: Estimate) -> Record:
    """`sample` holds what was fitted, which for survival is not the design's response."""
    solution, best = estimate.solution, estimate.solution.ranked[0]
    unit, lp = _loss_unit(design, options), solution.relaxation
    supports = tuple(
        NamedSupport(
            tuple(design.names[k] for k in s.columns), tuple(DIRECTION[sign] for sign in s.signs), s.loss * unit
        )
        for s in solution.ranked
    )
    wrong = is_positive(estimate.fitted) != sample.y
    return Record(
        formula=design.formula,
        rows=describe_rows(design),
        n_predictors=len(design.terms),
        n_candidates=len(estimate.candidates),
        include=tuple(design.names[k] for k in options.include),
        signs_estimated=bool((options.signs == AUTO).any()),
        signs_searched=bool((options.signs == BOTH).any()),
        learnt_terms=any(term.learnt for term in design.terms),
        bins=options.bins,
        smooth=options.smooth,
        precondition=options.precondition,
        average=len(estimate.predictor.members),
        n_best=options.n_best,
        method=options.method,
        loss=options.loss,
        solver=solution.work.solver,
        status=solution.status,
        presolve_kept=solution.work.presolve_kept,
        share_ruled_out=solution.work.share_ruled_out,
        supports=supports,
        n_tied=solution.n_tied,
        lower_bound=solution.lower_bound * unit,
        scores=None if lp is None else dict(zip((design.names[k] for k in estimate.candidates), lp.scores.tolist())),
        lp_objective=None if lp is None else lp.objective,
        lp_doubts=() if lp is None else tuple(_doubts(lp, design.names)),
        ssr=float(sample.w @ (sample.y - estimate.fitted) ** 2) * design.response.stretch**2,
        tss=null_loss(sample.y, sample.w, "squared") * design.response.stretch**2,
        misclassified=float(np.average(wrong, weights=sample.w)) if sample.binary else None,
        concordance=_concordance(design.sample, estimate.fitted),
        comparable=comparable_share(sample.X[:, best.columns] * best.signs, sample.w),
        trouble=solution.work.trouble,
        misdirected=tuple(design.names[k] for k in misdirected(sample, best, options.signs == AUTO)),
        explained=_explained(sample, estimate.fitted),
    )


def _explained(sample: Sample, fitted: Floats) -> float:
    y, unit = standardised(sample.y)
    w = near_one(sample.w)
    total = null_loss(y, w, "squared")
    return 1 - float(w @ ((sample.y - fitted) / unit) ** 2) / total if total else math.nan


def _concordance(sample: Sample, risk: Floats) -> float | None:
    if sample.event is None:
        return None
    wrong, pairs = discordant_pairs(risk, sample.y, sample.event)
    return float(1 - wrong.sum() / pairs.sum()) if pairs.any() else None


def _doubts(lp: Relaxation, names: list[str]) -> Iterator[str]:
    advice = "Use method='ipir' or 'slpsr'."
    if lp.objective == 0:
        yield f"LPSR's objective is 0, which many scores reach alike, so these say nothing about the support. {advice}"
    elif lp.settled_by_ties:
        yield f"LPSR's scores tie at the cut, so the support was settled by rank correlation instead. {advice}"
    if lp.tied_columns:
        tied = listing(names[k] for k in lp.tied_columns)
        yield f"LPSR counts only strictly ordered pairs, so it is biased against the heavily tied {tied}. {advice}"


def _loss_unit(design: Design, options: Options) -> float:
    return design.response.stretch**2 if options.loss == "squared" else 1.0


def roles(design: Design, sample: Sample, options: Options, predictor: Predictor) -> tuple[Role, ...]:
    best = predictor.members[0]
    correlation = rank_correlations(rank_columns(sample.X[:, best.columns]), sample.y, sample.w)
    ranks = rank_columns(sample.X[:, best.columns] * best.signs)
    found = []
    for k, column in enumerate(best.columns):
        x = sample.X[:, column]
        ends = np.quantile(x, [0.1, 0.9], weights=sample.w, method="inverted_cdf")
        low, high = partial_dependence(
            sample, predictor, column, ends if ends[0] < ends[1] else np.array([x.min(), x.max()])
        )
        if options.smooth and len(ranks) > 1:
            others = Support(best.columns[:k] + best.columns[k + 1 :], best.signs[:k] + best.signs[k + 1 :], 0.0)
            dropped = float(sample.w @ (sample.y - fit_smoothly(sample, others)[1]) ** 2)
        else:
            dropped = isotonic_loss(np.delete(ranks, k, axis=0), sample.y, sample.w, options.loss)
        found.append(
            Role(
                float(correlation[k]),
                dropped * _loss_unit(design, options),
                float(high - low) * design.response.stretch,
            )
        )
    return tuple(found)


def partial_dependence(sample: Sample, predictor: Predictor, column: int, grid: Floats) -> Floats:
    """The mean prediction over the training rows, with one column set to each value of `grid`."""
    values = sample.X[:, predictor.used]
    rows = np.lexsort(values.T)[:: -(-sample.n // _BACKGROUND_ROWS)]
    points = np.tile(values[rows], (len(grid), 1))
    points[:, predictor.used.index(column)] = np.repeat(grid, len(rows))
    return np.average(predictor.predict(points).reshape(len(grid), -1), axis=1, weights=sample.w[rows])
