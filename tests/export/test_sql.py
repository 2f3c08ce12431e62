"""`as_sql`, run in each dialect's database, against `predict`."""

import sys
from functools import cache
from itertools import cycle
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlglot
from databases import DATABASES
from numpy.testing import assert_allclose

import sparseiso as si
from sparseiso.export.sql.dialects import DIALECTS

pytestmark = pytest.mark.filterwarnings("ignore::sparseiso.SparseIsoWarning", "ignore::RuntimeWarning")
STORED = Path(__file__).parents[1] / "stored"
RULES = ("blend", "min", "max")


@pytest.fixture(scope="session", params=[pytest.param(name, marks=pytest.mark.slow) for name in DATABASES])
def database(request):
    with DATABASES[request.param]() as database:
        yield database


def test_every_dialect_is_run():
    assert set(DIALECTS.values()) == {DIALECTS[name] for name in DATABASES}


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
    rows.loc[:5, "x"] = [-3, 0, 0.4, 4.5, 1e3, 1e300]
    rows.loc[6:9, "z"] = [-50, 50, 0, 3.5]
    rows.loc[10:12, "age"] = [0, 85, 300]
    rows.loc[13, "site"], rows.loc[14, "grade"], rows.loc[15, "sex"], rows.loc[16, "sex"] = "east", "top", "?", None
    rows.loc[17:18, "years"] = [np.nan, 0]
    rows.loc[19:22, "x"], rows.loc[22:25, "z"] = [5e-324, 1e-200, -1e300, 1e150], [1e300, -1e300, 5e-324, -1e-310]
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


def in_database(database, query, rows, table="rows", **types):
    database.store(table, rows.assign(place=range(len(rows))), **types)
    return database.run(query).sort_values("place").drop(columns="place")


def expected_of(model, rows, **options):
    expected = {"points": in_python(model.points, rows)} if hasattr(model, "points") else {}
    expected["prediction"] = in_python(model.predict, rows, **options)
    assert np.isfinite(expected["prediction"]).mean() > 0.3
    return expected


def assert_gives(database, model, rows, expected, types=None, **options):
    result = in_database(database, model.as_sql("rows", database.dialect, **options), rows, **types or {})
    assert list(result.columns) == [*rows.columns, *expected]
    for name, values in expected.items():
        assert_allclose(result[name].astype(float), values, rtol=1e-9, atol=1e-9)


def assert_agrees(database, model, rows, types=None, **options):
    assert_gives(database, model, rows, expected_of(model, rows, **options), types, **options)


FITS = {
    "pairs": ("y ~ x + z + site", {}),
    "gaps as levels": ("ill ~ x + z + site + grade", {"missing": "level"}),
    "imputed": ("stage ~ np.log(x) + z + grade", {"missing": "impute", "adjust": "site + age"}),
    "offset": ("visits ~ free(x) + grade", {"family": "poisson", "adjust": "offset(np.log(years)) + sex * age"}),
    "strata": ("Surv(time, event) ~ x + site", {"adjust": "strata(sex) + flag + z"}),
    "entry": ("Surv(time / years - 0.01, time, event) ~ x + site", {}),
    "competing": ("Surv(time, event * (1 + flag), cause=1) ~ x + site", {"adjust": "strata(sex)"}),
    "average": ("y ~ x + z + age + sex + site", {"average": "all", "s": 2}),
    "splines": ("y ~ flag", {"adjust": "bs(age, df=5) + cr(z, df=3):sex + cc(x, df=3) + C(grade, Poly)"}),
    "tensor": ("y ~ flag", {"adjust": "te(cr(x, df=3), cr(z, df=3), constraints='center') + standardize(age)"}),
    "powers": ("y ~ x", {"adjust": "I(age + 1950) + I((age + 1950) ** 2)"}),
    "gamma": ("np.exp(y / 3) ~ x + z + flag", {"family": "gamma", "adjust": "age"}),
    "tweedie": ("I(visits * x.fillna(1)) ~ z + sex", {"family": "tweedie", "adjust": "offset(np.log(years))"}),
    "two numbers": ("I(2 + 3 * ill) ~ x + sex", {}),
}


