"""Tables, words and plots. Nothing here fits a model."""
