"""The compiled loops again in plain NumPy: the reference for their results and for their speed."""

import numpy as np

from nashcheck.learners.rules.choices import draw_action, project, softmax
from nashcheck.learners.rules.scores import Parameters, Signal
from nashcheck.learners.simulation.observations import expected_payoffs
from nashcheck.verify.certificates.chain_values import fraction
from nashcheck.verify.certificates.decision_process import best_responses


def switching(x, rates):
    """Inflow less outflow, where `rates[a, b]` is the rate at which players of a switch to b."""
    rates = np.broadcast_to(rates, (len(x), len(x)))
    return x @ rates - x * rates.sum(axis=1)


STANDARD_DYNAMICS = {
    "logit": lambda x, u, p: switching(x, softmax(u, p.temperature)),
    "bnn": lambda x, u, p: switching(x, np.maximum(u - x @ u, 0)),
    "smith": lambda x, u, p: switching(x, np.maximum(u - u[:, None], 0)),
    "best-response": lambda x, u, p: switching(x, (u == u.max()) / sum(u == u.max())),
    "replicator-mutator": lambda x, u, p: switching(x, x * np.maximum(u - u[:, None], 0) + p.mutation / len(x)),
}


def plain_run(experiment, seed, steps):
    """Each population's policy after `steps` steps."""
    learner, shape = experiment.learner, experiment.game.shape
    random, plus = np.random.default_rng(seed), learner.name.endswith(("cfr-plus", "-cfr"))  # They take no arrays.
    start = experiment.initial_state(random)
    states = np.split(start, experiment.starts[1:-1], axis=1)
    for n, h in enumerate(experiment.schedule.sizes(0, steps)):
        policies = [states[k % len(states)][2].copy() for k in range(len(shape))]
        if experiment.feedback == "bandit":
            played = [draw_action(x, draw) for x, draw in zip(policies, random.random(len(shape)), strict=True)]
            policies = [np.eye(count)[action] for count, action in zip(shape, played, strict=True)]
        for k, (z, r, x) in enumerate(states):
            if experiment.alternates:
                policies = [states[j % len(states)][2].copy() for j in range(len(shape))]
            opponents = policies[:k] + policies[k + 1 :]
            u = expected_payoffs((experiment.sampler or experiment.evaluator).tables[k], opponents)
            signal = Signal(z, r, x, u, 1.0, u @ policies[k], 0.0, n)
            if experiment.feedback == "bandit":
                reveals = experiment.sampler.reveals[k, : len(x) ** 2].reshape(len(x), -1)
                weight = np.divide(1, reveals @ x, out=np.zeros(len(x)), where=reveals[:, played[k]] > 0)
                known = expected_payoffs(experiment.sampler.known[k], opponents)
                signal = signal._replace(u=weight * (u - known), weight=weight, known=known)
            parameters = Parameters(**{"temperature": 1, **experiment.rule_parameters[k], "step": h})
            if learner.name in STANDARD_DYNAMICS:
                z_rate, r_rate = STANDARD_DYNAMICS[learner.name](x, u, parameters), 0
            else:
                z_rate, r_rate = (
                    learner.flow.rates(signal, vars(parameters)) if plus else learner.rule(signal, parameters)
                )
            z += h * z_rate
            r += h * r_rate
            x[:] = learner.choice.policy(z, parameters.temperature)
            if learner.choice.projected:
                z[:] = x
    return [state[2] for state in states]


def plain_rl_arne(game, seed, steps):
    """Algorithm III.1 with section IV's step sizes, line by line. Returns the policies, state by state."""
    random, players = np.random.default_rng(seed), range(len(game.players))
    policy = [[softmax(random.uniform(-1, 1, n), 1) for n in state.shape] for state in game.states]
    gradient = [[np.zeros(n) for n in state.shape] for state in game.states]
    chances = [[np.array([o.probability for o in row], dtype=float) for row in s.outcomes] for s in game.states]
    rewards = [[np.array([o.rewards for o in row], dtype=float) for row in s.outcomes] for s in game.states]
    v, rho, visits, s = np.zeros((len(game.states), len(players))), np.zeros(len(players)), [0] * len(game.states), 0
    for n in range(steps):
        draws = random.random(len(players) + 2)
        played = [draw_action(policy[s][k], draws[k]) for k in players]
        joint = int(np.ravel_multi_index(played, game.states[s].shape))
        outcome = draw_action(chances[s][joint], draws[len(players)])
        reward, after = rewards[s][joint][outcome], game.states[s].outcomes[joint][outcome].next
        value_step, rho_step, policy_step, tau = 0.5, 1.0, 1.0, n - 6999
        if tau > 0:
            visits[s] += 1
            value_step, rho_step, policy_step = 1.6 / visits[s], 1 / (1 + tau * np.log(tau)), 1 / tau
        error = reward - rho + v[after] - v[s]
        for k, a in enumerate(played):
            x = policy[s][k]
            x[a] -= policy_step * np.sqrt(x[a]) * abs(error[k]) * np.tanh(-10 * gradient[s][k][a])
            policy[s][k] = project(x)
            gradient[s][k][a] += value_step * (error.sum() - gradient[s][k][a])
        rho += rho_step * ((n * rho + reward) / (n + 1) - rho)
        v[s] += value_step * error
        s = after
    return [x for profile in policy for x in profile]


def exact_q_values(game, profile):
    """A row of Fractions for each decision point, from the checker. Under average reward, up to a constant."""
    responses = best_responses(game, profile, range(len(game.players)))
    return [list(map(fraction, r.action_values(s))) for s in range(len(game.states)) for r in responses]
