"""How a smooth fit's terms are shown: predict_terms, the summary's rows and the panels."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit

import sparseiso as si


@pytest.fixture(scope="module")
def table():
    rng, n = np.random.default_rng(0), 400
    data = pd.DataFrame(rng.uniform(-1, 1, (n, 4)), columns=["x", "hump", "age", "z"], index=np.arange(n)[::-1])
    data["kind"] = rng.choice(["a", "b", "c"], n, p=[0.4, 0.3, 0.3])
    data["site"] = rng.choice(["p", "q", "r"], n)
    data["years"] = rng.uniform(1, 2, n)
    data["gappy"] = data["x"].mask(rng.random(n) < 0.2)
    signal = data["gappy"].fillna(2) - 3 * data["hump"] ** 2 + data["kind"].map({"a": 0, "b": 1, "c": -1}) + data["age"]
    data["y"] = signal + rng.normal(0, 0.2, n)
    data["bad"] = data["y"] > rng.logistic(size=n)
    data["count"] = rng.poisson(data["years"] * np.exp(data["x"]))
    data["grade"] = pd.qcut(data["y"], 3, ["low", "middle", "high"])
    data["time"] = rng.exponential(np.exp(-data["x"]))
    data["event"] = rng.random(n) < 0.8
    return data


@pytest.fixture(scope="module")
def fit(table):
    return si.sparse_isoreg("y ~ gappy + free(hump) + kind", table, missing="level", adjust="age + site")


@pytest.mark.parametrize(
    ("response", "family", "link"),
    [
        ("y", "auto", lambda fit: fit.predict()),
        ("bad", "auto", lambda fit: logit(fit.predict())),
        ("count", "poisson", lambda fit: np.log(fit.predict())),
        ("Surv(time, event)", "auto", lambda fit: fit.predict()),
    ],
)
def test_terms_add_up_to_the_linear_predictor(table, response, family, link):
    adjust = "bs(age, df=4) + z * C(site) + offset(np.log(years))"
    weights = np.arange(len(table)) % 5
    fit = si.sparse_isoreg(
        f"{response} ~ gappy + kind", table, family=family, adjust=adjust, missing="level", weights=weights
    )
    parts = fit.predict_terms()
    assert sorted(parts.columns) == ["age", "gappy", "intercept", "kind", "site", "years", "z"]
    assert_allclose(parts.sum(axis=1), link(fit), atol=1e-8)
    assert_allclose(parts["years"], np.log(table["years"]))
    pd.testing.assert_frame_equal(parts, fit.predict_terms(table))


def test_ordinal_terms_leave_out_the_thresholds(table):
    fit = si.sparse_isoreg("grade ~ x + age", table)
    parts = fit.predict_terms()
    assert (parts["intercept"] == 0).all()
    assert np.ptp(parts.sum(axis=1) + logit(fit.predict_proba()["low"])) < 1e-8


def test_rows_that_cannot_be_predicted_are_nan(table):
    fit = si.sparse_isoreg("y ~ x", table, adjust="age")
    new = table[:3].assign(x=[0, np.nan, 0], age=[0, 0, np.nan]).set_axis([7, 7, 1])
    assert fit.predict_terms(new).isna().mean(axis=1).tolist() == [0, 1, 1]
    assert fit.predict_terms(new[1:]).isna().all(axis=None)


def test_a_column_named_intercept_keeps_its_own_term(table):
    fit = si.sparse_isoreg("y ~ intercept", table.rename(columns={"x": "intercept"}), smooth=True)
    assert list(fit.predict_terms().columns) == ["intercept", "`intercept`"]


def test_an_exact_fit_has_no_terms():
    with pytest.raises(si.InputError, match="smooth=True"):
        si.load(Path(__file__).parents[1] / "stored" / "v2_exact.json", trusted=True).predict_terms()


def test_summary_has_rows_for_levels_missing_values_and_shape(fit, table):
    rows = {row[0]: row[1:] for row in fit.summary().tables[1].data[1:]}
    expected = {"gappy[missing]": ("missing", 2), "kind[b]": ("factor", 1), "kind[c]": ("factor", -1)}
    expected |= {"hump[to median]": ("free", 1.9), "hump[from median]": ("free", -1.9), "age": ("covariate", 1.6)}
    for name, (way, change) in expected.items():
        assert rows[name][0] == way
        assert float(rows[name][-1]) == pytest.approx(change, abs=0.3)
    text = " ".join(fit.summary().as_text().split())
    assert f"gappy ({table['gappy'].isna().sum()})" in text
    assert "effect of their own" in text
    assert "ordered as" not in text
    assert "Imputed" not in text


def test_other_reports_know_factors_and_free_columns(fit):
    assert fit.directions.tolist() == ["increasing", "free", "free"]
    assert "hump (free)" in repr(fit)
    assert fit.tidy().loc["kind", "effect"] == pytest.approx(2, abs=0.2)
    assert (fit.tidy()["loss_if_dropped"] > 2 * fit.ssr).all()
    assert not fit.consistency_bound().table["applies"].any()
    assert not fit.consistency_bound().table["applies"].any()
    assert ["kind", "free"] in si.summary_col([fit]).tables[0].data


def test_a_loaded_model_shows_the_same(fit, table, tmp_path):
    fit.save(tmp_path / "fit.json")
    loaded = si.load(tmp_path / "fit.json")
    pd.testing.assert_frame_equal(loaded.predict_terms(table), fit.predict_terms())
    assert loaded.summary().as_text() == fit.summary().as_text()


def test_panels_show_levels_missing_values_and_covariates(fit):
    panels = {panel.get_xlabel(): panel for panel in fit.plot().figure.axes}
    assert list(panels) == ["gappy", "hump", "kind", "age", "site"]
    assert [text.get_text() for text in panels["gappy"].texts] == ["missing"]
    assert [tick.get_text()[0] for tick in panels["kind"].get_xticklabels()] == ["a", "b", "c"]
    assert_allclose(np.diff(panels["kind"].lines[0].get_ydata()), [1, -2], atol=0.2)
    assert np.ptp(panels["age"].lines[0].get_ydata()) == pytest.approx(2, abs=0.2)
    plt.close("all")


def test_only_the_commonest_of_many_levels_are_shown(table):
    shops = [f"shop {k:02}" for k in range(30)]
    fit = si.sparse_isoreg("y ~ shop", table.assign(shop=np.resize(shops + shops[20:], len(table))))
    assert [row[0] for row in fit.summary().tables[1].data[1:]] == [f"shop[{shop}]" for shop in shops[21:]]
    assert "the 10 commonest" in " ".join(fit.summary().as_text().split())
    assert "12 commonest of 30" in fit.plot().get_xlabel()
    plt.close("all")


@pytest.mark.parametrize("smooth", [True, False])
def test_summary_names_a_hump_and_keeps_it_when_saved(table, smooth, tmp_path):
    fit = si.sparse_isoreg("y ~ x + `a hump`", table.rename(columns={"hump": "a hump"}), s=1, smooth=smooth)
    fit.save(tmp_path / "fit.json")
    for model in (fit, si.load(tmp_path / "fit.json")):
        assert "Write free(`a hump`) in the formula" in " ".join(model.summary().as_text().split())
