"""Three or more classes, each against the rest."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import sparseiso as si
from sparseiso.sklearn import SparseIsotonicClassifier

pytestmark = pytest.mark.slow
KINDS = ["alpha", "beta", "gamma"]


def tumours(n=150, seed=0):
    """Each kind raises one gene of its own."""
    rng = np.random.default_rng(seed)
    code = rng.integers(3, size=n)
    data = pd.DataFrame(rng.normal(size=(n, 6)) + 2.5 * np.eye(3, 6)[code]).add_prefix("g")
    return data.assign(kind=np.array(KINDS)[code])


@pytest.fixture(scope="module")
def fit():
    return si.sparse_isoreg("kind ~ .", tumours(), 1)


def test_each_class_has_its_own_predictors(fit):
    assert {label: own.selected for label, own in fit.classes.items()} == dict(zip(KINDS, [["g0"], ["g1"], ["g2"]]))
    assert fit.selected == ["g0", "g1", "g2"]
    alone = si.sparse_isoreg("I(kind == 'beta') ~ g0 + g1 + g2 + g3 + g4 + g5", tumours(), 1, smooth=True)
    assert_allclose(fit.classes["beta"].predict(tumours(20, 1)), alone.predict(tumours(20, 1)))
    assert fit.classes["beta"].effects(n_splits=2).table.loc["g1", "ci_lower"] > 0
    assert all(label in fit.summary().as_text() for label in KINDS)


def test_predictions_are_labels_and_chances_that_add_up(fit):
    new = tumours(200, 1)
    new.loc[0, "g1"] = np.nan
    chances, labels = fit.predict_proba(new), fit.predict(new)
    assert list(chances) == KINDS and chances.loc[0].isna().all() and pd.isna(labels[0])
    assert_allclose(chances[1:].sum(axis=1), 1)
    assert labels[1:].tolist() == chances[1:].idxmax(axis=1).tolist() == fit.predict_class(new)[1:].tolist()
    assert (labels == new["kind"]).mean() > 0.85


def test_the_measures_are_those_worked_by_hand(fit):
    new = tumours(100, 2)
    chances, found = fit.predict_proba(new).to_numpy(), fit.evaluate(new)
    is_own = new["kind"].to_numpy()[:, None] == np.array(KINDS)
    assert found.error == pytest.approx((fit.predict(new) != new["kind"]).mean())
    assert found.measures["brier"] == pytest.approx(((chances - is_own) ** 2).sum(axis=1).mean())
    assert found.measures["log_loss"] == pytest.approx(-np.log(chances[is_own]).mean())
    assert found.confusion.to_numpy().tolist() == pd.crosstab(new["kind"], fit.predict(new)).to_numpy().tolist()


def test_the_resampling_reports(fit):
    validation = fit.cross_validate(cv=3)
    assert validation.error < 0.15 < validation.baselines.loc["constant", "error"]
    assert set(validation.predictions) == set(KINDS) and validation.confusion.to_numpy().sum() == 150
    assert len(validation.plot(kind="calibration").figure.axes) == 3
    assert validation.plot(kind="confusion").get_ylabel() == fit.plot().get_ylabel() == "observed"
    plt.close("all")
    assert set(fit.stability(4).frequencies.nlargest(3).index) == {"g0", "g1", "g2"}
    assert fit.permutation_test(4).pvalue == 0.2
    assert fit.learning_curve([150], 2).table.loc[150, "recovery"] == 1


def test_methods_are_compared():
    table = si.compare("kind ~ .", tumours(), 1, cv=3).table
    assert table["error"].min() < 0.15 and table["error"].max() > 0.5


def test_noise_is_not_learnt():
    data = tumours().assign(kind=np.random.default_rng(1).choice(KINDS, 150))
    assert si.sparse_isoreg("kind ~ .", data, 2).cross_validate(cv=3).error > 0.55


def test_a_saved_fit_is_whole(fit, tmp_path):
    fit.save(tmp_path / "fit.json")
    loaded, new = si.load(tmp_path / "fit.json"), tumours(30, 3)
    assert_frame_equal(loaded.predict_proba(new), fit.predict_proba(new))
    assert loaded.summary().as_text() == fit.summary().as_text()
    assert loaded.classes["gamma"].selected == ["g2"] and loaded.evaluate(new).error == fit.evaluate(new).error


@pytest.mark.parametrize(
    "ask",
    [
        lambda fit: fit.effects(),
        lambda fit: fit.scorecard(),
        lambda fit: fit.predict_terms(),
        lambda fit: fit.check(),
        lambda fit: fit.resid,
        lambda fit: fit.plot(kind="nomogram"),
        lambda fit: fit.plot(kind="roc"),
    ],
)
def test_what_needs_one_linear_predictor_names_the_classes(fit, ask):
    with pytest.raises(si.InputError, match=r"fit\.classes\['alpha'\]"):
        ask(fit)


def test_a_class_of_too_few_rows_is_named():
    data = tumours()
    data.loc[:1, "kind"] = "delta"
    with pytest.raises(si.InputError, match="delta"):
        si.sparse_isoreg("kind ~ .", data, 1)


def test_codes_get_a_note_and_can_be_classes(fit):
    coded = tumours().assign(kind=lambda data: data["kind"].map(KINDS.index))
    assert "multinomial" in si.sparse_isoreg("kind ~ .", coded, 1).summary().as_text()
    as_classes = si.sparse_isoreg("kind ~ .", coded, 1, family="multinomial")
    assert_allclose(as_classes.predict_proba(), fit.predict_proba())


def test_the_classifier_is_the_formula_fit(fit):
    X = tumours().drop(columns="kind")
    estimator = SparseIsotonicClassifier(1).fit(X, tumours()["kind"])
    assert_allclose(estimator.predict_proba(X), fit.predict_proba())
    assert estimator.predict(X).tolist() == fit.predict().tolist()
