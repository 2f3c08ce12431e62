"""How often the 95% interval of a mean or a risk holds the truth. docs/evidence/simulations.md has the design."""

import awkward
import numpy as np
import pandas as pd
from accuracy import in_parallel
from harness import run
from scipy.special import expit, ndtr

import sparseiso as si

STUDIES, N, N_NEW = 20, 300, 200
FAMILIES = ("gaussian", "binomial", "poisson", "cox")
DESIGNS = ("lines", "skewed", "few events", "15 groups", "2 of 30", "weak, 2 of 30")


def predictors(design, n, rng):
    """With the true linear predictor."""
    data = pd.DataFrame(rng.normal(size=(n, 30 if "30" in design else 2))).add_prefix("x")
    data["x1"] = 0.5 * data["x0"] + 0.87 * data["x1"]
    link = (0.4 if "weak" in design else 1) * (0.6 * data["x0"] + 0.4 * data["x1"])
    if design == "skewed":  # a log and a hinge, of log-normal columns
        link = 0.6 * data["x0"] + 0.8 * np.maximum(data["x1"], 0) - 0.3
        data = np.exp(data)
    return data, link.to_numpy()


def covered(_, job):
    design, family = job
    is_rare, found = design == "few events", []
    time = (0.04 if is_rare else 0.7) if family == "cox" else None
    for seed in range(STUDIES):
        rng = np.random.default_rng([seed, DESIGNS.index(design), FAMILIES.index(family)])
        (data, link), (new, truth) = predictors(design, N, rng), predictors(design, N_NEW, rng)
        noise, groups = rng.normal(size=N), None
        if "groups" in design:
            groups = np.arange(N) % 15
            noise = np.sqrt(0.7) * noise + np.sqrt(0.3) * rng.normal(size=15)[groups]
        left, response = awkward.draw(family, link, ndtr(noise), rng, is_rare)
        options = {"family": family, "smooth": True, "groups": groups, "n_best": 1, "n_jobs": 1, "progress": False}
        fit = si.sparse_isoreg(f"{left} ~ .", data.assign(**response), 2, **options)
        table = fit.get_prediction(new, time).summary_frame()
        shifted = truth - 2.8 * is_rare
        mean = {"gaussian": shifted + is_rare, "binomial": expit(shifted), "poisson": np.exp(shifted)}.get(family)
        mean = -np.expm1(-time * np.exp(truth)) if family == "cox" else mean
        holds = ((table["mean_ci_lower"] <= mean) & (mean <= table["mean_ci_upper"])).to_numpy()
        outer = np.abs(truth - truth.mean()) > 1.645 * truth.std()
        found.append([holds.mean(), holds[outer].mean()])
    return "{:.1f}; {:.0f}".format(*100 * np.mean(found, axis=0))


def coverage():
    """In all new rows; and in the tenth whose true means are most extreme."""
    found = in_parallel(covered, None, [(design, family) for design in DESIGNS for family in FAMILIES])
    for design in DESIGNS:
        yield {"design": design} | {family: found[design, family] for family in FAMILIES}


if __name__ == "__main__":
    run(__doc__, {"coverage": coverage})
