"""The ``adjust=`` formula: reading it (`adjust`), making its columns (`columns`), and its contrasts (`changes`)."""
