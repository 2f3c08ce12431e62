"""The whole method on arrays: an `Estimator` takes a `Sample` and gives a `Fit`."""
