# %% [markdown]
# # Multiple imputation
#
# **Question.** What is the effect of blood pressure on the progression of diabetes, when a confounder is often missing?
#
# **Data.** 442 patients (Efron et al., 2004). The table is complete, so we can hide values and see what is lost. Here
# the body mass index goes missing more often in those who do badly.

# %%
import numpy as np
import pandas as pd

import sparseiso as si

complete = si.datasets.load("diabetes")
chance = np.where(complete["progression"] > complete["progression"].median(), 0.55, 0.1)
patients = complete.assign(bmi=complete["bmi"].mask(np.random.default_rng(0).random(442) < chance))

formula, covariates = "progression ~ bp", "bmi + age"
fit = si.sparse_isoreg(formula, patients, adjust=covariates, missing="multiple")
print(fit.effects().summary())

# %% [markdown]
# **Reading.** Twenty completed tables are pooled by Rubin's rules. The missing information is the share of a term's
# variance that comes from the gaps. Beside it, here are the answer from the complete table, and that from filling in
# one value.

# %%
fits = {
    "nothing missing": si.sparse_isoreg(formula, complete, adjust=covariates),
    "multiple": fit,
    "impute": fit.update(missing="impute"),
}
rows = {name: one.effects().table.loc["bp", ["estimate", "ci_lower", "ci_upper"]] for name, one in fits.items()}
print(pd.DataFrame(rows).T.astype(float).round(1))

# %% [markdown]
# **Validation.** The result is one ordinary model. Each fold imputes from its own rows, and a held-out row is filled
# without its outcome, as a new patient would be.

# %%
print(f"R-squared: {fit.cross_validate(cv=5).measures['rsquared']:.2f}")

# %% [markdown]
# **Limits.** The values must be missing at random: the chance of a gap may depend on the outcome and the other columns,
# but not on the missing value itself. One study shows little; [the
# simulations](../evidence/simulations.md#multiple-imputation) measure the coverage.
