"""Cross-validation, tuning, stability, permutation tests, intervals and compare."""

import pickle

import numpy as np
import pandas as pd
import pytest
from cohorts import RESPONSES, cohort
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import binomtest
from sklearn import config_context, metrics
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, LeaveOneOut, ShuffleSplit, cross_val_predict

import sparseiso as si

pytestmark = pytest.mark.filterwarnings("ignore::sparseiso.ComparabilityWarning")


def noise(n, d, seed):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, d))).add_prefix("g").assign(y=np.arange(n) % 2)


def linear(n, seed):
    data = noise(n, 6, seed)
    return data.assign(y=data.iloc[:, :5].sum(axis=1) + data["g5"] ** 3 / 10)


def corner(n, d):
    data = noise(n, d, 0)
    return data.assign(y=(data[["g1", "g2"]] > 0).all(axis=1) + np.random.default_rng(1).normal(0, 0.2, n))


@pytest.mark.slow
def test_cross_validation_is_the_whole_fit_in_each_fold(alzheimer):
    arguments, splitter = {"s": 2, "screen": 10, "solver": "search"}, KFold(4, shuffle=True, random_state=1)
    result = si.sparse_isoreg("impaired ~ .", alzheimer, **arguments).cross_validate(splitter)
    fits = ((si.sparse_isoreg("impaired ~ .", alzheimer.iloc[a], **arguments), b) for a, b in splitter.split(alzheimer))
    expected, y = pd.concat(fit.predict(alzheimer.iloc[b]) for fit, b in fits).sort_index(), alzheimer["impaired"]
    assert_allclose(result.predictions, expected)
    called = expected >= 0.5
    parts = [(y.iloc[b], expected.iloc[b]) for _, b in splitter.split(alzheimer)]
    pairs = [own.sum() * (1 - own).sum() for own, _ in parts]
    assert result.measures[["error", "sensitivity", "specificity", "auc", "brier"]].tolist() == pytest.approx(
        [
            (called != y).mean(),
            called[y == 1].mean(),
            1 - called[y == 0].mean(),
            np.average([metrics.roc_auc_score(*part) for part in parts], weights=pairs),
            metrics.brier_score_loss(y, expected),
        ]
    )
    assert result.conf_int(0.01)[0] < result.conf_int()[0] < result.error < result.conf_int()[1]
    assert list(result.baselines.index) == [
        "constant",
        "best single predictor",
        "logistic, best 2",
        "penalised logistic",
        "splines, best 2",
    ]


@pytest.mark.long
def test_on_pure_noise_training_error_is_near_zero_and_validation_is_at_chance():
    fits = [si.sparse_isoreg("y ~ .", noise(40, 2000, seed), 3, screen=30, solver="search") for seed in range(6)]
    assert np.mean([fit.objective / 40 for fit in fits]) < 0.03
    assert np.mean([fit.cross_validate(5).error for fit in fits]) == pytest.approx(0.5, abs=0.08)


@pytest.mark.long
def test_permutation_pvalues_are_valid_on_noise_and_small_on_signal(wdbc):
    fits = (si.sparse_isoreg("y ~ .", noise(16, 200, seed), 2, screen=5, solver="search") for seed in range(30))
    pvalues = np.array([fit.permutation_test(9).pvalue for fit in fits])
    for alpha in (0.1, 0.3, 0.5):
        assert binomtest(int((pvalues <= alpha).sum()), 30, alpha, alternative="greater").pvalue > 0.02
    test = si.sparse_isoreg("malignant ~ .", wdbc[::6], 2, screen=5).permutation_test(19)
    assert (test.pvalue, len(test.null)) == (0.05, 19)
    assert "Bayes factor" in test.summary().as_text()


@pytest.mark.slow
def test_the_permutation_statistic_depends_on_neither_the_seed_nor_the_order_of_rows():
    data = pd.DataFrame({"dose": np.repeat(range(4), 50), "y": (np.arange(50) < np.c_[[2, 4, 6, 10]]).ravel()})
    fits = [si.sparse_isoreg("y ~ dose", data.sample(frac=1, random_state=k), random_state=k) for k in range(3)]
    tests = [fit.permutation_test(59) for fit in fits]
    assert_allclose([test.statistic for test in tests], tests[0].statistic)
    assert max(test.pvalue for test in tests) < 0.08  # the trend test has 0.009


@pytest.mark.slow
def test_a_permutation_test_finds_what_many_columns_share_though_noise_fits_perfectly():
    data = noise(30, 300, 0)
    data.iloc[:, :30] += (data["y"] + np.random.default_rng(1).normal(0, 0.7, 30)).to_numpy()[:, None]
    assert si.sparse_isoreg("y ~ .", data, 3, screen=10, solver="search").permutation_test(19).pvalue == 0.05


