"""What `check` returns for a game with free parameters, and how it is found."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import sympy

from nashcheck.core.budget import Budget, BudgetSpentError, Progress
from nashcheck.core.errors import InputError, UndecidedError
from nashcheck.core.programs.arithmetic import Constant, Vector
from nashcheck.core.results import Result
from nashcheck.core.words import filled, joined
from nashcheck.games.base import AnyGame
from nashcheck.games.layout import Nested
from nashcheck.games.normal.counts import SymmetricGame
from nashcheck.games.parametric.family import GameFamily
from nashcheck.games.stochastic.game import StochasticGame
from nashcheck.games.trees.game import TreeGame
from nashcheck.verify.algebra.polynomials import NONNEGATIVE, NONZERO, ZERO
from nashcheck.verify.algebra.printing import condition_text
from nashcheck.verify.algebra.ratios import Ratio
from nashcheck.verify.certificates.plain.tree import stages
from nashcheck.verify.equilibria.parametric.deviations import Deviations, Gain
from nashcheck.verify.equilibria.parametric.multichain import MultichainDeviations, can_try_every_policy
from nashcheck.verify.equilibria.parametric.space import Inequality, ParameterSpace

# The work for the whole check, about a minute; and for one search of best responses, which has bounds to fall back on.
_BUDGET, _RESPONSES_BUDGET = 60_000_000, 8_000_000
# A longer condition is left to the table.
_CONDITION_IN_A_SENTENCE = 300


class Conditions(NamedTuple):
    """Something is proved where `sufficient` holds, and refuted where `necessary` fails. Mostly they are the same."""

    sufficient: sympy.Basic
    necessary: sympy.Basic
    # Whether it is known if `sufficient` ever holds.
    is_settled: bool = True

    @property
    def extent(self) -> str:
        if self.sufficient is sympy.true or self.necessary is sympy.false:
            return "always" if self.sufficient is sympy.true else "never"
        return "conditional" if self.sufficient == self.necessary else "undecided"

    def said_of(self, what: str) -> str:
        """A sentence on where the profile is `what`."""
        if self.extent == "always":
            return f"It is {what} for all values of the parameters that the assumptions allow."
        if self.extent == "never":
            return f"It is not {what} for any values of the parameters that the assumptions allow."
        if self.extent == "conditional":
            doubt = " It was not settled whether that ever holds." * (not self.is_settled)
            return filled(f"It is {what} if and only if {{}}.{doubt}", _short(self.sufficient))
        bounds = [filled("if {}", _short(self.sufficient))] * (self.sufficient is not sympy.false)
        bounds += [filled("only if {}", _short(self.necessary))] * (self.necessary is not sympy.true)
        if not bounds:
            return f"It is not decided where it is {what}; --set decides any one game."
        return filled(
            f"It is {what} {{}}. The rest is not decided; --set decides any one game.", joined("; and ", bounds)
        )


def _short(condition: sympy.Basic) -> str:
    text = condition_text(condition)
    return text if len(text) <= _CONDITION_IN_A_SENTENCE else "a long condition holds, which --json gives"


class DeviationCondition(NamedTuple):
    """A player takes `actions`, by state or information set, or under None. It does not pay just under `condition`."""

    player: int
    actions: dict[str | None, str]
    gain: sympy.Expr
    condition: sympy.Basic


@dataclass(frozen=True)
class ParametricCheck(Result):
    """For which values of a game's parameters a profile is an equilibrium. It holds only if that is for all.

    `condition` is the answer, within the game's domain. In a stochastic game it is about every state, or if `gap` is
    "start", about the start. It is necessary and sufficient unless the `verdict` is undecided, when it is sufficient.
    `nash` has the conditions for the start. `subgames` has them for every state of a stochastic game or every subgame
    of a tree, and is None in other games. `deviations` are those behind `condition`, less any whose gain is always 0.
    With `is_one_shot` each is made at one visit and gains from there; else it is made at every visit.
    """

    game: GameFamily[AnyGame]
    profile: Nested[sympy.Expr]
    payoffs: tuple[sympy.Expr, ...]
    nash: Conditions
    subgames: Conditions | None
    deviations: tuple[DeviationCondition, ...] = field(repr=False)
    is_one_shot: bool = field(repr=False)
    gap: str = field(default="worst", repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False, compare=False)

    @property
    def asked(self) -> Conditions:
        return self.subgames if self.subgames and self.game.has_many_starts and self.gap == "worst" else self.nash

    @property
    def condition(self) -> sympy.Basic:
        return self.asked.sufficient

    @property
    def holds(self) -> bool:
        return self.asked.extent == "always"

    is_nash = holds

    @property
    def verdict(self) -> str:
        """What was found, whichever gap was asked about."""

        def said(what: str, conditions: Conditions) -> str:
            ways = {"always": "always {}", "never": "never {}", "conditional": "{} only under a condition"}
            return ways.get(conditions.extent, "undecided where {}").format(what)

        if not (self.subgames and self.game.has_many_starts) or self.subgames == self.nash:
            return said("a Nash equilibrium", self.nash).removeprefix("a ")
        parts = [said("Nash from the start", self.nash), said("Markov perfect", self.subgames)]
        return "; ".join(parts if self.gap == "start" else parts[::-1])

    @property
    def reason(self) -> str:
        if self.subgames is None or self.nash.extent == "never":
            return self.nash.said_of("a Nash equilibrium")
        perfect = "Markov perfect" if self.game.has_many_starts else "subgame perfect"
        if self.subgames == self.nash:
            return filled(f"{{}} It is then {perfect} too.", self.nash.said_of("a Nash equilibrium"))
        if not self.game.has_many_starts:
            return joined(" ", [self.nash.said_of("a Nash equilibrium"), self.subgames.said_of(perfect)])
        start, every = self.nash.said_of("Nash from the start"), self.subgames.said_of("Nash from every state")
        if self.gap == "start":
            return joined(" ", [start, every, "Only the start is judged."])
        return joined(" ", [every, start, "Every state is judged; --gap start judges the start alone."])


def check_in_formulas(
    game: GameFamily[AnyGame], strategies: Sequence[Sequence[Constant]], gap: str, progress: Progress | None
) -> ParametricCheck:
    """For a strategy at each decision point."""
    if max(game.layout.sizes, default=1) == 1:
        raise InputError("nobody has a choice in this game, so every profile is an equilibrium. Add a decision.")
    form = game.formulas
    if isinstance(form, StochasticGame) and form.discount is None and not form.averaged and form.can_end:
        raise InputError("the parameters decide between total and average reward. Give the discount as 1 or average.")
    budget = Budget(progress=progress, work_limit=_BUDGET)
    budget.status = lambda: "finding where each deviation pays"
    try:
        judgement = _Judgement(game, strategies, budget)
        if isinstance(form, StochasticGame) and can_try_every_policy(form, strategies):
            return judgement.by_every_policy(form, strategies, gap)
        return judgement.result(gap)
    except BudgetSpentError:
        raise InputError("the formulas are past the limit on work. Give some parameters a value with --set.") from None


class _Judgement:
    """`_premises` are that the strategies are probabilities, and then that they have values. They hold in `_given`."""

    def __init__(self, game: GameFamily[AnyGame], strategies: Sequence[Sequence[Constant]], budget: Budget) -> None:
        self._game = game
        self._space = space = ParameterSpace(game, budget)
        self._strategies: list[Vector] = [space.ratios.vector(map(space.ratios.constant, own)) for own in strategies]
        chances = {repr(p): p for own in self._strategies for p in own}.values()
        self._premises = [Inequality([p.bottom], NONZERO) for p in chances]
        self._premises += [Inequality([p.top, p.bottom], NONNEGATIVE) for p in chances]
        valid = space.satisfying(space.allowed, self._premises)
        if not valid:
            raise InputError("for all values of the parameters, a probability in the profile is negative. Correct it.")
        self._notes = [filled("Conditions assume {}.", game.assumptions)]
        if space.difference(space.allowed, valid):
            self._notes.append(filled("The formulas are probabilities only if {}.", _short(space.in_words(valid))))
        if isinstance(game.formulas, StochasticGame) and game.formulas.criterion.totals and not game.formulas.timeless:
            self._notes.append("They speak only of values at which endless play has a growing cost.")
        self._given, self._singular = valid, sympy.false

    def by_every_policy(
        self, form: StochasticGame, strategies: Sequence[Sequence[Constant]], gap: str
    ) -> ParametricCheck:
        own = MultichainDeviations(self._space, form, strategies)
        gains, from_each = own.gains()
        if gap != "start" and len(from_each) > len(gains):
            self._notes.append("Deviations that pay only from a state other than the start are not listed.")
        perfect = self._conditions(from_each) if form.has_many_starts else None
        return self._answer(own.payoffs, self._conditions(gains), perfect, gains, gap, is_one_shot=False)

    def result(self, gap: str) -> ParametricCheck:
        game, space = self._game, self._space
        own = Deviations(space, game.formulas, self._strategies, self._given)
        self._singular = space.in_words(space.where(self._given, [own.determinant], ZERO))
        self._premises.append(Inequality([own.determinant], NONZERO))
        self._given = own.given = space.where(self._given, *self._premises[-1])
        perfect: Conditions | None = None
        is_tree = isinstance(game.formulas, TreeGame)
        if is_tree or own.averages:
            is_one_shot, (gains, nash) = False, self._from_start(own)
            perfect = self._subgame_perfect(gains, nash) if is_tree else nash if game.has_many_starts else None
        else:
            is_one_shot, gains = True, own.one_shot()
            nash = self._conditions(gains)
            if game.has_many_starts:
                perfect = nash
                if gap == "start" or perfect.extent != "always":
                    lasting, nash = self._from_start(own)
                    is_one_shot, gains = (False, lasting) if gap == "start" else (True, gains)
        if isinstance(game.formulas, SymmetricGame):
            self._notes.append("Of players with the same strategy, only the first is listed.")
        return self._answer(list(own.payoffs), nash, perfect, gains, gap, is_one_shot=is_one_shot)

    def _answer(
        self,
        earned: Sequence[Ratio],
        nash: Conditions,
        perfect: Conditions | None,
        gains: Sequence[Gain],
        gap: str,
        *,
        is_one_shot: bool,
    ) -> ParametricCheck:
        game, space = self._game, self._space
        profile = game.layout.nest([list(map(space.formula, strategy)) for strategy in self._strategies])
        payoffs, listed = tuple(map(space.formula, earned)), tuple(self._listed(gains))
        return ParametricCheck(game, profile, payoffs, nash, perfect, listed, is_one_shot, gap, tuple(self._notes))

    def _listed(self, gains: Sequence[Gain]) -> Iterator[DeviationCondition]:
        space, names = self._space, [repr(strategy.tolist()) for strategy in self._strategies]
        for actions, amount, unprofitable in gains:
            player = actions[0][0].player
            if not isinstance(self._game.formulas, SymmetricGame) or names.index(names[player]) == player:
                condition = space.in_words(space.where(self._given, *unprofitable), self._given)
                yield DeviationCondition(
                    player, {at.place: action for at, action in actions}, space.formula(amount), condition
                )

    def _conditions(self, gains: Sequence[Gain]) -> Conditions:
        """For gains that decide wherever the profile has values."""
        distinct = {str(gain.unprofitable): gain.unprofitable for gain in gains}
        condition, is_settled = self._space.all_of([*self._premises, *distinct.values()])
        return Conditions(condition, sympy.Or(condition, self._singular), is_settled)

    def _from_start(self, own: Deviations) -> tuple[list[Gain], Conditions]:
        gains, is_whole = self._searched(own, [], lasting=True)
        found = self._conditions(gains)
        if not is_whole:
            found = found._replace(sufficient=self._conditions(own.one_shot(from_start=True)).sufficient)
        return gains, found

    def _subgame_perfect(self, gains: list[Gain], nash: Conditions) -> Conditions:
        """It is Nash from the start of each subgame. The deepest come first, which leaves the others little to try."""
        tree, strategies = self._game.formulas, dict(zip(self._game.layout.states, self._strategies, strict=True))
        assert isinstance(tree, TreeGame)
        found, is_whole = gains, nash.sufficient == nash.necessary
        for root, *_ in stages(tree.nodes)[:-1] if nash.extent != "never" else ():
            end = next((i for i in range(root + 1, len(tree.nodes)) if tree.parents[i] < root), len(tree.nodes))
            self._space.budget.tick(50 * (end - root))
            subgame = TreeGame.from_nodes(tree.nodes[root:end], players=tree.players)
            if is_whole and max(subgame.layout.sizes, default=1) > 1:
                own = Deviations(
                    self._space, subgame, [strategies[name] for name in subgame.layout.states], self._given
                )
                found, is_whole = self._searched(own, found)
        conditions = nash if found == gains else self._conditions(found)
        return conditions if is_whole else conditions._replace(sufficient=sympy.false)

    def _searched(self, own: Deviations, known: Sequence[Gain], *, lasting: bool = False) -> tuple[list[Gain], bool]:
        """The known gains and more, and whether no others are needed."""
        gains, region = list(known), self._given
        with suppress(UndecidedError), self._space.attempt(_RESPONSES_BUDGET):
            gains += own.lasting() if lasting else ()
            for gain in gains:
                region = self._space.narrowed(region, gain.unprofitable)
            gains += own.best_responses(region)
            return gains, True
        return gains, False
