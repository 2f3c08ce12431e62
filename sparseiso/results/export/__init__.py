"""A model for use without Python: one description of it, and the SQL and the calculator that read that."""
