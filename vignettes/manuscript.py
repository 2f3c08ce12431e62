# %% [markdown]
# # From a data frame to a manuscript
#
# In node-positive breast cancer, which two tumour measurements best foretell recurrence, and do they add to age,
# menopause and hormone therapy?
#
# ## Data
#
# The German Breast Cancer Study Group followed 686 women. `time` is in days, and `event` is a recurrence or death. A
# third of the women are held back before anything is fitted.

# %%
from pathlib import Path

import sparseiso as si

data = si.datasets.load("gbsg2")
data["years"] = data.pop("time") / 365.25
train = data.sample(frac=2 / 3, random_state=0)
test = data.drop(train.index)
print(f"{len(train)} women to fit, with {train['event'].sum()} events")
print(f"{len(test)} held back, with {test['event'].sum()} events")

# %% [markdown]
# ## Fit
#
# The covariates in `adjust` are always in the Cox model. The five other columns are the candidates.

# %%
fit = si.sparse_isoreg("Surv(years, event) ~ .", train, s=2, adjust="age + menopause + hormones")
print(fit.directions.to_string())
fit.plot(kind="terms")

# %% [markdown]
# The risk rises with the number of positive nodes and falls with the progesterone receptor. The rug shows how few
# women lie under the right-hand end of each curve.
#
# ## Effects
#
# Refitting the chosen columns in an ordinary Cox model would give p-values that are too small. These allow for the
# selection.

# %%
effects = fit.effects()
print(effects.summary())
forest = effects.plot()

# %% [markdown]
# Eleven nodes carry a little over twice the hazard of one. Both markers' intervals exclude 1; no covariate's does.
#
# ## Validation at five years

# %%
validation = fit.evaluate(test, time=5)
print(validation.summary())

# %% [markdown]
# ## Added value
#
# `differences` pairs the models woman by woman. Against the covariates alone, the markers raise the concordance and
# the five-year AUC, and lower the Brier score.

# %%
added = validation.differences.loc["covariates only"]
print(added.loc[["concordance", "auc", "brier"]].to_string(float_format="{:.2g}".format))

# %% [markdown]
# ## Calibration
#
# Each point is a fifth of the held-back women: their mean predicted risk, and the Kaplan-Meier estimate of what befell
# them. The histogram shows where the predictions lie.

# %%
calibration = validation.plot(kind="calibration")

# %% [markdown]
# ## Risk groups
#
# The cuts come from the training rows and the curves from the held-back ones, so the log-rank test is a fair one.

# %%
groups = fit.kaplan_meier(test, n_groups=3)
print(groups.summary())
curves = groups.plot()
curves.set_xlabel("years")

# %% [markdown]
# ## Export
#
# Every summary gives LaTeX and CSV, and every plot returns matplotlib axes. The saved model lets another centre
# validate it without the training table.

# %%
Path("effects.tex").write_text(effects.summary().as_latex(), encoding="utf-8")
Path("validation.csv").write_text(validation.summary().as_csv(), encoding="utf-8")
for name, ax in {"forest": forest, "calibration": calibration, "kaplan_meier": curves}.items():
    ax.figure.savefig(f"{name}.pdf")
fit.save("model.json")
print(f"AUC of the saved model: {si.load('model.json').evaluate(test, time=5).measures['auc']:.3f}")

# %% [markdown]
# ## Limits
#
# - The held-back women come from the same trial. That is internal validation; another hospital may differ.
# - The markers beat the covariates, but these rows do not tell the fit from a linear Cox model, or from the best single
#   predictor.
# - The hazard ratios are associations, and take the hazards to be proportional, which is not tested here.
# - With about 45 women a point, the calibration plot can show only a gross error.
