# %% [markdown]
# # How many patients do I need?
#
# A pilot study gives a model. Would a larger study give a better one, and would it pick the same predictors?
# `learning_curve` answers from the pilot alone. To check its answer we need a table that is long enough to hold the
# larger study too, so diamonds stand in for patients here: the pilot is 200 of 53,940.

# %%
import numpy as np
import pandas as pd

import sparseiso as si

everything = si.datasets.load("diamonds").sample(frac=1, random_state=0)
pilot, rest = everything[:200], everything[200:]
formula = "np.log(price) ~ carat + color + clarity + cut + depth + table"
fit = si.sparse_isoreg(formula, pilot, s=3)
curve = fit.learning_curve()
print(curve.summary())

# %%
ax = curve.plot()

# %% [markdown]
# ## Planning
#
# `rows_needed` reads the curve backwards. It gives infinity for a goal that the simulated sizes do not reach.

# %%
now = curve.table.loc[200, "error"]
print("to cut the error by a third:", curve.rows_needed(error=2 / 3 * now))
print("to cut it to a hundredth:", curve.rows_needed(error=now / 100))

# %% [markdown]
# ## Was the forecast right?
#
# Now we really run five studies of each size, and test them on 5,000 other rows.

# %%
test, real = rest[-5000:], {}
for rows in curve.table.index:
    fits = [si.sparse_isoreg(formula, rest[k * rows : (k + 1) * rows], s=3, n_best=1) for k in range(5)]
    real[rows] = {
        "real error": np.mean([((one.predict(test) - np.log(test["price"])) ** 2).mean() for one in fits]),
        "real recovery": np.mean([one.selected == fit.selected for one in fits]),
    }
print(curve.table.join(pd.DataFrame(real).T).round(3))

# %% [markdown]
# ## Limits
#
# The curve starts from the pilot's own cross-validated error, so a lucky pilot shifts all of it. The band allows for
# that. The simulated response follows a model of the pilot, and so lacks any structure that 200 rows cannot show.
# Recovery assumes that the predictors that the summary names are the true ones.
# [The simulations](../evidence/simulations.md#the-learning-curve) measure the forecasts on nine tables.
