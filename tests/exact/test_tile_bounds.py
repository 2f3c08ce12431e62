"""The bounds on 64 supports at once, and the lower bound of a stopped search, against enumeration."""

import warnings
from functools import partial
from itertools import combinations

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sparseiso as si
from sparseiso.api.arguments import Arguments
from sparseiso.api.options import resolve
from sparseiso.core.parallel import Deadline, in_turn
from sparseiso.core.ranks import rank_columns
from sparseiso.design.design import build_design
from sparseiso.exact.estimator import screen
from sparseiso.exact.problem import Problem, isotonic_loss, pose
from sparseiso.exact.search import driver, rows
from sparseiso.exact.search.certificate import certify
from sparseiso.exact.search.leaders import Leaders, entry
from sparseiso.exact.search.shard import SearchSpace, split

pytestmark = pytest.mark.filterwarnings("ignore::sparseiso.ComparabilityWarning", "ignore::sparseiso.DirectionWarning")


def exact_loss(X, y, w, kind):
    return isotonic_loss(rank_columns(X), y, w.astype(float), kind)


def weak_signal(seed, n, d, levels=None, weighted=False):
    """Most supports come close to the best, so that a bound which is a little too high would show."""
    rng = np.random.default_rng(seed)
    X = rng.integers(0, levels, (n, d)) if levels else rng.normal(size=(n, d)).round(rng.choice([1, 6]))
    y = rng.choice([0, 0.3]) * X[:, -1] + rng.standard_t(rng.choice([3, 50]), n)
    y = (y > np.median(y)) * 1.0 if seed % 5 == 4 else y
    return pd.DataFrame(X).add_prefix("g").assign(y=y, w=rng.integers(1, 9, n) if weighted else 1)


def assert_matches_enumeration(data, s, seed):
    names = list(data.columns[:-2])
    direction = dict.fromkeys(names, "auto") | {"g0": "both", "g1": "decreasing"}
    include = ["g2"] if seed % 4 == 3 else []
    expected = oracle.ranked_supports(data, s, "squared", direction, include, loss=exact_loss)
    for n_best, n_jobs in [(1, 1), (5, 2 + seed % 2)]:
        call = {"loss": "squared", "direction": direction, "include": include, "n_best": n_best, "n_jobs": n_jobs}
        fit = si.sparse_isoreg("y ~ .", data, s, weights="w", solver="search", **call)
        assert list(zip(fit.supports["terms"], fit.supports["directions"])) == [row[:2] for row in expected[:n_best]]
        assert_allclose(fit.supports["objective"], [row[2] for row in expected[:n_best]], rtol=1e-9)


@pytest.mark.long
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("levels", [None, 4])
@pytest.mark.parametrize(
    ("seed", "n", "d", "s"),
    [(0, 60, 67, 2), (1, 150, 10, 3), (3, 300, 12, 3), (4, 120, 14, 2), (5, rows.LONG + 70, 6, 3), (7, 1500, 8, 2)],
)
def test_the_search_matches_enumeration_where_the_best_explains_little(seed, n, d, s, levels, weighted, monkeypatch):
    monkeypatch.setattr(driver, "PARALLEL_WORK", 0)
    assert_matches_enumeration(weak_signal(seed, n, d, levels, weighted), s, seed)


@pytest.mark.slow
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("levels", [None, 4])
def test_few_supports_of_pure_noise_need_an_exact_fit(levels, weighted, monkeypatch):
    """The table is long, so the bound on tiles is the only one that runs."""
    fitted = []
    evaluate = Problem.evaluate
    monkeypatch.setattr(Problem, "evaluate", lambda *arguments: fitted.append(1) or evaluate(*arguments))
    data = weak_signal(2, rows.LONG + 1, 40, levels, weighted)
    assert si.sparse_isoreg("y ~ .", data, 2, weights="w", n_best=1, solver="search").status == "optimal"
    assert len(fitted) < 780 / 4


@pytest.mark.slow
@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("loss", ["squared", "misclassification"])
def test_a_stopped_search_gives_a_true_bound_and_the_gap(loss, n_jobs, ticking_clock):
    data = weak_signal(4, 300, 110).drop(columns="w")
    call = {"loss": loss, "n_best": 1, "n_jobs": n_jobs, "solver": "search", "progress": False}
    optimum = si.sparse_isoreg("y ~ .", data, 3, time_limit=None, **call).objective
    n_stopped = 0
    for time_limit in (0.005, 0.01, 0.02, 0.04, 0.08):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", si.TimeLimitWarning)
            fit = si.sparse_isoreg("y ~ .", data, 3, time_limit=time_limit, **call)
        assert fit.lower_bound <= optimum <= fit.objective
        if fit.status == "time_limit":
            assert "a gap of" in fit.summary().as_text()
            n_stopped += 1
    assert n_stopped


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("loss", ["squared", "misclassification"])
def test_the_certificate_finds_whatever_lies_below_its_bound(loss, seed):
    """It starts from a poor leader, so its trial cutoffs pass the optimum."""
    data = weak_signal(seed, 150, 12)
    data["y"] = (data["g3"] + data["g4"] + seed / 10 * data["y"] > 0) * 1.0
    design = build_design("y ~ . - w", data, None)
    candidates = screen(resolve(design, Arguments(2)), design.sample)
    problem = pose(candidates, design.sample.y, design.sample.w, loss, 2)
    losses = {pair: problem.evaluate(pair) for pair in combinations(range(12), 2)}
    worst = max(losses, key=losses.get)
    leaders = Leaders(1)
    leaders.offer([entry(problem, worst, losses[worst])])
    deadline = Deadline(1000)
    one_round = partial(driver._round, in_turn, SearchSpace(problem), deadline)
    proved = certify(problem, split(problem, 2), leaders, one_round, deadline)
    assert proved > 0
    assert min(proved, leaders.entries[0].relative) <= problem.relative(min(losses.values()))
    assert leaders.entries[0].loss == pytest.approx(min(losses.values()))


@pytest.mark.parametrize("light", [1e-90, 1e-160, 1e-312])
@pytest.mark.parametrize("levels", [None, 4])
def test_weights_too_far_apart_to_multiply_lose_no_support(levels, light):
    data = weak_signal(1, 60, 6, levels)
    data["w"] = np.where(data.index < 40, 1.0, light)
    if light > 1e-200:  # the heavy rows share a response, so the whole loss is the light rows'
        data.loc[:39, "y"] = 0.7
    call = {"weights": "w", "direction": "increasing", "solver": "search"}
    every = si.sparse_isoreg("y ~ .", data, 2, n_best=15, **call).supports
    assert len(every) == 15
    assert si.sparse_isoreg("y ~ .", data, 2, n_best=1, **call).supports["terms"][0] == every["terms"][0]
