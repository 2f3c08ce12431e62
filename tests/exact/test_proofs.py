"""No status, bound or note says more than was proved."""

import pickle
import time

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sparseiso as si
from sparseiso.core.arrays import standardised
from sparseiso.core.parallel import Deadline
from sparseiso.core.ranks import rank_columns
from sparseiso.exact import cbc
from sparseiso.exact.problem import isotonic_loss

pytestmark = pytest.mark.filterwarnings("ignore::sparseiso.SparseIsoWarning")
needs_cbc = pytest.mark.skipif(not cbc.available(), reason="CBC has no build for this platform")
ROUTES = [{"solver": "search"}, {}]
ROUTES += [{"solver": "cbc"}, {"solver": "cbc", "presolve": False}] if cbc.available() else []


def notes(fit):
    return " ".join(fit.summary().notes)


def assert_truthful(fit, data, loss, least, evaluate=oracle.rational_loss):
    X = data[fit.selected].to_numpy(float) * np.where(fit.directions == "increasing", 1, -1)
    own = float(evaluate(X, data["y"].to_numpy(), data["w"].to_numpy(), loss))
    assert fit.objective == pytest.approx(own, rel=1e-8, abs=0)
    assert fit.lower_bound <= float(least) * (1 + 1e-8)
    assert fit.status == "time_limit" or own <= float(least) * (1 + 1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(120))
def test_every_route_is_truthful_on_hard_inputs(seed, ticking_clock):
    data, arguments = oracle.hard_problem(seed)
    if data["y"].nunique() == 2:  # a pair of values is fitted as 0 and 1
        data["y"] = (data["y"] == data["y"].max()) * 1.0
    least = oracle.optimum(data, **arguments)
    for route in ROUTES:
        for limit in (None, 0.001 * (1 + seed % 40)):
            fit = si.sparse_isoreg("y ~ .", data, weights="w", time_limit=limit, n_best=1, **arguments, **route)
            assert limit or fit.status == "optimal"
            assert_truthful(fit, data, arguments["loss"], least)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_the_bounds_discard_no_optimum_of_a_longer_hard_table(seed):
    def exact(X, y, w, loss):
        scaled, unit = standardised(y) if loss == "squared" else (y, 1)
        return isotonic_loss(rank_columns(X), scaled, w, loss) * unit**2

    data, arguments = oracle.hard_problem(seed, rows=(20, 150), columns=(5, 10))
    fit = si.sparse_isoreg("y ~ .", data, weights="w", solver="search", n_best=1, **arguments)
    assert fit.status == "optimal"
    assert_truthful(fit, data, arguments["loss"], oracle.optimum(data, **arguments, evaluate=exact), exact)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("side", [1, -1])
def test_an_outlier_that_both_supports_fit_does_not_make_them_tie(route, side):
    data = pd.DataFrame({"a": [1, 1, 1, 1, 2, 9], "b": [1, 2, 4, 3, 5, 9], "y": [0, 0, 0, 1, 2, 1e7]})
    fit = si.sparse_isoreg("y ~ a + b", side * data, 1, **route)
    assert (fit.selected, fit.objective, fit.status) == (["b"], 0.5, "optimal")
    assert "tie" not in notes(fit).replace("ties", "")


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("heavy", [1e6, 1e12, 1e30])
def test_one_heavy_row(route, heavy):
    data = pd.DataFrame({"x": range(6), "y": [0, 1, 0, 1, 1, 1]})
    fit = si.sparse_isoreg("y ~ x", data, 1, weights=[heavy, 1, 2, 1, 1, heavy], **route)
    assert (fit.objective, fit.status) == (1, "optimal")
    assert_allclose(fit.fittedvalues, [0, 1 / 3, 1 / 3, 1, 1, 1])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10))
