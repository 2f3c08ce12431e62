"""From a formula and a data frame to arrays and names. Start at `design`, which calls the rest.

| file | job |
|---|---|
| `design` | the formula and the data, as a sample with names |
| `inputs` | the same predictors and covariates, read from new data |
| `parse` | splitting a formula into its response and its terms |
| `response` | the left-hand side, and its family |
| `terms`, `coding` | a predictor, and its values as ordered numbers |
| `frame` | finding a column by name |
| `aligned` | arguments with one value a row, such as weights and groups |
| `repeats` | rows that stand for several: `freq_weights`, and grouped binomial data |
| `spare` | the unused columns, kept so that ``groups=`` can name one later |
| `incomplete` | the rows with missing values, which are dropped or imputed |
| `adjust`, `covariates` | reading an ``adjust=`` formula, and making its columns |
| `changes` | the contrasts for which covariates are reported |
| `resolve`, `expression`, `program` | a term that is code: its names, what is stored, and running it |
| `arithmetic`, `missing_values`, `rowwise` | where such a term differs from the same code in pandas |
| `operators`, `spellings` | R's operators and functions, refused with advice |
"""
