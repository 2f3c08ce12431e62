"""The arrays that every method is fitted on, and their folds.

| file | job |
|---|---|
| `sample` | predictors, outcome, weights and groups |
| `covariates` | what is always in a model: covariates, an offset and strata |
| `preparation` | imputing and coding, learnt from training rows only |
| `folds` | splitting the rows into training and test parts |
"""
