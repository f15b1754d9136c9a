"""The claim that a linear rule fails to converge in a small game.

The rule. With the matrix M of the present phase, a step of size h adds h M (z, r1, ..., x, u) to each action's score
and memories (z, r1, ...). Then x = softmax(z / T), or z = x is projected on the simplex. A cycle takes each phase once,
and without a step the claim is about the flow. Vectors count only up to a constant, and a start is any (z, r1, ...).

The game has two players with two actions, or one population with two or three. Its only equilibrium is x*, which plays
every action: the payoffs' Jacobian is regular on the tangent space, and no vertex or edge holds another. For the target
`logit`, x* is uniform and the game monotone, so x* is also the only logit equilibrium, at any temperature.

The memory must be a linear function of z, x and u over the last few cycles (for a flow: up to a part that fades). So if
x tends to x*, the whole state tends to a state of rest with that policy, and there is at most one of those, s*. The
Jacobian J of a cycle, or of the flow, is the same at every state that plays x*. Call an eigenvalue stable, neutral or
unstable by its side of the unit circle, or for a flow of the imaginary axis. The `cause` is one of these:

moving      There is no s*. Between two actions of unequal probability, the difference of x is rational and not 0. That
            of z is the same under a projection, and under a softmax is T times a logarithm, which is irrational. So the
            memory would have to balance the terms in z and in x each by themselves, and it cannot. No start converges.
conserved   The flow is dz/dt = c u under a softmax, and (x - x*)·U(x) = 0. So KL(x*, x) is constant.
unstable    J is regular, once any memory is left out that is overwritten before it is read.
            Under a softmax, J has an unstable eigenvalue. The states that stay near s* then lie on a manifold of lower
            dimension (Shub, Global Stability of Dynamical Systems, III.7). A cycle is analytic and its determinant is
            not identically 0, so the starts that ever reach that manifold have measure 0. That says
            nothing of the starts at which the memory is a set function of the scores, as they have measure 0 too.
            Under a projection, with one phase, a step that ends inside the simplex is exactly J. A run that tends to s*
            ends up among the stable eigenvectors. For a flow there are none. For an update, no rational factor of the
            characteristic polynomial has only stable roots, so none of their combinations is rational, whereas a run
            from a rational start is. So the run is at s*, and as J is regular it always was.
neutral     Under a projection, J has a neutral eigenvalue. Near s* the rule is linear, so a start along that
            eigenvector stays near, and never tends to s*.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, reduce
from itertools import combinations_with_replacement, product
from typing import Literal, TypeAlias, cast

import numpy as np
import scipy
from flint import acb, fmpq, fmpq_mat, fmpz_poly

from nashcheck.core.arrays import Exact
from nashcheck.games.base import AnyGame
from nashcheck.games.normal.game import Game
from nashcheck.verify.certificates.chain_values import rational
from nashcheck.verify.certificates.claim import BaseClaim, Number, Numbers, Rows
from nashcheck.verify.certificates.plain.laurent import is_semidefinite
from nashcheck.verify.certificates.plain.membership import check_class
from nashcheck.verify.certificates.plain.reading import require
from nashcheck.verify.certificates.plain_games import plain_matrix

Failure: TypeAlias = Literal["moving", "conserved", "unstable", "neutral"]
_MOST_ROWS, _MOST_PHASES = 9, 4
_STARTS = {
    "moving": "every start",
    "conserved": "every start that is not at rest",
    "unstable softmax": "almost every start{}",
    "unstable projection": "every start in rational numbers that is not at rest",
    "neutral": "some starts{} arbitrarily near rest",
}


@dataclass(frozen=True, kw_only=True)
class NoConvergenceClaim(BaseClaim):
    """Each of the `phases` is an M. `equilibrium` has x* for each player, or just one row for one population.

    The game is also one of the class that `games`, `mu` and `lipschitz` give, as `plain.membership` defines it.
    """

    tag = "no-convergence"
    first_format = 3
    nouns = ("failure of a linear rule", "failures of a linear rule")
    choice: Literal["softmax", "projection"]
    temperature: Number
    phases: tuple[Rows, ...]
    step: Number | None = None
    equilibrium: Rows
    target: Literal["nash", "logit"]
    cause: Failure
    games: Literal["monotone", "zero-sum", "potential"]
    mu: Number
    lipschitz: Number

    @property
    def starts(self) -> str:
        """Those from which it fails."""
        starts = _STARTS.get(self.cause) or _STARTS[f"{self.cause} {self.choice}"]
        return starts.format(" of the policy and the memory" * (len(self.phases[0]) > 1))

    @property
    def statement(self) -> str:
        who = ("play" if self.step else "the flow") + " in a single population" * (len(self.equilibrium) == 1)
        name = "Nash" if self.target == "nash" else "logit"
        return f"from {self.starts}, {who} fails to converge to the only {name} equilibrium"

    def check(self, game: AnyGame) -> None:
        require(self.cause in LinearisedPlay(self, game).causes(), "the stated cause is not shown to hold")
        assert isinstance(game, Game)
        ones = (Fraction(1),) * len(self.equilibrium)
        check_class(plain_matrix(game), vars(self) | {"weights": ones, "units": ones, "one_population": len(ones) == 1})


class LinearisedPlay:
    """A claim's rule near x*, whatever its cause. A vector's coordinates are its leads over its last entry."""

    def __init__(self, claim: NoConvergenceClaim, game: AnyGame) -> None:
        self.claim, self.h = claim, claim.step or Fraction(1)
        self.counts, self.payoffs = _populations(game, len(claim.equilibrium))
        is_inside = [len(x) * (min(x, default=0) > 0 and sum(x) == 1) for x in claim.equilibrium] == self.counts
        require(is_inside, "the equilibrium does not give each action a positive probability")
        size = len(claim.phases[0]) if claim.phases else 0
        shapes = {(len(phase), len(row)) for phase in claim.phases for row in phase or [()]}
        fits = size <= _MOST_ROWS and len(claim.phases) <= (_MOST_PHASES if claim.step else 1)
        require(shapes == {(size, size + 2)} and fits, "the phases have the wrong shape, or are too many or too large")
        require(claim.step is None or claim.step > 0, "the step is not positive")
        require(claim.temperature > 0, "the temperature is not positive")
        self.phases = [np.array(phase, object) for phase in claim.phases]
        self.is_softmax, self.memories = claim.choice == "softmax", size - 1
        require(self.is_softmax or not any(m[:, 0].any() for m in self.phases), "under a projection, write z as x")
        leads = (np.c_[np.eye(n - 1, dtype=int), [-1] * (n - 1)] for n in self.counts)
        self.leads = scipy.linalg.block_diag(*leads).astype(object)

    def _in_leads(self, matrix: Exact) -> Exact:
        centring = scipy.linalg.block_diag(*(np.eye(n, dtype=int)[:, :-1] - Fraction(1, n) for n in self.counts))
        return np.asarray(self.leads @ matrix @ centring)

    @cached_property
    def jacobian(self) -> fmpq_mat:
        policies, same = map(np.array, self.claim.equilibrium), np.eye(len(self.leads), dtype=int)
        softmax = scipy.linalg.block_diag(*(np.diag(x) - np.outer(x, x) for x in policies)) / self.claim.temperature
        policy = self._in_leads(softmax) if self.is_softmax else same
        payoff, scores = self._in_leads(self.payoffs) @ policy, np.eye(1, self.memories + 1, dtype=int)
        rates = [
            np.kron(m[:, :-2], same) + np.kron(m[:, [-2]] @ scores, policy) + np.kron(m[:, [-1]] @ scores, payoff)
            for m in self.phases
        ]
        steps = (np.eye(len(each), dtype=int) + self.h * each for each in reversed(rates))
        return _matrix(reduce(np.matmul, steps) if self.claim.step else rates[0])

    def causes(self) -> Iterator[Failure]:
        """Those that hold. Raises ValueError where one would, but for the game or the memory."""
        rates, memory = self._held(self.memories + 1)
        seen = _matrix(rates[:, 1:-1]).rank()
        require(_matrix(np.r_[rates, memory][:, 1:-1]).rank() == seen, "play does not determine the memory")
        is_uniform = all(len(set(x)) == 1 for x in self.claim.equilibrium)
        form = self.leads @ (self.payoffs + self.payoffs.T) @ self.leads.T
        if self.claim.target == "logit":
            is_monotone = is_semidefinite((-form).tolist())
            require(is_uniform and is_monotone, "the equilibrium is not shown to be the only logit equilibrium")
        is_plain_flow = self.is_softmax and not (self.claim.step or self.memories or self.phases[0][0, :2].any())
        holding: dict[Failure, bool] = {"moving": not is_uniform and not self._can_rest()}
        holding["conserved"] = is_plain_flow and not form.any()
        holding |= self._by_spectrum(self.memories - seen)
        if any(holding.values()):
            self._require_only_equilibrium()
        return (cause for cause, holds in holding.items() if holds)

    def _held(self, cycles: int) -> tuple[Exact, Exact]:
        """While z and x stay put and u is 0: each step's dz, and then the memory, in terms of the first (z, r, x)."""
        state, rates = np.eye(self.memories + 2, dtype=int).astype(object), []
        for phase in self.phases * cycles:
            dz, *dr = phase[:, :-1] @ state
            rates.append(dz)
            state[1:-1] += self.h * np.reshape(dr, state[1:-1].shape)
        return np.array(rates), state[1:-1]

    def _can_rest(self) -> bool:
        rates, memory = self._held(1)
        equations = np.r_[rates, memory - np.eye(self.memories + 2, dtype=int)[1:-1]]
        return bool(_matrix(equations).rank() == _matrix(equations[:, 1:-1]).rank())

    def _by_spectrum(self, unread: int) -> dict[Failure, bool]:
        """So many memories are `unread`, and each gives an update the eigenvalue 0 in every coordinate."""
        factors, is_update = self.jacobian.charpoly().numer().factor()[1], bool(self.claim.step)
        zeros = sum(power for factor, power in factors if factor.coeffs() == [0, 1]) * is_update
        kinds = [_kinds(factor, is_update) for factor, _ in factors if not is_update or factor.coeffs() != [0, 1]]
        if self.is_softmax:
            repels = any("unstable" in own for own in kinds)
        elif is_update:
            repels = len(self.phases) == 1 and {"stable"} not in kinds
        else:
            repels = not any("stable" in own for own in kinds)
        is_regular = zeros == unread * len(self.leads) * is_update
        return {
            "unstable": is_regular and repels and bool(kinds),
            "neutral": not self.is_softmax and any("neutral" in own for own in kinds),
        }

    def _require_only_equilibrium(self) -> None:
        leads = self.leads @ self.payoffs @ np.ravel(np.array(self.claim.equilibrium))
        require(not leads.any(), "the stated profile is no equilibrium")
        owners = np.repeat(range(len(self.counts)), self.counts)
        vertices = product(*(np.flatnonzero(owners == k).tolist() for k in range(len(self.counts))))
        for first, last in combinations_with_replacement(vertices, 2):
            # An edge has one action more than a vertex, and is no proper face if that makes all of them.
            if len(played := {*first, *last}) <= min(len(self.counts) + 1, len(owners) - 1):
                ends = np.array([self.payoffs[:, list(vertex)].sum(axis=1) for vertex in (first, last)]).T
                margins = [ends[a] - ends[b] for a in played for b in np.flatnonzero(owners == owners[a])]
                require(not _can_all_be_nonnegative(margins), "the game has an equilibrium on the boundary")
        require(_matrix(self._in_leads(self.payoffs)).det() != 0, "the game has other equilibria")


