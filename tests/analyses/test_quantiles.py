"""predict_quantiles, against laws that are known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats

import sparseiso as si
from sparseiso.analyses.intervals import conformal

LEVELS = [0.05, 0.5, 0.95]
FINE = np.r_[1e-12, np.arange(1, 200) / 200, 1 - 1e-12]


def widening(n, seed=0):
    generator = np.random.default_rng(seed)
    x = generator.uniform(1, 5, n)
    return pd.DataFrame({"x": x, "y": 10 * x - 20 + x * generator.normal(size=n)})


@pytest.fixture(scope="module")
def fit():
    return si.sparse_isoreg("y ~ x", widening(2000), smooth=True)


def test_the_spread_follows_the_prediction(fit):
    x = np.array([[1.5], [3.0], [4.5]])
    found = fit.predict_quantiles({"x": x[:, 0]}, LEVELS).to_numpy()
    assert_allclose((found - 10 * x + 20) / x, np.tile(stats.norm.ppf(LEVELS), (3, 1)), atol=0.3)


def test_a_quantile_does_not_depend_on_what_else_is_asked(fit):
    new = pd.DataFrame({"x": [-50, 2, np.nan, 4, 50]}, index=list("abcda"))
    table = fit.predict_quantiles(new, [0.9, 0.1, 0.5])
    assert table.columns.tolist() == [0.9, 0.1, 0.5]
    assert table.index.equals(new.index)
    assert table.isna().sum(axis=1).tolist() == [0, 0, 3, 0, 0]
    assert_frame_equal(fit.predict_quantiles(new.iloc[[3]], 0.1), table.iloc[[3], [1]])
    assert fit.predict_quantiles(new.iloc[[2]], 0.1).isna().all(axis=None)


@pytest.mark.parametrize("smooth", [False, True])
@pytest.mark.parametrize("n", [3, 150])
@pytest.mark.slow
def test_quantiles_rise_repeat_and_are_not_negative(smooth, n):
    data = widening(n).eval("y = abs(y + 10)")
    tables = [si.sparse_isoreg("y ~ x", data, smooth=smooth).predict_quantiles(None, FINE) for _ in range(2)]
    assert (np.diff(tables[0], axis=1) >= 0).all()
    assert (tables[0] >= 0).all(axis=None)
    assert_frame_equal(*tables, check_exact=True)


def test_counts_with_an_exposure_have_about_poissons_quantiles():
    generator = np.random.default_rng(0)
    data = pd.DataFrame({"x": generator.random(1500), "years": generator.lognormal(size=1500)})
    data["n"] = generator.poisson(data["years"] * np.exp(data["x"]))
    fit = si.sparse_isoreg("n ~ x", data, family="poisson", adjust="offset(np.log(years))")
    years = np.array([0.1, 1, 5])
    found = fit.predict_quantiles({"x": [0.5] * 3, "years": years}, LEVELS).to_numpy()
    assert (found == found.round()).all()
    assert_allclose(found, stats.poisson.ppf(LEVELS, years[:, None] * np.exp(0.5)), atol=1)


@pytest.mark.slow
def test_amounts_have_about_gammas_quantiles():
    generator = np.random.default_rng(0)
    x = generator.uniform(0, 4, 1500)
    fit = si.sparse_isoreg("y ~ x", {"x": x, "y": np.exp(x) * generator.gamma(8, size=1500)}, family="gamma")
    new = np.array([0.5, 2, 3.5])
    assert_allclose(fit.predict_quantiles({"x": new}, LEVELS), np.outer(np.exp(new), stats.gamma.ppf(LEVELS, 8)), 0.15)


@pytest.mark.parametrize("family", ["gaussian", "tweedie"])
def test_common_zeros_give_quantiles_of_exactly_zero(family):
    generator = np.random.default_rng(0)
    x = generator.uniform(1, 5, 800)
    data = {"x": x, "y": x * generator.gamma(4, size=800) * (generator.random(800) < 0.5)}
    fit = si.sparse_isoreg("y ~ x", data, family=family, smooth=True)
    table = fit.predict_quantiles({"x": [1.5, 3, 4.5]}, [0.3, 0.7])
    assert (table[0.3] == 0).all()
    assert (table[0.7] > 0).all()


@pytest.mark.slow
def test_weights_say_which_rows_the_quantiles_describe():
    generator = np.random.default_rng(0)
    x, wide = generator.random(800), np.arange(800) % 2
    data = pd.DataFrame({"x": x, "y": x + np.where(wide, 10, 1) * generator.normal(size=800), "g": np.arange(800) // 4})
    fit = si.sparse_isoreg("y ~ x", data.assign(w=np.where(wide, 0.001, 1)), smooth=True, weights="w", groups="g")
    assert_allclose(fit.predict_quantiles({"x": [0.5]}, LEVELS).iloc[0], 0.5 + stats.norm.ppf(LEVELS), atol=0.4)


def test_a_response_with_no_noise_has_no_spread():
    data = {"x": [0, 1, 2] * 20, "y": [-3.0, 7.0, 8.0] * 20}
    table = si.sparse_isoreg("y ~ x", data).predict_quantiles({"x": [0, 1]}, LEVELS)
    assert_allclose(table, [[-3] * 3, [7] * 3])


def test_the_refits_are_shared_with_get_prediction(monkeypatch):
    data = widening(40)
    fit = si.sparse_isoreg("y ~ x", data)
    fit.get_prediction(data)
    monkeypatch.delattr(conformal, "_fit_fold")
    assert fit.predict_quantiles(data, 0.5).shape == (40, 1)


@pytest.mark.parametrize("q", [0, 1, 95, np.nan, None, "0.5", True, [], [[0.1, 0.9]], [0.5, 0.5], [0.1, [0.2]]])
def test_bad_levels_are_refused(fit, q):
    with pytest.raises(si.InputError, match=r"^q\b"):
        fit.predict_quantiles({"x": [2]}, q)


@pytest.mark.parametrize(
    ("response", "family"), [("event", "binomial"), ("grade", "ordinal"), ("Surv(x, event)", "cox")]
)
def test_other_responses_are_refused(response, family):
    data = widening(40).assign(event=[0, 1] * 20, grade=[1, 2, 3, 2] * 10)
    with pytest.raises(si.InputError, match="predict_quantiles needs numbers, amounts or counts"):
        si.sparse_isoreg(f"{response} ~ y", data, family=family).predict_quantiles(data, 0.5)


def test_a_loaded_model_is_refused(tmp_path):
    si.sparse_isoreg("y ~ x", widening(40)).save(tmp_path / "fit.json")
    with pytest.raises(si.InputError, match="predict_quantiles needs the training data"):
        si.load(tmp_path / "fit.json").predict_quantiles({"x": [2]}, 0.5)
