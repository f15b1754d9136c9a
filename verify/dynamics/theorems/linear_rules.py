"""What the theorems about classes of games say of a linear rule in one game.

A flow whose shares grow at linear rates, as the replicator's do, is a softmax at temperature 1 of their integrals.
"""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import cast

import numpy as np
import sympy

from nashcheck.core.budget import Budget
from nashcheck.core.errors import UndecidedError
from nashcheck.games.normal.game import Game
from nashcheck.games.parametric.game import ParametricGame
from nashcheck.learners.rules.linear import LinearRule
from nashcheck.verify.certificates.claim import Rows
from nashcheck.verify.certificates.class_theorem import ClassClaim, MemberClaim
from nashcheck.verify.certificates.plain.laurent import Laurent
from nashcheck.verify.dynamics.dissipation.game_class import ClassKind, GameClass
from nashcheck.verify.dynamics.dissipation.membership import theorem_in
from nashcheck.verify.dynamics.dissipation.theorem import ClassTheorem, convergence_claims, first_theorem
from nashcheck.verify.dynamics.flows.populations import Population
from nashcheck.verify.dynamics.flows.system import System
from nashcheck.verify.dynamics.rest_points.candidates import Candidate
from nashcheck.verify.dynamics.rest_points.face_games import characteristic_coefficients, face_game
from nashcheck.verify.dynamics.rest_points.local import assumed
from nashcheck.verify.dynamics.theorems.global_result import Identity, Outcome, Theorem

# The signs of a larger characteristic polynomial in the game's parameters take long to decide.
_MOST_SYMBOLIC_ACTIONS = 4


def _rule_of(own: Population) -> LinearRule | None:
    """For its own number of actions, and on the simplex."""
    choice, zeros = own.flow.choice, np.zeros(own.count, object)
    if not (choice.tempered or choice.projected or own.per_head):
        return None
    z, r = own.z if own.softmax else zeros, [own.r] * own.has_memory
    rows = []
    for rates in [np.ravel(own.f) / (own.x if own.per_head else 1), *[np.ravel(own.g)] * own.has_memory]:
        changes = np.array([own.on_simplex(rate - rates[0]) for rate in rates[1:]])
        *row, gain = (changes[0].diff(vector[1]) if vector[1] else sympy.S.Zero for vector in (z, *r, own.u))
        others = sum(c * (vector[1:] - vector[0]) for c, vector in zip([*row, gain], (z, *r, own.u), strict=True))
        pulls = set(map(own.on_simplex, (changes - others) / (own.x[1:] - own.x[0])))
        rows.append([*row, *pulls, gain])
        if len(pulls) > 1 or sympy.Tuple(*rows[-1]).has(*own.z, *own.r, *own.x, *own.u):
            return None
    return LinearRule("projection" if choice.projected else "softmax", own.temperature, (sympy.ImmutableMatrix(rows),))


def _shared_rule(system: System) -> tuple[LinearRule | None, bool]:
    """And whether it is each population's very own. Otherwise it has a symbol for each parameter that differs."""
    owns = sorted({own for own in system.populations if own.count > 1}, key=lambda own: own.count)
    if not owns or ("step" in owns[0].values and system.step is None):
        return None, False
    differing = {name for own in owns for name, value in own.values.items() if value != owns[0].values[name]}
    if not all(own.values[name].is_positive for own in owns for name in differing):
        return None, False
    if differing:
        # A temperature enters a proof only by Pinsker's inequality, so the least serves everyone.
        least = sympy.Min(*(own.temperature for own in owns))
        values = {**owns[0].values, **{name: sympy.Symbol(name, positive=True) for name in differing}}
        owns = [Population(system.flow, count, values) for count in {own.count for own in owns}]
    rule, *others = set(map(_rule_of, owns))
    if rule is None or others:
        return None, False
    return replace(rule, temperature=least) if differing else rule, not differing


