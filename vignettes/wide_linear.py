# %% [markdown]
# # Linear methods when p ≫ N
#
# Which penalty suits which truth? These are the experiments of Hastie, Tibshirani and Friedman (*The Elements of
# Statistical Learning*, chapters 16 and 18), as taught in De Bin's STK-IN4300, lecture 12.

# %%
import os

import numpy as np
import pandas as pd

import sparseiso as si
from sparseiso import highdim

TRIALS = 1 if os.environ.get("SPARSEISO_QUICK") else 20
rng = np.random.default_rng(0)


def frame(X, y):
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def with_noise(signal, ratio):
    """`ratio` is the variance of the noise over that of the signal."""
    return signal + rng.normal(0, signal.std() * ratio**0.5, len(signal))


class FirstRows:
    """A splitter that trains on the first n rows and tests on the rest."""

    def __init__(self, n):
        self.n = n

    def split(self, X, y):
        yield np.arange(self.n), np.arange(self.n, len(y))


# %% [markdown]
# ## The bet on sparsity
#
# 50 rows and 300 independent columns, of which 300, 30 or 10 matter, with noise a fifth of the signal. In the last row
# the truth is sparse and monotone but not linear: it is 1 when two columns are both above −0.5. The table has test R²
# for regression and accuracy for classification, in %.

# %%
results = []
for truth in ["300 linear", "30 linear", "10 linear", "2 monotone"]:
    for _ in range(TRIALS):
        X, k = rng.normal(size=(550, 300)), int(truth.split()[0])
        y = with_noise(X[:, :k] @ rng.normal(size=k) if k > 2 else (X[:, :2] > -0.5).all(axis=1) - 0.5, 0.2)
        for task, response in [("regression", y), ("classification", y > 0)]:
            methods = ["ridge", "linear-l1", "ipir"]
            table = si.compare("y ~ .", frame(X, response), 2, methods=methods, cv=FirstRows(50)).table
            score = table["rsquared"] if task == "regression" else 1 - table["error"]
            results.append({"truth": truth, "task": task, **(100 * score)})
names = {"linear-l1": "lasso", "ipir": "isotonic, s=2"}
print(
    pd.DataFrame(results)
    .groupby(["task", "truth"], sort=False)
    .mean()
    .rename(columns=names)
    .round()
    .sort_index(level=0, sort_remaining=False)
)

# %% [markdown]
# The lasso wins when the truth is sparse. When it is dense, ridge does better but nothing does well. The isotonic fit
# wins only on its own ground, and elsewhere pays heavily for its search.
#
# ## Forward stagewise against the lasso
#
# 1,000 columns in blocks of 20 with correlation 0.95, one active in each block, and noise 0.72 of the signal.

# %%
X = np.repeat(rng.normal(size=(60, 50)), 20, axis=1) * 0.95**0.5 + rng.normal(size=(60, 1000)) * 0.05**0.5
highdim.forward_stagewise("y ~ .", frame(X, with_noise(X[:, ::20] @ rng.normal(size=50), 0.72)), 0.02, 2000).plot()

# %% [markdown]
# The paths start alike. Then the lasso trades one correlated column for another, while stagewise keeps what it has.
#
# ## Ridge as p grows
#
# 100 rows, correlation 0.2, and a signal twice the noise. Test error is relative to the noise's variance.

# %%
results = []
for p in (20, 100, 1000):
    for _ in range(TRIALS):
        X = rng.normal(size=(600, p)) * 0.8**0.5 + rng.normal(size=(600, 1)) * 0.2**0.5
        signal = X @ rng.normal(size=p)
        data = frame(X, with_noise(signal, 0.5))
        for alpha in (0.001, 100, 1000):
            fit = highdim.ridge("y ~ .", data[:100], alpha)
            results.append((p, alpha, fit.effective_df, fit.evaluate(data[100:]).error / (signal.var() / 2)))
print(pd.DataFrame(results, columns=["p", "alpha", "df", "error"]).groupby(["p", "alpha"]).median().unstack().round(2))

# %% [markdown]
# With 20 columns almost no penalty is best. With 100, no penalty is a disaster. With 1,000, little can be learnt, and
# the heaviest penalty costs nothing.
#
# ## Supervised components, thresholded PLS and pre-conditioning
#
# A latent variable drives the response and 50 of 2,000 columns, in 100 training rows. First the test error of one
# component against the number of columns kept; then what two sparse methods select.

# %%
errors, selections = [], []
for _ in range(TRIALS):
    latent = rng.normal(size=400)
    data = frame(
        rng.normal(size=(400, 2000)) + np.outer(latent, np.arange(2000) < 50), latent + rng.normal(0, 1.5, 400)
    )
    train, test = data[:100], data[100:]
    for method in (highdim.supervised_pc, highdim.thresholded_pls):
        errors += [(method.__name__, k, method("y ~ .", train, k, 1).evaluate(test).error) for k in (10, 50, 200, 1000)]
    for name, fit in [
        ("stagewise on y", highdim.forward_stagewise("y ~ .", train)),
        ("pre-conditioned lasso", highdim.preconditioned_lasso("y ~ .", train, n_components=1)),
    ]:
        true = sum(int(column[1:]) < 50 for column in fit.selected)
        selections.append((name, true, len(fit.selected) - true, fit.evaluate(test).error))
print(pd.DataFrame(errors, columns=["method", "kept", "error"]).pivot_table("error", "method", "kept").round(2))
print(pd.DataFrame(selections, columns=["method", "true", "false", "error"]).groupby("method").mean().round(2))

# %% [markdown]
# PLS weights each column by its correlation with the response, noise included, so it suffers more from columns that
# slip through. Pre-conditioning removes most of the response's noise before selecting.
#
# ## Limits
#
# Each experiment is built to favour some method. On real data, let `si.compare` decide.
