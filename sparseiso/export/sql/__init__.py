"""A description as one SELECT. Start at `query`; `dialects` has all that differs between databases."""
