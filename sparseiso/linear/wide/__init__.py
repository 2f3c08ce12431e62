"""The linear methods for many more columns than rows, on plain arrays. `tuned` has each as a whole estimator."""
