"""A fitted model under the user's names.

| file | job |
|---|---|
| `estimator` | the choice between the exact and the smooth fit |
| `model`, `card`, `newdata` | what predicts, and predictions for the user's rows |
| `terms` | what each term adds to a prediction |
| `record`, `labelling`, `doubts` | what a fit found, as plain data |
| `roles`, `humps`, `evidence` | what the summary and the bounds add to that |
| `summary/`, `plots/`, `rules` | the fit in words, pictures and thresholds |
| `storage/` | saved files |
"""
