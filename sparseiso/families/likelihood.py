"""A family's log-likelihood as a function of the linear predictor, `link` for short; and its maximisation.

Besides a link for each row, a likelihood may have parameters of its own, such as an intercept.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from sparseiso.core.arrays import Bools, Floats, Ints
from sparseiso.core.chunks import Matrix, gram, in_chunks

_MOST_STEPS = 50  # separated classes, the slowest case, gain one unit of log odds a step, and a float resolves 37
_MOST_HALVINGS = 30  # by then a step is a billionth of Newton's
_ROUNDING = 1e-12  # the relative error of a sum over many rows; a smaller loss is no reason to halve a step
TOLERANCE = 1e-9  # twice the expected gain in log-likelihood. The last step is still taken, which squares the error


class Expansion(NamedTuple):
    """The derivatives of a log-likelihood in its own parameters, and then in a design's coefficients."""

    gradient: Floats
    information: Floats  # minus the second derivatives


class Working(NamedTuple):
    """For each row, the first derivative in its link, and minus the second. Both carry the row's weight."""

    score: Floats
    curvature: Floats


class Likelihood(ABC):
    noise: float = 1.0  # the variance of one row on the scale of the link, which is the priors' unit
    is_quadratic: ClassVar[bool] = False
    heavy_tailed: ClassVar[bool] = False  # whether one row's score can swamp the rest

    w: Floats  # counts of rows
    start: Floats  # its own parameters when every link is 0
    absorbing: ClassVar[int] = 0  # 1 if they add to the link, and -1 if the link is taken from them
    unit = 1.0  # what a link of 1 here is on the family's scale
    origin = 0.0  # and an own parameter of 0

    @property
    def residual_unit(self) -> float:
        """The root of what a deviance of 1 here is on the family's scale."""
        return self.unit

    @abstractmethod
    def values(self, links: Floats, own: Floats) -> Floats:
        """The log-likelihood of each of several fits. links: (fits, n); own: (fits, own parameters)."""

    @abstractmethod
    def working(self, link: Floats, own: Floats) -> Working: ...

    @abstractmethod
    def expand(self, design: Matrix, link: Floats, own: Floats) -> Expansion: ...

    @abstractmethod
    def row_scores(self, design: Floats, link: Floats, own: Floats) -> Floats:
        """Each row's part of the gradient, for a robust variance."""

    @property
    def quickest_order(self) -> Ints | None:
        """The order in which it reads the rows, if not their own."""
        return None

    def dispersion(self, pearson: float) -> float:
        """The variance of a score over the model's, given Pearson's estimate of it. A weighted row is one unit."""
        return float(self.w.mean())

    def baseline(self, link: Floats) -> Any:
        """What a partial likelihood leaves out, estimated given the links."""
        return None

    def guided(self, link: Floats, own: Floats, share: float) -> "Likelihood":
        """The likelihood of a response that is partly as observed, and by `share` as another fit predicts it."""
        return _Guided(self, link, self.working(link, own).curvature, share)

    def profiled(self, value: Floats) -> Floats:
        """A penalised log-likelihood, with any unknown scale of the noise integrated out."""
        return value


class Drift(NamedTuple):
    """The derivatives of a wider model, at the fit. Its parameters are the fit's, and then a drift for some columns."""

    gradient: Floats
    information: Floats
    row_scores: Floats


class Course(NamedTuple):
    """How far the effects of some columns are from their averages, at each event or each threshold."""

    at: Floats  # the time; or the place of the level just below the threshold, from 0
    share: Floats  # of the outcomes that come before it
    weight: Floats
    change: Floats  # (points, columns)


class Proportional(Likelihood):
    """A likelihood that gives a column one effect over the whole range of the response, and can test that.

    The alternative is a drift: an effect that is linear in the share of the outcomes that come earlier, or lower.
    """

    assumption: ClassVar[str]
    has_usual_test: ClassVar[bool] = False  # whether users know this very test for a linear model, and its p-value

    @property
    @abstractmethod
    def telling(self) -> Bools:
        """The rows that can show a drift, such as those with events."""

    @abstractmethod
    def drift(self, design: Floats, drifting: Floats, link: Floats, own: Floats) -> Drift:
        """The `drifting` columns lie in the span of the design and a constant."""

    @abstractmethod
    def course(self, drifting: Floats, link: Floats, own: Floats) -> Course:
        """One Newton step from the fit, for each column by itself."""


