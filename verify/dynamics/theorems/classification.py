"""The classes of games to which the global theorems apply, decided exactly."""

from dataclasses import dataclass

import sympy

from nashcheck.core.errors import InputError
from nashcheck.core.process_state import FLOAT_BITS
from nashcheck.core.results import Result
from nashcheck.core.words import significant
from nashcheck.games.loading import GameLike, load_matrix_game
from nashcheck.verify.algebra.hurwitz import characteristic, in_s
from nashcheck.verify.algebra.roots import count_roots, real_roots
from nashcheck.verify.dynamics.flows.rounding import ON_LAST_DIGITS, rounding_error
from nashcheck.verify.dynamics.flows.system import sympy_tables, tangent_basis

MOST_ACTIONS = 24


@dataclass(frozen=True)
class Classification(Result):
    """`mu` is the least constant with (x - y)·(U(x) - U(y)) <= mu |x - y|², so every game is hypomonotone with it.

    A game is monotone if mu <= 0, and strictly so if mu < 0. It is `lossless` if that product is always 0 once the
    players' payoffs are multiplied by their `weights`: zero-sum up to changes that leave the best responses alone.
    If the sign of mu rests `on_last_digits` of payoffs that look like rounded floats, the game is not called monotone.
    """

    zero_sum: bool
    lossless: bool
    potential: bool
    monotone: bool
    strictly_monotone: bool
    mu: sympy.Expr
    weights: tuple[int, int] = (1, 1)
    on_last_digits: bool = False

    @property
    def holds(self) -> bool:
        """Whether the game is monotone or lossless, so that a global result may apply at any parameters."""
        return self.monotone or self.lossless

    @property
    def is_flat(self) -> bool:
        """Whether nobody's gain from switching depends on what the others play."""
        return self.lossless and self.potential

    @property
    def reason(self) -> str:
        return f"The game is {self}."

    def __str__(self) -> str:
        kinds = ["zero-sum"] if self.zero_sum else ["strategically zero-sum"] * self.lossless
        kinds += ["potential"] * self.potential
        kinds.append("strictly monotone" if self.strictly_monotone else "monotone" if self.monotone else "hypomonotone")
        exact = f"{self.mu} ≈ " if not self.mu.is_Rational and not self.mu.has(sympy.CRootOf) else ""
        if self.on_last_digits:
            return f"{', '.join(kinds)}, with μ = {significant(self.mu, 2)}, whose sign {ON_LAST_DIGITS}"
        return f"{', '.join(kinds)}, with μ = {exact}{self.mu if self.mu.is_Rational else self.mu.evalf(6)}"


def classify(game: GameLike, *, one_population: bool = False) -> Classification:
    """Decides exactly whether a game is zero-sum, potential or monotone, and how far from monotone it is.

    Parameters
    ----------
    game
        A matrix game with two players of up to 24 actions, its name or its path.
    one_population
        Whether one population plays a symmetric game against itself.

    Returns
    -------
    Classification
        Each class as a flag, and the constant of hypomonotonicity `mu`.

    Examples
    --------
    >>> str(classify("shapley")), str(classify("shapley", one_population=True))
    ('hypomonotone, with μ = 1/2', 'strictly monotone, with μ = -1/2')
    """
    game = load_matrix_game(game, "classification", one_population=one_population)
    if len(game.shape) != 2 or max(game.shape) > MOST_ACTIONS or (one_population and not game.is_symmetric):
        raise InputError(
            f"classification needs two players with up to {MOST_ACTIONS} actions; one population, a symmetric game."
        )
    left, right = map(tangent_basis, game.shape)
    tables = sympy_tables(game.payoffs)
    a, b = (sympy.Matrix(left.T @ table @ right) for table in tables)
    # The inverses of the bases' Gram matrices.
    metrics = [sympy.eye(n - 1) - sympy.ones(n - 1) / n for n in game.shape]
    middle = (a + b) / 2
    operator = metrics[0] * middle * (1 if one_population else metrics[1] * middle.T)
    if operator.is_zero_matrix or not len(operator):
        mu, negative, positive = sympy.S.Zero, False, False
    else:
        polynomial = characteristic(operator)
        roots = count_roots(polynomial)
        factors = (factor for factor, _ in polynomial.factor()[1])
        top = max(factors, key=lambda factor: real_roots(factor, FLOAT_BITS)[-1].mid())
        mu = sympy.rootof(in_s(top), top.degree() - 1)
        mu = mu if one_population else sympy.sqrtdenest(sympy.sqrt(mu))
        negative, positive = roots.left == operator.rows, roots.right > 0
    ratios = {-q / p if p else sympy.nan for p, q in zip(a, b, strict=True) if p or q}
    ratio = ratios.pop() if len(ratios) == 1 and not one_population else sympy.nan
    lossless = middle.is_zero_matrix or ratio.is_positive
    error = rounding_error(tables.flat)
    in_doubt = bool(error) and mu != 0 and abs(float(mu)) <= error
    return Classification(
        zero_sum=game.is_constant_sum,
        lossless=bool(lossless),
        potential=a == b,
        monotone=not (positive or in_doubt),
        strictly_monotone=negative and not in_doubt,
        mu=mu,
        weights=(int(ratio.p), int(ratio.q)) if ratio.is_positive else (1, 1),
        on_last_digits=in_doubt,
    )
