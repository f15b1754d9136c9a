"""Judges Nashpy's fictitious play, from its log of play counts. Needs the nashpy extra."""

import numpy as np

import nashcheck

np.random.seed(0)  # Nashpy breaks ties with NumPy's global generator.
for name in ("biased-pennies", "shapley"):
    counts = list(nashcheck.to_nashpy(name).fictitious_play(iterations=20_000))[1:]
    frequencies = [[row / row.sum() for row in step] for step in counts]
    # Frequencies close in only like 1/sqrt(t), so say how close is close enough.
    result = nashcheck.verify(name, trajectory=frequencies, tolerance=0.02)
    print(f"{name}: {result.verdict}. {result.reason}")
