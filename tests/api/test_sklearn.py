import pickle

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import BaggingClassifier, BaggingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import sparseiso as si
from sparseiso.sklearn import SparseIsotonicClassifier, SparseIsotonicRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sparseiso.ComparabilityWarning")


def expected_failures(estimator):
    """The check has three classes, so the fit is smooth. More rows shrink that less, and larger weights do not."""
    is_classifier = isinstance(estimator, SparseIsotonicClassifier)
    return {"check_sample_weight_equivalence_on_dense_data": "weights are relative"} if is_classifier else {}


@pytest.mark.parametrize("n_classes", [2, 3])
def test_only_the_ratios_of_weights_matter_and_a_weight_of_zero_drops_a_row(n_classes):
    rng = np.random.default_rng(0)
    X, w = rng.normal(size=(90, 4)), rng.integers(4, size=90)
    y = np.digitize(X[:, 0] + rng.normal(size=90), [-0.5, 0.5][: n_classes - 1])
    whole = SparseIsotonicClassifier(2).fit(X, y, sample_weight=w)
    kept = SparseIsotonicClassifier(2).fit(X[w > 0], y[w > 0], sample_weight=w[w > 0] / 8)
    assert_allclose(whole.predict_proba(X), kept.predict_proba(X), atol=1e-8)


@pytest.mark.slow
@parametrize_with_checks(
    [SparseIsotonicRegressor(), SparseIsotonicClassifier()], expected_failed_checks=expected_failures
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_the_estimator_is_the_formula_fit(wdbc):
    X = wdbc.drop(columns="malignant")
    estimator, fit = SparseIsotonicClassifier(2).fit(X, wdbc["malignant"]), si.sparse_isoreg("malignant ~ .", wdbc, 2)
    assert (
        list(X.columns[estimator.get_support()]) == list(X.columns[estimator.get_support(indices=True)]) == fit.selected
    )
    assert_allclose(estimator.predict_proba(X * 1.01)[:, 1], fit.predict(X * 1.01))


def test_in_a_pipeline_and_a_grid_search(auto):
    pipeline = make_pipeline(StandardScaler(), SparseIsotonicRegressor())
    data = auto.sample(frac=1, random_state=0)
    search = GridSearchCV(pipeline, {"sparseisotonicregressor__s": [1, 2]}, cv=3).fit(
        data[["weight", "year"]], data["mpg"]
    )
    assert search.best_estimator_[-1].s == 2 and search.best_score_ > 0.8


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["min", "max", "blend"])
def test_the_results_reports_score_the_estimators_rule(wdbc, rule):
    X = wdbc.iloc[::5].drop(columns="malignant").iloc[:, :4]
    y = wdbc["malignant"].iloc[::5]
    estimator = pickle.loads(pickle.dumps(SparseIsotonicClassifier(2, rule=rule).fit(X, y)))
    held_out = cross_val_predict(estimator, X, y, cv=KFold(3), method="predict_proba")[:, 1]
    assert_allclose(estimator.result_.cross_validate(KFold(3)).predictions, held_out)
    cohort = wdbc[X.columns]
    evaluated = estimator.result_.evaluate(cohort.assign(y=wdbc["malignant"]))
    assert_allclose(evaluated.predictions, estimator.predict_proba(cohort)[:, 1])


def test_the_rule_leaves_prediction_intervals_around_the_blend(auto):
    X = auto[["weight", "year"]]
    blend = SparseIsotonicRegressor().fit(X, auto["mpg"]).result_
    lowest = SparseIsotonicRegressor(rule="min").fit(X, auto["mpg"]).result_
    assert_allclose(lowest.get_prediction(X[:5]).summary_frame(), blend.get_prediction(X[:5]).summary_frame())


@pytest.mark.parametrize("y", [[0, 0, 1], [1, 1, 1]])
@pytest.mark.parametrize("kind", [SparseIsotonicRegressor, SparseIsotonicClassifier])
def test_bad_parameters_are_refused_at_fit(kind, y):
    with pytest.raises(si.InputError, match="rule='nope'"):
        kind(rule="nope").fit([[1], [2], [3]], y)
    with pytest.raises(si.InputError, match="s=2"):
        kind(2).fit([[1], [2], [3]], y)


def test_a_constant_response_or_one_class_is_predicted():
    X = [[1], [2], [3]]
    assert SparseIsotonicRegressor().fit(X, [7, 7, 7]).predict([[9]]).tolist() == [7]
    assert SparseIsotonicRegressor().fit(X, [7, 7, 1], sample_weight=[1, 2, 0]).predict([[9]]).tolist() == [7]
    alone = SparseIsotonicClassifier().fit(X, ["a", "a", "a"])
    assert alone.predict([[9]]).tolist() == ["a"]
    assert alone.predict_proba([[9]]).tolist() == [[1]]
    weighted = SparseIsotonicClassifier().fit(X, ["a", "b", "b"], sample_weight=[0, 1, 1])
    assert weighted.predict([[0]]).tolist() == ["b"]
    assert weighted.predict_proba([[0]]).tolist() == [[0, 1]]


