"""What the smooth fit needs to know of a family: its log-likelihood as a function of the link.

Besides a link for each row, a likelihood may have parameters of its own, such as an intercept.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from sparseiso.core.arrays import Floats


class Expansion(NamedTuple):
    """The derivatives of a log-likelihood in its own parameters, and then in a design's coefficients."""

    gradient: Floats
    information: Floats  # minus the second derivatives


class Working(NamedTuple):
    """For each row, the first derivative in its link, and minus the second. Both carry the row's weight."""

    score: Floats
    curvature: Floats


class Likelihood(ABC):
    noise: ClassVar[float] = 1.0  # the variance of one row on the scale of the link, which is the priors' unit
    is_quadratic: ClassVar[bool] = False

    w: Floats  # counts of rows
    start: Floats  # its own parameters when every link is 0
    unit = 1.0  # what a link of 1 here is on the family's scale
    origin = 0.0  # and an own parameter of 0

    @abstractmethod
    def values(self, links: Floats, own: Floats) -> Floats:
        """The log-likelihood of each of several fits. links: (fits, n); own: (fits, own parameters)."""

    @abstractmethod
    def working(self, link: Floats, own: Floats) -> Working: ...

    @abstractmethod
    def expand(self, design: Floats, link: Floats, own: Floats) -> Expansion: ...

    @abstractmethod
    def guided(self, link: Floats, own: Floats, share: float) -> "Likelihood":
        """The likelihood of a response that is partly as observed, and by `share` as another fit predicts it."""

    def profiled(self, value: Floats) -> Floats:
        """A penalised log-likelihood, with any unknown scale of the noise integrated out."""
        return value


class MeanLikelihood(Likelihood):
    """A number a row, whose mean is a function of an intercept plus the link: an exponential family."""

    def __init__(self, y: Floats, w: Floats) -> None:
        self.y = y
        self.w = w
        self.start = np.array([self.first_intercept()])

    @abstractmethod
    def first_intercept(self) -> float: ...

    @abstractmethod
    def row_values(self, link: Floats) -> Floats:
        """Each row's log-likelihood, where the link includes the intercept."""

    @abstractmethod
    def moments(self, link: Floats) -> tuple[Floats, Floats]:
        """Each row's mean and variance."""

    def values(self, links: Floats, own: Floats) -> Floats:
        return self.row_values(links + own) @ self.w

    def working(self, link: Floats, own: Floats) -> Working:
        mean, variance = self.moments(link + own)
        return Working(self.w * (self.y - mean), self.w * variance)

    def expand(self, design: Floats, link: Floats, own: Floats) -> Expansion:
        score, curvature = self.working(link, own)
        design = np.column_stack([np.ones(len(link)), design])
        rooted = design * np.sqrt(curvature)[:, None]
        return Expansion(score @ design, rooted.T @ rooted)

    def guided(self, link: Floats, own: Floats, share: float) -> Likelihood:
        return type(self)((1 - share) * self.y + share * self.moments(link + own)[0], self.w)