def _is_passive(claim: ClassClaim) -> bool:
    """Whether it bounds each player's dV/dt by a positive multiple of <u - u*, x - x*>, without a fact of the game.

    Then the players may have different parameters: weights on their V make those terms add up to the game's.
    """
    supply = Laurent.parsed(claim.fall.get("monotone 0 *", {})) - Laurent.parsed(claim.fall.get("lossless 0 *", {}))
    is_local = claim.step is None and claim.lipschitz is None and not any("u[" in key for key in claim.function)
    return is_local and min(supply.terms.values(), default=0) > 0


def _claims(resting: ClassClaim, *, games: GameClass, step: Fraction | None) -> list[ClassClaim]:
    """For a flow that does not converge, those that V is conserved, or at least bounded, come last."""
    if games.kind == "potential" and resting.choice == "softmax" and not resting.logit:
        return []  # Its limits could be any of the corners.
    claims = convergence_claims(resting, games=games, step=step)
    if step is None and not resting.logit and games.kind in ("zero-sum", "monotone"):
        claims += [replace(resting, games="zero-sum", conclusion="conserved", interior=True)] * (
            games.kind == "zero-sum"
        )
        claims.append(resting)
    return claims


def class_theorem(system: System, kind: ClassKind, budget: Budget, *, has_interior: bool = True) -> ClassTheorem | None:
    """For a flow whose populations are alike, in every game of the class, whatever its constants."""
    rule, is_exact = _shared_rule(system)
    if rule is None or not is_exact:
        return None
    games = GameClass(kind, modulus=Fraction(kind == "strongly-monotone"))
    if games.modulus:  # Payoffs in units of the modulus have the modulus 1.
        unit = sympy.diag(*[1] * (rule.memories + 2), sympy.Symbol("_modulus", positive=True))
        rule = replace(rule, phases=(sympy.ImmutableMatrix(rule.phases[0] * unit),))

    def claims(resting: ClassClaim) -> list[ClassClaim]:
        found = _claims(resting, games=games, step=None)
        return [claim for claim in found if claim.lipschitz is None and (has_interior or not claim.interior)]

    try:
        return first_theorem(rule, claims, budget, quick=True)
    except UndecidedError:
        return None


def linear_theorem(system: System, candidates: Sequence[Candidate], budget: Budget) -> Theorem | None:
    """For the flow, or for the update if its step is a number. The `candidates` are the game's equilibria."""
    if not (system.step is None or (system.step.is_Rational and system.step > 0)):
        return None
    if not isinstance(game := system.game, Game):
        has_formulas = isinstance(game, ParametricGame) and system.step is None
        return _with_parameters(system, candidates, budget) if has_formulas else None
    rule, is_exact = _shared_rule(system)
    if rule is None or (system.step and system.flow.choice.intrinsic):
        return None
    step, alone = system.step and Fraction(system.step.p, system.step.q), len(system.populations) < len(game.players)
    search = partial(theorem_in, game, rule, step, budget, one_population=alone, claims=_claims)
    found = search(interior_equilibrium=_interior_equilibrium(system, candidates))
    if found is None or not (is_exact or not rule.symbols or _is_passive(found.claim)):
        return None
    # A V that is found around an interior equilibrium may serve the others too.
    on_faces = not found.needs_interior or rule.choice == "projection"
    on_faces = on_faces or (not all(c.interior for c in candidates) and search() is not None)
    theorem = _in_words(found, system, list(map(int, cast(MemberClaim, found.claim).weights)), on_faces=on_faces)
    # Where rates differ between the players, so do the weights on their V, which no claim records.
    return replace(theorem, claim=found.claim) if is_exact else replace(theorem, identity=Identity("", ""))


