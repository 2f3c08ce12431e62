"""The p >> N methods as whole estimators. A setting of None is chosen by cross-validation, screening included."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.core.errors import InputError
from sparseiso.core.parallel import SERIAL, Workers
from sparseiso.design.folds import FOLDS, Fold, inner_folds
from sparseiso.design.sample import Sample
from sparseiso.families.base import Family
from sparseiso.linear.wide import paths
from sparseiso.linear.wide.components import Directions, Screened, principal
from sparseiso.linear.wide.glm import Linear
from sparseiso.linear.wide.paths import Stagewise, stagewise
from sparseiso.linear.wide.ridge import Ridge

COMPONENTS = range(1, 6)  # later components of screened columns are mostly noise
MAX_RANK = 5000  # of rows and columns, the smaller. The decomposition's time grows as its cube
_MOST_ITERATED_PENALTIES = 25  # a logistic fit takes several solves for each penalty
_LOG_ODDS_SPREAD = 2.0  # about the standard deviation of the logistic distribution
_STAGEWISE_REACH = 8.0  # how far the steps may go in all, in standard deviations of the response


@dataclass(frozen=True)
class Context:
    """What the methods have in common."""

    family: Family[Any]  # of the model, which can be gaussian for two classes
    standardize: bool = True
    seed: int = 0
    workers: Workers = SERIAL

    def is_least_squares(self, sample: Sample) -> bool:
        return self.family.likelihood(sample.outcome, sample.w).is_quadratic


@dataclass(frozen=True)
class LinearFit:
    model: Linear
    settings: dict[str, float] = field(default_factory=dict)
    effective_df: float | None = None
    steps: Stagewise | None = None

    def predict(self, X: Floats) -> Floats:
        return self.model.predict(X)


Candidates = Callable[[Sample], Iterable[Linear]]


def _best(sample: Sample, candidates: Candidates, context: Context) -> int:
    return int(_held_out(sample, candidates, inner_folds(sample, FOLDS, context.seed), context).argmin())


def _held_out(sample: Sample, candidates: Candidates, folds: Sequence[Fold], context: Context) -> Floats:
    """Each candidate's held-out squared error, or for survival its discordant pairs."""
    return np.sum(context.workers.map(partial(_losses, sample, candidates), folds, "tuning"), axis=0)


def _losses(sample: Sample, candidates: Candidates, fold: Fold) -> list[float]:
    test = sample.take(fold.test)
    predictions = (model.predict(test.X) for model in candidates(sample.take(fold.train)))
    return [test.family.tuning_loss(test.outcome, test.w, predicted) for predicted in predictions]


def feature_counts(least: int, most: int, count: int) -> list[int]:
    return sorted({round(k) for k in np.geomspace(min(least, most), most, count)})


def best_components(
    sample: Sample,
    context: Context,
    folds: Sequence[Fold],
    directions: Directions,
    counts: Sequence[int],
    sizes: Sequence[int],
    cox_offset: bool = False,
) -> tuple[int, int]:
    """The number of features and of components that does best on held-out rows."""
    from scipy.ndimage import gaussian_filter1d

    def candidates(part: Sample) -> Iterable[Linear]:
        screened = Screened.of(part, context.standardize, cox_offset)
        return (model for k in counts for model in screened.models(directions, k, sizes, context.family, final=False))

    losses = _held_out(sample, candidates, folds, context).reshape(len(counts), len(sizes))
    # The true error changes slowly with the number of features, so neighbours' estimates are worth sharing.
    smoothed = gaussian_filter1d(losses / (losses.max() or 1.0), len(counts) / 12, axis=0, mode="nearest")
    k, m = divmod(int(smoothed.round(10).argmin()), len(sizes))
    return counts[k], sizes[m]


