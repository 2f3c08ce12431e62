"""What the exact and the smooth estimator share: `Settings` in, and a `Fit` with its `Solution` out."""
