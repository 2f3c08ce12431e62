import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from statsmodels.duration.hazard_regression import PHReg

import sparseiso as si
from sparseiso import highdim
from sparseiso.families.times import Times
from sparseiso.linear.wide.components import cox_scores

NUMERIC, SURVIVAL = "y ~ . - time - event", "Surv(time, event) ~ . - y"
METHODS = [getattr(highdim, name) for name in highdim.__all__]
FIXED = {
    highdim.forward_stagewise: (0.05, 30),
    highdim.preconditioned_lasso: (0.1, 8, 2),
    highdim.ridge: (5,),
    highdim.supervised_pc: (8, 2),
    highdim.thresholded_pls: (8, 2),
}


@pytest.fixture(scope="module")
def everyone(reference):
    return reference("synth_input").drop(columns="train")


@pytest.fixture(scope="module")
def train(reference, everyone):
    return everyone[reference("synth_input")["train"] == 1]


def test_cox_scores_match_r(reference, everyone):
    X, expected = everyone.iloc[:, 3:].to_numpy(), reference("cox_synth")
    for offset, column in [(False, "z_breslow"), (True, "superpc_default")]:
        rows = Times(everyone["time"].to_numpy(float), everyone["event"].to_numpy(bool), np.zeros(len(X), int))
        scores = cox_scores(X - X.mean(axis=0), rows.likelihood(np.ones(len(X)), breslow=True), offset)
        assert_allclose(scores, expected[column], atol=1e-6)


@pytest.mark.parametrize("offset", ["none", "default"])
@pytest.mark.parametrize("m", [1, 2])
@pytest.mark.slow
def test_survival_matches_superpc(reference, everyone, train, offset, m):
    facts = json.loads((Path(__file__).parents[1] / "reference/superpc_synth.json").read_text())[f"s0_{offset}_m{m}"]
    fit = highdim.supervised_pc(SURVIVAL, train, 10, m, cox_offset=offset == "default", standardize=False)
    assert fit.selected == facts["features"]
    assert_allclose(fit.predict(everyone), reference("superpc_synth")[f"lp_s0_{offset}_m{m}"], atol=1e-6)
    assert fit.evaluate(everyone.drop(train.index)).measures["concordance"] == pytest.approx(facts["test_concordance"])


@pytest.mark.parametrize(
    ("column", "method", "settings"),
    [
        *((f"pls{m}{scaled}", highdim.thresholded_pls, (100, m)) for m in (1, 2, 3) for scaled in ("", "_scaled")),
        ("thresholded_pls1", highdim.thresholded_pls, (10, 1)),
        ("pcr1_top", highdim.supervised_pc, (10, 1)),
        ("ridge_lambda1", highdim.ridge, (1,)),
        ("ridge_lambda100", highdim.ridge, (100,)),
    ],
)
def test_predictions_match_r(reference, everyone, train, column, method, settings):
    fit = method(NUMERIC, train, *settings, standardize=column.endswith("scaled"))
    assert_allclose(fit.predict(everyone), reference("linear_synth")[column], atol=1e-6)
    assert_allclose(fit.params["Intercept"] + everyone.iloc[:, 3:] @ fit.params[1:], fit.predict(everyone))


@pytest.mark.parametrize("alpha", [0.5, 0.2, 0.05])
def test_the_preconditioned_lasso_matches_glmnet(reference, train, alpha):
    fit = highdim.preconditioned_lasso(NUMERIC, train, alpha, 10, 1, standardize=False)
    assert_allclose(fit.params, reference("preconditioned_lasso_synth")[f"lambda{alpha}"], atol=1e-4)


def test_stagewise_approaches_the_lars_knots(reference):
    data, knots = si.datasets.load("diabetes"), reference("lars_diabetes").query("type == 'forward.stagewise'")
    spread = data.iloc[:, 1:].std(ddof=0)
    gaps = []
    for step in (1, 0.1, 0.01):
        path = highdim.forward_stagewise("progression ~ .", data, step, round(130 / step)).path
        path = (path.reindex(columns=spread.index, fill_value=0) * spread).to_numpy()
        gaps.append(
            max(np.abs(path - knot).max(axis=1).min() for knot in (knots[spread.index] * spread).to_numpy()[:9])
        )
    assert gaps[0] > 3 * gaps[1] > 9 * gaps[2] and gaps[2] < 0.1


