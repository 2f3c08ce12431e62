"""The exact isotonic fit on a support, and its prediction rules.

| file | job |
|---|---|
| `solve` | isotonic regression and classification in the coordinate order |
| `cut` | the minimum cut that splits a block of points |
| `tree` | finding the points above a given one |
| `monotone` | the fitted function, and the three rules that extend it to new points |
| `frontier` | the few training rows that decide every prediction |
"""
