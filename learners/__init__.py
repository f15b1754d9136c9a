"""Learning rules, step sizes and simulation. No learner ever sees an equilibrium of the game that it plays."""

from nashcheck.learners.simulation import Trajectory, simulate

__all__ = ["Trajectory", "simulate"]