def test_bagging_survives_draws_without_the_rare_class():
    X = np.arange(12.0)[:, None]
    y = (X[:, 0] == 11).astype(int)
    votes = BaggingClassifier(SparseIsotonicClassifier(), n_estimators=12, random_state=0).fit(X, y)
    means = BaggingRegressor(SparseIsotonicRegressor(), n_estimators=12, random_state=0).fit(X, y)
    share_with_the_case = np.mean([11 in rows for rows in votes.estimators_samples_])
    assert 0 < share_with_the_case < 1
    assert_allclose(votes.predict_proba([[0], [11]])[:, 1], [0, share_with_the_case])
    assert_allclose(means.predict([[0], [11]]), [0, share_with_the_case])


def test_one_number_weights_every_row():
    estimator = SparseIsotonicRegressor().fit([[1], [2], [3]], [1, 4, 2], sample_weight=2.0)
    assert estimator.result_.ssr == pytest.approx(4)


def test_n_jobs_none_is_one_worker(auto, monkeypatch):
    asked = []
    start = joblib.Parallel.__init__

    def record(self, n_jobs=None, **settings):
        asked.append(n_jobs)
        start(self, n_jobs, **settings)

    monkeypatch.setattr(joblib.Parallel, "__init__", record)
    SparseIsotonicRegressor(1, n_jobs=None).fit(auto[["weight", "year"]], auto["mpg"]).result_.stability(4)
    assert set(asked) <= {1}


def test_transform_keeps_the_selected_features(auto):
    X = auto[["acceleration", "weight", "year"]]
    pipeline = make_pipeline(SparseIsotonicRegressor(2), LinearRegression()).fit(X, auto["mpg"])
    assert pipeline[0].get_feature_names_out().tolist() == ["weight", "year"]
    assert_allclose(pipeline[0].transform(X), X[["weight", "year"]])


@pytest.fixture(scope="module")
def mixed():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=150), "b": rng.normal(size=150), "code": rng.integers(1, 4, 150)})
    return X.assign(site=rng.choice(["u", "v", "w"], 150)), 3 * X.a + 4 * (X.code == 2) + rng.normal(0, 0.1, 150)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize("order", [["b", "a", "code", "site"], ["site", "b", "code", "a"]])
def test_reordered_columns_are_refused(mixed, kind, order):
    X, y = mixed
    estimator = SparseIsotonicRegressor(1).fit(kind(X), y)
    assert list(estimator.feature_names_in_) == list(X.columns)
    for method in (estimator.predict, estimator.transform):
        with pytest.raises(ValueError, match="same order"):
            method(kind(X[order]))


@pytest.mark.parametrize("kind", ["integers", "text", "polars", "view"])
def test_a_categorical_is_a_factor(mixed, kind):
    X, y = mixed
    text = X.code.astype(str)
    X = {
        "integers": X.astype({"code": "category"}),
        "text": X.assign(code=text.astype("category")),
        "polars": pl.from_pandas(X.assign(code=text)).cast({"code": pl.Categorical}),
        "view": X.assign(code=pd.arrays.ArrowExtensionArray(pa.array(list("c" + text), pa.string_view()))),
    }[kind]
    assert SparseIsotonicRegressor(2).fit(X, y).score(X, y) > 0.99


@pytest.mark.parametrize("dtype", [bool, "boolean", "Int64"])
def test_transform_with_a_categorical_beside_other_types(mixed, dtype):
    X, y = mixed
    X = X.assign(code=(X.code == 2).astype(dtype), site=X.site.astype("category"))
    estimator = SparseIsotonicRegressor(3).fit(X, y + 2 * (X.site == "v"))
    assert estimator.transform(X).tolist() == X[["a", "code", "site"]].to_numpy().tolist()
    pd.testing.assert_frame_equal(estimator.set_output(transform="pandas").transform(X), X[["a", "code", "site"]])


def test_a_float32_beside_a_float64_is_its_decimal():
    X = pd.DataFrame({"x": np.float32([0.7, 0.8, 0.9]), "z": [2.0, 1.0, 3.0]})
    estimator = SparseIsotonicRegressor(1, rule="min").fit(X, [0, 1, 2])
    assert estimator.predict(X.assign(x=[0.7, 0.8, 0.9])).tolist() == estimator.predict(X).tolist() == [0, 1, 2]


@pytest.mark.parametrize("column", ["a", "site"])
def test_the_advice_on_nan_works(mixed, column):
    X, y = mixed
    X = X.assign(**{column: X[column].mask(X.index < 5)})
    with pytest.raises(ValueError, match=f"NaN in '{column}'.*missing='level'"):
        SparseIsotonicRegressor(1).fit(X, y)
    assert np.isfinite(SparseIsotonicRegressor(1, missing="level").fit(X, y).predict(X)).all()


def test_a_time_index_is_a_feature():
    X = np.column_stack([np.arange(40), np.arange(40) % 3])
    assert SparseIsotonicRegressor(1).fit(X, X[:, 0] ** 2).get_support().tolist() == [True, False]


@pytest.mark.parametrize("family", ["poisson", "tweedie"])
def test_a_rate_with_its_exposure(family):
    rng = np.random.default_rng(0)
    X, exposure = rng.normal(size=(1500, 1)), rng.uniform(0.1, 1, 1500)
    rate = rng.poisson(exposure * np.exp(0.5 * X[:, 0])) / exposure
    with pytest.raises(ValueError, match=r"counts / exposure, sample_weight=exposure"):
        SparseIsotonicRegressor(family="poisson").fit(X, rate)
    estimator = SparseIsotonicRegressor(family=family).fit(X, rate, sample_weight=exposure)
    assert_allclose(estimator.predict([[-1], [0], [1]]), np.exp([-0.5, 0, 0.5]), rtol=0.15)