def _populations(game: AnyGame, count: int) -> tuple[list[int], Exact]:
    """Their numbers of actions, and the matrix that takes all their policies to all their payoffs."""
    if isinstance(game, Game) and count == 1 and game.shape in ((2, 2), (3, 3)) and game.is_symmetric:
        return [game.shape[0]], game.payoffs[0]
    if isinstance(game, Game) and count == 2 and game.shape == (2, 2):
        mine, theirs = game.payoffs
        return [2, 2], np.block([[0 * mine, mine], [theirs.T, 0 * mine]])
    raise ValueError("this needs two players with two actions, or one population with two or three")


def _matrix(entries: Exact) -> fmpq_mat:
    return fmpq_mat(len(entries), entries.shape[1], [rational(Fraction(entry)) for entry in entries.flat])


def _kinds(factor: fmpz_poly, is_update: bool) -> set[str]:
    """Which of `stable`, `neutral` and `unstable` the roots of an irreducible polynomial are."""
    if is_update:  # λ = (1 + w) / (1 - w) takes the left half-plane to the inside of the circle, and infinity to -1.
        degree, up, down = factor.degree(), fmpz_poly([1, 1]), fmpz_poly([1, -1])
        factor = sum((c * up**k * down ** (degree - k) for k, c in enumerate(factor.coeffs())), fmpz_poly())
    rising = list(map(fmpq, factor.coeffs()))
    if len(rising) == 1 or not rising[0]:
        return {"neutral"}
    if any(rising[1::2]):  # It shares no root with its mirror image, so none is on the axis.
        mirrored = [c * (-1) ** k for k, c in enumerate(rising)]
        return {kind for kind, other in (("stable", mirrored), ("unstable", rising)) if not _is_hurwitz(other)}
    # The roots come in pairs ±w, which are on the axis just if w² is negative. A real root's ball is exactly real.
    squares = [root for root, _ in cast("list[tuple[acb, int]]", fmpz_poly(factor.coeffs()[::2]).complex_roots())]
    require(not any(root.imag.is_zero() and root.real.contains(0) for root in squares), "a root is too near 0")
    pairs = ({"neutral"} if root.imag.is_zero() and root.real < 0 else {"stable", "unstable"} for root in squares)
    return set().union(*pairs)


def _is_hurwitz(rising: Sequence[fmpq]) -> bool:
    """Whether every root has a negative real part: the first column of Routh's table then keeps one sign."""
    upper, lower = list(rising[::-2]), list(rising[-2::-2])
    while lower and upper[0] * lower[0] > 0:
        rest = zip(upper[1:], [*lower[1:], fmpq(0)], strict=False)
        upper, lower = lower, [a - b * upper[0] / lower[0] for a, b in rest]
    return not lower


def _can_all_be_nonnegative(lines: Sequence[Numbers]) -> bool:
    """At one t from 0 to 1. Each affine function is given by its values at those ends. Try 0, and every zero."""
    zeros = [Fraction(start) / (start - end) for start, end in lines if start != end]
    return any(
        0 <= t <= 1 and all((1 - t) * start + t * end >= 0 for start, end in lines) for t in [Fraction(0), *zeros]
    )
