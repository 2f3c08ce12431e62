"""Selecting on a de-noised response."""

from dataclasses import replace

from sparseiso.families.gaussian import Gaussian
from sparseiso.linear.precondition import preconditioned_response
from sparseiso.model import steps
from sparseiso.model.steps import Step
from sparseiso.sample.sample import Sample


def precondition(sample: Sample, s: int) -> tuple[Sample, Sample, list[Step]]:
    """The sample to select on, and the one to fit. A response that has no exact fit is replaced in both."""
    guide = replace(sample, family=Gaussian("risk score"), outcome=preconditioned_response(sample, s))
    fits_response = bool(sample.family.losses)
    return guide, sample if fits_response else guide, steps.preconditioned(fits_response)
