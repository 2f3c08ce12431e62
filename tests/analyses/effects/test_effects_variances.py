"""The variance of an effect, against R and statsmodels and on awkward data."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from cohorts import RESPONSES, cohort, fitted
from effect_data import effects, noise, study, text
from numpy.testing import assert_allclose
from scipy import stats

import sparseiso as si
from sparseiso.linear.regression import regression_of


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


def test_the_variance_and_degrees_of_freedom_are_club_sandwichs():
    # R: coef_test(lm(mpg ~ light + I(year > 75), auto), vcov="CR2", cluster=seq_len(40)).
    data = si.datasets.load("auto")[::10].assign(light=lambda rows: 1.0 * (rows["weight"] < 2200))
    row = effects("mpg ~ light", data, adjust="I(year > 75)").table.loc["light"]
    estimate, error, df = 11.737619048, 2.710015804, 10.725441066
    assert_allclose(row[["estimate", "ci_upper"]].astype(float), [estimate, estimate + stats.t.isf(0.025, df) * error])


@pytest.mark.parametrize("family", RESPONSES)
def test_a_level_of_one_row_is_unbounded_and_a_note_names_it(family):
    data = cohort().assign(site=["lone", *np.tile(["a", "b"], 80)[1:]])
    report = effects(f"{RESPONSES[family]} ~ m0", data, family=family, adjust="site")
    assert report.table.loc["site[lone]", ["ci_lower", "ci_upper", "pvalue"]].tolist() == [-np.inf, np.inf, 1]
    assert report.table.loc["m0", "pvalue"] < 0.01
    assert any("cannot bound" in note and "site[lone]" in note for note in report.summary().notes)


@pytest.mark.parametrize("rows", [2, 3, 5])
def test_a_rare_level_is_never_surer_than_least_squares_says(rows):
    data = noise(200, "xy").assign(rare=1.0 * (np.arange(200) < rows))
    data.loc[: rows - 1, "y"] = 0.5  # so their residuals are all but 0
    row = effects("y ~ x + rare", data).table.loc["rare"]
    assert row["ci_upper"] - row["estimate"] > 1.96 * 0.9 / np.sqrt(rows) and row["pvalue"] > 0.05


def test_a_covariate_that_is_the_group_cannot_be_tested():
    table = effects("y ~ m0", cohort().assign(site=np.arange(160) // 16), adjust="C(site)", groups="site").table
    assert np.isinf(table["ci_upper"][1:]).all() and table.loc["m0", "pvalue"] < 0.001


def test_predictors_that_vary_only_between_groups_rest_on_the_groups():
    # With equal groups and lines, the test is about that of least squares on the ten means.
    data = noise(10, "abcy").loc[np.arange(120) // 12].reset_index(names="g")
    table = effects("y ~ a + b + c", data.assign(y=data["y"] + noise(120, "e", 1)["e"] / 10), groups="g").table
    assert (table["pvalue"] > 0.01).all() and (table["ci_upper"] - table["ci_lower"]).between(1, 20).all()


@pytest.mark.slow
@pytest.mark.parametrize("s", [None, 2])
def test_a_skewed_marker_has_its_true_effect_with_or_without_logs(s):
    data = noise(3000, "zabc")
    data = data.assign(x=np.exp(data["z"]), e=1)
    data["t"] = np.random.default_rng(1).exponential(np.exp(-0.9 * data["z"] - 0.4 * data["a"]))
    raw, logged = (effects(f"Surv(t, e) ~ {x} + a + b", data, s).table.iloc[0] for x in ("x", "np.log(x)"))
    assert raw["ci_lower"] < 0.9 * np.log(raw["high"] / raw["low"]) < raw["ci_upper"]
    assert raw["estimate"] == pytest.approx(logged["estimate"], rel=0.05)


def test_notes_explain_weights_that_count_rows_and_a_u_shape():
    data = pd.DataFrame({"dose": np.repeat(range(4), 2), "dead": [0, 1] * 4, "n": [180, 20, 160, 40, 130, 70, 99, 99]})
    notes = " ".join(effects("dead ~ dose", data, weights="n").summary().notes)
    assert "one unit" in notes and "freq_weights" in notes and "Only those two values are compared" in notes


def test_one_huge_amount_is_no_evidence_of_a_trend():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": np.linspace(-2, 2, 100), "treated": np.arange(100) % 2, "y": rng.gamma(5, 0.2, 100)})
    data.loc[97, "y"] = 300
    assert effects("y ~ treated", data, family="gamma", adjust="x").table.pvalue["x"] > 0.05


def test_blisss_beetles_have_the_slope_and_the_error_of_rs_glm():
    doses = np.array([1.6907, 1.7242, 1.7552, 1.7842, 1.8113, 1.8369, 1.8610, 1.8839])
    dead, alive = [6, 13, 18, 28, 52, 53, 61, 60], [53, 47, 44, 28, 11, 6, 1, 0]
    data = pd.DataFrame({"dose": np.repeat(np.tile(doses, 2), dead + alive), "y": np.repeat([1, 0], [291, 190])})
    row = effects("y ~ odd", data.assign(odd=np.arange(481) % 2), adjust="dose").table.loc["dose"]
    assert row.estimate / (row.high - row.low) == pytest.approx(34.3, abs=0.1)
    assert (row.ci_upper - row.estimate) / (row.high - row.low) == pytest.approx(1.96 * 2.9, rel=0.03)
    # All die at the highest dose, where a curve's Wald test has p = 0.0008.
    assert effects("y ~ dose", data).table.pvalue["dose"] < 1e-12


def test_what_cannot_be_bounded_says_so():
    data = study().assign(site=["rare"] + ["common"] * 299)
    effects = si.sparse_isoreg("y ~ g0", data, adjust="site").effects()
    assert "site common rare not bounded =" in text(effects) and "inf" not in text(effects)
    assert "not bounded" in [label.get_text() for label in effects.plot().texts]


@pytest.mark.long
def test_curves_do_not_stretch_a_treatments_hazard_ratio():
    errors = []
    for seed in range(25):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame(rng.normal(size=(200, 5))).add_prefix("g").assign(treated=np.arange(200) % 2, event=1)
        data["time"] = rng.exponential(np.exp(-2.0 * data.treated))
        ours = si.sparse_isoreg("Surv(time, event) ~ .", data, 5, adjust="treated", interactions=False).effects()
        alone = si.sparse_isoreg("Surv(time, event) ~ treated", data).effects()
        errors.append(ours.table.estimate["treated"] - alone.table.estimate["treated"])
    assert abs(np.mean(errors)) < 0.05
