"""IPIR at the paper's size: the search against CBC alone, wide formulas, and the first fit."""

import os
import subprocess
import sys
import tempfile

import numpy as np
import pandas as pd
from harness import run, timed

import sparseiso as si
from sparseiso.design.design import build_design

LOSSES = ("misclassification", "squared")
CBC_SECONDS = 120


def against_cbc():
    data = si.datasets.load("alzheimer_csf")[:200]
    for loss in LOSSES:
        call = {"formula": "impaired ~ .", "data": data, "s": 3, "screen": 20, "loss": loss}
        ours, searched = timed(si.sparse_isoreg, solver="search", repeats=9, **call)
        theirs, solved = timed(si.sparse_isoreg, solver="cbc", presolve=False, time_limit=CBC_SECONDS, **call)
        yield {
            "loss": loss,
            "search, s": ours,
            "CBC alone, s": theirs,
            "ratio": theirs / ours,
            "CBC's status": solved.status,
            "objectives": f"{searched.objective:.4f}, {solved.objective:.4f}",
        }


def default_call():
    data = si.datasets.load("alzheimer_csf")
    for rows, screen in [(200, 62), (333, 130)]:
        for loss in LOSSES:
            seconds, fit = timed(si.sparse_isoreg, "impaired ~ .", data[:rows], 3, screen=screen, loss=loss, repeats=5)
            yield {"rows": rows, "candidates": screen, "loss": loss, "solver": fit.solver, "seconds": seconds}


def formulas():
    data = pd.DataFrame(np.random.default_rng(0).random((100, 50_000))).add_prefix("g").assign(y=np.arange(100.0))
    for label, right in [
        ("`y ~ .` on 50,000 columns", "."),
        ("20,000 terms written out", " + ".join(data.columns[:20_000])),
    ]:
        yield {"formula, 100 rows": label, "seconds": timed(build_design, f"y ~ {right}", data, None, repeats=3)[0]}


def first_fit():
    code = "import sparseiso as si; si.sparse_isoreg('impaired ~ .', si.datasets.load('alzheimer_csf'), 3).summary()"
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        for label, repeats in [("first, compiling", 1), ("later", 3)]:
            command = [sys.executable, "-c", code]
            seconds, _ = timed(
                subprocess.run, command, env=environment, check=True, capture_output=True, repeats=repeats
            )
            yield {"process that prints the README's summary": label, "seconds": seconds}


if __name__ == "__main__":
    run(__doc__, {section.__name__: section for section in (default_call, formulas, first_fit, against_cbc)})
