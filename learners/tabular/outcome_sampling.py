"""Outcome-sampling Monte Carlo CFR (Lanctot, Waugh, Zinkevich and Bowling, 2009), as a learner."""

from collections.abc import Iterator

import numpy as np

from nashcheck.core.errors import InputError
from nashcheck.core.numbers import exact_at
from nashcheck.games.base import AnyGame
from nashcheck.games.normal.game import Game
from nashcheck.games.trees.game import TreeGame
from nashcheck.games.trees.nodes import End, InformationSet, Node
from nashcheck.learners.interface import PROCEDURE, DivergenceError, Experiment, Learner, Options, Stretch, checkpoints
from nashcheck.learners.rules.choices import MOST_SPREAD, softmax
from nashcheck.learners.rules.schedules import step_schedule
from nashcheck.learners.simulation.playouts import SampledTree

_DRAWS = 2**18


class OutcomeSampling(Learner):
    name, summary = "outcome-sampling-cfr", "CFR from one sampled play for each player, which offers its time average."
    feedbacks, parameter_names = ("bandit",), ("exploration", "spread", *PROCEDURE)
    alternating, averaging = True, 0

    def prepare(self, game: AnyGame, options: Options) -> "OutcomeSamplingExperiment":
        return OutcomeSamplingExperiment(self, game, options)


def _as_tree(game: Game) -> TreeGame:
    """The players move one after another, unseen."""

    def nodes(cell: tuple[int, ...]) -> Iterator[Node]:
        if (k := len(cell)) == len(game.players):
            yield End(tuple(table[cell] for table in game.payoffs))
            return
        yield InformationSet(k, game.players[k], game.layout.points[k].actions)
        for action in range(game.shape[k]):
            yield from nodes((*cell, action))

    return TreeGame.from_nodes(nodes(()), players=game.players)


class OutcomeSamplingExperiment(Experiment):
    default_steps = (1_000_000,)
    value_kinds = ("counterfactual",)

    def __init__(self, learner: Learner, game: AnyGame, options: Options) -> None:
        super().__init__(learner, game, options)
        if self.options.one_population or not game.layout.points or not isinstance(game, Game | TreeGame):
            raise InputError(f"{learner.name} samples plays of a tree or a matrix game, by players who each learn.")
        given = {"exploration": "0.6", "spread": "1", **options.settings}
        self._exploration, self._spread = step_schedule("exploration", given["exploration"]), given["spread"]
        if not 0 <= exact_at("spread", self._spread) <= MOST_SPREAD:
            raise InputError(f"spread is {self._spread}. Give a positive number of at most {MOST_SPREAD}.")
        self.parameters = {name: str(value) for name, value in given.items()} | self.read_procedure()
        self._tree = SampledTree.of(game if isinstance(game, TreeGame) else _as_tree(game))

    def play(self, seed: int, steps: int) -> Iterator[Stretch]:
        from nashcheck.learners.tabular.sampled_regret import iterate

        layout, players, random = self.game.layout, len(self.game.players), np.random.default_rng(seed)
        logits = self.options.start_logits(random, layout.sizes, float(exact_at("spread", self._spread)))
        x = np.concatenate(list(map(softmax, logits)))
        regrets, total, behaviour = np.zeros((3, len(x)))
        paths, done = np.zeros((players, self._tree.depth + 1, 2), np.int64), 0
        for stop in checkpoints(steps).tolist():
            while done < stop:
                last = min(stop, done + 1 + _DRAWS // paths.size)
                if (exploration := self._exploration.sizes(done, last)).max() > 1:
                    raise InputError(f"exploration is {self._exploration}. Give a chance, of at most 1.")
                weights = np.arange(done + 1.0, last + 1) ** self.weight_power
                draws, done = random.random((last - done, players, self._tree.depth)), last
                iterate(self._tree, self.alternates, exploration, weights, draws, x, regrets, total, behaviour, paths)
            if not np.isfinite([regrets, total]).all():
                raise DivergenceError(done)
            average = layout.behaviour(total) if done else x.copy()
            yield Stretch(np.array([done]), x[:, None].copy(), averages=average[:, None])
