"""This tree beside an earlier release, on one thread. Set EARLIER_TREE to a checkout of that release.

Each job runs in a process of its own, the two trees in turn. JOBS may name some of those in whole_calls.py.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import long_calls
import whole_calls
from harness import run, shown

import sparseiso as si

EXACT_JOBS = """
long_noise rare_class rows_3000 rows_30000 breast_1000 noise_triples breast_1000_classes breast_1000_folds
"""
FIRST_FIT = """
import time, sparseiso as si
data = si.datasets.load("gbsg2")
start = time.perf_counter()
si.sparse_isoreg({!r}, data, 2, smooth={}, progress=False)
print(time.perf_counter() - start)
"""


def trees():
    return os.environ["EARLIER_TREE"], Path(si.__file__).parents[1]


def in_tree(tree, *arguments, **variables):
    variables |= {"PYTHONPATH": str(tree), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return json.loads(subprocess.check_output([sys.executable, "-P", *arguments], env=os.environ | variables))


def beside(job, earlier, now):
    return {"job": job, "earlier, s": earlier, "now, s": now, "ratio": earlier / now}


def script(module, tree, *arguments):
    return in_tree(f"{tree}{os.pathsep}{Path(__file__).parent}", module.__file__, *arguments)


def smooth(folder):
    for job in ("logistic", "cox", "validation", "small"):
        earlier, now = (script(long_calls, tree, job) for tree in trees())
        losses = "; ".join(f"{found['test loss']:.5f}" for found in (earlier, now) if "test loss" in found)
        for part in ("fit", "summary", "cross_validate"):
            if part in now:
                yield beside(f"{job}: {part}", earlier[part], now[part]) | {"test losses": losses}


def alone(folder):
    for job in ("boosting", "logistic", "million"):
        found = script(long_calls, trees()[1], job)
        yield {"job": job, "s": found["fit"], "test loss": f"{found['test loss']:.5f}", "peak MB": found["peak MB"]}


def exact(folder):
    """Each is the quickest of three turns."""
    for job in os.environ.get("JOBS", EXACT_JOBS).split():
        turns = [[script(whole_calls, tree, folder, job, "1") for tree in trees()] for _ in range(3)]
        earlier, now = (min(own, key=lambda found: found["seconds"]) for own in zip(*turns))
        assert earlier["status"] == now["status"] == "optimal" and earlier["supports"] == now["supports"]
        yield beside(job, earlier["seconds"], now["seconds"]) | {"peak MB": shown(now["peak MB"])}


def first_fit(folder):
    """With an empty cache of kernels."""
    for job, formula, is_smooth in [
        ("smooth", "event ~ age + size + nodes", True),
        ("smooth Cox", "Surv(time, event) ~ age + size + nodes", True),
        ("exact", "time ~ age + size + nodes + progesterone + oestrogen", False),
    ]:
        with tempfile.TemporaryDirectory() as empty:
            code = FIRST_FIT.format(formula, is_smooth)
            yield beside(job, *(in_tree(tree, "-c", code, NUMBA_CACHE_DIR=empty) for tree in trees()))


if __name__ == "__main__":
    run(__doc__, {section.__name__: section for section in (smooth, alone, exact, first_fit)}, needs_data=True)