@pytest.mark.slow
def test_the_summary_says_when_a_baseline_wins(auto):
    assert "A baseline wins" in si.sparse_isoreg("y ~ .", linear(100, 0), 2).cross_validate(5).summary().notes[0]
    assert si.sparse_isoreg("mpg ~ . - origin", auto, 2).cross_validate(5).summary().notes[0].startswith("This model")


@pytest.mark.slow
def test_groups_stay_together():
    patients = noise(30, 20, 0).assign(patient=[f"p{k}" for k in range(30)])
    data = pd.concat([patients] * 4, ignore_index=True)
    fit = si.sparse_isoreg("y ~ . - patient", data, 3, solver="search")
    leaky, honest = fit.cross_validate(5), fit.cross_validate(5, groups="patient")
    assert leaky.error < 0.15 < 0.3 < honest.error
    assert honest.error == fit.cross_validate(5, groups=data["patient"].to_numpy()).error
    assert np.ptp(honest.conf_int()) > 0.35
    assert b"p17" not in pickle.dumps(fit)
    with pytest.raises(si.InputError, match="groups='g1'"):
        fit.cross_validate(groups="g1")


@pytest.mark.slow
def test_repeats_splitters_and_dropped_rows():
    data = linear(30, 0).set_axis([f"r{k}" for k in range(30)])
    data.iloc[3, 0] = np.nan
    fit = si.sparse_isoreg("y ~ .", data, 1)
    assert fit.cross_validate(3, repeats=2).predictions.index.equals(data.index.drop("r3"))
    assert fit.cross_validate(3, repeats=2).error != fit.cross_validate(3).error
    assert fit.cross_validate(ShuffleSplit(1, test_size=5, random_state=0)).predictions.count() == 5
    assert fit.cross_validate(LeaveOneOut()).error == pytest.approx(fit.cross_validate(29).error)
    with pytest.raises(si.InputError, match="cv=30 folds cannot be made from 29 rows"):
        fit.cross_validate(30)


def test_a_lone_positive_can_be_validated():
    result = si.sparse_isoreg("y ~ .", noise(12, 3, 0).assign(y=[1] + [0] * 11), 1).cross_validate(4)
    assert result.measures["sensitivity"] == 0


def test_evaluate_on_an_outside_cohort(wdbc):
    labelled = wdbc.assign(malignant=wdbc["malignant"].map({0: "benign", 1: "malignant"}))
    fit, new = si.sparse_isoreg("malignant ~ .", labelled[:300], 2), labelled[300:]
    result, wrong = fit.evaluate(new), int((fit.predict_class(new) != new["malignant"]).sum())
    assert result.error == pytest.approx(wrong / len(new))
    assert result.conf_int() == pytest.approx(binomtest(wrong, len(new)).proportion_ci(method="wilson"))
    with pytest.raises(si.InputError, match="has 'other'"):
        fit.evaluate(new.assign(malignant="other"))


@pytest.mark.slow
def test_nothing_depends_on_the_number_of_jobs():
    def everything(n_jobs):
        fit = si.sparse_isoreg("y ~ .", linear(60, 1), 2, n_jobs=n_jobs, random_state=5)
        intervals = fit.get_prediction(linear(5, 2)).summary_frame()
        return (
            fit.cross_validate(4).table,
            fit.stability(8).supports,
            pd.DataFrame(fit.permutation_test(5).null),
            intervals,
        )

    for one, two in zip(everything(1), everything(2)):
        assert_frame_equal(one, two, check_exact=True)


def test_progress_is_shown_when_asked_for_and_not_on_short_work(capsys):
    for progress in (None, True):
        si.sparse_isoreg("y ~ .", linear(30, 0), 1, progress=progress).stability(3)
        assert ("stability" in capsys.readouterr().err) == bool(progress)


def test_stability_finds_the_true_support():
    result = si.sparse_isoreg("y ~ .", corner(200, 8), 2).stability(20)
    assert result.frequencies.sum() == pytest.approx(2) and result.frequencies[["g1", "g2"]].min() > 0.9
    assert result.supports["terms"][0] == ("g1", "g2")
    assert "g1" in result.summary().as_text()


@pytest.mark.long
def test_intervals_cover():
    covered = []
    for seed in range(15):
        data = si.datasets.simulate(400, 15, random_state=seed).data
        frame = si.sparse_isoreg("y ~ .", data[:100], 3, solver="search").get_prediction(data[100:]).summary_frame(0.1)
        covered.append(data["y"][100:].between(frame["obs_ci_lower"], frame["obs_ci_upper"]).mean())
        assert frame["mean"].between(frame["rule_min"], frame["rule_max"]).all()
    assert 0.88 <= np.mean(covered) <= 0.97


def test_intervals_at_the_edges(wdbc):
    data = linear(12, 0)
    prediction = si.sparse_isoreg("y ~ g0", data, 1).get_prediction(pd.DataFrame({"g0": [0, np.nan]}))
    assert_allclose(prediction.summary_frame(0.05)["obs_ci_upper"], [np.inf, np.nan])
    assert np.isfinite(prediction.summary_frame(0.2).iloc[0]).all()
    frame = si.sparse_isoreg("malignant ~ .", wdbc, 1).get_prediction(wdbc[:3]).summary_frame()
    assert list(frame) == ["mean", "rule_min", "rule_max"]


