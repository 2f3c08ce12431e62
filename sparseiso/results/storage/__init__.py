"""Saved models. docs/storage.md describes the formats."""
