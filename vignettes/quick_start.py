# %% [markdown]
# # Quick start
#
# Which three of 130 spinal-fluid measurements best tell cognitively impaired patients from controls, if all we
# assume is that risk moves one way with each?
#
# ## Fit

# %%
import sparseiso as si

data = si.datasets.load("alzheimer_csf")
fit = si.sparse_isoreg("impaired ~ .", data, s=3)
print(fit.summary())

# %% [markdown]
# ## Reading
#
# No other triple misclassifies fewer of these 333 patients. Tau raises the risk, and `loss if dropped` shows that it
# matters most. Cystatin C is only weakly correlated with impairment by itself; it earns its place beside tau.

# %%
ax = fit.plot()
ax.figure.savefig("quick_start.png")
print("The figure is in quick_start.png.")

# %% [markdown]
# ## Limits
#
# The 4% training error is the best of 357,760 tries, so it is no forecast. Cross-validation repeats the search inside
# each fold, and sets simple models beside it.

# %%
print(fit.cross_validate().summary())

# %% [markdown]
# The exact fit is the one to use for a proof, or for threshold rules. To predict, use `smooth=True`, which keeps to
# three predictors, or `average="all"`, which takes as many as help.

# %%
print(fit.update(average="all").cross_validate().summary())
