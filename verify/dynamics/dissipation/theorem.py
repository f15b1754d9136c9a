"""The strongest theorem that can be found for a linear rule in a class of games, and the largest step that has one."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import lru_cache, partial
from typing import Literal

import sympy

from nashcheck.core.budget import Budget
from nashcheck.core.errors import UndecidedError
from nashcheck.learners.rules.linear import STEP, LinearRule
from nashcheck.verify.certificates.class_theorem import ClassClaim, Conclusion
from nashcheck.verify.certificates.plain.laurent import Laurent
from nashcheck.verify.dynamics.dissipation.formula import expression_of, formula, legend
from nashcheck.verify.dynamics.dissipation.game_class import GameClass
from nashcheck.verify.dynamics.dissipation.search import Completion, completed, possible_summands, rest_claim, shortened

# The earlier steps that V may hold. More gain under 1% for any built-in rule.
_MOST_HISTORY = 2
# The short numbers of a decade: two digits, or three if the first is 1.
_SHORT = (*range(100, 200), *range(200, 1000, 10))
# How far a search for a step or a rate goes from its first guess.
_DECADES = 6
_NOT_FOUND = "no Lyapunov function was found"


@dataclass(frozen=True)
class ClassTheorem:
    """What the checker has accepted, as `claims`. `function` is the V of the first, as text, and `legend` explains it.

    With an interval of steps there is a second claim, which has a V for each step. The `hypotheses` are clauses.
    """

    claims: tuple[ClassClaim, ...] = field(repr=False)
    hypotheses: tuple[str, ...]
    function: str
    latex: str = field(repr=False)
    legend: str = field(repr=False)
    # That of the logit equilibrium, if the rule goes to one.
    temperature: sympy.Expr | None = None

    @property
    def claim(self) -> ClassClaim:
        """The one that covers the most steps."""
        return self.claims[-1]

    @property
    def statement(self) -> str:
        return f"I{self.claim.statement[1:]}."

    @property
    def conclusion(self) -> Conclusion:
        """As in `plain.dissipation`. In a potential game a rule only `approaches` a set."""
        return self.claim.conclusion

    @property
    def target(self) -> Literal["nash", "logit", "rest"]:
        """Under a softmax in a potential game, a limit may be a point of `rest` that is not a Nash equilibrium."""
        may_be_on_face = self.conclusion == "approaches" and self.claim.choice == "softmax"
        return "logit" if self.claim.logit else "rest" if may_be_on_face else "nash"

    @property
    def step(self) -> Fraction | None:
        """None for the flow."""
        return self.claim.step

    @property
    def covers_smaller_steps(self) -> bool:
        return self.claim.smaller

    @property
    def needs_interior(self) -> bool:
        """Whether the game must have an equilibrium that plays every action."""
        return self.claim.interior

    @property
    def rate(self) -> Fraction | None:
        """A flow's V falls as exp(-rate t). At this `step`, each cycle multiplies V by at most 1 - rate · step."""
        return self.claims[0].rate or None


def theorem_for(
    rule: LinearRule, games: GameClass, step: Fraction | None, budget: Budget, *, quick: bool = False
) -> ClassTheorem:
    """For one constant step, or for the flow with every positive value of any symbols. Raises UndecidedError.

    If `quick`, there is no search for a rate, for fewer summands in V, or for smaller steps.
    """
    try:
        return first_theorem(rule, partial(convergence_claims, games=games, step=step), budget, quick=quick)
    except UndecidedError:
        # At a tiny step V falls by less than the solver can see, but an interval that holds the step may be proved.
        if step and not (quick or rule.symbols):
            with suppress(UndecidedError):
                widest = largest_step(rule, games, budget)
                if widest.covers_smaller_steps and step <= (widest.step or 0):
                    return widest
        raise


def first_theorem(
    rule: LinearRule, claims: Callable[[ClassClaim], Sequence[ClassClaim]], budget: Budget, *, quick: bool = False
) -> ClassTheorem:
    """`claims` takes the rule and its rest, and gives what to try, the strongest first. Raises UndecidedError."""
    for resting, meanings in _resting_claims(rule):
        for blank in filter(_makes_sense, claims(resting)):
            _require_subject(rule, is_flow=blank.step is None)
            if blank.step is None:
                found, cost = _for_flow(blank)
                budget.tick(cost)
            else:
                tries = (completed(replace(blank, history=history), budget) for history in _histories(blank))
                found = next(filter(None, tries), None)
            if found:
                return _theorem([found] if quick else _polished(found, budget), meanings)
    raise UndecidedError(_NOT_FOUND)


