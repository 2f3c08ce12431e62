"""An exact fit stops early only above its limit, and the bounds on tiles stay below the loss."""

import math

import numpy as np
import pytest

from sparseiso.core.ranks import rank_columns, rank_correlations
from sparseiso.exact.problem import Candidates, isotonic_loss, pose
from sparseiso.exact.search import rows
from sparseiso.exact.search.leaders import Leaders
from sparseiso.exact.search.shard import SearchSpace, split
from sparseiso.exact.search.tree import Tree
from sparseiso.exact.search.walk import walk


def awkward_table(seed, n, d, levels=None):
    """By turns with heavy tails, an offset, and weights that span many decades."""
    rng = np.random.default_rng(seed)
    X = rng.integers(0, levels, (n, d)) * 1.0 if levels else rng.normal(size=(n, d))
    y = rng.choice([0, 1, 5]) * X[:, 0] + rng.standard_t([50, 2][seed % 2], n) + 1000 * (seed % 4 == 3)
    return rank_columns(X), y, np.exp([0, 1, 3][seed % 3] * rng.normal(size=n))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("s", [1, 2, 3])
def test_a_fit_is_given_up_only_above_its_limit(seed, s):
    ranks, y, w = awkward_table(seed, 300, s)
    loss = isotonic_loss(ranks, y, w, "squared")
    assert isotonic_loss(ranks, y, w, "squared", limit=loss) == loss
    assert isotonic_loss(ranks, y, w, "squared", limit=0.9 * loss) == math.inf


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("levels", "least_share"), [(2, 0.95), (4, 0.95), (None, 0.5)])
def test_a_tile_bound_is_near_the_loss_and_never_above(seed, levels, least_share):
    """The table is long, so no other bound runs. Its rows are odd in number, and with two levels overfill a run."""
    ranks, y, w = awkward_table(seed, 5 * rows.LONG + 1 if levels else rows.LONG + 1, 5, levels)
    columns = np.arange(5)
    candidates = Candidates(ranks, columns, rank_correlations(ranks, y, w), np.ones(5, int), columns < 0, columns)
    problem = pose(candidates, y, w, "squared", 3)
    search_space = SearchSpace(problem)
    shard, space = split(problem, 1)[0], search_space.workspace(3)
    tree = Tree(search_space.candidates, shard.levels)
    shares = []
    while not shard.walked:
        n_found, shard.walked = walk(*search_space.tables(), tree, Leaders(1).cutoff(), shard.path, space)
        for choice, floor in zip(space.survivors[:n_found], space.floors):
            shares.append(floor * problem.scale / problem.evaluate(choice))
    assert len(shares) == 10
    assert least_share < max(shares) <= 1
