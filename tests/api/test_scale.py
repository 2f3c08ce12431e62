"""Control of long searches, long tables, limits, and other machines."""

import _thread
import os
import threading
import tracemalloc

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.optimize import isotonic_regression

import sparseiso as si
from sparseiso.core import limits
from sparseiso.core.ranks import rank_columns
from sparseiso.exact.isotonic import solve
from sparseiso.exact.search import driver

pytestmark = pytest.mark.filterwarnings("ignore::sparseiso.ComparabilityWarning")


def noise(n, d):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.random((n, d))).add_prefix("g").assign(y=rng.integers(0, 2, n))


def test_the_tie_rule_settles_a_sea_of_perfect_supports():
    data = pd.DataFrame(np.tile(np.arange(8), (3000, 1)).T, columns=[f"g{k:04}" for k in range(3000)][::-1])
    fit = si.sparse_isoreg("y ~ .", data.assign(y=np.arange(8) > 3), 4, direction="both", solver="search", n_best=3)
    assert fit.status == "optimal"
    assert [terms[0] for terms in fit.supports["terms"]] == ["g0003", "g0004", "g0005"]


@pytest.mark.long
def test_a_stopped_search_has_found_a_support_that_correlation_hides(ticking_clock):
    data = noise(400, 1500)
    hidden = ["g11", "g500", "g900", "g1200", "g1400"]
    data["y"] = data[hidden].sum(axis=1) > 2.5
    data.iloc[:, 20:26] = data[["g11"]].to_numpy() + data[["g500"]].to_numpy() / 2 + data.iloc[:, 20:26].to_numpy()
    with pytest.warns(si.TimeLimitWarning, match="ruled out"):
        stopped = si.sparse_isoreg("y ~ .", data, 5, time_limit=2, progress=False, n_jobs=1)
    assert stopped.objective <= 2 < si.sparse_isoreg("y ~ .", data, 5, screen=5, solver="search").objective


@pytest.mark.slow
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_ends_an_endless_search(n_jobs):
    data = noise(300, 400)
    si.sparse_isoreg("y ~ .", data, 1, solver="search")
    threading.Timer(0.7, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        si.sparse_isoreg("y ~ .", data, 5, time_limit=None, n_jobs=n_jobs)


@pytest.mark.slow
def test_the_bar_shows_the_share_ruled_out(capsys):
    si.sparse_isoreg("y ~ .", noise(50, 20), 2, progress=True)
    assert "supports ruled out" in capsys.readouterr().err


@pytest.mark.slow
def test_a_long_table_needs_no_square_matrix():
    data = si.datasets.load("diamonds")
    tracemalloc.start()
    fit = si.sparse_isoreg("price ~ carat + color + clarity + cut", data, 3, direction="increasing", n_best=1, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (fit.selected, fit.status) == (["carat", "color", "clarity"], "optimal")
    assert peak < len(data) ** 2 / 8  # one bit for each pair of rows
    assert (fit.predict(data) == fit.fittedvalues).all()


def test_a_long_chain_matches_pooling_adjacent_violators():
    rng = np.random.default_rng(0)
    for y in (rng.normal(size=40_000) + np.linspace(0, 1, 40_000), np.sin(np.arange(3000.0))):
        w = rng.uniform(0.1, 5, len(y))
        ranks = np.tile(np.arange(len(y)), (2, 1))
        assert_allclose(solve.isotonic_regression(ranks, y, w), isotonic_regression(y, weights=w).x, atol=1e-9)


def test_a_zigzag_order_with_long_augmenting_paths():
    # Each high row is below its two neighbours only, and mass must pass all the way along.
    k = np.arange(400)
    X = np.column_stack([k // 2 + k % 2, -(k // 2)]).astype(float)
    for flip in (slice(None), slice(None, None, -1)):
        y = np.where(k % 2, 0.0, 1.0)
        assert solve.isotonic_classes(rank_columns(X[:, flip]), y, np.ones(400)) @ (1 - 2 * y) == 0
        assert_allclose(solve.isotonic_regression(rank_columns(X[:, flip]), y, np.ones(400)), 0.5)


def test_tables_past_the_limits_are_refused_before_they_are_copied():
    def table(n, d):
        return pd.DataFrame(np.broadcast_to(np.int8(1), (n, d + 1)), copy=False).rename(columns={0: "y"})

    for data, message in [
        (table(limits.MAX_ROWS + 1, 2), "1,000,001 rows"),
        (table(100_000, 6000), "6,000 predictors"),
    ]:
        with pytest.raises(si.InputError, match=message):
            si.sparse_isoreg("y ~ .", data, 2)
    with pytest.raises(si.InputError, match="s=51 is above the limit"):
        si.sparse_isoreg("y ~ .", noise(10, 60), 51)
    with pytest.raises(si.InputError, match="solver='search'"):
        si.sparse_isoreg("y ~ .", noise(5000, 60), 2, presolve=False)


@pytest.mark.long
def test_a_dask_cluster_gives_the_same_answer_even_if_a_worker_dies(monkeypatch, tmp_path):
    distributed = pytest.importorskip("distributed")
    data = noise(150, 60)

    def answers():
        fit = si.sparse_isoreg("y ~ .", data, 3, solver="search")
        return fit.supports, si.sparse_isoreg("y ~ .", data, 2, screen=5).stability(6).supports

    expected, advance, marker = answers(), driver.advance, tmp_path / "died"

    def advance_or_die(space, shard, seconds, **rest):
        if shard.pending and not marker.exists():  # part of this shard is done
            distributed.get_worker()  # raises anywhere but on a worker
            marker.touch()
            os._exit(1)
        # Rounds are single steps until then, so that no machine is fast enough to finish in the first.
        return advance(space, shard, seconds=seconds if marker.exists() else 0, **rest)

    monkeypatch.setattr(driver, "advance", advance_or_die)
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(
            **settings, scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False}
        ) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        found = answers()
    assert marker.exists()
    for ours, theirs in zip(found, expected):
        assert_frame_equal(ours, theirs)
