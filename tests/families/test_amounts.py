"""Gamma and Tweedie responses: statsmodels' fit where it is linear, in any units, through the whole product."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.metrics import d2_tweedie_score, mean_tweedie_deviance

import sparseiso as si
from sparseiso.sklearn import SparseIsotonicRegressor

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
POWERS = {"gamma": 2.0, "tweedie": 1.5}
both = pytest.mark.parametrize("family", POWERS)


def costs(family, n=200, seed=0, dispersion=0.5):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 4)), columns=["a", "b", "c", "shift"])
    data = data.assign(treated=rng.integers(0, 2, n), site=rng.choice(["x", "y", "z"], n), w=rng.uniform(0.3, 3, n))
    mean = np.exp(0.7 * data["a"] - 0.5 * data["b"] + 0.4 * data["treated"] + 0.2 * data["shift"])
    if family == "gamma":
        return data.assign(y=300 * rng.gamma(1 / dispersion, mean * dispersion))
    return data.assign(y=300 * rng.gamma(rng.poisson(np.sqrt(mean) / dispersion), dispersion * np.sqrt(mean)))


def glm(family, data, columns):
    kind = sm.families.Gamma(sm.families.links.Log()) if family == "gamma" else sm.families.Tweedie(var_power=1.5)
    model = sm.GLM(data["y"], sm.add_constant(data[columns]), kind, offset=data["shift"], var_weights=data["w"])
    return model.fit(tol=1e-12, tol_criterion="params")


@both
def test_a_linear_fit_is_statsmodels(family):
    data = costs(family).assign(flat=1.0)
    fit = si.sparse_isoreg("y ~ flat", data, family=family, adjust="a + b + offset(shift)", weights="w")
    theirs = glm(family, data, ["a", "b"])
    assert_allclose(fit.fittedvalues, theirs.mu, rtol=1e-6)
    assert_allclose(fit._record.statistics["deviance"], theirs.deviance, rtol=1e-6)
    assert_allclose(fit._record.statistics["dispersion"], theirs.pearson_chi2 / data["w"].sum(), rtol=1e-6)
    assert ("Tweedie power: 1.5" in " ".join(str(fit.summary()).split())) == (family == "tweedie")


@both
def test_an_effect_is_statsmodels(family):
    data = costs(family)
    fit = si.sparse_isoreg("y ~ treated", data, family=family, adjust="a + b + offset(shift)", weights="w")
    effects = fit.effects()
    theirs = glm(family, data, ["a", "b", "treated"])
    assert_allclose(effects.table["estimate"]["treated"], theirs.params["treated"], rtol=1e-6)
    assert "ratio of means" in str(effects.summary())


@both
@pytest.mark.parametrize("average", [1, pytest.param("all", marks=pytest.mark.slow)])
@pytest.mark.slow
def test_units_do_not_matter(family, average):
    data = costs(family)
    data.loc[:20, "a"] = np.nan
    settings = {"family": family, "average": average, "missing": "level", "direction": {"b": "free"}}
    fits = {
        unit: si.sparse_isoreg("y ~ a + b + c + site", data.assign(y=unit * data["y"]), 2, **settings)
        for unit in (1, 1e-9, 1e9)
    }
    for unit, fit in fits.items():
        assert set(fit.selected) == {"a", "b"}
        assert_allclose(fit.fittedvalues / unit, fits[1].fittedvalues, rtol=1e-6)


@pytest.mark.slow
@both
def test_validation_and_its_baselines_follow_the_units(family):
    data = costs(family, 80)
    plain, small = (
        si.sparse_isoreg("y ~ a + b", data.assign(y=unit * data["y"]), family=family).cross_validate(cv=3).table
        for unit in (1, 1e-9)
    )
    assert_allclose(small["error"], plain["error"] * 1e-9 ** (2 - POWERS[family]), rtol=1e-5)
    for measure in ("deviance_explained", "calibration_slope", "calibration_intercept"):
        assert_allclose(small[measure], plain[measure], atol=1e-5)


@both
def test_the_measures_are_scikit_learns(family):
    fit = si.sparse_isoreg("y ~ a + b", costs(family), family=family)
    new = costs(family, seed=1)
    ours = fit.evaluate(new).table.iloc[0]
    for measure, theirs in (("error", mean_tweedie_deviance), ("deviance_explained", d2_tweedie_score)):
        assert_allclose(ours[measure], theirs(new["y"], fit.predict(new), power=POWERS[family]))


@both
@pytest.mark.parametrize("dispersion", [1e-8, 3.0])
def test_selection_at_any_dispersion(family, dispersion):
    data = costs(family, 500, dispersion=dispersion)
    assert set(si.sparse_isoreg("y ~ a + b + c + site", data, 2, family=family).selected) == {"a", "b"}


@pytest.mark.slow
@both
def test_intervals_cover_and_grow_with_the_mean(family):
    new = costs(family, 1000, seed=1)
    frame = si.sparse_isoreg("y ~ a + b", costs(family), family=family).get_prediction(new).summary_frame()
    low, high = frame["obs_ci_lower"], frame["obs_ci_upper"]
    assert low.min() >= 0
    assert 0.91 < new["y"].between(low, high).mean() < 0.99
    widths = (high - low).groupby(frame["mean"] > frame["mean"].median()).mean()
    assert widths[True] > 1.5 * widths[False]


@both
def test_saved_and_exported_models_predict_the_same(family, tmp_path):
    data = costs(family)
    fit = si.sparse_isoreg("y ~ a + b + site", data, family=family)
    fit.save(tmp_path / "model.json")
    assert_allclose(si.load(tmp_path / "model.json").predict(data), fit.fittedvalues)
    with closing(sqlite3.connect(":memory:")) as database:
        database.create_function("exp", 1, np.exp)
        data.to_sql("costs", database)
        assert_allclose(pd.read_sql(fit.as_sql("costs"), database).iloc[:, -1], fit.fittedvalues)


@pytest.mark.slow
@both
def test_cards_nomograms_checks_and_comparisons(family):
    data = costs(family, 120)
    fit = si.sparse_isoreg("y ~ a + b", data, family=family, interactions=False)
    assert np.corrcoef(np.log(fit.scorecard().predict(data)), np.log(fit.fittedvalues))[0, 1] > 0.8
    assert fit.plot(Figure().subplots(), kind="nomogram").has_data()
    assert "No assumption fails" in str(fit.check())
    table = si.compare("y ~ a + b", data, 2, family=family, methods=["ipir-smooth", "constant"], cv=3).table
    assert table["error"]["ipir-smooth"] < table["error"]["constant"]


@both
def test_scikit_learn(family):
    data = costs(family)
    X = data[["a", "b", "c"]]
    model = SparseIsotonicRegressor(2, family=family)
    assert_allclose(model.fit(X, data["y"]).predict(X), si.sparse_isoreg("y ~ a+b+c", data, 2, family=family).predict())
    assert_allclose(model.fit(X, np.full(len(X), 7.0)).predict(X), 7)


@pytest.mark.parametrize(("family", "low"), [("gamma", 10.0), ("tweedie", 0.0)])
def test_a_two_valued_amount_is_not_two_classes(family, low):
    data = pd.DataFrame({"g": [0] * 4 + [1] * 4, "flat": 1.0, "y": [low, low, low, 50, low, 50, 50, 50]})
    fit = si.sparse_isoreg("y ~ flat", data, family=family, adjust="g")
    assert_allclose(fit.fittedvalues, data.groupby("g")["y"].transform("mean"), rtol=1e-6)


def test_a_level_with_only_zeros_stays_finite_and_is_warned_of():
    data = costs("tweedie")
    data.loc[data["site"] == "z", "y"] = 0
    with pytest.warns(si.SeparationWarning, match="'z'"):
        fit = si.sparse_isoreg("y ~ a", data, family="tweedie", adjust="site")
    means = fit.fittedvalues.groupby(data["site"]).mean()
    assert 1e-5 < means["z"] / means["x"] < 0.05


def test_a_fold_may_have_only_zeros():
    data = costs("tweedie", 60).assign(y=[5.0] + [0.0] * 59)
    assert np.isfinite(si.sparse_isoreg("y ~ a", data, family="tweedie").cross_validate(cv=3).table["error"]).all()


@pytest.mark.parametrize(
    ("family", "y", "message"),
    [
        ("gamma", [1, 2, 0, 4], "is 0 at row r.*family='tweedie'"),
        ("gamma", [1, -2, 3, 4], "is -2 at row q.*negative"),
        ("tweedie", [0, -2, 3, 4], "is -2 at row q.*negative"),
        ("tweedie", [0, 0, 0, 0], "constant"),
        ("gamma", [1e50, 2e50, 3e50, 4e50], "Change its units"),
    ],
)
def test_refusals(family, y, message):
    with pytest.raises(si.InputError, match=message):
        si.sparse_isoreg("y ~ x", pd.DataFrame({"x": range(4), "y": y}, index=list("pqrs")), family=family)


def test_a_gamma_interval_has_its_level_at_each_end_and_for_any_mean():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=1600)})
    data["cost"] = np.exp(data["x"]) * rng.gamma(0.5, 2, 1600)
    new = data[800:]
    found = si.sparse_isoreg("cost ~ x", data[:800], family="gamma").get_prediction(new).summary_frame(0.1)
    for beyond in (new["cost"] < found["obs_ci_lower"], new["cost"] > found["obs_ci_upper"]):
        assert beyond.groupby(new["x"] > 0).mean().between(0.02, 0.08).all()
    assert (found["obs_ci_upper"] / found["mean"]).between(3, 5).all()  # the true 95th percentile is 3.84 means


def test_a_rate_with_exposure_weights_predicts_the_total_where_short_policies_claim_more():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"young": rng.integers(0, 2, 2000), "years": rng.uniform(0.02, 1, 2000)})
    data["cost"] = rng.gamma(rng.poisson(0.3 * np.sqrt(data.years) * (1 + data.young)), 800)
    fit = si.sparse_isoreg("I(cost / years) ~ young", data, family="tweedie", weights="years")
    assert fit.predict(data) @ data.years == pytest.approx(data.cost.sum(), rel=0.01)
