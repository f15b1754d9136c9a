"""All extreme equilibria of a game with structure, by branching on whether an action is played.

A branch holds the equilibria in which each player uses only `allowed` actions, and gives each `played` one a positive
probability. A played action is a best response. Three rules narrow a branch, all in integers, and none loses an
equilibrium of it:

Dominance     If action k pays at least as much as action i on the opponent's allowed actions, then i is played only if
              the opponent plays nothing against which k pays more. So weak dominance is used without loss.
Probing       An action is not allowed if playing it would, by dominance, leave the opponent no strategy.
Feasibility   The opponent's strategy lies in the face of its polytope on which the played actions are best responses.
              An action goes if its probability is 0 on all of that face, or if it is a best response nowhere on it.

Once one player's support is known, the vertices of its face are listed, each with its partners. No order of actions is
assumed: the next branch is on the action whose probe ruled out most.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import mul

from nashcheck.core.budget import Budget
from nashcheck.verify.equilibria.tableau import Tableau
from nashcheck.verify.equilibria.two_players.bimatrix import Bimatrix, Pair, Weights
from nashcheck.verify.equilibria.two_players.comparisons import comparisons, face_steps, mask_of, members, narrowed


@dataclass
class ActionMasks:
    """A mask of actions for each player."""

    allowed: list[int]
    played: list[int]

    @property
    def is_empty(self) -> bool:
        return any(not allowed or played & ~allowed for allowed, played in zip(self.allowed, self.played, strict=True))

    @property
    def size(self) -> int:
        return sum(mask.bit_count() for mask in self.allowed)

    def undecided(self, player: int) -> list[int]:
        return list(members(self.allowed[player] & ~self.played[player]))

    def playing(self, player: int, action: int) -> "ActionMasks":
        branch = ActionMasks(self.allowed.copy(), self.played.copy())
        branch.played[player] |= 1 << action
        return branch


class SupportSearch:
    """Making one applies dominance and probing to the whole game, and `root` is what they leave."""

    def __init__(self, game: Bimatrix, budget: Budget) -> None:
        self.views, self.budget = (game, game.swapped()), budget
        self.better = [comparisons(view.mine, budget) for view in self.views]
        self.root = ActionMasks([(1 << len(view.mine)) - 1 for view in self.views], [0, 0])
        self._narrow_by_dominance(self.root)

    def steps(self) -> Iterator[Pair | None]:
        """The extreme equilibria, with None between steps of the search."""
        branches = [ActionMasks(self.root.allowed.copy(), [0, 0])]
        while branches:
            yield None
            self.budget.work += 1
            branch = branches.pop()
            scores = self._narrow(branch)
            if branch.is_empty:
                continue
            if settled := [player for player in (0, 1) if not branch.undecided(player)]:
                yield from self._equilibria(branch, settled[0])
                continue
            player, action = max(scores, key=scores.__getitem__)
            playing = branch.playing(player, action)
            branch.allowed[player] &= ~(1 << action)
            branches += [branch, playing]

    def _equilibria(self, branch: ActionMasks, player: int) -> Iterator[Pair | None]:
        other, support = 1 - player, list(members(branch.played[player]))
        for own in self._face(other, list(members(branch.played[other])), branch.played[player]):
            yield None
            if own and all(own[action] for action in support):
                payoffs = [sum(map(mul, row, own)) for row in self.views[other].mine]
                best = max(payoffs)
                answers = mask_of(action for action, payoff in enumerate(payoffs) if payoff == best)
                for partner in self._face(player, support, answers & branch.allowed[other]):
                    yield ((partner, own) if player else (own, partner)) if partner else None

    def _face(self, player: int, best_responses: list[int], allowed: int) -> Iterator[Weights | None]:
        return face_steps(self.views[player], self.better[player], best_responses, allowed, self.budget)

    def _narrow(self, branch: ActionMasks) -> dict[tuple[int, int], int]:
        """Applies all rules until none bites, and returns how many actions each undecided one rules out if played."""
        scores = self._narrow_by_dominance(branch)
        player, idle = 0, 0
        while idle < 2 and not branch.is_empty:
            before = branch.size
            self._narrow_by_feasibility(branch, player)
            player, idle = 1 - player, idle + 1
            if branch.size < before:
                scores, idle = self._narrow_by_dominance(branch), 0
        return scores

    def _narrow_by_dominance(self, branch: ActionMasks) -> dict[tuple[int, int], int]:
        scores: dict[tuple[int, int], int] = {}
        before, backwards = -1, False
        while branch.size != before and self._propagate(branch):
            before, scores, backwards = branch.size, {}, not backwards
            # The players take turns, as what one loses often costs the other its next action.
            probes = [(action, player) for player in (0, 1) for action in branch.undecided(player)]
            for action, player in sorted(probes, reverse=backwards):
                probe = branch.playing(player, action)
                if self._propagate(probe):
                    scores[player, action] = branch.size - probe.size
                else:
                    branch.allowed[player] &= ~(1 << action)
        return scores

    def _propagate(self, branch: ActionMasks) -> bool:
        """Applies dominance for as long as the played actions rule out more. False if the branch is empty."""
        while not branch.is_empty:
            before = branch.size
            for player, better in enumerate(self.better):
                if played := branch.played[player]:
                    self.budget.tick(5 + played.bit_count() * len(better) // 4)
                    branch.allowed[1 - player] = narrowed(better, members(played), branch.allowed[1 - player])
            if branch.size == before:
                return True
            for player in (0, 1):
                if not branch.is_empty:
                    self._drop_dominated(branch, player)
        return False

    def _drop_dominated(self, branch: ActionMasks, player: int) -> None:
        """Drops each action to which another is never inferior, and superior against something that is played."""
        allowed, played, better = branch.allowed[1 - player], branch.played[1 - player], self.better[player]
        self.budget.tick(5 + branch.allowed[player].bit_count() * len(better) // 20)
        for action in members(branch.allowed[player]):
            for less, more in better[action]:
                if not allowed & less and (played & more or not allowed & ~more):
                    branch.allowed[player] &= ~(1 << action)
                    break

    def _narrow_by_feasibility(self, branch: ActionMasks, player: int) -> None:
        """Explores the opponent's strategies to which this player's played actions are best responses."""
        columns = list(members(branch.allowed[1 - player]))
        width = len(columns)
        tableau = Tableau([[row[j] for j in columns] for row in self.views[player].mine], self.budget)
        free = tableau.enter_face([width + i for i in members(branch.played[player])])
        if free is None:
            branch.allowed[1 - player] = 0
            return
        # The coordinates not yet seen positive, and the slacks not yet seen at 0.
        unused, slack = set(range(width)), {width + i for i in branch.undecided(player)}

        def look() -> None:
            point = tableau.point()
            unused.difference_update([v for v in unused if point[v]])
            slack.difference_update([v for v in slack if not point[v]])

        look()
        before = -1
        while unused and len(unused) != before:
            before = len(unused)
            tableau.minimise(dict.fromkeys(unused, -1), free)
            look()
        branch.allowed[1 - player] &= ~mask_of(columns[v] for v in unused)
        for variable in sorted(slack):
            if variable in slack and not branch.is_empty:
                tableau.minimise({variable: 1}, free)
                look()
                if variable in slack:
                    branch.allowed[player] &= ~(1 << variable - width)
