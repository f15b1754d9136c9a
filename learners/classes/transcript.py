"""A class as programs: one for each way in which a method is called, over the cells that its objects hold.

An object's cells are in blocks. The first is common to its decision points. Where the class only uses a state to pick
a row of its attributes, each state has a block as well, and states whose blocks are alike share their programs.
"""

import copy
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import partial
from itertools import accumulate, islice, product
from typing import Any, NamedTuple

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.core.programs.floats import FLOATS
from nashcheck.core.programs.program import Program, needed_by
from nashcheck.learners.classes.forms import AttributeForm, containers, sharing
from nashcheck.learners.classes.seats import Lesson, Seat
from nashcheck.learners.classes.signatures import UPDATE_EXTRAS
from nashcheck.learners.rules.branching import FAILURES, BranchingRecorder, TraceLimitError, Truth, Unknowns, adapted
from nashcheck.learners.rules.purity import ImpureError, SealedClass, guarded, place_in
from nashcheck.learners.rules.recording import NeedsValueError
from nashcheck.learners.rules.tracing import ROUNDING

# NumPy is quicker than a longer program. All of a class's lines and cells take about two seconds to trace.
MOST_LINES, MOST_TRACED = 5000, 200_000
_STATES, _UNKNOWN = ("state", "next_state"), ("payoffs", "reward", *UPDATE_EXTRAS)
# These give whole numbers from whole numbers.
_KEEP_WHOLE = ("", "+", "-", "*", "max", "min", "abs", "if")
# A counter times a constant up to this has all its digits in a float, for billions of steps.
_SMALL_FACTOR = 10**6
# The counters of one comparison, so that it takes the paths of a late step, and of a round one that follows.
_LATE = 2 * 10**6 - 1


class Case(NamedTuple):
    """One way in which a method is called. The program's r are the cells of its blocks, end to end, and u its inputs.

    Its dz are the `answers` of a policy, and its dr the new values of the cells that are `written`. One more dz is
    0, or where the method raises an exception, as it can if it `may_fail`, -inf.
    """

    program: Program
    inputs: int
    answers: int
    written: tuple[int, ...]
    sizes: tuple[int, ...]
    may_fail: bool


class SeatCall(NamedTuple):
    """A case at a seat, with the first cell of each of its blocks."""

    case: int
    seat: int
    blocks: tuple[int, ...]
    reward: float = 0.0


class _State:
    """Stands for any state. It can only pick a row of a `_ByState`."""

    def __init__(self, row: int) -> None:
        self.__row__ = row

    def __bool__(self, _other: object = None) -> bool:
        raise NeedsValueError("tells one state from another")

    __eq__ = __bool__
    __hash__ = None  # type: ignore[assignment]


class _ByState:
    """Stands for a list or an array with a row for each state, of which it has those of one call."""

    def __init__(self, rows: Any, count: int) -> None:
        self.__rows__, self.__count = rows, count

    def __len__(self) -> int:
        return self.__count

    def __getitem__(self, index: Any) -> Any:
        return self.__rows__[_among_rows(index)]

    def __setitem__(self, index: Any, value: object) -> None:
        self.__rows__[_among_rows(index)] = value

    __bool__, __eq__, __hash__ = _State.__bool__, _State.__bool__, None  # type: ignore[assignment]


def _among_rows(index: Any) -> Any:
    return (index[0].__row__, *index[1:]) if isinstance(index, tuple) else index.__row__


