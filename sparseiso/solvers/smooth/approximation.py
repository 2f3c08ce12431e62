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
from sparseiso.core.chunks import Matrix, beside, in_chunks
from sparseiso.families.likelihood import Expansion
from sparseiso.solvers.smooth.regression import Regression
from sparseiso.solvers.smooth.shapes import Shape
from sparseiso.solvers.smooth.supports import FreeFit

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
    def is_long(self) -> bool:
        return True

    def values(self, design: Matrix, parameters: Floats) -> Floats:
        gradient, information = self.expansion
        parameters = np.atleast_2d(parameters)
        return self.value + ((gradient - parameters @ information / 2) * parameters).sum(axis=1)

    def expand(self, design: Matrix, parameters: Floats) -> Expansion:
        gradient, information = self.expansion
        return Expansion(gradient - information @ parameters, information)


@dataclass(frozen=True)
class Approximation:
    """The information about every function of some supports, at the fit of one of them."""

    union: Shape
    places: list[Ints]  # of each support's parameters among the union's
    information: Floats

    @classmethod
    def at(cls, leader: FreeFit, fits: Sequence[FreeFit]) -> "Approximation":
        true = leader.regression
        union, places = _union(fits, true.n_free)
        information = true.likelihood.expand(beside(true.covariates, union.design()), *leader.fitted).information
        return cls(union, places, information)

    def applied(self, fits: Sequence[FreeFit], leader: int) -> list[FreeFit]:
        """The same fits, of which all but the best may rest on the approximation. `leader` is a guess at the best.

        They may have a guided likelihood, which is about as curved as the one that was expanded.
        """
        found = self._near(fits, leader)
        moves = [self._among_all(k, fit) - self._among_all(leader, fits[leader]) for k, fit in enumerate(found)]
        distances = np.array([move @ self.information @ move / 2 for move in moves])
        guessed = np.array([fit.evidence for fit in found])
        found[leader] = fits[leader]
        true = {leader: fits[leader].evidence}
        likelihood = fits[leader].regression.likelihood
        negligible = _NEGLIGIBLE * likelihood.noise * likelihood.working(*fits[leader].fitted).curvature.sum()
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

    def _among_all(self, k: int, fit: FreeFit) -> Floats:
        parameters = np.zeros(len(self.information))
        parameters[self.places[k]] = fit.posterior.mean
        return parameters

    def _near(self, fits: Sequence[FreeFit], leader: int) -> list[FreeFit]:
        true = fits[leader].regression
        link, own = fits[leader].fitted
        score = true.likelihood.working(link, own).score
        point, gradient = self._among_all(leader, fits[leader]), np.zeros(len(self.information))
        gradient[: true.n_free] = true.likelihood.expand(true.covariates, link, own).gradient
        for rows, chunk in in_chunks(self.union.design()):
            gradient[true.n_free :] += score[rows] @ chunk
        value = true.likelihood.values(link[None], own[None])[0] - (gradient + self.information @ point / 2) @ point
        gradient += self.information @ point
        parts = true.likelihood, true.covariates, true.offset, true.restraint
        blocks = (Expansion(gradient[own], self.information[np.ix_(own, own)]) for own in self.places)
        return [
            replace(fit, regression=Quadratic(*parts, true=true, value=value, expansion=block), start=point[own])
            for fit, own, block in zip(fits, self.places, blocks)
        ]


def _charged(fit: FreeFit, price: float) -> FreeFit:
    return replace(fit, price=price) if price else fit


def likeliest(fits: Sequence[FreeFit]) -> int:
    return int(np.argmax([round(fit.evidence, 6) for fit in fits]))


def on_the_rows(fit: FreeFit) -> FreeFit:
    """The fit under the true likelihood."""
    if not isinstance(fit.regression, Quadratic):
        return fit
    return replace(fit, regression=fit.regression.true, start=fit.posterior.mean, price=0.0)


def warm_started(fit: FreeFit, other: FreeFit | None = None) -> FreeFit:
    """The same fit, to start from the columns' curves in another; or from straight lines, which are cheap to fit."""
    regression, shape = fit.regression, fit.shape
    start = np.zeros(regression.n_free + shape.width)
    free, coefficients = np.split(start, [regression.n_free])
    if other is None:
        lines = Shape(shape.columns, [own[:1] for own in shape.functions], [], np.ones((1, len(shape.columns))))
        other = FreeFit(regression, lines, fit.columns)
    free[:], known = np.split(other.posterior.mean, [regression.n_free])
    for column, functions, place in zip(other.columns, other.shape.functions, other.shape.slices):
        k = fit.columns.tolist().index(column)
        _, here, there = np.intersect1d(shape.functions[k], functions, return_indices=True)
        coefficients[shape.slices[k]][here] = known[place][there]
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
