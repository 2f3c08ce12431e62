"""How good predictions are, and how sure that is. A family's `measures` method says which of these suit it.

| file | job |
|---|---|
| `tested` | predictions for held-out rows, beside what was observed |
| `measure` | a measure with its variance and interval, and the paired difference of two |
| `ranking` | the AUC and the concordance index |
| `calibration`, `reliability` | the calibration slope and intercept; the isotonic calibration curve |
| `censoring` | who has had the event by a stated time |
"""
