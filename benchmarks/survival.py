"""Delayed entry and competing risks: the incidence on mgus2, the level of the tests, and time and memory."""

from time import process_time

import numpy as np
import pandas as pd
from harness import in_new_process, read, run

import sparseiso as si
from sparseiso.analyses.risk_groups.curves import between_groups, curve
from sparseiso.families.times import Times

STUDIES = 200
ENTRY, COMPETING = "Surv(start, stop, event)", "Surv(stop, status, cause=1)"
EFFECT = 0.5  # the log hazard ratio, or log subdistribution hazard ratio, of `arm`. `noise` has none


def patients(rng, n):
    return pd.DataFrame({"arm": rng.integers(2, size=n), "noise": rng.lognormal(size=n), "id": np.arange(n)})


def late_entry(rng, n):
    """Only those who outlive their entry are seen."""
    data = patients(rng, 4 * n)
    start, time = rng.uniform(0, 1, 4 * n), rng.exponential(np.exp(-EFFECT * data["arm"]))
    stop = np.minimum(time, start + rng.uniform(0, 2, 4 * n))
    return data.assign(start=start, stop=stop, event=time == stop)[time > start][:n]


def visits(rng, n, most=20):
    """A row a visit. Patients change arm, and the noise drifts."""
    data = patients(rng, n).loc[np.repeat(np.arange(n), most)].reset_index(drop=True)
    start = np.tile(np.arange(most), n)
    arm = 1 * (start >= rng.integers(-5, most, n)[data["id"]])
    wait = rng.exponential(15 * np.exp(-EFFECT * arm))
    data = data.assign(arm=arm, noise=data["noise"] + start / 5, start=start, event=wait < 1)
    data["stop"] = start + np.minimum(wait, 1)
    return data[data.groupby("id")["event"].cumsum() - data["event"] == 0]


def causes(rng, n, effect=EFFECT, share=0.3):
    """Fine and Gray's own design, in which the subdistribution hazards are proportional."""
    data = patients(rng, n)
    u, ratio = rng.random(n), np.exp(effect * data["arm"])
    is_first = u < 1 - (1 - share) ** ratio
    first = -np.log1p(-np.where(is_first, 1 - (1 - u) ** (1 / ratio), 0) / share)
    time, left = np.where(is_first, first, rng.exponential(1 + data["arm"])), rng.uniform(0, 4, n)
    return data.assign(stop=np.minimum(time, left), status=(time < left) * (2 - is_first))


def mgus2(folder):
    data = read(folder, "mgus2")
    fit = si.sparse_isoreg("Surv(time, status, cause='progression', censored='censored') ~ .", data, missing="impute")
    plain = si.sparse_isoreg("Surv(time, status == 'progression') ~ .", data, missing="impute")
    progressed, died = ((data["status"] == status).to_numpy() for status in ("progression", "death"))
    rows = Times(data["time"].to_numpy(float), progressed, np.zeros(len(data), int), competing=died)
    observed = curve(rows, np.ones(len(data)))
    for years in (10, 20, 30):
        yield {
            "years": years,
            "Aalen-Johansen": observed["incidence"][observed["time"] <= 12 * years].iloc[-1],
            "with cause=": fit.predict_incidence(None, 12 * years).mean().item(),
            "deaths censored": plain.predict_incidence(None, 12 * years).mean().item(),
        }


def effects(folder):
    designs = {
        "delayed entry, 150 patients": (ENTRY, late_entry, 150),
        "80 patients of up to 20 rows": (ENTRY, visits, 80),
        "competing risks, 200 patients": (COMPETING, causes, 200),
    }
    for name, (response, draw, n) in designs.items():
        rng, found = np.random.default_rng(0), []
        for _ in range(STUDIES):
            fit = si.sparse_isoreg(f"{response} ~ arm + noise", draw(rng, n), s=2, groups="id", interactions=False)
            table = fit.effects().table
            covered = table.loc["arm", "ci_lower"] <= EFFECT <= table.loc["arm", "ci_upper"]
            found.append([covered, table.loc["noise", "pvalue"] < 0.05])
        covered, alarms = np.mean(found, axis=0)
        yield {"design": name, "95% interval covers": f"{covered:.1%}", "noise has p < 0.05": f"{alarms:.1%}"}


def groups(folder):
    """The test between three groups of one incidence, in 1,000 studies."""
    for n in (60, 200, 600):
        rng, alarms = np.random.default_rng(0), []
        for _ in range(1000):
            data = causes(rng, n, effect=0)
            status = data["status"].to_numpy()
            rows = Times(data["stop"].to_numpy(), status == 1, np.zeros(n, int), competing=status == 2)
            test = between_groups(rows, data["arm"].to_numpy() * rng.integers(1, 3, n))
            alarms.append(test is not None and test.pvalue < 0.05)
        yield {"patients": n, "p < 0.05": f"{np.mean(alarms):.1%}"}


def out_of_fold(folder):
    """The log-rank test of cross-validated risk groups, on noise, in 300 studies."""
    rng, statistics = np.random.default_rng(0), []
    for _ in range(300):
        data = {"x": rng.normal(size=100), "time": rng.exponential(size=100), "event": rng.random(100) < 0.7}
        fit = si.sparse_isoreg("Surv(time, event) ~ x", data, n_jobs=1, progress=False)
        statistics.append(fit.cross_validate(5).kaplan_meier().statistic)
    limit = 3.841 / np.array([1 + 5 / 4, 1])  # chi-squared's 95% point, without and with the correction
    yield dict(zip(["p < 0.05, uncorrected", "as reported"], (np.c_[statistics] > limit).mean(axis=0).tolist()))


def at_size(response, n):
    rng = np.random.default_rng(0)
    draw, time = (late_entry, None) if response == ENTRY else (causes, 1)
    formula = f"{response} ~ arm + noise"
    si.sparse_isoreg(formula, draw(rng, 200), s=2).evaluate(draw(rng, 200), time=time)  # kernels are loaded
    train, test = draw(rng, n), draw(rng, n)
    start = process_time()
    fit = si.sparse_isoreg(formula, train, s=2)
    fitted = process_time()
    fit.evaluate(test, time=time)
    return {"response": response, "rows": n, "fit, CPU s": fitted - start, "evaluate, CPU s": process_time() - fitted}


def scale(folder):
    for response in (ENTRY, COMPETING):
        for n in (25_000, 100_000):
            yield in_new_process(at_size, response, n)


if __name__ == "__main__":
    run(
        __doc__,
        {"mgus2": mgus2, "effects": effects, "groups": groups, "out_of_fold": out_of_fold, "scale": scale},
        needs_data=True,
    )
