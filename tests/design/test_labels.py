"""Labels of every kind, levels that training lacks, and the advice for a column that cannot be read."""

import re
import warnings

import numpy as np
import pandas as pd
import patsy
import polars as pl
import pytest
from numpy.testing import assert_allclose

import sparseiso as si
from sparseiso.design.coding import level_codes

GRADES = ["none", "mild", "moderate", "severe"]
KINDS = {
    "bytes": [b"bad", b"fair", b"g\xf6od"],
    "intervals": list(pd.interval_range(0, 3)),
    "open intervals": list(pd.IntervalIndex.from_breaks([-np.inf, 0.5, 1.5, np.inf], closed="left")),
    "date intervals": list(pd.interval_range(pd.Timestamp("2020-01-01"), periods=3)),
    "durations": list(pd.to_timedelta([1, 2, 3], unit="D")),
}


def cohort(n=120):
    rng = np.random.default_rng(0)
    x = rng.normal(size=n)
    y = x + rng.normal(size=n)
    return pd.DataFrame({"x": x, "y": y, "k": np.digitize(y, [-0.7, 0.7]), "t": rng.exponential(size=n), "e": 1})


def fit(formula, data, **more):
    return si.sparse_isoreg(formula, data, smooth=True, n_jobs=1, **more)


def reloaded(model, folder):
    model.save(folder / "model.json")
    return si.load(folder / "model.json")


def refusal(formula, data, **more):
    with pytest.raises(si.InputError) as caught:
        fit(formula, data, **more)
    return str(caught.value)


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_a_response_keeps_its_labels(kind, tmp_path):
    labels = KINDS[kind]
    data = cohort()
    data["grade"] = pd.Categorical.from_codes(data.k, labels, ordered=True)
    two = data[data.k < 2]
    for model, rows, expected in [
        (fit("grade ~ x", data), data, labels),
        (fit("grade ~ x", two, positive=labels[0]), two, labels[1::-1]),
    ]:
        loaded = reloaded(model, tmp_path)
        assert loaded.predict_proba(rows).columns.tolist() == expected
        assert loaded.predict_class(rows).tolist() == model.predict_class(rows).tolist()
        assert loaded.evaluate(rows).error == pytest.approx(model.evaluate(rows).error)


@pytest.mark.parametrize(("kind", "text"), [("bytes", "fair"), ("intervals", "(1, 2]")])
def test_a_level_is_named_by_itself_or_by_its_text(kind, text, tmp_path):
    labels = KINDS[kind]
    data = cohort()
    data["site"] = pd.Series(labels).iloc[data.k].to_numpy()
    own = patsy.Treatment(labels[1])
    order = [labels[1], labels[0], labels[2]]  # noqa: F841
    for adjust in ("C(site, own)", f"C(site, Treatment({text!r}))", "C(site, levels=order)"):
        model = si.sparse_isoreg("y ~ x", data, adjust=adjust, n_jobs=1)
        assert model.effects().table["low"].drop("x").tolist() == [text, text]
    assert own.reference == labels[1]
    assert fit("site ~ x", data[data.k > 0], positive=text).predict_proba().columns[1] == labels[1]
    for model in (fit("y ~ x", data, adjust="site"), fit("y ~ x + C(site)", data)):
        loaded = reloaded(model, tmp_path)
        assert_allclose(loaded.predict(data), model.fittedvalues)
        assert_allclose(loaded.predict(data[data.k == 1].assign(site=text)), model.fittedvalues[data.k == 1])


def test_levels_saved_as_text_still_match():
    assert level_codes(pd.Series([b"b", b"a"]), ("b'a'", "b'b'"), "x").tolist() == [1, 0]
    assert level_codes(pd.Series(pd.cut([2, 1], [0, 1, 2])), ("(0, 1]", "(1, 2]"), "x").tolist() == [1, 0]


def test_bytes_and_their_text_are_one_label():
    data = cohort()
    data["risk"] = [[b"bad", "bad", "good"][k] for k in data.k]
    assert_allclose(fit("risk ~ x", data).fittedvalues, fit("I(k == 2) ~ x", data).fittedvalues)


