import literal
import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sparseiso as si

pytestmark = pytest.mark.filterwarnings("ignore::sparseiso.SparseIsoWarning")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(60))
def test_lpsr_reaches_the_literal_optimum(seed):
    data, arguments = oracle.random_problem(seed, rows=(8, 30), columns=(3, 9))
    fit = si.sparse_isoreg("y ~ .", data, method="lpsr", weights="w", **arguments | {"direction": "decreasing"})
    names, y, w = list(fit.scores.index), data["y"].to_numpy(), data["w"].to_numpy()
    X = -data[names].to_numpy()
    optimum, _ = literal.programme(X, y, arguments["s"], w, ones=[names.index(name) for name in arguments["include"]])
    assert fit.lp_objective == pytest.approx(optimum, abs=1e-6)
    q, counted = X[:, None] > X, (y[:, None] > y) & (X[:, None] > X).any(axis=2)
    assert w @ (counted * (1 - q @ fit.scores.to_numpy()).clip(0)) @ w == pytest.approx(optimum, abs=1e-3)
    assert fit.scores.sum() == pytest.approx(arguments["s"])
    assert fit.scores[fit.selected].min() >= fit.scores.drop(fit.selected).to_numpy().max(initial=0)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_each_round_of_slpsr_reaches_the_literal_optimum(seed):
    data = si.datasets.simulate(18, 5, random_state=seed).data
    X, y, w = data.to_numpy()[:, 1:], data["y"].to_numpy(), np.random.default_rng(seed).integers(1, 4, 18)
    both = seed % 2
    signed, taken = np.hstack([X, -X]) if both else X, []
    for s in (1, 2, 3):
        fit = si.sparse_isoreg("y ~ .", data, s, method="slpsr", weights=w, direction="both" if both else "increasing")
        (new,) = {int(name[1:]) - 1 + 5 * (way == "decreasing") for name, way in fit.directions.items()} - set(taken)
        zeros = [*taken, *((k + 5) % 10 for k in taken)]
        optimum, _ = literal.programme(signed, y, 1, w, zeros=zeros)
        assert literal.programme(signed, y, 1, w, ones=[new])[0] == pytest.approx(optimum)
        taken.append(new)


@pytest.mark.parametrize("method", ["slpsr", "slpsr-batch"])
def test_slpsr_finds_a_boolean_predictor(method):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame(rng.random((100, 10))).add_prefix("g").assign(flag=rng.random(100) < 0.5)
        data["y"] = data["flag"] + rng.normal(0, 0.05, 100)
        assert si.sparse_isoreg("y ~ .", data, 1, method=method).selected == ["flag"]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["lpsr", "slpsr"])
@pytest.mark.parametrize("seed", range(25))
def test_order_and_repeated_rows_do_not_change_the_selection(method, seed):
    data, arguments = oracle.random_problem(seed, rows=(10, 40), columns=(4, 12))
    arguments |= {"method": method, "direction": "auto"}
    changed = data.loc[data.index.repeat(data["w"])].sample(frac=1, random_state=0).iloc[:, ::-1]
    first = si.sparse_isoreg("y ~ .", data, freq_weights="w", **arguments)
    second = si.sparse_isoreg("y ~ . - w", changed, **arguments)
    assert_allclose(first.scores, second.scores[first.scores.index], atol=1e-6)
    assert first.directions.to_dict() == second.directions.to_dict()


@pytest.mark.parametrize("method", ["lpsr", "slpsr", "slpsr-batch"])
@pytest.mark.parametrize("loss", ["squared", "misclassification"])
def test_the_second_stage_is_the_exact_fit(wdbc, method, loss):
    data = wdbc[::3]
    fit = si.sparse_isoreg("malignant ~ .", data, 3, method=method, loss=loss, screen=8, include="mean_texture")
    exact = si.sparse_isoreg("malignant ~ " + " + ".join(fit.selected), data, 3, loss=loss, solver="search")
    assert (fit.objective, fit.status, fit.solver, len(fit.scores)) == (
        pytest.approx(exact.objective),
        "heuristic",
        "linprog",
        8,
    )
    assert np.isnan(fit.lower_bound) and "mean_texture" in fit.selected
    assert_allclose(fit.fittedvalues, exact.fittedvalues)
    assert "Not proved optimal" in fit.summary().as_text()


def test_batches_are_dealt_at_random_so_sorted_rows_do_no_harm():
    truth = si.datasets.simulate(3000, 8, model="input", noise_variance=0.001, n_anchors=1, random_state=3)
    assert si.sparse_isoreg("y ~ .", truth.data.sort_values("y"), 3, method="slpsr-batch").selected == truth.support


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": [1, 2, 3, 4], "b": [2, 1, 4, 3]}, "objective is 0"),
        ({"a": [1, 3, 2, 4], "b": [2, 1, 3, 4], "c": [0, 0, 1, 1]}, "heavily tied 'c'"),
    ],
)
def test_lpsr_warns_when_it_says_little(columns, message):
    with pytest.warns(si.DegeneracyWarning, match=message):
        fit = si.sparse_isoreg("y ~ .", pd.DataFrame(columns).assign(y=[1, 2, 3, 4]), 1, method="lpsr")
    assert message in " ".join(fit.summary().notes)


def test_lpsr_warns_of_a_plateau():
    with pytest.warns(si.DegeneracyWarning, match="scores tie at the cut"):
        fit = si.sparse_isoreg("y ~ .", si.datasets.simulate(100, 5).data, 3, method="lpsr", direction="increasing")
    assert (fit.scores == 0.5).sum() == 4


def test_lpsr_stops_at_the_time_limit():
    with pytest.warns(si.TimeLimitWarning):
        fit = si.sparse_isoreg("y ~ .", si.datasets.simulate(300, 20).data, 3, method="lpsr", time_limit=1e-3)
    assert fit.status == "time_limit"


@pytest.mark.parametrize(
    ("n", "arguments", "message"),
    [
        (20, {"method": "lpsr", "direction": "both"}, "cannot take direction='both'"),
        (5, {"method": "slpsr-batch"}, "2 rows for each"),
        (20_000, {"method": "lpsr"}, "limits.*method='slpsr'"),
    ],
)
def test_refusals(n, arguments, message):
    with pytest.raises(si.InputError, match=message):
        si.sparse_isoreg("y ~ .", si.datasets.simulate(n, 5).data, 3, **arguments)
