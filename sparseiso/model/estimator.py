"""Settings that can fit a sample. This is the one place that chooses between the exact and the smooth fit."""

from dataclasses import replace

from sparseiso.design.sample import Sample
from sparseiso.estimation.fit import Fit
from sparseiso.estimation.settings import Settings
from sparseiso.exact.estimator import fit_exact
from sparseiso.families.abilities import SeveralClasses
from sparseiso.model.classes import fit_classes
from sparseiso.model.stacking import fit_imputed
from sparseiso.smooth.estimator import fit_smooth
from sparseiso.smooth.surface import SmoothPredictor


class Estimator(Settings):
    def fit(self, sample: Sample) -> Fit:
        if isinstance(sample.family, SeveralClasses):
            return fit_classes(self.fit, sample)
        if sample.recipe.n_imputations:
            return fit_imputed(self, sample)
        if not self.smooth:
            return fit_exact(self, sample)
        return fit_smooth(self, sample) if self.method == "ipir" else self._smooth_second_stage(sample)

    def _smooth_second_stage(self, sample: Sample) -> Fit:
        """A two-stage method chooses the support, which is then fitted smoothly."""
        first = fit_exact(self, sample)
        chosen = first.best.columns
        second = fit_smooth(self.on(chosen), first.target.on(chosen))
        assert isinstance(second.predictor, SmoothPredictor)
        return replace(
            first,
            solution=replace(first.solution, ranked=(replace(second.best, columns=chosen),)),
            predictor=replace(second.predictor, columns=chosen),
            fitted=second.fitted,
            weighing=second.weighing,
        )
