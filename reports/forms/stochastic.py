"""Stochastic games."""

from collections.abc import Mapping, Sequence
from itertools import product, starmap
from typing import TYPE_CHECKING, cast

import numpy as np

from nashcheck.core.words import count, number, numbers
from nashcheck.games.layout import Policy, Probabilities
from nashcheck.games.stochastic.flat_policy import FlatPolicy
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.games.stochastic.repeated import play_names
from nashcheck.reports.document import Block, Section, Table, TableName, plot
from nashcheck.reports.forms.form import FormView
from nashcheck.reports.phrases import guarantee, limited, strategy
from nashcheck.verify.certificates.equilibrium import Equilibrium
from nashcheck.verify.equilibria.check import Check, Temptation
from nashcheck.verify.equilibria.solution import Solution, known_digits

if TYPE_CHECKING:
    from nashcheck.verify.runs.runs import Run

_MOST_DRAWN_STATES, _MOST_COLUMNS, _MOST_OUTCOMES, _MOST_OF_MANY = 60, 17, 2000, 10
_TD_ERROR = (
    "The learner's TD error beside the true gap. The TD error vanishes at any policy once its values are learned, so "
    "the verdict does not use it. Lines are the median run."
)
_PAYOFFS = "Learned payoffs beside true ones, after the first 1% of steps. Lines are the median run."


class StochasticView(FormView[StochasticGame]):
    def description(self) -> str:
        game = self.game
        return f"{count(len(game.players), 'player')}, {count(len(game.states), 'state')}, {game.criterion}"

    def rules(self) -> Block:
        game = self.game
        joints, entries = len(game.table.rewards), len(game.table.chances)
        if game.is_large:
            return f"It has {count(joints, 'joint action')}, with {count(entries, 'outcome')} in all."
        if joints > 40 or entries > _MOST_OUTCOMES:
            actions = ([name, *(", ".join(p.actions) for p in points)] for name, points in game.layout.states.items())
            return limited(["state", *game.players], actions, len(game.states), "game", "The actions in each state")
        outcomes = []
        for state in game.states:
            for play, rewards, row in zip(product(*state.actions), state.expected_rewards, state.outcomes, strict=True):
                onward = strategy([game.states[o.next].name for o in row], [o.probability for o in row], named=True)
                outcomes.append([state.name, ", ".join(play), numbers(rewards), onward])
        return Table(["state", "actions", "expected rewards", "next state"], outcomes, name="game")

    def _by_state(self, profile: Probabilities, name: TableName = "profile", caption: str = "The strategies") -> Table:
        game, chosen = self.game, np.flatnonzero(np.diff(self.game.table.joint_starts) > 1).tolist()

        def row(s: int) -> list[str]:
            state = game.state_names[s]
            own = profile.floats(s) if isinstance(profile, FlatPolicy) else cast(Policy, profile)[state]
            return [state, *map(strategy, (point.actions for point in game.layout.states[state]), own)]

        header = ["state", *game.players]
        if not game.is_large:
            return limited(header, map(row, chosen), len(chosen), name, caption, brief=True)
        shown = list(map(row, chosen[:_MOST_OF_MANY]))
        caption += f". The first {len(shown)} of {len(chosen):,}; --export gives them all, in policy.npz."
        return Table(header, shown, caption, name=name)

    def _pure_plays(self, solution: Solution, choices: Sequence[int]) -> Table:
        """A row for each equilibrium, with the joint action in each of these states."""
        states, players = [self.game.states[s] for s in choices], self.game.players
        names = [dict(zip(product(*map(range, s.shape)), play_names(s.actions), strict=True)) for s in states]

        def row(index: int, found: Equilibrium) -> list[str]:
            plays = (tuple(own.index(1) for own in cast(Policy, found.profile)[state.name]) for state in states)
            return [str(index), *map(dict.__getitem__, names, plays), *map(number, found.payoffs)]

        header = ["", *(f"in {state.name}" for state in states), *players]
        rows, caption = starmap(row, enumerate(solution.equilibria, start=1)), "The joint actions, and exact payoffs"
        return limited(header, rows, len(solution.equilibria), "equilibria", caption)

    def equilibria(self, solution: Solution) -> list[Block]:
        game = self.game
        choices = np.flatnonzero((np.diff(game.table.joint_starts) > 1) & ~game.table.is_terminal)
        if "--pure" in solution.arguments and len(solution.equilibria) > 1 and len(choices) <= _MOST_COLUMNS:
            return [self._pure_plays(solution, choices.tolist())]
        blocks: list[Block] = []
        for index, found in enumerate(solution.equilibria[:10], start=1):
            payoffs = ", ".join(
                f"{player} {known_digits(p, found.gap, 14) if found.gap else number(p)}"
                for player, p in zip(self.game.players, found.payoffs, strict=True)
            )
            blocks += [
                f"Equilibrium {index} is {guarantee(found)}. Payoffs: {payoffs}.",
                self._by_state(found.profile, "equilibria"),
            ]
        return blocks + ["The first ten are shown; --json gives them all."] * (len(solution.equilibria) > 10)

    def gaps(self, check: Check) -> list[Section]:
        game, deviations = self.game, cast(Sequence[Mapping[str, str]], check.deviations)
        columns = (map(number, column) for column in (check.payoffs, check.start_gaps, check.gaps))
        header = ["player", "payoff from the start", "gap from the start", "gap from the worst state"]
        blocks: list[Block] = [Table(header, list(zip(game.players, *columns, strict=True)), name="gaps")]
        if not check.holds:
            responses = ([state.name, *(best[state.name] for best in deviations)] for state in game.states)
            header = ["state", *(f"best for {name}" for name in game.players)]
            blocks.append(limited(header, responses, len(game.states), "best_responses", brief=True))
        shown = [self._by_state(check.profile), *self.drawing(check.profile, "this policy", check.temptations)]
        return [Section("Gaps", blocks), Section("The policy", shown, in_terminal=False)]

    def drawing(self, profile: Probabilities, whose: str, deviations: Sequence[Temptation] = ()) -> list[Block]:
        game, blocks = self.game, list[Block]()
        if len(game.states) > _MOST_DRAWN_STATES:
            blocks.append(f"The state graph is drawn for up to {_MOST_DRAWN_STATES} states.")
        elif len(game.states) > 1:
            # An infinite gain gets the darkest shade.
            darkest = 2 * next((each.gain for each in deviations if each.gain < 1e300), 1)
            gains = {each.point.place: float(min(each.gain, darkest)) for each in reversed(deviations)}
            arrows = "Thicker arrows are likelier moves; grey ones are unused, or return to the hub."
            blocks.append(plot("state_graph.state_graph", f"The states under {whose}. {arrows}", game, profile, gains))
        return blocks + self.deviation_table(deviations[:5], "Where one deviation pays most")

    def runs(self, runs: Sequence["Run"], worst: "Run", solution: Solution, one_population: bool) -> list[Block]:
        blocks, curves = list[Block](), [run.curves for run in runs]
        if worst.curves.beliefs:
            blocks.append(plot("curves.td_error", _TD_ERROR, curves))
            blocks.append(plot("curves.payoffs", _PAYOFFS, self.game, curves, solution))
        blocks += self.drawing(worst.profile, "the worst run's last policy", worst.temptations)
        return [*blocks, self._by_state(worst.profile, caption="Where the worst run ends")]
