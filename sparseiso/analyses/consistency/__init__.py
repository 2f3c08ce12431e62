"""The consistency report: how wrong a fit is, how sure its support is, and how many rows would do.

| file | job |
|---|---|
| `population` | new rows that are like the fit's own |
| `simulation` | studies of several sizes, drawn from that population and refitted |
| `curve` | the `LearningCurve` that the user gets |
| `bounds`, `theorems` | the paper's bounds, and the report that leads with the curve and goes on to them |
"""
