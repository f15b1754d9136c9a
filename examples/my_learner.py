"""A learner of your own. Try:

nashcheck falsify --learner examples/my_learner.py:Optimist
nashcheck prove --learner examples/my_learner.py:FixedStep --games monotone
"""

import numpy as np


class Optimist:
    """Multiplicative weights that count the latest payoffs twice. The step suits payoffs of any range."""

    claim = "well-conditioned"

    def __init__(self, start, payoffs, step=0.4):
        self.scores, self.last = np.log(start), 0
        self.step = step / (np.ptp(payoffs) or 1)

    def policy(self):
        weights = np.exp(self.scores - self.scores.max())
        return weights / weights.sum()

    def update(self, payoffs):
        self.scores += self.step * (2 * payoffs - self.last)
        self.last = payoffs


class FixedStep(Optimist):
    """The same rule in every game, as `prove` needs. It says how large the step may be."""

    def __init__(self, start, step=0.4):
        self.scores, self.last, self.step = np.log(start), 0, step