@cache
def fit_and_card(name):
    formula, options = FITS[name]
    fit = si.sparse_isoreg(formula, cohort(150, gaps=True), smooth=True, **options)
    rows = awkward()
    if name in ("splines", "tensor"):  # a cycle or a product of 1e300 has no digits left to compare
        rows = rows[~(rows[["x", "z"]].abs() > 1e3).any(axis=1)]
    return [(model, rows, expected_of(model, rows)) for model in (fit, fit.scorecard())]


@pytest.mark.parametrize("name", FITS)
@pytest.mark.slow
def test_a_smooth_fit_and_its_card(database, name):
    for case in fit_and_card(name):
        assert_gives(database, *case)


@pytest.mark.slow
def test_several_classes(database):
    data = cohort(150, gaps=True).assign(kind=lambda data: data["stage"].astype(str).replace("a", "o'é"))
    fit, rows = si.sparse_isoreg("kind ~ x + z + site", data, 2, adjust="age"), cohort(40, seed=1, gaps=True)
    result, chances = in_database(database, fit.as_sql("rows", database.dialect), rows), fit.predict_proba(rows)
    assert_allclose(result[[f"probability_{label}" for label in chances]].astype(float), chances, atol=1e-9)
    assert result["prediction"].fillna("").tolist() == fit.predict(rows).fillna("").tolist()


@cache
def with_pairs(response):
    data = cohort(500)
    signal = 3 * (data.x - 2.2) * data.z
    data["ill"] = signal + data.y / 4 > 0
    data["visits"] = np.random.default_rng(0).poisson(np.exp(2 + np.tanh(signal)))
    data["stage"] = pd.qcut(signal + data.y / 4, 4, labels=list("abcd"))
    family = {"visits": "poisson"}.get(response, "auto")
    return si.sparse_isoreg(f"{response} ~ x + z", data, smooth=True, direction="free", family=family)


@pytest.mark.parametrize("response", ["ill", "visits", "stage"])
@pytest.mark.slow
def test_pairs_under_a_link(database, response):
    assert with_pairs(response)._model.predictor.surface.pairs
    assert_agrees(database, with_pairs(response), awkward())


EXACT = {
    "plain": ("y ~ x + z + grade", {}),
    "one": ("y ~ x", {}),
    "two classes": ("ill ~ x + z + flag", {}),
    "average": ("y ~ x + z + grade", {"s": 2, "average": 2}),
    "imputed": ("y ~ x + I(-z) + grade", {"missing": "impute", "direction": {"I(-z)": "decreasing"}}),
    "rounded": ("y ~ np.log10(x) + standardize(age) + np.exp(z)", {}),
    "near ties": ("y ~ I(age * 0.1 + flag * 0.3) + z", {}),
}


@cache
def exact_fit(name):
    data = cohort(80, gaps=True)
    fit = si.sparse_isoreg(EXACT[name][0], data, **EXACT[name][1])
    rows = pd.concat([data, awkward()], ignore_index=True)
    return fit, rows, {rule: expected_of(fit, rows, rule=rule) for rule in RULES}


@pytest.mark.parametrize("name", EXACT)
@pytest.mark.slow
def test_an_exact_fit_by_each_rule_even_at_its_corners(database, name):
    fit, rows, expected = exact_fit(name)
    assert fit.as_sql("rows") == fit.as_sql("rows", rule="blend")
    for rule in RULES:
        assert_gives(database, fit, rows, expected[rule], rule=rule)


