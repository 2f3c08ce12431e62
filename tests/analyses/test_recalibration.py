"""`recalibrate`, against R's regressions on the linear predictor."""

import numpy as np
import pytest
import statsmodels.api as sm
from cohorts import RESPONSES, cohort, fitted
from numpy.testing import assert_allclose
from scipy.special import expit, logit

import sparseiso as si

NEW = cohort(300, 1).assign(flag=0)


def line_in_m0(response, **arguments):
    """On NEW its linear predictor is a line in m0, so recalibration is the regression on m0."""
    return si.sparse_isoreg(f"{response} ~ flag", cohort().eval("flag = 1 * (m1 > 0)"), **{"adjust": "m0"} | arguments)


def test_it_matches_r():
    assert_allclose(line_in_m0("ill").recalibrate(NEW).predict(NEW), expit(-0.07647627138 + 0.84487056344 * NEW["m0"]))
    rate = line_in_m0("visits", family="poisson", adjust="m0 + offset(np.log(age))").recalibrate(NEW)
    assert_allclose(rate.predict(NEW), NEW["age"] * np.exp(-3.6051764118 + 0.5655066212 * NEW["m0"]), rtol=1e-7)
    cox = line_in_m0("Surv(time, event)").recalibrate(NEW)
    assert np.polyfit(NEW["m0"], cox.predict(NEW), 1)[0] == pytest.approx(0.5422841676)
    assert_allclose(cox.predict_survival(NEW[:1], [0.2, 1]).iloc[0], [0.6458549842, 0.2724314813], rtol=1e-7)


def test_the_level_alone_with_weights():
    data, new = cohort().assign(w=1.0), NEW.assign(w=NEW["age"])
    fit = fitted("binomial", data, smooth=True, weights="w")
    link = logit(fit.predict(new))
    shift = sm.GLM(new["ill"] == "yes", np.ones(300), sm.families.Binomial(), offset=link, var_weights=new["w"]).fit()
    assert_allclose(fit.recalibrate(new, slope=False).predict(new), expit(link + shift.params.iloc[0]))


@pytest.mark.parametrize("is_card", [False, True])
@pytest.mark.parametrize("family", RESPONSES)
def test_it_is_calibrated_there_and_is_saved_whole(family, is_card, tmp_path):
    fit = fitted(family, cohort(), adjust="age + centre")
    model = fit.scorecard() if is_card else fit
    before, after = model.predict(NEW), model.recalibrate(NEW)
    assert model.predict(NEW).equals(before)
    measures = after.evaluate(NEW).measures
    assert measures.get("calibration_slope", 1) == pytest.approx(1, abs=1e-5)
    assert measures["error"] <= model.evaluate(NEW).error or family == "binomial"
    after.save(tmp_path / "model.json")
    loaded = si.load(tmp_path / "model.json", trusted=True)
    assert_allclose(loaded.predict(NEW), after.predict(NEW))
    assert "Recalibrated on 300" in loaded.summary().as_text()


@pytest.mark.parametrize(
    ("smooth", "new", "message"),
    [
        (False, NEW, "smooth=True"),
        (True, NEW.assign(ill="no"), "the same in every row"),
        (True, NEW.assign(ill=np.where(NEW["ill"] == "no", "yes", "no")), "do not rise"),
        (True, NEW.assign(m1=0, ill=np.where(NEW["m0"] > 0, "yes", "no")), "separate"),
    ],
)
def test_refusals(smooth, new, message):
    with pytest.raises(si.InputError, match=message):
        fitted("binomial", cohort(), smooth=smooth).recalibrate(new)
