"""A flow on a game: its `Field`, and a formula for its Jacobian at a rest point.

The formula is a search. With symbols it is far quicker than differentiating the field, which the checkers do.

Each population has a policy x, scores z and a memory r, with an entry for each action, and its actions earn u:

    dz/dt = f(z, r, x, u)    dr/dt = g(r, x, u)    x = softmax(z / ε), or else x = z

Subscripts are derivatives. f_z, f_r and g_r are multiples of the identity, which `Population` calls `score_decay`,
`recall` and `decay`. As u depends on everyone's policy, the derivative of population k's f by population j's policy is

    F[k, j] = f_u ∂u_k/∂x_j, with f_x added if j = k; G[k, j] is the same for g.

A *support* lists the actions that a population plays. Within that face the coordinates are y, its probabilities but
the last, so dx = B dy for B = `tangent_basis`. Memories count only up to a constant, as scores do, so theirs are
m = Bᵀr: each entry less the last. Near a rest point,

    dy/dt = M F B y + f_z y + f_r M' m        dm/dt = Bᵀ G B y + g_r m

M is ∂y/∂z: (diag(x) - xxᵀ) / ε under softmax, and otherwise I - 11ᵀ/n, without its last row. M' also lacks the last
column. Rows and columns of the Jacobian run over y_0, y_1, ..., and then the m_k of the populations with a memory.

An unplayed action adds eigenvalues of its own: g_r if there is a memory, and the rate at which it invades. That is
its entry on the diagonal of f_x if the flow moves x itself along the faces, and otherwise its lead in f over a played
action, divided by ε under softmax.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
import sympy
from flint import arb, arb_mat, fmpq_mat

from nashcheck.core.arrays import Exact
from nashcheck.core.errors import UndecidedError
from nashcheck.core.programs.arithmetic import Arithmetic, Constant
from nashcheck.core.programs.symbols import symbols_in
from nashcheck.games.base import AnyGame
from nashcheck.games.layout import Nested
from nashcheck.games.parametric.family import GameFamily
from nashcheck.learners.rules.flow import Flow, Values
from nashcheck.verify.algebra.evaluation import Evaluation, exactly
from nashcheck.verify.algebra.rigorous import RIGOROUS, jacobian_of, variables
from nashcheck.verify.certificates.dynamics.action_values import MatrixValues, action_values
from nashcheck.verify.certificates.dynamics.field import Field
from nashcheck.verify.dynamics.flows.populations import Population
from nashcheck.verify.dynamics.flows.rounding import rounding_error

Number: TypeAlias = sympy.Expr | arb
# The numbers that symbols stand for.
Known: TypeAlias = dict[sympy.Symbol, Number]
Supports: TypeAlias = Sequence[list[int]]
Strategies: TypeAlias = Sequence[Exact]
# Entry [k][j] is ∂u_k/∂x_j, along the simplex. One that is 0 may be missing.
Slopes: TypeAlias = list[dict[int, Exact]]
# In a game with states the Jacobian is dense, with up to two rows for each action.
MOST_STATES, MOST_ACTIONS = 30, 200
# sympy takes quadratic time to add terms one by one: some seconds for so many.
_MOST_TERMS = 2000


def tangent_basis(count: int) -> Exact:
    """Column j moves probability from the last of `count` actions to action j."""
    return np.vstack([np.eye(count - 1, dtype=int), -np.ones((1, count - 1), int)]).astype(object)


def evaluated(expressions: Exact | sympy.Matrix, number: Evaluation, known: Known) -> Exact:
    entries = [number(entry, known) for entry in np.array(expressions).flat]
    return np.array(entries, dtype=object).reshape(expressions.shape)


@dataclass(frozen=True)
class Linearisation:
    """`matrix` acts within the face of the played actions. The other eigenvalues belong to the unplayed actions."""

    matrix: Exact
    invasion_rates: list[Number]
    other_rates: list[Number]  # Those of invasion, and then those of the unplayed actions' memories.


class LocalSystem:
    """All that the analysis of one point needs, in any form of game.

    `values` has each player's parameters. In a matrix game, a single set means that one population plays itself.
    """

    # If not None, verdicts are those of the update with this step. 0 stands for steps that shrink, with Σh = ∞.
    step: sympy.Expr | None = None

    def __init__(self, game: AnyGame, flow: Flow, values: Sequence[Values]) -> None:
        self.game, self.flow, self.values = game, flow, values
        # What the game assumes of the symbols in its payoffs.
        self.domain: sympy.Basic = game.domain if isinstance(game, GameFamily) else sympy.true
        try:
            self.action_values = action_values(
                game.formulas if isinstance(game, GameFamily) else game, len(values) < len(game.players)
            )
        except ValueError as error:
            raise UndecidedError(str(error)) from None
        self.populations: list[Population] = []
        for count, player in zip(self.action_values.counts, self.action_values.owners, strict=True):
            # Populations that are alike share one object, so that their algebra is done once.
            twins = (other for other in self.populations if (other.count, other.values) == (count, values[player]))
            self.populations.append(next(twins, None) or Population(flow, count, values[player]))

    @cached_property
    def field(self) -> Field:
        owns = self.populations
        programs, temperatures = [own.program.essential for own in owns], [_constant(own.temperature) for own in owns]
        parameters = [own.symbols for own in owns]
        return Field(self.action_values, programs, self.flow.choice.name, temperatures, parameters=parameters)

    @cached_property
    def float_field(self) -> Field:
        """The same field, with the maxima that keep its exponentials from overflowing."""
        return replace(self.field, programs=[own.as_written.essential for own in self.populations])

    @cached_property
    def resting_field(self) -> Field:
        """With the memory always at rest. It has the same rest points, but not the same orbits."""
        return replace(self.field, programs=[own.resting_program for own in self.populations])

    def profile(self, strategies: Strategies) -> Nested[sympy.Expr]:
        """The game's profile, from a strategy for each population."""
        return self.game.layout.nest([list(sympy_tables(x)) for x in self.action_values.everyone(strategies)])

    def strategies(self, profile: Nested[sympy.Expr]) -> Strategies:
        """The inverse of `profile`."""
        return self.action_values.populations(list(map(np.array, self.game.layout.strategies(profile))))

    def with_values(self, values: Values) -> Self:
        """With these parameters for everyone."""
        return type(self)(self.game, self.flow, [values] * len(self.values)).with_step(self.step)

    def at(self, numbers: Mapping[sympy.Symbol, sympy.Rational]) -> Self:
        """With a number for each of the `free_symbols`. Raises InputError if the game does not allow them."""
        if not numbers:
            return self
        of_game = {symbol.name: _constant(numbers[symbol]) for symbol in self.payoff_symbols}
        game = self.game.at(of_game) if of_game else self.game
        values = [{name: value.xreplace(numbers) for name, value in own.items()} for own in self.values]
        return type(self)(game, self.flow, values).with_step(self.step and self.step.xreplace(numbers))

    @cached_property
    def rounding_error(self) -> float:
        """How far the payoffs may be from those that were meant, if they look like rounded floats; otherwise 0."""
        return rounding_error(map(exactly.constant, set(self.action_values.payoffs)))

    def payoffs(self, strategies: Strategies, number: Arithmetic = exactly) -> list[Exact]:
        """What each action of each population earns."""
        try:
            return self.action_values(number, strategies)
        except ValueError as error:
            raise UndecidedError(str(error)) from None

    def payoff_slopes(self, strategies: Strategies, number: Evaluation) -> Slopes:
        """By forward differentiation, so the strategies must be numbers."""
        flat, cuts = np.concatenate(strategies), np.cumsum(self.action_values.counts)[:-1]
        unit = np.eye(len(flat), dtype=int).tolist()
        duals = variables(RIGOROUS.table(flat), fmpq_mat(unit)) if number is exactly else variables(flat, arb_mat(unit))
        slopes = (np.array(jacobian_of(u).tolist()) for u in self.payoffs(np.split(duals, cuts), RIGOROUS))
        return [dict(enumerate(np.hsplit(number.table(rows) if number is exactly else rows, cuts))) for rows in slopes]

    def with_step(self, step: sympy.Expr | None) -> Self:
        """The update in place of the flow, unless `step` is None. A rule that reads its step has it as a parameter."""
        system = copy(self)
        system.step = None if step is None else self.populations[0].values.get("step", step)
        return system

    @property
    def only_step_is_free(self) -> bool:
        """Then the flow is in numbers, and the update is stable just for the steps below some bound."""
        return bool(self.free_symbols) and not self.flow_symbols

    @property
    def level_rates(self) -> list[sympy.Expr]:
        """Those of the common level of scores or of memory, which never reaches the policy but can still overflow."""
        rates = (rate for own in self.populations for rate in (own.score_decay, own.has_memory and own.decay))
        return list(dict.fromkeys(filter(None, rates)))

    def known(self, strategies: Strategies, number: Evaluation) -> list[Known]:
        """For each population, the numbers that its symbols take when the memory is at rest."""
        found = []
        for own, x, u in zip(self.populations, strategies, self.payoffs(strategies, number), strict=True):
            known = dict(zip([*own.x, *own.u], [*x, *u], strict=True))
            known |= {r: number(rest, known) for r, rest in zip(own.r, own.resting_memory, strict=True)}
            if own.score_decay != 0:
                known |= {z: number(own.temperature * sympy.log(p), known) for z, p in zip(own.z, own.x, strict=True)}
            found.append(known)
        return found

    def slopes(self, k: int, by_x: Exact, by_u: Exact, slopes: Slopes, supports: Supports) -> Exact:
        """F B or G B: the derivatives of the rates of population k's played actions, by everyone's y."""
        blocks = []
        for j, (own, played) in enumerate(zip(self.populations, supports, strict=True)):
            block = by_x if j == k else np.zeros((len(by_x), own.count), object)
            block = block + by_u @ slopes[k][j] if j in slopes[k] and len(played) > 1 else block
            blocks.append(block[np.ix_(supports[k], played)] @ tangent_basis(len(played)))
        return np.hstack(blocks)

    def difference_slopes(self, strategies: Strategies, supports: Supports, number: Evaluation) -> list[list[Number]]:
        """Bᵀ DU B: by everyone's y, the derivatives of what each played action earns above the last."""
        rows, slopes = [], self.payoff_slopes(strategies, number)
        for k, count in enumerate(map(len, strategies)):
            played = self.slopes(k, np.zeros((count, count), object), np.eye(count, dtype=object), slopes, supports)
            rows += (played[:-1] - played[-1]).tolist()
        return rows

    def linearise(self, strategies: Strategies, supports: Supports, number: Evaluation = exactly) -> Linearisation:
        """The flow near a rest point."""
        one, sizes = number(sympy.S.One, {}), [len(support) - 1 for support in supports]
        sizes += [size * own.has_memory for size, own in zip(sizes, self.populations, strict=True)]
        places = [slice(end - size, end) for end, size in zip(np.cumsum(sizes), sizes, strict=True)]
        matrix, every_y = np.full((sum(sizes), sum(sizes)), 0 * one), slice(places[len(supports)].start)
        invasion_rates, memory_rates, slopes = [], [], self.payoff_slopes(strategies, number)
        for k, (own, known) in enumerate(zip(self.populations, self.known(strategies, number), strict=True)):
            y, m, x = places[k], places[len(supports) + k], strategies[k][supports[k]]
            f_x, f_u = (evaluated(derivative, number, known) for derivative in own.derivatives[:2])
            unplayed = [a for a in range(own.count) if a not in supports[k]]
            temperature = number(own.temperature, {}) if own.softmax else one
            centring = np.diag(x) - np.outer(x, x) if own.softmax else np.eye(len(x), dtype=object) - one / len(x)
            move = centring[:-1] / temperature
            matrix[y, every_y] += move @ self.slopes(k, f_x, f_u, slopes, supports)
            matrix[y, y] += np.eye(sizes[k], dtype=object) * number(own.score_decay, {})
            if own.has_memory:
                g_x, g_u = (evaluated(derivative, number, known) for derivative in own.derivatives[2:])
                matrix[y, m] = move[:, :-1] * number(own.recall, {})
                matrix[m, every_y] += tangent_basis(len(x)).T @ self.slopes(k, g_x, g_u, slopes, supports)
                matrix[m, m] = np.eye(sizes[k], dtype=object) * number(own.decay, {})
                memory_rates += [number(own.decay, {})] * len(unplayed)
            if unplayed:
                f = evaluated(own.f, number, known)[:, 0]
                rates = f_x.diagonal() if own.flow.choice.intrinsic else (f - f[supports[k][0]]) / temperature
                invasion_rates += list(rates[unplayed])
        return Linearisation(matrix, invasion_rates, other_rates=invasion_rates + memory_rates)

    @property
    def free_symbols(self) -> list[sympy.Symbol]:
        return symbols_in([*self.flow_symbols, self.step or sympy.S.Zero])

    @property
    def flow_symbols(self) -> list[sympy.Symbol]:
        """The `free_symbols` that may move a rest point: all but a step that the rule does not read."""
        return symbols_in([*(value for own in self.values for value in own.values()), *self.payoff_symbols])

    @cached_property
    def payoff_symbols(self) -> list[sympy.Symbol]:
        return symbols_in(map(exactly.constant, self.action_values.payoffs)) if self.game.parameter_names else []


