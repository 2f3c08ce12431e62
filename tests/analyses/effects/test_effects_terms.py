"""Which contrasts are reported: levels, missing values, curves and covariates."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from effect_data import effects, every_term, noise, study, study_fit, text, trial_with_empty_cells
from numpy.testing import assert_allclose
from scipy import stats

import sparseiso as si
from sparseiso import sparse_isoreg


@pytest.mark.parametrize("call", [{"formula": "y ~ x + a"}, {"formula": "y ~ x", "adjust": "a"}])
def test_a_missing_value_is_no_evidence_about_the_value(call):
    data = noise(4000, "xaeu")
    data["y"] = data["x"] / 2 + data["e"]
    data["a"] = np.exp(data["a"]).mask(stats.norm.cdf(data["u"]) < np.where(data["y"] > 0.5, 0.6, 0.1))
    table = effects(data=data, missing="impute", **call).table
    assert table.loc["a", "pvalue"] > 0.05
    assert (
        table.loc["x", "ci_lower"] < (table.loc["x", "high"] - table.loc["x", "low"]) / 2 < table.loc["x", "ci_upper"]
    )


def test_missing_values_of_a_confounder_lend_its_effect_to_no_other():
    data = noise(3000, "xaeu")
    data = data.assign(y=data["a"] + data["e"], x=data["x"] + data["a"], a=data["a"].mask(data["u"] > 0.5))
    assert effects("y ~ x + a", data, missing="impute").table.loc["x", "pvalue"] > 0.05


@pytest.mark.parametrize(("formula", "s"), [("y ~ x + C(g)", None), ("y ~ x + C(g) + z", 4)])
def test_a_whole_factor_is_set_against_its_first_level(formula, s):
    data = noise(900, "xze").assign(g=np.tile(list("abc"), 300))
    data["y"] = data["x"] + data["g"].map({"a": 0, "b": 1, "c": 2}) + data["e"] / 4
    fit = si.sparse_isoreg(formula, data, s, smooth=True, include=["C(g)[a]", "C(g)[b]", "C(g)[c]"])
    table = fit.effects(n_splits=3).table.drop("x")
    assert table[["low", "high"]].to_numpy().tolist() == [["a", "b"], ["a", "c"]]
    assert_allclose(table["estimate"], [1, 2], atol=0.06)
    assert (table["pvalue"] < 1e-6).all()


@pytest.mark.parametrize("order", [["ctl", "A", "B"], ["B", "ctl", "A"]])
def test_a_mean_over_an_empty_cell_is_unbounded_in_any_order_of_the_levels(order, tmp_path):
    data = trial_with_empty_cells().astype({"arm": pd.CategoricalDtype(order)})
    fit = si.sparse_isoreg("y ~ x", data, adjust="arm * dose + z")
    found = fit.effects()
    crossed = found.table.drop(["x", "z"])
    assert len(crossed) == 4 and np.isinf(crossed.ci_upper).all() and (crossed.pvalue == 1).all()
    assert np.isinf(found.curves.query("term == 'arm'").ci_upper).all()
    assert found.table.pvalue["z"] < 1e-6 and found.tests.pvalue["arm"] < 1e-6
    fit.save(tmp_path / "fit.json")
    assert si.load(tmp_path / "fit.json").summary().as_text().count("not bounded") == 4


def test_of_nested_factors_only_what_is_within_a_region_is_estimated():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"site": np.tile(list("abcd"), 50), "x": rng.integers(0, 2, 200)})
    data["region"] = np.where(data.site < "c", "north", "south")
    data["y"] = 3.0 * (data.region == "south") + rng.normal(size=200)
    found = effects("y ~ x", data, adjust="region + site")
    assert np.isinf(found.table.ci_upper[["region", "site[c]", "site[d]"]]).all()
    within = data.assign(b=data.site == "b", d=data.site == "d")
    plain = effects("y ~ x", within, adjust="region + b + d").table
    assert found.table.estimate["site[b]"] == pytest.approx(plain.estimate["b"])
    assert found.tests.pvalue["region"] == 1 and found.tests.pvalue["site"] > 0.05


def test_the_mean_effect_in_an_interaction_does_not_depend_on_the_order_of_rows():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(0, 2, (4000, 2)), columns=["x", "treated"])
    data["age"] = np.tile([0, 2], 2000) + rng.random(4000)
    data["y"] = data.treated * data.age + rng.normal(0, 0.01, 4000)
    found = effects("y ~ x", data, adjust="treated * age").table.estimate["treated"]
    assert found == pytest.approx(data.age.mean(), abs=0.005)


def test_raw_powers_of_a_year_give_the_effects_and_tests_of_centred_ones():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(0, 2, (200, 2)), columns=["x", "arm"]).assign(year=rng.integers(2010, 2025, 200))
    data["y"] = ((data.year - 2017) / 5) ** 3 + rng.normal(size=200)
    raw, centred = (
        effects("y ~ x", rows, adjust="arm + year + I(year**2) + I(year**3)")
        for rows in (data, data.assign(year=data.year - 2017))
    )
    assert raw.table.estimate.to_numpy() == pytest.approx(centred.table.estimate.to_numpy(), abs=1e-4)
    assert raw.tests.pvalue["arm"] == pytest.approx(centred.tests.pvalue["arm"], abs=1e-3)


def test_a_level_has_the_difference_in_means_from_the_commonest():
    data = every_term()
    found = sparse_isoreg("y ~ g", data, smooth=True).effects().table
    means = data.groupby("g").y.mean()
    assert found[["low", "high"]].to_numpy().tolist() == [["a", "b"], ["a", "c"]]
    assert_allclose(found.estimate[["g[b]", "g[c]"]], means[1:] - means["a"], atol=1e-5)
    assert_allclose(found.pvalue, sparse_isoreg("y ~ C(g)", data, s=None, smooth=True).effects().table.pvalue)


def test_a_missing_value_is_set_against_the_median():
    data = pd.DataFrame({"x": np.r_[np.arange(41.0), np.full(10, np.nan)]})
    data["y"] = data.x.fillna(27) + np.resize([-1e-3, 1e-3], 51)
    row = sparse_isoreg("y ~ x", data, missing="level").effects().table.loc["x[missing]"]
    assert (row.low, row.high) == (20, "missing")
    assert row.estimate == pytest.approx(7, abs=0.01)


def test_rare_levels_of_a_long_factor_are_pooled():
    rng = np.random.default_rng(0)
    codes = np.repeat(np.arange(40), np.arange(40) + 5)
    data = pd.DataFrame({"g": [f"k{code:02}" for code in codes], "y": codes + rng.normal(size=len(codes)) / 100})
    effects = sparse_isoreg("y ~ g", data, smooth=True).effects()
    assert set(effects.table.low) == {"k39"}
    assert_allclose(effects.table.estimate, np.arange(-29, 0), atol=0.02)
    assert "40 levels" in " ".join(effects.summary().as_text().split())


def test_a_u_shape_has_no_net_effect_but_its_whole_term_does():
    fit = study_fit()
    effects = fit.effects()
    assert effects.table.pvalue["age"] > 0.05 and effects.tests.pvalue["age"] < 1e-9
    assert list(effects.tests.index) == ["g0", "stage", "age", "arm"]
    assert effects.tests.pvalue["arm"] == pytest.approx(effects.table.pvalue["arm"])


def test_a_factors_test_is_near_the_analysis_of_variance():
    data = study(2000).assign(site=lambda rows: rows.stage.astype(str), high=lambda rows: 1.0 * (rows.g0 > 0))
    ours = si.sparse_isoreg("g1 ~ high", data, adjust="site").effects().tests.pvalue["site"]
    theirs = smf.ols("g1 ~ high + site", data).fit().wald_test_terms(scalar=True).table.pvalue["site"]
    assert ours == pytest.approx(float(theirs), abs=0.03)


def test_curves_are_centred_and_agree_with_the_table():
    fit = study_fit()
    data, effects = study(), fit.effects()
    curves = effects.curves.set_index(["term", "value"]).estimate
    assert curves["stage"][data.stage.astype(str)].mean() == pytest.approx(0, abs=1e-9)
    assert curves["arm", "placebo"] - curves["arm", "drug"] == pytest.approx(effects.table.estimate["arm"])
    age = effects.curves.query("term == 'age'")
    truth = ((age.value.astype(float) - 55) ** 2 - ((data.age - 55) ** 2).mean()) / 400
    assert ((age.ci_lower < truth) & (truth < age.ci_upper)).all()
    assert [panel.get_xlabel() for panel in effects.plot(kind="curves").figure.axes] == list(effects.tests.index)
    assert "can differ from the fit that predict() uses" in text(effects)


def test_a_line_is_bounded_at_its_own_mean():
    data = study().assign(dose=np.tile([-1, 0, 1], 100))
    curves = si.sparse_isoreg("y ~ g0", data, adjust="dose").effects().curves.query("term == 'dose' and value == 0")
    assert_allclose(curves[["estimate", "ci_lower", "ci_upper"]], 0, atol=1e-9)


def test_chosen_contrasts_are_those_of_least_squares():
    data = study().assign(high=lambda rows: rows.g0 > 0)
    fit = si.sparse_isoreg("y ~ high + stage", data, adjust="age + I(age**2) + arm")
    wanted = {"age": (50, 70), "stage": ("II", "III"), "arm": ("placebo", "drug"), "high": (True, False)}
    table = fit.effects(contrasts=wanted).table
    b = smf.ols("y ~ high + stage + age + I(age**2) + arm", data).fit().params
    expected = [
        -b["high[T.True]"],
        b["stage[T.III]"] - b["stage[T.II]"],
        20 * b["age"] + 2400 * b["I(age ** 2)"],
        -b["arm[T.placebo]"],
    ]
    assert_allclose(table.estimate, expected, atol=1e-6)
    assert table.loc["stage", ["low", "high"]].tolist() == ["II", "III"]


@pytest.mark.parametrize(
    ("contrasts", "message"),
    [
        ({"agee": (40, 50)}, "Did you mean 'age'"),
        ({"age": (40, 500)}, "a number from 30"),
        ({"age": (40, 40)}, "same value twice"),
        ({"age": 10}, r"as \(low, high\)"),
        ({"stage": ("I", "IV")}, "'IV'"),
        ([("age", 40, 50)], "Give a dict"),
    ],
)
def test_bad_contrasts_are_refused(contrasts, message):
    fit = study_fit()
    with pytest.raises(si.InputError, match=message):
        fit.effects(contrasts=contrasts)


def test_an_ordered_predictor_has_a_row_a_level_in_the_summary():
    fit = study_fit()
    effects = fit.effects()
    assert "stage[II] I II" in text(effects) and "stage[III] I III" in text(effects) and "stage" in effects.table.index


def test_a_chosen_contrast_is_not_given_the_p_value_of_the_whole_shape():
    data = study(d=40).assign(y=lambda rows: 3 * rows.g0.clip(lower=0.5) + rows.g1).drop(columns=["g1", "arm", "stage"])
    effects = si.sparse_isoreg("y ~ .", data, 1, smooth=True).effects(n_splits=2, contrasts={"g0": (-1.5, -1)})
    assert effects.table.pvalue["g0"] > 0.05 > effects.tests.pvalue["g0"]
