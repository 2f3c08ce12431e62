"""How good predictions are, and how sure that is. A family says which of these measures suit it.

| file | job |
|---|---|
| `tested` | predictions for held-out rows, beside what was observed |
| `measure` | a measure with its interval, and the paired difference of two |
| `variance` | its variance and degrees of freedom |
| `ranking` | the AUC and the concordance index |
| `reliability` | the isotonic calibration curve and its band |
| `censoring` | who has had the event by a stated time |
| `ties` | survival times that differ only by rounding |
"""
