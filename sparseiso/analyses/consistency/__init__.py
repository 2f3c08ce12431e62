"""The consistency report."""