class Holdings:
    """Where some objects hold their cells. Attributes that no method names are left out.

    With `states`, each object's number of them, an attribute of that length has a row in each state's block. A number
    that is an attribute by itself is a cell only if it is `varying`.
    """

    def __init__(
        self, agents: Sequence[object], named: set[str], varying: set[str], states: Sequence[int], *, counts: bool
    ) -> None:
        self.names: list[tuple[tuple[str, ...], tuple[str, ...]]] = []
        self.blocks: list[AttributeForm] = []
        self.firsts = []  # Each object's first block.
        for agent, count in zip(agents, states, strict=True):
            own = {name: value for name, value in vars(agent).items() if name in named}
            rowed = tuple(n for n, v in own.items() if count and _length(v) == count and n not in varying)
            common = {
                name: AttributeForm.of(value, counts=counts or (name in varying and type(value) is int))
                if name in varying or next(containers(value), None) is not None
                else AttributeForm.constant(value)
                for name, value in own.items()
                if name not in rowed
            }
            self.names.append((tuple(common), rowed))
            self.firsts.append(len(self.blocks))
            self.blocks.append(AttributeForm("group", list, tuple(common.values())))
            self.blocks += [AttributeForm.of([own[name][s] for name in rowed], counts=counts) for s in range(count)]
        self.states = states
        self.starts = [0, *accumulate(len(form.cells) for form in self.blocks)]
        self.integers = np.array([cell.is_integer for form in self.blocks for cell in form.cells], bool)

    def cells(self, index: int, agent: object) -> list[Any]:
        """Those of one object. Raises ValueError or KeyError if it no longer has its form."""
        (common, rowed), own, first = self.names[index], vars(agent), self.firsts[index]
        blocks = [[own[n] for n in common], *([own[n][s] for n in rowed] for s in range(self.states[index]))]
        return [cell for i, block in enumerate(blocks) for cell in self.blocks[first + i].read(block)]

    def address(self, index: int, name: str) -> int | None:
        """That of the number which an object has as an attribute, if any method names it."""
        common, first = self.names[index][0], self.firsts[index]
        if name not in common:
            return None
        return self.starts[first] + sum(len(part.cells) for part in self.blocks[first].parts[: common.index(name)])

    def memory(self, agents: Sequence[object]) -> Floats:
        return np.array([cell for index, agent in enumerate(agents) for cell in self.cells(index, agent)], float)

    def restore(self, index: int, agent: object, memory: Floats) -> None:
        """Gives an object new attributes, with the cells in `memory`."""
        (common, rowed), own, first = self.names[index], vars(agent), self.firsts[index]
        cells = iter(memory[self.starts[first] :])
        shared, *rows = (form.filled(cells) for form in self.blocks[first : first + 1 + self.states[index]])
        own.update(zip(common, shared, strict=True))
        for name, column in zip(rowed, zip(*rows, strict=True), strict=False):
            own[name] = list(column) if isinstance(own[name], list) else np.array(column)


def _length(value: object) -> int:
    return len(value) if type(value) is list or (type(value) is np.ndarray and value.ndim) else -1


class Transcript(NamedTuple):
    """`calls` has each seat's policy, then each seat's behaviour, and then the lessons of each event in turn.

    Those of event e run from `events[e]` to the next. `unheeded` are counters and tallies that nothing else reads, and
    `clocks` the cells to which a method adds 1. `changed` attributes are changed in place. `moved` ones are stored
    under a second name, or are given a constant array.
    """

    cases: list[Case]
    calls: list[SeatCall]
    events: list[int]
    unheeded: list[int]
    clocks: list[int]
    changed: set[str]
    moved: set[str]

    def addresses(self, call: SeatCall) -> list[int]:
        """Where each r of the call's program is in the memory."""
        sizes = self.cases[call.case].sizes
        return [first + i for first, size in zip(call.blocks, sizes, strict=True) for i in range(size)]