def test_logistic_ridge_matches_scikit_learn_and_df_is_the_trace(train):
    X, y = train.iloc[:, 3:], train["y"] > 0
    fit = highdim.ridge("I(y > 0) ~ . - time - event", train, 4, standardize=False)
    theirs = LogisticRegression(tol=1e-10, max_iter=9999).fit(X, y, sample_weight=np.full(len(y), 1 / 4))
    assert_allclose(fit.params[1:], theirs.coef_[0], atol=1e-6)
    assert (fit.predict_class() == y).all()
    Z = (X - X.mean()).to_numpy()
    trace = np.trace(Z @ np.linalg.solve(Z.T @ Z + 50 * np.eye(100), Z.T))
    assert highdim.ridge(NUMERIC, train, 50, standardize=False).effective_df == pytest.approx(trace)


@pytest.mark.long
def test_ridge_chooses_the_penalty_that_refitting_would(train):
    def error(alpha):
        return (
            highdim.ridge(NUMERIC, train, alpha, standardize=False)
            .cross_validate(KFold(10, shuffle=True, random_state=0))
            .error
        )

    assert highdim.ridge(NUMERIC, train, [1, 60, 3000], standardize=False).settings["alpha"] == min(
        [1, 60, 3000], key=error
    )


@pytest.mark.long
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("response", ["y", "I(y > 0)"])
def test_tuned_fits_beat_a_constant_and_survive_constant_columns(everyone, train, method, response):
    fit = pickle.loads(pickle.dumps(method(f"{response} ~ . - time - event", train.assign(flat=0.1))))
    assert fit.params["flat"] == 0 and "by CV" in fit.summary().as_text()
    measures = fit.evaluate(everyone.drop(train.index)).measures
    assert measures["rsquared"] > 0.1 if response == "y" else measures["auc"] > 0.65


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("response", ["y", "I(y > 0)"])
def test_weights_equal_repeated_rows(train, method, response):
    w, formula = np.arange(len(train)) % 3, f"{response} ~ . - time - event"
    weighted = method(formula, train, *FIXED[method], freq_weights=w)
    assert_allclose(
        weighted.params, method(formula, train.loc[train.index.repeat(w)], *FIXED[method]).params, atol=1e-4
    )


def test_screening_is_inside_the_folds():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 1001))).add_prefix("g")
    fit = highdim.supervised_pc("g0 ~ .", data, 20, 1)
    assert fit.resid.var() < 0.4 and fit.cross_validate(5).measures["rsquared"] < 0.1


@pytest.mark.parametrize("method", [highdim.supervised_pc, highdim.thresholded_pls])
def test_one_surviving_column_is_simple_regression(train, method):
    fit = method("y ~ x1 + flat", train.assign(flat=1), 2)
    assert_allclose(fit.params, [*np.polyfit(train["x1"], train["y"], 1)[::-1], 0])
    assert fit.settings == {"n_features": 1, "n_components": 1}


def test_time_zero_and_a_perfect_score(train):
    shifted = train.assign(time=train["time"] - train["time"].min())
    assert_allclose(*(highdim.supervised_pc(SURVIVAL, data, 5, 1).params for data in (train, shifted)))
    data = pd.DataFrame({"time": range(8), "event": True, "x": range(8)})
    assert highdim.supervised_pc("Surv(time, event) ~ x", data, 1, 1).evaluate(data).measures["concordance"] == 1


