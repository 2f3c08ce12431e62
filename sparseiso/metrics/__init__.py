"""How good predictions are, and how sure that is. A family says which of these measures suit it."""
