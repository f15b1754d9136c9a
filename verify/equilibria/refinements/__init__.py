"""Sequential, perfect and proper equilibria, and sets of equilibria in words."""
