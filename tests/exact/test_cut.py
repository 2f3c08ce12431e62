"""The fit of one support on tables too long for enumeration, against its conditions of optimality."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_flow

from sparseiso.core.ranks import rank_columns
from sparseiso.exact.isotonic import cut, solve


def heaviest_upper_set(X, masses):
    """Its mass, by scipy's maximum flow on every pair of rows."""
    n = len(X)
    capacities = np.zeros((n + 2, n + 2), np.int32)
    capacities[:n, :n] = 2**30 * (X[:, None] <= X).all(axis=2) * ~np.eye(n, dtype=bool)
    capacities[n, :n], capacities[:n, n + 1] = np.maximum(masses, 0), np.maximum(-masses, 0)
    return np.maximum(masses, 0).sum() - maximum_flow(csr_array(capacities), n, n + 1).flow_value


def assert_least_squares(X, y, w, fitted):
    """It is monotone, each level is its rows' mean, and no upper part of a level has a higher mean."""
    assert (fitted[:, None] <= fitted)[(X[:, None] <= X).all(axis=2)].all()
    for level in np.unique(fitted.round(9)):
        rows = fitted.round(9) == level
        assert_allclose(fitted[rows], np.average(y[rows], weights=w[rows]), atol=1e-12)
        assert heaviest_upper_set(X[rows], w[rows] * (y[rows] * w[rows].sum() - w[rows] @ y[rows])) == 0


@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**32),
    s=st.sampled_from([1, 2, 3, 4, 9, 70]),  # the last two leave Z-order too few bits to tell the rows apart
    n=st.sampled_from([31, 64, 65, 300]),
    distinct=st.sampled_from([2, 6, 1000]),
    share=st.sampled_from([0.03, 0.5, 0.97]),
    top=st.sampled_from([1, 4]),
)
def test_a_fit_is_optimal(seed, s, n, distinct, share, top):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, distinct, (n, s))
    if s > 4:  # or else no two rows would be in order
        X = X[:, :1] + X % 2 * (np.arange(s) < 4)
    y, w = rng.binomial(top, share, n), rng.integers(1, top + 1, n)
    ranks = rank_columns(1.0 * X)
    assert_least_squares(X, y, w, solve.isotonic_regression(ranks, 1.0 * y, 1.0 * w))
    is_high = y > top / 2
    wrong = w @ (solve.isotonic_classes(ranks, 1.0 * is_high, 1.0 * w) != is_high)
    assert wrong == w @ is_high - heaviest_upper_set(X, np.where(is_high, w, -w))


@pytest.mark.parametrize("share", [0.01, 0.5, 0.99])
def test_a_long_fit_is_the_mirror_of_its_mirror_image(share):
    """Sources and sinks change places, so the two fits share no flow. The tree of sinks has three levels."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(6000, 3)), 1.0 * (rng.random(6000) < share)
    fitted, mirrored = (solve.isotonic_regression(rank_columns(k * X), k * y, np.ones(6000)) for k in (1, -1))
    assert_allclose(fitted, -mirrored, atol=1e-12)


def test_a_cut_that_runs_out_of_arcs_starts_again_with_more(monkeypatch):
    rng = np.random.default_rng(0)
    problem = rank_columns(rng.normal(size=(400, 3))), rng.normal(size=400), np.ones(400)
    expected = solve.isotonic_regression(*problem)
    asked = []

    def with_few_arcs(n, s, arcs_per_point):
        asked.append(arcs_per_point)
        network = cut.allocate(n, s, arcs_per_point)
        return network._replace(arcs=network.arcs[: 10 * arcs_per_point])

    monkeypatch.setattr(solve, "allocate", with_few_arcs)
    assert_array_equal(solve.isotonic_regression(*problem), expected)
    assert len(asked) > 2
