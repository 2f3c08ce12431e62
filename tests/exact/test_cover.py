"""The bound on 256 supports at once, for two classes: it drops many supports, and none that is within the cutoff."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import sparseiso as si
from sparseiso.core.ranks import rank_columns, rank_correlations
from sparseiso.exact.problem import Candidates, pose
from sparseiso.exact.search import driver, rows
from sparseiso.exact.search.bounds import COVER, SIEVE
from sparseiso.exact.search.leaders import Leaders
from sparseiso.exact.search.shard import SearchSpace, split
from sparseiso.exact.search.tree import Tree
from sparseiso.exact.search.walk import walk

pytestmark = pytest.mark.filterwarnings("ignore::sparseiso.SparseIsoWarning")
LOSSES = ["squared", "misclassification"]


def two_classes(seed, n, d, share=0.5):
    """Columns of all strengths, so that losses are spread widely. Some have ties."""
    rng = np.random.default_rng(seed)
    y = 1.0 * (rng.random(n) < share)
    X = rng.normal(size=(n, d)) + 1.5 * rng.random(d) ** 3 * y[:, None]
    return np.where(np.arange(d) % 3 == 0, X.round(1), X), y


def posed(X, y, loss, s):
    ranks, w, columns = rank_columns(X), np.ones(len(y)), np.arange(X.shape[1])
    signs = np.ones(len(columns), int)
    return pose(Candidates(ranks, columns, rank_correlations(ranks, y, w), signs, columns < 0, columns), y, w, loss, s)


def survivors(problem, ceiling):
    """Of a walk with the sieve switched off; and the share of tiles that the cover cleared last."""
    search_space = SearchSpace(problem)
    shard, space = split(problem, 1)[0], search_space.workspace(problem.s)
    space.tiles.tallies[SIEVE] = (1.0, 0.0, -(10**9))
    tree, cutoff = Tree(search_space.candidates, shard.levels), Leaders(1, ceiling).cutoff()
    found = set()
    while not shard.walked:
        n_found, shard.walked = walk(*search_space.tables(), tree, cutoff, shard.path, space)
        found |= set(map(tuple, space.survivors[:n_found].tolist()))
    return found, space.tiles.tallies[COVER]["cleared"] / space.tiles.tallies[COVER]["given"]


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("n", "d", "s", "share"), [(128, 50, 2, 0.5), (319, 16, 3, 0.7), (257, 16, 3, 0.3)])
def test_every_support_within_the_cutoff_survives(loss, n, d, s, share):
    """Each cutoff is just above a loss. Under misclassification the bound often equals that loss."""
    problem = posed(*two_classes(n, n, d, share), loss, s)
    losses = {choice: problem.evaluate(choice) / problem.scale for choice in combinations(range(d), s)}
    for ceiling in np.quantile(list(losses.values()), [0.9, 0.3, 0.05, 0], method="lower") * (1 + 1e-12):
        found, cleared = survivors(problem, ceiling)
        assert found >= {choice for choice, value in losses.items() if value <= ceiling}
    assert cleared > 0.5


@pytest.mark.parametrize(("loss", "expected"), [("squared", 20 * 2 / 3), ("misclassification", 20)])
def test_the_bound_reaches_a_loss_made_of_small_knots_and_does_not_pass_it(loss, expected, monkeypatch):
    """In each of 20 knots one row of the high class is below two of the low. In five more it is above them."""
    monkeypatch.setattr(rows, "_ROWS_PER_NODE", 100)
    knot, place = np.divmod(np.arange(75.0), 3)
    X = np.column_stack([place + 3 * knot, place - 3 * knot])
    problem = posed(X, 1.0 * (place == np.where(knot < 20, 0, 2)), loss, 2)
    assert problem.evaluate((0, 1)) * problem.unit == pytest.approx(expected)
    relative = problem.evaluate((0, 1)) / problem.scale
    assert survivors(problem, relative * (1 + 1e-12)) == ({(0, 1)}, 0)
    assert survivors(problem, relative * 0.99) == (set(), 1)


@pytest.mark.slow
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("n", "d", "s", "n_jobs"), [(200, 600, 2, 1), (320, 257, 2, 2), (300, 70, 3, 3)])
def test_a_wide_search_ranks_the_same_supports_without_the_cover(loss, n, d, s, n_jobs, monkeypatch):
    monkeypatch.setattr(driver, "PARALLEL_WORK", 0)
    X, y = two_classes(d, n, d, 0.6)
    data = pd.DataFrame(X).add_prefix("g").assign(y=y)
    call = {"loss": loss, "n_jobs": n_jobs, "direction": {"g0": "both"}, "solver": "search"}
    covered = si.sparse_isoreg("y ~ .", data, s, **call).supports
    monkeypatch.setattr(rows, "_CROSSED_BYTES", 0)
    pd.testing.assert_frame_equal(covered, si.sparse_isoreg("y ~ .", data, s, **call).supports)