@pytest.mark.slow
def test_tuning_finds_the_size_and_nests():
    data = corner(150, 4)
    result = si.cv_sparse_isoreg("y ~ .", data, cv=4, rule="1se")
    assert (result.best_s, result.best_fit.selected, result.table["s"].tolist()) == (2, ["g1", "g2"], [1, 2, 3, 4])
    assert result.table["error"][1] == result.best_fit.cross_validate(4).error
    assert "optimistic" in " ".join(result.best_fit.cross_validate(4).summary().notes)
    assert 0.04 < result.nested(3).error < 0.12
    grid = si.cv_sparse_isoreg("y ~ .", data, [1, 2], bins=[None, 4], average=[1, 2], cv=3, direction="increasing")
    assert len(grid.table) == 8 and grid.table["error"].idxmin() == grid.table["chosen"].idxmax()
    marks = [row[-1] for row in grid.summary().tables[1].data[1:]]
    assert marks == ["chosen" if k == grid.table["error"].idxmin() else "" for k in range(8)]


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("binary", [False, True])
def test_compare_runs_every_default_method_and_the_users_own(binary):
    data, splitter = linear(70, 0), KFold(2)
    data["y"] = data["y"] > 0 if binary else data["y"]
    own = LogisticRegression() if binary else LinearRegression()
    table = si.compare("y ~ .", data, cv=splitter, estimators={"own": own, "pairs": {"s": 2}}).table
    theirs = cross_val_predict(own, data.drop(columns="y"), data["y"], cv=splitter)
    assert table.loc["own", "error"] == pytest.approx(((theirs - 1.0 * data["y"]) ** 2).mean())
    assert table.loc["pairs", "error"] == si.sparse_isoreg("y ~ .", data, 2).cross_validate(splitter).error
    assert (table["error"].drop("constant") < table.loc["constant", "error"]).all()
    assert {"knn", "svm", "linear-l1", "linear-l2", "boosting", "ipir-averaged"} <= set(table.index)


def test_compare_refuses_what_it_does_not_know(auto):
    with pytest.raises(si.InputError, match="methods='forest'"):
        si.compare("mpg ~ .", auto, methods=["forest"])
    with pytest.raises(si.InputError, match="fit and predict"):
        si.compare("mpg ~ .", auto, estimators={"class": LinearRegression})


@pytest.mark.slow
def test_compare_takes_two_predictors_and_weights_under_metadata_routing(auto):
    def table():
        methods, w = ["ipir", "linear-subset", "svm"], np.linspace(1, 2, 49)
        return si.compare("I(mpg > 25) ~ weight + year", auto[::8], methods=methods, cv=2, weights=w, n_jobs=1).table

    with config_context(enable_metadata_routing=True):
        routed = table()
    assert_frame_equal(routed, table())


def test_compare_takes_counts_as_repeated_rows():
    data = linear(20, 0).assign(n=np.arange(20) % 3 + 1)
    shared = {"methods": ["ipir", "constant"], "cv": 2, "n_jobs": 1}
    repeated = si.compare("y ~ g0", data.loc[data.index.repeat(data["n"])], **shared)
    assert_frame_equal(si.compare("y ~ g0", data, freq_weights="n", **shared).table, repeated.table)


def test_the_summary_says_when_a_class_is_absent(auto):
    fit = si.sparse_isoreg("I(mpg > 44) ~ weight + year", auto, 1)
    assert "Every tested row is of class False" in " ".join(fit.evaluate(auto[:50]).summary().notes)


def test_the_verdict_names_what_was_beaten(tmp_path):
    fit = si.sparse_isoreg("y ~ .", corner(300, 3), 2)
    new = corner(600, 3)[300:]
    verdict = fit.evaluate(new).summary().notes[0]
    assert verdict.startswith("This model beats every baseline") and verdict.endswith("linear; splines, best 2.")
    fit.save(tmp_path / "fit.json")
    notes = si.load(tmp_path / "fit.json").evaluate(new).summary().notes
    assert notes[0].endswith("clearly lower than for: constant.") and "every" not in notes[0]
    assert notes[1].startswith("No other model")


@pytest.mark.slow
@pytest.mark.parametrize("family", RESPONSES)
def test_every_family_has_a_baseline_that_follows_a_curve(family):
    data = cohort(700)
    fit = si.sparse_isoreg(RESPONSES[family] + " ~ m0 + m1 + m2 + age", data[:350], 3, family=family, smooth=True)
    table = fit.evaluate(data[350:]).baselines
    loss = table["brier" if family == "binomial" else "error"]
    assert loss.idxmin() == "splines, best 3"  # the effect of age is U-shaped
