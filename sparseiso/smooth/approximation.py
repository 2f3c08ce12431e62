"""On a long table: the posteriors of all the supports, from one pass over the rows.

The supports share most of their functions. The likelihood is expanded in all of those at once, at the fit of a leading
support, and each other support's posterior comes from its own block of that expansion. That is accurate for those that
fit much as the leader does, and any that may be clearly better is fitted on the rows again. The error that
those show, per unit of distance from the leader, is taken off the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.core.chunks import Matrix, beside
from sparseiso.families.likelihood import Expansion
from sparseiso.linear.regression import Regression
from sparseiso.smooth.fits import FreeFit
from sparseiso.smooth.priors import Shape

_MOST_REFITS = 4  # a budget
_DOUBT = 0.15  # an approximate evidence can be wrong by about this share of its fit's distance from the leader's
_NEGLIGIBLE = 1e-4  # log evidence for each row's worth of information, which is about 0.02% of the loss


@dataclass(frozen=True, kw_only=True)
class Quadratic(Regression):
    """Stands in for a regression on one design, whose rows it never reads. It is expanded about parameters of 0."""

    true: Regression = field(repr=False)
    value: float
    expansion: Expansion

    @cached_property
    def null(self) -> Floats:
        return self.true.null

    @cached_property
    def null_evidence(self) -> float:
        return self.true.null_evidence

    @cached_property
    def length(self) -> float:
        return 1.0

    def values(self, design: Matrix, parameters: Floats) -> Floats:
        gradient, information = self.expansion
        parameters = np.atleast_2d(parameters)
        return self.value + ((gradient - parameters @ information / 2) * parameters).sum(axis=1)

    def expand(self, design: Matrix, parameters: Floats) -> Expansion:
        gradient, information = self.expansion
        return Expansion(gradient - information @ parameters, information)


def approximated(fits: Sequence[FreeFit]) -> list[FreeFit]:
    """The same fits, of which all but the best may rest on an approximation. The first is a guess at the best."""
    found, distances = _near_first(fits)
    guessed = np.array([fit.evidence for fit in found])
    found[0] = fits[0]
    true = {0: fits[0].evidence}
    likelihood = fits[0].regression.likelihood
    negligible = _NEGLIGIBLE * likelihood.noise * likelihood.working(*fits[0].fitted).curvature.sum()
    bias = 0.0
    for _ in range(0 if likelihood.is_quadratic else _MOST_REFITS):
        hopes = guessed + (_DOUBT - bias) * distances
        hopes[list(true)] = -np.inf
        k = int(hopes.argmax())
        if hopes[k] < max(true.values()) + negligible:
            break
        found[k] = on_the_rows(found[k])
        true[k] = found[k].evidence
        bias = sum(guessed[j] - value for j, value in true.items()) / (distances[list(true)].sum() + 1)
    return [fit if k in true else _charged(fit, bias * distances[k]) for k, fit in enumerate(found)]


def _near_first(fits: Sequence[FreeFit]) -> tuple[list[FreeFit], Floats]:
    """Each fit under the expansion at the first, and how far it is from the first, in log-likelihood."""
    true = fits[0].regression
    union, places = _union(fits, true.n_free)
    link, own = fits[0].fitted
    gradient, information = true.likelihood.expand(beside(true.covariates, union.design()), link, own)
    point = np.zeros(len(gradient))
    point[places[0]] = fits[0].posterior.mean
    value = true.likelihood.values(link[None], own[None])[0] - (gradient + information @ point / 2) @ point
    gradient += information @ point
    parts = true.likelihood, true.covariates, true.offset, true.restraint
    found, moves = [], np.tile(-point, (len(fits), 1))
    for fit, place, move in zip(fits, places, moves):
        block = Expansion(gradient[place], information[np.ix_(place, place)])
        quadratic = Quadratic(*parts, true=true, value=value, expansion=block)
        found.append(replace(fit, regression=quadratic, start=point[place]))
        move[place] += found[-1].posterior.mean
    return found, (moves @ information * moves).sum(axis=1) / 2


def _charged(fit: FreeFit, price: float) -> FreeFit:
    return replace(fit, price=price) if price else fit


def on_the_rows(fit: FreeFit) -> FreeFit:
    """The fit under the true likelihood."""
    if not isinstance(fit.regression, Quadratic):
        return fit
    return replace(fit, regression=fit.regression.true, start=fit.posterior.mean, price=0.0)


def warm_started(fit: FreeFit) -> FreeFit:
    """The same fit, to start from straight lines, which are cheap to fit."""
    regression, shape = fit.regression, fit.shape
    lines = Shape(shape.columns, [own[:1] for own in shape.functions], [], np.ones((1, len(shape.columns))))
    places = [*range(regression.n_free), *(regression.n_free + own.start for own in shape.slices[: len(shape.columns)])]
    start = np.zeros(regression.n_free + shape.width)
    start[places] = FreeFit(regression, lines, fit.columns).posterior.mean
    return replace(fit, start=start)


def _union(fits: Sequence[FreeFit], n_free: int) -> tuple[Shape, list[Ints]]:
    """One shape with every function of the fits, and where each fit's parameters are among its own."""
    mains = {k: pair for fit in fits for k, *pair in zip(fit.columns.tolist(), fit.shape.columns, fit.shape.functions)}
    place = {k: place for place, k in enumerate(mains)}
    pairs = [
        {(place[fit.columns[p.first]], place[fit.columns[p.second]]): p for p in fit.shape.products} for fit in fits
    ]
    products = {key: replace(p, first=key[0], second=key[1]) for own in pairs for key, p in own.items()}
    columns, functions = zip(*mains.values())
    union = Shape(columns, functions, list(products.values()), np.empty((0, 0)))
    slices = dict(zip([*mains, *products], union.slices))
    numbers = np.arange(n_free, n_free + union.width)
    return union, [
        np.concatenate([np.arange(n_free), *(numbers[slices[key]] for key in [*fit.columns.tolist(), *own])])
        for fit, own in zip(fits, pairs)
    ]
