"""The check of a user's own candidate for a Lyapunov function."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import sympy

from nashcheck.core.arrays import Exact
from nashcheck.core.errors import InputError
from nashcheck.core.programs.symbols import SYMBOLS, without_floats
from nashcheck.core.results import Result
from nashcheck.games.loading import GameLike, load_matrix_game
from nashcheck.learners.finding import LearnerLike
from nashcheck.learners.rules.purity import Sealed, place_of
from nashcheck.learners.rules.recording import NeedsTruthError, Recorder, to_sympy
from nashcheck.verify.dynamics.flows.populations import find_flow
from nashcheck.verify.dynamics.flows.system import System
from nashcheck.verify.dynamics.theorems.quadratic import is_positive_semidefinite

_FINDINGS = {
    "conserved": "is identically 0",
    "nonincreasing": "is never positive",
    "increases": "is positive at the witness",
    "undecided": "was not found to be positive, but is not proved never to be",
}
# These are differentiable at every real number.
_SMOOTH = (sympy.Add, sympy.Mul, sympy.exp, sympy.sin, sympy.cos, sympy.sinh, sympy.cosh, sympy.tanh, sympy.atan)


@dataclass(frozen=True)
class LyapunovCheck(Result):
    """What the candidate's time `derivative` does inside the simplex. `witness` is a point at which it is positive."""

    verdict: Literal["conserved", "nonincreasing", "increases", "undecided"]
    derivative: sympy.Expr
    witness: Mapping[sympy.Symbol, sympy.Rational] | None = None
    smooth: bool = True  # Whether the candidate is proved continuously differentiable there.

    @property
    def holds(self) -> bool:
        return self.verdict in ("conserved", "nonincreasing")

    @property
    def reason(self) -> str:
        if not self.smooth:
            return "The candidate may have a jump, a kink or a pole inside the simplex, so nothing is proved."
        return f"Inside the simplex, the candidate's derivative along the flow {_FINDINGS[self.verdict]}."


def check_lyapunov(
    game: GameLike,
    learner: LearnerLike,
    candidate: Callable[[list[Exact], list[Exact]], sympy.Expr],
    *,
    settings: Mapping[str, object] | None = None,
    one_population: bool = False,
) -> LyapunovCheck:
    """Checks whether a candidate Lyapunov function ever increases along a learner's flow.

    Parameters
    ----------
    game
        A matrix game, its name or its path.
    learner
        Anything that `stability` takes as one.
    candidate
        A function of `x` and `r`, where `x[k]` and `r[k]` are population k's policy and memory, as symbols. Symbols in
        its value that are named like a parameter stand for it. A float means what it would as a payoff.
    settings
        Values of the learner's parameters. The others stay positive symbols.
    one_population
        Whether one population plays a symmetric game against itself.

    Returns
    -------
    LyapunovCheck
        Its `verdict` is `conserved`, `nonincreasing`, `increases` with a `witness`, or `undecided`, as it is for any
        candidate that is not proved continuously differentiable inside the simplex.

    Examples
    --------
    >>> check_lyapunov("rps", "p-rl", lambda x, r: -sum(sympy.log(p) for row in x for p in row)).verdict
    'conserved'
    """
    game, flow = load_matrix_game(game, "a Lyapunov check", one_population=one_population), find_flow(learner)
    if one_population and not game.is_symmetric:
        raise InputError("one population needs a symmetric game.")
    values = flow.values(settings or {})
    system = System(game, flow, [values] * (1 if one_population else len(game.shape)))
    # An anchor stays on the simplex, as the policy does; any other memory may have either sign.
    anchored = [list(own.resting_memory) == list(own.x) for own in system.populations]
    xs = [np.array(sympy.symbols(f"x{k}_:{own.count}", positive=True)) for k, own in enumerate(system.populations)]
    rs = [np.array(sympy.symbols(f"r{k}_:{len(x)}", real=True, positive=anchored[k] or None)) for k, x in enumerate(xs)]
    function = _expression(candidate, xs, rs)
    function = function.xreplace({s: values[s.name] for s in function.free_symbols if s.name in values})
    function = without_floats(function)
    # The candidate may read a memory that has no effect on play.
    field = replace(system.field, programs=[own.program for own in system.populations])
    play = field.play(SYMBOLS, xs, rs)
    rates = zip(np.concatenate([*xs, *rs]), np.concatenate([*field.flow(SYMBOLS, play), *play.dr]), strict=True)
    derivative = sympy.Add(*(function.diff(variable) * rate for variable, rate in rates))
    anchors = [r for r, is_anchor in zip(rs, anchored, strict=True) if is_anchor]
    last = {row[-1]: 1 - sum(row[:-1]) for row in (*xs, *anchors)}
    if not _is_smooth(function, {*sympy.flatten([*xs, *rs])}, [*xs, *anchors]):
        return LyapunovCheck("undecided", derivative, smooth=False)
    derivative = sympy.cancel(derivative.expand().xreplace(last))
    variables = [variable for row in (*xs, *rs) for variable in row if variable not in last]
    if derivative == 0:
        return LyapunovCheck("conserved", derivative)
    if _never_positive(derivative, variables):
        return LyapunovCheck("nonincreasing", sympy.factor(derivative))
    random = np.random.default_rng(0)
    for _ in range(200):
        point = {s: sympy.Rational(int(random.integers(1, 40)), 10) for s in sorted(derivative.free_symbols, key=str)}
        point = {symbol: -value if symbol.is_nonpositive else value for symbol, value in point.items()}
        for row in (*xs, *rs):
            weights = (1 + random.integers(0, 10, len(row)) ** 2).tolist()
            point |= {variable: sympy.Rational(w, sum(weights)) for variable, w in zip(row, weights, strict=True)}
        if derivative.xreplace(point).is_positive:
            return LyapunovCheck("increases", derivative, point)
    return LyapunovCheck("undecided", derivative)


