"""The permutation test of whether there is any signal.

The statistic is a Bayes factor against no signal, and only its rank among the shuffles is used. A cross-validated loss
would move with its folds, and the training loss is 0 for wide noise too. Two alternatives are equally likely: that the
support which the estimator selects has a smooth monotone effect, and that some one predictor has a trend. The second is
a mean over all the predictors, so it also gathers a weak signal that many of them share.

The predictors' rows are what moves, so a weight stays with its response.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from sparseiso.analyses.consistency.bounds import log_comb
from sparseiso.analyses.resample import run_all
from sparseiso.analyses.validation.scores import ALPHA
from sparseiso.core.arrays import Floats, Ints, mean_one, sum_by
from sparseiso.design.preparation import prepared
from sparseiso.design.sample import Sample
from sparseiso.design.terms import main_levels
from sparseiso.linear.curves import MOST_LEVELS, Indicators
from sparseiso.linear.numbers import AsNumbers
from sparseiso.linear.regression import regression_of
from sparseiso.linear.residuals import Residuals
from sparseiso.linear.separation import restrained
from sparseiso.model.classes import each_class
from sparseiso.model.estimator import Estimator
from sparseiso.report import plots
from sparseiso.report.tables import Report, Summary, Table
from sparseiso.smooth.basis import number_basis
from sparseiso.smooth.candidates import associations

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEAST_PEERS = 5  # groups of about one size, among which rows are exchanged
_TREND_VARIANCE = 3.0  # the prior variance of a trend, in squared standard errors: one that is only just detectable
_STATISTIC = "minus log Bayes factor"
_TIED = 1e-6  # the rounding of a fit, by which equal tables in another order may differ


def permuted_scores(sample: Sample, estimator: Estimator, count: int) -> Floats:
    """Minus the log Bayes factor of the sample, and then of `count` permutations. Forced predictors stay in place."""
    forced, sample = estimator.include, sample.singly_imputed()
    parts = each_class(sample)
    of_forced = [_of_support(prepared(own)[0], estimator, forced) if forced else 0.0 for own in parts]
    task = partial(_permuted, sample, _explained(parts[0], forced), estimator.for_refits(), of_forced)
    return -np.array(run_all(task, range(count + 1), estimator.workers, "permutations"))


def _evidence(sample: Sample, estimator: Estimator, of_forced: float) -> tuple[float, bool]:
    """The log Bayes factor, and whether the selection stopped at its time limit."""
    d, n_forced = sample.X.shape[1], len(estimator.include)
    support, stopped = tuple(range(d)), False
    if estimator.s < d:
        fit = estimator.fit(sample)
        support, stopped = fit.best.columns, fit.stopped
    # The support is one of many that were as likely beforehand.
    joint = _of_support(sample, estimator, support) - of_forced - log_comb(d - n_forced, estimator.s - n_forced)
    return float(np.logaddexp(joint, _of_trends(sample, estimator))) - math.log(2), stopped


def _of_support(sample: Sample, estimator: Estimator, columns: tuple[int, ...]) -> float:
    return -replace(estimator.on(columns), smooth=True).fit(sample.on(columns)).best.loss


def _of_trends(sample: Sample, estimator: Estimator) -> float:
    """From each ordered predictor's rank score test, given the covariates and the forced predictors."""
    ordered = np.setdiff1d(np.flatnonzero(sample.n_levels == 0), estimator.include)
    if not len(ordered):
        return -math.inf
    residuals = Residuals.of(restrained(regression_of(sample)))
    for k in estimator.include:
        residuals = residuals.with_columns(_functions(sample, k))
    X = AsNumbers.learn(sample.on(ordered)).training.X
    z = associations(X, mean_one(sample.w), residuals) * math.sqrt(residuals.n)
    signs = estimator.signs[ordered]
    z[(np.abs(signs) == 1) & (signs * z < 0)] = 0  # against a stated direction
    each = (z**2 * _TREND_VARIANCE / (1 + _TREND_VARIANCE) - math.log1p(_TREND_VARIANCE)) / 2
    return float(np.logaddexp.reduce(each)) - math.log(len(each))


def _explained(sample: Sample, forced: tuple[int, ...]) -> Floats | None:
    """The part of the predictors that the covariates and the forced ones explain.

    It stays in place, so that the predictors stay as confounded as they are. A factor's codes have no such part, and
    move whole.
    """
    if sample.raw is None and not forced:
        return None
    ready = prepared(sample)[0]
    curves = [_functions(ready, k) for k in forced]
    strata = np.unique(ready.given.stratum, return_inverse=True)[1]
    given = _within(strata, np.column_stack([ready.given.Z, ready.given.offset, *curves]))
    X = AsNumbers.learn(ready).training.X
    left = _within(strata, X)
    return (X - left + given @ np.linalg.lstsq(given, left, rcond=1e-8)[0]) * (ready.n_levels == 0)


