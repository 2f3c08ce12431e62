"""A score card: a few conditions with whole points, whose total stands in for a fit's linear predictor.

The card is fitted to the fit's own predictions, which are far less noisy than the response. A smooth fit can predict
between the rows too, so a short table is filled in with blurred copies of them; otherwise the cuts would follow the
accidents of a few rows. Only the card's intercept, or its baseline hazard, is then fitted to the response.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from sparseiso.analyses.scorecard.points import standardised_total, whole_points
from sparseiso.core.arrays import Floats, Ints, mean_one
from sparseiso.core.parallel import one_blas_thread
from sparseiso.design.blurring import blurred
from sparseiso.design.sample import Sample
from sparseiso.estimation.fit import Fit
from sparseiso.families.measures.tested import Forecast
from sparseiso.linear.regression import LinkModel, Regression, regression_of
from sparseiso.model.card import CardPredictor, Condition, level_sets, thresholds
from sparseiso.smooth.surface import SmoothPredictor

_MOST_ROWS = 20_000  # among which the conditions are chosen: the predictions have no noise to average out
_FEWEST_ROWS = 2000  # which leaves about a hundred between two cuts
_MOST_VARIABLES = 30  # of an averaged fit's predictors, those that move it most
_LONGEST_DEFAULT = 20  # lines, which fit on half a page
_CUTS, _FINE_CUTS, _MANY_LINES = 20, 40, 20  # a long card needs finer cuts
_GUIDANCE = 0.999  # the trace of the response keeps an ordinal model's thresholds in place
_MILD = 4.0  # the prior variance of the total's slope on the response, which separation would make infinite
Source = tuple[str, int]  # a sample's field, "X" or "raw", and a column of it


@dataclass(frozen=True)
class Units:
    """For a monotone transform such as ``np.log(x)``, its training values and those of its column, to go back by."""

    transformed: Floats  # ascending
    original: Floats

    @property
    def sign(self) -> int:
        return 1 if self.original[-1] > self.original[0] else -1


@dataclass(frozen=True)
class Card:
    """With where a sample holds its variables."""

    predictor: CardPredictor
    sources: tuple[Source, ...]
    units: Mapping[Source, Units]
    stopped: bool = False  # whether its fit was, at the time limit

    def values(self, rows: Sample) -> Floats:
        columns = [_column(rows, source, self.units) for source in self.sources]
        return np.column_stack([np.empty((rows.n, 0)), *columns])

    def scaled(self, points: float, odds: float, double: float) -> "Card":
        return replace(self, predictor=self.predictor.scaled(points, odds, double))

    def forecast(self, rows: Sample) -> Forecast:
        return replace(self.predictor, family=rows.family).forecast(self.values(rows), rows.given)


def _column(rows: Sample, source: Source, units: Mapping[Source, Units]) -> Floats:
    return _in_units(getattr(rows, source[0])[:, source[1]], source, units)


def _in_units(x: Floats, source: Source, units: Mapping[Source, Units]) -> Floats:
    return np.interp(x, units[source].transformed, units[source].original) if source in units else x


@dataclass(frozen=True)
class CardMaker:
    lines: int | None
    max_points: int
    covariates: Mapping[int, int]  # the columns of `raw` that may have lines, each with its number of levels or 0
    units: Mapping[Source, Units]
    fills: Floats | None = None  # what each predictor's missing values were given, if anything

    def after(self, refit: Callable[[Sample], Fit], sample: Sample) -> Card:
        """The fit and its card, as one estimator."""
        return self.make(refit(sample), sample)

    @one_blas_thread()
    def make(self, fit: Fit, sample: Sample) -> Card:
        sources = [*(("X", k) for k in _leading(fit, sample)), *(("raw", k) for k in self.covariates)]
        lines = self.lines or min(2 * len(sources), _LONGEST_DEFAULT)
        rows, X = _examples(fit, sample)
        teacher = _teacher(fit, sample, rows, X)
        values = np.column_stack([_column(sample, source, self.units) for source in sources])
        examples = values[rows]
        for place, (field, k) in enumerate(sources):
            if field == "X":
                examples[:, place] = _in_units(X[:, fit.predictor.used.index(k)], (field, k), self.units)
        offered = [
            pair
            for k, source in enumerate(sources)
            for pair in self._offered(fit, sample, k, source, values[:, k], lines)
        ]
        held = np.column_stack([np.empty((len(rows), 0)), *(c.holds(examples[:, c.variable]) for c, _ in offered)])
        points = whole_points(teacher, held, np.array([sign for _, sign in offered], int), lines, self.max_points)
        chosen = [offered[k][0].with_points(int(points[k])) for k in np.flatnonzero(points)]
        used = sorted({condition.variable for condition in chosen})
        conditions = tuple(replace(condition, variable=used.index(condition.variable)) for condition in chosen)
        predictor = flat_card(sample, conditions)
        total = predictor.points(values[:, used])
        if isinstance(fit.predictor, SmoothPredictor):
            taught = predictor.points(examples[:, used])
            slope = teacher.mode(standardised_total(taught), np.array([np.inf]))[-1] / (taught.std() or 1.0)
        else:  # an exact fit's own values are too extreme to copy
            slope = _plain(sample).mode(standardised_total(total), np.array([_MILD]))[-1] / (total.std() or 1.0)
        predictor = _with_slope(predictor, sample, total, max(float(slope), 0.0))
        return Card(predictor, tuple(sources[k] for k in used), self.units, fit.stopped)

    def _offered(
        self, fit: Fit, sample: Sample, variable: int, source: Source, x: Floats, lines: int
    ) -> Iterator[tuple[Condition, int]]:
        """One variable's conditions, each with the sign that its points must have."""
        field, k = source
        missing = np.isnan(x)
        if missing.all():
            return
        sign = (
            fit.predictor.directions[k] * (self.units[source].sign if source in self.units else 1)
            if field == "X"
            else 0
        )
        if n_levels := sample.n_levels[k] if field == "X" else self.covariates[k]:
            found = level_sets(variable, _level_effects(fit, sample, source, n_levels))
            commonest = np.bincount(x[~missing].astype(int), sample.w[~missing]).argmax()
            typical = float(n_levels if field == "X" else commonest)  # a missing level is like a new one
        else:
            found = thresholds(variable, x, sample.w, _FINE_CUTS if lines > _MANY_LINES else _CUTS)
            typical = float(np.quantile(x[~missing], 0.5, weights=sample.w[~missing], method="inverted_cdf"))
        if field == "X" and self.fills is not None:
            typical = _column(replace(sample, X=self.fills[None]), source, self.units)[0]
        for condition in found:
            usual = bool(condition.holds(np.array([typical], float))[0])
            for if_missing in (usual, not usual) if missing.any() else (usual,):
                yield replace(condition, if_missing=if_missing), sign
        if missing.any():
            yield Condition(variable, "in", if_missing=True), 0


