"""The kinds of response. Each is one object in one file, and owns all that depends on it."""
