# %% [markdown]
# # From a data frame to a manuscript
#
# In node-positive breast cancer, which two tumour measurements best foretell recurrence, and do they add to age,
# menopause and hormone therapy? This page makes each table and figure that the TRIPOD statement asks of a prediction
# model's report, and the headings give its item numbers.
#
# ## Participants (13)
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
# ## Model development (14)
#
# The covariates in `adjust` are always in the Cox model. The five other columns are the candidates.

# %%
covariates = "bs(age, df=3) + menopause + hormones"
fit = si.sparse_isoreg("Surv(years, event) ~ .", train, s=2, adjust=covariates, interactions=False)
print(fit.directions.to_string())
fit.plot(kind="terms")

# %% [markdown]
# The risk rises with the number of positive nodes and falls with the progesterone receptor. The rug shows how few
# women lie under the right-hand end of each curve.
#
# ## Assumptions (10)

# %%
checks = fit.check()
print(checks.summary())
assumptions = checks.plot()

# %% [markdown]
# Nothing fails once the eight tests are allowed for. The receptor comes nearest: its protection seems to fade with
# time, which a report should mention.
#
# ## Effects (14, 15)
#
# Refitting the chosen columns in an ordinary Cox model would give p-values that are too small. These allow for the
# selection.

# %%
effects = fit.effects(n_splits=20, contrasts={"nodes": (1, 10), "age": (35, 50)})
print(effects.summary())
forest = effects.plot()
bands = effects.plot(kind="curves")

# %% [markdown]
# Ten nodes carry a little over twice the hazard of one, and hormone therapy lowers it by over a third. Age matters as
# a whole, though no one contrast need show it: its curve falls and then rises.
#
# ## The model, for use on paper (15)
#
# `interactions=False` made the fit a sum of its terms, so a nomogram can show it whole.

# %%
nomogram = fit.plot(kind="nomogram", times=[2, 5])

# %% [markdown]
# `fit.equation()` prints the same model as a table. One woman's five-year risk has an interval, which allows for the
# selection.

# %%
risks = fit.get_prediction(test[:3], time=5).summary_frame()
print(risks[["mean", "mean_ci_lower", "mean_ci_upper"]].round(2))

# %% [markdown]
# ## Performance at five years (16)
#
# Cross-validation repeats the selection in every fold, and so needs no correction for optimism. The held-back women
# are a second opinion.

# %%
internal = fit.cross_validate(cv=5, time=5)
low, high = internal.conf_int(measure="auc")
print(f"Cross-validated AUC: {internal.measures['auc']:.2f} ({low:.2f} to {high:.2f})")
validation = fit.evaluate(test, time=5)
print(validation.summary())

# %% [markdown]
# It can also be judged in subgroups.

# %%
print(validation.by("menopause")[["rows", "concordance", "concordance_lower", "concordance_upper"]].round(2))

# %% [markdown]
# ## Added value
#
# `differences` pairs the models woman by woman. Against the covariates alone, the markers raise the concordance and
# the five-year AUC, and lower the Brier score.

# %%
added = validation.differences.loc["covariates only"]
print(added.loc[["concordance", "auc", "brier"]].to_string(float_format="{:.2g}".format))

# %% [markdown]
# ## Calibration (16)
#
# Each point is a fifth of the held-back women: their mean predicted risk, and the Kaplan-Meier estimate of what befell
# them. The line is the isotonic calibration curve, with its band. The histogram shows where the predictions lie.

# %%
calibration = validation.plot(kind="calibration")

# %% [markdown]
# ## Clinical use (20)
#
# Net benefit counts the women who are rightly treated, less those wrongly treated, weighted by the odds of the risk
# from which one would treat.

# %%
print(validation.net_benefit([0.3, 0.4, 0.5, 0.6])[["model", "covariates only", "all", "none"]].round(3))
decision = validation.plot(kind="decision")

# %% [markdown]
# From a threshold of about 30% on, the model does better than treating everyone, and than the covariates alone.
#
# ## Risk groups (11)
#
# The cuts come from the training rows and the curves from the held-back ones, so the log-rank test is a fair one.

# %%
groups = fit.kaplan_meier(test, n_groups=3)
print(groups.summary())
curves = groups.plot()
curves.set_xlabel("years")

# %% [markdown]
# ## Supplementary material (21)
#
# Every summary gives LaTeX and CSV, and every plot returns matplotlib axes. The saved model lets another centre
# validate it without the training table.

# %%
Path("effects.tex").write_text(effects.summary().as_latex(), encoding="utf-8")
Path("validation.csv").write_text(validation.summary().as_csv(), encoding="utf-8")
for name, ax in {"forest": forest, "calibration": calibration, "decision": decision, "groups": curves}.items():
    ax.figure.savefig(f"{name}.pdf")
fit.save("model.json")
fit.save_calculator("calculator.html", times=[2, 5], labels={"event": "recurrence or death", "time": "years"})
print(f"AUC of the saved model: {si.load('model.json').evaluate(test, time=5).measures['auc']:.3f}")

# %% [markdown]
# ## Limitations (18)
#
# - The held-back women come from the same trial. That is internal validation; another hospital may differ.
# - The markers beat the covariates, but these rows do not tell the fit from a penalised Cox model, or from the best
#   single predictor.
# - The hazard ratios of the markers are associations, not causes.
# - With about 45 women a point, the calibration plot can show only a gross error.
#
# ## The report
#
# One call puts all this in one file, with a table of the two cohorts and a paragraph of methods.
# [Here it is](manuscript_report.html).

# %%
fit.save_report("manuscript_report.html", test, time=5, title="Recurrence in node-positive breast cancer")
