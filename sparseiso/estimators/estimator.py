"""Settings that can fit a sample."""

from sparseiso.estimators import exact, smooth
from sparseiso.estimators.fit import Fit
from sparseiso.estimators.settings import Settings
from sparseiso.sample.sample import Sample


class Estimator(Settings):
    def fit(self, sample: Sample) -> Fit:
        return (smooth if self.smooth else exact).fit(self, sample)
