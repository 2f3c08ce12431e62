"""Linear models under any family's likelihood.

| file | job |
|---|---|
| `regression`, `cholesky` | the GLM engine: posterior and evidence under Gaussian priors |
| `separation` | covariates that separate the outcomes, and the prior that keeps their fit finite |
| `residuals`, `numbers` | what the model with no predictors leaves; factors and gaps as plain numbers |
| `curves`, `contrasts`, `sandwich` | unpenalised splines, their contrasts, and robust variances |
| `wide/` | the methods of `sparseiso.highdim`, for many more columns than rows |
"""
