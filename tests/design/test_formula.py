import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose

import sparseiso as si
from sparseiso.design.design import build_design

NAMES = ["y", "a", "b", "HLA", "DRB1", "HLA-DRB1", "NKX2", "NKX2-1", "1007_s_at", "C", "I", "lambda", "Sepal.Length"]
DATA = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (9, len(NAMES))), columns=NAMES)


def design(formula, data=DATA, **arguments):
    return build_design(formula, data, patsy.EvalEnvironment.capture(1), **arguments)


@pytest.mark.parametrize(
    ("right", "names"),
    [
        (".", NAMES[1:]),
        (". - a - (b + `HLA-DRB1`) - y", [name for name in NAMES[3:] if name != "HLA-DRB1"]),
        ("b + a + b + 1", ["b", "a"]),
        ("-1 + a + 0", ["a"]),
        ("`HLA-DRB1` + Q('NKX2-1') + 1007_s_at + lambda + C", ["HLA-DRB1", "NKX2-1", "1007_s_at", "lambda", "C"]),
        ("np.log(a) +\n I(a/b) + I(a / b)", ["np.log(a)", "I(a / b)"]),
        ("increasing(a) + decreasing(np.log(`HLA-DRB1`))", ["a", "np.log(`HLA-DRB1`)"]),
    ],
)
def test_terms_are_shown_as_spelled(right, names):
    assert design(f"y ~ {right}").names == names


def test_columns_hide_no_function_and_come_before_the_callers_names():
    a, k = "not the column", 3  # noqa: F841
    X = design("y ~ I(C * I) + np.log(Sepal.Length) + I(a * k) + I(`HLA-DRB1` - HLA)").sample.X
    expected = [DATA.C * DATA.I, np.log(DATA["Sepal.Length"]), 3 * DATA.a, DATA["HLA-DRB1"] - DATA.HLA]
    assert_allclose(X.T, expected)


def test_dot_leaves_out_the_response_and_the_weights():
    assert design("np.log(y) ~ .", DATA[["y", "a", "b"]], weights="b").names == ["a"]


def test_directions_in_the_formula_override_one_for_all():
    fit = si.sparse_isoreg("y ~ . + decreasing(a)", DATA[["y", "a", "b"]], 2, direction="increasing")
    assert fit.directions.to_dict() == {"a": "decreasing", "b": "increasing"}
    with pytest.raises(si.InputError, match="Keep one"):
        si.sparse_isoreg("y ~ decreasing(a)", DATA, 1, direction={"a": "increasing"})


def test_indicators():
    data = pd.DataFrame({"y": [0, 5, 1, 6], "site": ["a", "b", "c", "b"]})
    assert design("y ~ . + C(site)", data).names == ["C(site)[a]", "C(site)[b]", "C(site)[c]"]
    fit = si.sparse_isoreg("y ~ C(site)", data, 1)
    assert_allclose(fit.predict(pd.DataFrame({"site": ["b", None, "c"]})), [5.5, np.nan, 0.5])


def test_arithmetic_is_done_on_numbers():
    data = pd.DataFrame({"y": [1, 2, 3], "u": np.uint8([1, 2, 3]), "p": [True, True, False], "q": [True, False, False]})
    assert design("y ~ I(-u) + I(p + q)", data).sample.X.T.tolist() == [[-1, -2, -3], [2, 1, 0]]


def test_transforms_keep_their_state_and_missing_values():
    data = pd.DataFrame({"y": range(11), "x": [*range(10), np.nan]})
    assert design("y ~ center(x)", data).sample.X[0] == -4.5
    assert design("y ~ I(x > 3)", data).sample.n == 10
    fit = si.sparse_isoreg("y ~ center(x)", data, 1)
    assert_allclose(fit.predict(pd.DataFrame({"x": [7, np.nan]})), [7, np.nan])


def test_constants_are_copied_and_eval_env_chooses_the_caller():
    def wrapper():
        return si.sparse_isoreg("y ~ I(a * unit[0])", DATA, 1, eval_env=1)

    unit = [2.0]
    fit = wrapper()
    unit[0] = -1.0
    assert_allclose(fit.predict(DATA), fit.fittedvalues)


def test_wide_formulas():
    data = pd.DataFrame(np.random.default_rng(0).random((4, 20_000))).add_prefix("g").assign(y=[1, 2, 3, 4])
    assert design("y ~ " + " + ".join(data.columns[:-1]), data).names == design("y ~ .", data).names == list(data)[:-1]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ HLA-DRB1", "`HLA-DRB1`"),
        ("y ~ a+NKX2-1", "`NKX2-1`"),
        ("y ~ . -HLA-DRB1", "`HLA-DRB1`"),
        ("y ~ np.log(HLA-DRB1)", "`HLA-DRB1`"),
        ("HLA-DRB1 ~ a", "`HLA-DRB1`"),
        ("y ~ a - b", "removes 'b'"),
        ("y ~ a:b", "interaction"),
        ("y ~ a*b", "interaction"),
        ("y ~ a**2", r"I\(a\*\*2\)"),
        ("y ~ a/b", r"I\(a/b\)"),
        ("y ~ a + y", "made from the response"),
        ("y ~ np.log(y)", "made from the response"),
        ("y ~ lamda", "Did you mean 'lambda'"),
        ("y ~ np.log(hla)", "Did you mean 'HLA'"),
        ("y ~ outside", "no column 'outside'"),
        ("y ~ I(a * outside)", "from outside the data"),
        ("y ~ log(a)", "np.log"),
        ("y ~ np.log(1007_s_at)", "backticks"),
        ("y ~ np.log(-a)", "gives NaN"),
        ("y ~ np.log(a - a)", "is -inf"),
        ("y ~ I(a - a.mean())", "depends on the other rows"),
        ("y ~ bs(a, df=4)", "not one value for each"),
        ("y ~ increasing(a) + decreasing(a)", "both increasing and decreasing"),
        ("y ~ a +", "no term after"),
        ("y ~ np.log(a", "never closed"),
        ("y ~ `a", "unmatched `"),
        ("y ~ 1", "no predictors"),
        ("a + b", "needs a response"),
        ("y + a ~ b", "one term"),
    ],
)
def test_what_patsy_would_misread_is_refused(formula, message):
    outside = np.arange(9)  # noqa: F841
    with pytest.raises(si.InputError, match=message):
        design(formula)


@pytest.mark.parametrize(("old", "new", "constant"), [([0, 1], ["0", "1"], "1"), (["0", "1"], [0, 1], "'1'")])
def test_a_comparison_refuses_new_data_of_another_type(old, new, constant):
    fit = si.sparse_isoreg(f"y ~ I(k == {constant})", pd.DataFrame({"k": old * 2, "y": [1, 5, 3, 7]}), 1)
    assert fit.predict(pd.DataFrame({"k": pd.Categorical(old)})).tolist() == [2, 6]
    with pytest.raises(si.InputError, match=r"'k', which now holds"):
        fit.predict(pd.DataFrame({"k": new}))
