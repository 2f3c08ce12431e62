"""A term means what it means in pandas, and gives each row a value of its own."""

from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats  # noqa: F401 (used in a formula)

import sparseiso as si
from sparseiso.design.design import build_design
from sparseiso.design.frame import Frame

pytestmark = pytest.mark.filterwarnings("ignore::sparseiso.MissingDataWarning")
NAN = np.nan
BACKENDS = [None, "numpy_nullable", "pyarrow"]


def table(backend=None, **columns):
    data = pd.DataFrame(columns)
    data["y"] = np.arange(len(data))
    return data if backend is None else data.convert_dtypes(dtype_backend=backend)


def design(formula, data):
    return build_design(formula, data, patsy.EvalEnvironment.capture(0))


def values(term, data):
    """The term's coded values, with NaN in the rows that were dropped."""
    built = design(f"y ~ {term}", data)
    found = np.full(len(data), NAN)
    found[built.complete] = built.sample.X[:, 0]
    return found


def total(first, second):
    return first + second


def zero_if_missing(x):
    return x.fillna(0)


def is_high(x):
    return x > 2


def refuse_missing(x):
    if x.isna().any():
        raise ValueError("x has missing values")
    return x


def mean_if_missing(x):
    return x.fillna(x.mean())


def winsorise(x):
    return x.clip(upper=x.mean() + 3 * x.std())


def group_mean(x, group):
    return x.groupby(group).transform("mean")


def capped(x):
    x[x > 2] = 2
    return x


def capped_in_place(x):
    x.mask(x > 2, 2, inplace=True)
    return x


def capped_at_mean(x):
    x[x > x.mean()] = x.mean()
    return x


@pytest.mark.parametrize("x", [[1, 5, 0], [1.0, 5.0, 0.0]])
@pytest.mark.parametrize("term", ["capped(x)", "capped_in_place(x)", "capped(x + 0)"])
def test_a_function_may_assign_to_some_rows(term, x):
    data = table(x=x)
    assert_array_equal(values(term, data), [1, 2, 0])
    assert data.x.tolist() == x


def test_a_negated_boolean_response():
    data = pd.DataFrame({"healthy": [True] * 3 + [False] * 3, "x": range(1, 7)})
    assert si.sparse_isoreg("I(~healthy) ~ x", data, 1).fittedvalues.tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.slow
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(~p)", [0, 0, 1]),
        ("I(p & ~q)", [0, 1, 0]),
        ("I(~(p * q))", [0, 1, 1]),
        ("I(p + q)", [2, 1, 0]),
        ("I(q - p)", [0, -1, 0]),
        ("I(-p)", [-1, -1, 0]),
        ("I(2 * p)", [2, 2, 0]),
        ("I((u > 1) + (u > 2))", [0, 1, 2]),
        ("total(p, q)", [2, 1, 0]),
        ("np.add(p, q)", [2, 1, 0]),
        ("p.add(q)", [2, 1, 0]),
        ("np.exp(p)", [np.e, np.e, 1]),
        ("center(q)", [2 / 3, -1 / 3, -1 / 3]),
        ("I(-u)", [-1, -2, -200]),
        ("I(u * u)", [1, 4, 40_000]),
        ("np.log(u)", np.log([1, 2, 200])),
        ("np.where(p, u, -1)", [1, 2, -1]),
        ("I(u ** -1)", [1, 0.5, 0.005]),
        ("I(np.where(p, u, 4) ** -1)", [1, 0.5, 0.25]),
        ("I(u ** 10)", [1, 1024, 200.0**10]),
        ("I(u.to_numpy() ** -1)", [1, 0.5, 0.005]),
        ("np.prod([big, u], axis=0)", [2.0**60, 2.0**61, 200 * 2.0**60]),
        ("p.map({1: 5, 0: 2})", [5, 5, 2]),
        ("I(u & 1)", [1, 0, 0]),
        ("I(u % 2)", [1, 0, 0]),
        ("u.astype(str).str.len()", [1, 1, 3]),
        ("I(big - t0)", [1, 2, 4]),
        ("I(big - 2**60)", [1, 2, 4]),
        ("I(big % 2)", [1, 0, 0]),
        ("I(big == t0 + 2)", [0, 1, 0]),
        ("I(big * u)", [2.0**60, 2.0**61, 200 * 2.0**60]),
        ("I(huge - 2**63)", [1, 2, 4]),
        ("I(single == 0.1)", [1, 0, 0]),
        ("np.exp(single)", np.exp([0.1, 0.5, 100.5])),
        ("np.log(money)", np.log([1, 2, 3])),
        ("seen.dt.year", [2020, 2020, 2021]),
        ("(seen - pd.Timestamp('2020-01-01')).dt.days", [0, 2, 366]),
        ("I(grade > 'low')", [0, 1, 1]),
        ("grade.cat.codes", [0, 2, 1]),
        ("word.str.startswith('a')", [1, 0, 1]),
        ("word.str[-1].astype(int)", [1, 2, 3]),
        ("word.map({'a_1': 5, 'b_2': 6, 'a_3': 7})", [5, 6, 7]),
        ("pd.cut(u, [0, 1, 5, 500])", [0, 1, 2]),
        ("np.array([v + 1 for v in u])", [2, 3, 201]),
        ("np.max([u, 2 * p], axis=0)", [2, 2, 200]),
        ("I(u + np.zeros(len(u)))", [1, 2, 200]),
    ],
)
def test_values(term, expected, backend):
    data = table(
        backend,
        p=[True, True, False],
        q=[True, False, False],
        u=np.uint8([1, 2, 200]),
        big=2**60 + np.array([1, 2, 4]),
        t0=2**60,
        huge=np.uint64([2**63 + 1, 2**63 + 2, 2**63 + 4]),
        single=np.float32([0.1, 0.5, 100.5]),
        money=[Decimal(1), Decimal(2), Decimal(3)],
        seen=pd.to_datetime(["2020-01-01", "2020-01-03", "2021-01-01"]),
        grade=pd.Categorical(["low", "high", "mid"], ["low", "mid", "high"], ordered=True),
        word=["a_1", "b_2", "a_3"],
    )
    assert_allclose(values(term, data), expected, rtol=1e-12)


