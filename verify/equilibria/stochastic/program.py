"""The program of Sobel (1971) and Filar, Schultz, Thuijsman and Vrieze (1991), whose zeros are equilibria."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Any, TypeAlias

from nashcheck.core.budget import Budget
from nashcheck.core.errors import InputError
from nashcheck.games.layout import Policy
from nashcheck.games.loading import GameLike, load_stochastic_game
from nashcheck.verify.certificates.chain_values import chain_values, fraction
from nashcheck.verify.certificates.decision_process import policy_chain

# A float, a Fraction or a sympy expression: no static type covers the arithmetic of all three.
Term: TypeAlias = Any
# Values by player and then state.
Values: TypeAlias = Sequence[Sequence[Term]]
# A state's name, then a player, then an action.
BySlot: TypeAlias = Mapping[str, Sequence[Sequence[Term]]]


@dataclass(frozen=True)
class SymbolicProgram:
    """`policy` and `omega` are indexed by state, player and action, and `values` by player and state."""

    policy: BySlot
    gains: list[Term]
    values: list[list[Term]]
    omega: BySlot
    delta: Term
    constraints: list[Term]


class SobelFilarProgram:
    """The program whose zeros are a game's stationary equilibria: minimise Δ subject to Ω >= 0.

    For player k, Ω(s, a) = ρ + v(s) - r(s, a) - γ Σ P(s' | s, a) v(s'), against the others' policies.

    γ is 1 for average rewards, and ρ is 0 in a discounted game. Under total reward γ is 1, ρ is 0, and so is v in
    terminal states. Δ is the sum of π Ω over players, states and actions.
    Methods take floats, Fractions or sympy expressions, and answer in kind. Δ = 0 alone is no evidence: it holds for
    every policy with its own values. Only together with Ω >= 0 does it mark an equilibrium.

    Parameters
    ----------
    game : StochasticGame, Game, str or path
        The game, its file or its name. A matrix game becomes the game with one state, which is `program.game`.

    Notes
    -----
    `omega`, `delta`, `constraints` and `violation` take a point: `policy[state name][player][action]`, `gains[player]`
    and `values[player][state]`. `omega` returns its numbers in the layout of the policy.

    Examples
    --------
    >>> program = SobelFilarProgram("prisoners")
    >>> cooperate = program.game.profile([[1, 0], [1, 0]])
    >>> point = (cooperate, *program.own_values(cooperate))
    >>> program.delta(*point), program.violation(*point)
    (Fraction(0, 1), Fraction(2, 1))
    """

    def __init__(self, game: GameLike) -> None:
        self.game = load_stochastic_game(game, "the Sobel/Filar program")
        if self.game.criterion.free_loops:
            raise InputError("where play can loop at no cost, a zero of the program need not be optimal. Use solve.")

    def omega(self, policy: BySlot, gains: Sequence[Term], values: Values) -> BySlot:
        game, players = self.game, range(len(self.game.players))
        if len(gains) != len(players) or list(map(len, values)) != [len(game.states)] * len(players):
            raise InputError("give a gain for each player, and values[player][state] for each player and state.")
        gamma, result = game.criterion.gamma, {}
        for s, state in enumerate(game.states):
            rows = [[gains[k] + values[k][s]] * count for k, count in enumerate(state.shape)]
            for cell, outcomes in zip(product(*map(range, state.shape)), state.outcomes, strict=True):
                for k in players:
                    chance = math.prod(policy[state.name][j][cell[j]] for j in players if j != k)
                    earned = sum(o.probability * (o.rewards[k] + gamma * values[k][o.next]) for o in outcomes)
                    rows[k][cell[k]] -= chance * earned
            result[state.name] = rows
        return result

    def delta(self, policy: BySlot, gains: Sequence[Term], values: Values) -> Term:
        omega = self.omega(policy, gains, values)
        return sum(p * slack for p, slack in zip(self._flat(policy), self._flat(omega), strict=True))

    def constraints(self, policy: BySlot, gains: Sequence[Term], values: Values) -> tuple[list[Term], list[Term]]:
        """What must be at least 0 (each Ω, then each probability), and what must be 0 (each strategy's sum less 1).

        Under total reward, the gains and the values of terminal states follow among the second.
        """
        nonnegative = self._flat(self.omega(policy, gains, values)) + self._flat(policy)
        zero = [sum(row) - 1 for row in self.game.layout.strategies(policy)]
        if self.game.criterion.totals:
            zero += [*gains, *(own[s] for own in values for s in sorted(self.game.terminals))]
        return nonnegative, zero

    def violation(self, policy: BySlot, gains: Sequence[Term], values: Values) -> Term:
        """By how much the worst constraint is broken."""
        nonnegative, zero = self.constraints(policy, gains, values)
        return max(-min(nonnegative), *map(abs, zero))

    def own_values(self, policy: Policy) -> tuple[list[Fraction], list[list[Fraction]]]:
        """The exact ρ and v of a policy. Raises InputError if it has none: if its average reward differs by state."""
        game = self.game
        found = chain_values(*policy_chain(game, policy), game.criterion, Budget())
        if game.criterion.gamma == 1 and any(gain != payoffs[0] for payoffs, _ in found for gain in payoffs):
            cause = "play may never end" if game.criterion.totals else "the average reward differs by state"
            raise InputError(f"under this policy {cause}, so it has no values in the program. Give a discount.")
        gains = [fraction(payoffs[0]) * game.criterion.averages for payoffs, _ in found]
        return gains, [list(map(fraction, potentials)) for _, potentials in found]

    def symbolic(self) -> SymbolicProgram:
        """The program in the symbols pi_k_s_a, rho_k and v_k_s, all numbered from 0."""
        import sympy

        states, players = self.game.states, range(len(self.game.players))
        policy = {
            state.name: [sympy.symbols(f"pi_{k}_{s}_:{count}", real=True) for k, count in enumerate(state.shape)]
            for s, state in enumerate(states)
        }
        gains = [sympy.Symbol(f"rho_{k}", real=True) if self.game.criterion.averages else sympy.S.Zero for k in players]
        values = [list(sympy.symbols(f"v_{k}_:{len(states)}", real=True)) for k in players]
        nonnegative, zero = self.constraints(policy, gains, values)
        constraints = [term >= 0 for term in nonnegative] + [sympy.Eq(term, 0) for term in zero]
        omega, delta = self.omega(policy, gains, values), self.delta(policy, gains, values)
        return SymbolicProgram(policy, gains=gains, values=values, omega=omega, delta=delta, constraints=constraints)

    def _flat(self, by_slot: BySlot) -> list[Term]:
        return [entry for row in self.game.layout.strategies(by_slot) for entry in row]