def _interior_equilibrium(system: System, candidates: Sequence[Candidate]) -> Rows | None:
    for candidate in candidates:
        if candidate.interior and not candidate.radius and all(p.is_Rational for x in candidate.strategies for p in x):
            strategies = list(candidate.strategies) * (len(system.game.players) // len(candidate.strategies))
            return tuple(tuple(Fraction(p.p, p.q) for p in x) for x in strategies)
    return None


def _with_parameters(system: System, candidates: Sequence[Candidate], budget: Budget) -> Theorem | None:
    """Only convergence, and only if the game is in the class for all its parameters.

    Where scores just add up the payoffs, `symbolic_entropy` says more: the function itself, and for which parameters.
    """
    rule = _shared_rule(system)[0]
    if len(system.game.players) != 2 or rule is None or (rule.choice == "softmax" and not any(rule.phases[0][0, :-1])):
        return None
    face = face_game(system, [np.full(own.count, sympy.Rational(1, own.count)) for own in system.populations])
    given, weights = assumed(system, None, budget), [sympy.S.One] * len(system.populations)
    kind: ClassKind = "zero-sum"
    if face.ratio is not None and given.implies(face.ratio < 0):
        weights[0] = -face.ratio
    elif not (middle := (face.slopes + face.slopes.T).applyfunc(sympy.cancel)).is_zero_matrix:
        if not face.single or middle.rows >= _MOST_SYMBOLIC_ACTIONS:
            return None
        row = characteristic_coefficients(middle)
        if not given.implies(sympy.And(*(coefficient >= 0 for coefficient in row))):
            return None
        kind = "strongly-monotone" if given.implies(row[-1] > 0) else "monotone"
    is_always_mixed = (c.interior and c.exists is not None and given.implies(c.exists) for c in candidates)
    found = class_theorem(system, kind, budget, has_interior=any(is_always_mixed))
    if found is None or found.conclusion not in ("attracts", "converges"):
        return None
    letter = "W" if "V" in system.game.parameter_names else "V"
    return replace(_in_words(found, system, weights, on_faces=not found.needs_interior), letter=letter)


def _in_words(found: ClassTheorem, system: System, weights: Sequence[object], *, on_faces: bool) -> Theorem:
    claim, subject = found.claim, "flow" if found.step is None else "update"
    start = "From every start" + " inside the simplex" * (claim.choice == "softmax" and not claim.logit)
    limit = "logit" if claim.logit else "Nash"
    conclusion: Outcome = "converges to logit" if claim.logit else "converges"
    article = "the one" if found.conclusion == "attracts" else "a"
    statement = f"{start}, the {subject} converges to {article} {limit} equilibrium."
    if found.conclusion == "approaches":
        conclusion, statement = "approaches", f"{start}, the {subject} approaches the set of {limit} equilibria."
    elif found.conclusion == "bounded":
        conclusion, statement = "bounded", "V never increases, so a start near an equilibrium stays near it."
    elif found.conclusion == "conserved":
        conclusion = "conserved"
        statement = "V is conserved inside the simplex, so the flow neither approaches the equilibrium nor leaves it."
        if claim.choice == "projection":
            until = "V is conserved until an orbit meets the boundary"
            statement = f"{until}, so none that starts near the equilibrium converges."
    in_full = (found.function, found.legend) if found.step or found.conclusion == "approaches" else ()
    identity, games = Identity(found.latex, "0" * (conclusion == "conserved"), *in_full), str(claim.games)
    if claim.mu:
        games = "strictly monotone" if claim.mu < 0 else f"hypomonotone, with μ at most {float(claim.mu):.4g}"
    games = {"zero-sum": "strategically zero-sum", "potential": "a potential game"}.get(games, games)
    hypotheses = ["the rule is linear", f"the game is {games}"]
    if len(set(weights)) > 1:
        identity = identity.weighted(weights)
        statement += f" V weighs the players {' to '.join(map(str, weights))}." * (
            conclusion in ("conserved", "bounded")
        )
    hypotheses += [f"its Lipschitz constant is at most {float(claim.lipschitz):.4g}"] if claim.lipschitz else []
    hypotheses += ["an equilibrium plays every action"] * claim.interior
    hypotheses.append(
        f"one function serves every such game{', for all positive parameters' * bool(system.flow_symbols)}"
    )
    return Theorem(
        conclusion, statement, tuple(hypotheses), identity, is_unique=found.conclusion == "attracts", on_faces=on_faces
    )
