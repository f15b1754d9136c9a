"""Theorems for every game of a class, from dissipation inequalities, and the games that refute them."""
