# %% [markdown]
# # The paper's simulation, repeated
#
# Do the three methods recover the support, and predict, as well as tables 1 and 2 of Gamarnik and Gaudio (2019) say?
#
# ## Data
#
# Predictors are uniform, and the truth is 1 at or above any of ten random anchors on three of them. Gaussian noise of
# variance 0.1 is added. Unlike the paper, we place the true support at random, so that no way of breaking ties can
# favour it.

# %%
import os
import warnings
from itertools import product

import pandas as pd

import sparseiso as si

TRIALS = 2 if os.environ.get("SPARSEISO_QUICK") else 300
METHODS = ["ipir", "lpsr", "slpsr"]
cells = pd.MultiIndex.from_product([[50, 100, 150, 200], METHODS, [5, 10, 20]], names=["n", "method", "d"])
published = pd.DataFrame(
    {
        "recovered": [
            *(62, 55, 57, 76, 29, 1, 62, 33, 26),
            *(92, 85, 90, 92, 33, 13, 76, 56, 49),
            *(98, 94, 91, 99, 50, 16, 86, 71, 65),
            *(95, 99, 92, 99, 46, 30, 86, 75, 63),
        ],
        "accuracy": [
            *(78.2, 77.8, 77.6, 77.4, 74.2, 65.9, 77.1, 76.1, 74.3),
            *(85.1, 85.8, 84.6, 84.1, 77.6, 75.0, 84.2, 83.9, 81.7),
            *(87.9, 87.8, 86.8, 87.8, 81.3, 77.9, 87.1, 86.6, 85.9),
            *(89.2, 89.8, 88.3, 89.1, 83.6, 83.4, 89.0, 88.9, 87.5),
        ],
    },
    index=cells,
)

# %% [markdown]
# ## Fit
#
# The paper's estimator has every direction increasing, no screening, and the min rule. Accuracy is that of the
# prediction cut at ½, against the noiseless truth at 500 new points.

# %%
warnings.simplefilter("ignore", si.SparseIsoWarning)  # LPSR warns of its ties in most trials
trials = []
for n, d, trial in product([50, 100, 150, 200], [5, 10, 20], range(TRIALS)):
    truth = si.datasets.simulate(n + 500, d, random_state=1_000_000 * n + 1000 * d + trial)
    train, test = truth.data[:n], truth.data[n:]
    for method in METHODS:
        solver = "search" if method == "ipir" else "auto"
        fit = si.sparse_isoreg("y ~ .", train, 3, method=method, direction="increasing", solver=solver, n_best=1)
        right = (fit.predict(test, rule="min") >= 0.5) == truth.function(test)
        trials.append((n, method, d, 100 * (fit.selected == truth.support), 100 * right.mean()))
outcomes = pd.DataFrame(trials, columns=[*cells.names, *published.columns]).groupby(cells.names)


def beside_the_paper(measure, digits):
    ours = outcomes[measure].agg(["mean", "sem"]).assign(paper=published[measure])
    text = ours.apply(lambda row: "{1:.{0}f} ± {2:.{0}f} ({3:.{0}f})".format(digits, *row), axis=1)
    return text.unstack("method").to_string()


# %% [markdown]
# Table 1, the percentage of supports recovered: ours ± its Monte Carlo standard error, with the paper's in brackets.
# The paper ran 100 trials a cell, so its own figures have standard errors of up to 5 points.

# %%
print(beside_the_paper("recovered", 0))

# %% [markdown]
# Table 2, the percentage accuracy.

# %%
print(beside_the_paper("accuracy", 1))

# %% [markdown]
# The largest gap from the paper, in points:

# %%
print((outcomes.mean() - published).abs().groupby(["method", "n"]).max().unstack("n").round(1))

# %% [markdown]
# ## Reading
#
# **Accuracy** agrees: IPIR and S-LPSR are within 3 points of table 2 in every cell.
#
# **IPIR's recovery** agrees from n = 150, and falls well short at n = 50 and 100 with 20 columns. The paper's figures
# barely drop as d grows, although 20 columns offer 1,140 supports and 5 offer 10. The paper always puts the true
# support first, and its authors' code fits only 0/1 values and breaks ties by the lowest index. With few rows many
# supports then tie, and the true one wins them all. That probably explains the gap; it cannot happen here.
#
# **S-LPSR** agrees to within the two studies' Monte Carlo errors, or nearly.
#
# **LPSR** is lower at d = 5 and higher at d = 10 from n = 100. Its optimum is often a plateau of halves, so the answer
# is whatever breaks the tie: the lowest index there, which is the truth, and rank correlation here.
#
# ## Limits
#
# The predictors are independent and the signal is strong, which flatters S-LPSR: it ranks columns one at a time.
# Random anchors can also leave a true column with almost no effect, so that no method reaches 100%.
