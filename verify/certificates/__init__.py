"""Checks that share no code with the solvers. Nothing is returned as an equilibrium unless it passes here."""
