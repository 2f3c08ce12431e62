import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sparseiso as si


def prose(summary):
    return " ".join(summary.as_text().split())


def test_tidy_by_hand():
    # y = 2a + b on a 2 x 2 grid. Without a, pairs (0, 2) and (1, 3) pool; without b, (0, 1) and (2, 3).
    data = pd.DataFrame({"a": [0, 0, 1, 1], "b": [1, 0, 1, 0], "y": [0, 1, 2, 3]})
    tidy = si.sparse_isoreg("y ~ a + b", data, 2).tidy()
    assert tidy["direction"].to_dict() == {"a": "increasing", "b": "decreasing"}
    assert_allclose(tidy.iloc[:, 1:], [[2 / 5**0.5, 4, 2], [-1 / 5**0.5, 1, -1]])


def test_statistics_are_weighted_and_on_the_users_index():
    data = pd.DataFrame({"g": [1, 2, 3, 4], "y": [1, 4, 2, 5], "w": [1, 1, 3, 1]}, index=list("wxyz"))
    fit = si.sparse_isoreg("y ~ g", data, 1, weights="w")
    assert fit.resid.to_dict() == {"w": 0, "x": 1.5, "y": -0.5, "z": 0}
    assert (fit.nobs, fit.ssr, fit.rsquared) == (4, 3, pytest.approx(1 - 3 / (54 - 16**2 / 6)))


def test_the_summary_says_what_was_proved(alzheimer):
    fit = si.sparse_isoreg("impaired ~ .", alzheimer, 3, screen=20, include="age", solver="search")
    assert "age" in fit.selected
    assert "Proved optimal among the 20 screened, with age forced in (branch and bound" in prose(fit.summary())
    assert "in-sample" in prose(fit.summary())


def test_ties_are_reported():
    data = pd.DataFrame({"c": [1, 2, 3], "b": [1, 2, 3], "a": [1, 3, 2], "y": [1, 2, 3]})
    fit = si.sparse_isoreg("y ~ .", data, 1)
    assert fit.selected == ["b"]
    assert "2 supports tie" in prose(fit.summary())


def test_a_false_perfect_fit_is_reported_twice():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"a": np.arange(60), "b": np.arange(60) + rng.normal(size=60), "y": rng.normal(size=60)})
    with pytest.warns(si.ComparabilityWarning):
        fit = si.sparse_isoreg("y ~ a + b", data, 2, direction="both")
    assert "means little" in prose(fit.summary()) and "direction='auto'" in prose(fit.summary())


@pytest.mark.filterwarnings("ignore::sparseiso.DirectionWarning")
def test_few_comparable_pairs_bring_no_advice_to_use_the_default():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 8))).add_prefix("x")
    with pytest.warns(si.ComparabilityWarning, match="Use a smaller s, or smooth=True"):
        si.sparse_isoreg("x0 ~ .", data)


def test_predicting_needs_only_the_selected_columns(wdbc):
    fit = si.sparse_isoreg("malignant ~ .", wdbc, 2)
    assert (fit.predict_class(wdbc[fit.selected]) != wdbc["malignant"]).sum() == fit.objective
    assert fit.predict_class(threshold=0).all()
    assert fit.predict(wdbc[:0]).empty
