"""Selecting on a de-noised response."""

from dataclasses import replace

from sparseiso.families.gaussian import Gaussian
from sparseiso.sample.sample import Sample
from sparseiso.solvers.linear.precondition import preconditioned_response


def precondition(sample: Sample, s: int) -> tuple[Sample, Sample]:
    """The sample to select on, and the one to fit. A response that has no exact fit is replaced in both."""
    guide = replace(sample, family=Gaussian("risk score"), outcome=preconditioned_response(sample, s))
    return guide, sample if sample.has_exact_fit else guide
