"""Survival, ordered levels and counts on real data sets. docs/evidence/accuracy.md has the method."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import candidates_of, in_parallel, with_means
from harness import in_new_process, read, run, timed
from splits import ORDINAL, SURVIVAL, splits

import sparseiso as si

COUNTS = ["visits", "hospital"]  # columns of self_rated_health


def task(folder, name):
    """The data, the response and the family."""
    if name in COUNTS:
        return read(folder, "self_rated_health"), name, "poisson"
    data = read(folder, name)
    return (data, "Surv(time, event)", "cox") if name in SURVIVAL else (data, data.columns[0], "ordinal")


def errors(folder, name):
    """Each method's mean held-out error. The linear rivals get the smooth fit's candidates."""
    data, response, family = task(folder, name)
    strata = data["event"] if family == "cox" else None
    tables = []
    for split in splits(len(data), strata):
        shared = {"family": family, "cv": [split], "n_jobs": 1, "progress": False}
        ours = {"smooth": {"smooth": True}, "all": {"average": "all"}}
        if family == "cox":
            ours["precondition"] = {"precondition": True, "screen": 20}
        whole = si.compare(f"{response} ~ .", data, methods=["constant"], estimators=ours, **shared)
        names = candidates_of(f"{response} ~ .", data.iloc[split[0]], family=family)
        narrow = f"{response} ~ " + " + ".join(f"`{name}`" for name in names)
        rivals = si.compare(narrow, data, methods=["linear-subset", "linear-l2"], **shared)
        tables.append(pd.concat([whole.table["error"], rivals.table["error"]]))
    return pd.concat(tables, axis=1).mean(axis=1).rename({"linear-subset": "best 3", "linear-l2": "ridge"})


def survival(folder):
    """Harrell's concordance, in %."""
    frame = 100 * (1 - pd.DataFrame(in_parallel(errors, folder, SURVIVAL)))
    return with_means(frame.loc[["smooth", "precondition", "best 3", "all", "ridge"]], {"**mean**": SURVIVAL})


def levels_and_counts(folder):
    """The share of a constant's ranked probability score, or deviance, that is removed, in %."""
    frame = pd.DataFrame(in_parallel(errors, folder, ORDINAL + COUNTS))
    frame = 100 * (1 - frame / frame.loc["constant"])
    return with_means(frame.loc[["smooth", "best 3", "all", "ridge"]], {"**ordinal**": ORDINAL, "**counts**": COUNTS})


def outside_cohort(folder):
    """From a table with gaps to five-year survival in an outside cohort."""
    pbc = read(folder, "pbc_full")
    trial, outside = pbc[:312], pbc[312:]
    fit = si.sparse_isoreg("Surv(time, status == 2) ~ .", trial, 3, adjust="age + sex", missing="impute")
    with tempfile.TemporaryDirectory() as scratch:
        fit.save(Path(scratch, "pbc.json"))
        model = si.load(Path(scratch, "pbc.json"), trusted=True)
    five_years = model.predict_survival(outside, times=[1826])[1826]
    concordance = model.evaluate(outside).measures["concordance"]
    yield {
        "selected": ", ".join(model.selected),
        "predicted": int(five_years.count()),
        "mean survival": five_years.mean(),
        "concordance": concordance,
    }


def _long_table():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(50_000, 20))).add_prefix("g")
    data = data.assign(time=rng.exponential(np.exp(-data["g0"] - data["g1"] / 2)), event=rng.random(50_000) < 0.6)
    return {"data": "50,000 x 20", "cox, s": timed(si.sparse_isoreg, "Surv(time, event) ~ .", data, 3)[0]}


def speed(folder):
    fit = partial(timed, si.sparse_isoreg, data=read(folder, "dlbcl_surv"), s=3, smooth=True, repeats=5)
    yield {"data": "dlbcl_surv", "cox, s": fit("Surv(time, event) ~ .")[0], "binomial, s": fit("event ~ . - time")[0]}


def long_table(folder):
    yield in_new_process(_long_table)


if __name__ == "__main__":
    sections = survival, levels_and_counts, outside_cohort, speed, long_table
    run(__doc__, {section.__name__: section for section in sections}, needs_data=True)
