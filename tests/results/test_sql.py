"""`as_sql`, run in SQLite and DuckDB, against `predict`."""

import sqlite3
import sys
from contextlib import closing
from itertools import cycle
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlglot

import sparseiso as si
from sparseiso.results.export import sql

pytestmark = pytest.mark.filterwarnings("ignore::sparseiso.SparseIsoWarning", "ignore::RuntimeWarning")
STORED = Path(__file__).parents[1] / "stored"
DUCKDB = duckdb.connect(config={"threads": 1})


def cohort(n=300, seed=0, gaps=False):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.uniform(0.5, 4, n), "z": rng.normal(size=n), "age": rng.integers(20, 80, n)})
    data["site"] = rng.choice(["north", "south", "west"], n)
    data["sex"] = rng.choice(["f", "m"], n)
    data["grade"] = pd.Categorical(rng.choice(["low", "mid", "high"], n), ["low", "mid", "high"], ordered=True)
    data["flag"] = rng.random(n) < 0.4
    data["years"] = rng.uniform(1, 3, n)
    signal = data.x * (data.z > 0) + data.age / 40 + (data.site == "west") + data.grade.cat.codes / 2 + data.flag - 3
    data["y"] = signal + rng.normal(size=n) / 2
    data["ill"] = data.y > 0
    data["stage"] = pd.cut(data.y, [-99, -1, 0, 1, 99], labels=list("abcd"))
    data["visits"] = rng.poisson(data.years * np.exp(signal / 3))
    data["time"], data["event"] = rng.exponential(np.exp(-signal / 2)), rng.random(n) < 0.8
    for name in ("x", "z", "site", "grade") if gaps else ():
        data[name] = data[name].mask(rng.random(n) < 0.1)
    return data


def awkward():
    """With gaps, values far out of range, and new levels."""
    rows = cohort(40, seed=1, gaps=True).astype({"grade": object})
    rows.loc[:5, "x"] = [-3, 0, 0.4, 4.5, 1e3, np.inf]
    rows.loc[6:9, "z"] = [-50, 50, 0, 3.5]
    rows.loc[10:12, "age"] = [0, 85, 300]
    rows.loc[13, "site"], rows.loc[14, "grade"], rows.loc[15, "sex"], rows.loc[16, "sex"] = "east", "top", "?", None
    rows.loc[17:18, "years"] = [np.nan, 0]
    return rows


