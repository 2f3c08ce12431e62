"""Multiple imputation: the coverage of its intervals, R's mice beside it, and its cost."""

import io
import subprocess
import tempfile
from pathlib import Path

import awkward
import numpy as np
import pandas as pd
from accuracy import in_parallel
from harness import read, run, timed
from scipy.special import expit

import sparseiso as si

STUDIES, N = 200, 300
SLOPES = pd.Series({"marker": 0.3, "treated": 0.5, "age": 0.6, "idle": 0.0})
FAMILIES = ("gaussian", "binomial", "cox")
PBC = "age + np.log(bili) + albumin + np.log(copper) + np.log(chol) + protime"
MICE = """
suppressMessages({library(mice); library(survival)})
d <- read.csv(commandArgs(TRUE)[1])
d <- with(d, data.frame(time, dead = 1 * (status == 2), age, bili = log(bili), albumin, copper = log(copper),
                        chol = log(chol), protime, female = 1 * (sex == sort(unique(sex))[1])))
d$hazard <- nelsonaalen(d, time, dead)
predictors <- make.predictorMatrix(d); predictors[, "time"] <- 0
tables <- mice(d, m = 50, predictorMatrix = predictors, seed = 1, printFlag = FALSE)
fit <- with(tables, coxph(Surv(time, dead) ~ female + age + bili + albumin + copper + chol + protime))
robust <- sapply(complete(tables, "all"), function(table)
  diag(vcov(coxph(Surv(time, dead) ~ female + age + bili + albumin + copper + chol + protime, table, robust = TRUE))))
pooled <- pool(fit)$pooled
write.csv(with(pooled, data.frame(estimate, sqrt(t), sqrt(t - ubar + rowMeans(robust))))[-1, ], row.names = FALSE)
"""


def study(family, seed):
    """Age confounds the treatment and the idle predictor. It and the skewed marker go missing with the outcome."""
    rng = np.random.default_rng([seed, FAMILIES.index(family)])
    age = rng.normal(size=N)
    data = pd.DataFrame({"age": age, "marker": np.exp(0.7 * (0.5 * age + 0.87 * rng.normal(size=N)))})
    data = data.assign(treated=1.0 * (age > rng.logistic(size=N)), idle=0.6 * age + 0.8 * rng.normal(size=N))
    link = data @ SLOPES
    left, response = awkward.draw(family, (link - link.mean()).to_numpy(), rng.random(N), rng)
    data = data.assign(**response)
    outcome = data[list(response)[-1]].astype(float)
    chance = expit(-1 + 0.6 * (outcome - outcome.mean()) / outcome.std() + 0.8 * (data["treated"] - 0.5))
    return left, data.assign(**{name: data[name].mask(rng.random(N) < chance) for name in ("age", "marker")})


def effects(family, left, data, missing):
    options = {"family": family, "adjust": "age", "missing": missing, "n_jobs": 1}
    return si.sparse_isoreg(f"{left} ~ marker + treated + idle", data, **options).effects().table


def cell(_, job):
    family, first = job
    rows = []
    for seed in range(first, STUDIES, 2):
        left, data = study(family, seed)
        for missing in ("multiple", "impute"):
            table = effects(family, left, data, missing).loc[SLOPES.index]
            truth = SLOPES * (table["high"] - table["low"])
            covers = (table["ci_lower"] <= truth) & (truth <= table["ci_upper"])
            row = covers.drop("idle").add_prefix("covers ").to_dict() | {"false claims": table["pvalue"]["idle"] < 0.05}
            rows.append({"family": family, "missing": missing} | row)
    return pd.DataFrame(rows)


def coverage(folder):
    found = pd.concat(in_parallel(cell, folder, [(family, first) for family in FAMILIES for first in (0, 1)]))
    for (family, missing), means in found.groupby(["family", "missing"], sort=False).mean().iterrows():
        yield {"family": family, "missing": missing} | (100 * means).map("{:.1f}".format).to_dict()


def beside_mice(folder):
    data = read(folder, "pbc_full")
    fit = si.sparse_isoreg("Surv(time, status == 2) ~ sex", data, adjust=PBC, missing="multiple")
    ours = fit.effects().table[1:]
    with tempfile.TemporaryDirectory() as scratch:
        data.to_csv(Path(scratch, "pbc.csv"), index=False)
        Path(scratch, "mice.R").write_text(MICE)
        theirs = pd.read_csv(
            io.StringIO(subprocess.check_output(["Rscript", "mice.R", "pbc.csv"], cwd=scratch, text=True))
        )
    for (name, row), (estimate, error, robust) in zip(ours.iterrows(), theirs.to_numpy().tolist()):
        slope, own = row[["estimate", "std_error"]] / (row["high"] - row["low"])
        yield {
            "term": name,
            "ours": slope,
            "mice": estimate,
            "gap, in errors": abs(slope - estimate) / error,
            "ratio of errors": own / error,
            "to robust errors": own / robust,
        }


def cost(folder):
    for family in FAMILIES:
        single, multiple = (
            timed(effects, family, *study(family, 0), way, repeats=5)[0] for way in ("impute", "multiple")
        )
        yield {"family": family, "impute, s": single, "multiple, s": multiple, "ratio": multiple / single}


if __name__ == "__main__":
    run(__doc__, {section.__name__: section for section in (coverage, beside_mice, cost)}, needs_data=True)
