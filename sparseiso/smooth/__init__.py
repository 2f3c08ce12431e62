"""The smooth estimator."""
