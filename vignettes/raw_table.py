# %% [markdown]
# # A raw table, with no recoding
#
# Which borrowers default? The table has text columns, missing values that mean something, and one variable whose risk
# falls and then rises. It goes into the fit as it is.
#
# ## Data
#
# The loan book is simulated, so the truth is known. Risk rises with debt, depends on the loan's purpose, and is least
# in middle age. It falls with income, and is high where no income was recorded. Region and term play no part.

# %%
import numpy as np
import pandas as pd

import sparseiso as si

rng, n = np.random.default_rng(0), 2000
purposes = {"business": 0.9, "car": -0.5, "education": 0.0, "holiday": 0.5, "home": -0.8}
loans = pd.DataFrame(
    {
        "age": rng.integers(20, 76, n),
        "income": rng.lognormal(3.7, 0.45, n).round(),
        "debt_ratio": rng.beta(2, 4, n).round(2),
        "purpose": rng.choice(list(purposes), n),
        "region": rng.choice(["east", "north", "south", "west"], n),
        "term": rng.choice([12, 24, 36, 60], n),
    }
)
loans["income"] = loans["income"].mask(rng.random(n) < 0.15)
log_odds = -3 + 3 * loans["debt_ratio"] + ((loans["age"] - 47) / 20) ** 2 + loans["purpose"].map(purposes)
log_odds += (3.7 - np.log(loans["income"])).fillna(1.2)
loans["outcome"] = np.where(rng.logistic(size=n) < log_odds, "default", "repaid")
train, test = loans[:1400], loans[1400:]
print(train.head(8))

# %% [markdown]
# ## A first fit
#
# A text column is one predictor, however many levels it has. `missing="level"` keeps the incomplete rows, and gives a
# missing value an effect of its own.

# %%
first = si.sparse_isoreg("outcome ~ .", train, s=4, positive="default", missing="level")
print(first.summary())

# %% [markdown]
# Every number is held monotone, and a note says that this does not suit `age`.
#
# ## Let age rise and fall

# %%
fit = first.update(direction={"age": "free"})
print(fit.summary())
fit.plot(kind="terms")

# %% [markdown]
# The fit has the four true predictors. Debt and income are still monotone, whatever the other predictors' values.
#
# ## One borrower's risk
#
# Each row adds up to that borrower's log odds of default.

# %%
print(fit.predict_terms(test[:5]).round(2))

# %% [markdown]
# ## Validation
#
# The last 600 loans played no part in either fit. Without such rows, use `fit.cross_validate()`.

# %%
print(fit.evaluate(test).summary())

# %% [markdown]
# ## Limits
#
# - The effect of a missing value holds only while values go missing for the same reasons as in the training rows.
# - A level that is new at prediction gets the average, with a warning.
# - The odds ratios are shrunk and follow a selection. `fit.effects()` has intervals that allow for it.
# - We freed `age` after reading a summary of the training rows. Cross-validation would not repeat that choice, so rows
#   that were held out from the start are the cleaner test.
