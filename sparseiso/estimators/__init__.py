"""The whole method on arrays, exact or smooth: an `Estimator` takes a `Sample` and gives a `Fit`."""
