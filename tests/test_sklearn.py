import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import sparseiso as si
from sparseiso.sklearn import SparseIsotonicClassifier, SparseIsotonicRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sparseiso.ComparabilityWarning")


@parametrize_with_checks([SparseIsotonicRegressor(), SparseIsotonicClassifier()])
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
