"""A tree near the limit of nodes, beside OpenSpiel's C++. Each time runs from the game's name to the answer."""

import numpy as np
from harness import Measurement

import nashcheck

# 8,388,553 nodes, in 524,288 information sets.
GAME = "liars_dice(dice_sides=8)"


def _warm() -> None:
    """Loads the compiled code."""
    nashcheck.exploitability("kuhn-poker", "uniform")
    nashcheck.simulate("kuhn-poker", "cfr-plus", steps=2)


def exploitability(result: Measurement, name: str) -> None:
    _warm()
    with result.timed():
        found = nashcheck.exploitability(f"openspiel:{name}", "uniform")
    result.answers.append(round(found.nash_conv[0], 8))


def exploitability_openspiel(result: Measurement, name: str) -> None:
    import pyspiel

    with result.timed():
        game = pyspiel.load_game(name)
        found = pyspiel.nash_conv(game, pyspiel.UniformRandomPolicy(game), use_state_get_policy=True)
    result.answers.append(round(found, 8))


def cfr(result: Measurement, name: str, steps: int) -> None:
    """The answer is the average strategy at each opening."""
    _warm()
    with result.timed():
        game = nashcheck.load(f"openspiel:{name}")
        average = nashcheck.simulate(game, "cfr-plus", start="uniform", steps=steps, points=1).average
    sets = zip(game.information_sets, game.sequence_form.before, average, strict=True)
    result.answers += [own.round(6).tolist() for at, before, own in sets if at.player == 0 and before < 0]


def cfr_openspiel(result: Measurement, name: str, steps: int) -> None:
    import pyspiel

    with result.timed():
        game = pyspiel.load_game(name)
        solver = pyspiel.CFRPlusSolver(game)
        for _ in range(steps):
            solver.evaluate_and_update_policy()
        average = solver.average_policy()
    root = game.new_initial_state()
    for roll in root.legal_actions():
        chances = average.action_probabilities(root.child(roll).child(0))
        result.answers.append(np.round([chances[action] for action in sorted(chances)], 6).tolist())