@pytest.mark.slow
@pytest.mark.parametrize("absent", ["none", "moderate", "severe"])
def test_a_declared_level_that_training_lacks_is_scored(absent, tmp_path):
    data = cohort(200)
    data["grade"] = pd.cut(data.y, [-np.inf, -1, 0, 1, np.inf], labels=GRADES)
    train = data[data.grade != absent]
    model = fit("grade ~ x", train)
    chances = model.predict_proba(data)
    assert chances.columns.tolist() == GRADES and chances[absent].mean() < 0.01
    without = fit("grade ~ x", train.assign(grade=train.grade.cat.remove_unused_categories()))
    assert (chances.drop(columns=absent) - without.predict_proba(data)).abs().to_numpy().mean() < 0.01
    observed = data.grade.cat.codes.to_numpy()[:, None] <= np.arange(3)
    score = np.mean((chances.to_numpy().cumsum(axis=1)[:, :3] - observed) ** 2)
    assert model.evaluate(data).error == pytest.approx(score)
    assert reloaded(model, tmp_path).evaluate(data).error == pytest.approx(score)
    assert "Levels with no rows" in model.summary().as_text()
    assert model.effects().table["pvalue"]["x"] < 0.001
    by_level = fit("y ~ grade", train).predict(data).groupby(data.grade, observed=True).mean()
    assert by_level.notna().all() and by_level.is_monotonic_increasing


def test_a_polars_enum_has_the_order_of_its_schema():
    data = cohort()
    risk = pl.Series(np.where(data.y > 0, "high", "low").tolist(), dtype=pl.Enum(["low", "high"]))
    model = fit("risk ~ x", pl.DataFrame({"x": data.x.to_numpy(), "risk": risk}))
    assert_allclose(model.fittedvalues, fit("I(y > 0) ~ x", data).fittedvalues)


def test_polars_128_bit_integers_are_numbers_or_are_ignored():
    data = cohort()
    table = pl.from_pandas(data).with_columns(
        pl.col("k").cast(pl.Int128), id=pl.Series([2**100] * 120, dtype=pl.Int128)
    )
    assert_allclose(fit("y ~ x + k", table).fittedvalues, fit("y ~ x + k", data).fittedvalues)


