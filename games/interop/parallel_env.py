"""Any game as a PettingZoo environment. Needs the `pettingzoo` extra."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Dict, Discrete, MultiBinary
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from nashcheck.core.numbers import whole_number
from nashcheck.games.loading import GameLike, load_stochastic_game


class MaskedActions(Discrete):  # type: ignore[misc]
    """As many actions as the agent has in any state. A sample is among those that are `available` in this one."""

    available: NDArray[np.int8] | None = None

    def sample(self, mask: NDArray[np.int8] | None = None, **weights: Any) -> Any:
        unguided = mask is None and weights.get("probability") is None
        return super().sample(self.available if unguided else mask, **weights)


def observed(index: int, actions: int, width: int) -> dict[str, Any]:
    return {"observation": np.int64(index), "action_mask": (np.arange(width) < actions).astype(np.int8)}


class Agents:
    """What both environments have: for each agent, up to its width of actions, and an observation as `observed`."""

    render_mode = None

    def __init__(self, widths: Sequence[int], observations: int) -> None:
        self.possible_agents = [f"player_{k}" for k in range(len(widths))]
        self.action_spaces = dict(zip(self.possible_agents, map(MaskedActions, widths), strict=True))
        self.observation_spaces = {
            agent: Dict(observation=Discrete(observations), action_mask=MultiBinary(width))
            for agent, width in zip(self.possible_agents, widths, strict=True)
        }
        self._random = np.random.default_rng()

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def _begin(self, seed: int | None) -> None:
        self.agents = list(self.possible_agents)
        if seed is not None:
            self._random = np.random.default_rng(seed)

    def _drawn(self, chances: Iterable[Fraction]) -> int:
        floats = list(map(float, chances))
        return int(self._random.choice(len(floats), p=floats))


class GameEnv(Agents, ParallelEnv):  # type: ignore[misc]
    """Agents observe the state's index and a mask of their actions in it.

    An episode begins by the game's start distribution. It terminates in a terminal state, and is otherwise truncated
    after `horizon` steps. To act after either is an error.

    The agents are named player_0, player_1 and so on. An action that is masked, or is no whole number, is an error.
    No action space samples one.
    """

    metadata: ClassVar[dict[str, Any]] = {"name": "nashcheck_v0", "render_modes": []}

    def __init__(self, game: GameLike, horizon: int) -> None:
        self.game, self.horizon = load_stochastic_game(game, "PettingZoo"), whole_number("horizon", horizon, 1, 10**15)
        super().__init__(np.max([state.shape for state in self.game.states], axis=0).tolist(), len(self.game.states))
        self.reset()

    def _enter(self, state: int) -> dict[str, Any]:
        """Moves to the state, and returns what each agent observes there."""
        self._state, seen = state, {}
        for (agent, space), count in zip(self.action_spaces.items(), self.game.states[state].shape, strict=True):
            seen[agent] = observed(state, count, space.n)
            space.available = seen[agent]["action_mask"].copy()
        return seen

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        self._begin(seed)
        self._steps, (states, chances) = 0, zip(*self.game.start, strict=True)
        return self._enter(states[self._drawn(chances) if len(states) > 1 else 0]), {agent: {} for agent in self.agents}

    def _checked(self, actions: dict[str, int]) -> list[int]:
        """The action of each agent."""
        if not self.agents:
            raise ValueError("the episode is over; call reset before the next step")
        if set(actions) != set(self.agents):
            raise ValueError(f"actions were given for {list(actions)}; give one for each of {self.agents}")
        state, played = self.game.states[self._state], []
        for agent, count in zip(self.agents, state.shape, strict=True):
            action = actions[agent]
            if np.size(action) != 1 or action not in range(count):
                raise ValueError(f"{agent} has no action {action!r} in state {state.name!r}; see action_mask")
            played.append(range(count).index(action))
        return played

    def step(self, actions: dict[str, int]) -> tuple[Any, ...]:
        if not self.agents and not actions:  # PettingZoo's own environments take this empty step after the end.
            return {}, {}, {}, {}, {}
        agents, state, played = self.possible_agents, self.game.states[self._state], self._checked(actions)
        outcomes = state.outcomes[int(np.ravel_multi_index(played, state.shape))]
        outcome = outcomes[self._drawn(each.probability for each in outcomes)]
        self._steps += 1
        terminated = outcome.next in self.game.terminals
        truncated = self._steps >= self.horizon and not terminated
        self.agents = [] if terminated or truncated else self.agents
        rewards = dict(zip(agents, map(float, outcome.rewards), strict=True))
        return (
            self._enter(outcome.next),
            rewards,
            dict.fromkeys(agents, terminated),
            dict.fromkeys(agents, truncated),
            {a: {} for a in agents},
        )
