"""Labelled results: what users read, print, plot and store."""
