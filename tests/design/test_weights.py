"""Relative weights, frequency weights, grouped trials and rates. reference/grouped.R gives R's numbers."""

import numpy as np
import pandas as pd
import pytest
from cohorts import RESPONSES, cohort, fitted
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import sparseiso as si

BEETLES = pd.DataFrame(
    {
        "dose": [1.6907, 1.7242, 1.7552, 1.7842, 1.8113, 1.8369, 1.8610, 1.8839],
        "dead": [6, 13, 18, 28, 52, 53, 61, 60],
        "n": [59, 60, 62, 56, 63, 59, 62, 60],
    }
).assign(share=lambda rows: rows.dead / rows.n, flat=1.0)
DOCTORS = pd.DataFrame(
    {
        "age": list("12345") * 2,
        "smokes": np.repeat([1, 0], 5),
        "deaths": [32, 104, 206, 186, 102, 2, 12, 28, 28, 31],
        "years": [52407, 43248, 28612, 12663, 5317, 18790, 10673, 5710, 2585, 1462],
    }
).assign(rate=lambda rows: rows.deaths / rows.years, flat=1.0)
GROUPED = [
    ("cbind(dead, n - dead)", {}),
    ("share", {"family": "binomial", "weights": "n"}),
    ("np.round(share, 2)", {"family": "binomial", "weights": "n"}),
]


def notes(fit):
    return " ".join(fit.summary().notes)


@pytest.mark.slow
@pytest.mark.parametrize("family", RESPONSES)
def test_the_scale_of_whole_weights_changes_nothing(family):
    data = cohort(100)
    w = np.random.default_rng(0).integers(500, 5000, 100)
    one, other = (fitted(family, data, weights=own, smooth=True, adjust="cr(age, df=3)") for own in (w, w / 1000.5))
    assert_allclose(one.fittedvalues, other.fittedvalues, atol=1e-6)
    assert_allclose(one.cross_validate(cv=2).error, other.cross_validate(cv=2).error, rtol=1e-5)
    assert_frame_equal(one.effects(n_splits=2).table, other.effects(n_splits=2).table, rtol=1e-4)


def test_the_scale_of_weights_does_not_change_a_penalty(auto):
    w = np.arange(len(auto)) % 3 + 1
    one, other = (si.highdim.ridge("mpg ~ .", auto, [50.0], weights=own) for own in (w, 1000 * w))
    assert_allclose(one.params, other.params)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["binomial", "cox"])
def test_frequency_weights_are_repeated_rows_in_tests_and_resampling(family):
    data = cohort(60).assign(n=np.arange(60) % 4)
    rows = data.loc[data.index.repeat(data.n)]
    counted, repeated = fitted(family, data, freq_weights="n"), fitted(family, rows)
    assert counted.nobs == repeated.nobs == 90 and counted.fittedvalues.index.equals(data.index)
    assert_allclose(counted.fittedvalues, repeated.predict(data))
    assert_frame_equal(counted.cross_validate(cv=3).table, repeated.cross_validate(cv=3).table)
    assert_frame_equal(counted.evaluate(data).table, repeated.evaluate(rows).table)
    assert_frame_equal(counted.effects(n_splits=2).table, repeated.effects(n_splits=2).table)
    assert_frame_equal(counted.effects(data).table, repeated.effects(rows).table)
    assert_allclose(counted.stability(4).frequencies, repeated.stability(4).frequencies)
    assert_allclose(counted.permutation_test(3).null, repeated.permutation_test(3).null)
    if family == "cox":
        assert_frame_equal(counted.kaplan_meier().table, repeated.kaplan_meier().table)


@pytest.mark.parametrize(("response", "settings"), GROUPED)
def test_grouped_trials_are_rs_glm(response, settings):
    fit = si.sparse_isoreg(f"{response} ~ flat", BEETLES, adjust="dose", **settings)
    assert fit.nobs == 481
    assert_allclose(fit.fittedvalues, 1 / (1 + np.exp(60.7174546 - 34.2703257 * BEETLES.dose)), atol=1e-6)
    assert_allclose(fit.resid, BEETLES.share - fit.fittedvalues)
    row = fit.effects(contrasts={"dose": (1.7, 1.8)}).table.loc["dose"]
    assert row.estimate == pytest.approx(3.42703257)
    assert (row.ci_upper - row.estimate) / 1.96 == pytest.approx(0.291213415, rel=0.1)


@pytest.mark.parametrize(("response", "settings"), GROUPED[:2])
def test_grouped_trials_are_smooth_and_are_scored_as_trials_after_loading(response, settings, tmp_path):
    fit = si.sparse_isoreg(f"{response} ~ dose", BEETLES, **settings)
    assert_allclose(fit.fittedvalues, BEETLES.share, atol=0.06)
    assert fit.effects().table.pvalue["dose"] < 1e-6
    fit.save(tmp_path / "fit.json")
    wrong = np.where(fit.fittedvalues > 0.5, BEETLES.n - BEETLES.dead, BEETLES.dead)
    assert si.load(tmp_path / "fit.json", trusted=True).evaluate(BEETLES).error == pytest.approx(wrong.sum() / 481)
    assert fit.update(smooth=False).fittedvalues[:7].tolist() == pytest.approx(BEETLES.share[:7].tolist())


