"""Reads a transcribed class as a rule: scores z, a choice map, a memory r, and the update (z, r) += h (dz, dr).

The policy's program decides which cells are scores, whatever they are called. Every other cell that can affect play is
memory. The step h is 1, unless a counter only scales all the rates.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import sympy

from nashcheck.core.arrays import Floats
from nashcheck.core.errors import UndecidedError
from nashcheck.core.programs.arithmetic import Row
from nashcheck.core.programs.floats import FLOATS
from nashcheck.core.programs.program import Line, Program, needed_by
from nashcheck.core.programs.shifts import without_shifts
from nashcheck.core.programs.symbols import SYMBOLS, evaluate
from nashcheck.learners.classes.team import Transcription
from nashcheck.learners.classes.transcript import Case, SeatCall
from nashcheck.learners.interface import WrittenRule
from nashcheck.learners.rules.choices import POSITIVE_PART, PROJECTION, PROPORTIONAL, SOFTMAX, Choice
from nashcheck.learners.rules.projection import unprojected
from nashcheck.learners.rules.recording import Recorder
from nashcheck.learners.rules.schedules import Schedule

# sympy takes seconds over more lines than these, or over more choices, and no proof is likely to follow.
_MOST_LINES, _MOST_CHOICES = 1500, 40
# It takes minutes over maxima of minima of maxima, as in a sort, past this depth.
_DEEPEST_EXTREMES = 3
_NO_CHOICE = "its policy is not a softmax or the positive part of some scores, nor a row of numbers that it holds"


def _row(letter: str, count: int) -> list[sympy.Symbol]:
    return [sympy.Symbol(f"_{letter}{i}", real=True, nonnegative=letter == "x" or None) for i in range(count)]


def recorded(rows: Sequence[Sequence[sympy.Expr]], recorder: Recorder, inputs: Mapping[str, Row]) -> list[list[object]]:
    """Expressions of a `ScoreRule` as unknowns, given a row of those for each letter."""
    known = {s: v for letter, row in inputs.items() for s, v in zip(_row(letter, len(row)), row, strict=True)}
    return [[evaluate(each, recorder, known | recorder.parameters) for each in row] for row in rows]


class ScoreRule:
    """At one decision point, with cells numbered as its cases do. Raises UndecidedError if the class has no such form.

    `lessons` has the case of `update`, or that of `observe` for each action. `fixed` gives cells that never change,
    and `clocks` the first value of each step counter. `live` are the cells that can affect play. `scores` are
    expressions in the cells, `memory` lists cells, and `dz` and `dr` are expressions in a rule's inputs.
    """

    def __init__(
        self, policy: Case, lessons: Sequence[Case], clocks: Mapping[int, Fraction], *, sampled: bool = False,
        fixed: Mapping[int, sympy.Expr] | None = None, temperature: sympy.Expr | None = None,
    ) -> None:  # fmt: skip
        count, self._size, fixed = policy.answers, sum(policy.sizes), fixed or {}
        self._cells = [fixed.get(i, cell) for i, cell in enumerate(_row("c", self._size))]
        asked, steps, projects = self._composed(policy, lessons)
        self.live = [i for i in self._needed(asked, steps) if i not in fixed]
        if not self.live or sum(line.operation == "if" for line in asked.lines.values()) > count:
            raise UndecidedError(_NO_CHOICE)
        x, z = _row("x", count), _row("z", count)
        u = _row("m", 1) if sampled else _row("u", count)
        news = zip(*(_values(step, self.live, r=self._cells, x=x, u=u) for step in steps), strict=True)
        changes = {i: [new - self._cells[i] for new in row] for i, row in zip(self.live, news, strict=True)}
        after = {i: _of_played_action(row) if sampled else row[0] for i, row in changes.items()}
        moved = {self._cells[i]: self._cells[i] + change for i, change in after.items()}
        self._choose(_values(asked, range(count), r=self._cells), moved, temperature)
        self.choice: Choice = PROJECTION if projects else self.choice

        self.memory = [i for i in self.live if self._cells[i] not in self._pivots]
        r = _row("r", len(self.memory))
        names = dict(zip((self._cells[i] for i in self.memory), r, strict=True))
        for pivot, score, own in zip(self._pivots, self.scores, x if self.choice.direct else z, strict=True):
            slope = score.diff(pivot)
            solved = sympy.exp(own / (slope * pivot)) if self.are_weights else (own - score.subs(pivot, 0)) / slope
            names[pivot] = solved.xreplace(names)
        if self.are_weights and not all(moved[pivot].xreplace(names).is_positive for pivot in self._pivots):
            raise UndecidedError("its weights are not shown to stay positive")
        self.dz = [_plain((score.xreplace(moved) - score).xreplace(names)) for score in self.scores]
        self.dr = [_plain(after[i].xreplace(names)) for i in self.memory]
        if self.choice.tempered:
            self._drop_recentring(z)
        self.schedule = Schedule(Fraction(1))
        for i in (i for i in clocks if i in self.memory and not any(s.has(self._cells[i]) for s in self.scores)):
            if all(_values(step, [i], r=self._cells, x=x, u=u) == [self._cells[i] + 1] for step in steps):
                self._take_schedule(self.memory.index(i), clocks[i])

    def _composed(self, policy: Case, lessons: Sequence[Case]) -> tuple[Program, list[Program], bool]:
        """The policy; for each lesson, every cell after a call of both, with x for the policy that was given; and
        whether each lesson projects a policy that the class holds. Its cells are then taken before the projection.
        """
        if any(_reads(policy, i) for i in policy.written):
            raise UndecidedError("asking for its policy changes its state")
        recorder = Recorder()
        cells = list(recorder.row("r", self._size))
        (*answers, _), written = policy.program.rates(recorder, r=cells)
        cells = _replaced(cells, policy.written, written)
        played = {each.operand: Line("", (f"x{i}",)) for i, each in enumerate(answers)}
        held = [int(name[1:]) for name in played if str(name)[0] == "r"]
        steps, afters, points = [], [], []
        for case in lessons:
            (guard,), written = case.program.rates(recorder, r=cells, u=recorder.row("u", case.inputs))
            afters.append(after := _replaced(cells, case.written, written))
            if len(held) == len(answers) and (point := unprojected(recorder, [after[i] for i in held], guard)):
                points.append(_replaced(after, held, point))
        projects = len(points) == len(lessons)
        if policy.may_fail or (not projects and any(case.may_fail for case in lessons)):
            raise UndecidedError("it may raise an exception")
        for after in points if projects else afters:
            lines = recorder.program(after or [0], []).lines
            steps.append(Program({name: played.get(name, line) for name, line in lines.items()}))
        return without_shifts(recorder.program(answers, [])), steps, projects

    def _needed(self, asked: Program, steps: Sequence[Program]) -> list[int]:
        def cells_of(program: Program, outputs: Sequence[str]) -> set[int]:
            return {int(name[1:]) for name in needed_by(program.lines, outputs) if name[0] == "r"}

        live = cells_of(asked, asked.dz)
        while more := {i for step in steps for i in cells_of(step, [step.dz[j] for j in live])} - live:
            live |= more
        return sorted(live)

    def _choose(
        self, policy: list[sympy.Expr], moved: Mapping[sympy.Expr, sympy.Expr], temperature: sympy.Expr | None
    ) -> None:
        """Each score takes the place of one cell, its pivot, in which it is linear."""
        self.choice, leads, self.are_weights = _choice_of(policy)
        self._pivots = []
        for lead in leads:
            own = [c for c in moved if lead.has(c) and sum(other.has(c) for other in leads) == 1]
            linear = [c for c in own if self.are_weights or (not lead.diff(c).has(*moved) and lead.diff(c).is_nonzero)]
            if not linear:
                raise UndecidedError(_NO_CHOICE)
            # A sum is a better score than the latest of its terms.
            self._pivots.append(max(linear, key=lambda cell: moved[cell].has(cell)))
        slope = leads[0].diff(self._pivots[0])
        natural = 1 / slope if slope.is_positive and self.choice.tempered and not self.are_weights else sympy.S.One
        self.temperature = temperature if temperature and self.choice.tempered else natural
        self.scores = [sympy.expand_mul(self.temperature * lead) for lead in leads]

    def _drop_recentring(self, z: list[sympy.Symbol]) -> None:
        """A softmax ignores what is added to every score, as in z -= z.max(). That can go, if no rate reads them."""
        terms = [set(sympy.Add.make_args(rate)) for rate in self.dz]
        shift = sympy.Add(*(term for term in set.intersection(*terms) if term.has(*z)))
        if not any(rate.has(*z) for rate in [*(rate - shift for rate in self.dz), *self.dr]):
            self.dz = [rate - shift for rate in self.dz]

    def _take_schedule(self, index: int, first: Fraction) -> None:
        """If all other rates have one factor (t + a)^-p in the counter t, that is the step, and t is no memory."""
        r = _row("r", len(self.dr))
        clock, rates = r[index], [*self.dz, *self.dr[:index], *self.dr[index + 1 :]]
        parts = [sympy.factor_terms(rate).as_independent(clock, as_Add=False) for rate in rates]
        factors = {factor for rest, factor in parts if rest != 0}
        if len(factors) != 1:
            return
        base, power = factors.pop().as_base_exp()
        slope, offset = base.diff(clock), sympy.expand(base / base.diff(clock) - clock) + SYMBOLS.constant(first)
        numbers = (slope, offset, -power)
        if self.schedule.power or not all(number.is_Rational and number > 0 for number in numbers):
            return
        self.schedule = Schedule(Fraction(1), Fraction(offset.p, offset.q), -Fraction(power.p, power.q))
        renamed = dict(zip(r[index + 1 :], r[index:], strict=False))
        rates = [(rest * slope**power).xreplace(renamed) for rest, _ in parts]
        self.dz, self.dr = rates[: len(self.dz)], rates[len(self.dz) :]
        del self.memory[index]

    def programs(self, symbols: Sequence[sympy.Symbol] = ()) -> tuple[Program, Program]:
        """The rule, and one whose dz are the scores at the cells r, and whose dr are the memory."""
        recorder, count = Recorder(symbols), len(self.dz)
        inputs = {letter: recorder.row(letter, count) for letter in "zxuwm"} | {"r": recorder.row("r", len(self.dr))}
        rule = recorder.program(*recorded([self.dz, self.dr], recorder, inputs))
        rows = [self.scores, [self._cells[i] for i in self.memory]]
        return without_shifts(rule), recorder.program(*recorded(rows, recorder, {"c": recorder.row("r", self._size)}))


def _reads(case: Case, cell: int) -> bool:
    return any(f"r{cell}" in line.operands for line in case.program.lines.values())


def _replaced(cells: list[object], indices: Sequence[int], values: Sequence[object]) -> list[object]:
    changes = dict(zip(indices, values, strict=True))
    return [changes.get(i, cell) for i, cell in enumerate(cells)]


def _values(program: Program, outputs: Sequence[int], **rows: Row) -> list[sympy.Expr]:
    kept = {name: line for name, line in program.lines.items() if name[0] == "t"}
    program = without_shifts(Program(kept | {f"dz{j}": program.lines[f"dz{i}"] for j, i in enumerate(outputs)}))
    choices = sum(line.operation in ("if", "max", "min") for line in program.lines.values())
    if len(program.lines) > _MOST_LINES or choices > _MOST_CHOICES or _depth(program) > _DEEPEST_EXTREMES:
        raise UndecidedError("its program is too long to analyse")
    return program.rates(SYMBOLS, **rows)[0]


def _depth(program: Program) -> int:
    """How deeply its maxima and minima nest. The largest of a row counts once."""
    depths: dict[str | Fraction, int] = {}
    operations: dict[str | Fraction, str] = {name: line.operation for name, line in program.lines.items()}
    for name, (operation, words) in program.lines.items():
        is_extreme = operation in ("max", "min")
        depths[name] = max(depths.get(word, 0) + (is_extreme and operations.get(word) != operation) for word in words)
    return max(depths.values())


def _of_played_action(changes: list[sympy.Expr]) -> sympy.Expr:
    """One change for each action, of which w x picks one: it is 1 at the action that was played, and else 0.

    The reward m enters as u = w m where it can. That keeps the rule affine in its samples, whose noise is bounded best.
    """
    (x, u, w), (m,) = (_row(letter, len(changes)) for letter in "xuw"), _row("m", 1)
    slopes = [
        sympy.S.Zero if change.diff(m).has(m) or change.has(sympy.Piecewise, sympy.floor) else change.diff(m)
        for change in changes
    ]
    rests = [change if slope == 0 else change.subs(m, 0) for change, slope in zip(changes, slopes, strict=True)]
    common = rests[0] if len(set(rests)) == 1 else 0
    terms = (w[a] * x[a] * (rests[a] - common) + u[a] * x[a] * slopes[a] for a in range(len(changes)))
    return common + sympy.Add(*terms)


def _plain(rate: sympy.Expr) -> sympy.Expr:
    """So that what the old value and the new one share cancels."""
    return sympy.expand_mul(sympy.expand_log(rate), deep=False)


def _choice_of(policy: list[sympy.Expr]) -> tuple[Choice, list[sympy.Expr], bool]:
    """The choice map, what it is applied to at temperature 1, and whether that is the logarithm of weights."""
    if all(each.is_Symbol for each in policy):
        return PROPORTIONAL, policy, False
    shares = [each.args[0].expr if isinstance(each, sympy.Piecewise) else each for each in policy]
    for total in (f.base for f in sympy.Mul.make_args(shares[0]) if f.is_Pow and f.exp == -1):
        weights = [share * total for share in shares]
        if sympy.Add(*weights) != total:
            continue
        if shares == policy and all(each.is_Symbol for each in weights):
            return SOFTMAX, list(map(sympy.log, weights)), True
        if shares == policy and all(isinstance(f, sympy.exp) for w in weights for f in sympy.Mul.make_args(w)):
            return SOFTMAX, [sympy.Add(*(f.exp for f in sympy.Mul.make_args(w))) for w in weights], False
        uniform = (sympy.Rational(1, len(policy)), True)
        is_cut = all(isinstance(w, sympy.Max) and len(w.args) == 2 and 0 in w.args for w in weights)
        if is_cut and policy == [sympy.Piecewise((share, total > 0), uniform) for share in shares]:
            return POSITIVE_PART, [sympy.Add(*w.args) for w in weights], False
    raise UndecidedError(_NO_CHOICE)


class ClassRule(NamedTuple):
    """A whole experiment's rule. Each population has a program of `ScoreRule.programs` that reads its `cells`."""

    written: WrittenRule
    readers: list[Program]
    cells: list[list[int]]

    @classmethod
    def of(
        cls, found: Transcription, lessons: Sequence[Sequence[SeatCall]], *, sampled: bool, all_seats: bool
    ) -> "ClassRule":
        """`lessons` has each seat's calls. Unless `all_seats` count, one with a single action is no population."""
        transcript, known = found.transcript, dict[object, tuple[ScoreRule, Program, Program]]()
        rules, cells, readers, writers = [], [], dict[int, int](), list[tuple[int, int]]()
        for seat, calls in enumerate(lessons):
            asked = transcript.calls[seat]
            policy, *cases = (transcript.cases[call.case] for call in (asked, *calls))
            for call, case in zip((asked, *calls), (policy, *cases), strict=True):
                writers += [(transcript.addresses(call)[i], seat) for i in case.written]
            if policy.answers == 1 and not all_seats:
                continue
            if any(call.blocks != asked.blocks for call in calls):
                raise UndecidedError("it does not learn state by state")
            own = transcript.addresses(asked)
            clocks = {i: Fraction(found.opening[a]) - found.steps for i, a in enumerate(own) if a in transcript.clocks}
            if (key := (asked.case, *(call.case for call in calls), *clocks.items())) not in known:
                rule = ScoreRule(policy, cases, clocks, sampled=sampled)
                known[key] = rule, *rule.programs()
            rule = known[key][0]
            if rule.are_weights and not all(found.opening[own[i]] > 0 for i in rule.live if i not in rule.memory):
                raise UndecidedError("its weights are not positive")
            # What a policy leaves for its lesson, the policy of another state may overwrite.
            left = [i for i in policy.written if any(_reads(case, i) for case in cases)]
            readers |= {own[i]: seat if readers.get(own[i], seat) == seat else -1 for i in rule.live + left}
            rules.append(known[key])
            cells.append(own)
        if any(readers.get(address, seat) != seat for address, seat in writers):
            raise UndecidedError("what it learns in one state affects another")
        if not all(rule.temperature.is_Rational for rule, *_ in rules):
            raise UndecidedError("its temperature is irrational")
        if len({(rule.choice, rule.schedule) for rule, *_ in rules}) != 1:
            raise UndecidedError("its players differ in their choice maps or their steps")
        first, temperatures = rules[0][0], [rule.temperature for rule, *_ in rules]
        exact = [Fraction(each.p, each.q) for each in temperatures if first.choice.tempered]
        programs, units = [program.essential for _, program, _ in rules], [Fraction(1)] * len(rules)
        written = WrittenRule(programs, first.choice, exact, False, units, first.schedule)
        return cls(written, [reader for *_, reader in rules], cells)

    def scores_and_memory(self, state: Floats) -> tuple[list[Floats], list[Floats]]:
        with np.errstate(divide="ignore", invalid="ignore"):
            rows = [each.rates(FLOATS, r=state[own]) for each, own in zip(self.readers, self.cells, strict=True)]
        # A weight that has underflowed is rounded up, not down.
        least = np.log(np.finfo(float).smallest_subnormal)
        scores = [np.array(z, float) for z, _ in rows]
        if any(np.isnan(z).any() for z in scores):
            raise ValueError("a weight is negative")
        return [np.nan_to_num(z, neginf=least) for z in scores], [np.array(r, float) for _, r in rows]
