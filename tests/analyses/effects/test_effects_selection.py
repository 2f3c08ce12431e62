"""Effects after a selection: splits, the full model, stand-ins and new data."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from cohorts import MARKERS, RESPONSES, cohort
from effect_data import SLOPES, effects, every_term, neighbours, noise, study, study_fit, text, with_every_term
from numpy.testing import assert_allclose

import sparseiso as si
from sparseiso import sparse_isoreg
from sparseiso.analyses.effects.direct import holm
from sparseiso.design.folds import random_half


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


def test_the_usual_names_point_to_effects(auto):
    fit = si.sparse_isoreg("mpg ~ weight", auto)
    for name in ("bse", "pvalues", "conf_int"):
        with pytest.raises(AttributeError, match=r"effects\(\)"):
            getattr(fit, name)


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [{"include": "m0", "s": 2}, {"adjust": "m0", "s": 1}])
def test_nothing_is_added_by_noise_that_echoes_a_covariate(arguments):
    data = cohort().assign(echo=lambda rows: rows["m0"] + rows["m2"] / 2)[["y", "m0", "echo", "m3"]]
    fit = si.sparse_isoreg("y ~ .", data, **arguments)
    test = fit.permutation_test(9)
    assert test.pvalue > 0.1 and "add to m0" in test.summary().notes[0]
    assert "These rows do not show that the predictors add to the covariates." in fit.cross_validate(4).summary().notes


@pytest.mark.slow
def test_rare_mutations_on_new_data_are_seldom_claimed():
    def table(seed):
        return (noise(100, range(30), seed) > 1.88).add_prefix("m").assign(y=noise(100, "y", seed + 99)["y"])

    fit = si.sparse_isoreg("y ~ .", table(0), 2, smooth=True)
    assert sum(fit.effects(table(seed)).table["pvalue"].min() < 0.05 for seed in range(1, 31)) <= 3


@pytest.mark.slow
def test_one_selected_predictor_is_two_sided_like_a_covariate():
    # Two 0/1 columns play the same part. The selected one is tested on half the rows, and at half of alpha.
    data = noise(400, "zecdfghijklmnopqrstu").assign(a=np.tile([0, 1], 200), b=np.tile([0, 0, 1, 1], 100))
    table = effects("y ~ . - e", data.assign(y=data["a"] + data["b"] + data["e"]), 1, 10, adjust="b").table
    widths = table["ci_upper"] - table["ci_lower"]
    assert widths["a"] == pytest.approx(widths["b"] * np.sqrt(2) * 2.24 / 1.96, rel=0.07)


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


def test_holms_adjustment():
    assert_allclose(holm(np.array([0.03, 0.01, 0.04]), 4), [0.09, 0.04, 0.09])


@pytest.mark.parametrize(
    ("response", "family"),
    [("y", "auto"), ("sick", "auto"), ("grade", "ordinal"), ("visits", "poisson"), ("Surv(time, event)", "auto")],
)
@pytest.mark.slow
def test_every_family_after_a_selection_and_on_new_data(response, family):
    fit = with_every_term(response, s=3, family=family)
    for report in (fit.effects(n_splits=1), fit.effects(every_term(seed=1))):
        found = report.table
        assert list(found.index) == ["g[b]", "g[c]", "x", "x[missing]", "u"]
        assert (found.estimate.drop("g[c]") > 0).all()
        assert found.pvalue["g[b]"] < 0.05 < found.pvalue["g[c]"]
        assert "x[missing]" in report.summary().as_text()


def test_a_factor_counts_once_and_its_rows_share_its_part():
    new = every_term(seed=1)
    selected = with_every_term(s=3).effects(new).table.pvalue
    plain = sparse_isoreg("y ~ g + x + free(u)", every_term(), s=None, missing="level").effects(new).table.pvalue
    assert_allclose(selected, np.minimum(plain * [6, 6, 6, 6, 3], 1))


def test_holm_frees_only_the_share_of_a_rejected_row():
    # The first row is half a test of 2; the next has the 1.5 that are left; the last stands alone.
    assert_allclose(holm(np.array([0.001, 0.01, 0.2]), 2, np.array([0.5, 1, 0.5])), [0.004, 0.015, 0.2])


@pytest.mark.filterwarnings("ignore:.*level")
def test_new_data_may_lack_a_level_and_have_a_new_one():
    new = every_term(seed=1).replace({"g": {"c": "z"}})
    found = with_every_term(s=3).effects(new).table
    assert found.estimate["g[b]"] == pytest.approx(2, abs=0.4)
    assert found.pvalue["g[c]"] == 1


def test_stability_counts_a_factor_once():
    assert with_every_term(s=3).stability(n_resamples=2).frequencies.to_dict() == {"g": 1, "x": 1, "u": 1, "noise": 0}


@pytest.mark.parametrize("options", [{"adjust": "age"}, {"include": ["g"]}])
@pytest.mark.slow
def test_permutations_keep_codes_and_missing_values_whole(options):
    assert with_every_term(s=2, **options).permutation_test(2).pvalue == pytest.approx(1 / 3)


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


@pytest.mark.parametrize("extra", ["total", "indicators"])
def test_candidates_that_determine_each_other_are_split(extra):
    data = study().drop(columns=["age", "arm"])
    stage = data.pop("stage")
    data = (
        data.assign(total=data.filter(like="g").sum(axis=1)) if extra == "total" else data.join(pd.get_dummies(stage))
    )
    effects = si.sparse_isoreg("y ~ .", data, 2, smooth=True).effects(n_splits=2)
    assert "2 splits" in text(effects) and effects.table.pvalue["g0"] < 1e-4


def test_new_data_in_other_units_is_warned_of():
    fit = study_fit()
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


@pytest.mark.slow
def test_a_neighbour_that_the_splits_choose_does_not_get_the_causes_p_value():
    data = neighbours(200, 0)
    # Held to the wrong direction, the cause is never chosen.
    fit = si.sparse_isoreg("y ~ .", data, 1, smooth=True, direction={"g0": "decreasing"})
    for report in fit.effects(n_splits=4), fit.effects(neighbours(200, 1)):
        assert report.table.pvalue["near"] > 0.05 and report.clusters.pvalue["near"] < 1e-6
    assert "newdata lacks 'g0'" in text(fit.effects(neighbours(200, 1).drop(columns="g0")))


@pytest.mark.slow
def test_of_very_many_stand_ins_the_likeliest_causes_are_held_fixed():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(120, 1)) + 0.4 * rng.normal(size=(120, 80))).add_prefix("g")
    data["y"] = data.g79 + 0.2 * rng.normal(size=120)
    assert si.sparse_isoreg("y ~ .", data, 1, smooth=True).effects(n_splits=2).table.pvalue["g79"] < 1e-3
    wrong = si.sparse_isoreg("y ~ .", data, 1, smooth=True, direction={"g79": "decreasing"}).effects(n_splits=2)
    assert wrong.table.pvalue.iloc[0] > 0.05
