"""The values of Markov chains, in floats.

A batch of chains, each of `size` states, is one block-diagonal sparse matrix, and its vectors lie end to end. Small
chains are solved densely, all at once. Large ones are solved by iteration, since the factors of a random graph fill in.
The iteration is BiCGSTAB (van der Vorst, 1992).

The searches and the gaps share this module. The simulator has its own, since only compiled code is quick enough for a
solve at every step, and loading that would hold up every command that measures a gap.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array, eye_array
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.sparse.linalg import LinearOperator, bicgstab, spilu, splu

from nashcheck.core.arrays import Floats
from nashcheck.core.errors import InputError

Sparse: TypeAlias = csr_array
Mask: TypeAlias = NDArray[np.bool_]

# Up to this many states, a dense solve is quicker than an iteration.
DENSE_STATES = 200
# A linear solve loses a digit for each digit of the horizon.
LONGEST_HORIZON = 1e6
_MOST_DENSE_STATES = 4000
_MOST_FILL = 20_000_000
_ROUNDS, _ITERATIONS = 5, 150
# A residual of this share of the solution is what rounding leaves.
_RESIDUAL = 8 * math.ulp(1)
# Totals are cut off here, so that sums of them stay finite.
_HUGE = 1e303
_TINY = float(np.finfo(float).tiny)


def reaching(chain: Sparse, targets: Mask) -> Mask:
    """The states from which some target can be reached."""
    if not targets.any():
        return targets
    return np.asarray(np.isfinite(dijkstra(chain.T, indices=np.flatnonzero(targets), min_only=True)))


def resting(chain: Sparse, rewards: Floats) -> Mask:
    """The states of the closed classes in which no reward is negative."""
    labels, entries = connected_components(chain, connection="strong")[1], chain.tocoo()
    leaving = entries.row[labels[entries.row] != labels[entries.col]]
    return ~np.isin(labels, np.r_[labels[leaving], labels[rewards < 0]])


def solution(system: Sparse, known: Floats) -> Floats:
    """Of one sparse system over the states, to rounding. Raises LinAlgError if it is singular."""
    found = _iterated(system, known[:, None]) if len(known) > DENSE_STATES else None
    return factorised(system, known) if found is None else found[:, 0]


def iterated(system: Sparse, known: Floats) -> Floats:
    """As `solution`, but it also raises LinAlgError rather than risk large factors that fill in."""
    if len(known) <= _MOST_DENSE_STATES:
        return solution(system, known)
    if (found := _iterated(system, known[:, None])) is None:
        raise np.linalg.LinAlgError
    return found[:, 0]


def factorised(system: Sparse, known: Floats) -> Floats:
    """As `solution`, where the factors are known to be sparse."""
    try:
        found = splu(system.tocsc()).solve(known)
    except RuntimeError:
        raise np.linalg.LinAlgError from None
    if not np.isfinite(found).all():
        raise np.linalg.LinAlgError
    return np.asarray(found)


def is_dense(chain: Sparse | Floats, size: int) -> bool:
    """Whether `potentials` solves densely. LAPACK stays ahead of an iteration for longer than `_eliminated` does."""
    return size <= 2 * DENSE_STATES or isinstance(chain, np.ndarray)


def potentials(chain: Sparse | Floats, rewards: Floats, size: int, gamma: float) -> tuple[Floats, Floats]:
    """The ρ and h, by state, with ρ + h = rewards + γ P h and h = 0 in each chain's first state.

    The solution x of (I - γP) x + γ x₀ = rewards is ρ + h. That matrix stays regular as γ reaches 1, if P is unichain.
    """
    if is_dense(chain, size):
        system = -gamma * (chain[None] if isinstance(chain, np.ndarray) else _blocks(chain, size))
        system.reshape(-1, size**2)[:, :: size + 1] += 1
        system[:, :, 0] += gamma
        found = np.linalg.solve(system, rewards.reshape(-1, size, 1)).ravel()
    else:
        states = np.arange(len(rewards))
        firsts = csr_array((np.ones(len(states)), (states, states - states % size)), shape=chain.shape)
        found = solution(eye_array(len(states), format="csr") + gamma * (firsts - chain), rewards)
    gains = found[::size].repeat(size).astype(float)
    return gains, found - gains


def totals(chain: Sparse, rewards: Floats, size: int, ended: Mask) -> tuple[Floats, Floats]:
    """The total reward and the expected number of steps, by state. They are -inf and inf where play may never end."""
    endless = reaching(chain, ~reaching(chain, ended))
    live, entries = ~endless & ~ended, chain.tocoo()
    inner = live[entries.row] & live[entries.col] & (entries.row != entries.col)
    moves = csr_array((entries.data[inner], (entries.row[inner], entries.col[inner])), shape=chain.shape)
    exits, known = np.where(live, chain @ ended.astype(float), 1), np.c_[rewards * live, live]
    with np.errstate(over="ignore"):
        if size <= DENSE_STATES:
            found = _eliminated(_blocks(moves, size), exits.reshape(-1, size, 1), known.reshape(-1, size, 2))
        else:
            quick = _iterated(csr_array(diags_array(exits + moves.sum(axis=1)) - moves), known)
            sound = quick is not None and abs(quick[:, 1]).max() < LONGEST_HORIZON
            found = quick if quick is not None and sound else _sparsely_eliminated(moves, exits, known)
    earned, durations = found.reshape(-1, 2).T * live
    return np.where(endless, -np.inf, earned), np.where(endless, np.inf, durations)


def _blocks(chain: Sparse, size: int) -> Floats:
    if chain.shape[1] > size:
        chain = csr_array((chain.data, chain.indices % size, chain.indptr), shape=(chain.shape[0], size))
    return np.asarray(chain.toarray().reshape(-1, size, size))


def _iterated(system: Sparse, known: Floats) -> Floats | None:
    """A solution to rounding, or None. Chains that mix slowly need a preconditioner, and have sparse factors."""
    found = _refined(system, known, None)
    if found is None:
        try:
            factors = spilu(system.tocsc(), drop_tol=1e-6, fill_factor=20)
        except RuntimeError:  # It is singular in floats.
            return None
        found = _refined(system, known, factors.solve)
    return found


def _refined(system: Sparse, known: Floats, approximate: Callable[[Floats], Floats] | None) -> Floats | None:
    found = np.zeros(known.shape[::-1])
    preconditioner = approximate and LinearOperator(system.shape, approximate, dtype=float)
    # Given the matrix itself, scipy takes a detour for each product that costs more than the product.
    operator = LinearOperator(system.shape, system.__matmul__, dtype=float)
    for x, wanted in zip(found, known.T, strict=True):
        before = np.inf
        for _ in range(_ROUNDS):
            residual = wanted - system @ x
            size = abs(residual).max()
            if size <= _RESIDUAL * (abs(x).max() + abs(wanted).max()):
                break
            if not size < before / 10:
                return None
            # A start that is not 0 keeps the method from breaking down on rewards that are 0 almost everywhere.
            guess = np.cos(np.arange(len(x))) / 100
            with np.errstate(all="ignore"):
                step, _ = bicgstab(operator, residual / size, guess, rtol=1e-9, maxiter=_ITERATIONS, M=preconditioner)
                x += size * step
            before = size
        else:
            return None
    return found.T


def _eliminated(moves: Floats, exits: Floats, known: Floats) -> Floats:
    """Solves x = known + P x for a batch, given P off its diagonal and the chance of ending, half the states at a time.

    1 - P(s, s) is found as the sum of the ways out (Grassmann, Taksar and Heyman, 1985), so no chance is ever
    subtracted, and one of 1e-100 keeps all its digits.
    """
    if (half := moves.shape[1] // 2) == 0:
        return np.clip(known / np.maximum(exits, _TINY), -_HUGE, _HUGE)
    across, rest = moves[:, :half, half:], moves.shape[1] - half
    leaving = exits[:, :half] + across.sum(axis=2, keepdims=True)
    first = _eliminated(moves[:, :half, :half], leaving, np.dstack([across, exits[:, :half], known[:, :half]]))
    folded = np.dstack([moves[:, half:, half:], exits[:, half:], known[:, half:]]) + moves[:, half:, :half] @ first
    second = _eliminated(folded[..., :rest], folded[..., rest : rest + 1], folded[..., rest + 1 :])
    return np.hstack([first[..., rest + 1 :] + first[..., :rest] @ second, second])


def _sparsely_eliminated(moves: Sparse, exits: Floats, known: Floats) -> Floats:
    """`_eliminated` for one large chain. States with fewer neighbours than each of their neighbours go first."""
    rounds, random = [], np.random.default_rng(0)
    while len(exits) > DENSE_STATES and moves.nnz < _MOST_FILL:
        links = csr_array(moves + moves.T).tocoo()
        rank = np.bincount(links.row, minlength=len(exits)) + random.random(len(exits))
        kept = np.bincount(links.row[rank[links.col] < rank[links.row]], minlength=len(exits)) > 0
        kept[rank.argmax()] = True
        if kept.mean() > 0.99:
            break
        out, back = moves[~kept][:, kept], moves[kept][:, ~kept]
        leaving = np.maximum(exits[~kept] + out.sum(axis=1), _TINY)
        onward, earned = diags_array(1 / leaving) @ out, np.clip(known[~kept] / leaving[:, None], -_HUGE, _HUGE)
        rounds.append((kept, onward, earned))
        exits, known = exits[kept] + back @ (exits[~kept] / leaving), known[kept] + back @ earned
        moves = moves[kept][:, kept] + back @ onward
        moves = csr_array(moves - diags_array(moves.diagonal()))
    if len(exits) > _MOST_DENSE_STATES:
        raise InputError(
            f"a policy takes over {LONGEST_HORIZON:,.0f} steps to end, which cannot be measured in a game this large. "
            "Give a discount below 1."
        )
    found = _eliminated(moves.toarray()[None], exits[None, :, None], known[None])[0]
    for kept, onward, earned in reversed(rounds):
        whole = np.empty((len(kept), known.shape[1]))
        whole[kept], whole[~kept] = found, earned + onward @ found
        found = whole
    return np.asarray(found)
