"""Effects on awkward data: rare levels, few groups, skew and missing values."""

import numpy as np
import pandas as pd
import pytest
from cohorts import RESPONSES, cohort
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.model_selection import StratifiedKFold

import sparseiso as si
from sparseiso.analyses.effects.direct import holm
from sparseiso.design.folds import random_half

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::sparseiso.SparseIsoWarning")


def noise(n, names, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, len(names))), columns=list(names))


def effects(formula, data, s=None, n_splits=3, **arguments):
    return si.sparse_isoreg(formula, data, s, smooth=True, n_jobs=1, **arguments).effects(n_splits=n_splits)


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


@pytest.mark.slow
def test_rare_mutations_on_new_data_are_seldom_claimed():
    def table(seed):
        return (noise(100, range(30), seed) > 1.88).add_prefix("m").assign(y=noise(100, "y", seed + 99)["y"])

    fit = si.sparse_isoreg("y ~ .", table(0), 2, smooth=True)
    assert sum(fit.effects(table(seed)).table["pvalue"].min() < 0.05 for seed in range(1, 31)) <= 3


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


@pytest.mark.slow
def test_one_selected_predictor_is_two_sided_like_a_covariate():
    # Two 0/1 columns play the same part. The selected one is tested on half the rows, and at half of alpha.
    data = noise(400, "zecdfghijklmnopqrstu").assign(a=np.tile([0, 1], 200), b=np.tile([0, 0, 1, 1], 100))
    table = effects("y ~ . - e", data.assign(y=data["a"] + data["b"] + data["e"]), 1, 10, adjust="b").table
    widths = table["ci_upper"] - table["ci_lower"]
    assert widths["a"] == pytest.approx(widths["b"] * np.sqrt(2) * 2.24 / 1.96, rel=0.07)


def test_notes_explain_weights_that_count_rows_and_a_u_shape():
    data = pd.DataFrame({"dose": np.repeat(range(4), 2), "dead": [0, 1] * 4, "n": [180, 20, 160, 40, 130, 70, 99, 99]})
    notes = " ".join(effects("dead ~ dose", data, weights="n").summary().notes)
    assert "one unit" in notes and "freq_weights" in notes and "Only those two values are compared" in notes


@pytest.mark.slow
def test_a_split_that_can_tell_nothing_gives_one():
    rare = (noise(100, range(15)) > 1.88).add_prefix("m").assign(t=np.exp(noise(100, "t", 1)["t"]), e=1)
    assert effects("Surv(t, e) ~ .", rare, 1, 20).table["pvalue"].min() > 0.05
    distinct = noise(30, "abc").assign(y=range(30))
    assert effects("y ~ .", distinct, 1, family="ordinal").table["pvalue"].tolist() == [1]


def test_halves_share_out_the_odd_rows_of_the_classes():
    sample = si.sparse_isoreg("y ~ a", noise(30, "a").assign(y=range(30)), family="ordinal")._training.design.sample
    halves = [random_half(sample, np.random.default_rng(seed)) for seed in range(9)]
    assert {len(half.train) for half in halves} == {15} and len({tuple(half.train) for half in halves}) > 5


@pytest.mark.slow
def test_a_stratified_splitter_stratifies_survival_on_the_event():
    fit = si.sparse_isoreg("Surv(time, event) ~ m0", cohort())
    tested = fit.cross_validate(StratifiedKFold(4))._tested
    assert np.ptp(np.bincount(tested.fold, tested.outcome.event)) <= 1


def test_holms_adjustment():
    assert_allclose(holm(np.array([0.03, 0.01, 0.04]), 4), [0.09, 0.04, 0.09])


def trial_with_empty_cells():
    rng = np.random.default_rng(2)
    cells = [("ctl", "none"), ("ctl", "lo"), ("A", "lo"), ("A", "hi"), ("B", "lo"), ("B", "hi")]
    data = pd.DataFrame(cells * 20, columns=["arm", "dose"]).assign(x=rng.integers(0, 2, 120), z=rng.normal(size=120))
    return data.assign(y=data.x + data.z + (data.arm == "B") * (1 + 3 * (data.dose == "hi")) + rng.normal(size=120))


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
