# %% [markdown]
# # Competing risks
#
# **Question.** Who relapses within ten years, among patients who often die of something else first?
#
# **Data.** 1,200 simulated patients. A marker and the tumour's size raise the rate of relapse. Age does not, but it
# raises the rate of death. A third of the patients are held back.

# %%
import numpy as np
import pandas as pd

import sparseiso as si

rng = np.random.default_rng(0)
n = 1200
patients = pd.DataFrame({"age": rng.uniform(50, 90, n), "marker": rng.lognormal(size=n), "size": rng.gamma(4, 5, n)})
waits = pd.DataFrame(
    {
        "relapse": rng.exponential(60 / patients["marker"] ** 0.7 / np.exp(patients["size"] / 25)),
        "death": rng.exponential(10 * np.exp((70 - patients["age"]) / 12)),
        "alive": rng.uniform(4, 20, n),
    }
)
patients = patients.assign(years=waits.min(axis=1), status=waits.idxmin(axis=1))
train, test = patients[:800], patients[800:]

# %% [markdown]
# **Fit.** `cause` names the event of interest and `censored` the patients who were still well. Every other status is a
# competing event.

# %%
fit = si.sparse_isoreg("Surv(years, status, cause='relapse', censored='alive') ~ .", train, s=3, interactions=False)
print(fit.summary())

# %% [markdown]
# **Reading.** Age lowers the risk of relapse, because the old seldom live to have one. A Cox model that censors the
# deaths describes a world in which nobody dies, and so predicts too many relapses.

# %%
naive = si.sparse_isoreg("Surv(years, status == 'relapse') ~ .", train, s=3, interactions=False)
for name, model in {"deaths compete": fit, "deaths censored": naive}.items():
    print(f"{name}: mean risk by 10 years {model.predict_incidence(test, 10)[10].mean():.2f}")

# %% [markdown]
# **Validation.** The measures, the calibration plot and the risk groups all count a patient who died first as one who
# did not relapse.

# %%
validation = fit.evaluate(test, time=10)
print(validation.measures[["concordance", "auc", "brier", "observed_expected"]].round(2))
validation.plot(kind="calibration")

# %%
groups = fit.kaplan_meier(test, n_groups=3)
print(groups.summary())
groups.plot()

# %% [markdown]
# **Limits.** A subdistribution hazard ratio says who will have the event, and not what causes it: age has no effect on
# the disease here. For the rate of relapse among those still alive, read the ratios of the model that censors the
# deaths. [Survival](../guide/survival.md) has the details.
