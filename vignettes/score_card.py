# %% [markdown]
# # From a cohort to a score card
#
# **Question.** Who has a recurrence after surgery for node-positive breast cancer, by a rule that fits on a card?
#
# **Data.** 686 patients of the German Breast Cancer Study Group (Schumacher et al., 1994). Every third is held back.

# %%
import sparseiso as si

patients = si.datasets.load("gbsg2")
held_back = patients.index % 3 == 0
fit = si.sparse_isoreg("Surv(time, event) ~ .", patients[~held_back], s=3, adjust="hormones", interactions=False)
card = fit.scorecard(lines=6)
print(card.summary())

# %% [markdown]
# **Reading.** Add up the lines that hold, and read the risk beside the total. `risks` gives it at any times.

# %%
print(card.risks(times=[730, 1826]).round(2))
card.plot()

# %% [markdown]
# **Validation.** The card is validated as printed. Rounding costs something, so set it beside its fit.

# %%
for name, model in {"fit": fit, "card": card}.items():
    validation = model.evaluate(patients[held_back], time=1826)
    low, high = validation.conf_int(measure="concordance")
    print(f"{name}: concordance {validation.measures['concordance']:.2f} ({low:.2f} to {high:.2f})")

# %% [markdown]
# **Reason codes.** `predict_terms` splits each total into its predictors' points. The largest parts say
# why a patient's risk is high.

# %%
parts = card.predict_terms(patients[held_back])
for patient, own in parts.loc[parts.sum(axis=1).nlargest(3).index].iterrows():
    print(patient, ", ".join(f"{term} {part:+.0f}" for term, part in own.nlargest(2).items()))

# %% [markdown]
# **Gains.** How much of the five-year risk do the highest totals hold?

# %%
print(card.evaluate(patients[held_back], time=1826).gains(4).round(2))

# %% [markdown]
# **Handing it over.** `card.as_sql("patients")` scores a database table, `card.save_calculator("risk.html")` writes a
# page that works offline, and `card.save("card.json")` keeps the card.
#
# **Limits.** The held-back patients come from the same trial, so this is internal validation. Another sample would give
# other cut points; `card.cross_validate()` repeats both the selection and the card, and so allows for that.
#
# **The report.** One file has the card, its validation and its methods, for a reader who has no Python.
# [Here it is](score_card_report.html).

# %%
card.save_report("score_card_report.html", patients[held_back], time=1826, title="A card for recurrence")
