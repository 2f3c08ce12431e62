"""Every exact back end against the brute force."""

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

import sparseiso as si
from sparseiso.core.ranks import rank_columns
from sparseiso.exact import cbc
from sparseiso.exact.problem import isotonic_loss
from sparseiso.exact.search import driver, rows

pytestmark = pytest.mark.filterwarnings("ignore::sparseiso.ComparabilityWarning")
needs_cbc = pytest.mark.skipif(not cbc.available(), reason="CBC has no build for this platform")


def expected_for(data, arguments, **extra):
    return oracle.ranked_supports(data, *(arguments[key] for key in ("s", "loss", "direction", "include")), **extra)


def assert_ranked(fit, expected):
    assert list(zip(fit.supports["terms"], fit.supports["directions"])) == [row[:2] for row in expected]
    assert_allclose(fit.supports["objective"], [row[2] for row in expected], atol=1e-9)
    assert (fit.status, fit.lower_bound) == ("optimal", fit.objective)


def exact_loss(X, y, w, kind):
    return isotonic_loss(rank_columns(X), y, w.astype(float), kind)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(300))
def test_search_ranks_supports_as_the_brute_force_does(seed):
    data, arguments = oracle.random_problem(seed)
    n_best = [1, 3, 10][seed % 3]
    fit = si.sparse_isoreg("y ~ .", data, weights="w", solver="search", n_best=n_best, **arguments)
    assert_ranked(fit, expected_for(data, arguments)[:n_best])
    X = data[fit.selected].to_numpy() * np.where(fit.directions == "increasing", 1, -1)
    assert_allclose(fit.fittedvalues, oracle.regression(X, data["y"].to_numpy(), data["w"].to_numpy()), atol=1e-10)


@pytest.mark.slow
@needs_cbc
@pytest.mark.parametrize("seed", range(300))
def test_cbc_reaches_the_brute_force_objective_with_and_without_presolve(seed):
    data, arguments = oracle.random_problem(seed)
    expected = expected_for(data, arguments)
    presolved = si.sparse_isoreg("y ~ .", data, weights="w", solver="cbc", **arguments)
    assert_ranked(presolved, expected[:10])
    whole = si.sparse_isoreg("y ~ .", data, weights="w", solver="cbc", presolve=False, **arguments)
    assert whole.objective == pytest.approx(expected[0][2], abs=1e-6)
    assert (presolved.solver, whole.solver, whole.status, len(whole.supports)) == ("cbc", "cbc", "optimal", 1)
    assert set(arguments["include"]) <= set(whole.selected)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_every_path_of_the_search_matches_enumeration(seed, monkeypatch):
    """Tables long and wide enough for the sieve, with the thresholds lowered so that each path is taken."""
    wide = seed % 2
    data, arguments = oracle.random_problem(
        seed, (8, 40) if wide else (60, 400), (30, 140 if seed < 6 else 75) if wide else (6, 10), (2, 3, 5, 50, 1000)
    )
    if wide:
        arguments |= {"s": min(arguments["s"], 2), "include": arguments["include"][:1]}
        arguments["direction"] = dict.fromkeys(arguments["direction"], "auto") | {"g0": "both", "g1": "decreasing"}
    expected = expected_for(data, arguments, loss=exact_loss)
    for n_best, n_jobs, settings in [
        (1, 1, []),
        (7, 2 + seed % 3, [(driver, "PARALLEL_WORK", 0), (driver, "LOCAL_SEARCH_WORK", 0)]),
        (2, 1 + seed % 2, [(rows, "MAX_BLOCK_ROWS", 64), (rows, "HELD_BYTES", 0)]),
    ]:
        for setting in settings:
            monkeypatch.setattr(*setting)
        fit = si.sparse_isoreg("y ~ .", data, weights="w", solver="search", n_best=n_best, n_jobs=n_jobs, **arguments)
        assert_ranked(fit, expected[:n_best])


@pytest.mark.parametrize("s", [1, 2, 3, 5])
def test_misclassification_is_a_maximum_matching(s):
    rng = np.random.default_rng(s)
    X, y = rng.integers(0, 30, (500, s)).astype(float), rng.integers(0, 2, 500).astype(float)
    violations = csr_array((X[y == 1][:, None] <= X[y == 0]).all(axis=2))
    assert exact_loss(X, y, np.ones(500), "misclassification") == (maximum_bipartite_matching(violations) >= 0).sum()


@pytest.mark.parametrize(
    ("name", "formula", "ssr"),
    [
        ("iso_hitters", "Hits + RBI", 137.686210281),
        ("iso_auto", "decreasing(weight) + decreasing(horsepower) + year", 1152.639722250),
        ("iso_weighted_ties", "x1 + decreasing(x2) + x3", 1319.464935788),
        ("iso_grid", "x1 + x2", 40.762150737),
    ],
)
def test_fits_match_r(reference, name, formula, ssr):
    data = reference(name)
    fit = si.sparse_isoreg(f"y ~ {formula}", data, formula.count("+") + 1, weights="w", direction="increasing")
    assert_allclose(fit.fittedvalues, data["fit_quadprog"], rtol=0, atol=1e-8)
    assert_allclose([fit.ssr, fit.objective], ssr, rtol=0, atol=1e-8)


@pytest.mark.parametrize("s", [1, 2])
def test_every_signed_support_of_auto_matches_r(reference, auto, s):
    fit = si.sparse_isoreg("mpg ~ . - origin", auto, s, direction="both", n_best=100)
    signs = {"increasing": "+", "decreasing": "-"}
    ours = {
        frozenset(signs[way] + name for name, way in zip(row.terms, row.directions)): row.objective
        for row in fit.supports.itertuples()
    }
    theirs = {frozenset(row.support.split()): row.sse for row in reference("subsets_auto").itertuples() if row.s == s}
    assert ours == pytest.approx(theirs, rel=0, abs=1e-8)


@needs_cbc
def test_a_disagreement_with_cbc_is_an_error(auto, monkeypatch):
    monkeypatch.setattr(cbc, "solve", lambda problem, kept, known, deadline: cbc.CbcResult(known[0], 0.0, 0.0, True))
    with pytest.raises(si.SolverError, match="must agree"):
        si.sparse_isoreg("mpg ~ .", auto[:30], 1, solver="cbc")


def test_without_cbc_auto_uses_the_search_and_cbc_is_refused(auto, monkeypatch):
    monkeypatch.setattr(cbc, "available", lambda: False)
    assert si.sparse_isoreg("mpg ~ .", auto[:30], 1).solver == "search"
    with pytest.raises(si.InputError, match="solver='search'"):
        si.sparse_isoreg("mpg ~ .", auto[:30], 1, solver="cbc")


@pytest.mark.parametrize(
    "arguments", [{"s": 7}, pytest.param({"s": 3, "presolve": False, "screen": 30}, marks=needs_cbc)]
)
def test_a_time_limit_gives_the_best_so_far_and_says_so(alzheimer, arguments, ticking_clock):
    with pytest.warns(si.TimeLimitWarning, match="screen="):
        fit = si.sparse_isoreg("I(tau) ~ .", alzheimer[:150], time_limit=0.3, **arguments)
    assert fit.status == "time_limit"
    assert 0 <= fit.lower_bound <= fit.objective == pytest.approx(fit.ssr)
    assert "Not proved optimal" in fit.summary().as_text()
