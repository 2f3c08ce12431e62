# %% [markdown]
# # The paper's cancer study, on public data
#
# Gamarnik and Gaudio (2019) found that three genes and a monotone classifier beat k-NN and a polynomial SVM by a wide
# margin, on data that may not be shared. Does that hold on the Wisconsin breast cancer data?
#
# ## Data and design
#
# As in their table 3: 100 to 400 training rows, s from 1 to 5, searched signs, both rules, and ten trials. The rivals
# get all 30 columns, standardised, and their best setting in hindsight. We add this package's defaults, which take
# each sign from the correlation and use the blend rule.

# %%
import os
import warnings
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import sparseiso as si

QUICK = bool(os.environ.get("SPARSEISO_QUICK"))
TRIALS, ROWS, SIZES = (1, [100], [1, 3]) if QUICK else (10, [100, 200, 300, 400], [1, 2, 3, 4, 5])
warnings.simplefilter("ignore", si.ComparabilityWarning)  # searched signs set this off, with good reason
warnings.simplefilter("ignore", si.ExtrapolationWarning)  # a few tumours are far larger than the rest
wdbc = si.datasets.load("wdbc")
X, y = wdbc.drop(columns="malignant"), wdbc["malignant"]
X = (X - X.mean()) / X.std()
rivals = [("k-NN", KNeighborsClassifier(k)) for k in (1, 3, 5, 7, 9, 11, 15)]
rivals += [("SVM", SVC(kernel="poly", C=c, degree=p)) for c, p in product((10, 100, 500, 1000), (1, 2, 3, 4))]


def accuracy(X, n, sizes):
    """Mean test accuracy in %, by method and s."""
    ours, theirs = [], []
    for trial in range(TRIALS):
        train, test = np.split(np.random.default_rng(trial).permutation(len(y)), [n])
        data, new, truth = X.assign(y=y).iloc[train], X.iloc[test], y.iloc[test]
        for s in sizes:
            for name, settings, rules in [
                ("IPIR", {"direction": "both", "solver": "search"}, ["min", "max"]),
                ("TSIR", {"direction": "both", "method": "slpsr"}, ["min", "max"]),
                ("default", {"solver": "search"}, ["blend"]),
            ]:
                fit = si.sparse_isoreg("y ~ .", data, s, n_best=1, **settings)
                ours += [(f"{name} {rule}", s, 100 * (fit.predict_class(new, rule) == truth).mean()) for rule in rules]
        for k, (name, model) in enumerate(rivals):
            theirs.append((name, k, 100 * model.fit(X.iloc[train], y.iloc[train]).score(new, truth)))
    ours = pd.DataFrame(ours, columns=["method", "s", "score"]).pivot_table("score", "s", "method", sort=False)
    theirs = pd.DataFrame(theirs, columns=["method", "setting", "score"]).pivot_table("score", "setting", "method")
    return ours.assign(**theirs.max())


# %% [markdown]
# ## Table 3

# %%
print(pd.concat({n: accuracy(X, n, SIZES) for n in ROWS}, names=["n"]).round(1).to_string())

# %% [markdown]
# ## Figure 1: the labelled points, for s = 2 and 3

# %%
for s in (2, 3):
    si.sparse_isoreg("malignant ~ .", wdbc, s).plot()

# %% [markdown]
# ## Figure 2: accuracy as noise is added to the inputs
#
# With s = 3 and 200 training rows. The noise is in standard deviations of each column.

# %%
noise = np.random.default_rng(0).normal(size=X.shape)
levels = [0, 0.5] if QUICK else [0, 0.1, 0.2, 0.3, 0.4, 0.5]
curves = pd.DataFrame({level: accuracy(X + level * noise, 200, [3]).loc[3] for level in levels}).T
with plt.style.context("tableau-colorblind10"):
    curves.plot(style=["o-", "o--", "s-", "s--", "D-", "^:", "v:"], xlabel="noise", ylabel="test accuracy, %")

# %% [markdown]
# ## Reading
#
# **It does not hold here.** The SVM and k-NN, on all 30 columns, win every cell. With three columns the package's
# defaults come within 2 to 4 points of the SVM.
#
# **The paper's own IPIR collapses from s = 3.** Radius, perimeter and area are nearly one measurement. Given
# opposite signs, two of them leave almost no rows comparable, so the training loss is 0 and the rules have nothing
# to go on. That is what `ComparabilityWarning` is for. In figure 2, noise breaks those correlations and so helps it.
#
# **TSIR matches or beats IPIR in nearly every cell**, as it did in most of the paper's. It ranks columns one at a
# time, and so never falls into that trap.
#
# ## Limits
#
# One data set, whose 30 columns are strongly correlated and nearly linearly separable. The rivals are flattered by
# hindsight, as in the paper. `si.compare` tunes them inside the folds instead.
