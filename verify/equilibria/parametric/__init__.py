"""Equilibria of games with parameters, as formulas with the regions in which they hold."""
