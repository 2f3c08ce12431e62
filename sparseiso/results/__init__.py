"""The result classes. Each is built from finished numbers, and fits nothing in its constructor."""
