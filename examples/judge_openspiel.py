"""Judges OpenSpiel's Boltzmann Q-learning dynamics on one of its own games. Needs the openspiel extra."""

import pyspiel
from open_spiel.python.egt import dynamics

import nashcheck


class Boltzmann:
    def __init__(self, start, temperature=0.2):
        self.x, self.temperature = start, temperature

    def policy(self):
        return self.x

    def update(self, payoffs):
        self.x = self.x + 0.02 * dynamics.boltzmannq(self.x, payoffs, self.temperature)


game = nashcheck.from_openspiel(pyspiel.load_game("matrix_pd"))
result = nashcheck.verify(game, Boltzmann, settings={"temperature": 0.5}, seeds=3)
print(f"{result.verdict}. {result.reason}")
