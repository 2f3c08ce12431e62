"""The time of `save_report`, beside that of its analyses and their figures apart, on 1,000 rows and 20 columns."""

import io
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from harness import run, timed
from long_calls import logistic, survival

import sparseiso as si

FITS = {
    "two classes, smooth": ("y ~ .", logistic, {"smooth": True}, {}),
    "two classes, exact": ("y ~ .", logistic, {}, {}),
    "survival": ("Surv(time, event) ~ .", survival, {}, {"time": 1}),
}


def apart(fit, new, at):
    validations = fit.cross_validate(**at), fit.evaluate(new, **at)
    others = [fit, fit.consistency_bound(), *([] if fit.status == "optimal" else [fit.effects(), fit.check()])]
    for found in (*validations, *others):
        found.summary().as_html()
    figures = [found.plot(kind=kind) for found in validations for kind in ("calibration", "roc", "decision", "gains")]
    for ax in [*figures, *(found.plot() for found in others[:3])]:
        ax.figure.savefig(io.BytesIO(), dpi=150)
    plt.close("all")


def speed():
    for name, (formula, make, options, at) in FITS.items():
        first, second = (si.sparse_isoreg(formula, make(1000), 3, progress=False, **options) for _ in range(2))
        new = make(1000, seed=1)
        with tempfile.TemporaryDirectory() as folder:
            si.sparse_isoreg(formula, make(100), 1, progress=False, **options).save_report(Path(folder, "warm.html"))
            whole = timed(first.save_report, Path(folder, "report.html"), new, **at)[0]
        parts = timed(apart, second, new, at)[0]
        yield {"fit": name, "save_report, s": whole, "apart, s": parts, "ratio": whole / parts}


if __name__ == "__main__":
    run(__doc__, {"speed": speed})
