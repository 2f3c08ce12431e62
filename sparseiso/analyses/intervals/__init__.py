"""Prediction intervals and quantiles of a new response."""
