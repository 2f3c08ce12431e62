"""The reference model: a curve for every candidate, under two priors that the evidence weighs.

One prior is shared by all the columns, and suits many weak effects. The other adapts to each column, and adds pairs.
Evidence does not pay for having picked the candidates out of many. So on wide data the reference leans on an elastic
net of all the columns, which does.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sparseiso.core.arrays import Floats, Ints
from sparseiso.design.sample import Sample
from sparseiso.linear.regression import Regression
from sparseiso.smooth.adaptive import adaptive_shape
from sparseiso.smooth.approximation import warm_started
from sparseiso.smooth.basis import ColumnBasis, line_basis
from sparseiso.smooth.fits import FreeFit, MonotoneFit, PriorSigns
from sparseiso.smooth.net import POOL, fit_net
from sparseiso.smooth.priors import additive_shape
from sparseiso.smooth.surface import Surface, combine

# Log evidence is divided by this in a weight. It overstates how sure one can be, since no model is the truth.
_TEMPER = 5.0
_NET_SHARE = 2 / 3  # of the reference, where the columns far outnumber the rows
_LEAST_WIDTH = 0.1  # below this the net's share is not worth its time
_NEGLIGIBLE = 1e-3  # a model of less weight is not worth constraining


def weights_of(evidence: Sequence[float]) -> Floats:
    weights = np.exp((np.array(evidence) - max(evidence)) / _TEMPER)
    return weights / weights.sum()


@dataclass(frozen=True)
class Mixture:
    """A weighted mean of monotone fits, on the scale of the link."""

    fits: Sequence[MonotoneFit]
    weights: Floats

    @classmethod
    def by_evidence(cls, fits: Sequence[MonotoneFit]) -> "Mixture":
        return cls(fits, weights_of([fit.evidence for fit in fits]))

    @property
    def free(self) -> Floats:
        return self.weights @ np.array([fit.free for fit in self.fits])

    def surface(self, unit: float) -> tuple[Ints, Surface]:
        """The columns that the mean uses, and the mean times `unit`."""
        return combine([(unit * weight, fit.columns, fit.surface) for weight, fit in zip(self.weights, self.fits)])

    def among(self, columns: Ints) -> "Mixture":
        return Mixture([fit.among(columns) for fit in self.fits], self.weights)

    def joined_by(self, fit: MonotoneFit, share: float) -> "Mixture":
        return Mixture([*self.fits, fit], np.r_[(1 - share) * self.weights, share])


@dataclass(frozen=True)
class ReferenceModel:
    """Nothing is fitted until it is asked for."""

    regression: Regression
    sample: Sample
    numbers: Floats  # the sample's columns, with none missing
    allowed: Ints  # those that the screen left, strongest first
    all_signs: PriorSigns  # of every column
    columns: Ints  # the candidates
    basis: Sequence[ColumnBasis]  # of each candidate
    interactions: bool

    @cached_property
    def _curves(self) -> tuple[list[FreeFit], Floats]:
        """The fit to the candidates under each prior, and its weight."""
        every = np.arange(len(self.basis))
        shared = FreeFit(self.regression, additive_shape(self.basis), every)
        fits = [warm_started(shared) if self.regression.is_long else shared, self.adaptive(self.regression, every)]
        weights = weights_of([fit.evidence for fit in fits])
        kept = weights > _NEGLIGIBLE
        return [fit for fit, keep in zip(fits, kept) if keep], weights[kept] / weights[kept].sum()

    def adaptive(self, regression: Regression, columns: Ints) -> FreeFit:
        """The fit on some of the candidates under the adaptive prior."""
        shape, mode, price = adaptive_shape(regression, [self.basis[k] for k in columns], self.interactions)
        return FreeFit(regression, shape, columns, mode, price)

    @cached_property
    def signs(self) -> PriorSigns:
        """One sign for each candidate: the stated one, or else that of its slope here."""
        fits, weights = self._curves
        signs = self.all_signs.among(self.columns).following(weights @ np.array([fit.slopes for fit in fits]))
        return PriorSigns(signs, signs)

    @property
    def width(self) -> float:
        """d / (d + n), which runs from 0 to 1 as the columns come to outnumber the rows."""
        return len(self.allowed) / (len(self.allowed) + float(self.sample.counts.sum()))

    @property
    def net_share(self) -> float:
        is_screened = len(self.allowed) > len(self.columns)
        return _NET_SHARE * self.width if is_screened and self.width > _LEAST_WIDTH and len(self._pool) else 0.0

    @property
    def _pool(self) -> Ints:
        return self.allowed[self.sample.n_levels[self.allowed] == 0][:POOL]

    @cached_property
    def _net(self) -> MonotoneFit:
        """It keeps the candidates' signs, so that the whole is monotone."""
        pool, stated, w = self._pool, self.all_signs.stated.copy(), self.regression.likelihood.w
        stated[self.columns] = self.signs.stated
        known = dict(zip(self.columns.tolist(), self.basis))

        def basis_of(k: int) -> ColumnBasis:
            return known.get(pool[k]) or line_basis(self.sample.X[:, pool[k]], w, not self.all_signs.marginal[pool[k]])

        return fit_net(self.regression, self.numbers[:, pool], stated[pool], basis_of).among(pool)

    def blended(self, share: float) -> Regression:
        """The regression of a response that is, by `share`, as this model predicts it."""
        fits, weights = self._curves
        fitted = [fit.fitted for fit in fits]
        if self.net_share:
            added = self._net.surface.at(self.sample.X[:, self._net.columns])
            fitted.append(self.regression.split(added[:, None], np.r_[self._net.free, 1]))
            weights = np.r_[(1 - self.net_share) * weights, self.net_share]
        link, own = (weights @ np.array(part) for part in zip(*fitted))
        return replace(self.regression, likelihood=self.regression.likelihood.guided(link, own, share))

    def monotone(self) -> Mixture:
        """Of the sample's columns."""
        fits, weights = self._curves
        mixture = Mixture([fit.monotone(self.signs) for fit in fits], weights).among(self.columns)
        return mixture.joined_by(self._net, self.net_share) if self.net_share else mixture
