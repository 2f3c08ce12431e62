"""The isotonic calibration curve, its band, and the plots that draw them."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.isotonic import IsotonicRegression
from statsmodels.stats.proportion import proportion_confint

import sparseiso as si
from sparseiso.families.measures import tested
from sparseiso.families.measures.censoring import known_at
from sparseiso.families.measures.reliability import reliability

plt.switch_backend("agg")
RNG = np.random.default_rng(0)
RISK = RNG.random(200)
EVENT = (RNG.random(200) < RISK) * 1.0


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def found(predicted, outcome, w=1.0, unit=None, n_train=np.inf):
    rows = np.arange(len(predicted))
    w = w * np.ones(len(rows))
    part = tested.Tested(outcome, w, tested.Forecast(predicted), rows, rows if unit is None else unit, rows, n_train)
    return reliability(predicted, outcome, w, part, (0.0, 1.0))


def width(curve):
    return np.mean(curve.high - curve.low)


def line(ax, name="isotonic curve"):
    return next(line for line in ax.lines if line.get_label() == name).get_data()


def test_a_violating_pair_pools_to_its_weighted_mean():
    curve = found(np.array([0.1, 0.2, 0.3, 0.4, 0.5]), np.array([0.0, 1, 0, 1, 0]), np.array([1, 1, 3, 1, 0]))
    assert_allclose([curve.predicted, curve.observed], [[0.1, 0.2, 0.3, 0.4], [0, 0.25, 0.25, 1]])


@pytest.mark.parametrize("events", [0, 3, 20])
def test_the_band_of_one_share_is_clopper_and_pearsons(events):
    curve = found(np.full(40, 0.3), (np.arange(40) < events) * 1.0)
    assert_allclose([*curve.low, *curve.high], proportion_confint(events, 40, method="beta"), atol=0.025)


def test_the_band_is_seeded_and_ignores_the_scale_of_the_weights():
    assert_allclose(found(RISK, EVENT).high, found(RISK, EVENT, 1000.0).high)


def test_copies_in_a_group_add_nothing_and_cross_validation_widens():
    plain = width(found(RISK, EVENT))
    copies = np.tile(RISK, 8), np.tile(EVENT, 8)
    assert width(found(*copies)) < 0.6 * plain
    assert width(found(*copies, unit=np.tile(np.arange(200), 8))) > 0.75 * plain
    assert width(found(RISK, EVENT, n_train=180)) > 1.25 * plain


def test_survival_uses_the_inverse_censoring_weights():
    data = si.datasets.load("gbsg2")
    fit, new = si.sparse_isoreg("Surv(time, event) ~ nodes", data[::2]), data[1::2]
    risk = 1 - fit.predict_survival(new, 1500)[1500]
    is_case, w = known_at(1500, new["time"].to_numpy(float), new["event"].to_numpy(bool), np.ones(len(new)))
    x, y = line(fit.evaluate(new, time=1500).plot(kind="calibration"))
    assert_allclose(y, IsotonicRegression(out_of_bounds="clip").fit(risk, is_case, w).predict(x))


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.slow
def test_numbers_and_counts_by_hand(family):
    data = pd.DataFrame({"x": [0] * 10 + [1] * 10, "y": [0, 2] * 5 + [3, 7] * 5})
    fit = si.sparse_isoreg("y ~ x", data, family=family)
    ax = fit.evaluate(data).plot(kind="calibration")
    expected = [fit.predict({"x": [0, 1]}), [1, 5]]
    assert_allclose(line(ax), expected)
    assert_allclose(np.array(ax.containers[0][0].get_data(), float), expected)
    assert "95% pointwise bootstrap band" in [text.get_text() for text in ax.get_legend().get_texts()]
    for awkward in (data[:1], data[:10].assign(y=0), data[9:12]):
        fit.evaluate(awkward).plot(kind="calibration").figure.canvas.draw()


def test_ordered_levels_have_a_curve_for_each_split():
    levels = pd.Categorical(list("aaab" + "abcc") * 3, ordered=True)
    data = pd.DataFrame({"x": ([0] * 4 + [1] * 4) * 3, "y": levels})
    fit = si.sparse_isoreg("y ~ x", data)
    ax = fit.evaluate(data).plot(kind="calibration")
    chances = fit.predict_proba({"x": [0, 1]})
    assert_allclose(line(ax, "y ≥ b"), [1 - chances["a"], [0.25, 0.75]])
    assert_allclose(line(ax, "y ≥ c"), [chances["c"], [0, 0.5]])
    assert_allclose(line(fit.plot(kind="calibration"), "y ≥ c")[1], [0, 0.5])
