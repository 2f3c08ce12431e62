"""Times one job on a long table, on one thread, with whichever sparseiso is on the path, and prints JSON.

long_tables.py runs it for two trees. It uses only public names, so that it runs on every release.
"""

import json
import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
from harness import timed, with_peak
from scipy.special import expit
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

import sparseiso as si

QUIET = {"smooth": True, "n_jobs": 1, "progress": False}


def table(n, seed=0):
    """Twenty columns, neighbours correlated at 0.3. Eight matter: lines, curves, a product and two weak lines."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(20, n))
    for k in range(1, 20):
        X[k] = 0.3 * X[k - 1] + np.sqrt(0.91) * X[k]
    link = 0.8 * X[0] + np.tanh(2 * X[3]) - 0.6 * X[6] + 0.7 * np.maximum(X[9], 0) + 0.4 * X[12] - 0.3 * X[15]
    link += 0.6 * expit(2 * X[0]) * X[12] + 0.1 * (X[17] + X[19]) - 1
    return pd.DataFrame(X.T, copy=False).add_prefix("g"), link, rng


def logistic(n, seed=0):
    data, link, rng = table(n, seed)
    data["y"] = 1 * (rng.random(n) < expit(link))
    return data


def survival(n, seed=0):
    data, link, rng = table(n, seed)
    lived, followed = rng.exponential(np.exp(-link)), rng.exponential(3, n)
    return data.assign(time=np.minimum(lived, followed), event=lived < followed)


def cox_loss(new, risk):
    """Minus the log partial likelihood per event, less that of no predictors. There are no ties."""
    order = np.argsort(-new["time"].to_numpy())
    risk, event = risk.to_numpy()[order], new["event"].to_numpy()[order]
    return np.mean((np.logaddexp.accumulate(risk) - risk - np.log(np.arange(1, len(risk) + 1)))[event])


def fit_and_summary(make, formula, n, s, loss):
    si.sparse_isoreg(formula, make(200), s, **QUIET).summary()  # the kernels are loaded
    seconds, fit = timed(si.sparse_isoreg, formula, make(n), s, **QUIET)
    new = make(50_000, seed=1)
    return {"fit": seconds, "summary": timed(fit.summary)[0], "test loss": loss(new, fit.predict(new))}


def validation():
    si.sparse_isoreg("y ~ .", logistic(200), 6, **QUIET).cross_validate(cv=2)
    seconds, found = timed(si.sparse_isoreg("y ~ .", logistic(50_000), 6, **QUIET).cross_validate, cv=5)
    return {"cross_validate": seconds, "test loss": found.measures["log_loss"]}


def boosting():
    from sklearn.ensemble import HistGradientBoostingClassifier

    data, new = logistic(100_000), logistic(50_000, seed=1)
    y = data.pop("y")
    seconds, model = timed(HistGradientBoostingClassifier(random_state=0).fit, data, y, repeats=3)
    return {"fit": seconds, "test loss": log_loss(new.pop("y"), model.predict_proba(new)[:, 1])}


def small():
    """A logistic and a Cox fit of 300 rows together, at their quickest."""
    jobs = [("y ~ .", logistic(300)), ("Surv(time, event) ~ .", survival(300))]
    return {"fit": sum(min(timed(si.sparse_isoreg, *job, 3, **QUIET)[0] for _ in range(30)) for job in jobs)}


_logistic = partial(fit_and_summary, logistic, "y ~ .", s=6, loss=lambda new, risk: log_loss(new["y"], risk))
JOBS = {
    "logistic": partial(_logistic, n=100_000),
    "cox": partial(fit_and_summary, survival, "Surv(time, event) ~ .", 50_000, 5, cox_loss),
    "validation": validation,
    "small": small,
    "million": partial(_logistic, n=1_000_000),
    "boosting": boosting,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    import sklearn.ensemble  # noqa: F401 (its threads can be limited only once it is loaded)

    with threadpool_limits(1):
        print(json.dumps(with_peak(JOBS[sys.argv[1]])))
