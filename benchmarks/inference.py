"""The level, power and coverage of `effects` and of added value, in simulated studies.

docs/evidence/simulations.md has the design.
"""

from functools import partial

import awkward
import numpy as np
import pandas as pd
import sharpness
from accuracy import in_parallel
from harness import read, run, timed

import sparseiso as si

STUDIES = 100
SPLITS = 5  # for speed. The test is valid for any number, and steadier with more
AWKWARD_STUDIES = 400
AWKWARD_SPLITS = 1  # the hardest case, since the median of more splits adds a margin
N = 400
D = 100
SHARED = {"adjust": "bs(age, df=5)", "n_jobs": 1, "progress": False}
EFFECT = {"gaussian": 0.5, "binomial": 0.9, "ordinal": 0.9, "poisson": 0.3, "cox": 0.5}  # per standard deviation
TRUE = {"g10": 1, "g60": -1}
CASES = [(family, case) for family in EFFECT for case in ("no signal", "signal", "repeated patients")]
CASES.append(("poisson", "overdispersed"))


def simulate(family, case, seed):
    """Neighbouring columns correlate at 0.5, and every fifth follows the curve in age that also drives the response."""
    rng = np.random.default_rng([seed, CASES.index((family, case))])
    repeated = case == "repeated patients"
    patient = np.arange(N) // (4 if repeated else 1)
    X = rng.normal(size=(N, D))
    if repeated:
        X = 0.7 * X[patient] + np.sqrt(0.51) * rng.normal(size=(N, D))
    for k in range(1, D):
        X[:, k] = 0.5 * X[:, k - 1] + np.sqrt(0.75) * X[:, k]
    age = rng.uniform(-1.7, 1.7, N)[patient]
    X[:, 2::5] += 0.7 * age[:, None] ** 2
    data = pd.DataFrame(X).add_prefix("g").assign(age=age, patient=patient)
    link = 0.5 * (age**2 - 1) + (rng.normal(0, 0.7, N)[patient] if repeated else 0)
    if case != "no signal":
        link = link + EFFECT[family] * sum(sign * data[name].to_numpy() for name, sign in TRUE.items())
    if family == "cox":
        lived, followed = rng.exponential(np.exp(-link)), rng.exponential(3, N)
        return "Surv(time, event) ~ . - patient", data.assign(time=np.minimum(lived, followed), event=lived < followed)
    draw = {
        "gaussian": lambda: link + rng.normal(0, 1.5, N),
        "binomial": lambda: link + rng.logistic(size=N) > 0,
        "ordinal": lambda: np.digitize(link + rng.logistic(size=N), [-1, 0.3, 1.5]),
        "poisson": lambda: rng.poisson(2 * np.exp(link) * (rng.gamma(2, 0.5, N) if case == "overdispersed" else 1)),
    }
    return "y ~ . - patient", data.assign(y=draw[family]())


def one_study(family, case, seed):
    formula, data = simulate(family, case, seed)
    shared = {"family": family, "random_state": seed} | SHARED
    groups = "patient" if case == "repeated patients" else None
    table = si.sparse_isoreg(formula, data, 3, groups=groups, n_best=1, **shared).effects(n_splits=SPLITS).table
    table = table.drop("age")
    slopes = (
        pd.Series({} if case == "no signal" else TRUE, dtype=float).reindex(table.index, fill_value=0) * EFFECT[family]
    )
    truth = slopes * (table["high"] - table["low"])
    claimed = table["pvalue"] < 0.05
    covered = (table["ci_lower"] <= truth) & (truth <= table["ci_upper"])
    row = {"false claim": claimed[slopes == 0].any()}
    if case != "no signal":
        row["power"] = claimed[slopes != 0].sum() / len(TRUE)
    if case in ("signal", "overdispersed"):  # a patient's own level makes the true effect another one, in most families
        row["coverage"] = covered[(slopes != 0) & np.isfinite(table["ci_upper"])].mean()
    return row


def _cell(study, family_and_case):
    return pd.DataFrame([study(*family_and_case, seed) for seed in range(STUDIES)], dtype=float).mean()


def _table(study, cases, columns):
    for (family, case), shares in in_parallel(_cell, study, cases).items():
        shown = shares.reindex(columns).map("{:.1%}".format, na_action="ignore").fillna("")
        yield {"family": family, "case": case} | shown.to_dict()


def simulation(folder):
    return _table(one_study, CASES, ["false claim", "power", "coverage"])


def adds_value(family, case, seed):
    formula, data = simulate(family, case, seed)
    methods = ["ipir-smooth", "covariates only"]
    scores = si.compare(formula, data, methods=methods, cv=5, family=family, random_state=seed, **SHARED)
    return {"added value": "Clearly worse: covariates only" in scores.summary().notes[0]}


def added_value(folder):
    return _table(adds_value, [case for case in CASES if case[1] in ("no signal", "signal")], ["added value"])


def awkward_table(design, family, selects, seed):
    """With two columns of noise, most designs can carry a full model. With 20, in every other study, all are split."""
    left, data, arguments, shapes = awkward.study(design, family, seed)
    noise = sharpness.columns(np.random.default_rng(seed), len(data), selects * (20 if seed % 2 else 2), 0.0)
    formula = " + ".join([f"{left} ~ x + a", *noise])
    fit = si.sparse_isoreg(
        formula, data.join(noise), 2, screen=4, smooth=True, n_best=1, n_jobs=1, random_state=seed, **arguments
    )
    effects = fit.effects(n_splits=AWKWARD_SPLITS)
    table = effects.table
    truth = {
        name: shape(table["high"][name]) - shape(table["low"][name])
        for name, shape in shapes.items()
        if name in table.index
    }
    return table.assign(truth=pd.Series(truth, dtype=float)), effects.tests


def _awkward_cell(selects, cell):
    return awkward.levels(*zip(*(awkward_table(*cell, selects, seed) for seed in range(AWKWARD_STUDIES))))


def _awkward(selects):
    for design in awkward.DESIGNS:
        cells = in_parallel(_awkward_cell, selects, [(design, family) for family in awkward.FAMILIES])
        yield {"design": design} | {
            family: "; ".join(f"{100 * share:.1f}" for share in shares) for (_, family), shares in cells.items()
        }


def awkward_direct(folder):
    return _awkward(selects=False)


def awkward_selected(folder):
    return _awkward(selects=True)


def five_years(folder):
    """Death within five years in flchain, among those whose state then is known."""
    data = read(folder, "flchain").query("event == 1 or time > 1826")
    scores = si.compare(
        "I(time <= 1826) ~ . - event", data, methods=["ipir-smooth", "linear-l2", "constant"], progress=False
    )
    for measure in ("error", "log_loss"):
        yield {"best minus constant": measure} | scores.differences.loc["constant", measure].to_dict()


def speed(folder):
    data = si.datasets.load("alzheimer_csf")
    halves = [data.sample(frac=0.5, random_state=seed) for seed in range(50)]
    for smooth in (False, True):
        fit = partial(
            si.sparse_isoreg, "impaired ~ .", s=3, smooth=smooth, solver="search", n_best=1, n_jobs=1, progress=False
        )
        theirs = sum(timed(fit, half)[0] for half in halves)
        yield {"smooth": str(smooth), "effects, s": timed(fit(data).effects)[0], "50 half-size fits, s": theirs}


if __name__ == "__main__":
    run(
        __doc__,
        {
            section.__name__: section
            for section in (
                five_years,
                speed,
                simulation,
                added_value,
                awkward_direct,
                awkward_selected,
                *sharpness.SECTIONS,
            )
        },
        needs_data=True,
    )
