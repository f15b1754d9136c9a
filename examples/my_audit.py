"""An audit of your own paper. Try: nashcheck audit --paper examples/my_audit.py:paper"""

import nashcheck
from nashcheck import Finding

paper = nashcheck.Paper("Optimism in zero-sum games")


@paper.claim("Theorem 1", "The optimistic flow is stable in biased pennies, for every step and temperature.")
def stable(scope):
    point = nashcheck.stability("biased-pennies", "optimistic-weights").points[0]
    return Finding.by_proof({"stable": True, "unstable": False}.get(point.verdict), point.reason)


@paper.claim("Section 4", "It also converges in Shapley's game.")
def shapley(scope):
    result = nashcheck.verify("shapley", "optimistic-weights", seeds=20 if scope.full else 4)
    held = None if result.verdict == "inconclusive" else result.verdict == "converges"
    return Finding.by_experiment(held, result.reason, result)
