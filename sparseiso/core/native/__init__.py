"""How kernels are compiled and cached, and the machine instructions that they use.

| file | job |
|---|---|
| `jit` | the decorators that compile a function |
| `steps` | compiling the functions that kernels call, without machine code of their own |
| `cache` | the cache on disk, keyed on every source file that goes into a kernel |
| `bits` | sets as bits, and tables of records |
| `vectors` | arithmetic on 64 values, or 256 bits, at once |
"""
