"""What a learner believes in a stochastic game, beside what is true."""

from matplotlib.figure import Figure

from nashcheck.reports.plots.canvas import BLUE, INK, ORANGE, figure, label
from nashcheck.reports.plots.nash_conv import band, rounding_floor
from nashcheck.verify.studies.verification_result import Verification


def td_error(result: Verification) -> Figure:
    canvas = figure()
    axes = canvas.add_subplot(xscale="log", yscale="log", xlabel="step", ylabel="in the game's units")
    curves, floor = [run.curves for run in result.runs], 1e10 * rounding_floor(result)
    band(axes, [(c.steps, c.nash_conv) for c in curves], BLUE, "true NashConv", floor)
    errors = [(c.steps, abs(c.beliefs.td_error)) for c in curves if c.beliefs]
    band(axes, errors, ORANGE, "the learner's own total TD error |Δ|", floor)
    axes.grid(alpha=0.25)
    canvas.legend(loc="outside upper center", ncols=2)
    return canvas


def payoffs(result: Verification) -> Figure:
    canvas, players = figure(), result.game.players[:4]
    beliefs = [(run.curves.steps, run.curves.beliefs) for run in result.runs if run.curves.beliefs]
    name = "average reward" if getattr(result.game, "discount", None) is None else "discounted payoff"
    for k, player in enumerate(players):
        axes = canvas.add_subplot(1, len(players), k + 1, xlabel="step", ylabel=name, title=label(player))
        # The first estimates swing so widely that they would hide the rest.
        late = [(steps, own, steps >= steps[-1] / 100) for steps, own in beliefs]
        band(axes, [(steps[keep], own.payoffs[k, keep]) for steps, own, keep in late], BLUE, "true, of the policy")
        band(
            axes, [(steps[keep], own.believed[k, keep]) for steps, own, keep in late], ORANGE, "the learner's estimate"
        )
        for equilibrium in result.solution.equilibria[:1]:
            axes.axhline(
                float(equilibrium.payoffs[k]), color=INK, lw=1, linestyle="--", label="at the equilibrium found"
            )
        axes.grid(alpha=0.25)
    canvas.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return canvas
