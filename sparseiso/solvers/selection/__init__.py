"""Choosing the support: one `Problem` in, one `Solution` out."""
