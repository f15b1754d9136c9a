"""Logit equilibria of trees and of stochastic games, against their definitions written out."""

import numpy as np
import pytest
from scipy.special import softmax

import nashcheck
from nashcheck import Chance, Decision, TreeGame
from nashcheck.games.trees.nodes import End, InformationSet


def q_values(game, profile):
    """By a walk through the tree, and Bayes' rule."""
    totals, reaches, nodes = {}, {}, iter(game.nodes)

    def walk(reach):
        node = next(nodes)
        if isinstance(node, End):
            return np.array(node.payoffs, dtype=float)
        chances = np.array(profile[node.name] if isinstance(node, InformationSet) else node.probabilities, dtype=float)
        below = np.array([walk(reach * chance) for chance in chances])
        if isinstance(node, InformationSet):
            totals[node.name] = totals.get(node.name, 0) + reach * below[:, node.player]
            reaches[node.name] = reaches.get(node.name, 0) + reach
        return chances @ below

    walk(1.0)
    return {name: totals[name] / reaches[name] for name in totals}


@pytest.mark.parametrize(("name", "temperature"), [("kuhn-poker", 0.05), ("centipede", 2)])
def test_a_tree_has_the_agent_logit_equilibrium(name, temperature):
    result = nashcheck.logit_equilibrium(name, temperature)
    assert result.holds
    assert "given that the information set is reached" in result.reason
    for at, values in q_values(result.game, result.profile).items():
        assert result.profile[at] == pytest.approx(softmax(values / temperature), abs=1e-9)


def test_a_set_that_is_seldom_reached_is_no_flatter_and_one_that_never_is_has_uniform_play():
    rare, never = (Decision(0, {"good": [1], "bad": [0]}, name) for name in ("rare", "never"))
    game = TreeGame(Chance({"a": ("1/1000000", rare), "b": (0, never), "c": ("999999/1000000", [0])}))
    profile = nashcheck.logit_equilibrium(game, 1).profile
    assert profile["rare"] == pytest.approx(softmax([1, 0]))
    assert profile["never"] == pytest.approx([0.5, 0.5])


def test_a_stochastic_game_responds_to_the_q_values_of_its_policy():
    random = np.random.default_rng(0)
    rewards = random.integers(0, 9, (3, 2, 2, 2)) * [1, 3]
    transitions = random.multinomial(8, [1 / 3] * 3, (3, 2, 2)) / 8
    game = nashcheck.StochasticGame.from_arrays(np.moveaxis(rewards, -1, 1), transitions, discount="9/10")
    x, y = np.array(list(nashcheck.logit_equilibrium(game, 2).profile.values())).transpose(1, 0, 2)
    chain, paid = (np.einsum("sa,sb,sabt->st", x, y, table) for table in (transitions, rewards))
    q = rewards + 0.9 * transitions @ np.linalg.solve(np.eye(3) - 0.9 * chain, paid)
    assert x == pytest.approx(softmax(np.einsum("sab,sb->sa", q[..., 0], y) / 2, axis=1), abs=1e-9)
    assert y == pytest.approx(softmax(np.einsum("sab,sa->sb", q[..., 1], x) / 2, axis=1), abs=1e-9)


def test_average_rewards_with_two_absorbing_states_ask_for_a_discount():
    with pytest.raises(ArithmeticError, match="give a discount"):
        nashcheck.logit_equilibrium("big-match", 1)
    assert nashcheck.logit_equilibrium("big-match", 1, discount="9/10").holds
