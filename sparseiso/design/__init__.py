"""From a formula and a data frame to arrays and terms. Start at `design`, which calls the rest.

| file | job |
|---|---|
| `design` | the formula and the data, as a sample with names |
| `sample`, `preparation`, `folds` | the arrays; what is learnt from training rows before a fit; splitting the rows |
| `terms`, `term_info` | how a term is computed; and how it is reported: its reference, default contrast and grid |
| `inputs` | the same predictors and covariates, read from new data |
| `parse`, `response` | splitting a formula; its left-hand side, and its family |
| `frame`, `coding`, `names` | finding a column; its values as ordered numbers; labels that are not text |
| `aligned`, `repeats` | weights and groups; rows that stand for several |
| `incomplete` | the rows with missing values, which are dropped or imputed |
| `covariates/` | the ``adjust=`` formula |
| `expressions/` | a term that is code |
"""
