"""Learning rules, step sizes and simulation. No learner ever sees an equilibrium of the game that it plays."""