class System(LocalSystem):
    """In a game of one move, where payoffs are polynomials and may hold symbols, so that more can be said."""

    action_values: MatrixValues

    @cached_property
    def tables(self) -> Exact:
        """sympy payoffs: a table for each population."""
        return sympy_tables(self.action_values.tables)

    @property
    def actions(self) -> list[tuple[str, ...]]:
        """Each player's."""
        return [point.actions for point in self.game.layout.points]

    def require_few_terms(self) -> None:
        """Before the payoffs are written out as formulas in the policies."""
        if (size := self.tables[0].size) > _MOST_TERMS:
            raise UndecidedError(f"with a free parameter a player may have {_MOST_TERMS:,} payoffs, and not {size:,}")

    def payoff_slopes(self, strategies: Strategies, number: Evaluation) -> Slopes:
        return self.action_values.slopes(number, strategies)


def system_of(game: AnyGame, flow: Flow, values: Sequence[Values]) -> LocalSystem:
    states, actions = len(game.layout.states), sum(count for count in game.layout.sizes if count > 1)
    if states and (states > MOST_STATES or actions > MOST_ACTIONS):
        raise UndecidedError(
            f"the analysis takes up to {MOST_STATES} states and {MOST_ACTIONS} actions in all, and the game has "
            f"{states:,} and {actions:,}{'; verify runs the learner on it' * (not game.is_large)}"
        )
    return (LocalSystem if states else System)(game, flow, values)


def _constant(value: sympy.Expr) -> Constant:
    return Fraction(value.p, value.q) if value.is_Rational else value


def sympy_tables(numbers: Exact | Sequence[object]) -> Exact:
    """An array of sympy numbers, from one with Fractions in it."""
    return exactly.table(np.array(numbers, dtype=object))
