"""The tree of supports, and the tie rule as the compiled walk sees it.

A path holds a candidate for each level. A node is the part of a path above some level, and its children are the
candidates that the level may take. Candidates are in the tie rule's order, strongest first, so among the supports
below a node the first is the one most likely to win a tie.
"""

from typing import NamedTuple

import numpy as np

from sparseiso.core.arrays import Ints
from sparseiso.core.native.bits import Records, record
from sparseiso.core.native.jit import hot_step, step
from sparseiso.exact.problem import Problem

UNSET = -1  # in a path, a level not begun; as a level's `first`, "the column after the parent's"
TIED_STRENGTH = 0.501e-10  # a sum of correlations further than this from a rounded one does not round to it
# The first candidate of the next column, and the three facts that the tie rule reads: see `Problem`.
_CANDIDATE = record(next_column=np.int64, strength=np.float64, contrary=np.int64, name=np.int64)
# A level takes candidates from `first` to before `stop`, and only those with which the path's sum leaves `shard` on
# division by `n_shards`.
LEVEL = record(first=np.int64, stop=np.int64, n_shards=np.int64, shard=np.int64)


class Tree(NamedTuple):
    """Which supports to visit."""

    candidates: Records  # (m,) _CANDIDATE
    levels: Records  # (s,) LEVEL


class Cutoff(NamedTuple):
    """The last of the leaders, whom a support must beat."""

    tied: float  # a bound above this loses
    behind: float  # a bound above this loses unless it wins the tie; negative if the leader's loss is 0
    strength: float
    n_contrary: int
    names: Ints
    best: float  # the least loss so far, which only steers the choice of edges


def describe_candidates(problem: Problem) -> Records:
    candidates = np.empty(len(problem.column), _CANDIDATE)
    candidates["next_column"] = problem.starts[problem.group + 1]
    candidates["strength"] = problem.strength
    candidates["contrary"] = problem.contrary
    candidates["name"] = problem.name
    return candidates


@hot_step
def first_child(tree: Tree, path: Ints, depth: int) -> int:
    first = tree.levels[depth].first
    if first == UNSET:
        return tree.candidates[path[depth - 1]].next_column
    return first


@step
def may_win_tie(tree: Tree, cutoff: Cutoff, trial: Ints, depth: int) -> bool:
    """Whether any support that begins with trial[:depth + 1] may win a tie. Fills `trial` up with the likeliest."""
    strength = 0.0
    n_contrary = 0
    for level in range(len(trial)):
        if level > depth:
            trial[level] = first_child(tree, trial, level)
        candidate = tree.candidates[trial[level]]
        strength += candidate.strength
        n_contrary += candidate.contrary
    if abs(strength - cutoff.strength) > TIED_STRENGTH:
        return strength > cutoff.strength
    if strength > cutoff.strength + 0.99 * TIED_STRENGTH:  # it could round either way
        return True
    if n_contrary != cutoff.n_contrary:
        return n_contrary < cutoff.n_contrary
    # Two sorted lists of names first differ at the smallest name that only one of them has.
    least_ours = least_theirs = 1 << 62
    for level in range(len(trial)):
        ours = tree.candidates[trial[level]].name
        theirs = cutoff.names[level]
        for other in range(len(trial)):
            if ours == cutoff.names[other]:
                break
        else:
            least_ours = min(least_ours, ours)
        for other in range(len(trial)):
            if theirs == tree.candidates[trial[other]].name:
                break
        else:
            least_theirs = min(least_theirs, theirs)
    return least_ours <= least_theirs
