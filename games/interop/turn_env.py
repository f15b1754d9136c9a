"""A tree as a PettingZoo environment in which agents take turns. Needs the `pettingzoo` extra."""

from collections.abc import Hashable
from typing import Any, ClassVar, cast

import numpy as np
from pettingzoo import AECEnv

from nashcheck.core.errors import InputError
from nashcheck.games.interop.parallel_env import Agents, observed
from nashcheck.games.trees.game import TreeGame
from nashcheck.games.trees.nodes import End, InformationSet, Lottery


class ObservedTree(TreeGame):
    """The tree as its environment shows it: the players are the agents, and a policy is given an observation."""

    pads_actions = True
    widths: tuple[int, ...]

    @classmethod
    def of(cls, game: TreeGame) -> "ObservedTree":
        tree, seats = cls.__new__(cls), range(len(game.players))
        widths = tuple(max((len(s.actions) for s in game.information_sets if s.player == k), default=1) for k in seats)
        vars(tree).update(vars(game), players=tuple(f"player_{k}" for k in seats), keys=None, widths=widths)
        return tree

    def observation(self, player: int, index: int) -> dict[str, Any]:
        """At the information set with this index. One past the last stands for another's turn, or the end."""
        count = len(self.information_sets[index].actions) if index < len(self.information_sets) else 0
        return observed(index, count, self.widths[player])

    def choices(self) -> dict[str, Hashable]:
        sets = ((index, each) for index, each in enumerate(self.information_sets) if len(each.actions) > 1)
        return {each.name: cast(Hashable, self.observation(each.player, index)) for index, each in sets}


class TreeEnv(Agents, AECEnv):  # type: ignore[misc]
    """An agent observes its information set's index in `tree.information_sets`, and a mask of its actions there.

    Out of turn, every observation is the same. Chance moves unseen, and payoffs come at the end.
    """

    metadata: ClassVar[dict[str, Any]] = {"name": "nashcheck_tree_v0", "render_modes": [], "is_parallelizable": False}

    def __init__(self, game: TreeGame) -> None:
        if not game.information_sets:
            raise InputError("nobody moves in this tree, so it makes no environment. Add a decision.")
        self.tree = tree = ObservedTree.of(game)
        super().__init__(tree.widths, len(tree.information_sets) + 1)
        self._indices = {each.name: index for index, each in enumerate(tree.information_sets)}
        tree.sequence_form.refuse_large("sampled play")
        self._children = {link: node for node, link in enumerate(zip(tree.parents, tree.moves, strict=True))}
        self.reset()

    def observe(self, agent: str) -> dict[str, Any]:
        node, player = self.tree.nodes[self._node], self.possible_agents.index(agent)
        name = node.name if isinstance(node, InformationSet) and node.player == player else None
        return self.tree.observation(player, len(self._indices) if name is None else self._indices[name])

    def reset(self, seed: int | None = None, options: Any = None) -> None:
        self._begin(seed)
        agents = self.agents
        self.rewards, self._cumulative_rewards = dict.fromkeys(agents, 0.0), dict.fromkeys(agents, 0.0)
        self.terminations, self.truncations = dict.fromkeys(agents, False), dict.fromkeys(agents, False)
        self.infos: dict[str, dict[str, object]] = {agent: {} for agent in agents}
        self._enter(0)

    def _enter(self, index: int) -> None:
        while isinstance(node := self.tree.nodes[index], Lottery):
            index = self._children[index, self._drawn(node.probabilities)]
        self._node, self.agent_selection = index, self.agents[0 if isinstance(node, End) else node.player]
        if isinstance(node, End):
            self.rewards = dict(zip(self.agents, map(float, node.payoffs), strict=True))
            self._cumulative_rewards, self.terminations = dict(self.rewards), dict.fromkeys(self.agents, True)
        else:
            self.action_spaces[self.agent_selection].available = self.observe(self.agent_selection)["action_mask"]

    def step(self, action: int | None) -> None:
        if not self.agents:
            raise ValueError("the episode is over; call reset before the next step")
        if isinstance(node := self.tree.nodes[self._node], InformationSet):
            if action is None or np.size(action) != 1 or action not in (moves := range(len(node.actions))):
                raise ValueError(f"{self.agent_selection} has no action {action!r} at {node.name!r}; see action_mask")
            self._enter(self._children[self._node, moves.index(action)])
            return
        if action is not None:
            raise ValueError(f"the episode is over for {self.agent_selection}, whose only action is None")
        # After the end, each agent in turn sees its payoff and leaves.
        leaving = self.agents.pop(0)
        for table in (self._cumulative_rewards, self.terminations, self.truncations, self.infos):
            del table[leaving]
        self.rewards, self.agent_selection = dict.fromkeys(self.agents, 0.0), next(iter(self.agents), leaving)
