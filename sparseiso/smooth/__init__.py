"""The smooth fit: one reference model of all the candidates, and its projection onto s of them.

``average="all"`` is the reference, and ``smooth=True`` the projection. docs/methods/smooth.md has the equations. Start
at `estimator`, which reads as an outline.

| file | job |
|---|---|
| `candidates` | which columns are considered |
| `basis` | the functions of a column |
| `priors` | the functions of a model, and the grid of priors on their coefficients |
| `adaptive` | the other kind of prior: a variance for each block of functions, fitted to the evidence |
| `fits`, `constraint` | the posterior on some columns, and the nearest monotone function |
| `reference`, `net` | the reference model, and the elastic net that joins it on wide data |
| `shortlist`, `projection` | the supports that are tried, and the projection onto each |
| `approximation` | on a long table, every support's posterior from one expansion |
| `surface` | the fitted function, as a list of terms |
"""
