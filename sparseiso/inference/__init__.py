"""What can be said about new data: bounds, and resampling of a whole estimator."""