@pytest.mark.long
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(x > 2)", [0, NAN, 1, NAN, 1]),
        ("is_high(x)", [0, NAN, 1, NAN, 1]),
        ("refuse_missing(x)", [1, NAN, 3, NAN, 5]),
        ("x.isin([3])", [0, NAN, 1, NAN, 0]),
        ("x.astype(int)", [1, NAN, 3, NAN, 5]),
        ("np.where(x > 2, 1, 0)", [0, NAN, 1, NAN, 1]),
        ("I(word == 'a')", [1, 0, NAN, 1, 0]),
        ("x.fillna(0)", [1, 0, 3, 0, 5]),
        ("zero_if_missing(x)", [1, 0, 3, 0, 5]),
        ("np.nan_to_num(x)", [1, 0, 3, 0, 5]),
        ("x.where(x.notna(), 0)", [1, 0, 3, 0, 5]),
        ("x.map(lambda v: 0 if pd.isna(v) else v)", [1, 0, 3, 0, 5]),
        ("np.where(x.isna(), 0, x)", [1, 0, 3, 0, 5]),
        ("np.where(np.isnan(x), 0, x)", [1, 0, 3, 0, 5]),
        ("x.isna()", [0, 1, 0, 1, 0]),
        ("I(x.isna() | (x > 4))", [0, 1, 0, 1, 1]),
        ("x.fillna(z)", [1, 7, 3, NAN, 5]),
        ("np.where(x.isna(), z, x)", [1, 7, 3, NAN, 5]),
        ("I(x.fillna(z) > 2)", [0, 1, 1, NAN, 1]),
        ("I(x.fillna(0) > z)", [0, 0, NAN, NAN, 1]),
        ("x.add(z, fill_value=0)", [3, 7, 3, NAN, 9]),
        ("np.fmax(x, z)", [2, 7, 3, NAN, 5]),
        ("word.str.contains('a', na=False)", [1, 0, 0, 1, 0]),
        ("center(x).fillna(0)", [-2, 0, 0, 0, 2]),
        ("center(x.fillna(3))", [-2, 0, 0, 0, 2]),
    ],
)
def test_a_row_is_missing_only_if_its_value_rests_on_a_missing_value(term, expected, backend):
    data = table(backend, x=[1, NAN, 3, NAN, 5], z=[2, 7, NAN, NAN, 4], word=["a", "b", None, "a", "b"])
    assert_array_equal(values(term, data), expected)
    learnt = design(f"y ~ {term}", data).terms[0]
    alone = [learnt.values(Frame(data.iloc[[row]]))[0] for row in range(5)]
    assert_array_equal(alone, expected)


def test_replacing_nan_keeps_the_row_but_making_nan_is_an_error():
    data = table(x=[1, NAN, 3])
    assert_array_equal(values("x.replace(np.nan, 0)", data), [1, 0, 3])
    with pytest.raises(si.InputError, match="gives NaN at row 1"):
        values("np.log(x.fillna(-1))", data)


def test_large_whole_numbers_stay_exact_beside_a_missing_value():
    data = table(a=pd.array([2**60 + 1, None, 2**60 + 2], "Int64"), t0=2**60)
    assert_array_equal(values("I(a - t0)", data), [1, NAN, 2])
    assert_array_equal(values("I(a.fillna(t0) - t0)", data), [1, 0, 2])


