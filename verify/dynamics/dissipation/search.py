"""Completes a claim about a class of games: first where its rule rests, and then its Lyapunov function."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import sympy

from nashcheck.core.budget import Budget
from nashcheck.core.errors import UndecidedError
from nashcheck.learners.rules.linear import STEP, LinearRule
from nashcheck.verify.certificates.class_theorem import ClassClaim, Terms
from nashcheck.verify.certificates.plain.dissipation import RunWindow
from nashcheck.verify.certificates.plain.laurent import Laurent

# For a whole interval of steps, the powers of the step in V and in the multiples of facts.
_FUNCTION_POWERS, _MULTIPLE_POWERS = range(4), range(-1, 4)
_ONE = Laurent.of(1)


def terms_of(expression: sympy.Expr) -> Terms:
    """Raises UndecidedError unless it is a polynomial in positive symbols and their inverses."""
    found = Laurent()
    for term in sympy.Add.make_args(sympy.expand(expression)):
        coefficient, monomial = term.as_coeff_Mul()
        powers = {} if monomial == 1 else monomial.as_powers_dict()
        if not all(base.is_Symbol and base.is_positive and sympy.S(k).is_Integer for base, k in powers.items()):
            raise UndecidedError(f"its rates or its rest have the factor {monomial}. Set the parameters in it")
        factors = (Laurent.of(base.name) ** int(k) for base, k in powers.items())
        found += math.prod(factors, start=Laurent.of(Fraction(coefficient.p, coefficient.q)))
    return found.written()


def rest_claim(rule: LinearRule) -> ClassClaim:
    """The rule and where it rests, in a claim that has no class or function yet. Raises UndecidedError."""
    felt = {0}
    for _ in range(rule.memories):
        felt |= {j for phase in rule.phases for i in felt for j in range(phase.rows) if phase[i, j] != 0}
    rows, count = sorted(felt), len(felt) - 1
    phases = [phase[rows, [*rows, phase.cols - 2, phase.cols - 1]] for phase in rule.phases]
    # While z, x and u stay put, a cycle takes the memories r to A r + B (z, x, u).
    cycle = sympy.eye(count + 3)
    for phase in phases:
        cycle[1:-2, :] += STEP * phase[1:, :] * cycle
    remaining = sympy.eye(count) - cycle[1:-2, 1:-2]
    if sympy.cancel(remaining.det()) == 0:
        raise UndecidedError("a memory has no one value at rest, so where the rule rests depends on its start")
    rest = (remaining.inv() * cycle[1:-2, [0, count + 1, count + 2]]).applyfunc(sympy.cancel)
    decay, pull, gain = map(sympy.cancel, phases[0][:1, [0, count + 1, count + 2]] + phases[0][:1, 1:-2] * rest)
    if gain == 0 or pull != 0 or (decay / gain).is_positive or (decay == 0 and gain.is_negative):
        raise UndecidedError("it does not rest at just the Nash equilibria, nor at just the logit equilibria")
    return ClassClaim(
        choice=rule.choice,
        temperature=terms_of(rule.temperature),
        phases=tuple(tuple(tuple(map(terms_of, row)) for row in phase.tolist()) for phase in phases),
        logit=terms_of(sympy.cancel(-decay / gain)) or None,
        rest=tuple(tuple(map(terms_of, row)) for row in rest.tolist()),
        games="monotone",
        conclusion="bounded",
    )


class Summand(NamedTuple):
    """A part of V: the inner product of two `factors`, or one that is a real number. Each is linear in a window.

    In a search, the `coefficient` shows which monomials it may have. If it is 0 it may have any.
    """

    factors: tuple[Laurent, ...]
    coefficient: Laurent = Laurent()

    @property
    def polynomial(self) -> Laurent:
        return math.prod(self.factors, start=self.coefficient)


class Completion(NamedTuple):
    """A claim that the checker accepts, and its function in the parts that were searched for."""

    claim: ClassClaim
    summands: list[Summand]


def completed(claim: ClassClaim, budget: Budget, summands: Sequence[Summand] = ()) -> Completion | None:
    """With a function and multiples. V may have these `summands`, of which it keeps the last as it is, or else any."""
    from nashcheck.verify.dynamics.dissipation.semidefinite import nonnegative_weights  # It loads the solver.

    try:
        window = RunWindow(claim.stated)
    except ValueError:
        return None
    in_function, in_floor, in_fall = _monomials(window)
    facts = {"floor": window.floor, "fall": window.fall}
    multiples = [*product(["floor"], window.floor, in_floor), *product(["fall"], window.fall, in_fall)]
    columns = [{key: -monomial * facts[key][fact], f"{key} {fact}": monomial} for key, fact, monomial in multiples]
    *others, lead = summands or possible_summands(claim)
    # V could be multiplied by any positive function of the parameters, so one coefficient is a constant.
    monomials = [(Summand(each.factors, _ONE), _split(each.coefficient) or in_function) for each in others]
    monomials.append((lead, [_ONE]))
    for summand, own in monomials:
        floor, fall = window.value(summand.polynomial), window.decrease(summand.polynomial)
        columns += [{"floor": floor * monomial, "fall": fall * monomial} for monomial in own]
    candidates = nonnegative_weights(
        columns,
        budget,
        strict=[f"{key} {fact}" for key, own in facts.items() for fact in own if fact in window.strict],
        vanishing=["fall"] * (claim.conclusion == "conserved"),
        largest_step=window.rule.largest_step,
    )
    for weights in map(iter, candidates):
        sums = {key: defaultdict[str, Laurent](Laurent) for key in facts}
        for key, fact, monomial in multiples:
            sums[key][fact] += monomial * next(weights)
        floors, falls = ({fact: each.written() for fact, each in sums[key].items() if each} for key in facts)
        parts = [
            Summand(summand.factors, summand.coefficient * sum((each * next(weights) for each in own), Laurent()))
            for summand, own in monomials
        ]
        function = sum((part.polynomial for part in parts), Laurent())
        found = replace(claim, function=function.written(), floor=floors, fall=falls)
        budget.tick(500 * len(columns))
        with suppress(ValueError):
            found.check()
            return Completion(found, [part for part in parts if part.coefficient])
    return None


def shortened(found: Completion, budget: Budget) -> Completion:
    """Without each monomial of each coefficient that V can do without, the earliest first.

    Most are spare, so they are tried in groups, and a group that holds one that is needed is halved.
    """
    groups = [[(each.factors, monomial) for each in found.summands[:-1] for monomial in each.coefficient.terms]]
    while groups:
        present = {(each.factors, monomial) for each in found.summands for monomial in each.coefficient.terms}
        if not (spare := [each for each in groups.pop() if each in present]):
            continue
        fewer = [
            Summand(own, Laurent(term for term in coefficient.terms.items() if (own, term[0]) not in spare))
            for own, coefficient in found.summands
        ]
        if shorter := completed(found.claim, budget, [each for each in fewer if each.coefficient]):
            found = shorter
        elif half := len(spare) // 2:
            groups += [spare[half:], spare[:half]]
    return found


def _split(polynomial: Laurent) -> list[Laurent]:
    return [Laurent([(monomial, Fraction(1))]) for monomial in polynomial.terms]


def _monomials(window: RunWindow) -> list[list[Laurent]]:
    """In the parameters: those for V, for the multiples in its floor, and for those in its fall."""

    def distinct(polynomials: Sequence[Laurent]) -> list[Laurent]:
        found = {tuple(f for f in each if f[0] != "step") for polynomial in polynomials for each in polynomial.terms}
        return [Laurent([(monomial, Fraction(1))]) for monomial in sorted(found)]

    rule = window.rule
    rates = distinct([entry for phase in rule.phases for row in phase for entry in row])
    in_function = distinct([a * b**-1 for a, b in product(rates, repeat=2)])
    in_floor = distinct([*in_function, *(each * rule.temperature for each in in_function)])
    in_fall = distinct([a * b for a, b in product(in_floor, rates)])
    if rule.largest_step is None:
        return [in_function, in_floor, in_fall]
    powers = (_FUNCTION_POWERS, _MULTIPLE_POWERS, _MULTIPLE_POWERS)
    lists = zip((in_function, in_floor, in_fall), powers, strict=True)
    return [[monomial * rule.h**k for monomial, k in product(*pair)] for pair in lists]


def possible_summands(claim: ClassClaim, *, plainest: bool = False) -> list[Summand]:
    """The one that V surely has comes last. The `plainest` V has no products but the squares of the state."""
    window = RunWindow(claim.stated)
    last, rule = window.last, window.rule

    def at(name: str, moment: int = 0) -> Laurent:
        return Laurent.of(f"{name}[{moment}]")

    resting = rule.at_rest({"z": at("z" if rule.is_softmax else "x"), "x": at("x"), "u": at("u")})
    vectors = [at(r) if plainest and not window.is_potential else at(r) - rest for r, rest in resting.items()]
    if not plainest:
        moving = ["u", *(policy for policy, _ in window.policies.values())]
        # As the step tends to 0, these differences become rates.
        per_step = rule.h**-1 if claim.smaller else _ONE
        vectors = [at("z")] * (rule.is_softmax and window.has_scores) + vectors
        vectors += [(at(name, i + 1) - at(name, i)) * per_step for name in moving for i in range(last)]
        vectors += [at(name, last) for name in moving if name != "x"]
    pairs = combinations_with_replacement([*vectors, at("x", last)], 2)
    summands = [Summand(pair) for pair in pairs if pair[0] is pair[1] or not plainest]
    values = {name: Summand((Laurent.of(name),)) for name in window.names if name[0].isupper()}
    if window.is_potential or rule.is_softmax:
        lead = values.pop(f"P[{last}]" if window.is_potential else f"D[{last}]")
        return [*summands, *values.values(), Summand(lead.factors, -_ONE if window.is_potential else _ONE)]
    return [*summands[:-1], *values.values(), Summand(summands[-1].factors, _ONE * Fraction(1, 2))]
