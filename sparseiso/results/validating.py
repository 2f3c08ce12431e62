"""Running a cross-validation, or an evaluation on an outside cohort."""

from collections.abc import Sequence

from sparseiso.formula.frame import Frame
from sparseiso.formula.response import Response
from sparseiso.inference.resample import cross_predict, tested_outside
from sparseiso.records.record import RowCounts
from sparseiso.results.newdata import Predicted, column_in, observed_rows
from sparseiso.results.training import Training, plan_folds
from sparseiso.results.validation import MODEL, Trial, Validation
from sparseiso.rivals.baselines import baselines


def cross_validate(training: Training, cv: object, repeats: int, groups: object) -> Validation:
    design = training.design
    estimator = training.estimator
    sample, folds, scheme = plan_folds(design, cv, repeats, groups, estimator.seed)
    refits = {MODEL: training.refit} | baselines(sample, estimator)
    tested = cross_predict(sample, refits, folds, estimator.workers)
    caveats = ["Every step that looks at the response was repeated inside each fold.", *training.caveats]
    trial = Trial(sample.family, tested, scheme, sample.groups is not None, caveats)
    return Validation(trial, design.index[design.sample_rows])


def evaluate(
    response: Response, predicted: Predicted, frame: Frame, counts: RowCounts, notes: Sequence[str]
) -> Validation:
    sample, usable = observed_rows(response, predicted, frame, counts)
    tested = tested_outside(sample, predicted.forecast[usable[predicted.known]])
    caveats = list(notes)
    if weights := column_in(frame, counts.weights):
        caveats.append(f"Rows are weighted by {weights}.")
    if sample.n < len(frame):
        caveats.append(f"{len(frame) - sample.n} rows were left out as incomplete or of weight 0.")
    return Validation(
        Trial(sample.family, {MODEL: tested}, "outside cohort", sample.groups is not None, caveats),
        predicted.index[usable],
    )
