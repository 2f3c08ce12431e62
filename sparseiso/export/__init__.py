"""A model for use without Python.

`description/` turns a model into a tree of plain operations once. `sql/` and `calculator` write that tree out.
"""
