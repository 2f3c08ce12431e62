"""Multiple imputation, inside the fit or by the user."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from cohorts import RESPONSES, cohort, fitted
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import sparseiso as si

pytestmark = pytest.mark.slow


def with_gaps(data, names, seed=0, share=0.3):
    rng = np.random.default_rng(seed)
    return data.assign(**{name: data[name].mask(rng.random(len(data)) < share) for name in names})


@pytest.mark.parametrize("family", RESPONSES)
def test_every_family_with_a_factor_and_covariates(family, tmp_path):
    data = with_gaps(cohort(), ["m0", "age", "centre"])
    before = data.copy()
    fit = fitted(family, data, missing="multiple", adjust="age + centre")
    assert_frame_equal(data, before)
    assert fit.selected == ["m0", "m1"] and fit.nobs == 160 and fit.predict(data).notna().all()
    table = fit.effects(n_splits=2).table
    assert table.loc["m0", "estimate"] > 0 > table.loc["m1", "ci_upper"]
    assert "missing inf" in fit.summary().as_text()
    fit.save(tmp_path / "fit.json")
    loaded = si.load(tmp_path / "fit.json", trusted=True)
    assert_allclose(loaded.predict(data), fit.predict(data))
    assert loaded.summary().as_text() == fit.summary().as_text()


def test_no_held_out_outcome_reaches_its_own_filled_values():
    """The outcome is among the imputer's regressors, so a leak would let noise predict it."""
    rng = np.random.default_rng(0)
    data = with_gaps(pd.DataFrame(rng.normal(size=(120, 4))).add_prefix("x"), ["x0", "x1", "x2", "x3"], share=0.6)
    data["y"], folds = rng.normal(size=120), [(np.arange(80), np.arange(80, 120))]
    changed = data.assign(y=data["y"].where(data.index < 80, -5 * data["y"]))
    first, second = (si.sparse_isoreg("y ~ .", d, 2, missing="multiple").cross_validate(folds) for d in (data, changed))
    assert_allclose(first.predictions[80:], second.predictions[80:])
    assert si.sparse_isoreg("y ~ .", data, 2, missing="multiple").cross_validate(5).measures["rsquared"] < 0.03


def confounded(n=1500):
    rng = np.random.default_rng(0)
    age = rng.normal(size=n)
    treated = 1.0 * (2 * age > rng.logistic(size=n))
    return pd.DataFrame({"age": age, "treated": treated, "y": 0.5 * treated + age + rng.normal(size=n)})


def test_a_confounder_that_goes_missing_with_the_outcome():
    data = confounded()
    data["age"] = data["age"].mask((data["y"] > 0.5) & (data.index % 4 > 0))
    row = si.sparse_isoreg("y ~ treated", data, adjust="age", missing="multiple").effects().table.loc["treated"]
    assert abs(row["estimate"] - 0.5) < 2 * row["std_error"] < 0.2


def tables(m=5):
    data, rng = confounded(300), np.random.default_rng(1)
    return [data.assign(age=data["age"].mask(data.index % 3 == 0, rng.normal(size=300))) for _ in range(m)]


def test_supplied_tables_are_pooled_by_rubins_rules():
    fit = si.sparse_isoreg("y ~ treated", tables(), adjust="age")
    row = fit.effects().table.loc["treated"]
    apart = pd.DataFrame(
        si.sparse_isoreg("y ~ treated", t, adjust="age").effects().table.loc["treated"] for t in tables()
    )
    assert row["estimate"] == pytest.approx(
        np.mean([smf.ols("y ~ treated + age", t).fit().params["treated"] for t in tables()])
    )
    total = (apart["std_error"] ** 2).mean() + (1 + 1 / 5) * apart["estimate"].var()
    assert row["std_error"] == pytest.approx(np.sqrt(total))
    with pytest.raises(si.InputError, match="imputed from every row"):
        fit.cross_validate()
    assert fit.evaluate(confounded()).measures["rsquared"] > 0.4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table[1:], "other rows"),
        (lambda table: table[::-1], "other rows"),
        (lambda table: table.assign(more=1), "other columns"),
        (lambda table: table.assign(y=table["y"] + (table.index == 4)), "differ in 'y'"),
        (lambda table: table.assign(age=table["age"] + 1), "seem to be observed"),
        (lambda table: table.assign(age=table["age"] + (table.index == 4)), "seem to be observed"),
        (lambda table: table.assign(age=table["age"].mask(table.index == 3)), "still have missing"),
    ],
)
def test_tables_that_are_not_imputations_of_one_are_refused(change, message):
    *others, last = tables()
    with pytest.raises(si.InputError, match=message):
        si.sparse_isoreg("y ~ treated", [*others, change(last)], adjust="age")


def test_a_wide_table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 1000))
    data = pd.DataFrame(np.where(rng.random(X.shape) < 0.1, np.nan, X)).add_prefix("g")
    data = pd.concat([data, pd.Series(X[:, 3] - X[:, 700] + rng.normal(size=100) / 2, name="y")], axis=1)
    assert si.sparse_isoreg("y ~ .", data, 2, missing="multiple").selected == ["g3", "g700"]


def test_a_cox_model_is_near_that_of_mice():
    data = si.datasets.load("gbsg2")
    data = with_gaps(data.assign(treated=1 * (data["hormones"] == "yes")), ["size", "age"])
    table = (
        si.sparse_isoreg("Surv(time, event) ~ treated", data, adjust="size + age", missing="multiple").effects().table
    )
    slopes, errors = (table[key] / (table["high"] - table["low"]) for key in ("estimate", "std_error"))
    in_r, errors_in_r = [-0.37667, 0.013841, 0.002298], np.array([0.13236, 0.004148, 0.007560])  # reference/mice.R
    assert (np.abs(slopes - in_r) < errors_in_r / 2).all()
    assert_allclose(errors.astype(float), errors_in_r, rtol=0.15)
