"""Whole genomes and long tables."""

import _thread
import contextlib
import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import plain
from harness import in_new_process, read, run, timed
from scipy import sparse

import sparseiso as si
from sparseiso.api.arguments import Arguments
from sparseiso.api.options import resolve
from sparseiso.core.parallel import Deadline, Workers
from sparseiso.core.ranks import rank_columns
from sparseiso.design.design import build_design
from sparseiso.estimation import screening
from sparseiso.exact.isotonic.solve import isotonic_regression
from sparseiso.exact.problem import pose
from sparseiso.exact.search.driver import search

SEARCHES = [("all_bcrabl", 2, None), ("breast_er", 2, None), ("all_bcrabl", 3, 1000), ("breast_er", 3, 500)]


def posed(data, s, screen, loss="misclassification"):
    design = build_design(f"{data.columns[0]} ~ .", data, None)
    candidates = screening.screen(resolve(design, Arguments(s, screen=screen)), design.sample)
    return pose(candidates, design.sample.y, design.sample.w, loss, s)


def searched(problem, n_best=1, n_jobs=2, repeats=1):
    seconds, (solution, _) = timed(search, problem, n_best, Deadline(None), Workers(n_jobs, False), repeats=repeats)
    return seconds, solution.ranked[0].loss


def searched_twice(problem):
    """Seconds for two separate one-thread searches at once, which shows what the machine's second core is worth."""
    with ThreadPoolExecutor(2) as threads:
        return timed(lambda: list(threads.map(partial(searched, n_jobs=1), [problem] * 2)))[0]


def against_enumeration(folder):
    """Both sides start from the ranked columns and build their own bit matrices."""
    plain.least_loss(posed(si.datasets.load("wdbc"), 2, 5))
    for name, s, screen in SEARCHES:
        data = read(folder, name)
        problem = posed(data, s, screen)
        theirs, least = timed(plain.least_loss, problem, repeats=3)
        assert searched(problem)[1] == least
        # In turns, so that a drift in the machine's speed reaches all three.
        turns = [[searched(problem, n_jobs=1)[0], searched(problem)[0], searched_twice(problem)] for _ in range(15)]
        one, two, twice = np.median(turns, axis=0)
        yield {
            "data": name,
            "s": s,
            "genes": problem.d,
            "plain, s": theirs,
            "plain, ns a support": 1e9 * theirs / math.comb(problem.d, s),
            "search, s": two,
            "ratio": theirs / two,
            "gain of 2 threads": one / two,
            "of 2 separate searches": 2 * one / twice,
            "n_best=10, s": searched(problem, 10)[0],
        }


def default_call(folder, name, screen=None, time_limit=60, loss=None):
    data = read(folder, name)
    si.sparse_isoreg("mpg ~ .", si.datasets.load("auto")[:30], 2)
    call = {"screen": screen, "time_limit": time_limit, "progress": False} | ({"loss": loss} if loss else {})
    seconds, fit = timed(si.sparse_isoreg, f"{data.columns[0]} ~ .", data, 3, **call)
    d = screen or data.shape[1] - 1
    return {
        "data": name,
        "n": len(data),
        "d": d,
        "status": fit.status,
        "loss": f"{fit.objective:.6g}",
        "seconds": seconds,
    }


def triples(folder):
    for name in ("all_bcrabl", "diamonds"):
        yield in_new_process(default_call, folder, name)


def control(folder):
    """How long after a 2 s limit, or after Ctrl-C at 2 s, the call ends."""
    for name in ("breast_er", "diamonds"):
        data = read(folder, name)
        call = partial(si.sparse_isoreg, f"{data.columns[0]} ~ .", data, 3, progress=False)
        limited, fit = timed(call, time_limit=2)
        assert fit.status == "time_limit"
        start = time.perf_counter()
        threading.Timer(2, _thread.interrupt_main).start()
        with contextlib.suppress(KeyboardInterrupt):
            call()
        yield {"data": name, "after time_limit, s": limited - 2, "after Ctrl-C, s": time.perf_counter() - start - 2}
        time.sleep(3)  # the threads finish their step


def ten_minutes(folder):
    """For each loss, the last row is the first that is not proved in time, or all the genes."""
    for loss in ("squared", "misclassification"):
        for screen in (2000, 3000, 4000, 5000, 6000, None):
            row = in_new_process(default_call, folder, "breast_er", screen, 600, loss)
            yield {"objective": loss} | row
            if row["status"] != "optimal":
                break


def every_gene(folder):
    """The best triple of breast_er under each loss, or how far 20 minutes get."""
    data = read(folder, "breast_er")
    si.sparse_isoreg("mpg ~ .", si.datasets.load("auto")[:30], 3)
    for loss in ("squared", "misclassification"):
        call = {"loss": loss, "time_limit": 1200, "progress": True}
        seconds, fit = timed(si.sparse_isoreg, f"{data.columns[0]} ~ .", data, 3, **call)
        yield {"triple": fit.selected, "status": fit.status, "loss": f"{fit.objective:.6g}", "seconds": seconds}


def clarabel_fit(X, y):
    """The solver's own time on the cover edges, which are found first, and its fit."""
    import clarabel

    below = ((X[:, None] <= X).all(axis=2) & ~np.eye(len(y), dtype=bool)).astype(np.float32)
    i, j = np.nonzero((below > 0) & (below @ below == 0))
    edges = np.arange(len(i))
    A = sparse.csc_matrix((np.repeat([1.0, -1.0], len(i)), (np.tile(edges, 2), np.concatenate([i, j]))))
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    problem = sparse.identity(len(y), format="csc"), -y, A, np.zeros(len(i)), [clarabel.NonnegativeConeT(len(i))]
    seconds, solution = timed(lambda: clarabel.DefaultSolver(*problem, settings).solve())
    return seconds, np.array(solution.x)


def against_clarabel(folder):
    rng = np.random.default_rng(0)
    for label, signal in [("sum of the predictors, plus noise", 3), ("pure noise", 0)]:
        X = rng.random((2000, 3))
        y = signal * X.sum(axis=1) + rng.normal(size=2000)
        ours, fitted = timed(lambda X=X, y=y: isotonic_regression(rank_columns(X), y, np.ones(2000)), repeats=5)
        theirs, answer = clarabel_fit(X, y)
        yield {
            "response": label,
            "minimum cuts, s": ours,
            "Clarabel, s": theirs,
            "ratio": theirs / ours,
            "largest difference": float(np.abs(fitted - answer).max()),
        }


def prediction(folder):
    data = si.datasets.load("diamonds")
    fit = si.sparse_isoreg("price ~ y + color + clarity", data, 3, direction="increasing")
    new = data.sample(1_000_000, replace=True, random_state=0)
    new = new.assign(y=new["y"] + np.random.default_rng(0).normal(0, 0.01, len(new)))
    yield {"rows": len(new)} | {f"{rule}, s": timed(fit.predict, new, rule)[0] for rule in ("min", "max", "blend")}


if __name__ == "__main__":
    sections = against_enumeration, triples, against_clarabel, prediction, control, ten_minutes, every_gene
    run(__doc__, {section.__name__: section for section in sections}, needs_data=True)
