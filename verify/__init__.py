"""Checkers, solvers, back ends, judges of runs, proofs of stability, and the studies that combine them."""
