"""A simulated cohort with a response of every family."""

import numpy as np
import pandas as pd

import sparseiso as si

GRADES = ["none", "mild", "severe"]
RESPONSES = {"gaussian": "y", "binomial": "ill", "ordinal": "grade", "poisson": "visits", "cox": "Surv(time, event)"}
MARKERS = " ~ m0 + m1 + m2 + m3"


def cohort(n=160, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 4))).add_prefix("m")
    data = data.assign(age=rng.uniform(30, 80, n), centre=rng.choice(list("abc"), n), patient=np.arange(n) // 4)
    link = data["m0"] - data["m1"] + ((data["age"] - 55) / 20) ** 2
    return data.assign(
        y=link + rng.normal(size=n),
        ill=np.where(link + rng.logistic(size=n) > 0.5, "yes", "no"),
        grade=pd.cut(link + rng.logistic(size=n), [-99, 0, 2, 99], labels=GRADES),
        visits=rng.poisson(np.exp(link / 2)),
        time=rng.exponential(np.exp(-link)).round(2),
        event=rng.random(n) < 0.8,
    )


def fitted(family, data, **arguments):
    return si.sparse_isoreg(RESPONSES[family] + MARKERS, data, 2, family=family, **arguments)
