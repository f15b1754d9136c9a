"""A user's class as a learner: its flow, and which experiment suits a game."""

from functools import cached_property

from nashcheck.core.errors import InputError
from nashcheck.games.base import AnyGame
from nashcheck.games.loading import load_matrix_game
from nashcheck.learners.classes.agents import AgentExperiment, AgentLearner
from nashcheck.learners.classes.matrix_play import MatrixExperiment
from nashcheck.learners.classes.sampled_play import EpisodeExperiment, PlayoutExperiment
from nashcheck.learners.classes.sweeps import SweepExperiment
from nashcheck.learners.interface import (
    Options,
)
from nashcheck.learners.rules.flow import Flow


class ClassLearner(AgentLearner):
    def analysed_flow(self) -> Flow:
        return self._flow

    @cached_property
    def _flow(self) -> Flow:
        from nashcheck.learners.classes.class_flow import ClassFlow

        return ClassFlow.of(self.agent, self.name)

    def prepare(self, game: AnyGame, options: Options) -> AgentExperiment:
        sampled = (options.feedback or self.feedbacks[0]) == "bandit"
        if not game.layout.is_shared:
            if "payoffs" in self.arguments:
                raise InputError(f"{self.name} names payoffs in __init__, a table that a {game.form} lacks. Remove it.")
            return (PlayoutExperiment if sampled else SweepExperiment)(self, game, options)
        if self.has_states:
            if options.one_population:
                raise InputError(f"{self.name} has no form for one population. Leave out --one-population.")
            return (EpisodeExperiment if sampled else SweepExperiment)(self, game, options)
        if not sampled and "payoffs" not in self.arguments:
            return (SweepExperiment if game.layout.states else MatrixExperiment)(self, game, options)
        why = "learns from samples" if sampled else "names a table of payoffs"
        matrix_game = load_matrix_game(game, f"{self.name} {why} and its policy takes no state, so it")
        return MatrixExperiment(self, matrix_game, options)