@lru_cache(maxsize=256)
def _for_flow(blank: ClassClaim) -> tuple[Completion | None, int]:
    """And the work that it took. One theorem serves many games, and the limit on a program's size bounds that work."""
    budget = Budget()
    found = completed(blank, budget, possible_summands(blank, plainest=True)) or completed(blank, budget)
    if found and any(len(each.coefficient.terms) > 1 for each in found.summands):
        found = shortened(found, budget)
    return found, budget.spent


def largest_step(rule: LinearRule, games: GameClass, budget: Budget) -> ClassTheorem:
    """The theorem at the largest short step that is found to have one. Raises UndecidedError."""
    _require_subject(rule, is_flow=False)
    guess = Fraction(rule.temperature.p, rule.temperature.q) / games.lipschitz

    def attempt(blank: ClassClaim, step: Fraction) -> Completion | None:
        return completed(replace(blank, step=step), budget)

    for blank in filter(_makes_sense, convergence_claims(rest_claim(rule), games=games, step=guess)):
        best: Completion | None = None
        for history in _histories(blank):
            known = best.claim.step if best else None
            best = _largest(partial(attempt, replace(blank, history=history)), guess, known) or best
        if best:
            return _theorem(_polished(best, budget), {})
    raise UndecidedError(f"{_NOT_FOUND} at any step")


def convergence_claims(resting: ClassClaim, *, games: GameClass, step: Fraction | None) -> list[ClassClaim]:
    """What could be claimed of a rule that rests so, with the fewest hypotheses first."""
    is_softmax = resting.choice == "softmax"
    blank = replace(resting, step=step, lipschitz=games.lipschitz)
    if games.kind == "potential":
        claims = [replace(blank, games="potential", conclusion="approaches")]
    elif games.mu > 0 and not (resting.logit and (2 * _logit_temperature(resting) - games.mu).is_positive):
        return []  # With two actions and U(x) = mu x, uniform play is then no attractor.
    else:
        blank = replace(blank, games="zero-sum") if games.kind == "zero-sum" else replace(blank, mu=games.mu)
        claims = [replace(blank, conclusion="attracts")] * bool(blank.logit or blank.mu < 0)
        claims += [replace(each, interior=True) for each in claims if is_softmax and not blank.logit]
        claims += [replace(blank, conclusion="converges", interior=is_softmax)] * (not blank.logit)
    # A flow may need no bound on the Lipschitz constant.
    bounds = (games.lipschitz,) if step else (None, games.lipschitz)
    return [replace(claim, lipschitz=bound) for claim in claims for bound in bounds]


def _logit_temperature(claim: ClassClaim) -> sympy.Expr:
    return expression_of(Laurent.parsed(claim.logit or {}) * Laurent.parsed(claim.temperature))


def _makes_sense(claim: ClassClaim) -> bool:
    try:
        return bool(possible_summands(claim))
    except ValueError:
        return False


def _require_subject(rule: LinearRule, *, is_flow: bool) -> None:
    if is_flow and not rule.has_flow:
        raise UndecidedError("its rates depend on the step, so it has no flow")
    if rule.symbols and not is_flow:
        raise UndecidedError(f"a proof for the update needs a value of {rule.symbols[0]}")


