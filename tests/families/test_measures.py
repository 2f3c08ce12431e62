"""Validation measures and their intervals: groups, leverage, offsets, horizons and rounding."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneOut

import sparseiso as si
from sparseiso.families.binomial import Binomial
from sparseiso.families.gaussian import Gaussian
from sparseiso.families.measures import tested as held_out
from sparseiso.families.measures.censoring import tied
from sparseiso.families.measures.measure import mean_of, paired
from sparseiso.families.measures.ranking import roc

SURV = "Surv(t, e) ~ x"


def cohort(n=120, seed=0, slope=0.6):
    rng = np.random.default_rng(seed)
    x, o = rng.normal(size=(2, n))
    return pd.DataFrame(
        {
            "x": x,
            "o": o,
            "y": slope * x + o + rng.normal(size=n),
            "k": rng.poisson(np.exp(slope * x + o)),
            "ill": (slope * x + o + rng.logistic(size=n) > 0).astype(int),
            "t": rng.exponential(np.exp(-slope * x - o)),
            "e": 1,
        }
    )


def fit(formula, data, **more):
    return si.sparse_isoreg(formula, data, smooth=True, n_jobs=1, **more)


def followed_to(data, end):
    return data.assign(t=np.minimum(data.t, end), e=data.e * (data.t <= end))


def notes(result):
    return " ".join(result.summary().notes)


def at_sites(sizes, outcome, predicted):
    site = np.repeat(np.arange(len(sizes)), sizes)
    rows = np.arange(len(site))
    forecast = held_out.Forecast(np.asarray(predicted, float))
    return held_out.Tested(np.asarray(outcome, float), np.ones(len(site)), forecast, rows, site, 0 * rows, np.inf)


def test_equal_groups_give_students_interval_of_their_means():
    values = np.repeat([11.0, 12, 14, 17], 5)
    tested = at_sites([5] * 4, values, values)
    assert_allclose(
        mean_of(values, tested).interval(tested, 0.05), stats.ttest_1samp(values[::5], 0).confidence_interval()
    )


def test_groups_that_agree_by_chance_get_the_interval_of_the_rows():
    values = np.tile([11.0, 12, 14, 17], 2)
    tested = at_sites([4, 4], values, values)
    assert_allclose(mean_of(values, tested).interval(tested, 0.05), stats.ttest_1samp(values, 0).confidence_interval())


@pytest.mark.parametrize("is_share", [False, True])
def test_intervals_hold_when_one_site_dominates(is_share):
    rng, sizes = np.random.default_rng(0), [200, 3, 3, 3, 3]
    held = []
    for _ in range(200):
        values = 10 + np.repeat(rng.normal(size=5), sizes) + rng.normal(size=212)
        tested = at_sites(sizes, values, values)
        low, high = mean_of(values > 10 if is_share else values, tested, is_share=is_share).interval(tested, 0.05)
        held.append(low <= (0.5 if is_share else 10) <= high)
    assert np.mean(held) >= 0.93


@pytest.mark.slow
def test_one_new_site_gets_the_intervals_of_its_rows():
    model = fit("y ~ x", cohort().assign(site=np.arange(120) % 12), groups="site")
    one, rows = (model.evaluate(new) for new in (cohort(seed=1).assign(site=99), cohort(seed=1)))
    pd.testing.assert_frame_equal(one.table, rows.table)
    pd.testing.assert_frame_equal(one.differences, rows.differences)
    assert "for that group alone" in notes(one) and "that group" not in notes(rows)
    uneven = model.evaluate(cohort(seed=1).assign(site=np.repeat(range(5), [108, 3, 3, 3, 3])))
    assert "5 groups are worth about 2" in notes(uneven)


def test_cases_from_one_site_leave_auc_and_sensitivity_unbounded():
    model = fit("ill ~ x", cohort().assign(site=np.arange(120) % 12), groups="site")
    new = cohort(seed=1)
    result = model.evaluate(new.assign(site=np.where(new.ill, 0, np.arange(120) % 8)))
    assert result.conf_int(measure="auc") == result.conf_int(measure="sensitivity") == (0, 1)
    assert result.differences.loc[("constant", "auc")].tolist()[1:] == [-1, 1, 1]
    assert "unbounded, the measure's whole range, for: sens.; AUC; KS." in notes(result)


def test_a_slope_through_two_sites_is_unbounded():
    tested = at_sites([20, 20], cohort(40).y, np.repeat([0, 1], 20))
    assert Gaussian("y").measures(tested)["calibration_slope"].interval(tested, 0.05) == (-np.inf, np.inf)


def test_a_slopes_variance_allows_for_leverage():
    data = cohort(30).assign(x=lambda rows: np.exp(rows.x))
    tested = at_sites([1] * 30, data.y, data.x)
    hc3 = sm.OLS(data.y, sm.add_constant(data.x)).fit(cov_type="HC3").bse["x"]
    assert Gaussian("y").measures(tested)["calibration_slope"].standard_error(tested) == pytest.approx(hc3, rel=0.06)


def test_two_cases_ranked_first_do_not_prove_a_model():
    perfect, level = (at_sites([1] * 5, [0, 0, 0, 1, 1], p) for p in ([0.1, 0.2, 0.3, 0.6, 0.7], [0.4] * 5))
    aucs = [Binomial("y", (0, 1)).measures(tested)["auc"] for tested in (perfect, level)]
    difference, low, _, pvalue = paired(*aucs, perfect, 0.05)
    assert difference == 0.5 and low < 0 and pvalue > 0.1  # by chance, one time in ten


@pytest.mark.slow
@pytest.mark.parametrize(
    ("response", "family"),
    [
        ("y", sm.families.Gaussian()),
        ("k", sm.families.Poisson()),
        ("ill", sm.families.Binomial()),
        ("Surv(t, e)", None),
    ],
)
def test_an_offset_earns_no_credit(response, family):
    model = fit(f"{response} ~ x", cohort(), adjust="offset(o)", family="poisson" if response == "k" else "auto")
    new = cohort(seed=1, slope=0)
    result, predicted = model.evaluate(new), model.predict(new)
    if family is None:
        slope = sm.PHReg(new.t, predicted - new.o, new.e, offset=new.o.to_numpy()).fit().params[0]
    else:
        regression = sm.GLM(new[response], sm.add_constant(family.link(predicted) - new.o), family, offset=new.o).fit()
        slope = regression.params.iloc[1]
    assert result.measures["calibration_slope"] == pytest.approx(slope, abs=1e-5)
    assert np.isnan(result.baselines.loc["constant", "calibration_slope"])
    if explained := {"y": "rsquared", "k": "deviance_explained"}.get(response):
        null = sm.GLM(new[response], np.ones(120), family, offset=new.o).fit().deviance
        assert result.measures[explained] == pytest.approx(1 - family.deviance(new[response], predicted) / null)


def test_cross_validated_noise_explains_no_deviance_beyond_the_offset():
    scores = si.compare(
        "k ~ x", cohort(slope=0), 1, family="poisson", adjust="offset(o)", methods=["linear-subset"], cv=3, n_jobs=1
    )
    assert abs(scores.table["deviance_explained"].item()) < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("n_followed_longer", [0, 1])
def test_a_row_censored_at_the_horizon_has_survived_it(n_followed_longer):
    data = followed_to(cohort(), 1.0)
    data.loc[data.index[data.e == 0][:n_followed_longer], "t"] = 1.1
    model = fit(SURV, data)
    risk = 1 - model.predict_survival(data, 1)[1]
    expected = [roc_auc_score(data.e, risk), ((data.e - risk) ** 2).mean(), data.e.mean() / risk.mean()]
    assert_allclose(model.evaluate(data, time=1).measures[["auc", "brier", "observed_expected"]], expected)
    if n_followed_longer:
        assert model.evaluate(data, time=1.05).conf_int(measure="auc") == (0, 1)


@pytest.mark.slow
def test_a_horizon_past_the_training_follow_up_is_warned_of():
    data = cohort().assign(arm=np.arange(120) % 2)
    short = followed_to(data, np.where(data.arm, 0.5, 3))
    stratified = fit(SURV, short, adjust="strata(arm)")
    for run in (
        lambda: fit(SURV, followed_to(data, 0.5)).evaluate(data, time=2),
        lambda: stratified.evaluate(data, time=2),
        lambda: si.compare(SURV, short, 1, adjust="strata(arm)", methods=["constant"], cv=2, time=2, n_jobs=1),
    ):
        with pytest.warns(si.SparseIsoWarning, match="past the last follow-up in training, 0.5"):
            assert "carried on flat" in notes(run())
    assert "carried on flat" not in notes(stratified.evaluate(data[data.arm == 0], time=2))


def test_times_tie_by_the_rule_of_aeqsurv():
    assert_array_equal(tied(np.array([1 + 1e-8, np.nan, 1, 1 + 1e-7, -1e-15])), [1, np.nan, 1, 1 + 1e-7, 0])
    assert_array_equal(tied(np.array([1e6 + 1e-3, 1e6, 1e6 + 1])), [1e6, 1e6, 1e6 + 1])
    assert_array_equal(tied(np.array([1e-9, 2e-9])), [1e-9, 2e-9])


@pytest.mark.slow
def test_exit_age_less_entry_age_is_the_time():
    clean = followed_to(cohort().assign(t=lambda rows: np.ceil(rows.t * 3) / 10), 0.8)
    entry = np.random.default_rng(1).integers(400, 800, 120) / 10
    noisy = clean.assign(t=(entry + clean.t) - entry)
    assert noisy.t.nunique() > clean.t.nunique()
    ours, right = fit(SURV, noisy), fit(SURV, clean)
    assert_allclose(ours.predict(), right.predict())
    assert_allclose(ours.kaplan_meier(noisy).table, right.kaplan_meier(clean).table)
    for time in (0.3, 0.1 + 0.2, 0.8):
        assert_allclose(ours.evaluate(noisy, time=time).table, right.evaluate(clean, time=round(time, 1)).table)


def test_counts_that_are_whole_but_for_rounding():
    data = cohort()
    exposure = np.exp(data.o)
    rounded = data.assign(k=(data.k / exposure).astype("float32") * exposure - 1e-15)
    assert_array_equal(
        fit("k ~ x", rounded, family="poisson").predict(), fit("k ~ x", data, family="poisson").predict()
    )
    with pytest.raises(si.InputError, match=r"fraction 1000000\.5"):
        fit("k ~ x", data.assign(k=np.r_[1e6 + 0.5, data.k[1:]]), family="poisson")


def test_evaluate_counts_the_values_that_it_imputed():
    model = fit("y ~ x", cohort(), adjust="o", missing="impute")
    new = cohort(seed=1)
    assert "imputed" not in notes(model.evaluate(new))
    new.loc[:4, "x"] = new.loc[3:5, "o"] = new.loc[0, "y"] = np.nan
    assert "imputed from the training rows: 7, in 5 of the 119 rows tested" in notes(model.evaluate(new))


def test_auc_compares_rows_within_a_fold():
    # The first fold has 1 of its 2 pairs in order, and the second all 4. Across folds, most are out of order.
    y, risk = np.array([1.0, 0, 0, 1, 1, 0, 0]), np.array([0.8, 0.7, 0.9, 0.3, 0.4, 0.1, 0.2])
    rows, fold = np.arange(7), np.array([0, 0, 0, 1, 1, 1, 1])
    tested = held_out.Tested(y, np.ones(7), held_out.Forecast(risk), rows, rows, fold, 4.0)
    assert Binomial("y", (0, 1)).measures(tested)["auc"].value == pytest.approx(5 / 6)
    false, true = roc(risk, y, 1 - y, tested)
    assert np.trapezoid(true, false) == pytest.approx(5 / 6)


@pytest.mark.slow
@pytest.mark.parametrize("cv", [10, LeaveOneOut()])
def test_a_constant_has_an_auc_of_a_half_in_any_folds(cv):
    data = pd.DataFrame({"y": np.arange(23) % 3 == 0}).eval("x = 1 * y")
    table = si.compare("y ~ x", data, methods=["ipir", "constant"], cv=cv, n_jobs=1).table
    assert table["auc"].tolist() == [1, 0.5]


def test_the_calibration_slope_ignores_the_levels_of_the_folds():
    # Within each fold y rises as predicted. The fold of high outcomes was trained on low ones.
    y, predicted = np.array([0.0, 1, 2, 5, 6, 7]), np.array([5.0, 6, 7, 0, 1, 2])
    rows = np.arange(6)
    tested = held_out.Tested(y, np.ones(6), held_out.Forecast(predicted), rows, rows, rows // 3, 3.0)
    assert Gaussian("y").measures(tested)["calibration_slope"].value == pytest.approx(1)


@pytest.mark.parametrize(
    ("response", "family"), [("ill", "binomial"), ("k", "poisson"), ("t", "gamma"), ("k", "tweedie")]
)
def test_observed_over_expected_is_the_ratio_of_the_weighted_totals(response, family):
    new = cohort(seed=1).assign(w=np.linspace(1, 3, 120))
    model = fit(f"{response} ~ x", cohort().assign(w=1.0), family=family, weights="w")
    ratio = model.evaluate(new).measures["observed_expected"]
    assert ratio == pytest.approx(new["w"] @ new[response] / (new["w"] @ model.predict(new)))


def test_the_summary_says_when_the_predictions_add_up_to_too_much():
    data = cohort(1500).eval("k = k + 1")
    model = fit("k ~ x", data.eval("k = 1.28 * k"), family="tweedie")
    assert "too high: they add up to 1.28 times" in " ".join(model.evaluate(data).summary().notes)
    assert "add up to" not in " ".join(model.evaluate(data.eval("k = 1.28 * k")).summary().notes)
    assert model.evaluate(data[:50].assign(k=0)).conf_int(measure="observed_expected") == (0, np.inf)
