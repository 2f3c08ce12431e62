"""Score cards: what is printed is what predicts."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from cohorts import MARKERS, RESPONSES, cohort
from numpy.testing import assert_allclose

import sparseiso as si
from sparseiso.core.arrays import roundest

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def by_hand(card, data):
    """The total, from the words of the table alone."""
    total = pd.Series(0.0, data.index)
    for name, condition, points, *_ in card.table.itertuples(index=False):
        x = data[name]
        words = condition.removeprefix(f"{name} ").removesuffix(", or missing")
        if words in ("is missing", "is not missing"):
            holds = x.isna() == (words == "is missing")
        elif words.startswith("is "):
            holds = x.notna() & (x.isin(re.sub("^is (not )?", "", words).split(" or ")) != words.startswith("is not"))
        else:
            holds = pd.eval(f"x {re.sub('^=', '==', words)}")
        total += points * (holds | (x.isna() & condition.endswith(", or missing")))
    return total


def raw(n=300, seed=0):
    data = cohort(n, seed)
    return data.assign(m0=data["m0"].mask(data.index % 7 == 0), m1=np.exp(data["m1"]), flag=data["m3"] > 0)


@pytest.mark.parametrize("family", RESPONSES)
@pytest.mark.parametrize("missing", ["level", "impute"])
@pytest.mark.slow
def test_a_card_predicts_and_validates_as_printed(family, missing, tmp_path):
    formula = f"{RESPONSES[family]} ~ m0 + np.log(m1) + centre + flag"
    fit = si.sparse_isoreg(formula, raw(), family=family, missing=missing, adjust="bs(age, df=4)")
    card, new = fit.scorecard(lines=9), raw(seed=1)
    assert 5 < len(card.table) <= 9 and card.table["points"].between(1, 5).all()
    assert {"m0", "m1", "age"} <= set(card.table["predictor"])
    points = by_hand(card, new)
    assert_allclose(card.points(new), points)
    assert_allclose(card.predict(), card.predict(raw()))
    if family == "cox":
        assert_allclose(1 - card.predict_survival(new, [0.5, 1]), card.risks([0.5, 1]).loc[points, [0.5, 1]])
    else:
        assert_allclose(card.predict(new), card.risks().loc[points, "prediction"])
    assert card.risks()["rows"].sum() == 300 and np.corrcoef(card.predict(new), fit.predict(new))[0, 1] > 0.85
    card.save(tmp_path / "card.json")
    loaded = pickle.loads(pickle.dumps(si.load(tmp_path / "card.json")))  # with no code, so it needs no trust
    assert loaded.summary().as_text() == card.summary().as_text()
    validation = card.evaluate(new)
    assert loaded.evaluate(new).error == validation.error < validation.baselines.loc["constant", "error"]
    assert_allclose(validation.predictions, card.predict(new))


def test_points_are_monotone_where_the_fit_is_and_humped_where_it_is_free():
    card = si.sparse_isoreg("y ~ m0 + m1 + free(age)", cohort(600)).scorecard(12)
    grid = pd.DataFrame({"m0": 0, "m1": 0, "age": 55}, range(50))
    assert card.points(grid.assign(m0=np.linspace(-4, 4, 50))).is_monotonic_increasing
    assert card.points(grid.assign(m1=np.linspace(-4, 4, 50))).is_monotonic_decreasing
    young, middle, old = card.points(grid[:3].assign(age=[31, 55, 79]))
    assert young > middle < old


def test_a_card_of_true_steps_is_found():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"grade": rng.integers(1, 4, 4000), "rare": rng.random(4000) < 0.02, "z": rng.random(4000)})
    data["y"] = 1.0 * (data["grade"] >= 3) + 2 * data["rare"] + rng.normal(size=4000) / 10
    card = si.sparse_isoreg("y ~ grade + rare + z", data, smooth=True).scorecard(2)
    assert card.table[["condition", "points"]].to_numpy().tolist() == [["grade >= 3", 1], ["rare = 1", 2]]


def test_a_new_level_scores_as_printed():
    data = cohort(400).assign(site=lambda rows: pd.qcut(rows["m0"], 5, list("vwxyz")).astype(str))
    card = si.sparse_isoreg("y ~ site", data).scorecard(4)
    new = pd.DataFrame({"site": list("vwxyzq")})
    with pytest.warns(si.SparseIsoWarning, match="'q'"):
        assert_allclose(card.points(new), by_hand(card, new))


@pytest.mark.parametrize(("low", "high", "cut"), [(47.2, 51.3, 50), (0.121, 0.128, 0.125), (2, 3, 3), (-0.4, 0.2, 0)])
def test_cut_points_are_round(low, high, cut):
    assert roundest(low, high) == cut and roundest(-1234.5, -1180) == -1200


def test_cross_validation_repeats_the_fit_and_the_card():
    data = cohort(240)
    formula, split = "ill" + MARKERS, [(np.arange(160), np.arange(160, 240))]
    found = si.sparse_isoreg(formula, data, 2, smooth=True).scorecard(3).cross_validate(split)
    expected = si.sparse_isoreg(formula, data[:160], 2, smooth=True).scorecard(3).predict(data[160:])
    assert_allclose(found.predictions[160:], expected)


def test_offsets_and_strata_stay_beside_the_points():
    data = cohort(300)
    rates = si.sparse_isoreg("visits ~ m0", data, family="poisson", adjust="offset(np.log(age))").scorecard()
    assert_allclose(rates.predict(data), data["age"] * rates.risks().loc[rates.points(data), "prediction"].to_numpy())
    card = si.sparse_isoreg("Surv(time, event) ~ m0", data, adjust="strata(centre)").scorecard()
    cells = list(zip(data["centre"], card.points(data)))
    assert_allclose(card.risks(1).loc[cells, 1], 1 - card.predict_survival(data, 1)[1])
    assert len(card.plot().figure.axes) == 2


def test_an_exact_fit_has_a_card_and_a_loaded_model_has_none(auto, tmp_path):
    fit = si.sparse_isoreg("mpg ~ weight + year", auto, solver="search")
    assert fit.scorecard().resid.var() < 0.25 * auto["mpg"].var()
    fit.save(tmp_path / "fit.json")
    for make in (si.load(tmp_path / "fit.json").scorecard, lambda: fit.scorecard(0), fit.scorecard().risks):
        with pytest.raises(si.InputError):
            make(365) if make.__name__ == "risks" else make()


def test_a_card_stands_beside_its_fit(auto):
    fit = si.sparse_isoreg("I(mpg > 25) ~ weight", auto, smooth=True)
    card = fit.scorecard(lines=1)
    rows = si.summary_col([fit, card]).tables[0].data
    assert rows[1] == ["weight", "decreasing", f"points +{card.table['points'].item()}"]


def lending():
    data = si.datasets.load("wdbc")
    return data, si.sparse_isoreg("malignant ~ mean_radius + mean_texture", data, smooth=True).scorecard(lines=6)


def test_a_cards_lines_have_their_rows_and_its_terms_add_up():
    data, card = lending()
    for line in card.table.itertuples():
        met = data.eval(line.condition)
        assert (line.rows, line.observed) == pytest.approx((met.sum(), data["malignant"][met].mean()))
    for model in (card, card.scaled()):
        assert model.predict_terms(data).sum(axis=1).tolist() == model.points(data).tolist()
    own = card.table[card.table["predictor"] == "mean_texture"]
    by_hand = sum(line.points * data.eval(line.condition) for line in own.itertuples())
    assert card.predict_terms()["mean_texture"].tolist() == by_hand.tolist()


def test_a_scaled_cards_odds_double_as_stated(tmp_path):
    data, card = lending()
    card.scaled(500, 30, 40).save(tmp_path / "card.json")
    scaled = si.load(tmp_path / "card.json")
    risk, points = scaled.predict(data), scaled.points(data)
    np.testing.assert_allclose((1 - risk) / risk, 30 * 2 ** ((points - 500) / 40))
    np.testing.assert_allclose(risk, card.predict(data), atol=0.01)
    assert (points % 1 == 0).all() and scaled.risks()["rows"].sum() == len(data)
    assert "every 40 double" in scaled.summary().as_text() and "points" in scaled.scaled().summary().as_text()
    assert card.scaled().cross_validate(2).error == pytest.approx(card.cross_validate(2).error, abs=0.01)


def test_the_bands_of_a_long_card_hold_every_row():
    data = si.datasets.load("wdbc")
    card = si.sparse_isoreg("malignant ~ mean_radius + mean_texture", data, smooth=True).scorecard(20, 50)
    headings, *bands = card.summary().tables[2].lines
    rows, observed = (
        np.array([float(band[headings.index(key)] or 0) for band in bands]) for key in ("rows", "observed")
    )
    assert len(bands) <= 17 and rows.sum() == len(data)
    assert rows @ observed == pytest.approx(data["malignant"].sum(), abs=0.1)


def test_an_edit_of_the_table_is_not_ignored():
    data, card = lending()
    before = card.points(data)
    card.table["note"] = "harmless"
    assert card.points(data).equals(before)
    card.table.loc[0, "points"] += 1
    with pytest.raises(si.InputError, match="was edited"):
        card.predict(data)
    assert card.points(data).equals(before)