@pytest.mark.slow
@pytest.mark.parametrize("a", [[1, 5, 2, 4, 3, 5, 4, 3, 2, 1], list(range(20)), [1] * 30 + [2] + [1] * 9])
@pytest.mark.parametrize(
    "term",
    [
        *("I(a > a.median())", "I(a / a.max())", "np.minimum(a, max(a))", "a.fillna(a.mean())", "I(a - a.iloc[0])"),
        *("a.rank()", "a.cumsum()", "a.cummax()", "a.shift(1, fill_value=0)", "a.ffill()", "a.duplicated()"),
        *("pd.qcut(a, 2, duplicates='drop')", "pd.cut(a, 2)", "a.groupby(g).transform('mean')", "np.sort(a)"),
        *("a.map(a.value_counts())", "a.astype('category').cat.codes", "stats.zscore(a)", "I(a / len(a))"),
        *("mean_if_missing(a)", "winsorise(a)", "group_mean(a, g)", "center(a - a.min())"),
        *("capped_at_mean(a)", "stats.zscore(a / 2)"),
    ],
)
def test_a_term_that_depends_on_other_rows_is_refused(term, a):
    with pytest.raises(si.InputError, match="depends on the other rows"):
        design(f"y ~ {term}", table(a=a, g=range(len(a))))


def test_an_order_is_kept_for_new_data_and_in_a_file(tmp_path):
    grade = pd.Categorical(["low", "mid", "high"], ["low", "mid", "high"], ordered=True)
    si.sparse_isoreg("y ~ I(grade > 'low')", table(grade=grade), 1).save(tmp_path / "fit.json")
    loaded = si.load(tmp_path / "fit.json", trusted=True)
    assert_array_equal(loaded.predict({"grade": ["high", "low", None]}), [1.5, 0, NAN])


def test_a_term_from_a_file_of_format_1_keeps_its_meaning(tmp_path):
    path = tmp_path / "fit.json"
    si.sparse_isoreg("y ~ x.fillna(0)", table(x=[NAN, 1, 2]), 1).save(path)
    assert_array_equal(si.load(path, trusted=True).predict({"x": [NAN, 2]}), [0, 2])
    old = si.load(
        Path(__file__).parents[1] / "stored" / "v1_boolean_terms.json", trusted=True
    )  # has horsepower.fillna(0)
    assert old.predict({"weight": 3000, "year": 75, "cylinders": 4, "horsepower": NAN}).isna().all()


TRIAL = pd.DataFrame({"AVAL": [5, 3, 8, 2], "CNSR": [0, 1, 0, 0], "died": [5, NAN, 8, 2], "x": [1, 2, 3, 4]})


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        *("AVAL, CNSR == 0", "AVAL, 1 - CNSR", "AVAL, CNSR != 1", "AVAL, CNSR < 1", "AVAL, ~(CNSR > 0)"),
        *("time=AVAL, event=1-CNSR", "event = CNSR == 0, time = AVAL", "AVAL, event=CNSR.isin([0, 9])"),
        *("2 * AVAL / 2, (1 - CNSR)", "died.fillna(AVAL), died.notna()", "np.where(CNSR, AVAL, died), 1 - `CNSR`"),
    ],
)
def test_surv_takes_any_expressions(arguments):
    built = design(f"Surv({arguments}) ~ x", TRIAL)
    assert built.sample.outcome.time.tolist() == [5, 3, 8, 2]
    assert built.sample.outcome.event.tolist() == [True, False, True, True]


@pytest.mark.parametrize("arguments", ["AVAL", "AVAL, CNSR, x, x", "time=AVAL, time=CNSR", "AVAL, status=CNSR"])
def test_surv_needs_a_time_and_an_event(arguments):
    with pytest.raises(si.InputError, match=r"Write Surv\(time, event\)"):
        design(f"Surv({arguments}) ~ x", TRIAL)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(class == 4)", [0, 1, 0]),
        ("np.log(yield)", np.log([1, 2, 4])),
        ("yield.clip(upper=3)", [1, 2, 3]),
        ("I(lambda**2 + in)", [1, 5, 9]),
        ("yield.map(lambda v: v if v in (1, 2) else -v)", [1, 2, -4]),
        ("I((word == '(class') & (class > 3))", [0, 1, 0]),
    ],
)
def test_a_column_may_be_named_as_a_keyword(term, expected):
    columns = {"class": [3, 4, 5], "yield": [1, 2, 4], "lambda": [1, 2, 3], "in": [0, 1, 0]}
    assert_allclose(values(term, table(None, **columns, word=["a", "(class", "b"])), expected)


@pytest.mark.slow
@pytest.mark.parametrize("count", [300, 5000])
def test_a_very_long_sum_is_to_be_made_a_column(count):
    data = pd.DataFrame(np.eye(3, count)).add_prefix("g").assign(x=[1, 2, 3], y=[1, 2, 4])
    total = f"I({' + '.join(data.columns[:count])})"
    for formula, adjust in [(f"y ~ {total}", None), (f"{total} ~ x", None), ("y ~ x", total)]:
        with pytest.raises(si.InputError, match=r"^.{,80}too many parts.*Make it a column"):
            si.sparse_isoreg(formula, data, adjust=adjust)
