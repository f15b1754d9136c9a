"""Try: nashcheck verify prisoners --discount 0.5 --learner examples/q_learning.py:QLearning --seeds 4"""

import numpy as np


class QLearning:
    """Q-learning that explores ε-greedily, and is judged by its greedy policy."""

    def __init__(self, start, discount=0.9, epsilon=0.3):
        self.discount, self.epsilon = discount, epsilon
        self.q = [1e-6 * x for x in start]  # The random start breaks the first ties.
        self.plays = [np.zeros(len(x)) for x in start]

    def policy(self, state):
        return np.arange(len(self.q[state])) == self.q[state].argmax()

    def behaviour(self, state):
        return (1 - self.epsilon) * self.policy(state) + self.epsilon / len(self.q[state])

    def observe(self, state, action, reward, next_state, done):
        target = reward if done else reward + self.discount * self.q[next_state].max()
        self.plays[state][action] += 1
        self.q[state][action] += (target - self.q[state][action]) / self.plays[state][action] ** 0.6
