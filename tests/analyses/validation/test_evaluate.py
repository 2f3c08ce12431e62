"""Measures on new data, and paired differences, against independent calculations."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from cohorts import cohort, fitted
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from statsmodels.duration.survfunc import SurvfuncRight

import sparseiso as si


def placements(score, y):
    wins = (np.sign(score[y][:, None] - score[~y]) + 1) / 2
    return wins.mean(axis=1), wins.mean(axis=0)


def delong_error(cases, controls):
    return np.sqrt(cases.var(ddof=1) / len(cases) + controls.var(ddof=1) / len(controls))


@pytest.mark.slow
def test_on_new_data_the_measures_match_independent_calculations(tmp_path):
    fit = fitted("binomial", cohort(), adjust="bs(age, df=4)")
    new = cohort(300, seed=1)
    result = fit.evaluate(new)
    y = (new["ill"] == "yes").to_numpy()
    p = fit.predict(new).to_numpy()
    ours = placements(p, y)
    assert_allclose(result.conf_int(0.1, "auc"), ours[0].mean() + stats.norm.ppf([0.05, 0.95]) * delong_error(*ours))
    alone = si.sparse_isoreg("ill ~ flat", cohort().assign(flat=0), adjust="bs(age, df=4)").predict(new.assign(flat=0))
    gaps = [a - b for a, b in zip(ours, placements(alone.to_numpy(), y))]
    found = result.differences.loc["covariates only", "auc"]
    assert_allclose(
        found[["difference", "pvalue"]],
        [gaps[0].mean(), 2 * stats.norm.sf(gaps[0].mean() / delong_error(*gaps))],
        rtol=1e-5,
    )
    log_odds = np.log(p / (1 - p))
    slope = sm.Logit(y, sm.add_constant(log_odds)).fit(disp=0).params[1]
    intercept = sm.GLM(y, np.ones(300), sm.families.Binomial(), offset=log_odds).fit().params[0]
    assert_allclose(
        result.measures[["calibration_slope", "calibration_intercept", "log_loss"]],
        [slope, intercept, log_loss(y, p)],
        atol=1e-7,
    )
    for measure in result.measures.drop(["ci_lower", "ci_upper"]).index:
        low, high = result.conf_int(measure=measure)
        assert low < result.measures[measure] < high
    assert "The predictors add to the covariates." in result.summary().notes and len(result.baselines) == 6
    fit.save(tmp_path / "fit.json")
    stored = si.load(tmp_path / "fit.json").evaluate(new[["ill", "m0", "m1", "age"]])
    pd.testing.assert_frame_equal(stored.differences, result.differences.loc[["constant", "covariates only"]])


@pytest.mark.slow
def test_survival_at_a_stated_time_allows_for_censoring():
    data = cohort(300).assign(time=lambda rows: rows["time"] + rows.index / 1e5)
    fit = fitted("cox", data[:150])
    new = data[150:]
    result = fit.evaluate(new, time=1)
    risk = 1 - fit.predict_survival(new, 1)[1].to_numpy()
    time, event = new["time"].to_numpy(), new["event"].to_numpy()
    followed = SurvfuncRight(time, ~event)
    weight = 1 / np.r_[1, followed.surv_prob][np.searchsorted(followed.surv_times, np.minimum(time, 1))]
    case, control = event & (time <= 1), time > 1
    auc = np.average((risk[case][:, None] > risk[control]).mean(axis=1), weights=weight[case])
    brier = (weight * (case | control) * (case - risk) ** 2).mean()
    curve = SurvfuncRight(time, event)
    observed = 1 - curve.surv_prob[curve.surv_times <= 1][-1]
    slope = sm.PHReg(time, fit.predict(new), event).fit().params[0]
    assert_allclose(
        result.measures[["auc", "brier", "observed_expected", "calibration_slope"]],
        [auc, brier, observed / risk.mean(), slope],
    )
    assert fit.cross_validate(3, time=1).differences.loc[("constant", "brier"), "ci_upper"] < 0
    with pytest.raises(si.InputError, match="followed past it"):
        fit.evaluate(new, time=1e4)


@pytest.mark.slow
def test_a_printed_rule_is_validated_as_printed():
    fit = fitted("binomial", cohort())
    new = cohort(seed=1)
    rules = fit.rules(threshold=0.3)["rule"][:-1].str.removeprefix("if ")
    called = np.any([new.eval(rule) for rule in rules], axis=0)
    assert fit.evaluate(new, rule="min", threshold=0.3).error == pytest.approx((called != (new["ill"] == "yes")).mean())
    split = [(np.arange(100), np.arange(100, 160))]
    expected = fit.update(data=cohort()[:100]).evaluate(cohort()[100:], rule="min", threshold=0.3)
    assert fit.cross_validate(split, rule="min", threshold=0.3).error == pytest.approx(expected.error)
    for arguments in ({"threshold": 0.3}, {"time": 1}, {"rule": "least"}):
        with pytest.raises(si.InputError):
            fitted("gaussian", cohort()).evaluate(new, **arguments)


def test_compare_finds_a_lead_that_the_error_rate_hides():
    data = cohort(1200).assign(rare=lambda rows: rows["y"] + rows["m3"] > 4)
    scores = si.compare("rare ~ m0 + m1", data, 2, methods=["constant", "ipir-smooth"], cv=4)
    assert (
        scores.differences.loc[("constant", "error"), "pvalue"]
        > 0.05
        > scores.differences.loc[("constant", "log_loss"), "pvalue"]
    )


@pytest.mark.slow
def test_a_stratified_splitter_stratifies_survival_on_the_event():
    fit = si.sparse_isoreg("Surv(time, event) ~ m0", cohort())
    tested = fit.cross_validate(StratifiedKFold(4))._tested
    assert np.ptp(np.bincount(tested.fold, tested.outcome.event)) <= 1
