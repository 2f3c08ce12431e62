"""From a call's arguments to a `Design` and an `Estimator`, and from the `Fit` to a labelled result."""