@pytest.mark.slow
def test_the_default_runs_in_sqlite_and_keeps_the_order_of_rows_in_duckdb():
    rows = cohort(6000, seed=2)
    with DATABASES["sqlite"]() as database:
        for model in exact_fit("plain")[0], fit_and_card("offset")[1][0]:
            database.store("rows", rows[:50])
            assert_allclose(database.run(model.as_sql("rows"))["prediction"], model.predict(rows[:50]))
    with duckdb.connect(config={"threads": 4}) as database:
        database.register("rows", rows)
        assert_allclose(database.execute(model.as_sql("rows")).df()["prediction"], model.predict(rows))


@pytest.mark.parametrize("kind", ["single", "DECIMAL(20, 9)", "DOUBLE PRECISION"])
@pytest.mark.slow
def test_a_column_of_any_type_gives_the_decimal_that_was_typed(database, kind):
    rng = np.random.default_rng(0)
    x = np.r_[np.arange(1, 20) / 10, rng.uniform(1, 2, 20), rng.uniform(1e5, 3e7, 20)].astype(np.float32)
    rows = pd.DataFrame({"x": np.unique(x).astype(str).astype(float)})
    rows["y"] = np.arange(len(rows)) + 100 * (rows.x >= 1.3)
    fit = si.sparse_isoreg("y ~ x", rows)
    types = {"x": database.single if kind == "single" else kind}
    for rule in RULES:
        assert_gives(database, fit, rows, {"prediction": rows.y}, types, rule=rule)
    card = si.sparse_isoreg("y ~ x", rows[:10].assign(y=rows.x >= 0.7), family="gaussian").scorecard(lines=1)
    assert card.table["condition"].item().endswith("0.7")
    assert_agrees(database, card, rows, types)


def test_a_cut_is_read_to_the_last_bit(database):
    cuts = [*np.random.default_rng(0).lognormal(0, 9, 900).tolist(), 5e-324, 1e-300, 1e300]
    dialect = DIALECTS[database.dialect]
    read = database.run("VALUES " + ", ".join(f"({(dialect.exact_double or dialect.double)(cut)})" for cut in cuts))
    assert read.iloc[:, 0].tolist() == cuts


def test_labels_differ_by_accent_case_and_spaces(database):
    data = pd.DataFrame({"g": ["e", "é", "ß", "😀"] * 10, "y": np.tile([0, 5, 9, 2], 10) + np.linspace(0, 1, 40)})
    rows = pd.DataFrame({"g": ["e", "é", "E", "è", "e ", "ß", "s", "😀", "😁", "", None]})
    assert_agrees(database, si.sparse_isoreg("y ~ g", data), rows)


@pytest.mark.slow
def test_levels_are_matched_in_a_column_of_another_type(database):
    data = pd.DataFrame({"k": pd.Categorical(["0", "1", "2", "3+"] * 15), "g": ["a", "b", "b"] * 20})
    fit = si.sparse_isoreg("y ~ k + g", data.assign(y=2.0 * data.k.cat.codes + (data.g == "b") + cohort(60).z / 9), s=2)
    for k in [0, 1, 2, 7], [0.0, 1.0, np.nan, 2.5], ["1", "3+", "01", "1.0"]:
        rows = pd.DataFrame({"k": k, "g": ["a", "new", "b", "b"]})
        assert_agrees(database, fit, rows)
        assert_agrees(database, fit.scorecard(), rows)


@pytest.mark.slow
def test_no_exposure_gives_a_count_of_zero(database):
    rows = cohort(3).assign(years=[0, 1, -1])
    for model, *_ in fit_and_card("offset"):
        found = in_database(database, model.as_sql("rows", database.dialect), rows)["prediction"]
        assert_allclose(found.astype(float), [0, model.predict(rows[1:2]).item(), np.nan], rtol=1e-9)