def _histories(claim: ClassClaim) -> range:
    return range(1 + (_MOST_HISTORY // len(claim.phases) if claim.step else 0))


def general_rest(rule: LinearRule) -> ClassClaim:
    """As `rest_claim`, also if the rates are not polynomials in the parameters. Raises UndecidedError."""
    return next(_resting_claims(rule))[0]


def _resting_claims(rule: LinearRule) -> Iterator[tuple[ClassClaim, dict[sympy.Symbol, sympy.Expr]]]:
    """For the rule, and then with a new parameter for each positive factor of a rate that is not one already."""
    phases = [phase.applyfunc(sympy.factor) for phase in rule.phases]
    parts = [part for phase in phases for entry in phase for part in sympy.Mul.make_args(entry)]
    bases = {part.base if part.is_Pow and part.exp.is_Integer else part for part in parts}
    bases = {-base if base.is_negative else base for base in bases}
    others = sorted((base for base in bases if base.is_positive and not (base.is_Symbol or base.is_Rational)), key=str)
    names = {base: sympy.Symbol(f"_factor{i}", positive=True) for i, base in enumerate(others) if not base.has(STEP)}
    with suppress(*[UndecidedError] * bool(names)):
        yield rest_claim(rule), {}
    if names:
        signed = names | {-base: -symbol for base, symbol in names.items()}  # sympy multiplies -(a + b) out.
        general = replace(rule, phases=tuple(phase.xreplace(signed) for phase in phases))
        yield rest_claim(general), {symbol: base for base, symbol in names.items()}


def _largest(
    attempt: Callable[[Fraction], Completion | None], guess: Fraction, known: Fraction | None = None
) -> Completion | None:
    """By bisection among short numbers, above one that is `known` to succeed, or else from the first that does."""
    decade = len(_SHORT)

    def number(index: int) -> Fraction:
        return Fraction(_SHORT[index % decade] * Fraction(10) ** (index // decade - 2))

    low = decade * math.floor(math.log10(known or guess))
    starts = range(low, low - (_DECADES + 1) * decade, -decade)
    for low in [next(i for i in range(starts[0], starts[0] + 2 * decade) if number(i) > known)] if known else starts:
        if best := attempt(number(low)):
            break
    else:
        return None
    # The stride grows until it fails, and then shrinks. A rule without a step limit stops at the cap.
    stride, high = decade // 4, low + _DECADES * decade
    while high - low > 1:
        middle = min(low + stride, (low + high) // 2)
        if found := attempt(number(middle)):
            low, best, stride = middle, found, 2 * stride
        else:
            high = middle
    return best


def _polished(found: Completion, budget: Budget) -> list[Completion]:
    """With a linear rate and a short V, and then the same theorem for all smaller steps, as far as they are found."""
    claim = found.claim
    if claim.conclusion == "attracts":
        summands = () if claim.step else found.summands
        found = _largest(lambda rate: completed(replace(claim, rate=rate), budget, summands), Fraction(1)) or found
    histories = _histories(claim)[claim.history :] if claim.step else ()
    intervals = (completed(replace(claim, smaller=True, history=history), budget) for history in histories)
    return [shortened(found, budget), *filter(None, [next(filter(None, intervals), None)])]


def _theorem(found: Sequence[Completion], meanings: Mapping[sympy.Symbol, sympy.Expr]) -> ClassTheorem:
    claim = found[-1].claim
    temperature = _logit_temperature(claim).xreplace(meanings) if claim.logit else None
    text, latex = (formula(found[0], meanings, latex=latex) for latex in (False, True))
    claims = tuple(each.claim for each in found)
    return ClassTheorem(claims, tuple(_hypotheses(claim, meanings)), text, latex, legend(found[0]), temperature)


def _hypotheses(claim: ClassClaim, meanings: Mapping[sympy.Symbol, sympy.Expr]) -> Iterator[str]:
    product = "<U(x) - U(y), x - y>"
    bound = f"{claim.mu} |x - y|^2" if claim.mu else "0"
    inequality = {"monotone": f"{product} <= {bound}", "zero-sum": f"{product} = 0"}.get(claim.games)
    yield (
        f"the payoffs U have {inequality} for all x and y"
        if inequality
        else "the payoffs U are the gradient of a potential"
    )
    constant = f"at most {claim.lipschitz}" if claim.lipschitz else "of any size"
    yield f"U, less each player's mean over its actions, has a Lipschitz constant {constant}, in Euclidean norms"
    if claim.interior:
        yield "some Nash equilibrium plays every action"
    steps = f"a constant step {'of at most' if claim.smaller else 'of'} {claim.step}" if claim.step else "its flow"
    yield f"every player follows the rule at once, on exact payoffs, with {steps}"
    entries = [claim.temperature, *(entry for phase in claim.phases for row in phase for entry in row)]
    symbols = sympy.Tuple(*(expression_of(Laurent.parsed(entry)) for entry in entries)).xreplace(meanings).free_symbols
    if names := sorted({symbol.name for symbol in symbols} - {"step"}):
        yield f"{', '.join(names)} may have any positive value{'s' * (len(names) > 1)}"
    start = "plays every action" if claim.choice == "softmax" else "is any profile"
    yield f"the start {start}" + ", with any memory" * bool(claim.rest)
