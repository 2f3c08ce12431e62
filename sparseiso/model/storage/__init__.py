"""Saved models. `envelope` is the file, `current` the format that is written, and the others read earlier ones."""
