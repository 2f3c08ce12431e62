"""Inputs that trip other isotonic or formula packages, each with an answer that can be checked on paper."""

import pickle
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import sparseiso as si


def fit(formula="y ~ x", s=1, *, options=None, **columns):
    options = {"direction": "increasing", "loss": "squared"} | (options or {})
    return si.sparse_isoreg(formula, pd.DataFrame(columns), s, **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("x", "y", "w", "expected"),
    [
        ([1, 1, 1, 2], [4, 4, 4, 0], None, [3, 3, 3, 3]),
        ([1e-20, 2e-20, 3e-20], [0, 1, 2], None, [0, 1, 2]),
        ([1, 1 + 2**-52, 1 + 2**-51], [0, 1, 2], None, [0, 1, 2]),
        (np.float32([1, 2, 3]), [1, 0, 3], [1, 3, 1], [0.25, 0.25, 3]),
        ([1, 2, 3, 4], [2, 100, 1, 5], [1, 0, 1, 1], [1.5, 1.5, 1.5, 5]),
        ([3, 1, 2], [5, 2, 0], None, [5, 1, 1]),
        ([7, 7, 7], [0, 1, 5], None, [2, 2, 2]),
        ([0.0, -0.0, 1], [0, 2, 5], None, [1, 1, 5]),
        ([1, 2, 3], [3, 1, 5], [1e200, 1e200, 1e200], [2, 2, 5]),
        ([Decimal(2), Decimal(9), Decimal(10)], [0, 1, 2], None, [0, 1, 2]),
        ([True, False, True], [1, 0, 3], None, [2, 0, 2]),
        (["b", "a", "b"], [1, 0, 3], None, [2, 0, 2]),
        (pd.Categorical(["low", "high", "mid"], ["low", "mid", "high"], ordered=True), [0, 2, 1], None, [0, 2, 1]),
    ],
)
def test_fitted_values(x, y, w, expected):
    assert_allclose(fit(x=x, y=y, options={"weights": w}).fittedvalues, expected)


def test_a_tie_in_one_coordinate_still_orders():
    assert fit("y ~ a + b", 2, a=[1, 1], b=[2, 1], y=[0, 4]).fittedvalues.tolist() == [2, 2]


def test_prediction_outside_the_range_and_at_missing_values():
    new = pd.DataFrame({"x": [0, 1, np.nan, 3, 9]}, index=list("abcca"))
    predicted = fit(x=[1, 2, 3], y=[1, 2, 4]).predict(new)
    assert_allclose(predicted, [1, 1, np.nan, 4, 4])
    assert predicted.index.equals(new.index)


def test_an_incomparable_new_point():
    model, new = fit("y ~ a + b", 2, a=[0, 1], b=[0, 1], y=[0, 1]), pd.DataFrame({"a": [-1], "b": [2]})
    assert [model.predict(new, rule).item() for rule in ("min", "blend", "max")] == [0, 0.5, 1]


@pytest.mark.parametrize("y", [[False, True], ["control", "tumour"], pd.Categorical(["z", "a"], ["z", "a"]), [0, 1]])
def test_a_two_valued_response_gives_probabilities_and_its_own_labels(y):
    model = fit(x=[1, 2], y=y)
    assert model.fittedvalues.tolist() == [0, 1]
    assert model.predict_class().tolist() == list(y)
    assert model.predict_class(pd.DataFrame({"x": [np.nan, 2]})).isna().tolist() == [True, False]


def test_other_numbers_keep_their_units_whichever_class_is_positive():
    for positive, at_half in [(None, 7), (3, 3)]:
        model = fit(x=[1, 2, 2, 3], y=[3, 3, 7, 7], options={"positive": positive, "direction": "auto"})
        assert model.fittedvalues.tolist() == [3, 5, 5, 7]
        assert model.predict_class().tolist() == [3, at_half, at_half, 7]
        assert model.objective == model.ssr == (model.resid**2).sum() == 8


@pytest.mark.filterwarnings("ignore::sparseiso.MissingDataWarning")
@pytest.mark.parametrize("dtype", ["Int64", "Float32", object])
def test_nullable_and_object_numbers(dtype):
    model = fit(x=pd.Series([2, 9, 10, pd.NA], dtype=dtype), y=[0, 1, 2, 7])
    assert model.fittedvalues.to_dict() == {0: 0, 1: 1, 2: 2}
    assert ["Dropped (missing):", "1"] in [row[:2] for row in model.summary().tables[0].data]