def _expression(candidate: Callable[..., sympy.Expr], xs: list[Exact], rs: list[Exact]) -> sympy.Expr:
    """On unknowns if the candidate allows it, as sympy would round each sum or product of its floats."""
    try:
        recorder = Recorder()
        value = Sealed(candidate, recorder.adapted)(recorder.from_sympy(xs), recorder.from_sympy(rs))
    except NeedsTruthError as error:
        raise InputError(f"{place_of(error) or 'the candidate'} {error}. Use sympy.Piecewise.") from None
    except Exception:  # It may use any of sympy, and a fault of its own is met again here.
        value = candidate([x.copy() for x in xs], [r.copy() for r in rs])
    return sympy.Add(to_sympy(value))


def _is_smooth(function: sympy.Expr, variables: set[sympy.Symbol], simplices: Sequence[Exact]) -> bool:
    """Proved when it is built from smooth functions, and each power and logarithm keeps clear of its singularity."""
    # Shares of positive numbers range over the inside of a simplex, and make the sign of 1 - x plain.
    shares = {p: p / sum(row) for row in simplices for p in row}

    def inside(part: sympy.Expr) -> list[sympy.Expr]:
        return [part, sympy.factor(part.xreplace(shares))]

    def smooth(part: sympy.Basic) -> bool:
        if part.is_Symbol or not part.free_symbols & variables:
            return not part.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo, sympy.I)
        if part.is_Pow and part.exp.is_Integer:
            clear = part.exp > 0 or any(base.is_nonzero for base in inside(part.base))
        elif part.is_Pow or isinstance(part, sympy.log):
            clear = any(base.is_positive for base in inside(part.args[0]))
        else:
            clear = isinstance(part, _SMOOTH)
        return bool(clear) and all(map(smooth, part.args))

    return smooth(function)


def _never_positive(derivative: sympy.Expr, variables: list[sympy.Symbol]) -> bool:
    """Proved when it is a sum of positive multiples of quadratics that are nowhere positive."""
    top, bottom = sympy.fraction(derivative)
    if not (bottom.is_positive and top.is_polynomial() and sympy.Poly(top, *variables).total_degree() <= 2):
        return bool(sympy.factor(derivative).is_nonpositive)
    parameters = sorted(top.free_symbols - set(variables), key=str)
    one = sympy.Dummy()
    for part in sympy.Poly(top, *parameters).coeffs() if parameters else [top]:
        form = (one**2 * part.xreplace({variable: variable / one for variable in variables})).expand()
        if not is_positive_semidefinite(-sympy.hessian(form, [*variables, one])):
            return False
    return all(parameter.is_positive for parameter in parameters)
