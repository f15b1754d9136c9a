"""Proved stability of learning dynamics. Everything here is about the ODE, and so says nothing of one sampled run."""
