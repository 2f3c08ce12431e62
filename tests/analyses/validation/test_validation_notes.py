"""What validation reports say is what was done."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multiclass import OutputCodeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC, LinearSVC

import sparseiso as si

pytestmark = pytest.mark.filterwarnings("ignore::sparseiso.ComparabilityWarning")


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60, 6))).add_prefix("g")
    return frame.assign(y=frame["g0"] + frame["g1"] + rng.normal(size=60))


def notes(report):
    return " ".join(report.summary().notes)


def test_a_permutation_test_first_says_that_it_is_given_the_forced_predictors(data):
    forced = si.sparse_isoreg("y ~ .", data, 3, include=["g0", "g1"]).permutation_test(3)
    assert forced.summary().notes[0].startswith("This tests what the other predictors add to g0 and g1.")
    assert "add to" not in notes(si.sparse_isoreg("y ~ .", data, 1).permutation_test(3))


def patients_by_fold(data, **arguments):
    """The patients in each test fold, as an estimator sees them."""
    folds = []

    class Spy:
        def fit(self, X, y):
            folds.append(frozenset(data["patient"]) - frozenset(X[:, 0]))

        def predict(self, X):
            return np.zeros(len(X))

    si.compare("y ~ patient", data, 1, methods=[], estimators={"spy": Spy()}, groups=data["patient"], **arguments)
    return folds


@pytest.mark.parametrize("cases", [range(0, 20, 2), range(5), range(15, 20)])
def test_grouped_repeats_differ_and_spread_the_cases(cases):
    patient = np.repeat(np.arange(20), np.arange(2, 22))
    data = pd.DataFrame({"patient": patient, "y": np.isin(patient, cases)})
    folds = patients_by_fold(data, cv=5, repeats=5, n_jobs=1)
    partitions = [folds[k : k + 5] for k in range(0, 25, 5)]
    assert len(set(map(frozenset, partitions))) == 5
    assert all(sorted(p for fold in partition for p in fold) == list(range(20)) for partition in partitions)
    assert all(fold & set(cases) and fold - set(cases) for fold in folds)
    assert patients_by_fold(data, cv=5, n_jobs=1) == partitions[0]
    assert set(patients_by_fold(data, cv=5, n_jobs=1, random_state=9)) != set(partitions[0])


@pytest.mark.parametrize("classifier", [SVC(kernel="linear"), make_pipeline(FunctionTransformer(), LinearSVC())])
def test_auc_comes_from_margins_where_there_are_no_probabilities(data, classifier):
    X = data.drop(columns="y")
    y = data["y"] > 1
    scores = si.compare("y ~ .", X.assign(y=y), methods=["constant"], estimators={"svc": classifier}, cv=KFold(3))
    margins = cross_val_predict(classifier, X, y, cv=KFold(3), method="decision_function")
    parts = [(y[rows], margins[rows]) for _, rows in KFold(3).split(X)]
    within = np.average([roc_auc_score(*part) for part in parts], weights=[own.var() for own, _ in parts])
    assert scores.table.loc["svc", "auc"] == pytest.approx(within)
    assert scores.table.loc["svc", "error"] == pytest.approx(np.mean((margins > 0) != y))
    assert scores.table["brier"].isna().to_dict() == {"constant": False, "svc": True}
    assert "svc gives no probabilities" in notes(scores)


def test_labels_alone_give_neither_auc_nor_brier(data):
    labeller = {"labels": OutputCodeClassifier(LinearSVC(), code_size=4, random_state=0)}
    scores = si.compare("I(y > 0) ~ .", data, methods=[], estimators=labeller, cv=3)
    assert scores.table.loc["labels", ["auc", "brier"]].isna().all()
    assert "labels gives only labels" in notes(scores)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("screen", "entry", "said"),
    [
        (3, {"precondition": True}, "own screened its own 3 columns, on a supervised-PC prediction"),
        (3, {"screen": 2}, "own screened its own 2 columns."),
        (3, {"screen": None}, "own had all 6 columns."),
        (3, {"include": "g5"}, "own screened its own 3 columns, with g5 forced in."),
        (None, {"screen": 2}, "own screened its own 2 columns. Any other method had all 6."),
        (3, {"bins": 3}, "the same 3 screened columns"),
    ],
)
def test_compare_says_who_screened_differently(data, screen, entry, said):
    text = notes(si.compare("y ~ .", data, 2, methods=["ipir"], estimators={"own": entry}, screen=screen, cv=2))
    assert said in text
    assert ("The columns differ" in text) != ("screened columns" in text)


def test_the_named_preconditioned_method_screens_differently_too(data):
    scores = si.compare("y ~ .", data, 2, methods=["ipir", "ipir-preconditioned"], screen=3, cv=2)
    assert "ipir-preconditioned screened its own 3 columns" in notes(scores)


def test_compare_serves_estimators_that_pick_by_name_and_by_position(data):
    estimators = {
        "name": make_pipeline(make_column_transformer(("passthrough", ["g5"])), LinearRegression()),
        "position": make_pipeline(FunctionTransformer(lambda X: X[:, [5]]), LinearRegression()),
    }
    table = si.compare("y ~ .", data, methods=[], estimators=estimators, cv=KFold(3)).table
    expected = cross_val_predict(LinearRegression(), data[["g5"]], data["y"], cv=KFold(3))
    assert table["error"].tolist() == pytest.approx([((expected - data["y"]) ** 2).mean()] * 2)
    with pytest.raises(ValueError, match="screen=2 left only those columns"):
        si.compare("y ~ .", data, 1, methods=[], estimators={"name": estimators["name"]}, screen=2, cv=3)


@pytest.mark.long
def test_skewed_errors_get_a_wider_interval_and_a_note():
    rng = np.random.default_rng(0)
    # With y independent of x, the mean of 45 rows has this squared error on a new one.
    truth = (np.e - 1) * np.e * (1 + 1 / 45)
    covered = []
    noted = []
    for _ in range(100):
        sample = pd.DataFrame({"x": rng.normal(size=50), "y": rng.lognormal(size=50)})
        scores = si.compare("y ~ x", sample, 1, methods=["constant"], n_jobs=1)
        covered.append(scores.table["ci_lower"].item() <= truth <= scores.table["ci_upper"].item())
        noted.append("too skewed" in notes(scores))
    assert np.mean(covered) >= 0.8
    assert np.mean(noted) >= 0.95


def test_normal_errors_keep_students_interval():
    y = norm.ppf(np.linspace(0.01, 0.99, 50))
    scores = si.compare("y ~ x", pd.DataFrame({"x": range(50), "y": y}), 1, methods=["constant"])
    row = scores.table.loc["constant"]
    assert (row["ci_lower"] + row["ci_upper"]) / 2 == pytest.approx(row["error"])
    assert "skewed" not in notes(scores)
