"""Directions of the exact fit that only show given the other predictors."""

import numpy as np
import pandas as pd
import pytest

import sparseiso as si

pytestmark = pytest.mark.filterwarnings("error::sparseiso.DirectionWarning")
STONES = "price ~ carat + color + clarity + cut + depth"


@pytest.fixture(scope="module")
def diamonds():
    return si.datasets.load("diamonds").sample(1600, random_state=0)


def suppressed(n, seed, d=8):
    """b raises y given a, but falls as a rises, so that by itself it seems to lower y."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, d))).add_prefix("noise").assign(a=rng.normal(size=n))
    data["b"] = -0.8 * data.a + 0.6 * rng.normal(size=n)
    return data.assign(y=2 * data.a + data.b + 0.3 * rng.normal(size=n))


def test_colour_and_clarity_raise_the_price_at_a_given_size(diamonds):
    fit = si.sparse_isoreg(STONES, diamonds[:600], 3)
    assert fit.directions.to_dict() == dict.fromkeys(["carat", "color", "clarity"], "increasing")
    assert fit.status == "optimal" and fit.evaluate(diamonds[600:]).measures["rsquared"] > 0.9
    assert fit.objective == pytest.approx(fit.update(direction="increasing").objective)


def test_the_order_of_rows_and_columns_and_the_units_do_not_matter(diamonds):
    data = diamonds[:200][["price", "carat", "color", "clarity", "cut", "depth"]]
    changed = data.sample(frac=1, random_state=1).iloc[:, ::-1].assign(carat=np.log(data.carat), price=data.price / 7)
    first, second = (si.sparse_isoreg("price ~ .", rows, 3, solver="search") for rows in (data, changed))
    assert first.directions.to_dict() == second.directions.to_dict()
    assert first.directions["clarity"] == "increasing"


@pytest.mark.parametrize("response", ["y", "I(y > 0)"])
@pytest.mark.parametrize(
    "settings", [{}, {"bins": 8}, {"average": 3}, {"include": "b"}, {"weights": np.arange(1, 301)}]
)
@pytest.mark.slow
def test_a_suppressor_gets_its_sign(response, settings):
    fit = si.sparse_isoreg(f"{response} ~ .", suppressed(300, 0), 2, solver="search", **settings)
    assert fit.directions.to_dict() == {"a": "increasing", "b": "increasing"}


def test_a_stated_direction_is_never_reversed():
    fit = si.sparse_isoreg("y ~ a + decreasing(b)", suppressed(300, 0), solver="search")
    assert fit.directions["b"] == "decreasing"


@pytest.mark.parametrize("seed", range(10))
def test_a_sign_that_only_makes_rows_incomparable_is_not_taken(seed):
    rng = np.random.default_rng(seed)
    a = rng.normal(size=300)
    data = pd.DataFrame({"a": a, "b": a + 0.2 * rng.normal(size=300), "y": np.exp(a) + rng.normal(size=300)})
    fit = si.sparse_isoreg("y ~ a + b", data, solver="search")
    assert set(fit.directions) == {"increasing"}
    assert si.sparse_isoreg("y ~ a + decreasing(b)", data, solver="search").objective < fit.objective


def test_a_reversal_that_predicts_no_better_is_reported_twice():
    rng = np.random.default_rng(0)
    data = suppressed(400, 0).assign(y=lambda rows: 4 * rows.a + 0.4 * rows.b + 1.2 * rng.normal(size=400))
    with pytest.warns(si.DirectionWarning, match="direction={'b': 'increasing'}"):
        fit = si.sparse_isoreg("y ~ a + b", data, solver="search")
    assert fit.directions["b"] == "decreasing" and any("in doubt" in note for note in fit.summary().notes)
