"""Whole-term tests, bands, chosen contrasts, the full model, cross-fitted covariates and stand-ins."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import sparseiso as si


def study(n=300, d=4, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, d))).add_prefix("g")
    stage = pd.Categorical(rng.choice(["I", "II", "III"], n), ["I", "II", "III"], ordered=True)
    data = data.assign(age=rng.uniform(30, 80, n), arm=rng.choice(["drug", "placebo"], n), stage=stage)
    link = data.g0 + (data.age - 55) ** 2 / 400 + 0.5 * (data.arm == "placebo") + np.array([0, 0.2, 1])[stage.codes]
    return data.assign(y=link + rng.normal(size=n))


def text(report):
    return " ".join(report.summary().as_text().split())


@pytest.fixture(scope="module")
def fit():
    return si.sparse_isoreg("y ~ g0 + stage", study(), adjust="age + I(age**2) + arm")


def test_a_u_shape_has_no_net_effect_but_its_whole_term_does(fit):
    effects = fit.effects()
    assert effects.table.pvalue["age"] > 0.05 and effects.tests.pvalue["age"] < 1e-9
    assert list(effects.tests.index) == ["g0", "stage", "age", "arm"]
    assert effects.tests.pvalue["arm"] == pytest.approx(effects.table.pvalue["arm"])


def test_a_factors_test_is_near_the_analysis_of_variance():
    data = study(2000).assign(site=lambda rows: rows.stage.astype(str), high=lambda rows: 1.0 * (rows.g0 > 0))
    ours = si.sparse_isoreg("g1 ~ high", data, adjust="site").effects().tests.pvalue["site"]
    theirs = smf.ols("g1 ~ high + site", data).fit().wald_test_terms(scalar=True).table.pvalue["site"]
    assert ours == pytest.approx(float(theirs), abs=0.03)


def test_curves_are_centred_and_agree_with_the_table(fit):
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
def test_bad_contrasts_are_refused(fit, contrasts, message):
    with pytest.raises(si.InputError, match=message):
        fit.effects(contrasts=contrasts)


def test_an_ordered_predictor_has_a_row_a_level_in_the_summary(fit):
    effects = fit.effects()
    assert "stage[II] I II" in text(effects) and "stage[III] I III" in text(effects) and "stage" in effects.table.index


def test_what_cannot_be_bounded_says_so():
    data = study().assign(site=["rare"] + ["common"] * 299)
    effects = si.sparse_isoreg("y ~ g0", data, adjust="site").effects()
    assert "site common rare not bounded =" in text(effects) and "inf" not in text(effects)
    assert "not bounded" in [label.get_text() for label in effects.plot().texts]


@pytest.mark.parametrize(("d", "method"), [(6, "full model"), (40, "2 splits")])
@pytest.mark.slow
def test_sizes_alone_choose_the_method_and_covariates_keep_all_the_rows(d, method):
    data = study(d=d).drop(columns=["age", "stage"])
    for response in (data.y, data.y.to_numpy()[::-1]):
        effects = si.sparse_isoreg("y ~ .", data.assign(y=response), 2, adjust="arm").effects(n_splits=2)
        assert f"Method: {method}" in text(effects)
        known = si.sparse_isoreg("y ~ g0", data.assign(y=response), adjust="arm").effects()
        widths = [found.table.ci_upper["arm"] - found.table.ci_lower["arm"] for found in (effects, known)]
        assert widths[0] < 1.1 * widths[1]


def test_the_full_model_corrects_for_every_candidate():
    data = (study(d=6).drop(columns=["age", "stage", "arm"]) > 0).astype(float)
    after = si.sparse_isoreg("y ~ .", data, 1, smooth=True).effects(n_splits=1).table.loc["g0"]
    before = si.sparse_isoreg("y ~ .", data, 6, smooth=True).effects(alpha=0.05 / 6).table.loc["g0"]
    assert after.pvalue == pytest.approx(6 * before.pvalue)
    assert after.ci_lower == pytest.approx(before.ci_lower)


@pytest.mark.parametrize("d", [4, 40])
def test_twins_that_split_their_votes_are_significant_together(d):
    data = study(200, d).drop(columns=["age", "stage", "arm"])
    data = data.assign(g0=data.g0 + data.g1 / 50, g1=data.g1 / 50 - data.g0)
    effects = si.sparse_isoreg("y ~ .", data, 1, smooth=True).effects(n_splits=4)
    cluster = effects.clusters.iloc[0]
    assert sorted(cluster.members) == ["g0", "g1"] and cluster.members[0] == cluster.name
    assert cluster.selected_share == 1 and cluster.pvalue < 1e-4
    assert "stand-ins" in text(effects)


def test_a_chosen_contrast_is_not_given_the_p_value_of_the_whole_shape():
    data = study(d=40).assign(y=lambda rows: 3 * rows.g0.clip(lower=0.5) + rows.g1).drop(columns=["g1", "arm", "stage"])
    effects = si.sparse_isoreg("y ~ .", data, 1, smooth=True).effects(n_splits=2, contrasts={"g0": (-1.5, -1)})
    assert effects.table.pvalue["g0"] > 0.05 > effects.tests.pvalue["g0"]


@pytest.mark.parametrize("extra", ["total", "indicators"])
def test_candidates_that_determine_each_other_are_split(extra):
    data = study().drop(columns=["age", "arm"])
    stage = data.pop("stage")
    data = (
        data.assign(total=data.filter(like="g").sum(axis=1)) if extra == "total" else data.join(pd.get_dummies(stage))
    )
    effects = si.sparse_isoreg("y ~ .", data, 2, smooth=True).effects(n_splits=2)
    assert "2 splits" in text(effects) and effects.table.pvalue["g0"] < 1e-4


def test_new_data_in_other_units_is_warned_of(fit):
    with pytest.warns(si.SparseIsoWarning, match="'g0' does not span"):
        assert "extrapolated" in text(fit.effects(study(seed=1).assign(g0=lambda rows: rows.g0 + 10)))


def test_a_cluster_is_listed_once_and_tested_jointly():
    fit = si.sparse_isoreg("Surv(time, event) ~ free(age) + menopause + nodes", si.datasets.load("gbsg2"))
    clusters = fit.effects().clusters
    assert clusters.members.tolist() == [["age", "menopause"], ["nodes"]]
    assert 1e-4 < clusters.pvalue["age"] < 4e-4  # R's likelihood-ratio test of a spline and menopause has 0.0002


def test_stand_ins_do_not_depend_on_the_order_of_rows():
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 10_000))
    data = pd.DataFrame({"a": a, "b": np.where(np.arange(10_000) % 2, b, a), "y": a + noise})
    assert si.sparse_isoreg("y ~ a + b", data, smooth=True).effects().clusters.members.tolist() == [["a"], ["b"]]


def neighbours(n, seed):
    """g0 is the cause, and `near` its neighbour."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 60))).add_prefix("g")
    return data.assign(near=data.g0 + 0.4 * rng.normal(size=n), y=data.g0 + rng.normal(size=n))


