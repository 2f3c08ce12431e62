"""Choosing the support of an exact fit: one `Problem` in, one `Solution` out.

| file | job |
|---|---|
| `problem` | those two records, and the tie rule |
| `ipir` | the best support, by the search, by CBC or by both |
| `search/` | branch and bound over the supports; its docstring has a worked example |
| `cbc` | the paper's integer programme |
| `lpsr`, `slpsr` | the paper's linear relaxation, and its sequential form |
| `warmup` | compiling the kernels before a time limit starts to run |
"""