@pytest.mark.parametrize(
    ("statuses", "example"),
    [
        (["Deceased", "Living"], "'Deceased'"),
        (["0:LIVING", "1:DECEASED"], "'1:DECEASED'"),
        ([b"Alive", b"Dead"], "b'Dead'"),
        (["Event", "No event"], "'Event'"),
        (["Relapse", "Relapse-free"], "'Relapse'"),
        (["tot", "lebend"], "<that value>"),
        ([1, 2], "2"),
        ([0, 1, 2], "2"),
        (["censored", "death", "relapse"], "<that value>"),
    ],
)
def test_the_advice_on_a_status_never_names_the_survivors(statuses, example):
    message = refusal("Surv(t, status) ~ x", cohort().assign(status=statuses * (120 // len(statuses))))
    assert f"status == {example}." in message
    assert ("overstates" in message) == (len(statuses) == 3)


@pytest.mark.parametrize("formula", ["Surv(followup, e) ~ x", "followup ~ x"])
def test_a_response_that_is_not_numbers_gets_its_conversion(formula):
    data = cohort()
    days = pd.to_timedelta(data.t, unit="D")
    for column, conversion in [
        (days, "Timedelta(days=1)"),
        (pd.Timestamp("2020-01-01") + days, ".dt.days"),
        (data.t.astype(str).mask(data.index == 3, "[Not Available]"), "errors='coerce'"),
    ]:
        message = refusal(formula, data.assign(followup=column))
        assert message.startswith("'followup'") and conversion in message and "leave it out" not in message


@pytest.mark.parametrize("bands", [["<=20", "20-50", ">50"], ["0", "1", "2+"], ["<=20", "20-50"]])
def test_bands_point_to_an_ordered_categorical(bands):
    data = cohort().assign(size=bands * (120 // len(bands)))
    for message in (refusal("y ~ size", data), refusal("y ~ x", data, adjust="size")):
        assert "ordered=True" in message and "decimal=" not in message


@pytest.mark.parametrize(
    ("labels", "levels", "codes"),
    [
        ([2, 0], ["0", "1", "2", "3+"], [2, 0]),
        ([2.0, np.nan], ["0", "1", "2", "3+"], [2, np.nan]),
        (["2", "1.0", " 3"], [1, 2, 3], [1, 0, 2]),
        ([7, 0.5], ["007", "0.50", b"9"], [0, 1]),
        ([True, False], ["FALSE", "TRUE", "unsure"], [1, 0]),
        (["True", "false"], [False, True], [1, 0]),
        ([2**60 + 1], [str(2**60), str(2**60 + 1)], [1]),
        ([0.1], [float(np.float32(0.1)), 0.5], [0]),  # as an older file holds a float32 level
    ],
)
def test_a_level_is_known_in_the_type_that_a_file_gives_it(labels, levels, codes):
    assert_allclose(level_codes(pd.Series(labels), levels, "x"), codes)


@pytest.mark.parametrize(("label", "levels"), [("01", ["1", "2"]), (250.1, ["250.1", "250.10"]), (3, ["2", "3+"])])
def test_a_level_is_not_guessed(label, levels):
    with pytest.raises(si.InputError, match="has not seen"):
        level_codes(pd.Series([label]), levels, "x")


@pytest.mark.parametrize(
    ("formula", "adjust", "ordered"),
    [
        ("y ~ children", None, False),
        ("y ~ children", None, True),
        ("y ~ I(children > '0')", None, True),
        ("y ~ C(children)", None, False),
        ("y ~ x", "children", False),
    ],
)
def test_levels_that_come_back_as_numbers(formula, adjust, ordered):
    data = cohort().assign(children=pd.Categorical(["0", "1", "2", "3+"] * 30, ordered=ordered))
    model = fit(formula, data.assign(y=data.y + 2 * data.children.cat.codes), adjust=adjust)
    expected = model.predict(data[:3])
    assert expected.nunique() > 1
    for kind in (int, float):
        assert_allclose(model.predict(data[:3].assign(children=np.arange(3, dtype=kind))), expected)


def test_booleans_that_come_back_as_text():
    data = cohort().assign(p=lambda rows: rows.k > 0, q=lambda rows: rows.x > 0)
    model = fit("y ~ p", data, adjust="q")
    assert_allclose(model.predict(data.astype({"p": str, "q": str})), model.predict(data))


@pytest.mark.parametrize("term", ["fuel", "C(fuel)"])
@pytest.mark.parametrize("smooth", [False, True])
def test_a_third_level_gets_the_average_effect(term, smooth, tmp_path):
    data = cohort().assign(fuel=["diesel", "petrol", "petrol"] * 40, w=[1, 2, 1] * 40)
    data["y"] += 3 * (data.fuel == "diesel")
    model = si.sparse_isoreg(f"y ~ {term}", data, smooth=smooth, weights="w", n_jobs=1)
    for predictor in (model, reloaded(model, tmp_path)):
        with pytest.warns(si.SparseIsoWarning, match="'gas', which the fit has not seen.*average effect"):
            diesel, gas, petrol, absent = predictor.predict({"fuel": ["diesel", "gas", "petrol", None]})
        assert diesel > petrol + 2 and gas == pytest.approx(diesel / 4 + petrol * 3 / 4) and np.isnan(absent)


@pytest.mark.parametrize("smooth", [False, True])
def test_a_second_level_of_a_constant_column_changes_nothing(smooth):
    data = cohort().assign(seen="checked")
    model = si.sparse_isoreg("y ~ x + seen", data, 2, smooth=smooth, n_jobs=1)
    with warnings.catch_warnings(action="ignore"):
        assert_allclose(model.predict(data.assign(seen="unchecked")), model.predict(data))


def test_a_new_level_of_an_ordered_pair_is_refused():
    data = cohort().assign(dose=lambda rows: pd.Categorical(np.where(rows.k > 0, "mid", "low"), ordered=True))
    with pytest.raises(si.InputError, match="'high', which the fit has not seen"):
        fit("y ~ dose", data).predict({"dose": "high"})


@pytest.mark.slow
@pytest.mark.parametrize("names", [("diesel", "petrol"), ("petrol", "diesel")])
def test_new_levels_on_a_card_and_in_a_validation(names):
    data = cohort(200).assign(fuel=[names[0], names[1], names[1], names[1]] * 50)
    data["y"] += 3 * (data.fuel == names[1])
    model = fit("y ~ fuel", data)
    card = model.scorecard()
    assert card.table.condition.tolist() == [f"fuel is {names[1]}"]
    with pytest.warns(si.SparseIsoWarning, match="scores nothing"):
        assert card.points({"fuel": ["gas", names[1]]}).tolist() == [0, card.table.points[0]]
    new = data.assign(fuel=data.fuel.mask(data.index < 3, "gas"), y=data.y + 0.1 * data.t)
    with pytest.warns(si.SparseIsoWarning, match="average effect"):
        assert_allclose(model.evaluate(new).predictions, model.predict(new))
    with pytest.raises(si.InputError, match="'gas', which the fit has not seen"):
        model.effects(new)


@pytest.mark.parametrize("name", ["class", "tumour type", "HLA-B"])
def test_the_advice_to_compare_one_class_works(name):
    data = cohort().assign(**{name: lambda rows: rows.k.map({0: "a", 1: "b", 2: "c"})})
    advised = re.search(r"I\(.*?\)", refusal(f"`{name}` ~ x", data, family="binomial"))[0]
    assert fit(f"{advised} ~ x", data).fittedvalues.mean() == pytest.approx((data.k == 2).mean(), abs=0.01)


DATE_FORMATS = (
    "%Y-%m-%d|%Y/%m/%d|%d/%m/%Y|%m/%d/%y|%d.%m.%Y|%d.%m.%y|%d-%b-%y|%d%b%Y|%d%b%Y:%H:%M:%S|%b %d, %Y|%A, %d %B %Y|"
    "%Y-%m-%d %H:%M:%S|%Y-%m-%dT%H:%M:%S.%fZ|%Y-%m-%d %H:%M:%S+01:00|%m/%d/%Y %I:%M %p|%Y%m%dT%H%M%S|%Y-%m|%b %Y"
)


@pytest.mark.parametrize("spelling", DATE_FORMATS.split("|"))
def test_dates_as_text_are_refused(spelling):
    days = pd.date_range("2024-01-01", periods=39, freq="9D").strftime(spelling)
    data = cohort().assign(arrival=[*days, "unknown"] * 3)
    for formula, adjust in [("y ~ .", None), ("y ~ x", "arrival"), ("arrival ~ x", None)]:
        with pytest.raises(si.InputError, match=r"'arrival' holds dates as text.*to_datetime"):
            fit(formula, data, adjust=adjust)


@pytest.mark.parametrize(
    "labels",
    [
        ["March", "April", "May"],
        ["T1", "T2", "T3"],
        ["SEPT2", "MARCH1", "DEC1"],
        ["1:20", "1:40", "1:80"],
        ["2018-19", "2019-20", "2020-21"],
        ["2024-01-01", "2024-06-01", "2024-06-01"],
        pd.Categorical(["2024-01-01", "2024-02-01", "2024-03-01"]),
    ],
)
def test_labels_that_are_not_refused_as_dates(labels):
    data = cohort()
    assert fit("y ~ batch", data.assign(batch=pd.Series(labels).take(data.k).array)).selected == ["batch"]


def test_the_conversion_of_dates_works_in_a_formula():
    data = cohort().assign(arrival=pd.date_range("2024-01-01", periods=120).strftime("%Y-%m-%d"), y=np.arange(120.0))
    model = fit("y ~ (pd.to_datetime(arrival) - pd.Timestamp('2024-01-01')).dt.days", data)
    assert model.predict({"arrival": "2024-05-10"})[0] == pytest.approx(130, abs=1)
