"""Learners written in plain Python: one object for each player.

A class takes `start`, its first policy, and any parameters of its own. If it names them, it is also given `rng`, a
NumPy generator, and in a matrix game `payoffs`, its own table with its own action on the first axis.

                     matrix games               stochastic games
  policy             policy()                   policy(state)
  expected feedback  update(payoffs)            update(state, rewards, transitions)
  sampled feedback   observe(action, reward)    observe(state, action, reward, next_state)

In a stochastic game `start` has a policy for each state. An `update` that names `opponents` also gets their policies.
"""

import inspect
import traceback
from abc import abstractmethod
from collections import deque
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import Any

import numpy as np

from nashcheck.core.arrays import Floats, to_floats
from nashcheck.core.errors import InputError, quoted
from nashcheck.core.numbers import NUMBER, exact
from nashcheck.games.base import AnyGame
from nashcheck.games.loading import load_matrix_game, load_stochastic_game
from nashcheck.games.normal_form import Game
from nashcheck.games.stochastic_arrays import StochasticArrays
from nashcheck.learners.choices import draw_action, softmax
from nashcheck.learners.interface import Claim, Experiment, Feedback, Learner, Options, Stretch, checkpoints
from nashcheck.learners.payoffs import expected_payoffs

_SUPPLIED = ("rng", "payoffs")
_METHODS: dict[Feedback, str] = {"expected": "update", "bandit": "observe"}
_STRETCH = 1000


class LearnerError(InputError):
    """A user's class raised an exception or gave an invalid policy. The message has the game, seed and step.

    Examples
    --------
    >>> from nashcheck import simulate
    >>> class Eager:
    ...     def __init__(self, start): ...
    ...     def policy(self): return [1, 1, 1]
    ...     def update(self, payoffs): ...
    >>> try:
    ...     simulate("rps", Eager)
    ... except LearnerError as error:
    ...     print(str(error).partition(":")[0])
    Eager failed on rps, seed 0, step 0
    """


class _InvalidPolicyError(Exception):
    pass


class AgentLearner(Learner):
    def __init__(self, agent: type, name: str | None = None) -> None:
        self.agent, self.name = agent, name or agent.__name__
        self.summary = (inspect.getdoc(agent) or "").partition("\n")[0]
        self.feedbacks = tuple(feedback for feedback, method in _METHODS.items() if hasattr(agent, method))
        claim = getattr(agent, "claim", None)
        self.claim = Claim(claim) if isinstance(claim, str) else claim
        self.arguments = inspect.signature(agent).parameters
        if not (hasattr(agent, "policy") and self.feedbacks and self.arguments):
            raise InputError(f"{self.name} needs __init__(self, start), policy, and update or observe.")
        self.has_states = len(inspect.signature(agent.policy).parameters) > 1
        self.parameter_names = tuple(name for name in list(self.arguments)[1:] if name not in _SUPPLIED)

    def prepare(self, game: AnyGame, options: Options) -> "AgentExperiment":
        if self.has_states:
            load_stochastic_game(game)  # Refuses any other form before a run could be blamed for it.
            return StateExperiment(self, game, options)
        return MatrixExperiment(self, load_matrix_game(game, f"{self.name}'s policy takes no state, so it"), options)


def _typed(value: object) -> object:
    """The command line gives text, and a user's class expects numbers."""
    if isinstance(value, str) and NUMBER.fullmatch(value):
        return int(exact(value)) if value.lstrip("+-").isdigit() else float(exact(value))
    return {"true": True, "false": False}.get(value.lower(), value) if isinstance(value, str) else value


def _checked(policy: Any, count: int, player: int) -> Floats:
    x = np.array(policy, dtype=float)
    # Single precision is allowed for.
    if x.shape != (count,) or not (abs((total := x.sum()) - 1) < 1e-5 and x.min() > -1e-9):
        raise _InvalidPolicyError(
            f"player {player + 1}'s policy {quoted(policy)} is not {count} probabilities that sum to 1"
        )
    return np.asarray(np.maximum(x, 0) / total)


def _held(value: object, depth: int = 6) -> Floats:
    """The numbers and arrays that an object holds, end to end. Its clocks count, as a schedule may wait on one."""
    if isinstance(value, int | float) or (hasattr(value, "shape") and hasattr(value, "tolist")):
        array = np.asarray(value if isinstance(value, int | float | np.ndarray) else value.tolist())
        return array.astype(float).ravel() if array.dtype.kind in "iuf" else np.zeros(0)
    members = value if isinstance(value, dict | list | tuple | deque) else getattr(value, "__dict__", ())
    members = members.values() if isinstance(members, Mapping) else members
    skipped = not depth or isinstance(value, ModuleType | type)
    return np.concatenate([np.zeros(0), *(_held(member, depth - 1) for member in (() if skipped else members))])


