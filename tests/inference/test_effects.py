"""Effects, paired differences, and validation as it is reported."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from cohorts import MARKERS, RESPONSES, cohort, fitted
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import log_loss
from statsmodels.duration.survfunc import SurvfuncRight

import sparseiso as si
from sparseiso.linear.regression import regression_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SLOPES = {"gaussian": 1, "binomial": 1, "ordinal": 1, "poisson": 0.5, "cox": 1}


@pytest.mark.slow
@pytest.mark.parametrize("family", RESPONSES)
def test_real_effects_are_found_and_covered_and_a_third_predictor_is_not(family):
    fit = si.sparse_isoreg(RESPONSES[family] + MARKERS, cohort(400), 3, family=family, adjust="bs(age, df=4) + centre")
    for report in (fit.effects(alpha=0.01, n_splits=3), fit.effects(cohort(400, seed=1), 0.01)):
        table = report.table
        assert list(table.index) == [*fit.selected, "age", "centre[b]", "centre[c]"]
        truth = SLOPES[family] * np.array([1, -1, 0]) * (table["high"][:3] - table["low"][:3]).to_numpy(float)
        assert (table["ci_lower"][:3] < truth).all() and (truth < table["ci_upper"][:3]).all()
        assert (table["pvalue"][:3] < 0.01).tolist() == [True, True, False]
        assert ((table["pvalue"] < 0.01) == (table["ci_lower"] * table["ci_upper"] > 0)).all()
        assert "proxy" in report.summary().notes[0]


@pytest.mark.slow
def test_noise_that_the_selection_flatters_is_not_significant(capsys):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(80, 300))).add_prefix("g").assign(y=rng.normal(size=80))
    fit = si.sparse_isoreg("y ~ .", data, 2, screen=3, progress=True)
    assert sm.OLS(data["y"], sm.add_constant(data[fit.selected])).fit().pvalues[1:].min() < 0.01
    table = fit.effects(n_splits=20).table
    assert (table["pvalue"] > 0.5).all() and np.isinf(table["ci_upper"][table["selected_share"] < 0.5]).all()
    assert "effects" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
@pytest.mark.parametrize("groups", [None, "patient"])
def test_with_nothing_selected_they_are_statsmodels_estimates_and_no_surer(family, groups):
    data = cohort().assign(high=lambda rows: 1.0 * (rows["m0"] > 0), ill=lambda rows: 1.0 * (rows["ill"] == "yes"))
    adjust = "age + I(age**2) + C(centre, Treatment('c'))"
    fit = si.sparse_isoreg(f"{RESPONSES[family]} ~ high", data, family=family, adjust=adjust, groups=groups)
    table = fit.effects().table
    model = sm.GLM.from_formula(
        f"{RESPONSES[family]} ~ high + {adjust}", data, family=getattr(sm.families, family.title())()
    )
    robust = model.fit(cov_type="cluster", cov_kwds={"groups": data[groups] if groups else data.index}, tol=1e-12)
    low, high = table.loc["age", ["low", "high"]]
    changes = np.array([[0, 0, 0, 1, 0, 0], [0, 0, 0, 0, high - low, high**2 - low**2], np.eye(6)[1], np.eye(6)[2]])
    assert table["low"].tolist()[2:] == ["c", "c"]
    assert_allclose(table["estimate"], robust.t_test(changes).effect, atol=1e-6)
    theirs = 1.96 * np.maximum(robust.t_test(changes).sd, model.fit().t_test(changes).sd)
    assert ((table["ci_upper"] - table["estimate"]) / theirs).between(1, 1.3).all()


@pytest.mark.parametrize("family", ["ordinal", "cox"])
def test_a_rows_score_is_its_influence_on_the_gradient(family):
    data = cohort(40).assign(time=lambda rows: rows["time"] + rows.index / 1e4, w=1.5)

    def regression(rows):
        adjust = "strata(centre)" if family == "cox" else None
        return regression_of(fitted(family, rows, weights="w", adjust=adjust)._training.design.sample)

    design = data[["m0", "m1"]].to_numpy()
    whole = regression(data)
    mode = whole.mode(design, np.full(2, np.inf))
    heavier = regression(data.assign(w=1.5 * (1 + 1e-6 * (data.index == 7))))
    assert_allclose(
        heavier.expand(design, mode).gradient - whole.expand(design, mode).gradient,
        1e-6 * whole.row_scores(design, mode)[7],
        atol=1e-10,
    )


def test_separation_and_a_level_with_no_events_give_no_false_precision():
    data = cohort().assign(ill=lambda rows: (rows["m0"] > 0) & (rows["centre"] != "c"))
    table = si.sparse_isoreg("ill ~ m0", data, adjust="centre").effects().table
    assert table.loc["m0", "pvalue"] < 0.01 and np.isfinite(table.loc["m0", "ci_upper"])
    assert table.loc["centre[c]", "pvalue"] > 0.5


def test_the_usual_names_point_to_effects(auto):
    fit = si.sparse_isoreg("mpg ~ weight", auto)
    for name in ("bse", "pvalues", "conf_int"):
        with pytest.raises(AttributeError, match=r"effects\(\)"):
            getattr(fit, name)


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
@pytest.mark.parametrize("arguments", [{"include": "m0", "s": 2}, {"adjust": "m0", "s": 1}])
def test_nothing_is_added_by_noise_that_echoes_a_covariate(arguments):
    data = cohort().assign(echo=lambda rows: rows["m0"] + rows["m2"] / 2)[["y", "m0", "echo", "m3"]]
    fit = si.sparse_isoreg("y ~ .", data, **arguments)
    test = fit.permutation_test(9)
    assert test.pvalue > 0.1 and "add to m0" in test.summary().notes[0]
    assert "These rows do not show that the predictors add to the covariates." in fit.cross_validate(4).summary().notes
