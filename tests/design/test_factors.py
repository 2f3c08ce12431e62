"""Factors, kept missing values and free predictors, from the formula to predictions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sparseiso as si

EFFECTS = {"east": 0.0, "north": 2.0, "south": -2.0, "west": 1.0}


@pytest.fixture(scope="module")
def table():
    """`site` has the EFFECTS, `x` rises and adds 3 where it is missing, and `age` falls and then rises."""
    rng = np.random.default_rng(0)
    n = 240
    data = pd.DataFrame(rng.uniform(-1, 1, (n, 4)), columns=["x", "age", "noise", "z"])
    data["site"] = rng.choice(list(EFFECTS), n)
    data.loc[::5, "x"] = np.nan
    link = data.site.map(EFFECTS) + data.x.fillna(3) + 3 * data.age**2
    y = link + rng.normal(0, 0.3, n)
    return data.assign(
        y=y,
        bad=link + rng.logistic(size=n) > 2,
        grade=pd.qcut(link + rng.logistic(size=n), 3, labels=["low", "mid", "high"]),
        count=rng.poisson(np.exp(link / 3)),
        time=rng.exponential(np.exp(-link / 2)),
        event=rng.random(n) < 0.8,
        w=rng.integers(1, 3, n),
        patient=np.arange(n) // 2,
    )


def test_each_kind_of_term_recovers_its_effect(table):
    fit = si.sparse_isoreg("y ~ site + x + free(age) + noise", table, s=3, missing="level", interactions=False)
    assert fit.directions.to_dict() == {"site": "free", "x": "increasing", "age": "free"}
    base = {"site": "east", "x": 0.0, "age": 0.0}
    changes = [{}, {"site": "north"}, {"site": "south"}, {"x": np.nan}, {"age": -0.8}, {"age": 0.8}]
    predicted = fit.predict(pd.DataFrame([base | change for change in changes]))
    assert_allclose(predicted[1:] - predicted[0], [2, -2, 3, 1.92, 1.92], atol=0.3)


@pytest.mark.parametrize("response", ["y", "bad", "grade", "count", "Surv(time, event)"])
@pytest.mark.slow
def test_every_family_is_validated_and_saved(table, response, tmp_path):
    data = table.assign(z=table.z.mask(table.index % 7 == 0), site=table.site.mask(table.index % 11 == 0))
    family = "poisson" if response == "count" else "auto"
    study = {"family": family, "adjust": "z", "weights": "w", "groups": "patient", "missing": "level", "n_jobs": 1}
    fit = si.sparse_isoreg(f"{response} ~ site + x + free(age)", data, **study)
    assert fit.predict(data).notna().all()
    assert_allclose(fit.predict(data), fit.predict())
    for validation in fit.cross_validate(cv=2), fit.evaluate(data):
        errors = validation.baselines["error"]
        assert len(errors) == 6 and errors.notna().all()
        assert validation.error < errors["constant"]
    fit.save(tmp_path / "fit.json")
    new = data.assign(site=data.site.replace("west", "abroad"))
    with pytest.warns(si.SparseIsoWarning, match="'abroad'"):
        assert_allclose(si.load(tmp_path / "fit.json").predict(new), fit.predict(new))


def test_a_new_level_gets_the_average_and_one_warning(table):
    fit = si.sparse_isoreg("y ~ site", table, n_jobs=1)
    new = table.assign(site=table.site.replace({"west": "abroad"}))
    for use in fit.predict, fit.evaluate:
        with pytest.warns(si.SparseIsoWarning, match="'site' has 'abroad'") as caught:
            use(new)
        assert len(caught) == 1
    with pytest.warns(si.SparseIsoWarning):
        assert fit.get_prediction(new).summary_frame().notna().all(axis=None)
    with pytest.warns(si.SparseIsoWarning):
        assert fit.predict({"site": "abroad"}).item() == pytest.approx(table.y.mean(), abs=0.15)


def test_an_imputed_factor_gets_its_commonest_level(table):
    fit = si.sparse_isoreg("y ~ site", table, missing="impute")
    missing, commonest = fit.predict({"site": [None, table.site.mode()[0]]})
    assert missing == commonest


def test_weights_are_repeated_rows(table):
    formula = "y ~ site + x + free(age)"
    weighted = si.sparse_isoreg(formula, table, missing="level", freq_weights="w")
    repeated = si.sparse_isoreg(formula, table.loc[table.index.repeat(table.w)], missing="level")
    assert_allclose(weighted.predict(table), repeated.predict(table), atol=1e-4)


def test_the_spellings_of_free_agree(table):
    data = table[["y", "age", "z"]]
    first = si.sparse_isoreg("y ~ .", data, direction="free")
    for formula, direction in (
        ("y ~ free(.)", "auto"),
        ("y ~ free(age + z)", "auto"),
        ("y ~ free(age) + z", {"z": "free"}),
    ):
        assert_allclose(si.sparse_isoreg(formula, data, direction=direction).predict(), first.predict())
    assert_allclose(si.sparse_isoreg("y ~ .", data, smooth=True).update(direction="free").predict(), first.predict())


@pytest.mark.parametrize(("formula", "direction"), [("y ~ .", "increasing"), ("y ~ increasing(.)", "auto")])
def test_a_direction_for_all_passes_a_factor_by(table, formula, direction):
    fit = si.sparse_isoreg(formula, table[["y", "site", "x"]].dropna(), direction=direction)
    assert fit.directions.to_dict() == {"site": "free", "x": "increasing"}


def test_the_default_size():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(60, 12))).add_prefix("x")
    written = "y ~ " + " + ".join(data)
    data["y"] = data.x0 + rng.normal(size=60)
    assert len(si.sparse_isoreg(written, data, interactions=False).selected) == 12
    assert len(si.sparse_isoreg("y ~ .", data, interactions=False, average="all").selected) == 3
    with pytest.raises(si.InputError, match="at most 10, or 50 that are written out"):
        si.sparse_isoreg("y ~ .", data)


def test_the_size_is_tuned(table):
    tuning = si.cv_sparse_isoreg("y ~ site + x", table, cv=2, missing="level", interactions=False, n_jobs=1)
    assert tuning.best_s == 2


@pytest.mark.parametrize(
    ("right", "arguments", "message"),
    [
        ("site", {"smooth": False}, r"'site'.*no order.*C\(site\).*leave out smooth=False"),
        ("site", {"method": "slpsr"}, "'site'.*no order.*leave out method='slpsr'"),
        ("increasing(site)", {}, "'site' is a factor.*'increasing'"),
        ("site", {"direction": {"site": "decreasing"}}, "'site' is a factor.*'decreasing'"),
        ("free(age)", {"smooth": False}, r"free\(\) needs the smooth"),
        ("free(age) + increasing(age)", {}, "both free and increasing"),
        ("age", {"direction": "free", "method": "lpsr"}, "method='lpsr'.*direction='free'"),
        ("age", {"interactions": False, "smooth": False}, "interactions=False needs the smooth"),
        ("age", {"interactions": "no"}, "interactions"),
        ("x", {"missing": "level", "smooth": False}, "missing='level' needs the smooth"),
        ("x + empty", {"missing": "level"}, "Every value of 'empty' is missing"),
        ("id", {}, "'id'.*identifier"),
        ("typed", {}, "'typed'.*'North ', 'north'.*spaces, case"),
    ],
)
def test_refusals(table, right, arguments, message):
    data = table.assign(empty=np.nan, id=pd.Categorical(table.index), typed=["North ", *table.site[1:]])
    with pytest.raises(si.InputError, match=message):
        si.sparse_isoreg(f"y ~ {right}", data, **arguments)


def test_too_many_levels_are_refused():
    data = pd.DataFrame({"y": np.arange(10_002), "shop": [f"s{k // 2}" for k in range(10_002)]})
    with pytest.raises(si.InputError, match="'shop' has 5,001 levels"):
        si.sparse_isoreg("y ~ shop", data)


def test_a_linear_method_points_to_the_smooth_fit(table):
    with pytest.raises(si.InputError, match=r"'site'.*no order.*sparse_isoreg"):
        si.highdim.ridge("y ~ site + age", table)


@pytest.mark.slow
def test_compare_has_no_exact_fit_and_gives_the_others_numbers(table):
    from sklearn.linear_model import LinearRegression

    shared = {"missing": "level", "direction": {"age": "free"}, "cv": 2, "n_jobs": 1}
    errors = si.compare("y ~ site + x + age", table, estimators={"ols": LinearRegression()}, **shared).table["error"]
    assert {name for name in errors.index if "ipir" in name or "lpsr" in name} == {"ipir-smooth", "ipir-all"}
    assert errors["ipir-smooth"] < errors["ols"] < 0.8 * errors["constant"]
    survival = si.compare("Surv(time, event) ~ site + x + age", table, **shared).table["error"]
    assert "ipir-preconditioned" not in survival and survival.idxmax() == "constant"
    with pytest.raises(si.InputError, match="'ipir' is an exact fit, and the factor 'site'"):
        si.compare("y ~ site + x + age", table, methods="ipir", **shared)


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_scikit_learn_takes_a_raw_table(table, dtype):
    from sparseiso.sklearn import SparseIsotonicClassifier, SparseIsotonicRegressor

    X = table[["noise", "site", "x", "age"]].astype({"site": dtype}).set_axis(table.index[::-1])
    X.loc[3, "site"] = None
    before = X.copy()
    settings = {"s": 3, "missing": "level", "direction": "free", "interactions": False, "n_jobs": 1}
    regressor = SparseIsotonicRegressor(**settings).fit(X, table.y)
    assert_allclose(regressor.predict(X), si.sparse_isoreg("y ~ .", X.assign(y=table.y.array), **settings).predict())
    assert regressor.get_feature_names_out().tolist() == ["site", "x", "age"]
    assert regressor.transform(X).shape == (len(X), 3)
    assert SparseIsotonicClassifier(**settings).fit(X, table.bad).score(X, table.bad) > 0.75
    pd.testing.assert_frame_equal(X, before)
    with pytest.raises(ValueError, match="NaN"):
        SparseIsotonicRegressor().fit(X[["site", "age"]], table.y)


def test_rules_do_not_advise_what_a_factor_forbids(table):
    with pytest.raises(si.InputError, match="such as 'site', has only the smooth one"):
        si.sparse_isoreg("y ~ site", table, missing="impute").rules()
