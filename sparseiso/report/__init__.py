"""What every report is made of: tables in four formats, escaping, and the plotting kit. It knows nothing of models."""
