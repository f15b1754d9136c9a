"""A class as a `Flow`, for stability. Its rates are its moves over the step, so the update is its own."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
import sympy

from nashcheck.core.arrays import Floats
from nashcheck.core.errors import InputError, UndecidedError
from nashcheck.core.numbers import exact
from nashcheck.core.programs.program import Program
from nashcheck.core.programs.symbols import SYMBOLS
from nashcheck.learners.classes.score_rules import ScoreRule, recorded
from nashcheck.learners.classes.seats import Seat
from nashcheck.learners.classes.signatures import UPDATE_EXTRAS, Call
from nashcheck.learners.classes.team import SETTLED
from nashcheck.learners.classes.transcript import Holdings, transcribe_objects
from nashcheck.learners.rules.branching import BranchingRecorder, Traced, adapted
from nashcheck.learners.rules.choices import softmax
from nashcheck.learners.rules.flow import Flow, Values, plain_number
from nashcheck.learners.rules.purity import Function, ImpureError, SealedClass, guarded
from nashcheck.learners.rules.recording import Recorder
from nashcheck.learners.rules.scores import Rates, Signal
from nashcheck.learners.rules.tracing import obstacle

_OF_THE_GAME = ("game", "payoffs", "player", "discount", "rng")
# What a symbol is in the real object that its programs are compared with.
_SAMPLE = 0.3


class UnanalysedClassError(UndecidedError, InputError):
    """As a rule's `BranchError`, it ends one stage of an analysis, or else refuses the request."""