@pytest.mark.long
def test_a_pickled_fit_predicts_in_a_new_process(tmp_path):
    half = 0.5  # noqa: F841
    twice = lambda v: 2 * v  # noqa: E731, F841
    data = pd.DataFrame({"x": [1, 2, 3], "y": [1, 2, 4]})
    formulas = ["y ~ np.log(x)", "y ~ standardize(x)", "y ~ twice(x * half)"]
    fits = []
    for formula in formulas:
        fits.append(si.sparse_isoreg(formula, data, 1))
    (tmp_path / "fits").write_bytes(pickle.dumps(fits))
    code = (
        "import pickle, pandas as pd\n"
        "for fit in pickle.load(open('fits', 'rb')): fit.summary(); print(fit.predict(pd.DataFrame({'x': [2]})).item())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split() == ["2.0"] * 3


def test_weights_are_aligned_by_label_and_the_data_is_not_changed():
    data = pd.DataFrame({"x": [1.0, 2, 3], "y": [1, 0, 3]}, index=["a", "b", "c"])
    before = data.copy(deep=True)
    model = si.sparse_isoreg("y ~ I(-x)", data, 1, weights=pd.Series({"c": 1, "b": 3, "a": 1}))
    assert model.fittedvalues.to_dict() == {"a": 0.25, "b": 0.25, "c": 3}
    assert_frame_equal(data, before)


GOOD = {"x": [1, 2, 3], "y": [1, 2, 4]}


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"x": [], "y": []}, {}, "data is empty"),
        ({"x": [1, None, None], "y": [None, 1, 2]}, {}, r"no complete rows.*'x' \(2\)"),
        ({"x": [1, None, 3]}, {"missing": "raise"}, r"missing='raise'.*'x' \(1\)"),
        ({"y": [5, 5, 5]}, {}, "'y' is constant.*5"),
        ({"y": ["a", "b", "c"]}, {}, "Each class of 'y' needs at least 5 rows"),
        ({"y": ["a", "b", "c"]}, {"family": "binomial"}, r"there are 3 classes.*I\(y == 'c'\)"),
        ({"y": ["1,5", "2,5", "3"]}, {}, "'y'.*'1,5'.*decimal="),
        ({"y": ["case", "Case ", "control"]}, {}, "differ only in spaces, case"),
        ({"y": ["case", "case.", "control"]}, {}, "differ only in .* a full stop"),
        ({"y": [1, 2, np.inf]}, {}, "'y' is inf at row 2"),
        ({"y": [1, 1, np.inf]}, {}, "'y' is inf"),
        ({}, {"s": 0}, "s=0.*at least 1"),
        ({}, {"s": 1.5}, "s=1.5.*whole number"),
        ({}, {"s": True}, "s=True"),
        ({}, {"s": 2}, "s=2, but the formula has only 1 predictor"),
        ({}, {"weights": [1, -2, 1]}, "weights has the negative value -2 at row 1"),
        ({}, {"weights": [0, 0, 0]}, "weights is zero"),
        ({}, {"weights": [1, 1]}, r"weights has shape \(2,\).*3 rows"),
        ({}, {"weights": [1, 1, np.inf]}, "'weights' is inf"),
        ({}, {"weights": pd.Series([1, 1, 1], [5, 6, 7])}, "weights is not aligned"),
        ({}, {"weights": "w"}, "no column 'w'"),
        ({"x": [1, -np.inf, 3]}, {}, "'x' is -inf at row 1"),
        ({"x": ["1,5", "2,5", "3,5"]}, {}, "'x'.*'1,5'.*decimal="),
        ({"x": ["1,5", "2,5", "1,5"]}, {}, "'x'.*'1,5'"),
        ({"x": [0.5, "<0.01", 0.7]}, {}, "'x'.*'<0.01' at row 1"),
        ({"x": ["9", "10", "11"]}, {}, "'x' holds numbers as text.*to_numeric"),
        ({"x": [2**60, 2**60 + 1, 2**60 + 2]}, {}, "too large to tell apart"),
        ({"id": ["p1", "p2", "p3"]}, {}, "'id'.*identifier.*- id"),
        ({"seen on": pd.date_range("2020", periods=3)}, {}, "'seen on' holds dates.*- `seen on`"),
        ({"site": pd.Categorical(["a", "b", "c"])}, {}, "'site'.*identifier.*- site"),
        ({"Unnamed: 0": [0, 1, 2]}, {}, "index_col=0"),
        ({}, {"positive": 4}, "positive=4 needs a two-valued"),
        ({"y": ["a", "b", "a"]}, {"positive": "c"}, "positive='c'.*'a', 'b'"),
        ({}, {"loss": "misclassification"}, "needs a two-valued"),
        ({}, {"direction": "up"}, "direction='up'.*'increasing'"),
        ({}, {"direction": {"z": "increasing"}}, "direction names 'z'"),
        ({"z": [1, 2, 3]}, {"include": ["x", "z"]}, "include names 2.*s=1"),
        ({"z": [1, 2, 3]}, {"s": 2, "screen": 1}, "screen=1.*s=2"),
        ({}, {"solver": "search", "presolve": False}, "presolve=False with solver='search'"),
        ({}, {"time_limit": -1}, "time_limit=-1"),
    ],
)
def test_bad_input_names_the_cause(columns, options, message):
    with pytest.raises(si.InputError, match=message):
        si.sparse_isoreg("y ~ .", pd.DataFrame(GOOD | columns), **{"s": 1} | options)


def test_duplicate_column_names_and_things_that_are_not_frames():
    with pytest.raises(si.InputError, match="duplicate column names: 'x'"):
        si.sparse_isoreg("y ~ x", pd.DataFrame([[1, 2, 3], [4, 5, 6]], columns=["y", "x", "x"]), 1)
    with pytest.raises(si.InputError, match=r"or a dict of columns, not builtins\.list"):
        si.sparse_isoreg("y ~ x", [GOOD], 1)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ({"x": [1]}, "newdata has no column 'group'"),
        ({"x": ["high"], "group": ["a"]}, "'x' should hold numbers"),
        ({"x": [np.inf], "group": ["a"]}, "'x' is inf"),
    ],
)
def test_bad_new_data_names_the_cause(new, message):
    model = fit("y ~ x + group", 2, group=["a", "a", "b"], **GOOD)
    with pytest.raises(si.InputError, match=message):
        model.predict(pd.DataFrame(new))


def test_losing_many_rows_warns_and_names_the_columns():
    with pytest.warns(si.MissingDataWarning, match=r"2 of 5 rows.*'z' \(2\)") as caught:
        fit("y ~ .", x=[1, 2, 3, 4, 5], z=[1, None, None, 2, 3], y=[1, 2, 3, 4, 5])
    assert caught[0].filename == __file__