class MeanLikelihood(Likelihood):
    """A number a row, whose mean is a function of an intercept plus the link: an exponential family.

    The link is canonical unless a subclass replaces `working` and `observed`.
    """

    absorbing = 1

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

    def observed(self, link: Floats, own: Floats) -> Working:
        """With the curvature at the responses seen, for Newton's method. `working` has its expectation."""
        return self.working(link, own)

    def with_response(self, y: Floats) -> "MeanLikelihood":
        """The same likelihood, of other numbers on the scale of its own `y`."""
        return type(self)(y, self.w)

    def expand(self, design: Matrix, link: Floats, own: Floats) -> Expansion:
        score, curvature = self.observed(link, own)
        root, size = np.sqrt(curvature), 1 + design.shape[-1]
        gradient, information = np.zeros((*link.shape[:-1], size)), np.zeros((*link.shape[:-1], size, size))
        gradient[..., 0] = score.sum(axis=-1)
        for rows, chunk in in_chunks(design):  # any first axis is of several fits
            rooted = np.empty((*gradient.shape, chunk.shape[-2]))
            rooted[..., 0, :] = root[..., rows]
            np.multiply(chunk.swapaxes(-1, -2), rooted[..., :1, :], out=rooted[..., 1:, :])
            gradient[..., 1:] += (score[..., None, rows] @ chunk)[..., 0, :]
            information += rooted @ rooted.swapaxes(-1, -2)
        return Expansion(gradient, information)

    def row_scores(self, design: Floats, link: Floats, own: Floats) -> Floats:
        return self.working(link, own).score[:, None] * np.column_stack([np.ones(len(link)), design])

    def guided(self, link: Floats, own: Floats, share: float) -> Likelihood:
        return self.with_response((1 - share) * self.y + share * self.moments(link + own)[0])


class _Guided(Likelihood):
    """For a response that cannot be averaged with a prediction: its likelihood, and a pull toward the other fit's link.

    The pull is the quadratic that data drawn from that fit would give. It ignores a shift of all the links.
    """

    def __init__(self, observed: Likelihood, link: Floats, curvature: Floats, share: float) -> None:
        self.w = observed.w
        self.start = observed.start
        self.noise = observed.noise
        self._observed = observed
        self._kept = 1 - share
        self._link = link
        self._pull = share * curvature
        self._total = self._pull.sum() or 1.0

    def _centred(self, columns: Floats) -> Floats:
        return columns - self._pull @ columns / self._total

    def values(self, links: Floats, own: Floats) -> Floats:
        return (
            self._kept * self._observed.values(links, own) - self._pull @ self._centred((links - self._link).T) ** 2 / 2
        )

    def working(self, link: Floats, own: Floats) -> Working:
        score, curvature = self._observed.working(link, own)
        return Working(
            self._kept * score + self._pull * self._centred(self._link - link), self._kept * curvature + self._pull
        )

    def expand(self, design: Matrix, link: Floats, own: Floats) -> Expansion:
        gradient, information = (self._kept * part for part in self._observed.expand(design, link, own))
        score, pulled = self._pull * self._centred(self._link - link), np.zeros(design.shape[1])
        for rows, chunk in in_chunks(design):
            pulled += self._pull[rows] @ chunk
            gradient[len(own) :] += score[rows] @ chunk
            information[len(own) :, len(own) :] += gram(chunk, self._pull[rows])
        information[len(own) :, len(own) :] -= np.outer(pulled, pulled) / self._total
        return Expansion(gradient, information)

    def row_scores(self, design: Floats, link: Floats, own: Floats) -> Floats:
        raise TypeError("A guided likelihood is for fitting, and has no sampling variance.")


@dataclass(frozen=True)
class PenalisedLikelihood:
    """``log-likelihood - sum(precision * parameters**2) / 2``.

    The parameters are the likelihood's own, and then the design's coefficients. With a `MeanLikelihood` the design
    may be a stack (fits, n, k), and the parameters are then (fits, own + k).
    """

    likelihood: Likelihood
    design: Floats
    precision: Floats
    offset: Floats | float = 0.0

    def split(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The linear predictor, and the likelihood's own parameters."""
        n_own = len(self.likelihood.start)
        return self.offset + (self.design @ parameters[..., n_own:, None])[..., 0], parameters[..., :n_own]

    def value(self, parameters: Floats) -> Floats:
        """An entry for each fit."""
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):  # a wild step is simply not taken
            values = self.likelihood.values(*map(np.atleast_2d, self.split(parameters)))
            return np.where(np.isfinite(values), values - parameters**2 @ self.precision / 2, -np.inf)

    def maximise(self, start: Floats, tolerance: float = TOLERANCE) -> Floats:
        """The maximum or, where there is none, the point at which the gains became negligible."""
        parameters, value = start, None
        for _ in range(_MOST_STEPS):
            gradient, information = self.likelihood.expand(self.design, *self.split(parameters))
            gradient = gradient - self.precision * parameters
            step = np.linalg.solve(information + np.diag(self.precision), gradient[..., None])[..., 0]
            if self.likelihood.is_quadratic or (step * gradient).sum(axis=-1).max() < tolerance:
                return parameters + step
            parameters, value = damped(self.value, parameters, step, self.value(parameters) if value is None else value)
        return parameters


def damped(
    objective: Callable[[Floats], Floats], parameters: Floats, step: Floats, before: Floats
) -> tuple[Floats, Floats]:
    """The parameters and the objective after a step that is halved until it gains.

    Undamped, one outlier can throw Newton's method far off.
    """
    for _ in range(_MOST_HALVINGS):
        after = objective(parameters + step)
        worse = (after < before - _ROUNDING * np.abs(before)).reshape(*step.shape[:-1], 1)
        if not worse.any():
            return parameters + step, after
        step = np.where(worse, step / 2, step)
    return np.where(worse, parameters, parameters + step), np.maximum(before, after)
