"""Searches for equilibria. What they find is a candidate until a checker accepts it."""
