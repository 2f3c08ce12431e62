# %% [markdown]
# # Quick start
#
# Which three of 130 spinal-fluid measurements best tell cognitively impaired patients from controls, if all we
# assume is that risk moves one way with each?

# %%
import sparseiso as si

data = si.datasets.load("alzheimer_csf")
fit = si.sparse_isoreg("impaired ~ .", data, s=3)
print(fit.summary())
