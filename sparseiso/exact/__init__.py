"""The paper's estimators. Start at `estimator`, which orients, screens, selects and fits.

| file | job |
|---|---|
| `directions` | signs that only show given the other predictors |
| `problem` | the selection problem, and the tie rule |
| `ipir` | the best support, by the search, by CBC or by both |
| `search/` | branch and bound over the supports; its docstring has a worked example |
| `cbc` | the paper's integer programme |
| `two_stage` | the paper's linear relaxation, and its sequential form |
| `isotonic/`, `predictor` | the exact fit on one support, and predicting from it |
| `warmup` | compiling the kernels before a time limit starts to run |
"""
