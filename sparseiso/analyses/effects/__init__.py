"""Effects, with intervals and p-values that allow for the selection. Start at `run`.

| file | job |
|---|---|
| `run` | which test suits the fit, and the columns of the tables |
| `asking`, `question` | the contrasts that are wanted: by the user's names, and as arrays |
| `findings` | what one set of rows says of each term |
| `direct`, `splitting` | estimates on all the rows at once; or on halves, after a selection among many |
| `result`, `notes`, `plots` | the `Effects` that the user gets |
"""