class Transcriber:
    """Traces the methods of real objects, which it leaves as they are. Any exception means that it could not."""

    def __init__(
        self, sealed: SealedClass, agents: Sequence[object], seats: Sequence[Seat], holdings: Holdings
    ) -> None:
        self.sealed, self.agents, self.seats, self.holdings = sealed, agents, seats, holdings
        ranks = {id(agent): i for i, agent in enumerate(agents)}
        self._owners = [ranks[id(seat.agent)] for seat in seats]
        kinds: dict[Hashable, int] = {}
        self._kinds = [kinds.setdefault(form, len(kinds)) for form in holdings.blocks]
        self._known: dict[Hashable, int] = {}
        self._cases: list[Case] = []
        self._changed, self._moved, self._traced = set[str](), set[str](), 0
        self._truncating: dict[str, str] = {}  # Attributes that may be given an array of integers, and where.
        self._memory, self._random = holdings.memory(agents), np.random.default_rng(0)

    def transcript(self, events: Iterator[Sequence[Lesson]]) -> Transcript:
        asked = ("policy", "behaviour" if self.seats[0].explores else "policy")
        calls = [self._call(i, method, {"state": seat.state}) for method in asked for i, seat in enumerate(self.seats)]
        ends = [len(calls)]
        for lessons in events:
            calls += [self._call(seat, self.seats[0].method, given) for seat, given in lessons]
            ends.append(len(calls))
            if len(calls) > MOST_TRACED:
                raise TraceLimitError(f"can be called in more than {MOST_TRACED:,} ways in this game")
        for name in sorted(self._changed & self._truncating.keys()):
            raise ImpureError(f"may make self.{name} an array of integers, which truncates", self._truncating[name])
        return Transcript(self._cases, calls, ends, *self._counters(calls), self._changed, self._moved)

    def _counters(self, calls: list[SeatCall]) -> tuple[list[int], list[int]]:
        """The `unheeded` cells and the `clocks`. Both are among the single numbers of the common blocks."""
        singles = {}
        for first in self.holdings.firsts:
            singles[self.holdings.starts[first]] = [
                i for i, cell in enumerate(self.holdings.blocks[first].cells) if cell.kind == "number"
            ]
        heeded, clocks = set[int](), set[int]()
        for number, first in {(call.case, call.blocks[0]) for call in calls}:
            program, _, _, written, sizes, _ = self._cases[number]
            results = dict(zip(written, program.dr, strict=True))
            for i in singles[first] if sizes[0] else ():
                if f"r{i}" in needed_by(program.lines, [*program.dz, *(v for j, v in results.items() if j != i)]):
                    heeded.add(first + i)
                source = program.lines.get(program.lines[results[i]].operands[0]) if i in results else None  # type: ignore[arg-type]
                if source and source.operation == "+" and set(source.operands) == {f"r{i}", 1}:
                    clocks.add(first + i)
        return sorted({first + i for first, own in singles.items() for i in own} - heeded), sorted(clocks)

    def _call(self, index: int, method: str, given: Mapping[str, Any]) -> SeatCall:
        seat, owner, holdings = self.seats[index], self._owners[index], self.holdings
        is_asked = method in ("policy", "behaviour")
        given = given if is_asked else {name: given[name] for name in given if name in seat.learn.wants}
        first, by_state = holdings.firsts[owner], bool(holdings.states[owner])
        states = list(dict.fromkeys(given[name] for name in _STATES if name in given)) if by_state else []
        blocks = [first, *(first + 1 + state for state in states)]
        fixed = [
            (
                name,
                _sizes(value) if name in _UNKNOWN else states.index(value) if by_state and name in _STATES else value,
            )
            for name, value in given.items()
        ]
        own = holdings.names[owner], holdings.states[owner]
        key = (method, seat.actions, own, *fixed, *(self._kinds[block] for block in blocks))
        if key not in self._known:
            case = self._case(seat, owner, method, given, states)
            self._known[key] = len(self._cases)
            self._cases.append(case)
            self._compare(case, seat, owner, method, given, blocks)
        return SeatCall(self._known[key], index, tuple(holdings.starts[b] for b in blocks), given.get("reward", 0.0))

    def _case(self, seat: Seat, owner: int, method: str, given: Mapping[str, Any], states: list[int]) -> Case:
        holdings, recorder, first = self.holdings, BranchingRecorder(), self.holdings.firsts[owner]
        forms = [holdings.blocks[first], *(holdings.blocks[first + 1 + state] for state in states)]
        places = [cell for form in forms for cell in form.cells]
        before = list(recorder.row("r", len(places)))
        inputs = list(recorder.row("u", sum(sum(_sizes(given[name])) for name in _UNKNOWN if name in given)))
        answers = seat.actions * (method in ("policy", "behaviour"))
        place = _place(self.sealed, method)

        def run() -> list[object]:
            self._traced += len(places) + recorder.size
            if self._traced > MOST_TRACED:
                raise TraceLimitError(f"takes more than {MOST_TRACED:,} operations in all its cases")
            arguments = _arguments(given, iter(inputs), recorder.vector)
            arguments |= {name: _State(states.index(given[name])) for name in _STATES if states and name in given}
            try:
                return [1, *self._run(seat, owner, method, arguments, forms, before, place, recorder)]
            except FAILURES as error:
                failures.append(error)
                return [0, *[None] * (answers + len(before))]

        failures: list[Exception] = []
        succeeds, *results = recorder.on_all_paths(run, {})
        if recorder.operand(succeeds) == 0:
            raise failures[0]
        guard = recorder.apply("log", succeeds) if failures else 0
        changes = {i: new for i, new in enumerate(results[answers:]) if recorder.operand(new) != before[i].operand}
        program = recorder.program([*results[:answers], guard], list(changes.values()))
        if len(program.lines) > MOST_LINES:
            raise ImpureError(f"takes more than {MOST_LINES:,} operations, which NumPy does sooner", place)
        whole = _whole_lines(program, places, *[f"u{len(inputs) - 1}"] * ("step" in given))
        if any(places[i].whole and name not in whole for i, name in zip(changes, program.dr, strict=True)):
            raise ImpureError("may put a fraction in an array of integers", place)
        kept = [name for i, name in zip(changes, program.dr, strict=True) if places[i].is_integer]
        if _may_outgrow_floats(program, whole, {f"r{i}" for i, cell in enumerate(places) if cell.whole}, kept):
            raise ImpureError("multiplies integers, which may overflow or have more digits than a float", place)
        return Case(
            program, len(inputs), answers, tuple(changes), tuple(len(form.cells) for form in forms), bool(failures)
        )

    def _run(
        self, seat: Seat, owner: int, method: str, arguments: dict[str, Any], forms: list[AttributeForm],
        before: list[Any], place: str, recorder: BranchingRecorder,
    ) -> list[object]:  # fmt: skip
        """One path through a method of a stand-in: its answers, and then all of its cells."""
        (common, rowed), cells, real = self.holdings.names[owner], iter(before), vars(self.agents[owner])
        parts, seal = dict(zip(common, forms[0].parts, strict=True)), self.sealed.constant
        agent = self.sealed.instance({name: part.value for name, part in parts.items() if part.kind == "constant"})
        own = vars(agent)
        own.update((name, part.filled(cells, seal)) for name, part in parts.items() if part.kind != "constant")
        rows = [form.filled(cells, seal) for form in forms[1:]]
        columns = {name: [row[i] for row in rows] for i, name in enumerate(rowed)}
        columns |= {n: _stacked(columns[n]) for n in rowed if rows and isinstance(real[n], np.ndarray)}
        own.update((name, _ByState(column, len(real[name]))) for name, column in columns.items())
        if method != "policy" and not any(case.written for case in self._cases if case.answers):
            # So that the policy is the same lines wherever it is asked for, and a proof can call those x.
            def is_new(result: object) -> bool:
                kept = (each for value in (own | columns).values() for each in containers(value))
                is_row = isinstance(result, Unknowns) and result.ndim == 1 and not isinstance(result[0], Truth)
                return is_row and "policy" not in sharing([("policy", result), *(("", each) for each in kept)])

            asked = agent.policy
            own["policy"] = lambda *where, **named: recorder.joined(partial(asked, *where, **named), is_new)
        given = dict(own)
        held = [(n, each, _entries(each)) for n, v in (given | columns).items() for each in containers(v)]
        with guarded():
            answer = _invoked(agent, seat, method, arguments)
        for name in own.keys() | given.keys():
            is_cell = name in parts and parts[name].kind != "constant"
            if not is_cell and own.get(name) is not given.get(name):
                raise ImpureError(f"gives self.{name} a value that is no number or array of the old shape", place)
        self._changed.update(name for name, each, entries in held if _entries(each) != entries)
        stored = [(n, each) for n, v in (own | columns).items() for each in containers(v)]
        now = {(name, id(each)) for name, each in stored}
        self._moved |= sharing(stored + [(name, each) for name, each, _ in held if (name, id(each)) not in now])
        self._moved |= {name for name, each in stored if isinstance(each, np.ndarray) and not each.flags.writeable}
        old, places = {id(each) for _, each, _ in held}, [cell for form in forms for cell in form.cells]
        for name, each in stored:
            if isinstance(each, Unknowns) and each.size and id(each) not in old:
                program = recorder.program(list(each.flat), [])
                if program.reads and _whole_lines(program, places).issuperset(program.dz):
                    self._truncating[name] = place
        after = [[part.value if part.kind == "constant" else own[name] for name, part in parts.items()]]
        after += [[columns[name][j] for name in rowed] for j in range(len(rows))]
        try:
            return answer + [cell for form, block in zip(forms, after, strict=True) for cell in form.read(block)]
        except ValueError:
            raise ImpureError("changes the size or the type of an attribute", place) from None

    def _compare(
        self, case: Case, seat: Seat, owner: int, method: str, given: Mapping[str, Any], blocks: list[int]
    ) -> None:
        """A second guard, behind the inspection: the user's own method is called, at its state and at random ones."""
        holdings, random = self.holdings, self._random
        addresses = np.concatenate([np.arange(*holdings.starts[block : block + 2]) for block in blocks])
        whole = holdings.integers[addresses]
        first, count = holdings.starts[holdings.firsts[owner]], sum(sum(_sizes(given.get(n, []))) for n in _UNKNOWN)
        for low, is_late in ((None, False), (0.1, False), (-0.9, False), (0.1, True)):
            memory, inputs, agent = self._memory.copy(), random.uniform(-1, 1, count), copy.copy(self.agents[owner])
            counter = _LATE if is_late else int(random.integers(1, 9)) if low else 2
            clock = {"step": counter} if "step" in given else {}
            inputs[count - len(clock) :] = counter
            if low:
                memory[addresses] = np.where(whole, counter, random.uniform(low, 0.9, len(whole)))
            holdings.restore(owner, agent, memory)
            with np.errstate(all="ignore"):
                answers, results = case.program.rates(FLOATS, r=list(memory[addresses]), u=list(inputs))
                memory[addresses[list(case.written)]] = results
                try:
                    answer = _invoked(agent, seat, method, _arguments(given, iter(inputs), np.array) | clock)
                    real = np.array(answer + holdings.cells(owner, agent), float)
                except (*FAILURES, TypeError):  # A point outside the method's domain says nothing.
                    continue
            ours = np.r_[answers[: case.answers], memory[first : first + len(real) - case.answers]]
            if answers[-1] == 0 and np.isfinite(real).all() and not np.allclose(ours, real, ROUNDING, ROUNDING):
                raise ImpureError("gives other results on floats than on symbols", _place(self.sealed, method))