def in_python(method, rows, **options):
    """NaN for each row that is refused, found by halving."""
    try:
        return method(rows, **options).to_numpy(float)
    except si.InputError:
        if len(rows) == 1:
            return np.array([np.nan])
        halves = rows[: len(rows) // 2], rows[len(rows) // 2 :]
        return np.concatenate([in_python(method, half, **options) for half in halves])


def in_databases(query, rows, table="rows"):
    rows = rows.assign(row_number=range(len(rows)))
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql(table, database, index=False)
        results = [pd.read_sql(query, database)]
    with DUCKDB.cursor() as database:
        database.register(table, rows)
        results.append(database.execute(query).df())
    return [result.sort_values("row_number").drop(columns="row_number") for result in results]


def assert_agrees(model, rows, **options):
    expected = {"points": in_python(model.points, rows)} if hasattr(model, "points") else {}
    expected["prediction"] = in_python(model.predict, rows, **options)
    assert np.isfinite(expected["prediction"]).mean() > 0.3
    for result in in_databases(model.as_sql("rows"), rows):
        assert list(result.columns) == [*rows.columns, *expected]
        for name, values in expected.items():
            np.testing.assert_allclose(result[name].astype(float), values, rtol=1e-9, atol=1e-9)


FITS = {
    "pairs": ("y ~ x + z + site", {}),
    "gaps as levels": ("ill ~ x + z + site + grade", {"missing": "level"}),
    "imputed": ("stage ~ np.log(x) + z + grade", {"missing": "impute", "adjust": "site + age"}),
    "offset": ("visits ~ x + grade", {"adjust": "offset(np.log(years)) + sex * age", "direction": {"x": "free"}}),
    "strata": ("Surv(time, event) ~ x + site", {"adjust": "strata(sex) + flag + z"}),
    "entry": ("Surv(time / years - 0.01, time, event) ~ x + site", {}),
    "competing": ("Surv(time, event * (1 + flag), cause=1) ~ x + site", {"adjust": "strata(sex)"}),
    "average": ("y ~ x + z + age + sex + site", {"average": "all", "s": 2}),
    "splines": ("y ~ flag", {"adjust": "bs(age, df=5) + cr(z, df=3):sex + cc(x, df=3) + C(grade, Poly)"}),
    "tensor": ("y ~ flag", {"adjust": "te(cr(x, df=3), cr(z, df=3), constraints='center') + standardize(age)"}),
    "two numbers": ("I(2 + 3 * ill) ~ x + sex", {}),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", FITS)
def test_a_smooth_fit_and_its_card(name):
    formula, options = FITS[name]
    fit = si.sparse_isoreg(formula, cohort(150, gaps=True), smooth=True, **options)
    assert_agrees(fit, awkward())
    assert_agrees(fit.scorecard(), awkward())


@pytest.mark.parametrize(
    "options", [{}, {"s": 2, "average": 2}, {"missing": "impute", "direction": {"z": "decreasing"}}], ids=str
)
def test_an_exact_fit_by_its_min_rule_even_at_its_corners(options):
    data = cohort(80, gaps=True)
    fit = si.sparse_isoreg("y ~ x + z + grade", data, **options)
    assert_agrees(fit, pd.concat([data, awkward()], ignore_index=True), rule="min")


def test_sqlite_reads_a_cut_to_the_last_bit():
    cuts = np.random.default_rng(0).lognormal(0, 9, 5000).tolist()
    with closing(sqlite3.connect(":memory:")) as database:
        read = database.execute("VALUES " + ", ".join(f"({sql._exact_literal(cut)})" for cut in cuts)).fetchall()
    assert [value for (value,) in read] == cuts


EXPRESSIONS = [
    "I(np.log(x) + np.sqrt(x) + np.log1p(x) + np.log10(x))",
    "I(age / (1 + flag) + 1 / x - (-z) ** 2 + x**0.5)",
    "I(np.exp(-abs(z)) + np.floor(x) + age // 10 + z % 2)",
    "I(np.minimum(x, 3) + np.maximum(z, x) + np.clip(z, -1, 1))",
    "I((x > 2) & (z < 1) | ~flag)",
    "np.where(site == 'west', x, z.fillna(0))",
    "I(site.isin(['west', 'east']) + 2 * x.isna() + 3 * age.between(30, 50))",
    "I(sex.map({'f': 1, 'm': 3}) * center(age))",
]


@pytest.mark.slow
@pytest.mark.parametrize(("term", "missing"), list(zip(EXPRESSIONS, cycle(["impute", "drop"]))))
def test_common_expressions(term, missing):
    fit = si.sparse_isoreg(f"y ~ {term}", cohort(60, gaps=True), smooth=True, missing=missing)
    assert_agrees(fit, awkward().query("x != inf"))


def test_another_expression_is_refused_by_name():
    with pytest.raises(si.InputError, match=r"because of np.tanh\(z\)"):
        si.sparse_isoreg("y ~ I(x + np.tanh(z))", cohort(40)).as_sql("rows")


@pytest.mark.slow
def test_long_values_are_named_and_not_repeated(monkeypatch):
    fit = si.sparse_isoreg("stage ~ np.clip(np.sqrt(x), 1, 1.8) + z", cohort(100), interactions=False)
    monkeypatch.setattr(sql, "_MOST_REPEATED", np.inf)
    repeated = fit.as_sql("rows")
    monkeypatch.setattr(sql, "_MOST_REPEATED", 1000)
    assert len(fit.as_sql("rows")) < len(repeated) / 2
    assert_agrees(fit, awkward().query("x != inf"))


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(STORED.glob("v[12]_*.json")), ids=lambda path: path.stem)
def test_stored_models(path):
    model = si.load(path, trusted=True)
    cars = si.datasets.load("auto")[5::20]
    cars = cars.assign(size=pd.cut(cars["weight"], [0, 2500, 3500, 9999]).astype(str))
    try:
        model.as_sql("rows")
    except si.InputError as error:
        assert "smoothed grid" in str(error) and path.stem.startswith("v1_s")
    else:
        assert_agrees(model, cars, rule="min")


@pytest.mark.slow
def test_names_and_labels_stay_text():
    name, table = 'it\'s "x" -- $0 #1', 'my "rows"; --'
    data = cohort(100).rename(columns={"x": name, "z": "prediction", "age": "t"})
    data["site"] = data["site"].map({"north": "o'clock\n  $1", "south": "a\\", "west": "'); -- #0 é"})
    data = data[["y", name, "prediction", "t", "site"]]
    fit = si.sparse_isoreg("y ~ .", data, interactions=False)
    for result in in_databases(fit.as_sql(table), data, table):
        np.testing.assert_allclose(result.iloc[:, -1], fit.predict(data))
    for dialect in ("postgres", "mysql", "snowflake"):
        query = sqlglot.transpile(fit.as_sql(table, dialect), read=dialect, write="duckdb")[0]
        np.testing.assert_allclose(in_databases(query, data, table)[1].iloc[:, -1], fit.predict(data))


@pytest.fixture(scope="module")
def line():
    return si.sparse_isoreg("y ~ x", cohort(40), smooth=True)


def test_text_in_place_of_a_number_gives_null_and_a_schema_can_be_named(line):
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript("CREATE TABLE r (x REAL); INSERT INTO r VALUES (''), ('n/a'), (2)")
        found = [row[-1] for row in database.execute(line.as_sql(("main", "r")))]
    assert found == [None, None, pytest.approx(line.predict({"x": 2})[0])]


def test_bad_arguments_are_named(line, monkeypatch):
    with pytest.raises(si.InputError, match="table must be a name"):
        line.as_sql(cohort(5))
    with pytest.raises(si.InputError, match=r"postgres.*not 'postgress'"):
        line.as_sql("rows", "postgress")
    with pytest.raises(si.InputError, match="differ only in case"):
        si.sparse_isoreg("y ~ x + X", cohort(40).rename(columns={"z": "X"})).as_sql("rows")
    monkeypatch.setitem(sys.modules, "sqlglot", None)
    assert line.as_sql("rows", "duckdb") == line.as_sql("rows")
    with pytest.raises(ImportError, match=r"sparseiso\[sql\]"):
        line.as_sql("rows", "postgres")