class AgentExperiment(Experiment):
    learner: AgentLearner
    thread_safe = False

    def __init__(self, learner: AgentLearner, game: AnyGame, options: Options) -> None:
        super().__init__(learner, game, options)
        self.settings = {name: _typed(value) for name, value in options.settings.items()}
        defaults = {name: learner.arguments[name].default for name in learner.parameter_names}
        self.parameters = {n: str(v) for n, v in (defaults | self.settings).items() if v is not inspect.Parameter.empty}
        self.default_steps = (4000, 40_000) if self.feedback == "expected" else (40_000,)
        self.step = 0
        if NUMBER.fullmatch(text := self.parameters.get("temperature", "")) and exact(text) > 0:
            self.temperatures = (exact(text),) * len(game.players)

    def create(self, start: Any, **supplied: Any) -> Any:
        wanted = {name: value for name, value in supplied.items() if name in self.learner.arguments}
        return self.learner.agent(start, **wanted, **self.settings)

    def play(self, seed: int, steps: int) -> Iterator[Stretch]:
        random = np.random.default_rng(seed)
        generators = random.spawn(len(self.game.players))
        before, self.step = [generator.bit_generator.state for generator in generators], 0
        try:
            yield from self.run(random, generators, steps)
        except (Exception, SystemExit) as error:
            what = str(error)
            if not isinstance(error, _InvalidPolicyError):
                frame = traceback.extract_tb(error.__traceback__)[-1]
                what = f"{type(error).__name__}: {error} ({frame.filename}, line {frame.lineno})"
            where = self.game.source or self.game.title or "an untitled game"
            raise LearnerError(
                f"{self.learner.name} failed on {where}, seed {seed}, step {self.step}: {what}."
            ) from error
        self.drew_randomly = before != [generator.bit_generator.state for generator in generators]

    @abstractmethod
    def run(self, random: np.random.Generator, generators: list[Any], steps: int) -> Iterator[Stretch]: ...


class MatrixExperiment(AgentExperiment):
    game: Game

    def run(self, random: np.random.Generator, generators: list[Any], steps: int) -> Iterator[Stretch]:
        shape = self.game.shape
        tables = [np.moveaxis(to_floats(table), k, 0).copy() for k, table in enumerate(self.game.payoffs)]
        starts = map(softmax, self.options.start_logits(random, shape[:1] if self.options.one_population else shape))
        agents = [self.create(x, rng=generators[k], payoffs=tables[k].copy()) for k, x in enumerate(starts)]
        informed = self.feedback == "expected" and "opponents" in inspect.signature(agents[0].update).parameters
        length = min(_STRETCH, 1 + steps // 16)  # So that the agents' state is seen often enough.
        for first in range(0, steps + 1, length):
            reached = np.arange(first, min(first + length, steps + 1))
            columns = []
            for step, draws in zip(reached.tolist(), self.options.draws(random, len(reached), len(shape)), strict=True):
                self.step = step
                xs = [_checked(agent.policy(), shape[k], k) for k, agent in enumerate(agents)]
                xs *= len(shape) // len(xs)
                columns.append(np.concatenate(xs))
                played = list(map(draw_action, xs, draws)) if self.feedback == "bandit" else []
                for k, agent in enumerate(agents if self.step < steps else ()):
                    others = xs[:k] + xs[k + 1 :]
                    if played:
                        agent.observe(played[k], float(tables[k][played[k], *played[:k], *played[k + 1 :]]))
                    else:
                        extra = {"opponents": [x.copy() for x in others]} if informed else {}
                        agent.update(expected_payoffs(tables[k], others).copy(), **extra)
            yield Stretch(reached, np.array(columns).T, state=_held(agents))


class StateExperiment(AgentExperiment):
    restart = 0

    def run(self, random: np.random.Generator, generators: list[Any], steps: int) -> Iterator[Stretch]:
        game = load_stochastic_game(self.game)
        arrays, players = StochasticArrays(game), range(len(game.players))
        starts = list(map(softmax, self.options.start_logits(random, game.layout.sizes)))
        agents = [self.create(starts[k :: len(players)], rng=generators[k]) for k in players]
        rewards = np.array([outcome.rewards for outcome in arrays.outcomes], dtype=float)

        def policies(s: int) -> list[Floats]:
            return [_checked(agents[k].policy(s), game.states[s].shape[k], k) for k in players]

        state = 0
        for stop in checkpoints(steps).tolist():
            while self.step < stop:
                xs, draws = policies(state), self.options.draws(random, 1, len(players), 1)[0]
                played = list(map(draw_action, xs, draws))
                joint = arrays.joint_starts[state] + np.ravel_multi_index(played, game.states[state].shape)
                low, high = arrays.outcome_starts[joint : joint + 2]
                outcome = low + draw_action(arrays.chances[low:high], draws[-1])
                after = int(arrays.next_states[outcome])
                for k, agent in enumerate(agents):
                    if self.feedback == "bandit":
                        agent.observe(state, played[k], float(rewards[outcome, k]), after)
                    else:
                        agent.update(state, *_expected(arrays, rewards, state, k, xs))
                state, self.step = after, self.step + 1
            column = np.concatenate([x for s in range(arrays.states) for x in policies(s)])
            yield Stretch(np.array([stop]), column[:, None], state=_held(agents))


def _expected(arrays: StochasticArrays, rewards: Floats, state: int, k: int, xs: list[Floats]) -> tuple[Floats, Floats]:
    """For each of player k's actions, the expected reward and the chances of the next states."""
    first, last = arrays.joint_starts[state : state + 2]
    outcomes = slice(arrays.outcome_starts[first], arrays.outcome_starts[last])
    slots = arrays.joint_slots[first:last].repeat(np.diff(arrays.outcome_starts[first : last + 1]), axis=0)
    slots = slots - arrays.starts[state * arrays.players]
    weights = arrays.chances[outcomes] * np.delete(np.concatenate(xs)[slots], k, axis=1).prod(axis=1)
    actions, transitions = slots[:, k] - slots[0, k], np.zeros((len(xs[k]), arrays.states))
    np.add.at(transitions, (actions, arrays.next_states[outcomes]), weights)
    return np.bincount(actions, weights * rewards[outcomes, k]).astype(float), transitions
