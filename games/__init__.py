"""Exact games, the catalogue and the file formats."""

from nashcheck.core.errors import InputError
from nashcheck.games.loading import load, save
from nashcheck.games.normal_form import Game
from nashcheck.games.stochastic import StochasticGame

__all__ = ["Game", "InputError", "StochasticGame", "load", "save"]
