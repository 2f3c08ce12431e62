"""The smooth fit: a monotone function that is a line where the data ask for no more, and else bends and interacts.

On the scale of the family's link, the function is a sum of a curve for each predictor and a table for each pair. The
coefficients have Gaussian priors, from a grid that runs from "a stiff line" to "free to bend". The marginal likelihood,
or evidence, weighs the priors and the supports, so the data decide how far to bend.

| file | job |
|---|---|
| `candidates` | the strong columns, and their partners |
| `residuals` | what the model with no predictors leaves, on which columns are tried |
| `humps`, `levels` | how much a column that rises and falls, or a factor, explains |
| `basis` | the functions of a column |
| `shapes` | the functions of a model, and the grid of priors on their coefficients |
| `adaptive` | a model with a prior for each block of functions, and rich pairs |
| `shortlist` | the supports that deserve the family's own likelihood |
| `regression` | posterior and evidence for one set of functions |
| `approximation` | on a long table, every support's posterior from one expansion |
| `separation` | covariates that separate the outcomes, and the prior that keeps their fit finite |
| `cholesky` | the linear systems of all the priors at once |
| `constraint` | the nearest coefficients that make the function monotone |
| `supports` | the monotone fit on one support, and its signs |
| `ensemble` | the average of many supports and an additive model; the one support that stands in for it |
| `net` | a sparse linear model of all the columns, for the average on wide data |
| `surface` | the fitted function, as a list of terms |
"""
