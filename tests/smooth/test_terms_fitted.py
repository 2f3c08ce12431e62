"""What a smooth fit learns of factors, missing values, tied values and shapes that rise and fall."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import sparseiso as si

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def noise(n, names, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, len(names))), columns=list(names))


def raw_table(n, seed):
    """a's effect reverses with b and with the level, which a monotone a must not follow."""
    rng = np.random.default_rng(seed)
    data = noise(n, "abc", seed).assign(g=rng.choice(list("pqrs"), n))
    y = data["a"] * (0.5 + data["b"] - 2 * (data["g"] == "p")) + data["b"] ** 2 + rng.normal(size=n) / 2
    return data.assign(y=y, a=data["a"].clip(-1), c=data["c"].mask(y > 2), b=data["b"].mask(rng.random(n) < 0.1))


@pytest.mark.slow
@settings(max_examples=10)
@given(st.integers(0, 2**32), st.sampled_from([{"s": 3}, {}, {"average": "all"}]), st.integers(30, 400))
def test_a_predictor_that_is_not_free_is_monotone_whatever_the_others_do(seed, kind, n):
    fit = si.sparse_isoreg("y ~ increasing(a) + free(b) + c + g", raw_table(n, seed), missing="level", **kind)
    points = raw_table(400, seed + 1).assign(g=np.resize(raw_table(n, seed)["g"], 400))
    points[["a", "b"]] *= 2
    steps = np.random.default_rng(seed).exponential(0.5, len(points))
    assert (fit.predict(points.assign(a=points["a"] + steps)) - fit.predict(points)).min() >= -1e-12


@pytest.mark.parametrize("kind", [{"s": 3}, {"average": "all"}])
def test_weights_equal_repeated_rows(kind):
    data = raw_table(150, 0)
    w = np.arange(150) % 3 + 1
    arguments = {"missing": "level", "direction": "free"} | kind
    weighted = si.sparse_isoreg("y ~ .", data, freq_weights=w, **arguments)
    repeated = si.sparse_isoreg("y ~ .", data.loc[data.index.repeat(w)], **arguments)
    assert_allclose(repeated.predict(data), weighted.fittedvalues, atol=1e-5)


@pytest.mark.parametrize("n_levels", [8, 1000])
def test_levels_are_shrunk_about_as_well_as_if_their_spread_were_known(n_levels):
    rng = np.random.default_rng(0)
    effects = rng.normal(size=n_levels)
    codes = np.arange(5000) % n_levels
    data = noise(5000, "xze", 1).assign(g=[f"level {code}" for code in codes])
    data["y"] = 2 * data["x"] + effects[codes] + data["e"]
    fit = si.sparse_isoreg("y ~ x + z + g", data, 2)
    error = (fit.fittedvalues - 2 * data["x"] - effects[codes]).var()
    assert fit.directions.to_dict() == {"x": "increasing", "g": "free"}
    assert error < 1.1 / (1 + 5000 / n_levels) + 0.004  # the posterior variance of a level


def test_a_factor_of_noise_with_many_levels_does_not_fit_the_response():
    data = noise(1200, "xy").assign(g=[f"level {k % 600}" for k in range(1200)])
    assert si.sparse_isoreg("y ~ x + g", data).fittedvalues.std() < 0.15


def test_a_missing_value_has_its_own_risk():
    rng = np.random.default_rng(0)
    data = noise(4000, ["income"]).mask(rng.random((4000, 1)) < 0.2)
    data["bad"] = rng.random(4000) < (1 / (1 + np.exp(1 + data["income"]))).fillna(0.6)
    fit = si.sparse_isoreg("bad ~ income", data, missing="level")
    assert fit.predict({"income": np.nan})[0] == pytest.approx(data["bad"][data["income"].isna()].mean(), abs=0.02)


def test_rows_tied_at_an_end_get_a_step():
    data = noise(1000, "xe").clip(lower=-0.5)
    fit = si.sparse_isoreg("y ~ x", data.assign(y=3 * (data["x"] > -0.5) + data["e"] / 3), smooth=True)
    assert np.diff(fit.predict({"x": [-0.5, -0.49]}))[0] == pytest.approx(3, abs=0.15)


@pytest.mark.slow
def test_a_humped_column_is_found_among_thousands():
    data = noise(300, range(3000)).add_prefix("g")
    y = data["g0"] - 0.7 * data["g1234"] ** 2 + noise(300, "e", 1)["e"]
    fit = si.sparse_isoreg("y ~ .", data.assign(y=y), 2, direction="free")
    assert fit.selected == ["g0", "g1234"]


def test_free_pairs_may_cross_unless_the_fit_is_additive():
    data = noise(500, "abe")
    fit = si.sparse_isoreg("y ~ a + b", data.assign(y=data["a"] * data["b"] + data["e"] / 3), direction="free")
    corners = {"a": [-1, -1, 1, 1], "b": [-1, 1, -1, 1]}
    assert_allclose(fit.predict(corners), [1, -1, -1, 1], atol=0.2)
    assert fit.update(interactions=False).predict(corners) @ [1, -1, -1, 1] == pytest.approx(0, abs=1e-9)


def test_a_free_column_stays_near_a_line_where_the_truth_is_one():
    data = noise(300, "xe")
    fit = si.sparse_isoreg("y ~ free(x)", data.assign(y=data["x"] + data["e"]))
    assert (fit.fittedvalues - np.polyval(np.polyfit(data["x"], fit.fittedvalues, 1), data["x"])).std() < 0.07


def test_a_choice_among_many_columns_is_shrunk():
    data = noise(60, range(4000)).add_prefix("g")
    data["y"] = data["g0"] + data["g1"] + noise(60, "e", 1)["e"]
    wide, narrow = (si.sparse_isoreg("y ~ .", table, 2, smooth=True) for table in (data, data[["y", "g0", "g1", "g2"]]))
    assert wide.selected == narrow.selected and 0.5 < wide.fittedvalues.std() / narrow.fittedvalues.std() < 0.85
