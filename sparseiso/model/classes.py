"""Several classes: each is fitted against the rest, and a softmax joins their log odds.

The softmax has a slope and an intercept for each class, lightly penalised toward 1 and 0. A class's own log odds are
monotone in its predictors. Its joined probability need not be, since another class may rise faster.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.design.design import Design
from sparseiso.design.response import is_class
from sparseiso.design.sample import Covariates, Sample
from sparseiso.estimation.fit import Fit, Predictor
from sparseiso.estimation.solution import Rule, Support
from sparseiso.families.abilities import SeveralClasses, labels_of
from sparseiso.families.base import Family
from sparseiso.families.binomial import SUREST
from sparseiso.families.measures.tested import Forecast
from sparseiso.smooth.candidates import associations_in
from sparseiso.smooth.surface import SmoothPredictor

_SLOPE_PRECISION, _INTERCEPT_PRECISION = 4.0, 0.01  # of their priors. Separated classes would make a slope infinite


def against_rest(sample: Sample, code: int) -> Sample:
    assert isinstance(sample.family, SeveralClasses)
    return replace(sample, family=sample.family.against_rest(code), outcome=is_class(sample.outcome, code))


def each_class(sample: Sample) -> list[Sample]:
    """The two-class samples; or for any other family, the sample itself."""
    if not isinstance(sample.family, SeveralClasses):
        return [sample]
    return [against_rest(sample, code) for code in range(len(sample.family.labels))]


def design_of_class(design: Design, code: int) -> Design:
    unprepared, sample, idle = (against_rest(rows, code) for rows in (design.unprepared, design.sample, design.idle))
    response = replace(design.response, family=sample.family, classes=labels_of(design.sample.family) or ())
    return replace(design, response=response, unprepared=unprepared, sample=sample, idle=idle)


@dataclass(frozen=True)
class Softmax:
    family: Family[Any]
    slopes: Floats
    intercepts: Floats

    @classmethod
    def of(cls, sample: Sample, log_odds: Floats) -> "Softmax":
        from scipy.optimize import minimize

        k, w = log_odds.shape[1], sample.counts
        is_own = sample.outcome[:, None] == np.arange(k)
        centre, precision = np.repeat([1.0, 0.0], k), np.repeat([_SLOPE_PRECISION, _INTERCEPT_PRECISION], k)

        def objective(parameters: Floats) -> tuple[float, Floats]:
            chances = np.asarray(cls(sample.family, *np.split(parameters, 2)).forecast(log_odds).chances)
            excess, away = w[:, None] * (chances - is_own), parameters - centre
            value = precision @ away**2 / 2 - w @ np.log(chances[is_own] + 1e-300)
            return float(value), precision * away + np.r_[(excess * log_odds).sum(axis=0), excess.sum(axis=0)]

        bounds = [(0, None)] * k + [(None, None)] * k
        return cls(sample.family, *np.split(minimize(objective, centre, jac=True, bounds=bounds, tol=1e-12).x, 2))

    def forecast(self, log_odds: Floats) -> Forecast:
        return self.family.forecast(log_odds * self.slopes + self.intercepts, np.empty(0))


@dataclass(frozen=True)
class ClassesPredictor:
    members: tuple[SmoothPredictor, ...]  # one for each class
    softmax: Softmax

    rule: ClassVar[Rule] = "blend"
    staircase: ClassVar[None] = None
    baseline: ClassVar[None] = None

    @classmethod
    def of(cls, members: Sequence[Any], sample: Sample) -> "ClassesPredictor":
        log_odds = [_log_odds(member, sample.X[:, member.used], sample.given) for member in members]
        return cls(tuple(members), Softmax.of(sample, np.column_stack(log_odds)))

    @property
    def used(self) -> list[int]:
        return sorted({column for member in self.members for column in member.used})

    @property
    def directions(self) -> dict[int, int]:
        return dict.fromkeys(self.used, 0)

    def by(self, rule: Rule) -> Self:
        return self

    def forecast(self, values: Floats, given: Covariates) -> Forecast:
        parts = [
            _log_odds(member, values[:, np.searchsorted(self.used, member.used)], given) for member in self.members
        ]
        return self.softmax.forecast(np.column_stack(parts))


def _log_odds(member: SmoothPredictor, values: Floats, given: Covariates) -> Floats:
    return np.clip(member.link(values, given) + member.link_model.own[0], -SUREST, SUREST)


def fit_classes(fit_one: Callable[[Sample], Fit], sample: Sample) -> Fit:
    """Its support is the union of the classes', which are its `parts`."""
    parts = tuple(map(fit_one, each_class(sample)))
    predictor = ClassesPredictor.of([part.predictor for part in parts], sample)
    union = tuple(sorted({column for part in parts for column in part.best.columns}))
    support = Support(union, (0,) * len(union), sum(part.best.loss for part in parts), 1.0)
    fitted = predictor.forecast(sample.X[:, predictor.used], sample.given).value
    solution = replace(parts[0].solution, ranked=(support,))
    return replace(parts[0], solution=solution, predictor=predictor, target=sample, fitted=fitted, parts=parts)


def joined(fit_one: Callable[[Sample], Predictor], sample: Sample) -> Predictor:
    """A smooth predictor, or for several classes the join of one for each."""
    members = list(map(fit_one, each_class(sample)))
    return ClassesPredictor.of(members, sample) if isinstance(sample.family, SeveralClasses) else members[0]


def strengths(sample: Sample) -> Floats:
    """Each column's absolute association with the response, or its greatest with any one class."""
    return np.max([np.abs(associations_in(own)) for own in each_class(sample)], axis=0)
