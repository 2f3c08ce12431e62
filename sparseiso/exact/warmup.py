"""Loading or compiling the kernels before any time limit starts to run.

numba compiles on one core. So on a first run a second Python process fills the cache with the exact fit's kernels
while this one compiles the search's. If that process cannot run, they are compiled here afterwards.
"""

import os
import subprocess
import sys
import threading
from functools import cache
from pathlib import Path

import numpy as np

from sparseiso.core.concordance import concordant_pairs
from sparseiso.core.native import jit
from sparseiso.core.parallel import Deadline, collector_paused
from sparseiso.core.ranks import rank_columns, rank_correlations
from sparseiso.exact.isotonic.monotone import fit_monotone
from sparseiso.exact.problem import Candidates, pose
from sparseiso.exact.search.leaders import Leaders
from sparseiso.exact.search.shard import SearchSpace, advance, split

_LOCK = threading.Lock()
# The package is entered without running its __init__, which would spend a second on imports that no kernel needs.
_HELPER_SCRIPT = f"""
import gc, importlib.util, sys
gc.disable()
sys.modules["sparseiso"] = importlib.util.module_from_spec(importlib.util.find_spec("sparseiso"))
from {__name__} import rehearse_fit
rehearse_fit()
"""


def warm_up() -> None:
    with _LOCK, collector_paused():
        _once()


@cache
def _once() -> None:
    rank_columns(np.eye(2))  # shows whether the cache is filled
    helper = _start_helper() if jit.compilations.seen else None
    try:
        _rehearse_search()
        if helper is not None:
            helper.wait()
    finally:
        if helper is not None:
            helper.kill()
    rehearse_fit()


def _start_helper() -> subprocess.Popen[bytes] | None:
    if not Path(sys.executable or "").name.lower().startswith("python"):  # embedded in another program
        return None
    command = [sys.executable, "-P", "-c", _HELPER_SCRIPT]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    try:
        return subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    except OSError:
        return None


def rehearse_fit() -> None:
    fit_monotone(np.eye(2), np.arange(2.0), np.ones(2))[0].predict(np.eye(2))
    concordant_pairs(rank_columns(np.eye(2)), np.arange(2.0), np.ones(2))


def _rehearse_search() -> None:
    ranks = rank_columns(np.eye(2))
    y = np.arange(2.0)
    w = np.ones(2)
    columns = np.arange(2)
    candidates = Candidates(ranks, columns, rank_correlations(ranks, y, w), np.ones(2, int), columns < 0, columns)
    problem = pose(candidates, y, w, "squared", 1)
    advance(SearchSpace(problem), split(problem, 1)[0], Leaders(1), 0.0, Deadline(0))  # one step, and no exact fit
