"""The projection of the reference model onto s predictors (Piironen, Paasiniemi and Vehtari, 2020).

Each shortlisted support is fitted to the reference's predictions, which are far less noisy than the response. So the
best is the one that says what all the candidates say, and not the one that was luckiest. A long table has little noise
to remove, and the reference would only bring its own bias. So its share in the target fades to nothing there.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Ints
from sparseiso.smooth.approximation import approximated, on_the_rows, warm_started
from sparseiso.smooth.fits import FreeFit, MonotoneFit, PriorSigns
from sparseiso.smooth.priors import support_shape
from sparseiso.smooth.reference import Mixture, ReferenceModel

_REFERENCE_SHARES = (0.5, 0.9)  # of the target, on a narrow short table and on a wide one. The rest is the response


class Projection(NamedTuple):
    fit: MonotoneFit  # to the target
    evidence: float  # of its support, from the response itself


def projections(
    reference: ReferenceModel, shortlist: Sequence[Ints], signs: PriorSigns, count: int
) -> list[Projection]:
    """The `count` supports that fit the target best, best first. A lone support is fitted to the response."""
    observed = target = reference.regression
    if len(shortlist) > 1 and not observed.is_long:
        target = reference.blended(float(np.interp(reference.width, (0, 1), _REFERENCE_SHARES)) * (1 - observed.length))
    fits = [
        FreeFit(target, support_shape([reference.basis[k] for k in columns], reference.interactions), columns)
        for columns in shortlist
    ]
    if observed.is_long:
        fits[0] = warm_started(fits[0])
        fits = approximated(fits) if len(fits) > 1 else fits

    found = []
    for place, (free, fit) in enumerate(_best(fits, signs, count)):
        own_signs = _held(signs, fit)
        evidence = (
            fit.evidence if target is observed else replace(free, regression=observed).monotone(own_signs).evidence
        )
        if place == 0:
            fit = _finished(reference, free, fit, own_signs)
        found.append(Projection(fit, evidence))
    return found


def _best(fits: Sequence[FreeFit], signs: PriorSigns, count: int) -> list[tuple[FreeFit, MonotoneFit]]:
    """The sorts are stable, so among equals the shortlist's order stands."""
    best: list[tuple[FreeFit, MonotoneFit]] = []
    for free in sorted(fits, key=lambda fit: -round(fit.evidence, 6)):
        if len(best) == count and free.evidence < best[-1][1].evidence:  # a constraint can only cost evidence
            break
        best = sorted([*best, (free, free.monotone(signs))], key=lambda pair: -round(pair[1].evidence, 6))[:count]
    return best


def _held(signs: PriorSigns, fit: MonotoneFit) -> PriorSigns:
    """With those of `fit` stated."""
    stated = signs.stated.copy()
    stated[fit.columns] = fit.signs
    return replace(signs, stated=stated)


def _finished(reference: ReferenceModel, free: FreeFit, fit: MonotoneFit, signs: PriorSigns) -> MonotoneFit:
    """The chosen support on the rows themselves; and with the adaptive prior too, unless all its columns are plain."""
    exact = on_the_rows(free)
    fits = [fit if exact is free else exact.monotone(signs)]
    if not all(reference.basis[k].is_plain for k in fit.columns):
        fits.append(reference.adaptive(exact.regression, fit.columns).monotone(signs))
    mixture = Mixture.by_evidence(fits)
    return replace(fit, free=mixture.free, surface=mixture.surface(1.0)[1])