def transcribe_objects(
    agents: Sequence[object], seats: Sequence[Seat], events: Callable[[], Iterator[Sequence[Lesson]]],
    known: tuple[object, Transcript] | None = None, varying: Sequence[str] = (),
) -> tuple[object, Holdings, Transcript]:  # fmt: skip
    """A key for all that the transcript depends on, where the cells are, and the transcript: the `known` one if that
    has the key. `varying` attributes are cells even if no method assigns to them. `obstacle` explains any exception.
    """
    seat, errors = seats[0], []
    sealed = SealedClass(type(agents[0]), ["policy", seat.method, *["behaviour"] * seat.explores], adapted)
    if lacking := sorted(seat.learn.wants & {"rewards", "transitions"}):
        raise ImpureError(f"takes {' and '.join(lacking)}, which no program is given", _place(sealed, seat.method))
    seated = Counter(id(each.agent) for each in seats)
    # In a tree, one more state stands for the end of play.
    states = [seated[id(agent)] + seat.has_last_state for agent in agents]
    for rows, counts in product([states] * bool(seat.where) + [[0] * len(agents)], (True, False)):
        try:
            holdings = Holdings(agents, sealed.named, sealed.assigned | set(varying), rows, counts=counts)
            key = sealed.constants, holdings.names, holdings.blocks, rows
            if known and known[0] == key and not any(form.is_opaque for form in holdings.blocks):
                found = known[1]
            else:
                found = Transcriber(sealed, agents, seats, holdings).transcript(events())
        except Exception as error:
            errors.append(error)
            if isinstance(error, TraceLimitError):  # An earlier fault is why it had to trace every state by itself.
                raise errors[0] from None
            continue
        held = [(name, each) for agent in agents for name, v in vars(agent).items() for each in containers(v)]
        shared = sharing(held + [("", each) for each in sealed.arrays])
        if risky := found.changed & (shared | found.moved):
            reason = f"changes self.{min(risky)} in place, and that may be held under another name too"
            raise ImpureError(reason, _place(sealed, seat.method))
        return key, holdings, found
    raise errors[-2]


