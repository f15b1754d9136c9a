"""For each form of game: the search for equilibria, the exact check, and action values and gaps in floats."""
