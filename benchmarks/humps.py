"""How often a summary names a column as humped: wrongly on monotone data, and rightly among thousands of columns.

Run `python benchmarks/humps.py [STUDIES]`. For speed, the selection is the three columns of strongest rank correlation.
"""

import sys
from itertools import product
from types import SimpleNamespace

import numpy as np
import pandas as pd

from sparseiso.design.design import build_design
from sparseiso.model.humps import humped
from sparseiso.smooth.candidates import associations_in

FAMILIES = ("gaussian", "binomial", "ordinal", "poisson", "cox")
MONOTONE = {
    "lines": lambda z: z[:, 0] + z[:, 1] - z[:, 2],
    "hinges": lambda z: z[:, :3].clip(0).sum(axis=1) + z[:, 3:5].clip(max=0).sum(axis=1),
    "saturating": lambda z: 2 * np.tanh(2 * (z[:, 0] + z[:, 1])),
    "interacting": lambda z: 2 * np.minimum(z[:, 0], z[:, 1]) + 2 * (z[:, 2] > 0) * (z[:, 3] > 0),
    "opposed": lambda z: 2 * z[:, 0].clip(0) - z[:, 1],
}
# rows, columns, the correlation of neighbouring columns, whether they are skewed, and the rows of a group
LAYOUTS = {
    "plain": (400, 10, 0.0, False, 1),
    "correlated, skewed": (2000, 10, 0.8, True, 1),
    "groups": (400, 10, 0.5, False, 8),
    "wide": (150, 1000, 0.5, False, 1),
}


def named(shape, layout, family, rng):
    n, d, correlation, skewed, size = layout
    z = np.repeat(rng.normal(size=(n // size, d)), size, axis=0)
    for k in range(1, d):
        z[:, k] = correlation * z[:, k - 1] + np.sqrt(1 - correlation**2) * z[:, k]
    link = shape(z) + (size > 1) * np.repeat(rng.normal(size=n // size), size)
    link -= link.mean()
    data = pd.DataFrame(np.exp(z) if skewed else z).add_prefix("x")
    latent = link + rng.logistic(size=n)
    time = rng.exponential(np.exp(-link))
    response = {
        "gaussian": {"y": link + rng.normal(size=n)},
        "binomial": {"y": 1 * (latent > 0)},
        "ordinal": {"y": np.digitize(latent, [-1, 0, 1])},
        "poisson": {"y": rng.poisson(np.exp(1 + link / 2))},
        "cox": {"time": time.clip(max=2), "event": 1 * (time < 2)},
    }[family]
    formula = "Surv(time, event) ~ ." if family == "cox" else "y ~ ."
    groups = np.arange(n) // size if size > 1 else None
    sample = build_design(formula, data.assign(**response), 0, family=family, groups=groups).sample
    selected = tuple(np.argsort(-np.abs(associations_in(sample)))[:3].tolist())
    best, predictor = SimpleNamespace(columns=selected), SimpleNamespace(directions={})
    return humped(SimpleNamespace(target=sample, best=best, predictor=predictor))


def main(studies):
    rng = np.random.default_rng(0)
    alarms = [
        (shape, layout, family, bool(named(MONOTONE[shape], LAYOUTS[layout], family, rng)))
        for shape, layout, family, _ in product(MONOTONE, LAYOUTS, FAMILIES, range(studies))
    ]
    table = pd.DataFrame(alarms, columns=["shape", "layout", "family", "named"])
    print(f"Named in {table['named'].mean():.1%} of {len(table)} monotone data sets")
    print(table.pivot_table("named", "shape", "layout"), table.groupby("family")["named"].mean(), sep="\n")
    for family in FAMILIES:
        wide = (400, 3000, 0.0, False, 1)
        found = [named(lambda z: z[:, 0] - z[:, 9] ** 2, wide, family, rng) == (9,) for _ in range(studies)]
        print(f"{family}: the one humped column of 3,000, and no other, in {sum(found)} of {studies}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20)
