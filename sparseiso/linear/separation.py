"""Covariates that separate the outcomes, such as a level with no events, and the prior that keeps their fit finite.

The likelihood then rises for ever along some direction of the covariates' coefficients. Such a direction is known by
its information, which is ample at the start and gone where the fit stops. That holds for every family and every coding.
The predictors need no such care, since their coefficients always have a prior.

Only those directions get a prior, so a fit without separation is the maximum of the likelihood.
"""

from dataclasses import replace

import numpy as np

from sparseiso.core.arrays import Bools, Floats
from sparseiso.linear.regression import Regression

# Of a separated level's log ratio to the others: weakly informative, since it allows ratios of 100 and more.
PRIOR_SD = 2.5
_GONE = 1e-5  # information. A diverging fit stops at some 20 times FLAT, and one event in a million rows leaves more
_AMPLE = 1e-3  # what never had this much is collinear, not separated
_NEGLIGIBLE = 1e-3  # a part of a unit vector that comes from stopping short of infinity


def _sizes(regression: Regression) -> Floats:
    """A typical change in each standardised covariate: for an indicator exactly its step, and for a normal one 2.4."""
    return np.sqrt(np.average(regression.covariates**4, axis=0, weights=regression.likelihood.w) + 3)


def diverging(regression: Regression) -> Floats:
    """The directions in which the likelihood has no maximum: (covariates, k), orthonormal per typical change."""
    n, n_covariates = regression.covariates.shape
    if regression.likelihood.is_quadratic or not n_covariates:
        return np.empty((n_covariates, 0))
    nothing = np.empty((n, 0))
    left, directions = np.linalg.eigh(regression.expand(nothing, regression.null).information)
    if not (flat := directions[:, left < _GONE]).size:
        return np.empty((n_covariates, 0))
    at_first, turns = np.linalg.eigh(flat.T @ regression.expand(nothing, regression.start).information @ flat)
    lost = (flat @ turns[:, at_first > _AMPLE])[-n_covariates:]
    directions, lengths, _ = np.linalg.svd(_sizes(regression)[:, None] * lost, full_matrices=False)
    return directions[:, lengths > _NEGLIGIBLE]


def involved(directions: Floats) -> Bools:
    """Which covariates have a part in `diverging` directions."""
    return np.linalg.norm(directions, axis=1) > _NEGLIGIBLE


def restrained(regression: Regression) -> Regression:
    """The same regression, with a prior on whatever diverges.

    The columns of one direction share one prior's strength. So a reference level, which moves all its factor's columns,
    is held no harder than any other level.
    """
    directions = diverging(regression)
    if not directions.size:
        return regression
    shares = (directions**2).sum(axis=1) * involved(directions)
    return replace(regression, restraint=shares * (_sizes(regression) / PRIOR_SD) ** 2)


def separated_levels(regression: Regression, directions: Floats, codes: Floats) -> Floats:
    """Those of a variable's `codes`, one a row, whose rows diverge together and are then fitted exactly."""
    n = len(codes)
    moved = regression.covariates @ (directions / _sizes(regression)[:, None])
    span = np.linalg.qr(moved - moved.mean(axis=0))[0]
    is_exact = np.abs(regression.working(np.empty((n, 0)), regression.null).score) < _GONE * regression.likelihood.w
    found = []
    for code in np.setdiff1d(codes, codes[~is_exact]) if not is_exact.all() else ():
        indicator = (codes == code) - np.mean(codes == code)
        if np.sum((indicator @ span) ** 2) > (1 - _NEGLIGIBLE) * (indicator @ indicator):
            found.append(code)
    return np.array(found)