@dataclass(frozen=True, eq=False)
class ClassFlow(Flow):
    """`rule` is the class. A `step` or a `temperature` that it lacks is 1."""

    rule: Any

    @classmethod
    def of(cls, agent: type, name: str) -> "ClassFlow":
        parameters = dict(list(inspect.signature(agent).parameters.items())[1:])
        if not hasattr(agent, "update") or hasattr(agent, "behaviour"):
            raise UnanalysedClassError("the analysis takes a class that has update, and that plays its policy")
        if len(inspect.signature(agent.policy).parameters) > 1:  # type: ignore[attr-defined]
            raise UnanalysedClassError("the analysis takes a class whose policy takes no state")
        if given := [each for each in _OF_THE_GAME if each in parameters]:
            raise UnanalysedClassError(f"the analysis takes a class that is not given {given[0]}")
        defaults = {n: p.default for n, p in parameters.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
        numbers = {n: _SAMPLE if v is inspect.Parameter.empty else v for n, v in defaults.items()}
        numbers = {n: exact(v) for n, v in numbers.items() if type(v) in (int, float) and np.isfinite(v)}
        choice = _rule(agent, 2, tuple((n, SYMBOLS.constant(v)) for n, v in numbers.items()), None)[0].choice
        # A proof for all positive values would not cover a default that is not positive.
        unset = {"step": 1, **({"temperature": 1} if choice.tempered else {})}
        return cls(name, agent, choice, unset | {n: None if v > 0 else v for n, v in numbers.items()}, None)

    @property
    def is_users_code(self) -> bool:
        """It was inspected, and compared with the real class, as it was transcribed."""
        return False

    def traceable(self, recorder: Recorder) -> Function:
        return partial(recorded, recorder=recorder)

    def rates(self, signal: Signal, values: Values, function: Function | None = None) -> Rates:
        """For unknowns only, with the `traceable` function."""
        assert function
        given = {name: values[name].expression for name in self.unset}
        own = tuple((name, value) for name, value in given.items() if name in inspect.signature(self.rule).parameters)
        rule, _ = _rule(self.rule, len(signal.x), own, given.get("temperature"))
        if rule.choice != self.choice:
            raise UnanalysedClassError("its choice map depends on its parameters, or on the number of actions")
        parameters = {symbol for value in given.values() for symbol in value.free_symbols}
        steady = [rate for rate in rule.dr if rate.free_symbols <= parameters]
        if rule.schedule.power or any(rate != 0 for rate in steady):
            raise UnanalysedClassError("it reads a count of its steps, so its update has no single linearisation")
        if steady:
            raise UnanalysedClassError("its update depends on numbers that it keeps from its start")
        if len(rule.dr) not in (0, len(rule.dz)):
            raise UnanalysedClassError("the analysis takes a memory of one number for each action, or none")
        rows = [[sympy.expand_mul(rate / given["step"]) for rate in row] for row in (rule.dz, rule.dr)]
        dz, dr = function(rows, inputs={letter: getattr(signal, letter) for letter in "zrxu"})
        return dz, dr or 0 * signal.r

    def whole_move(self, count: int, values: Mapping[str, sympy.Expr], symbol: sympy.Symbol) -> Program:
        """What one update adds to the scores and to a memory of any size. Its input p0 is the `symbol`."""
        own = tuple((name, value) for name, value in values.items() if name in inspect.signature(self.rule).parameters)
        rule, _ = _rule(self.rule, count, own, values.get("temperature"))
        if rule.choice != self.choice or rule.schedule.power:
            raise UnanalysedClassError("its choice map or its step is not the same throughout")
        return rule.programs([symbol])[0]

    def first_memory(self, start: Floats, values: Mapping[str, Fraction]) -> Floats:
        """The memory of a new object."""
        given = {name: SYMBOLS.constant(value) for name, value in values.items()}
        own = {name: value for name, value in given.items() if name in inspect.signature(self.rule).parameters}
        rule, holdings = _rule(self.rule, len(start), tuple(own.items()), given.get("temperature"))
        try:
            made = self.rule(start.copy(), **{name: plain_number(float(value)) for name, value in own.items()})
            return holdings.memory([made])[rule.memory]
        except Exception as error:
            raise UnanalysedClassError("its memory has another form at first than after a few steps") from error


def _rule(
    agent: type, count: int, values: tuple[tuple[str, sympy.Expr], ...], temperature: sympy.Expr | None
) -> tuple[ScoreRule, Holdings]:
    try:
        stored = _stored(agent, count, dict(values))
        random = np.random.default_rng(0)
        numbers = {n: plain_number(float(v.subs(dict.fromkeys(v.free_symbols, _SAMPLE)))) for n, v in values}
        real = agent(softmax(random.uniform(-1, 1, count)), **numbers)
        seat = Seat(real, Call(real.update, [("payoffs",)], UPDATE_EXTRAS), "update", 0, count, None)
        if named := sorted(seat.learn.wants - {"payoffs"}):
            raise ImpureError(f"takes {named[0]}, and the analysis gives it payoffs alone", "update")
        initial = {name: np.array(vars(real)[name], float) for name in stored}
        assigned = SealedClass(agent, ["policy", "update"], adapted).assigned
        for _ in range(SETTLED):
            real.policy()
            seat.learn({"payoffs": random.uniform(0, 0.1, count)})
        real.policy()
        lesson = 0, {"payoffs": np.zeros(count)}
        _, holdings, transcript = transcribe_objects([real], [seat], lambda: iter([[lesson]]), varying=list(stored))
    except Exception as error:
        advice = ". If a parameter is the cause, set it" * any(value.free_symbols for _, value in values)
        raise UnanalysedClassError(obstacle(error) + advice) from error
    policy, update = (transcript.cases[transcript.calls[i].case] for i in (0, -1))
    fixed, first = dict[int, sympy.Expr](), 0
    for name, form in zip(holdings.names[0][0], holdings.blocks[0].parts, strict=True):
        cells, first = range(first, first + len(form.cells)), first + len(form.cells)
        if {*policy.written, *update.written}.intersection(cells):
            continue
        # Only __init__ is followed on symbols, and the first steps are not.
        if name in assigned and name not in stored and any(value.free_symbols for _, value in values):
            raise UnanalysedClassError(f"it sets self.{name} in its first steps only. Set its parameters")
        if name in stored:
            if name in assigned or not np.array_equal(initial[name], vars(real)[name]):
                raise UnanalysedClassError(f"it changes self.{name} in its first steps only")
            if len(stored[name]) != len(cells):
                raise UnanalysedClassError(f"self.{name} depends on a parameter, and is not only numbers. Set that")
            fixed |= {i: value for i, value in zip(cells, stored[name], strict=True) if value is not None}
    clocks = {i: exact(holdings.memory([real])[i]) - SETTLED for i in transcript.clocks}
    try:
        return ScoreRule(policy, [update], clocks, fixed=fixed, temperature=temperature), holdings
    except UndecidedError as error:
        raise UnanalysedClassError(str(error)) from None


def _stored(agent: type, count: int, values: Mapping[str, sympy.Expr]) -> dict[str, list[sympy.Expr | None]]:
    """The numbers in each attribute that `__init__` computes, or None for one that depends on the start."""
    sealed, recorder = SealedClass(agent, ["__init__"], adapted), BranchingRecorder()
    symbolic = {name: value for name, value in values.items() if value.free_symbols}
    given = {name: plain_number(float(value)) for name, value in values.items() if name not in symbolic}
    given |= zip(symbolic, recorder.row("p", len(symbolic)), strict=True)
    with guarded():
        made = sealed.copy(recorder.row("x", count), **given)
    if recorder.has_branched:
        raise ImpureError("branches on a value that is not fixed", "__init__")

    def expression(number: object) -> sympy.Expr | None:
        program = recorder.program([number], [])
        return None if "x" in program.reads else program.rates(SYMBOLS, p=list(symbolic.values()))[0][0]

    found = {}
    for name, value in vars(made).items():
        if isinstance(value, Traced | np.ndarray | list):
            found[name] = list(map(expression, np.asarray(value, object).flat))
        elif not (value is None or isinstance(value, int | float | str | np.number)):
            raise ImpureError("is neither a number nor an array", f"self.{name}")
    return found