def test_one_row_a_level_is_no_identifier_when_it_stands_for_many():
    data = BEETLES.assign(site=list("abcdefgh"))
    data = pd.concat([data, data.assign(site=data.site * 2)], ignore_index=True)
    assert_allclose(si.sparse_isoreg("cbind(dead, n - dead) ~ site", data).fittedvalues, data.share, atol=0.06)


@pytest.mark.parametrize(("per", "unit"), [(1, 1), (1e5, 1), (1e-6, 365.25)])
def test_a_rate_with_its_exposure_is_rs_glm(per, unit):
    data = DOCTORS.assign(rate=per * DOCTORS.rate, years=unit * DOCTORS.years)
    fit = si.sparse_isoreg("rate ~ flat", data, family="poisson", weights="years", adjust="C(age) + smokes")
    by_age = np.tile([0, 1.484007006, 2.627505118, 3.350492785, 3.700096452], 2)
    assert_allclose(fit.fittedvalues, per * np.exp(-7.919325712 + by_age + 0.354535637 * data.smokes), rtol=1e-6)


@pytest.mark.parametrize("exposure", [0.1, 1e5])
def test_a_rate_is_fitted_as_its_count_with_an_offset_is(exposure):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=2000), "years": exposure * rng.uniform(0.2, 1, 2000)})
    data["claims"] = rng.poisson(data.years * np.exp(0.5 * data.x))
    rate = si.sparse_isoreg("I(claims / years) ~ x", data, family="poisson", weights="years")
    count = si.sparse_isoreg("claims ~ x", data, family="poisson", adjust="offset(np.log(years))")
    new = pd.DataFrame({"x": [-1.0, 0, 1], "years": 1.0})
    assert_allclose(rate.predict(new), count.predict(new), rtol=0.02)
    assert rate.cross_validate(cv=2).measures["deviance_explained"] > 0


def test_the_summary_names_freq_weights_where_weights_look_like_counts(auto):
    assert "freq_weights" in notes(si.sparse_isoreg("share ~ dose", BEETLES, weights="n"))
    assert "freq_weights" not in notes(si.sparse_isoreg("share ~ dose", BEETLES, freq_weights="n").update(n_best=1))
    assert "freq_weights" not in notes(
        si.sparse_isoreg("mpg ~ displacement + acceleration", auto[:60], weights="weight")
    )


@pytest.mark.parametrize(
    ("formula", "settings", "message"),
    [
        ("dead ~ dose", {"freq_weights": "dose"}, "freq_weights has the fraction 1.6907 at row 0"),
        ("dead ~ dose", {"freq_weights": -BEETLES.n}, "negative value"),
        ("dead ~ dose", {"freq_weights": BEETLES.n * 10**9}, "stand for 481,000,000,000 rows"),
        ("cbind(dead, dead - n) ~ dose", {}, "negative value -53"),
        ("cbind(share, n) ~ dose", {}, "in cbind"),
        ("cbind(dead) ~ dose", {}, r"cbind\(events, others\)"),
        ("cbind(0 * dead, n) ~ dose", {}, "only events, or none"),
        ("cbind(dead, n) ~ dose", {"family": "poisson"}, "which is binomial"),
        ("share ~ dose", {"family": "binomial"}, "shares with their trials"),
        ("share ~ dose", {"family": "binomial", "weights": np.full(8, 3)}, "not a possible share of its 3 trials"),
        ("share ~ dose", {"family": "poisson"}, "exposure as weights="),
    ],
)
def test_counts_that_cannot_be_are_refused(formula, settings, message):
    with pytest.raises(si.InputError, match=message):
        si.sparse_isoreg(formula, BEETLES, **settings)


@pytest.mark.slow
def test_no_exposure_has_an_expected_count_of_0():
    fit = si.sparse_isoreg("deaths ~ smokes", DOCTORS, family="poisson", adjust="C(age) + offset(np.log(years))")
    new = pd.concat([DOCTORS[:1].assign(years=0, deaths=0), DOCTORS], ignore_index=True)
    for model in (fit, fit.scorecard()):
        assert model.predict(new).tolist() == [0, *model.predict(DOCTORS)]
        assert model.evaluate(new).error == model.evaluate(DOCTORS).error
    assert fit.predict_terms(new)["years"][0] == -np.inf
    assert fit.predict_quantiles(new[:1], [0.5, 0.9]).iloc[0].tolist() == [0, 0]
    assert fit.get_prediction(new[:1]).summary_frame(0.5).iloc[0].tolist() == [0] * 7
    assert_frame_equal(fit.effects(new).table, fit.effects(DOCTORS).table)
    with pytest.raises(si.InputError, match="-inf"):
        fit.update(family="gaussian").predict(new)
