"""Tries a class with more actions than its code was read for. That proves nothing, but it can show it to differ."""

from collections.abc import Mapping
from fractions import Fraction
from itertools import product

import numpy as np

from nashcheck.core.arrays import Floats, to_floats
from nashcheck.games.normal.game import Game
from nashcheck.learners.classes.agents import AgentLearner, LearnerError
from nashcheck.learners.classes.team import SETTLED
from nashcheck.learners.interface import Options
from nashcheck.learners.rules.choices import CHOICES, softmax
from nashcheck.learners.rules.linear import LinearRule, NotLinearError
from nashcheck.learners.rules.schedules import Schedule

_SHAPES = ((6, 7), (2, 200))
# Of the payoffs' scale. Whatever the step, one of these should begin inside the simplex and go on to its faces.
_SHARES = (Fraction(1, 1000), Fraction(1, 30), Fraction(1))
_STEPS = 40
# Of the logarithms of a start, which is thus far from every face.
_SPREAD = 0.1
# Policies agree within the first number. The second is the most by which a memory may have magnified its rounding.
_AGREEMENT, _MOST_GROWTH = 1e-7, 1e4


def require_same_rule(
    learner: AgentLearner, settings: Mapping[str, object], rule: LinearRule, steps: Schedule, scale: Fraction
) -> None:
    """Raises NotLinearError if a run in a larger game departs from the `rule`, whose entries are numbers."""
    random, sizes = np.random.default_rng(0), steps.sizes(SETTLED, _STEPS)
    for shape, share in product(_SHAPES, _SHARES):
        game = Game.zero_sum(random.integers(-100, 101, shape).astype(object) * (share * scale / 100))
        start = np.concatenate([softmax(random.uniform(0, _SPREAD, count)) for count in shape])
        experiment = learner.prepare(game, Options(settings, start=start, stride=1, for_proofs=False))
        try:
            run = np.hstack([stretch.policies for stretch in experiment.play(0, _STEPS)])
        except LearnerError as error:
            if rule.choice == "softmax" and share != min(_SHARES):  # Its exponentials may just have overflowed.
                continue
            raise NotLinearError(f"it fails in a game with {shape[0]} by {shape[1]} actions") from error
        (x, y), table = np.split(run[:, SETTLED:].T, shape[:1], axis=1), to_floats(game.payoffs[0])
        for policies, payoffs in ((x, y @ table.T), (y, -x @ table)):
            if _departs(rule, sizes, policies, payoffs):
                raise NotLinearError(f"with {policies.shape[1]} actions it follows another rule than with fewer")


def _departs(rule: LinearRule, sizes: Floats, x: Floats, u: Floats) -> bool:
    """Whether the policies x, with a row for each step, stray from the rule, whatever its first memory.

    The scores move by forced + free · memory. With m memories, m steps inside the simplex fix all of it that matters.
    """
    choice, temperature, opening = CHOICES[rule.choice], float(rule.temperature), rule.memories + 1
    with np.errstate(all="ignore"):
        z = temperature * np.log(x) if choice.tempered else x
        forced, free = _moves(rule, sizes, z, x, u)
    has_digits = (x[1:].min(axis=1) > np.finfo(float).tiny) | choice.projected
    count = np.cumprod(has_digits & (abs(free) <= _MOST_GROWTH * abs(free[:opening]).max(initial=0)).all(axis=1)).sum()
    if count < opening or not x[: opening + 1].all():
        return False
    rest = np.diff(z[: opening + 1], axis=0) - forced[:opening]
    memory = np.linalg.lstsq(free[:opening], rest - rest[:, :1], rcond=None)[0]
    scores = z[:count] + forced[:count] + free[:count] @ memory
    return not np.allclose(choice.policy(scores.T, temperature).T, x[1 : count + 1], 0, _AGREEMENT)


def _moves(rule: LinearRule, sizes: Floats, z: Floats, x: Floats, u: Floats) -> tuple[Floats, Floats]:
    """How the scores move at each step: from a first memory of 0, and for each unit of that."""
    memories, actions, moves = rule.memories, x.shape[1], []
    # The units are the memories of further actions, whose scores, policies and payoffs are 0.
    r, matrix = np.eye(memories, actions + memories, actions), np.array(rule.phases[0], float)
    for size, score, share, payoff in zip(sizes, *np.pad([z, x, u], ((0, 0), (0, 0), (0, memories))), strict=False):
        change = size * matrix @ np.vstack([score, r, share, payoff])
        moves.append(change[0])
        r = r + change[1:]
    forced, free = np.split(np.array(moves), [actions], axis=1)
    return forced, free
