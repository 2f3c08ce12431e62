"""Held-out error: `cross_validate`, `evaluate` and the table of `compare`. Start at `run`.

The measures themselves belong to the families: see `families/measures/`.
"""
