"""The arrays that every method is fitted on, and their folds."""