def _place(sealed: SealedClass, method: str) -> str:
    code = getattr(getattr(sealed.copy, method), "__code__", None)
    return place_in(code, code.co_firstlineno) if code else method


def _sizes(value: Any) -> tuple[int, ...]:
    """Of the parts of a reward, of payoffs, or of the opponents' policies."""
    return tuple(map(len, value)) if isinstance(value, list) else (np.size(value),)


def _arguments(given: Mapping[str, Any], inputs: Iterator[Any], array: Callable[[list[Any]], Any]) -> dict[str, Any]:
    """With the next `inputs` in place of what is not known."""
    found = dict(given)
    for name in (name for name in _UNKNOWN if name in given):
        parts = [array(list(islice(inputs, size))) for size in _sizes(given[name])]
        found[name] = parts if name == "opponents" else parts[0] if np.ndim(given[name]) else parts[0][0]
    return found


def _invoked(agent: object, seat: Seat, method: str, arguments: Mapping[str, object]) -> list[Any]:
    if method not in ("policy", "behaviour"):
        seat.learn(arguments, getattr(agent, method))
        return []
    answer = np.asarray(getattr(agent, method)(*[arguments["state"]] * len(seat.where)), object)
    if answer.shape != (seat.actions,):
        raise ImpureError(f"may give something other than {seat.actions} probabilities", method)
    return list(answer)


