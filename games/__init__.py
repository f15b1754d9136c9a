"""Exact games, the catalogue and the file formats."""
