"""A linear or logistic model that increases with every column, and is flat outside their training range."""

from dataclasses import dataclass

import numpy as np

from sparseiso.core.arrays import Floats
from sparseiso.linear.glm import Linear, Scaling, fit_designs
from sparseiso.sample.sample import Sample


@dataclass(frozen=True)
class Trend:
    model: Linear
    low: Floats
    high: Floats

    def predict(self, points: Floats) -> Floats:
        return self.model.predict(np.clip(points, self.low, self.high))


def fit_trend(sample: Sample) -> Trend:
    """Columns whose slopes come out negative are dropped, the worst first. The penalty is worth one row."""
    scaling = Scaling.of(sample.X, sample.w)
    Z = scaling.apply(sample.X)
    while True:
        theta = fit_designs(Z[None], sample.y, sample.w, sample.family.logit, 1.0)[0][0]
        if theta[1:].min() >= -1e-12:
            model = scaling.model(theta[0], np.maximum(theta[1:], 0), sample.family.logit)
            return Trend(model, sample.X.min(axis=0), sample.X.max(axis=0))
        Z[:, theta[1:].argmin()] = 0
