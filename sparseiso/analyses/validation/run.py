"""Running a cross-validation, or an evaluation on an outside cohort."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sparseiso.analyses.baselines.baselines import baselines
from sparseiso.analyses.resample import cross_predict, tested_outside
from sparseiso.analyses.training import Training, plan_folds
from sparseiso.analyses.validation.scores import Trial
from sparseiso.analyses.validation.subgroups import Whence
from sparseiso.analyses.validation.validation import MODEL, Validation
from sparseiso.core.arguments import number_between
from sparseiso.core.arrays import Ints
from sparseiso.core.errors import InputError
from sparseiso.design.aligned import KeptTable
from sparseiso.design.frame import Frame
from sparseiso.design.profiles import Profile
from sparseiso.design.response import Response
from sparseiso.design.sample import Sample
from sparseiso.families.abilities import Survival, TwoClasses, require
from sparseiso.families.base import Family
from sparseiso.families.measures.tested import THRESHOLD, Forecast, Tested
from sparseiso.model.drift import Ranges, drift
from sparseiso.model.model import Model
from sparseiso.model.newdata import Predicted, among, column_in, observed_rows, on_new_rows, row_weights
from sparseiso.model.record import RowCounts


@dataclass(frozen=True)
class Criteria:
    """How predictions are to be judged."""

    family: Family[Any]  # at the stated time, if there is one
    threshold: float = THRESHOLD

    @classmethod
    def checked(cls, family: Family[Any], threshold: object, time: object) -> "Criteria":
        threshold = number_between("threshold", threshold, 0, 1, closed=True)
        if threshold != THRESHOLD:
            require(family, TwoClasses, f"threshold={threshold:g}")
        return cls(family if time is None else require(family, Survival, f"time={time!r}").at_time(time), threshold)

    def trial(self, tested: Mapping[str, Tested[Any]], scheme: str, sample: Sample, caveats: Sequence[str]) -> Trial:
        judged = {name: replace(part, threshold=self.threshold) for name, part in tested.items()}
        return Trial(self.family, judged, scheme, sample.groups is not None, caveats)


def cross_validate(training: Training, criteria: Criteria, cv: object, repeats: int, groups: object) -> Validation:
    design = training.design
    estimator = training.estimator
    sample, folds, scheme = plan_folds(design, cv, repeats, groups, estimator.seed)
    sample = replace(sample, family=criteria.family)
    refits = {MODEL: training.refit} | baselines(sample, estimator)
    tested = cross_predict(sample, refits, folds, estimator.workers)
    trial = replace(criteria.trial(tested, scheme, sample, training.caveats), is_exact=training.is_exact)
    return Validation(trial, Whence(design.table, design.index, design.sample_rows))


@dataclass(frozen=True)
class Evaluation:
    """A fitted model's side of an evaluation."""

    response: Response
    counts: RowCounts
    references: Mapping[str, Model[Any]]
    training: Training | None
    notes: Sequence[str]
    profiles: Sequence[Profile]
    ranges: Ranges

    def run(self, frame: Frame, predicted: Predicted, criteria: Criteria, has_fitted_rows: bool) -> Validation:
        sample, usable = observed_rows(self.response, predicted.known, predicted.given, frame, self.counts)

        def on_usable_rows(found: Predicted) -> Forecast:
            forecast = criteria.family.with_chances(found.forecast, found.baseline, found.given.stratum)
            return forecast[among(found.known, usable)]

        forecasts = {MODEL: on_usable_rows(predicted)}
        for name, model in self.references.items():
            forecasts[name] = on_usable_rows(
                on_new_rows(model.inputs, frame, model.predictor.forecast, model.predictor.baseline, warns=False)
            )
        caveats = list(self.notes)
        if (rows := self._with_every_predictor(frame, sample, usable)) is not None:
            forecasts |= self._other_baselines(replace(rows, family=criteria.family))
        elif self.training is not None:
            caveats.append("The linear baselines are left out, since they need every candidate predictor in every row.")
        if (weights := column_in(frame, self.counts.weights)) and sample.w.min() < sample.w.max():
            caveats.append(f"Rows are weighted by {weights}.")
        if predicted.n_imputed is not None and (filled := predicted.n_imputed[among(predicted.known, usable)]).any():
            caveats.append(
                f"Missing values were imputed from the training rows: {filled.sum():,}, in {(filled > 0).sum():,} of "
                f"the {sample.n:,} rows tested."
            )
        if n_left_out := len(frame) - len(set(usable.tolist())):
            caveats.append(f"{n_left_out} rows were left out as incomplete or of weight 0.")
        tested = {name: tested_outside(sample, forecast) for name, forecast in forecasts.items()}
        if has_fitted_rows:
            caveats.append("Some of these rows were fitted, so the measures are optimistic. Leave those out.")
        trial = replace(criteria.trial(tested, "outside cohort", sample, caveats), has_fitted_rows=has_fitted_rows)
        trial = replace(trial, is_exact=self.training is not None and self.training.is_exact)
        whence = Whence(KeptTable(frame.data), frame.data.index, usable)
        return Validation(trial, whence, self._drift(frame), self.counts.nobs)

    def _drift(self, frame: Frame) -> pd.DataFrame:
        """Of all the rows, also those that could not be tested."""
        w, copies = row_weights(self.response, frame, self.counts)
        return drift(self.profiles, self.ranges, frame, np.nan_to_num(w * copies))

    def _with_every_predictor(self, frame: Frame, sample: Sample, usable: Ints) -> Sample | None:
        if self.training is None:
            return None
        design = self.training.design
        try:
            cases = design.inputs(range(len(design.terms))).read(frame, warns=False)
        except InputError:  # a column that the model itself does not need is absent, or cannot be read
            return None
        return (
            replace(sample, X=cases.X[among(cases.known, usable)], covariates=cases.given[among(cases.known, usable)])
            if cases.known[usable].all()
            else None
        )

    def _other_baselines(self, rows: Sample) -> dict[str, Forecast]:
        assert self.training is not None
        return {
            name: model.forecast(rows)
            for name, model in self.training.fitted_baselines.items()
            if name not in self.references
        }
