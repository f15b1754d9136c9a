"""How other policies fare beside an equilibrium, and where a policy can be exploited."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from nashcheck.games.dift import cut_policy
from nashcheck.games.layout import Policy
from nashcheck.games.stochastic import StochasticGame
from nashcheck.verify.certificates.decision_process import (
    evaluate,
    fraction,
    mixture,
    moves_against,
    own_chain,
    rational,
)
from nashcheck.verify.studies.checking import Check, check


def policy_table(game: StochasticGame, equilibrium: Policy | None, learned: Mapping[str, Policy]) -> dict[str, Check]:
    """Exact payoffs and gaps by policy. As in the RL-ARNE paper, the first player alone switches to uniform or cut."""
    uniform, policies = game.uniform(), {}
    if equilibrium is not None:
        policies["equilibrium"] = equilibrium
        alone = {name: (uniform[name][0], *profile[1:]) for name, profile in equilibrium.items()}
        policies[f"uniform {game.players[0]}, against the equilibrium"] = alone
        if cut := cut_policy(game, equilibrium):
            policies["cut defender, against the equilibrium"] = cut
    policies |= {"everyone uniform": uniform, **learned}
    return {name: check(game, policy) for name, policy in policies.items()}


@dataclass(frozen=True)
class Temptation:
    """What a player gains in the long run by taking `action` at one visit to `state`, and otherwise not deviating."""

    state: str
    player: str
    action: str
    gain: Fraction


def temptations(game: StochasticGame, policy: Policy) -> list[Temptation]:
    """The best such deviation of each player in each state, the most profitable first."""
    gamma, found = 1 if game.discount is None else rational(game.discount), []
    for k, player in enumerate(game.players):
        process = moves_against(game, policy, k)
        chain = own_chain(game, policy, k, process)
        potentials = evaluate(chain, game.discount)[1]
        for state, moves, own in zip(game.states, process, chain, strict=True):
            changes = (mixture([(1, move), (-1, own)]) for move in moves)
            gains = [fraction(change.reward + gamma * change.onward(potentials)) for change in changes]
            found.append(Temptation(state.name, player, state.actions[k][gains.index(max(gains))], max(gains)))
    return sorted((temptation for temptation in found if temptation.gain > 0), key=lambda t: -t.gain)
