"""The exact isotonic fit on a support, and its prediction rules."""