def _functions(sample: Sample, column: int) -> Floats:
    x = sample.X[:, column]
    if not sample.n_levels[column]:
        return number_basis(x, sample.w).at_rows
    codes = np.nan_to_num(x, nan=-1)  # a missing value is one more level
    return Indicators.of(codes, sample.w, main_levels(codes, sample.w, MOST_LEVELS)).at(codes)


def _within(strata: Ints, values: Floats) -> Floats:
    sums = sum_by(strata, values, strata.max() + 1)
    return values - (sums / np.bincount(strata)[:, None])[strata]


def _permuted(
    sample: Sample, explained: Floats | None, like: Estimator, of_forced: Sequence[float], number: int
) -> tuple[float, bool]:
    if number:
        donors = _donors(sample, np.random.default_rng([like.seed, number]))
        X = sample.X[donors] if explained is None else explained + (sample.X - explained)[donors]
        X[:, like.include] = sample.X[:, like.include]
        sample = replace(sample, X=X)
    # With several classes, the signal may be in any of them.
    found, stopped = zip(*(_evidence(own, like, less) for own, less in zip(each_class(prepared(sample)[0]), of_forced)))
    return float(np.logaddexp.reduce(found)) - math.log(len(found)), any(stopped)


def _donors(sample: Sample, generator: np.random.Generator) -> Ints:
    """For each row, the row whose predictors it gets. A group gets all of its own from one other of about its size."""
    if sample.groups is None:
        return generator.permutation(sample.n)
    by_group = np.argsort(sample.groups, kind="stable")
    sizes = np.unique(sample.groups, return_counts=True)[1]
    starts = np.cumsum(sizes) - sizes
    giver = np.arange(len(sizes))
    for peers in _peers(sizes):
        giver[peers] = generator.permutation(peers)
    group = np.repeat(np.arange(len(sizes)), sizes)
    place = np.arange(sample.n) - starts[group]
    donors = np.empty(sample.n, int)
    donors[by_group] = by_group[starts[giver[group]] + place % sizes[giver[group]]]
    return donors


def _peers(sizes: Ints) -> list[list[int]]:
    """The groups, in sets of one size; a rare size joins the next."""
    sets: list[list[int]] = [[]]
    for size in np.unique(sizes):
        if len(sets[-1]) >= _LEAST_PEERS:
            sets.append([])
        sets[-1].extend(np.flatnonzero(sizes == size).tolist())
    if len(sets) > 1 and len(sets[-1]) < _LEAST_PEERS:
        sets[-2:] = [sets[-2] + sets[-1]]
    return sets


class PermutationTest(Report):
    """A test of whether the predictors carry any signal, as returned by ``permutation_test``.

    Attributes
    ----------
    statistic : float
        Minus the log Bayes factor for signal, so that lower is stronger. It does not depend on the seed.
    null : ndarray
        The same for each permutation.
    pvalue : float
        (1 + the number of permutations that did at least as well) / (1 + their number).

    See Also
    --------
    sparseiso.SparseIsoResults.permutation_test : Run the test.

    Examples
    --------
    >>> import sparseiso as si
    >>> auto = si.datasets.load("auto")
    >>> fit = si.sparse_isoreg("mpg ~ weight + year", auto, s=1, smooth=True)
    >>> test = fit.permutation_test(n_permutations=1)
    >>> bool(test.statistic < test.null.min())
    True
    """

    def __init__(self, scores: Floats, loss: str, given: Sequence[str], caveats: Sequence[str]) -> None:
        self.statistic = float(scores[0])
        self.null = scores[1:]
        self.pvalue = (1 + int((self.null <= self.statistic + _TIED).sum())) / len(scores)
        self._loss = loss
        self._given = given
        self._caveats = caveats

    def summary(self) -> Summary:
        """Report the statistic, its null distribution and the p-value.

        Returns
        -------
        Summary
            Print it, or convert it to HTML, LaTeX or CSV.
        """
        facts = Table.of_facts(
            [
                ("Statistic", _STATISTIC),
                ("Observed", self.statistic),
                ("p-value", self.pvalue),
            ],
            [
                ("Permutations", len(self.null)),
                ("Null median", np.median(self.null)),
                ("Null minimum", self.null.min()),
            ],
        )
        null = "The null hypothesis is that the response is independent of all the predictors, with exchangeable rows."
        if self._given:
            null = (
                f"This tests what the other predictors add to {' and '.join(self._given)}. Those stay in place, with "
                "the part of each predictor that they explain, and only the rest is permuted; so the test is "
                "approximate."
            )
        notes = [null]
        if (least := 1 / (1 + len(self.null))) > ALPHA:
            notes.append(f"With so few permutations the p-value cannot be below {least:.2g}. Raise n_permutations.")
        if self.pvalue <= ALPHA:
            notes.append(
                "This shows that there is signal, not that the selected predictors are those that carry it, or that "
                f"they predict well. cross_validate() gives the model's {self._loss}."
            )
        return Summary("Permutation Test", [facts], [*notes, *self._caveats])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the null distribution, and the observed statistic.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        return plots.null_distribution(self.null, self.statistic, self.pvalue, _STATISTIC, ax)
