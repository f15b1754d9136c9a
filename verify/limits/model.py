"""The update in floats, for the searches. Arrays have a column for each of many points, and may be complex."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from nashcheck.core.arrays import Floats
from nashcheck.learners.dynamic import DynamicExperiment
from nashcheck.verify.certificates.learning.chart import Block
from nashcheck.verify.certificates.learning.program import Program

_OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "exp": np.exp, "log": np.log, "": np.positive,
}  # fmt: skip
# The imaginary part of F(y + iε) is ε F'(y) to full precision.
_EPSILON = 1e-30


class Model:
    def __init__(self, experiment: DynamicExperiment, rules: Sequence[Program]) -> None:
        self.experiment, self.rules, self.choice = experiment, rules, experiment.choice
        self._tables = experiment.evaluator.workspace().payoffs
        self.temperatures = [values.get("temperature", 1.0) for values in experiment.rule_parameters]
        self._lines = [
            [(name, _OPERATIONS[sign], [a if isinstance(a, str) else float(a) for a in operands])
             for name, (sign, operands) in rule.lines.items()]
            for rule in rules
        ]  # fmt: skip

    def policies(self, scores: Sequence[Floats]) -> list[Floats]:
        return [self.choice.policy(z, temperature) for z, temperature in zip(scores, self.temperatures, strict=True)]

    def payoffs(self, k: int, policies: Sequence[Floats]) -> Floats:
        joint = np.ones_like(policies[0][:1])
        for j in range(len(self.experiment.game.players)):
            if j != k:
                joint = (joint[:, None] * policies[j % len(policies)]).reshape(-1, *joint.shape[1:])
        return np.asarray(self._tables[k].reshape(-1, len(joint)) @ joint)

    def rates(self, k: int, h: float, z: Floats, r: Floats, policies: Sequence[Floats]) -> Floats:
        """Those of population k's scores, and then of its memory if that moves."""
        rows = {"z": z, "r": r, "x": policies[k], "u": self.payoffs(k, policies)}
        values = {"h": h} | {f"{letter}{i}": value for letter, row in rows.items() for i, value in enumerate(row)}
        for name, operation, operands in self._lines[k]:
            values[name] = operation(*(values[a] if isinstance(a, str) else a for a in operands))
        zero = np.zeros_like(policies[k][0])
        return np.array([values[name] + zero for name in self.rules[k].dz + self.rules[k].dr])


class Face:
    """The update in the coordinates that `blocks` describe, at the step size h. `memory` is any that does not move."""

    def __init__(self, model: Model, blocks: Sequence[Block], memory: Sequence[Floats], h: float) -> None:
        self.model, self.blocks, self.memory, self.h = model, blocks, memory, h
        self._played = [np.isin(np.arange(block.rule.count), block.support)[:, None] for block in blocks]

    def coordinates(self, scores: Sequence[Floats], memory: Sequence[Floats]) -> Floats:
        parts = []
        for k, (block, z, r) in enumerate(zip(self.blocks, scores, memory, strict=True)):
            level = z[block.support[0]] / self.model.temperatures[k]
            if self.model.choice.tempered:
                logs = (z - z[block.support[0]]) / self.model.temperatures[k]
                z = np.where(self._played[k][:, 0], logs, np.exp(logs))
            parts += [z[block.actions], np.full(int(block.has_level), level), r[: len(block.rule.dr)]]
        return np.concatenate(parts)

    def scores_and_policies(self, y: Floats) -> tuple[list[Floats], list[Floats]]:
        scores, policies = [], []
        for block, played, temperature in zip(self.blocks, self._played, self.model.temperatures, strict=True):
            row, end = np.zeros((block.rule.count, y.shape[1]), y.dtype), block.first + len(block.actions)
            row[block.actions] = y[block.first : end]
            if self.model.choice.direct:
                row[block.support[0]] = 1 - row.sum(axis=0)
                scores.append(row)
                policies.append(row)
            else:
                odds = np.where(played, np.exp(row), row)
                scores.append(temperature * (row + (y[end] if block.has_level else 0)))
                policies.append(odds / odds.sum(axis=0))
        return scores, policies

    def linearised(self, point: Floats) -> tuple[Floats, Floats]:
        """F and its Jacobian."""
        y = point[:, None] + 1j * _EPSILON * np.eye(len(point))
        (scores, policies), parts = self.scores_and_policies(y), []
        for k, block in enumerate(self.blocks):
            r = y[block.memory] if block.rule.moves else self.memory[k]
            dz, dr = np.split(self.model.rates(k, self.h, scores[k], r, policies), [block.rule.count])
            if self.model.choice.tempered:
                level = dz[block.support[:1], :] / self.model.temperatures[k]
                d = dz[block.actions] / self.model.temperatures[k] - level
                growth = y[block.first : block.first + len(d)] * np.expm1(self.h * d) / self.h
                parts += [np.where(self._played[k][block.actions], d, growth), level[: block.has_level], dr]
            else:
                parts += [dz[block.actions] - self.model.choice.projected * dz[block.support, :].mean(axis=0), dr]
        rates = np.concatenate(parts)
        return rates.real[:, 0], rates.imag / _EPSILON
