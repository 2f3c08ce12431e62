"""Tables of every kind are read alike, and only the columns that a formula uses matter."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import sparseiso as si
from sparseiso.design.frame import decimals

pytestmark = pytest.mark.filterwarnings("ignore::sparseiso.MissingDataWarning")
COLUMNS = {"x": [1.0, 2.0, np.nan, 4.0], "y": [1, 2, 9, 4]}


def arrow(array):
    return pd.arrays.ArrowExtensionArray(array)


@pytest.mark.slow
@pytest.mark.parametrize("term", ["x", "np.log(x)", "I(2 * x)"])
@pytest.mark.parametrize(
    "x",
    [
        arrow(pa.array(COLUMNS["x"])),
        arrow(pa.array(COLUMNS["x"], pa.float32())),
        arrow(pa.array(COLUMNS["x"]).dictionary_encode()),
        pd.arrays.FloatingArray(np.array(COLUMNS["x"]), np.zeros(4, bool)),
        np.array(COLUMNS["x"], ">f8"),
    ],
)
def test_a_real_nan_is_missing(x, term):
    data = pd.DataFrame(COLUMNS | {"x": x})
    fit = si.sparse_isoreg(f"y ~ {term}", data, 1)
    assert fit.fittedvalues.to_dict() == {0: 1, 1: 2, 3: 4}
    assert_array_equal(fit.predict(data), [1, 2, np.nan, 4])


def test_a_block_of_big_endian_columns_with_a_missing_value():
    values = np.array([[1, 2, np.nan, 4], [4, 2, 3, 1], [1, 2, 9, 4], [0, 0, 0, 0]], ">f8").T
    data = pd.DataFrame(values, index=[7, 7, 8, 9], columns=["x", "u", "y", "unused"])
    assert si.sparse_isoreg("y ~ u + x", data, 1).fittedvalues.tolist() == [1, 2, 4]


def test_a_narrow_float_reads_as_its_shortest_decimal():
    rng = np.random.default_rng(0)
    powers = np.r_[np.ldexp(1.0, np.arange(-149, 128)), 10.0 ** np.arange(-44, 39)].astype(np.float32)
    singles = [
        rng.integers(0, 2**32, 10_000, dtype=np.uint32).view(np.float32),
        (powers.view(np.int32)[:, None] + np.int32([-1, 0, 1])).view(np.float32),
        np.float32(rng.integers(0, 2**24, 5000) / 2.0 ** rng.integers(-12, 14, 5000)),  # halfway between two decimals
        np.float32([0, 1.3, np.nan, np.inf, -np.inf]),
    ]
    for values in [*singles, np.float16([0.1, 1.3, 65504, np.nan, -6e-8])]:
        assert_array_equal(decimals(values).ravel(), [float(str(value)) for value in values.ravel()])


TYPED = [0.1, 0.7, 0.8, 1.3]
NARROW = {
    "float32": np.float32(TYPED),
    "float16": np.float16(TYPED),
    "big-endian": np.array(TYPED, ">f4"),
    "nullable": pd.array(TYPED, "Float32"),
    "sparse": pd.arrays.SparseArray(np.float32(TYPED)),
    "Arrow": arrow(pa.array(TYPED, pa.float32())),
    "Arrow half": arrow(pa.array(np.float16(TYPED))),
    "Arrow dictionary": arrow(pa.array(TYPED, pa.float32()).dictionary_encode()),
    "objects": pd.Series(list(np.float32(TYPED)), dtype=object),
    "polars": pl.Series(TYPED, dtype=pl.Float32),
}


@pytest.mark.parametrize("kind", NARROW)
@pytest.mark.slow
def test_narrow_floats_are_the_decimals_that_were_typed(kind):
    columns = {"x": NARROW[kind], "y": NARROW[kind], "wide": [1 / 3] * 4}
    data = pl.DataFrame(columns) if kind == "polars" else pd.DataFrame(columns)
    for term in ("x", "I(x * 10)"):
        fit = si.sparse_isoreg(f"y ~ {term}", data, 1, n_jobs=1)
        for new in (data, {"x": TYPED}):
            assert fit.predict(new, rule="min").tolist() == fit.predict(new, rule="max").tolist()
        assert fit.predict({"x": np.float32(0.7)}, rule="min").tolist() == pytest.approx([0.7], abs=1e-14)


def test_narrow_floats_beside_wide_ones_in_covariates_levels_and_constants():
    rng = np.random.default_rng(0)
    typed = pd.DataFrame(rng.choice(TYPED, (60, 3)), columns=["x", "z", "dose"]).assign(u=rng.normal(size=60))
    typed["y"] = typed.sum(axis=1) + rng.normal(size=60)
    narrow = typed.astype({"x": "float32", "z": "float16", "dose": "float32"})
    before = narrow.copy()
    cut = np.float32(0.8)  # noqa: F841
    first = si.sparse_isoreg("y ~ I(x >= cut) + u", narrow, adjust="z + C(dose)", n_jobs=1)
    second = si.sparse_isoreg("y ~ I(x >= 0.8) + u", typed, adjust="z + C(dose)", n_jobs=1)
    assert_array_equal(first.predict(typed), second.predict(narrow.astype({"dose": "category"})))
    pd.testing.assert_frame_equal(narrow, before)


@pytest.mark.parametrize("coded", [False, True])
def test_an_arrow_string_view_is_text(coded):
    words = pa.array(["no", "yes", None, "no", "yes"], pa.string_view())
    words = arrow(words.dictionary_encode() if coded else words)
    data = pd.DataFrame({"x": words, "unused": words, "y": [1, 3, 9, 1, 3]})
    for term in ("x", "C(x)", "I(x == 'yes')"):
        assert_array_equal(si.sparse_isoreg(f"y ~ {term}", data, 1).predict(data), [1, 3, np.nan, 1, 3])


def test_dictionaries_keep_an_order_only_if_they_have_one():
    ordered = pa.DictionaryArray.from_arrays([0, 1, 2], ["low", "mid", "high"], ordered=True)
    enum = pl.Series(["low", "mid", "high"], dtype=pl.Enum(["low", "mid", "high"]))
    for data in (pd.DataFrame({"x": arrow(ordered), "y": [1, 2, 4]}), pl.DataFrame({"x": enum, "y": [1, 2, 4]})):
        assert si.sparse_isoreg("y ~ x", data, 1, direction="increasing").fittedvalues.tolist() == [1, 2, 4]
    unordered = pl.DataFrame({"x": [1, 2], "y": pl.Series(["yes", "no"], dtype=pl.Categorical)})
    assert si.sparse_isoreg("y ~ x", unordered, 1).fittedvalues.tolist() == [1, 0]


@pytest.mark.parametrize("kind", [dict, pl.DataFrame])
def test_polars_frames_and_dicts(kind):
    fit = si.sparse_isoreg("y ~ x", kind(COLUMNS), 1)
    assert_array_equal(fit.predict(kind(COLUMNS)), [1, 2, np.nan, 4])


@pytest.mark.parametrize("kind", [dict, pd.Series])
def test_one_new_row(kind):
    fit = si.sparse_isoreg("y ~ x.fillna(1)", {"x": [1, 2, 3], "y": [1, 2, 4]}, 1)
    assert fit.predict(kind({"x": 2, "id": "p1"})).tolist() == [2]
    assert fit.predict(kind({"x": None, "id": "p1"})).tolist() == [1]


def test_columns_of_different_lengths():
    with pytest.raises(si.InputError, match="same length"):
        si.sparse_isoreg("y ~ x", {"x": [1, 2], "y": [1, 2, 3]}, 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "unused",
    [
        [[1], [2, 3], [], None],
        [{"a": 1}] * 4,
        [b"\xff", b"a", b"b", b"c"],
        np.arange(4, dtype=">f8"),
        np.ones(4, np.float16),
        np.ones(4, np.longdouble),
        np.ones(4, complex),
        arrow(pa.array([[1], [2], [], None])),
        arrow(pa.array([{"a": 1}] * 4)),
    ],
)
def test_an_unused_column_is_ignored(unused):
    data = pd.DataFrame(COLUMNS | {"unused": unused})
    for formula in ("y ~ x", "y ~ . - unused", "y ~ np.log(x)"):
        assert_array_equal(si.sparse_isoreg(formula, data, 1).predict(data), [1, 2, np.nan, 4])
    with pytest.raises(si.InputError, match="no column 'z'"):
        si.sparse_isoreg("y ~ z", data, 1)


def test_unused_columns_may_share_a_name():
    data = pd.DataFrame([[1, 1, 0, 0], [2, 3, 0, 0]], columns=["x", "y", "note", "note"])
    assert si.sparse_isoreg("y ~ x", data, 1).predict(data).tolist() == [1, 3]
    with pytest.raises(si.InputError, match="duplicate column names: 'note'"):
        si.sparse_isoreg("y ~ .", data, 1)


def test_a_used_column_of_lists_is_refused():
    with pytest.raises(si.InputError, match=r"'x' holds values such as.*neither numbers nor labels"):
        si.sparse_isoreg("y ~ x", {"x": [[1], [2]], "y": [1, 2]}, 1)


@pytest.mark.slow
@pytest.mark.parametrize("patient", [np.repeat([f"secret{k}" for k in range(6)], 2), np.repeat(np.arange(6) / 7, 2)])
def test_groups_can_name_any_unused_column(patient):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(0, 9, (12, 80))).add_prefix("n")
    data = data.assign(x=rng.random(12), y=rng.random(12), patient=patient)
    fit = si.sparse_isoreg("y ~ x", data, 1, solver="search")
    assert fit.cross_validate(3, groups="patient").error == fit.cross_validate(3, groups=data.patient).error
    assert b"secret" not in pickle.dumps(fit)
    with pytest.raises(si.InputError, match="Did you mean 'patient'"):
        fit.cross_validate(3, groups="pateint")


def test_too_many_levels_are_refused():
    with pytest.raises(si.InputError, match=r"C\(id\) has 20,000 levels, and the limit is 5,000"):
        si.sparse_isoreg("y ~ C(id)", {"id": range(20_000), "y": range(20_000)}, 1)


def numbered(n=100):
    rng = np.random.default_rng(0)
    return pd.DataFrame({"rownames": np.arange(n) + 1, "x": rng.normal(size=n), "y": rng.normal(size=n)})


@pytest.mark.parametrize(
    "table", [numbered(), numbered().sample(40, random_state=0), numbered().set_index("x", drop=False)]
)
def test_dot_refuses_row_numbers_unless_they_are_named(table):
    with pytest.raises(si.InputError, match="'rownames', which only numbers the rows"):
        si.sparse_isoreg("y ~ .", table, 1)
    assert si.sparse_isoreg("y ~ . + rownames", table).selected == ["rownames", "x"]


def test_dropping_over_half_the_rows_must_be_asked_for():
    data = numbered().assign(income=lambda rows: rows.x.where(rows.rownames <= 49))
    with pytest.raises(si.InputError, match=r"Only 49 of the 100 rows.*'income' \(51\).*missing='impute'"):
        si.sparse_isoreg("y ~ x + income", data)
    with pytest.warns(si.MissingDataWarning):
        assert si.sparse_isoreg("y ~ x + income", data, missing="drop").nobs == 49
    with pytest.warns(si.MissingDataWarning):  # a row with no response could never be fitted
        assert si.sparse_isoreg("income ~ x", data).nobs == 49


@pytest.mark.parametrize("stop", [94, 95, 96, 100])
def test_pairs_of_folds_are_always_positions_in_the_data(stop):
    data = numbered().assign(x=lambda rows: rows.x.where(rows.rownames > 5))
    validation = si.sparse_isoreg("y ~ x", data).cross_validate(cv=[(range(60), range(60, stop))])
    assert validation.predictions.dropna().index.tolist() == list(range(60, stop))
