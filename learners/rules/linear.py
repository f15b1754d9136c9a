"""Rules that are linear in their scores, memories, policy and payoffs. That is read off a program, never off a name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

import sympy

from nashcheck.core.programs.arithmetic import RATIONAL, Constant
from nashcheck.core.programs.program import Program, needed_by
from nashcheck.core.programs.symbols import SYMBOLS
from nashcheck.learners.rules.choices import Choice
from nashcheck.learners.rules.flow import Flow, PolicyRule
from nashcheck.learners.rules.tracing import UntraceableError, transcribe

STEP = sympy.Symbol("step", positive=True)
# Code that sees all of a player's actions at once is read for each of these numbers of actions.
SIZES = (2, 3, 4, 5)
_MOST_PHASES = 4
_NOT_MULTIPLIED = "it holds its policy, and does not update it as x exp(...) over the sum of those"
_PLAYS = {
    "argmax": "it plays the action with the highest score",
    "positive part": "it plays in proportion to its positive scores",
    "proportional": "it moves its probabilities directly",
}


class NotLinearError(ValueError):
    """The message is a clause that says why."""


@dataclass(frozen=True)
class LinearRule:
    """One rule for every action of every player. With m memories, and M the matrix of the present phase, a step is

        (z, r1, ..., rm) += STEP · M (z, r1, ..., rm, x, u)

    and then x = softmax(z / temperature), or z = x = the point of the simplex that is nearest to z. Under a projection
    z and x are one, so the column of z is 0, and the temperature is 1. Step n uses the phase n mod len(phases), and u
    is the payoff at x. The flow has the rates M (z, r, x, u). The equations hold up to a term that is the same for all
    of a player's actions, which changes no policy. Entries are rational in STEP and in parameters left as symbols.

    If `sizes` is empty the rule treats each action alone. Otherwise its code was read for just so many actions.
    """

    choice: Literal["softmax", "projection"]
    temperature: sympy.Expr
    phases: tuple[sympy.ImmutableMatrix, ...]
    sizes: tuple[int, ...] = ()

    @property
    def memories(self) -> int:
        return int(self.phases[0].rows) - 1

    @property
    def symbols(self) -> list[sympy.Symbol]:
        """The parameters that have no value, besides the step."""
        return sorted(sympy.Tuple(self.temperature, *self.phases).free_symbols - {STEP}, key=str)

    @property
    def has_flow(self) -> bool:
        """Whether its rates are the same at every step, and for every size of step."""
        return len(self.phases) == 1 and not self.phases[0].has(STEP)

    def at(self, values: Mapping[sympy.Symbol, Fraction | sympy.Expr]) -> "LinearRule":
        """With these values for STEP or for parameters."""
        given = {symbol: SYMBOLS.constant(value) for symbol, value in values.items()}
        phases = tuple(phase.xreplace(given) for phase in self.phases)
        return replace(self, temperature=self.temperature.xreplace(given), phases=phases)


def linear_rule(flow: Flow, values: Mapping[str, Constant]) -> LinearRule:
    """With `values` as `Flow.values` gives them, in the game's units. The step is left as STEP, whatever they say.

    Raises NotLinearError.

    >>> from nashcheck.learners.catalogue import LEARNERS
    >>> flow = LEARNERS["heavy-anchor"].flow
    >>> linear_rule(flow, flow.values({"beta": 2})).phases[0].tolist()
    [[0, 2, -2, 1], [0, -alpha, alpha, 0]]
    """
    _choice_name(flow.choice)
    values = {**values, "step": STEP}
    is_per_action = not isinstance(flow.rule, PolicyRule | type)
    try:
        # Two actions would hide a term such as x·u, in which the other's share is 1 - x.
        found = [transcribe(flow, count, values) for count in ((3,) if is_per_action else SIZES)]
    except UntraceableError as error:
        raise NotLinearError(error.cause) from error
    rule = read_programs([each.program for each in found], flow.choice, values.get("temperature", 1), found[0].symbols)
    return replace(rule, sizes=()) if is_per_action else rule


def read_programs(
    programs: Sequence[Program], choice: Choice, temperature: Constant, symbols: Sequence[sympy.Symbol] = (), *,
    are_whole_moves: bool = False,
) -> LinearRule:  # fmt: skip
    """The one rule that all of these are. Their inputs p0, p1, ... are the `symbols`. Raises NotLinearError.

    If their rates `are_whole_moves`, which no step scales, a policy that multiplies itself may be a softmax.
    """
    name = "softmax" if are_whole_moves and choice.intrinsic else _choice_name(choice)
    found = {_phases(program.essential, choice, symbols) for program in programs}
    if len(found) > 1:
        raise NotLinearError("its rates differ between players, or with the number of actions")
    scale = SYMBOLS.constant(temperature) if choice.tempered else sympy.S.One
    entries = sympy.Tuple(scale, *(phases := found.pop()))
    if entries.has(sympy.Function, sympy.Max, sympy.Min, sympy.NumberSymbol, sympy.zoo, sympy.nan) or not all(
        power.exp.is_Integer for power in entries.atoms(sympy.Pow)
    ):
        raise NotLinearError("its coefficients are not ratios of polynomials in its parameters")
    return LinearRule(name, scale, phases, tuple(sorted({program.count for program in programs})))


def growth_matrix(flow: Flow, values: Mapping[str, Constant]) -> sympy.ImmutableMatrix:
    """For a rule that moves its policy, M of the softmax at temperature 1 with its flow. Raises NotLinearError."""
    program = transcribe(flow, 3, values).program.essential
    if program.dr or not program.reads <= set("zxu"):
        raise NotLinearError("its shares do not grow by the policy and the payoffs alone")
    z, x, u = (sympy.symbols("v:3", cls=sympy.Dummy) for _ in range(3))
    moves, _ = program.rates(SYMBOLS, z=x, x=x, u=u)
    return _matrix([move / share for move, share in zip(moves, x, strict=True)], [z, x, u])


def _choice_name(choice: Choice) -> Literal["softmax", "projection"]:
    if not (choice.tempered or choice.projected):
        raise NotLinearError(
            f"{_PLAYS[choice.name]}, and only rules that play a softmax of scores, "
            "or project on the simplex, are covered"
        )
    return "softmax" if choice.tempered else "projection"


def _phases(program: Program, choice: Choice, symbols: Sequence[sympy.Symbol]) -> tuple[sympy.ImmutableMatrix, ...]:
    """The shortest cycle of matrices that gives the rates at every step."""
    count, laps = program.count, sympy.Dummy("laps", integer=True, nonnegative=True)
    read = [int(name[1:]) + 1 for name in needed_by(program.lines, program.dz + program.dr) if name[0] == "r"]
    size = max([len(program.dr), *read])  # A memory that never moves has no rates.
    if size % count:
        raise NotLinearError("its memory is not a number of values for each action")
    if not program.reads <= set("zrxuphn"):
        raise NotLinearError("it learns from samples")
    if choice.intrinsic and not _is_ratio_of_exponentials(program):
        raise NotLinearError(_NOT_MULTIPLIED)
    z, *memories, x, u = (sympy.symbols(f"v:{count}", cls=sympy.Dummy) for _ in range(3 + size // count))
    inputs = {"z": x if choice.direct else z, "r": sum(memories, ()), "x": x, "u": u, "p": symbols}
    for period in range(1, _MOST_PHASES + 1):
        rates = [program.rates(SYMBOLS, h=STEP, n=period * laps + phase, **inputs) for phase in range(period)]
        if choice.intrinsic:
            rates = [(_exponents(dz, x), dr) for dz, dr in rates]
        if choice.projected and any(_may_be_undefined(rate, [*sum(memories, x), *u]) for dz, _ in rates for rate in dz):
            raise NotLinearError("its rates are not linear, and may be undefined at some policies or payoffs")
        phases = tuple(_matrix([*dz, *(dr or [0] * size)], [z, *memories, x, u]) for dz, dr in rates)
        if not any(phase.has(laps) for phase in phases):
            return phases
    raise NotLinearError("its rates change with the number of the step")


def _may_be_undefined(rate: sympy.Expr, unknowns: Sequence[sympy.Symbol]) -> bool:
    """A term that all actions share changes no policy, but only where it is a number, which log(x) is not at 0."""
    partial = [power.base for power in rate.atoms(sympy.Pow) if not (power.exp.is_Integer and power.exp > 0)]
    return any(each.has(*unknowns) for each in [*partial, *rate.atoms(sympy.log)])


def _is_ratio_of_exponentials(program: Program) -> bool:
    """Whether, outside its exponents, the move of the policy takes only +, -, * and /.

    `_exponents` takes every factor to be positive, which would cancel √a² with a; and over maxima it takes minutes.
    """
    outer = {name: line for name, line in program.lines.items() if line.operation != "exp"}
    return all(outer[name].operation in ("", *RATIONAL) for name in needed_by(outer, program.dz) if name in outer)


def _exponents(moves: Sequence[sympy.Expr], x: Sequence[sympy.Symbol]) -> list[sympy.Expr]:
    """The e for which x + move = x exp(e) / Σ x exp(e). Then x is the softmax of scores that move by e."""
    moved = [share + move for share, move in zip(x, moves, strict=True)]
    if sympy.together(sympy.Add(*moved)) != 1:
        raise NotLinearError(_NOT_MULTIPLIED)
    growths = [sympy.factor_terms(new / old) for new, old in zip(moved, x, strict=True)]
    return [sympy.expand_log(sympy.log(growth / growths[0]), force=True) for growth in growths]


def _matrix(rates: Sequence[sympy.Expr], vectors: Sequence[Sequence[sympy.Symbol]]) -> sympy.ImmutableMatrix:
    """M such that, between any two actions, the differences of the rates are M times those of the vectors."""
    count, rows = len(vectors[0]), []
    unknowns = [unknown for vector in vectors for unknown in vector]
    for low in range(0, len(rates), count):
        first, *differences = (sympy.expand(rate - rates[low]) for rate in rates[low : low + count])
        row = [sympy.cancel(differences[0].diff(vector[1])) for vector in vectors]
        if any(entry.has(*unknowns) for entry in row):
            raise NotLinearError("its rates are not linear in its scores, memories, policy and payoffs")
        for action, difference in enumerate(differences, 1):
            linear = sum(entry * (vector[action] - vector[0]) for entry, vector in zip(row, vectors, strict=True))
            if sympy.cancel(difference - linear) != first:
                raise NotLinearError("its rates are not one linear function for all of a player's actions")
        rows.append(row)
    return sympy.ImmutableMatrix(rows)
