"""The two-stage methods against the paper's literal linear programme, and at scale."""

import sys
from pathlib import Path

from harness import in_new_process, run, timed

import sparseiso as si

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import literal

ROUND_SECONDS = 100


def literal_slpsr(data, s):
    X, y, taken = data.to_numpy()[:, 1:], data["y"].to_numpy(), []
    for _ in range(s):
        result = literal.programme(X, y, 1, zeros=taken, seconds=ROUND_SECONDS)
        if result is None:
            return None
        taken.append(result[1].argmax())
    return [f"x{k + 1}" for k in sorted(taken)]


def against_literal():
    for n in (50, 100, 200):
        data = si.datasets.simulate(n, 62).data
        ours, fit = timed(si.sparse_isoreg, "y ~ .", data, 3, method="slpsr", direction="increasing", repeats=5)
        theirs, support = timed(literal_slpsr, data, 3)
        same = "literal did not finish" if support is None else "yes" if support == fit.selected else "no"
        yield {"n": n, "d": 62, "S-LPSR, s": ours, "literal, s": theirs, "ratio": theirs / ours, "same support": same}


def fit_simulated(method, n, d):
    data = si.datasets.simulate(n, d).data
    si.sparse_isoreg("y ~ x1 + x2", data[:20], 1, method=method)
    seconds, fit = timed(si.sparse_isoreg, "y ~ .", data, 3, method=method, time_limit=None)
    return {"method": method, "n": n, "d": d, "seconds": seconds, "status": fit.status}


def at_scale():
    for size in [("slpsr", 1000, 20_000), ("lpsr", 1000, 50), ("lpsr", 1000, 8)]:
        yield in_new_process(fit_simulated, *size)


if __name__ == "__main__":
    run(__doc__, {section.__name__: section for section in (at_scale, against_literal)})
