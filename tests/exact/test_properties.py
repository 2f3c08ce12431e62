from itertools import pairwise

import numpy as np
import oracle
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.isotonic import IsotonicRegression

import sparseiso as si

pytestmark = pytest.mark.filterwarnings("ignore::sparseiso.SparseIsoWarning")
seeds = st.integers(0, 2**32)


def problem(seed):
    data, arguments = oracle.random_problem(seed, rows=(5, 120))
    return data, arguments | {"solver": "search"}


def ranking(fit):
    return [sorted(zip(row.terms, row.directions)) for row in fit.supports.itertuples()]


def new_points(data, seed, n=150):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({name: rng.uniform(x.min() - 1, x.max() + 1, n).round(seed % 2) for name, x in data.items()})


@pytest.mark.slow
@given(seeds)
def test_rules_are_monotone_exact_at_training_rows_and_ordered(seed):
    data, arguments = problem(seed)
    fit = si.sparse_isoreg("y ~ .", data, weights="w", **arguments)
    new = new_points(data, seed)
    signed = new[fit.selected].to_numpy() * np.where(fit.directions == "increasing", 1, -1)
    below = (signed[:, None] <= signed).all(axis=2)
    values = {rule: fit.predict(new, rule).to_numpy() for rule in ("min", "blend", "max")}
    for rule, value in values.items():
        assert (value[:, None] <= value + 1e-12)[below].all()
        assert (fit.predict(data, rule) == fit.fittedvalues).all()
    assert (values["min"] <= values["blend"]).all() and (values["blend"] <= values["max"]).all()


@pytest.mark.slow
@given(seeds)
def test_rules_follow_their_definitions(seed):
    data, arguments = problem(seed)
    fit = si.sparse_isoreg("y ~ .", data, **arguments)
    signs = np.where(fit.directions == "increasing", 1, -1)
    new = new_points(data, seed, 20)
    X, Z, F = data[fit.selected].to_numpy() * signs, new[fit.selected].to_numpy() * signs, fit.fittedvalues.to_numpy()
    assert_allclose(fit.predict(new, "min"), [F[(z >= X).all(axis=1)].max(initial=F.min()) for z in Z])
    assert_allclose(fit.predict(new, "max"), [F[(z <= X).all(axis=1)].min(initial=F.max()) for z in Z])
    R = (pd.DataFrame(X).rank().to_numpy() - 0.5) / len(X)
    shares = np.column_stack([np.interp(z, np.unique(x), np.unique(r)) for z, x, r in zip(Z.T, X.T, R.T)])
    levels, expected = np.unique(F), np.full(len(Z), F.min())
    for a, b in pairwise(levels):
        for k, x in enumerate(shares):
            p, q = (R[b <= F] - x).max(axis=1).min(), (x - R[a >= F]).max(axis=1).min()
            expected[k] += (b - a) * (1 if p <= 0 else 0 if q <= 0 else q / (p + q))
    assert_allclose(fit.predict(new), expected, atol=1e-9)


@pytest.mark.slow
@given(seeds)
def test_whole_number_weights_equal_repeated_rows(seed):
    data, arguments = problem(seed)
    weighted = si.sparse_isoreg("y ~ .", data, weights="w", **arguments)
    repeated = si.sparse_isoreg("y ~ . - w", data.loc[data.index.repeat(data["w"])], **arguments)
    assert ranking(weighted) == ranking(repeated)
    assert_allclose([weighted.objective, weighted.rsquared], [repeated.objective, repeated.rsquared], atol=1e-9)
    new = new_points(data, seed)
    assert_allclose(weighted.predict(new), repeated.predict(new), atol=1e-9)
    assert_allclose(weighted.tidy().iloc[:, 1:], repeated.tidy().iloc[:, 1:], atol=1e-9)


@pytest.mark.slow
@given(seeds, st.sampled_from([1e-9, 3.7, 1e12]))
def test_order_units_and_increasing_transforms_do_not_change_the_selection(seed, unit):
    data, arguments = problem(seed)
    changed = data.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2)
    changed = changed.assign(y=unit * (changed["y"] + 5), g0=np.exp(changed["g0"]), w=changed["w"] / 3)
    first, second = (si.sparse_isoreg("y ~ .", table, weights="w", **arguments) for table in (data, changed))
    assert ranking(first) == ranking(second)


@pytest.mark.slow
@given(seeds)
def test_one_predictor_matches_scikit_learn(seed):
    data, _ = problem(seed)
    fit = si.sparse_isoreg("y ~ g0", data, 1, weights="w", direction="increasing", solver="search")
    theirs = IsotonicRegression(out_of_bounds="clip").fit(data["g0"] * 1.0, data["y"], data["w"])
    new = new_points(data, seed)
    assert_allclose(fit.predict(new), theirs.predict(new["g0"]), atol=1e-10)
