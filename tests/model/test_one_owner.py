"""The summary, tidy, effects, the plots and the exports speak of the same contrasts and references."""

import sqlite3

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sparseiso as si


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(0), 1200
    shop = rng.choice(35, n, p=np.r_[0.01, np.full(33, 0.8 / 33), 0.19])
    table = pd.DataFrame(
        {"x": rng.normal(size=n), "shop": [f"s{k:02}" for k in shop], "arm": rng.choice(list("pqr"), n)}
    )
    table["y"] = 2 * table["x"] + shop / 10 + (table["arm"] == "q") + rng.normal(size=n) / 4
    return table.assign(x=table["x"].mask(rng.random(n) < 0.6))


def rows_of(summary):
    return {row[0]: row[2:] for row in summary.tables[1].data[1:]}


@pytest.mark.parametrize("missing", ["impute", "level"])
def test_every_report_has_the_same_contrasts(data, missing):
    fit = si.sparse_isoreg("y ~ x + shop", data, adjust="arm", missing=missing, interactions=False)
    shown, effects = rows_of(fit.summary()), fit.effects().table
    assert set(shown) <= set(effects.index)
    assert set(effects["low"][effects.index.str.startswith("shop")]) == {"s34"}  # the commonest
    assert_allclose(effects.loc["x", ["low", "high"]].astype(float), np.nanquantile(data["x"], [0.1, 0.9]), atol=0.02)
    assert fit.tidy().loc["x", "effect"] == pytest.approx(float(shown["x"][2]), rel=1e-3)

    database = sqlite3.connect(":memory:")
    for name, (low, high, change) in shown.items():
        ends = effects.loc[name, ["low", "high"]].tolist()
        assert [low, high] == [end if isinstance(end, str) else f"{end:.4g}" for end in ends]
        pair = data.iloc[[0, 0]].assign(
            **{name.partition("[")[0]: [np.nan if end == "missing" else end for end in ends]}
        )
        pair.to_sql("pair", database, if_exists="replace")
        for predicted in fit.predict(pair), pd.read_sql(fit.as_sql("pair"), database)["prediction"]:
            assert np.diff(predicted)[0] == pytest.approx(float(change), rel=1e-3)
    database.close()

    curve = fit.plot(kind="terms").lines[0].get_data()
    drawn = np.diff(np.interp(effects.loc["x", ["low", "high"]].astype(float), *curve))[0]
    assert drawn == pytest.approx(float(shown["x"][2]), rel=0.01)
    forest = [label.get_text() for label in fit.effects().plot().get_yticklabels()]
    assert all(any(name in label for label in forest) for name in ("x", "arm[q]"))
    plt.close("all")


def test_a_whole_c_term_has_the_same_rows_in_the_summary_and_in_effects(data):
    fit = si.sparse_isoreg("y ~ C(arm)", data, smooth=True)
    assert list(rows_of(fit.summary())) == list(fit.effects().table.index) == ["C(arm)[q]", "C(arm)[r]"]


def test_missing_values_of_a_c_term_count_once_whatever_its_labels():
    bands = pd.Series(np.resize(["[0,5)", "[5,9)", "[9,20]"], 120)).mask(np.arange(120) < 20)
    fit = si.sparse_isoreg("y ~ C(b)", {"b": bands, "y": np.arange(120) % 7}, missing="impute", smooth=True)
    assert any(note.startswith("Imputed: 20 missing values") for note in fit.summary().notes)


def test_a_smooth_fits_objective_is_the_evidence_from_the_response():
    diabetes = si.datasets.load("diabetes")[:300]
    fit = si.sparse_isoreg("progression ~ .", diabetes, 3, smooth=True)
    alone = si.sparse_isoreg("progression ~ " + " + ".join(fit.selected), diabetes, smooth=True)
    assert fit.objective == pytest.approx(alone.objective) == pytest.approx(-88.8, abs=0.1)