@pytest.mark.parametrize(("term", "base"), [("np.log10(x)", 10), ("np.log2(x)", 2), ("np.floor(np.log10(x))", 10)])
@pytest.mark.slow
def test_a_logarithm_is_whole_at_a_power(database, term, base):
    rows = pd.DataFrame({"x": [float(base) ** k for k in range(-5, 31)], "y": np.arange(36.0)})
    fit = si.sparse_isoreg(f"y ~ {term}", rows)
    for rule in ("min", "max"):
        assert_gives(database, fit, rows, {"prediction": rows.y}, rule=rule)
    rows = rows[5:12].assign(y=2.0 * (rows.x >= base**3))
    assert_agrees(database, si.sparse_isoreg(f"y ~ {term}", rows, family="gaussian").scorecard(lines=1), rows)


@pytest.mark.slow
def test_an_infinite_step_is_not_a_missing_value(database):
    data = pd.DataFrame({"a": np.arange(6.0), "b": 1.0, "y": np.arange(6.0)})
    fit = si.sparse_isoreg("y ~ I((a / b).fillna(0).clip(upper=5))", data)
    rows = pd.DataFrame({"a": [3, 0, np.nan, 1e300, 1e-300, 4, -1], "b": [0, 0, 1, 1e-300, 1e300, 2, 0]})
    assert_gives(database, fit, rows, {"prediction": [5, 0, 0, 5, 0, 2, np.nan]})


def test_nan_is_missing_and_infinity_is_refused(database):
    if database.dialect in ("sqlite", "mariadb"):
        pytest.skip("it stores no NaN")
    fit = si.sparse_isoreg("y ~ x", cohort(60, gaps=True), missing="impute")
    database.store("r", pd.DataFrame({"x": [np.inf]}))
    database.run("INSERT INTO r VALUES ('NaN')")
    found = database.run(fit.as_sql("r", database.dialect) + " ORDER BY x")["prediction"]
    assert_allclose(found.astype(float), [np.nan, fit.predict({"x": [np.nan]}).item()])


EXPRESSIONS = [
    "I(np.log(x) + np.sqrt(x) + np.log1p(x) + np.log10(x))",
    "I(age / (1 + flag) + 1 / x - (-z) ** 2 + x**0.5)",
    "I(np.exp(-abs(z)) + np.floor(x) + age // 10 + z % 2)",
    "I(np.minimum(x, 3) + np.maximum(z, x) + np.clip(z, -1, 1))",
    "I((x > 2) & (z < 1) | ~flag)",
    "np.where(site == 'west', x, z.fillna(0))",
    "I(site.isin(['west', 'east']) + 2 * x.isna() + 3 * age.between(30, 50))",
    "I(sex.map({'f': 1, 'm': 3}) * center(age))",
    "I(np.clip(np.log(x.abs()), -1, 1) + np.exp(x * z).clip(upper=9) + np.minimum(z**3, 2).clip(lower=-2))",
    "I((flag / (age // 50) > 0.5) + np.log2(1 + z**2).clip(upper=3) + 2**-x)",
]


@cache
def with_term(term, missing):
    fit = si.sparse_isoreg(f"y ~ {term}", cohort(60, gaps=True), smooth=True, missing=missing)
    return fit, awkward(), expected_of(fit, awkward())


@pytest.mark.parametrize(("term", "missing"), list(zip(EXPRESSIONS, cycle(["impute", "drop"]))))
@pytest.mark.long
def test_common_expressions(database, term, missing):
    assert_gives(database, *with_term(term, missing))


def test_another_expression_is_refused_by_name():
    with pytest.raises(si.InputError, match=r"because of np.tanh\(z\)"):
        si.sparse_isoreg("y ~ I(x + np.tanh(z))", cohort(40)).as_sql("rows")


@pytest.mark.parametrize("path", sorted(STORED.glob("v[12]_*.json")), ids=lambda path: path.stem)
@pytest.mark.long
def test_stored_models(database, path, auto):
    model = si.load(path, trusted=True)
    cars = auto[5::20].assign(size=pd.cut(auto["weight"], [0, 2500, 3500, 9999]).astype(str))
    try:
        model.as_sql("rows")
    except si.InputError as error:
        assert "smoothed grid" in str(error) and path.stem.startswith("v1_s")
    else:
        assert_agrees(database, model, cars)


