"""Populations of profiles, for each form of game: cross-play, mixtures, and the gaps of correlated draws."""
