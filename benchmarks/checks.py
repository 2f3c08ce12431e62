"""How often `fit.check()` gives a false alarm, and how often it finds a real departure.

docs/evidence/simulations.md has the tables.

Run `python benchmarks/checks.py FOLDER [--only level power bikeshare]`.
"""

import awkward
import harness
import numpy as np
import pandas as pd
from scipy.special import ndtr

import sparseiso as si

STUDIES = 50  # of each design in each family
SHAPES = {
    "flat": lambda z: 0 * z,
    "hinge": lambda z: 1.5 * z.clip(0),
    "U": lambda z: 0.3 * z**2,
    "late fall": lambda z: 0.8 * z - 1.8 * (z - 0.5).clip(0),
    "wrong way": lambda z: -0.3 * z,
}
NULLS = (
    *("interaction", "8 groups", "few events", "uneven noise", "60 rows", "weights", "rare levels", "selection"),
    *("missing", "skewed", "ties", "hinge", "flat"),
)


def study(design, family, seed):
    """x, which is declared increasing; z, which is free and correlates with x at 0.6; and a binary covariate."""
    rng = np.random.default_rng([seed, *design.encode(), awkward.FAMILIES.index(family)])
    n = 60 if design == "60 rows" else 300
    (x, other, noise), arguments = rng.normal(size=(3, n)), {"adjust": "arm", "interactions": design == "interaction"}
    if "groups" in design:
        group = arguments["groups"] = np.arange(n) % int(design.split()[0])
        x, noise = rng.normal(size=n)[group], np.sqrt(0.3) * rng.normal(size=n)[group] + np.sqrt(0.7) * noise
    data = pd.DataFrame({"x": x, "z": 0.6 * x + 0.8 * other, "arm": rng.integers(2, size=n)})
    link = SHAPES.get(design, SHAPES["flat"])(x) + 0.5 * data["z"].to_numpy() + 0.5 * data["arm"].to_numpy()
    if design == "skewed":
        data[["x", "z"]], link = np.exp(1.5 * data[["x", "z"]]), link + x.clip(0)
    elif design == "ties":
        data["x"] = x.round().clip(0)
    elif design == "rare levels":
        data["site"] = np.r_[
            np.repeat(np.arange(10), awkward.RARE * 2), rng.integers(10, 13, n - 2 * sum(awkward.RARE))
        ]
        arguments["adjust"] = "arm + C(site)"
    elif design == "weights":
        arguments["weights"] = rng.lognormal(0, 0.8, n)
    elif design == "missing":
        data[["x", "z"]], arguments["missing"] = data[["x", "z"]].mask(rng.random((n, 2)) < 0.2), "impute"
    elif design == "interaction":
        link = 1.5 * np.minimum(x, data["z"].to_numpy())
    left, response = awkward.draw(family, link, ndtr(noise), rng, design == "few events")
    if design == "ties" and family == "cox":
        response["time"] = np.ceil(10 * response["time"])
    elif design == "uneven noise":
        spread = np.exp(0.6 * x)
        response["y"] = (
            link + spread * noise if family == "gaussian" else rng.poisson(np.exp(link) * rng.gamma(1 / spread, spread))
        )
    if design == "selection":
        data = data.join(pd.DataFrame(rng.normal(size=(n, 20))).add_prefix("noise"))
        return si.sparse_isoreg(f"{left} ~ . - arm", data.assign(**response), 3, family=family, **arguments)
    formula = f"{left} ~ increasing(x) + free(z)"
    return si.sparse_isoreg(formula, data.assign(**response), family=family, **arguments)


def alarms(name, rows):
    """A row of the table. Of the monotone tests, those of z are left out, since its clear slope never gives one."""
    is_global = rows["term"] == "GLOBAL"
    found = {"monotone": rows["pvalue"][(rows["assumption"] == "monotone") & (rows["term"] != "z")]}
    for kind in ("hazards", "odds"):
        own = rows["assumption"] == f"proportional {kind}"
        found |= {kind: rows["pvalue"][own & ~is_global], f"{kind}, GLOBAL": rows["pvalue"][own & is_global]}
    found["verdict"] = rows.groupby(["design", "family", "study"])["adjusted_pvalue"].min()
    return {"design": name} | {key: f"{(p < 0.05).mean():.1%}" if len(p) else "" for key, p in found.items()}


def level():
    every = []
    for design in NULLS:
        families = ("gaussian", "poisson") if design == "uneven noise" else awkward.FAMILIES
        tables = {(design, f, k): study(design, f, k).check().table for f in families for k in range(STUDIES)}
        every.append(pd.concat(tables, names=["design", "family", "study"]).reset_index().dropna(subset="pvalue"))
        yield alarms(design, every[-1])
    for family, rows in pd.concat(every, ignore_index=True).groupby("family", sort=False):
        yield alarms(f"all designs, {family}", rows)


def drifting(family, seed):
    """A binary covariate whose log ratio is 1 before a time or below a threshold, and 0 after it."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.normal(size=300), "arm": rng.integers(2, size=300)})
    link, arm = 0.5 * data["x"], data["arm"]
    if family == "cox":
        early, late = rng.exponential(np.exp(-link - arm)), 0.4 + rng.exponential(np.exp(-link))
        time = np.where(early < 0.4, early, late)
        data, left = data.assign(time=time.clip(max=2), event=time < 2), "Surv(time, event)"
    else:
        latent = link + rng.logistic(size=300)
        data, left = data.assign(y=1 * (latent + arm > -0.7) + (latent + arm / 2 > 0.5) + (latent > 1.5)), "y"
    return si.sparse_isoreg(f"{left} ~ x", data, family=family, adjust="arm")


def power():
    seeds = range(STUDIES)
    for design in ("U", "late fall", "wrong way"):
        found = {f: [study(design, f, k).check().table["pvalue"].iloc[0] for k in seeds] for f in awkward.FAMILIES}
        yield {"departure": design} | {family: f"{np.mean(np.less(p, 0.05)):.0%}" for family, p in found.items()}
    row = {"departure": "fading effect"} | dict.fromkeys(awkward.FAMILIES, "")
    for family in ("ordinal", "cox"):
        pvalues = [drifting(family, k).check().table["pvalue"].xs("arm", level="term").item() for k in seeds]
        row[family] = f"{np.mean(np.less(pvalues, 0.05)):.0%}"
    yield row


def bikeshare(folder):
    data = harness.read(folder, "bikeshare")
    fit = si.sparse_isoreg(f"{data.columns[0]} ~ .", data, 3, smooth=True, include=["hr"])
    seconds, checks = harness.timed(fit.check)
    for (_, term), row in checks.table.iterrows():
        yield {"term": term, "statistic": row["statistic"], "p-value": row["pvalue"], "seconds for all": seconds}


if __name__ == "__main__":
    sections = {"level": lambda _: level(), "power": lambda _: power(), "bikeshare": bikeshare}
    harness.run(__doc__, sections, needs_data=True)
