"""The confidence interval of a mean or a risk. benchmarks/means.py measures its coverage in full."""

import numpy as np
import pytest
from cohorts import RESPONSES, cohort, fitted
from numpy.testing import assert_allclose

import sparseiso as si

pytestmark = pytest.mark.slow
ENDS = ["mean_ci_lower", "mean_ci_upper"]


@pytest.mark.parametrize("family", RESPONSES)
def test_it_holds_the_prediction_and_narrows_with_its_level(family):
    fit, new = fitted(family, cohort(), adjust="centre"), cohort(20, 1)
    new.loc[0, "m0"] = np.nan
    prediction = fit.get_prediction(new, 0.5 if family == "cox" else None)
    wide, narrow = prediction.summary_frame()[1:], prediction.summary_frame(0.5)[1:]
    ordered = np.column_stack([wide[ENDS[0]], narrow[ENDS[0]], wide["mean"], narrow[ENDS[1]], wide[ENDS[1]]])
    assert (np.diff(ordered) >= 0).all() and (np.ptp(ordered, axis=1) > 0).all()
    assert prediction.summary_frame().loc[0, ENDS].isna().all()
    assert_allclose(wide["mean"], (fit.predict_incidence(new, 0.5)[0.5] if family == "cox" else fit.predict(new))[1:])


def test_for_a_share_it_is_about_the_textbook_one():
    y = np.r_[np.arange(400) % 10 < 2, np.arange(400) % 10 < 6]
    fit = si.sparse_isoreg("y ~ x", {"x": np.repeat([0, 1], 400), "y": y}, smooth=True)
    low, high = fit.get_prediction({"x": [0]}).summary_frame().loc[0, ENDS]
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(0.2 * 0.8 / 400), rel=0.3)


def test_a_predictor_chosen_from_noise_is_not_believed():
    rng = np.random.default_rng(0)
    data = {f"x{k}": rng.normal(size=100) for k in range(300)} | {"y": rng.random(100) < 0.5}
    fit = si.sparse_isoreg("y ~ .", data, 1, smooth=True)
    table = fit.get_prediction({fit.selected[0]: [-2.0, 2.0]}).summary_frame()
    assert (table[ENDS[0]] < 0.5).all() and (table[ENDS[1]] > 0.5).all()


def test_no_exposure_has_a_mean_of_0():
    fit = fitted("poisson", cohort(), adjust="offset(np.log(age))")
    assert fit.get_prediction(cohort(1).assign(age=0.0)).summary_frame().loc[0, ENDS].tolist() == [0, 0]
