"""The partial likelihood with delayed entry and with competing events, beside R's survival package."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from sparseiso.families.likelihood import PenalisedLikelihood
from sparseiso.families.partial_likelihood import PartialLikelihood


def cohort():
    """No random numbers, so that R can be given the same rows. Most times are tied."""
    i = np.arange(90)
    x, entry = np.sin(i * 1.7), i * 7 % 5
    time = entry + 1 + np.floor((i * 11 % 13) * np.exp(-x / 2) / 2)
    return pd.DataFrame(
        {"x": x, "z": i % 2, "entry": entry, "time": time, "status": i * i % 7 % 3, "g": i // 50, "w": 0.5 + i % 4}
    )


def fitted(data, **more):
    columns = (data.time * 1.0, data.status == 1, data.g, data.w * 1.0)
    likelihood = PartialLikelihood(*(column.to_numpy() for column in columns), **more)
    design, none = data[["x", "z"]].to_numpy(), np.empty(0)
    slopes = PenalisedLikelihood(likelihood, design, np.zeros(2)).maximise(np.zeros(2))
    link = design @ slopes
    inverse = np.linalg.inv(likelihood.expand(design, link, none).information)
    influence = likelihood.row_scores(design, link, none) @ inverse
    hazards = np.exp(likelihood.baseline(link).log_hazards_at(np.array([6.0])))[:, 0]
    value = likelihood.values(link[None], none[None])
    return np.r_[slopes, value, inverse.diagonal(), (influence**2).sum(axis=0), hazards]


# Of coxph: the coefficients, the log-likelihood, the plain and the robust variances, and the hazards by time 6.
def test_delayed_entry_with_ties_strata_and_weights():
    data = cohort()
    from_r = [
        0.8900921,
        -0.12056411,
        -332.131058,
        0.0276090161,
        0.0437551694,
        0.0563243517,
        0.0808669673,
        0.701348267,
        1.07206424,
    ]
    assert_allclose(fitted(data, entry=data.entry.to_numpy(float)), from_r, rtol=1e-6)


def test_competing_events_as_finegray_weighs_them():
    data = cohort().assign(w=1)
    from_r = [
        0.509672718,
        0.0365186991,
        -165.940646,
        0.0411566195,
        0.0787616173,
        0.0391369936,
        0.0766082328,
        0.448254163,
        0.523761391,
    ]
    assert_allclose(fitted(data, competing=(data.status == 2).to_numpy()), from_r, rtol=1e-6)


def test_cutting_a_row_in_two_changes_no_estimate():
    data = cohort().assign(entry=0.0)
    pieces = pd.concat([data.assign(time=data.time / 2, status=0), data.assign(entry=data.time / 2)])
    assert_allclose(fitted(pieces, entry=pieces.entry.to_numpy())[:5], fitted(data)[:5])
