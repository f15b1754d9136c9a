"""Rankings of agents from a table of their results."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, TypeAlias, Unpack

import numpy as np

from nashcheck.core.arrays import Exact, Floats, exact_array, to_floats
from nashcheck.core.budget import Budget, Progress
from nashcheck.core.errors import ContradictionError, InputError
from nashcheck.core.numbers import exact_at, whole_number
from nashcheck.core.results import Result
from nashcheck.core.words import count, number, rounded_up
from nashcheck.games.layout import Profile
from nashcheck.games.loading import Changes, GameLike, load, load_matrix_game
from nashcheck.games.normal.game import Game
from nashcheck.games.normal.matches import nearly_cancel
from nashcheck.verify.certificates.chain_values import rational
from nashcheck.verify.certificates.equilibrium import certify_rational
from nashcheck.verify.commands.selection.sampling import SampledTable
from nashcheck.verify.dynamics.rare_mutation import MOST_STATES, MOST_STATES_IN_BALLS, alpha_rank
from nashcheck.verify.equilibria.gap_function import in_floats
from nashcheck.verify.equilibria.two_players.entropy import maximum_entropy, maximum_entropy_in_floats, optimal_pair

Numbers: TypeAlias = tuple[float, ...]
_MOST_AGENTS = 500
# Payoffs whose sum varies by this share of their range are constant-sum, but for the last digits of floats.
_ROUNDING = Fraction(1, 10**12)
# Each end of a bootstrap interval has so many resamples beyond it, within these limits on their number.
_IN_EACH_TAIL, _FEWEST_RESAMPLES, _MOST_RESAMPLES = 5, 200, 2000
_NAMED = 3
_LIMIT = (
    f"the limit is {MOST_STATES_IN_BALLS} states, or {MOST_STATES:,} under strong selection with only one closed class"
)
_SEATS_AVERAGED = "Both seats have the same agents, so each one's results in the two are averaged."
_RANGE_SEEN = "That is only the range that was seen: if a rare score can lie beyond it, give --score-range."
_GENERAL_SUM = (
    "The payoffs have no constant sum, so no one equilibrium ranks the agents, and only alpha-rank is given. solve "
    "lists the equilibria."
)


@dataclass(frozen=True)
class Standings:
    """An entry for each of `agents`. What has no meaning for the game is None, and the ranking's `notes` say why.

    `nash` is the equilibrium with the greatest entropy. A Nash average is what an agent earns against the equilibrium,
    less what the equilibrium earns, so it is 0 for the best. `intervals` are the bootstrap's percentiles for `nash`.
    """

    agents: tuple[str, ...]
    nash: Numbers | None = None
    nash_averages: Numbers | None = None
    alpha_rank: Numbers | None = None
    intervals: tuple[tuple[float, float], ...] | None = None

    @property
    def order(self) -> list[int]:
        """From the best: by Nash average, then by probability, and then by alpha-rank."""
        measures = [each for each in (self.nash_averages, self.nash, self.alpha_rank) if each]
        return sorted(range(len(self.agents)), key=lambda agent: [-each[agent] for each in measures])


@dataclass(frozen=True, kw_only=True)
class Ranking(Standings, Result):
    """The `Standings` of the first player's agents. If the second has others, such as tasks, they are the `opponents`.

    `equilibrium` has the exact strategies, which the checker has accepted. An `intensity` of None is the limit of
    strong selection. For single matches, with the stated `confidence`, neither side can gain more than `regret_bound`
    by leaving the equilibrium in the true game. That takes scores to be independent, and within `score_range`.
    Unless it was given or scores are wins, that is only the range that was seen, and then `is_range_seen`.
    """

    game: Game
    opponents: Standings | None = None
    equilibrium: Profile | None = field(default=None, repr=False)
    population: int
    intensity: Fraction | None
    confidence: float
    seed: int
    regret_bound: float | None = None
    score_range: tuple[float, float] | None = None
    is_range_seen: bool = False
    notes: tuple[str, ...] = ()
    holds = True

    @property
    def reason(self) -> str:
        sentences = []
        if self.nash:
            sentences.append(f"The maximum-entropy equilibrium plays {self._leaders(self.nash)}.")
        if self.alpha_rank:
            sentences.append(f"Alpha-rank has {self._leaders(self.alpha_rank)}.")
        if self.regret_bound is not None and self.score_range:
            low, high = map(number, self.score_range)
            sentences.append(
                f"With {100 * self.confidence:g}% confidence, nobody gains more than {rounded_up(self.regret_bound)} "
                f"by leaving that equilibrium in the true game, if scores are independent and lie from {low} to {high}."
            )
            sentences += [_RANGE_SEEN] * self.is_range_seen
        return " ".join(sentences)

    def _leaders(self, shares: Numbers) -> str:
        played = sorted((agent for agent, share in enumerate(shares) if share), key=lambda agent: -shares[agent])
        named = ", ".join(f"{self.agents[agent]} at {shares[agent]:.3g}" for agent in played[:_NAMED])
        return named + f", and {count(len(played) - _NAMED, 'other')}" * (len(played) > _NAMED)


def rank(
    game: GameLike,
    *,
    seed: int = 0,
    confidence: float = 0.95,
    score_range: Sequence[float] | None = None,
    population: int = 50,
    intensity: object = None,
    settings: Mapping[str, object] | None = None,
    progress: Progress | None = None,
    **changes: Unpack[Changes],
) -> Ranking:
    """Ranks agents by the maximum-entropy equilibrium, by Nash averages and by alpha-rank.

    Parameters
    ----------
    game
        Of two players: a table of win rates or scores, a log with a row for each match, or any matrix game. The
        equilibrium needs a constant sum. Where both seats have the same agents, the seats are averaged.
    seed
        Of the bootstrap, for single matches.
    confidence
        Of its intervals, and of the bound on the regret in the true game.
    score_range
        The least and the greatest score that the first player can get in one match, for that bound.
    population
        The size of alpha-rank's populations.
    intensity
        Alpha-rank's α. By default it is the limit of strong selection, which does not depend on the scores' unit.
    settings
        Values for the game's parameters.
    progress
        Is given a line of status about once a second.
    **changes
        `layout` and the like, as for `load`.

    Returns
    -------
    Ranking

    Examples
    --------
    >>> cloned = Game.zero_sum([[0, -1, 1, 1], [1, 0, -1, -1], [-1, 1, 0, 0], [-1, 1, 0, 0]])
    >>> [str(p) for p in rank(cloned).equilibrium[0]]
    ['1/3', '1/3', '1/6', '1/6']
    """
    played = load_matrix_game(load(game, settings=settings, **changes), "a ranking")
    if len(played.players) != 2 or max(played.shape) > _MOST_AGENTS:
        raise InputError(f"a ranking needs two players, with up to {_MOST_AGENTS} agents each. Give such a game.")
    if not 0 < (level := float(exact_at("confidence", confidence))) < 1:
        raise InputError(f"the confidence is {confidence}. Give a number between 0 and 1, such as 0.95.")
    if (alpha := None if intensity is None else exact_at("intensity", intensity)) is not None and alpha < 0:
        raise InputError(f"the intensity is {intensity}. Give 0 or more.")
    seed, population = whole_number("seed", seed, 0, 2**53), whole_number("population", population, 2, 10**9)
    in_floats(played.ranges)
    budget, (first, second) = Budget(progress=progress), played.payoffs
    result = Ranking(
        played.actions[0], game=played, population=population, intensity=alpha, confidence=level, seed=seed
    )
    result = _with_range(result, score_range)
    is_contest = np.ptp(first + second) <= _ROUNDING * np.ptp(first)
    if _has_one_set(played, is_contest=is_contest):
        first, second = (first + second.T) / 2, (second + first.T) / 2
        result = replace(result, notes=() if played.is_symmetric else (_SEATS_AVERAGED,))
    else:
        result = replace(result, opponents=Standings(played.actions[1]))
    result = _with_alpha_rank(result, [first, second] if result.opponents else [first], budget)
    if is_contest:
        return _with_nash(result, (first - second) / 2, budget)
    if not result.alpha_rank:
        raise InputError(f"a general-sum game has only alpha-rank, for which {_LIMIT}. Use fewer agents.")
    return replace(result, notes=(*result.notes, _GENERAL_SUM))


def _with_range(result: Ranking, given: object) -> Ranking:
    if result.game.matches is None:
        if given is not None:
            raise InputError("a range of scores is for a log of single matches, and this is none. Leave it out.")
        return result
    seen = {float(scores[0]) for tally in result.game.matches.results.values() for scores in tally}
    low, high = min(seen), max(seen)
    if given is None:
        if seen <= {0, 0.5, 1}:  # Wins may all have gone one way so far.
            return replace(result, score_range=(0.0, 1.0))
        return replace(result, score_range=(low, high), is_range_seen=True)
    ends = to_floats(exact_array("score_range", given))
    if ends.shape != (2,) or not ends[0] <= low <= high <= ends[1]:
        raise InputError(
            f"scores run from {number(low)} to {number(high)}. Give a range, low and high, that holds them."
        )
    return replace(result, score_range=(float(ends[0]), float(ends[1])))


def _has_one_set(game: Game, *, is_contest: bool) -> bool:
    """Whether both seats have the same agents. Numbers in place of names say so only if the scores bear it out."""
    names, others = game.actions
    if game.is_symmetric or names != others:
        return game.is_symmetric and (names == others or all(map(str.isdigit, others)))
    is_named = names != tuple(str(agent + 1) for agent in range(len(names)))
    return bool(game.matches) or (is_contest and (is_named or nearly_cancel(game.payoffs[0])))


def _with_each(result: Ranking, **measures: Sequence[Floats]) -> Ranking:
    """Each measure has an array for the agents, and then one for any opponents."""

    def of_side(side: int) -> dict[str, Any]:
        lists = {name: np.asarray(arrays[side], float).tolist() for name, arrays in measures.items()}
        return {name: tuple(tuple(v) if isinstance(v, list) else v for v in own) for name, own in lists.items()}

    return replace(result, **of_side(0), opponents=result.opponents and replace(result.opponents, **of_side(1)))


def _with_alpha_rank(result: Ranking, tables: Sequence[Exact], budget: Budget) -> Ranking:
    budget.status = lambda: "alpha-rank"
    intensity = None if result.intensity is None else rational(result.intensity)
    if (shares := alpha_rank(tables, result.population, intensity, budget)) is None:
        states = math.prod(result.game.shape[: len(tables)])
        note = f"Alpha-rank is left out: its chain would have {states:,} states, and {_LIMIT}."
        return replace(result, notes=(*result.notes, note))
    return _with_each(result, alpha_rank=[shares.sum(axis=1), shares.sum(axis=0)] if result.opponents else [shares])


def _with_nash(result: Ranking, scores: Exact, budget: Budget) -> Ranking:
    """The columns pay the rows these `scores`."""
    budget.status = lambda: "the maximum-entropy equilibrium"
    known = optimal_pair(scores, budget)
    x = maximum_entropy(scores, *known, budget)
    y = maximum_entropy(-scores.T, *known[::-1], budget) if result.opponents else x
    if not certify_rational(Game.zero_sum(scores), profile := (tuple(x), tuple(y))):
        raise ContradictionError("the checker rejected the maximum-entropy equilibrium")
    value = x @ scores @ y
    result = _with_each(result, nash=[x, y], nash_averages=[scores @ y - value, value - x @ scores])
    result = replace(result, equilibrium=profile)
    if result.game.matches is None or result.score_range is None:
        return result
    sampled = SampledTable(result.game.matches, result.score_range, one_set=not result.opponents)
    return _with_sampling(result, sampled, to_floats(scores - value), [to_floats(x), to_floats(y)], budget)


def _with_sampling(
    result: Ranking, sampled: SampledTable, surplus: Floats, strategies: Sequence[Floats], budget: Budget
) -> Ranking:
    """In the true game, the two sides' gains add up to at most the first's best score less the second's worst.

    With one set of agents the gains are equal, so each is half of that.
    """
    errors, (x, y), tail = sampled.errors(result.confidence), strategies, (1 - result.confidence) / 2
    gains = ((surplus + errors) @ y).max() - (x @ (surplus - errors)).min()
    result = replace(result, regret_bound=float(gains if result.opponents else gains / 2))
    if single := int((sampled.counts == 1).sum()):
        note = f"{count(single, 'pairing')} with a single match cannot be resampled, so the intervals are too narrow."
        if single == len(sampled.counts):
            return replace(result, notes=(*result.notes, "With one match for each pairing, there are no intervals."))
        result = replace(result, notes=(*result.notes, note))
    resamples, found = int(np.clip(round(_IN_EACH_TAIL / tail), _FEWEST_RESAMPLES, _MOST_RESAMPLES)), list[Floats]()
    budget.status = lambda: f"resample {len(found) + 1:,} of {resamples:,}"
    for change in sampled.changes(resamples, np.random.default_rng(result.seed)):
        budget.tick()
        tables = [surplus + change, -(surplus + change).T][: 1 + bool(result.opponents)]
        found.append(np.concatenate([maximum_entropy_in_floats(table, budget) for table in tables]))
    return _with_each(result, intervals=np.split(np.quantile(found, [tail, 1 - tail], axis=0).T, [len(x)]))
