"""One model from multiple imputations (Wood, White and Royston, 2008).

The completed tables are stacked, with each copy of a row counting 1 / m, and the predictors are selected and fitted
once. On a wide table only the candidates are imputed. They are found with the gaps at their medians.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sparseiso.design.imputation import completed, with_gaps
from sparseiso.design.sample import Sample
from sparseiso.estimation.fit import Fit
from sparseiso.estimation.settings import Settings
from sparseiso.linear.numbers import AsNumbers
from sparseiso.linear.regression import regression_of
from sparseiso.linear.residuals import Residuals
from sparseiso.linear.separation import restrained
from sparseiso.smooth.candidates import candidates, ranked_columns
from sparseiso.smooth.estimator import fit_smooth
from sparseiso.smooth.surface import SmoothPredictor


def fit_imputed(settings: Settings, sample: Sample) -> Fit:
    plain = sample.singly_imputed()
    numbers, residuals = AsNumbers.learn(plain), Residuals.of(restrained(regression_of(plain)))
    allowed = ranked_columns(settings, plain, numbers, residuals)[0]
    columns = np.sort(candidates(numbers.training.X, residuals, allowed, np.arange(len(settings.include)), settings.s))
    found = fit_smooth(settings.among(columns), _stacked(sample.on(columns), settings.seed))

    def in_sample(places: Sequence[int]) -> tuple[int, ...]:
        return tuple(columns[list(places)].tolist())

    assert isinstance(found.predictor, SmoothPredictor)
    predictor = replace(found.predictor, columns=in_sample(found.predictor.columns))
    ranked = tuple(replace(support, columns=in_sample(support.columns)) for support in found.solution.ranked)
    fitted = predictor.forecast(plain.X[:, predictor.used], plain.given).value
    return Fit(replace(found.solution, ranked=ranked), predictor, np.sort(allowed), plain, fitted, found.weighing)


def _stacked(sample: Sample, seed: int) -> Sample:
    """A complete row is there only once, with its whole weight."""
    has_gaps = np.isnan(with_gaps(sample)).any(axis=1)
    if not has_gaps.any():
        return sample.singly_imputed()
    stack, m = completed(sample, seed), sample.recipe.n_imputations
    is_copy = np.tile(has_gaps, m)
    stack = replace(stack, w=stack.w / np.where(is_copy, m, 1), table=None).take(is_copy | (stack.table == 0))
    return replace(stack, recipe=replace(stack.recipe, row_worth=sample.n / stack.n))