@pytest.mark.slow
def test_a_neighbour_that_the_splits_choose_does_not_get_the_causes_p_value():
    data = neighbours(200, 0)
    # Held to the wrong direction, the cause is never chosen.
    fit = si.sparse_isoreg("y ~ .", data, 1, smooth=True, direction={"g0": "decreasing"})
    for effects in fit.effects(n_splits=4), fit.effects(neighbours(200, 1)):
        assert effects.table.pvalue["near"] > 0.05 and effects.clusters.pvalue["near"] < 1e-6
    assert "newdata lacks 'g0'" in text(fit.effects(neighbours(200, 1).drop(columns="g0")))


@pytest.mark.slow
def test_of_very_many_stand_ins_the_likeliest_causes_are_held_fixed():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(120, 1)) + 0.4 * rng.normal(size=(120, 80))).add_prefix("g")
    data["y"] = data.g79 + 0.2 * rng.normal(size=120)
    assert si.sparse_isoreg("y ~ .", data, 1, smooth=True).effects(n_splits=2).table.pvalue["g79"] < 1e-3
    wrong = si.sparse_isoreg("y ~ .", data, 1, smooth=True, direction={"g79": "decreasing"}).effects(n_splits=2)
    assert wrong.table.pvalue.iloc[0] > 0.05


@pytest.mark.slow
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
