# %% [markdown]
# # Regression: salaries and fuel economy
#
# When a relation is monotone but far from linear, how many predictors does it take, and how sure is a prediction?
#
# ## Baseball salaries
#
# Log salary rises steeply over a player's first years and then levels off. Cross-validation chooses s.

# %%
import matplotlib.pyplot as plt

import sparseiso as si

hitters = si.datasets.load("hitters")
tuning = si.cv_sparse_isoreg("logSalary ~ .", hitters, s=range(1, 5), rule="1se", cv=5)
print(tuning.summary())
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
tuning.plot(ax=left)
si.sparse_isoreg("logSalary ~ .", hitters, s=1).plot(ax=right)

# %% [markdown]
# The nested estimate allows for that choice too.

# %%
print(tuning.nested(cv=3).summary())

# %% [markdown]
# ## Fuel economy
#
# `origin` is a nominal code, so it is left out. Two predictors can be drawn whole; the pale corners are where
# monotonicity leaves the prediction open.

# %%
auto = si.datasets.load("auto")
train, new = auto[auto.index % 80 > 0], auto[::80]
fits = {f"s = {s}": si.sparse_isoreg("mpg ~ . - origin", train, s) for s in (1, 2, 3)}
print(si.summary_col(fits))
fits["s = 2"].plot()

# %% [markdown]
# For five cars that were held back, here are 90% prediction intervals. `rule_min` and `rule_max` are not an interval
# for the outcome: they show only how far the training cars pin the function down at that point.

# %%
print(fits["s = 2"].get_prediction(new).summary_frame(alpha=0.1).assign(mpg=new["mpg"]).round(1))

# %% [markdown]
# ## Limits
#
# The fit is flat beyond the training range, so it cannot foresee a lighter or newer car than any it has seen. The
# intervals are about equally wide everywhere, and cover 90% on average, not for each kind of car.