def test_an_offset_only_shifts_the_fit(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.random((60, 2)), columns=["a", "b"]).assign(w=10 ** rng.uniform(-6, 6, 60))
    data["y"] = (data["a"] + data["b"] + rng.normal(size=60) + 1e9) - 1e9
    plain, shifted = (si.sparse_isoreg(f"{y} ~ a + b", data, 2, weights="w") for y in ("y", "I(y + 1e9)"))
    assert_allclose(shifted.fittedvalues - 1e9, plain.fittedvalues, rtol=0, atol=1e-6)
    assert shifted.objective == pytest.approx(plain.objective, rel=1e-10)


@pytest.mark.parametrize("unit", [1e-170, 1e150])
def test_extreme_units_keep_the_fit_and_its_r_squared(auto, unit):
    plain = si.sparse_isoreg("mpg ~ .", auto[:60], 2)
    scaled = si.sparse_isoreg("mpg ~ .", auto[:60].assign(mpg=auto["mpg"] * unit), 2)
    assert (scaled.selected, scaled.rsquared) == (plain.selected, pytest.approx(plain.rsquared))
    assert f"{plain.rsquared:.3f}" in scaled.summary().as_text()


@needs_cbc
def test_a_library_that_does_not_load_leaves_the_search(auto, monkeypatch):
    def broken(**settings):
        raise NameError("name 'cbclib' is not defined")

    monkeypatch.setattr("mip.Model", broken)
    fit = si.sparse_isoreg("mpg ~ .", auto[:30], 1)
    assert (fit.solver, fit.status) == ("search", "optimal")
    assert "its library could not be loaded" in notes(fit)
    with pytest.raises(si.InputError, match="solver='search'"):
        si.sparse_isoreg("mpg ~ .", auto[:30], 1, solver="cbc")


@needs_cbc
@pytest.mark.parametrize("failure", [si.SolverError("it ended with status ERROR"), RuntimeError("odd"), None])
def test_trouble_in_cbc_never_costs_the_answer(auto, monkeypatch, failure):
    def solve(problem, kept, known, deadline):
        if failure:
            raise failure
        return cbc.Answer(known[0], 0.0, 0.0, True)

    expected = si.sparse_isoreg("mpg ~ .", auto[:30], 1)
    monkeypatch.setattr(cbc, "solve", solve)
    fit = si.sparse_isoreg("mpg ~ .", auto[:30], 1)
    assert (expected.solver, fit.solver, fit.status, fit.objective) == ("cbc", "search", "optimal", expected.objective)
    assert "CBC was tried, but it" in notes(fit)


@pytest.mark.slow
@needs_cbc
def test_the_bound_of_a_stopped_cbc_is_true():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.random((120, 15))).add_prefix("g")
    data["y"] = data[["g1", "g5", "g9"]].sum(axis=1) + rng.normal(0, 0.3, 120) > 1.5
    stopped = si.sparse_isoreg("y ~ .", data, 3, solver="cbc", presolve=False, time_limit=0.5)
    assert stopped.lower_bound <= si.sparse_isoreg("y ~ .", data, 3, solver="search").objective <= stopped.objective


def test_time_in_a_queue_counts_toward_the_limit(monkeypatch):
    sent = pickle.dumps(Deadline(50))
    later = time.time() + 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert pickle.loads(sent).passed


def test_a_stand_in_score_is_labelled_as_one(auto):
    data = auto[::5].assign(died=lambda rows: rows["year"] > 72, flat=1)
    fit = si.sparse_isoreg("Surv(mpg, died) ~ weight + horsepower", data, 1, precondition=True)
    for text in (fit.summary().as_text(), si.summary_col([fit]).as_text(), repr(fit)):
        assert "optimal for a stand-in score" in text and "R-squared" not in text
    assert "rank corr. (score)" in fit.summary().as_text()
    assert "stand-in" in fit.plot(kind="residuals").get_ylabel()
    flat = si.sparse_isoreg("Surv(mpg, died) ~ flat", data, 1, precondition=True)
    assert np.isnan(flat.rsquared) and "0.500" in flat.summary().as_text()