def _stacked(rows: list[Any]) -> Any:
    """Rows of constants stay as they are, which is read-only."""
    array = np.array(rows)
    array.flags.writeable = array.dtype == object
    return array.view(Unknowns) if array.dtype == object else array


def _entries(container: Any) -> list[int]:
    if isinstance(container, list):
        return list(map(id, container))
    return list(map(id, container.flat)) if container.dtype == object else []


def _whole_lines(program: Program, cells: Sequence[AttributeForm], *inputs: str) -> set[str]:
    """The inputs and the lines that are integers, as those `inputs` are."""
    whole = {f"r{i}" for i, cell in enumerate(cells) if cell.is_integer}.union(inputs)
    for name, (operation, operands) in program.lines.items():
        parts = operands[operation == "if" :]
        is_whole = all(word % 1 == 0 if isinstance(word, Fraction) else word in whole for word in parts)
        if operation in ("floor", "sign") or (operation in _KEEP_WHOLE and is_whole):
            whole.add(name)
    return whole


def _may_outgrow_floats(program: Program, whole: set[str], narrow: set[str], kept: list[str]) -> bool:
    """Whether a product of `whole` lines may overflow, from a `narrow` cell of 64 bits, or is needed to its last digit.

    It is so needed in a remainder, or if it is `kept` as an integer, to be multiplied again.
    """
    lines = program.lines
    stored = needed_by(lines, kept)
    floored = needed_by(lines, [name for name, line in lines.items() if line.operation == "floor"])
    unbounded, narrow = whole - lines.keys(), set(narrow)
    for name, (operation, operands) in lines.items():
        parts = operands[operation == "if" :]
        factors = [abs(word) for word in parts if isinstance(word, Fraction)]
        is_power = operation == "^" and all(w % 1 == 0 if isinstance(w, Fraction) else w in whole for w in parts)
        if not ((name in whole or is_power) and unbounded.intersection(parts)):
            continue
        unbounded.add(name)
        if narrow.intersection(parts):
            narrow.add(name)
        if is_power or (operation == "*" and (unbounded.issuperset(parts) or max(factors, default=0) > _SMALL_FACTOR)):
            if name in narrow or name in floored or name in stored:
                return True
        elif operation == "*" and name in stored and max(factors, default=0) > 1:
            return True
    return False
