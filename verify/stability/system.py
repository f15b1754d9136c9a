"""A flow on a game: its payoffs, and its Jacobian on the tangent space, in any kind of number."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import sympy

from nashcheck.core.arrays import Exact
from nashcheck.verify.stability.flows import Flow, Population, Values

# Evaluates a sympy expression, given numbers for its symbols, as a sympy number, a ball or a float.
Arithmetic: TypeAlias = Callable[[Any, dict[Any, Any]], Any]
Strategies: TypeAlias = Sequence[Exact]


def tangent_basis(count: int) -> Exact:
    """Column j moves probability from the last of `count` actions to action j."""
    return np.vstack([np.eye(count - 1, dtype=int), -np.ones((1, count - 1), int)]).astype(object)


def exactly(expression: Any, known: dict[Any, Any]) -> Any:
    return sympy.Add(expression.xreplace(known))


@dataclass(frozen=True)
class Linearisation:
    """`matrix` acts within the face of the played actions. The other eigenvalues belong to the unplayed actions."""

    matrix: Exact
    invasion_rates: list[Any]
    memory_rates: list[Any]

    @property
    def other_rates(self) -> list[Any]:
        return self.invasion_rates + self.memory_rates


class System:
    """`tables[k]` holds sympy payoffs as in `Game.payoffs`. With one population, every player uses the first policy."""

    def __init__(self, tables: Exact, flow: Flow, values: Sequence[Values]) -> None:
        self.tables, self.flow, self.players = tables, flow, len(tables)
        self.populations: list[Population] = []
        for count, own in zip(tables.shape[1:], values, strict=False):
            # Populations that are alike share one object, so that their algebra is done once.
            twins = (other for other in self.populations if (other.count, other.values) == (count, own))
            self.populations.append(next(twins, None) or Population(flow, count, own))
        for population in set(self.populations):
            population.check_stays_on_simplex()
        self._converted: dict[Arithmetic, Exact] = {exactly: tables}

    def everyone(self, strategies: Strategies) -> list[Exact]:
        return [strategies[k % len(strategies)] for k in range(self.players)]

    def profile(self, strategies: Strategies) -> tuple[tuple[sympy.Expr, ...], ...]:
        return tuple(map(tuple, self.everyone(strategies)))

    def strategies(self, profile: Iterable[Sequence[sympy.Expr]]) -> Strategies:
        """The inverse of `profile`."""
        return [np.array(row) for row in profile][: len(self.populations)]

    def with_values(self, values: Values) -> "System":
        return System(self.tables, self.flow, [values] * len(self.populations))

    def _contract(self, k: int, strategies: Strategies, kept: Sequence[int], number: Arithmetic) -> Exact:
        if number not in self._converted:
            entries = [number(entry, {}) for entry in self.tables.flat]
            self._converted[number] = np.array(entries, dtype=object).reshape(self.tables.shape)
        table: Exact = np.moveaxis(self._converted[number][k], kept, range(len(kept)))
        for j, x in reversed(list(enumerate(self.everyone(strategies)))):
            if j not in kept:
                table = table @ x
        return table

    def payoffs(self, strategies: Strategies, number: Arithmetic = exactly) -> list[Exact]:
        """What each action of each population earns."""
        return [self._contract(k, strategies, [k], number) for k in range(len(self.populations))]

    def payoff_jacobian(self, k: int, other: int, strategies: Strategies, number: Arithmetic = exactly) -> Exact:
        players = [j for j in range(self.players) if j != k and j % len(self.populations) == other]
        zero = np.full((len(strategies[k]), len(strategies[other])), number(sympy.S.Zero, {}))
        return sum((self._contract(k, strategies, [k, j], number) for j in players), zero)

    def known(self, strategies: Strategies, number: Arithmetic) -> list[dict[Any, Any]]:
        """For each population, the numbers that its symbols take when the memory is at rest."""
        found = []
        for own, x, u in zip(self.populations, strategies, self.payoffs(strategies, number), strict=True):
            known = dict(zip([*own.x, *own.u], [*x, *u], strict=True))
            known |= {r: number(rest, known) for r, rest in zip(own.r, own.resting_memory, strict=True)}
            if own.forgetting != 0:
                known |= {z: number(own.temperature * sympy.log(p), known) for z, p in zip(own.z, own.x, strict=True)}
            found.append(known)
        return found

    def linearise(
        self,
        strategies: Strategies,
        supports: Sequence[list[int]],
        number: Arithmetic = exactly,
        *,
        resting: bool = False,
    ) -> Linearisation:
        """At a rest point. Coordinates are the played probabilities but each last one, and then the memories.

        The memory counts only up to a constant, as scores do. With `resting`, the result is instead the Jacobian, at
        any point, of the differences that `imbalance` gives.
        """
        one = number(sympy.S.One, {})
        bases = [tangent_basis(len(s)) for s in supports]
        remembering = [k for k, own in enumerate(self.populations) if own.has_memory and not resting]
        sizes = [len(s) - 1 for s in supports] + [len(supports[k]) - 1 for k in remembering]
        places = [slice(end - size, end) for end, size in zip(np.cumsum(sizes), sizes, strict=True)]
        matrix = np.full((sum(sizes), sum(sizes)), 0 * one)
        invasion_rates, memory_rates = [], []
        for k, (own, known) in enumerate(zip(self.populations, self.known(strategies, number), strict=True)):
            support, size = supports[k], sizes[k]
            unplayed = [a for a in range(own.count) if a not in support]

            def value(expressions: Any, known: dict[Any, Any] = known) -> Exact:
                return np.array([[number(entry, known) for entry in row] for row in expressions.tolist()], dtype=object)

            f_x, f_u, g_x, g_u = map(value, own.derivatives)
            x, temperature = strategies[k][support], number(own.temperature, {})
            difference = bases[k].T
            if resting:
                move = difference
                f_x = f_x + np.diag([number(own.forgetting * own.temperature / p, known) for p in own.x])
                if own.has_memory:
                    f_x, f_u = (f - g * number(own.recall / own.decay, {}) for f, g in ((f_x, g_x), (f_u, g_u)))
            elif own.softmax:
                move = ((np.diag(x) - np.outer(x, x)) / temperature)[:-1]
                matrix[places[k], places[k]] += np.eye(size, dtype=object) * number(own.forgetting, {})
            else:
                move = (np.eye(len(x), dtype=object) - one / len(x))[:-1]
            rows = [(places[k], move, f_x, f_u)]
            if k in remembering:
                memory = places[len(supports) + remembering.index(k)]
                rows.append((memory, difference, g_x, g_u))
                matrix[places[k], memory] = move[:, :-1] * number(own.recall, {})
                matrix[memory, memory] = np.eye(size, dtype=object) * number(own.decay, {})
                memory_rates += [number(own.decay, {})] * len(unplayed)
            for place, left, by_x, by_u in rows:
                for j in range(len(supports)):
                    total = by_u @ self.payoff_jacobian(k, j, strategies, number) + (by_x if j == k else 0)
                    matrix[place, places[j]] += left @ total[np.ix_(support, supports[j])] @ bases[j]
            if unplayed:
                f = value(own.f)[:, 0]
                lead = (f - f[support[0]]) / (temperature if own.softmax else one)
                invasion_rates += list((f_x.diagonal() if own.flow.choice.intrinsic else lead)[unplayed])
        return Linearisation(matrix, invasion_rates, memory_rates)

    def imbalance(
        self, strategies: Strategies, supports: Sequence[list[int]], number: Arithmetic = exactly
    ) -> list[Any]:
        """How far each played action's rate is from that of the last. All are 0 at a rest point."""
        differences = []
        for own, known, support in zip(self.populations, self.known(strategies, number), supports, strict=True):
            rates = [number(own.f[a], known) for a in support]
            differences += [rate - rates[-1] for rate in rates[:-1]]
        return differences

    @property
    def free_symbols(self) -> list[sympy.Symbol]:
        return symbols_in([*(value for own in self.populations for value in own.values.values()), *self.tables.flat])


def symbols_in(expressions: Iterable[sympy.Basic]) -> list[sympy.Symbol]:
    return sorted({symbol for expression in expressions for symbol in expression.free_symbols}, key=str)


def sympy_tables(payoffs: Exact) -> Exact:
    return np.array([sympy.Rational(*p.as_integer_ratio()) for p in payoffs.flat], dtype=object).reshape(payoffs.shape)
