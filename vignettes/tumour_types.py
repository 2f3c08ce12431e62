# %% [markdown]
# # Four tumour types
#
# **Question.** Which few genes tell four childhood tumours apart?
#
# **Data.** 2,308 genes in 83 small round blue-cell tumours (Khan et al., 2001). The first 63 are the study's training
# set.

# %%
import sparseiso as si

tumours = si.datasets.load("khan")
known, new = tumours[:63], tumours[63:]
fit = si.sparse_isoreg("class ~ .", known, s=3)
print(fit.summary())

# %% [markdown]
# **Reading.** Each class is fitted against the other three, with three genes of its own. The four fits are then joined
# into probabilities that add up to 1.

# %%
print(fit.predict_proba(new).head().round(3))

# %% [markdown]
# **Validation.** The other 20 tumours had no part in the fit.

# %%
validation = fit.evaluate(new)
print(validation.confusion)
ax = validation.plot(kind="confusion")

# %% [markdown]
# **One class.** `fit.classes` holds ordinary two-class fits, each with its own effects, plots and score card.

# %%
ax = fit.classes["EWS"].plot(kind="terms")

# %% [markdown]
# **Limits.** Many genes separate these classes, so another sample would choose others; `fit.stability()` shows how
# often. Twenty test tumours leave the error uncertain:

# %%
low, high = validation.conf_int()
print(f"{validation.error:.0%} wrong, from {low:.0%} to {high:.0%}")
