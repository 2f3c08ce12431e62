"""Slow, obvious answers that share no code with the package."""

from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy.stats import rankdata


def upper_sets(X):
    """Every set of rows that holds all rows above each of its members, as a boolean matrix."""
    below = (X[:, None] <= X).all(axis=2)
    subsets = (np.arange(2 ** len(X))[:, None] >> np.arange(len(X)) & 1).astype(bool)
    return subsets[~((subsets @ below) & ~subsets).any(axis=1)]


def regression(X, y, w):
    """Peel off the upper set of greatest mean, again and again."""
    fitted, left = np.empty(len(y)), np.arange(len(y))
    while len(left):
        sets = upper_sets(X[left])[1:]
        means = sets @ (w * y)[left] / (sets @ w[left])
        top = sets[means.argmax()]
        fitted[left[top]], left = means.max(), left[~top]
    return fitted


def loss(X, y, w, kind):
    if kind == "squared":
        return w @ (y - regression(X, y, w)) ** 2
    return ((upper_sets(X) != y) @ w).min()


def correlation(x, y, w):
    """Spearman's, on rows repeated as the whole-number weights say."""
    x, y = np.repeat(x, w), np.repeat(y, w)
    return 0.0 if np.ptp(x) == 0 else np.corrcoef(rankdata(x), rankdata(y))[0, 1]


def ranked_supports(data, s, kind, direction, include, loss=loss):
    """Every signed support as (names, directions, loss), in the order of the tie rule."""
    names = [name for name in data.columns if name not in ("y", "w")]
    y, w = data["y"].to_numpy(float), data["w"].to_numpy()
    rho = {name: correlation(data[name].to_numpy(), y, w) for name in names}
    natural = {name: -1 if round(rho[name], 10) < 0 else 1 for name in names}
    allowed = {"increasing": [1], "decreasing": [-1], "both": [1, -1]}
    null = w @ (y - np.average(y, weights=w)) ** 2 if kind == "squared" else min(w @ y, w @ (1 - y))
    rows = []
    for terms in combinations(names, s):
        if set(include) <= set(terms):
            X = data[list(terms)].to_numpy(float)
            for signs in product(*(allowed.get(direction[name], [natural[name]]) for name in terms)):
                value = loss(X * signs, y, w, kind)
                contrary = [sign != natural[name] for name, sign in sorted(zip(terms, signs))]
                strength = round(sum(abs(rho[name]) for name in terms), 10)
                relative = float(f"{value / null:.10e}") if value > 1e-25 * null else 0  # its own means are rounded
                key = relative, -strength, sum(contrary), sorted(terms), contrary
                rows.append((key, terms, tuple("increasing" if sign > 0 else "decreasing" for sign in signs), value))
    return [row[1:] for row in sorted(rows)]


def random_problem(seed, rows=(4, 10), columns=(2, 6), distinct=(2, 3, 5, 50)):
    """A table with ties, weights and repeated columns, and arguments with signs and forced predictors."""
    rng = np.random.default_rng(seed)
    n, d = rng.integers(*rows), rng.integers(*columns)
    X = rng.integers(0, rng.choice(distinct), (n, d))
    if rng.random() < 0.3:
        X[:, 0] = X[:, -1]
    y = rng.integers(0, 6, n) + rng.choice([0, 8]) * (X[:, 0] - X[:, 1]) / (X.max() + 1)
    y[:2] = y.min() - 1, y.max() + 1
    binary = rng.random() < 0.6
    names = [f"g{k}" for k in rng.permutation(d)]
    data = pd.DataFrame(X, columns=names)
    data["y"] = (y >= np.quantile(y, 0.5).clip(y[0] + 0.5)).astype(int) if binary else y
    data["w"] = rng.integers(1, rng.choice([2, 5]), n)
    s = int(rng.integers(1, min(d, 4) + 1))
    words = ["auto"] if rng.random() < 0.4 else ["auto", "increasing", "decreasing", "both"]
    return data, {
        "s": s,
        "loss": "misclassification" if binary and rng.random() < 0.75 else "squared",
        "direction": {name: str(rng.choice(words)) for name in names},
        "include": names[: rng.integers(0, s + 1)] if rng.random() < 0.3 else [],
    }


def rational_loss(X, y, w, kind):
    """`loss` with no rounding at all, for a few rows."""
    y, w = (np.array([Fraction(value) for value in column.tolist()]) for column in (y, w))
    if kind != "squared":
        return min(w[chosen != y].sum() for chosen in upper_sets(X))
    total, left = 0, np.arange(len(y))
    while len(left):
        level, top = max(
            (((w * y)[left[rows]].sum() / w[left[rows]].sum(), rows) for rows in upper_sets(X[left])[1:]),
            key=lambda pair: (pair[0], pair[1].sum()),
        )
        total += (w[left[top]] * (y[left[top]] - level) ** 2).sum()
        left = left[~top]
    return total


def hard_problem(seed, rows=(5, 9), columns=(2, 5)):
    """Outliers of up to 10^7 times the spread, weights over 12 decades, and a large offset, each at random."""
    rng = np.random.default_rng([seed, 1])
    n, d = rng.integers(*rows), rng.integers(*columns)
    X = rng.integers(0, rng.choice([3, 6, 50]), (n, d))
    y = rng.normal(size=n).round(rng.choice([0, 9])) + rng.choice([0, 3]) * X[:, 0] / (X.max() + 1)
    y[:2] = y.min() - 1, y.max() + 1
    binary = rng.random() < 0.3
    for row in rng.choice(n, rng.integers(0, 3), replace=False):
        side = rng.choice([-1, 1])
        y[row] += side * 10 ** rng.choice([4, 7, rng.uniform(2, 7)])
        if rng.random() < 0.7:  # every support fits it, so it swells only the constant's loss
            X[row] = side * (100 + row)
    y = (y > np.sort(y)[:-1].mean()) * 1.0 if binary else y + rng.choice([0, 0, 1e9, -1e6])
    decades = [np.zeros(n), rng.uniform(-6, 6, n), 12.0 * (rng.random(n) < 0.3)][rng.integers(3)]
    data = pd.DataFrame(X).add_prefix("g").assign(y=y, w=10**decades)
    return data, {
        "s": int(rng.integers(1, min(d, 3) + 1)),
        "loss": "misclassification" if binary and rng.random() < 0.7 else "squared",
        "direction": str(rng.choice(["increasing", "increasing", "both"])),
    }


def optimum(data, s, loss, direction, evaluate=rational_loss):
    X, y, w = data.drop(columns=["y", "w"]).to_numpy(float), data["y"].to_numpy(), data["w"].to_numpy()
    return min(
        evaluate(X[:, columns] * signs, y, w, loss)
        for columns in combinations(range(X.shape[1]), s)
        for signs in product([1, -1] if direction == "both" else [1], repeat=s)
    )
