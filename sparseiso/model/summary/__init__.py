"""The summary of a fit, from its record. Warnings use the same sentences."""
