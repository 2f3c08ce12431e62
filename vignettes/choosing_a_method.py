# %% [markdown]
# # Choosing a method, and reading the bounds
#
# IPIR is exact; the two-stage methods are heuristics. When does the difference matter, and what is guaranteed?
#
# ## Data
#
# The response depends on `a` and `b`. Three echoes of `a` are each more correlated with it than `b` is.

# %%
import numpy as np
import pandas as pd

import sparseiso as si

rng = np.random.default_rng(0)
data = pd.DataFrame(rng.random((300, 8)), columns=["a", "b", *(f"noise{k}" for k in range(6))])
data = data.assign(**{f"echo{k}": data["a"] + rng.normal(0, 0.1, 300) for k in range(3)})
data["y"] = 2 * data["a"] + data["b"] ** 3 + rng.normal(0, 0.2, 300)

# %% [markdown]
# ## Fit

# %%
fits = {method: si.sparse_isoreg("y ~ .", data, 2, method=method) for method in ("ipir", "lpsr", "slpsr")}
print(si.summary_col(fits))

# %%
methods = ["ipir", "ipir-smooth", "ipir-all", "slpsr", "linear-subset", "boosting"]
scores = si.compare("y ~ .", data, 2, methods=methods, cv=5)
print(scores.summary())
scores.plot()

# %% [markdown]
# ## Reading
#
# S-LPSR ranks columns one at a time, so it takes an echo. IPIR judges whole supports and finds `b`. Use IPIR unless s
# is too large for it to finish, and even then prefer `screen` to a heuristic. The exact fit is for a proof and for
# rules; to predict, use the smooth fit ("ipir-smooth"). Averaging ("ipir-all") gains nothing here, where one support
# is clearly right. It pays when many are about equally good, as is usual with genes.
#
# ## The bounds
#
# The paper's theorems show that the estimators are consistent. At any real sample size they guarantee nothing. For a
# classifier, the last row is a bound that does say something, and it allows for the search.

# %%
report = si.sparse_isoreg("malignant ~ .", si.datasets.load("wdbc"), 3).consistency_bound()
print(report.summary())
report.plot()

# %% [markdown]
# ## Limits
#
# That bound holds for any distribution, and so is several times the error that cross-validation estimates. Quote it as
# a guarantee, and the cross-validated error as the estimate.
