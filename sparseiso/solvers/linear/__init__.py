"""The numerics of the linear methods, on arrays."""