def fit_components(
    sample: Sample,
    context: Context,
    directions: Directions = principal,
    n_features: int | None = None,
    n_components: int | None = None,
    cox_offset: bool = False,
) -> LinearFit:
    d = sample.X.shape[1]
    least = max(n_components or 1, d // 500)
    counts = [n_features] if n_features else feature_counts(least, min(d, max(least, 2000)), 12)
    sizes = [n_components] if n_components else COMPONENTS
    k, m = counts[0], sizes[0]
    if len(counts) * len(sizes) > 1:
        folds = inner_folds(sample, FOLDS, context.seed)
        k, m = best_components(sample, context, folds, directions, counts, sizes, cox_offset)
    screened = Screened.of(sample, context.standardize, cox_offset)
    k = min(k, len(screened.order))
    model = next(screened.models(directions, k, [m], context.family))
    return LinearFit(model, {"n_features": k, "n_components": min(m, k, sample.n - 1)})


def fit_ridge(sample: Sample, context: Context, alphas: Floats | None = None, n_alphas: int = 100) -> LinearFit:
    if min(sample.X.shape) > MAX_RANK:
        raise InputError(
            f"ridge decomposes the data, which needs at most {MAX_RANK:,} rows or columns; it has {sample.n:,} and "
            f"{sample.X.shape[1]:,}. Use fewer of either."
        )
    ridge = Ridge.of(sample, context.standardize)
    if alphas is None:
        alphas = ridge.penalties(
            n_alphas if context.is_least_squares(sample) else min(n_alphas, _MOST_ITERATED_PENALTIES)
        )
    alpha = float(alphas[0])
    if len(alphas) > 1 and sample.n > 1:
        alpha = float(
            alphas[ridge.held_out_loss(inner_folds(sample, FOLDS, context.seed), alphas, context.family).argmin()]
        )
    model, df = ridge.fit(alpha, context.family)
    return LinearFit(model, {"alpha": alpha}, effective_df=df)


def fit_stagewise(sample: Sample, context: Context, step: float | None = None, n_steps: int | None = None) -> LinearFit:
    spread = float(np.sqrt(np.cov(sample.y, aweights=sample.w, ddof=0))) or 1.0
    unit = spread if context.is_least_squares(sample) else _LOG_ODDS_SPREAD
    if not context.standardize:
        unit /= float(sample.X.std(axis=0).max()) or 1.0
    plan = {}
    for size in [step] if step else [0.01 * unit, 0.05 * unit]:
        most = int(np.clip(_STAGEWISE_REACH * unit / size, 20, 100_000))
        plan[size] = [n_steps] if n_steps is not None else sorted({0, *(round(t) for t in np.geomspace(1, most, 40))})

    def candidates(part: Sample) -> Iterable[Linear]:
        for size, stops in plan.items():
            yield from map(stagewise(part, size, stops[-1], context.family, context.standardize).after, stops)

    grid = [(size, stop) for size, stops in plan.items() for stop in stops]
    step, n_steps = grid[_best(sample, candidates, context) if len(grid) > 1 else 0]
    steps = stagewise(sample, step, n_steps, context.family, context.standardize)
    return LinearFit(steps.after(n_steps), {"step": step, "n_steps": n_steps}, steps=steps)


def fit_preconditioned(
    sample: Sample,
    context: Context,
    alpha: float | None = None,
    n_features: int | None = None,
    n_components: int | None = None,
) -> LinearFit:
    """The components are chosen first, for their own predictions; then the penalty, for the lasso's."""
    settings = fit_components(sample, context, principal, n_features, n_components).settings

    def denoised(part: Sample) -> tuple[Screened, Floats]:
        screened = Screened.of(part, context.standardize)
        model = next(
            screened.models(principal, int(settings["n_features"]), [int(settings["n_components"])], context.family)
        )
        return screened, model.intercept + part.X @ model.slopes

    def lassos(part: Sample, alphas: Floats, tolerance: float = 1e-4) -> list[Linear]:
        screened, target = denoised(part)
        return paths.lasso_models(screened.Z, screened.scaling, target, part.w, alphas, context.family, tolerance)

    screened, target = denoised(sample)
    alphas = paths.largest_penalty(screened.Z, target, sample.w) * np.geomspace(1, 0.02, 20)
    if alpha is None:
        alpha = float(alphas[_best(sample, partial(lassos, alphas=alphas), context)])
    return LinearFit(lassos(sample, np.append(alphas[alphas > alpha], alpha), 1e-9)[-1], settings | {"alpha": alpha})