def _leading(fit: Fit, sample: Sample) -> list[int]:
    predictor = fit.predictor
    if len(predictor.used) <= _MOST_VARIABLES or not isinstance(predictor, SmoothPredictor):
        return predictor.used
    spreads = predictor.surface.parts(sample.X[:, predictor.used]).std(axis=0)
    return sorted(predictor.used[k] for k in np.argsort(-spreads)[:_MOST_VARIABLES])


def _level_effects(fit: Fit, sample: Sample, source: Source, n_levels: int) -> Floats:
    """Of each level; for a predictor, also of a new one."""
    predictor = fit.predictor
    assert isinstance(predictor, SmoothPredictor)
    if source[0] == "X":
        return predictor.surface.curve(predictor.used.index(source[1]))[:-1]
    codes = _column(sample, source, {})
    Z = sample.given.Z[~np.isnan(codes)]
    seen, first, which = np.unique(codes[~np.isnan(codes)].astype(int), return_index=True, return_inverse=True)
    its_own = (Z[first][which] == Z).all(axis=0)  # the columns that the level alone determines
    effects = np.zeros(n_levels)
    effects[seen] = Z[first] @ (predictor.link_model.slopes * its_own)
    return effects


def _plain(sample: Sample) -> Regression:
    """With any offset and strata, but no covariates."""
    return replace(regression_of(sample), covariates=np.empty((sample.n, 0)))


def _examples(fit: Fit, sample: Sample) -> tuple[Ints, Floats]:
    """The rows that the card learns from, and their values of the fit's predictors."""
    rows, used = np.argsort(fit.fitted, kind="stable")[:: -(-sample.n // _MOST_ROWS)], fit.predictor.used
    X, copies = sample.X[rows[:, None], used], _FEWEST_ROWS // sample.n
    if copies < 2 or not isinstance(fit.predictor, SmoothPredictor):
        return rows, X
    return np.tile(rows, copies), blurred(X, sample.w[rows], sample.n_levels[used] == 0, copies)


def _teacher(fit: Fit, sample: Sample, rows: Ints, X: Floats) -> Regression:
    """The regression, on those examples, of a response that is just as the fit predicts it."""
    predictor = fit.predictor
    if not isinstance(predictor, SmoothPredictor):
        return _plain(replace(fit.target, outcome=fit.fitted).take(rows))
    part = sample.without_predictors().take(rows)
    whole = _plain(sample).likelihood  # whose units the card's slope must be in
    likelihood = sample.family.likelihood(part.outcome, mean_one(part.w))
    link = predictor.link(X, part.given) / whole.unit
    own = (predictor.link_model.own - whole.origin) / whole.unit
    return Regression(likelihood.guided(link, own, _GUIDANCE), np.empty((part.n, 0)), part.given.offset / whole.unit)


def flat_card(sample: Sample, conditions: tuple[Condition, ...] = ()) -> CardPredictor:
    """One whose points count for nothing."""
    card = CardPredictor(sample.family, conditions, 0.0, LinkModel(np.empty(0), np.empty(0), None))
    return _with_slope(card, sample, np.zeros(sample.n), 0.0)


def _with_slope(card: CardPredictor, sample: Sample, total: Floats, slope: float) -> CardPredictor:
    """`slope` is in the likelihood's units. The intercept is fitted to the response."""
    regression = _plain(sample)
    own = replace(regression, offset=regression.offset + slope * total).null
    link_model = LinkModel.of(regression, own, slope * total)
    return replace(card, per_point=slope * regression.likelihood.unit, link_model=link_model)
