"""Measures and judges a run of OpenSpiel's CFR+ on Kuhn poker. Needs the openspiel extra."""

import pyspiel

import nashcheck

game = pyspiel.load_game("kuhn_poker")
solver, policies = pyspiel.CFRPlusSolver(game), []
for _ in range(500):
    solver.evaluate_and_update_policy()
    policies.append(solver.tabular_average_policy())  # A copy: average_policy() would change with the solver.

tree = nashcheck.from_openspiel(game)
print(nashcheck.exploitability(tree, policies, axis="steps").reason)
result = nashcheck.verify(tree, trajectory=policies)
print(f"{result.verdict}. {result.reason}")
