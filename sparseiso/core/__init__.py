"""What every other package uses. It knows nothing of models or formulas.

| file | job |
|---|---|
| `errors` | the exceptions and warnings |
| `arguments`, `limits` | checks on single arguments, and on the size of a table |
| `arrays` | the names of array types, and the scales of weights |
| `ranks`, `concordance` | weighted ranks, and weighted counts of pairs |
| `chunks` | a long design, made a chunk at a time |
| `parallel` | workers, deadlines and the progress bar |
| `native/` | compiling and caching the numba kernels |
"""
