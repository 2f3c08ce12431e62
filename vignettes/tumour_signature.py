# %% [markdown]
# # A tumour signature, from screening to validation
#
# Can three genes tell Ewing's sarcoma from three other childhood tumours?
#
# ## Data
#
# Khan et al. (2001) measured 2,308 genes in 63 training and 20 test tumours. The test set is kept for the end.

# %%
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt

import sparseiso as si

khan = si.datasets.load("khan")
khan["class"] = khan["class"].eq("EWS").map({True: "EWS", False: "other"})
train, test = khan[:63], khan[63:]

# %% [markdown]
# ## Fit
#
# `screen` keeps the 20 genes most correlated with the class. Screening is part of the fit, so every resample below
# repeats it.

# %%
fit = si.sparse_isoreg("class ~ .", train, s=3, screen=20, positive="EWS")
print(fit.summary())

# %% [markdown]
# ## Reading
#
# The fit is perfect, and so are many others: the training data cannot single out a triple. Half-samples show which
# genes recur, and a permutation test shows that the signal itself is real.

# %%
stability, permutations = fit.stability(), fit.permutation_test(99)
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
stability.plot(ax=left)
permutations.plot(ax=right)
print(stability.summary())

# %%
print(fit.cross_validate().summary())

# %% [markdown]
# Now the test set, scored as a colleague would: from the saved model.

# %%
with tempfile.TemporaryDirectory() as folder:
    fit.save(Path(folder, "signature.json"))
    signature = si.load(Path(folder, "signature.json"))
print(signature.rules(threshold=0.5).summary())
print(signature.evaluate(test).summary())

# %% [markdown]
# ## Limits
#
# Twenty test tumours leave a wide interval. And the three genes are *a* signature, not *the* signature: report the
# selection frequencies with them.