def test_a_cox_fit_with_tied_times_is_efrons_and_shows_hazard_ratios(train):
    data = train.assign(time=train["time"].rank() // 8)
    fit = highdim.supervised_pc("Surv(time, event) ~ x1 + x2", data, 2, 2, family="cox")
    expected = PHReg(data["time"] + 1, data[["x1", "x2"]], data["event"], ties="efron").fit().params
    assert_allclose(fit.params[1:], expected, atol=1e-7)
    text = fit.summary().as_text()
    assert "hazard ratio" in text and "Intercept" not in text and "screening" not in text


def test_kaplan_meier_by_hand(train):
    fit = highdim.supervised_pc("Surv(time, event == 1) ~ x1", train, 1, 1)
    new = pd.DataFrame({"x1": [9, 9, 9, 9, -9], "time": [0, 2, 3, 5, 7], "event": [1, 0, 1, 0, 0]})
    groups = fit.kaplan_meier(new)
    assert groups.cuts == pytest.approx([fit.predict().median()])
    curves = groups.table[["group", "time", "survival"]]
    assert groups.table["at_risk"].tolist() == [1, 1, 4, 4, 2, 1]
    assert_allclose(curves, [[1, 0, 1], [1, 7, 1], [2, 0, 1], [2, 0, 3 / 4], [2, 3, 3 / 8], [2, 5, 3 / 8]])
    assert "not reached" in groups.summary().as_text()


def test_the_bridge_selects_on_the_prediction_and_fits_the_response(train):
    fit = si.sparse_isoreg(NUMERIC, train, 2, precondition=True)
    assert_allclose(fit.fittedvalues, si.sparse_isoreg("y ~ " + " + ".join(fit.selected), train, 2).fittedvalues)
    assert fit.objective != pytest.approx(fit.ssr) and "supervised-PC" in fit.summary().as_text()
    assert sorted(si.sparse_isoreg(NUMERIC, train.iloc[::-1, ::-1], 2, precondition=True).selected) == sorted(
        fit.selected
    )


@pytest.mark.long
def test_the_bridge_gives_a_monotone_risk_score(everyone):
    fit = si.sparse_isoreg(SURVIVAL, everyone, 2, precondition=True, screen=10)
    assert fit.objective == pytest.approx(fit.ssr) and "risk score" in fit.summary().as_text()
    result = fit.cross_validate(4)
    assert result.measures["concordance"] > 0.6 and result.baselines.loc["constant", "concordance"] == 0.5
    assert result.conf_int()[0] < result.error < result.conf_int()[1]
    assert fit.permutation_test(4).pvalue == 0.2


@pytest.mark.long
@pytest.mark.parametrize("d", [6, 200])
def test_the_bridge_finds_two_independent_risk_factors_with_their_signs(d):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame(rng.normal(size=(200, d))).add_prefix("g")
        data = data.assign(time=rng.exponential(np.exp(data["g1"] - data["g0"])), event=1)
        fit = si.sparse_isoreg("Surv(time, event) ~ .", data, 2, precondition=True, solver="search")
        assert fit.directions.to_dict() == {"g0": "increasing", "g1": "decreasing"}
    assert f"{fit.evaluate(data).measures['concordance']:.3f}" in fit.summary().tables[0].as_text()


@pytest.mark.long
def test_compare_names_all_five_and_takes_survival(everyone):
    assert si.compare(NUMERIC, everyone, methods=highdim.__all__, cv=2).table["rsquared"].min() > 0
    assert si.compare(SURVIVAL, everyone, 2, cv=2, screen=20).table["concordance"].drop("constant").min() > 0.55


@pytest.mark.parametrize(
    ("method", "formula", "changes", "arguments", "message"),
    [
        (highdim.supervised_pc, SURVIVAL, {"event": 0}, {}, "no events"),
        (highdim.supervised_pc, SURVIVAL, {"time": -1}, {}, "negative time -1"),
        (highdim.supervised_pc, SURVIVAL, {"event": 2}, {}, "as in event == 2"),
        (highdim.supervised_pc, SURVIVAL, {"y": 2}, {"weights": "y"}, "weights cannot be combined"),
        (highdim.supervised_pc, NUMERIC, {}, {"n_features": 101}, "n_features=101"),
        (highdim.supervised_pc, NUMERIC, {}, {"n_features": 1, "n_components": 2}, "n_components=2"),
        (highdim.supervised_pc, NUMERIC, {}, {"family": "cox"}, "family='cox' does not suit"),
        (highdim.ridge, SURVIVAL, {}, {}, "cannot take the response"),
        (highdim.ridge, NUMERIC, {}, {"family": "binomial"}, "family='binomial'"),
        (highdim.ridge, NUMERIC, {}, {"alpha": "auto"}, "number or 'cv'"),
        (highdim.ridge, "y ~ Intercept", {"Intercept": 3}, {}, "'Intercept'.*Rename"),
        (highdim.ridge, "y ~ x1", {"x1": 3}, {}, "Every predictor is constant"),
        (si.sparse_isoreg, SURVIVAL, {}, {"s": 2, "smooth": False}, "needs the smooth one"),
        (si.compare, SURVIVAL, {}, {"methods": ["knn"]}, "'knn' cannot take"),
    ],
)
def test_refusals(train, method, formula, changes, arguments, message):
    with pytest.raises(si.InputError, match=message):
        method(formula, train.assign(**changes), **arguments)