def test_names_and_labels_stay_text(database):
    name, table = 'it\'s "x" `{x}` $0 #1', 'my "rows"; --'
    data = cohort(100).rename(columns={"x": name, "z": "prediction", "age": "t"})
    data["site"] = data["site"].map({"north": "o'clock\n  $1", "south": "a\\", "west": "'); -- #0 é"})
    data = data[["y", name, "prediction", "t", "site"]]
    fit = si.sparse_isoreg("y ~ .", data, interactions=False)
    result = in_database(database, fit.as_sql(table, database.dialect), data, table)
    assert_allclose(result.iloc[:, -1], fit.predict(data))


@pytest.fixture(scope="module")
def line():
    return si.sparse_isoreg("y ~ x", cohort(40, gaps=True), smooth=True, missing="impute")


def test_text_in_place_of_a_number_gives_null_and_a_schema_can_be_named(database, line):
    schema = {"postgres": "public", "mariadb": "test"}.get(database.dialect, "main")
    rows = pd.DataFrame({"x": ["", "n/a", "2", None]})
    found = in_database(database, line.as_sql((schema, "rows"), database.dialect), rows)["prediction"]
    assert_allclose(found.astype(float), [np.nan, np.nan, *line.predict({"x": [2, np.nan]})])


@pytest.mark.slow
def test_a_long_query_is_refused_with_the_way_to_a_shorter_one():
    x = np.random.default_rng(0).normal(size=30_000)
    fit = si.sparse_isoreg("y ~ x", {"x": x, "y": x.round()}, smooth=False)
    with pytest.raises(si.InputError, match=r"limit is 3,000,000.*smooth=True.*rule='min'"):
        fit.as_sql("rows")
    assert len(fit.as_sql("rows", rule="min")) < 5000


@pytest.mark.slow
def test_a_dialect_that_is_not_run_says_so(line):
    with pytest.warns(si.SparseIsoWarning, match="'snowflake' .* has not been run"):
        query = line.as_sql("rows", "snowflake")
    with DATABASES["duckdb"]() as database:
        result = in_database(database, sqlglot.transpile(query, read="snowflake", write="duckdb")[0], cohort(20))
    assert_allclose(result["prediction"], line.predict(cohort(20)))


def test_bad_arguments_are_named(line, monkeypatch):
    with pytest.raises(si.InputError, match="table must be a name"):
        line.as_sql(cohort(5))
    with pytest.raises(si.InputError, match=r"postgres.*not 'postgress'"):
        line.as_sql("rows", "postgress")
    with pytest.raises(si.InputError, match=r"rule.*'mean'"):
        line.as_sql("rows", rule="mean")
    with pytest.raises(si.InputError, match="differ only in case"):
        si.sparse_isoreg("y ~ x + X", cohort(40).rename(columns={"z": "X"})).as_sql("rows")
    monkeypatch.setitem(sys.modules, "sqlglot", None)
    assert line.as_sql("rows", "duckdb") == line.as_sql("rows") != line.as_sql("rows", "postgres")
    with pytest.raises(ImportError, match=r"sparseiso\[sql\]"):
        line.as_sql("rows", "snowflake")


@pytest.mark.filterwarnings("ignore::sparseiso.SparseIsoWarning")
def test_recalibrated_models_and_a_scaled_card(database):
    fit = si.sparse_isoreg("ill ~ x + z + site", cohort(), adjust="age")
    for model in (
        fit.recalibrate(cohort(seed=2)),
        fit.scorecard().recalibrate(cohort(seed=2)),
        fit.scorecard().scaled(),
    ):
        assert_agrees(database, model, awkward())
