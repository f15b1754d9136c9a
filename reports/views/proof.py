"""The result of `prove`."""

import shlex
from collections.abc import Iterator
from fractions import Fraction

from nashcheck.core.numbers import exact_text
from nashcheck.games.formats.json.game import counterexample_name, game_to_json
from nashcheck.games.formats.json.text import JsonObject
from nashcheck.reports.document import Block, Code, Document, Formula, Section, Table, tone
from nashcheck.reports.forms.form import form_view
from nashcheck.reports.phrases import learner_arguments, reproduction, strategy
from nashcheck.reports.views import game as game_view
from nashcheck.verify.commands.proving import Proof, step_text
from nashcheck.verify.dynamics.dissipation.refutation import Refutation
from nashcheck.verify.dynamics.dissipation.theorem import ClassTheorem

# A run shows a failure if the error grows over its steps by e to this power.
_REPLAYED_STEPS, _PLAIN_GROWTH = 100_000, 10
_LIMITS = {"nash": "a Nash equilibrium", "logit": "a logit equilibrium", "rest": "a point of rest"}
_CAUSES = {
    "moving": "The rule cannot rest there",
    "conserved": "The flow conserves the divergence from it",
    "unstable": "It is unstable",
    "neutral": "Play circles it, or stalls beside it",
}


def document(result: Proof) -> Document:
    sections = [Section("The theorem", _theorem(result, result.theorem))] if result.theorem else []
    if found := result.refutation:
        sections.insert(0, Section("The counterexample", _counterexample(result, found)))
        sections.append(Section("Its game file", [game_view.as_code(found.game)], in_terminal=False))
    if result.beyond:
        sections.append(Section("The least step refuted", _failure(result.beyond), in_terminal=False))
    if findings := list(_findings(result)):
        table = Table(["finding", "limit", "for"], findings, name="findings")
        sections.insert(0, Section("Findings", [table], in_terminal=False))
    words = [*learner_arguments(result.learner, result.settings), "--games", result.games.spelling]
    words += ["--lipschitz", exact_text(result.games.lipschitz)] * (result.games.lipschitz != 1)
    words += ["--flow"] * result.flow + ["--target", result.target] * (result.target != "nash")
    heading = f"{result.learner} in {result.games.kind.replace('y-', 'y ')} games"
    sections.append(reproduction("prove", None, words))
    return Document(heading, result.verdict, tone(result.verdict), result.headline, sections, _notes(result))


def _findings(result: Proof) -> Iterator[list[str]]:
    def subject(step: Fraction | None, *, and_smaller: bool = False) -> str:
        return f"{'every step up to' if and_smaller else 'the step'} {step_text(step)}" if step else "the flow"

    if theorem := result.theorem:
        limit = _LIMITS[theorem.target] + ", if one plays every action" * theorem.needs_interior
        yield ["proved", limit, subject(theorem.step, and_smaller=theorem.covers_smaller_steps)]
    for found in filter(None, [result.refutation, result.beyond]):
        yield ["refuted", _LIMITS[found.claim.target], subject(found.claim.step)]


def _notes(result: Proof) -> list[str]:
    notes, linear = [result.reason.removeprefix(result.headline).strip()], result.linear
    if linear and (shown := _parameters(result)):
        notes.append(f"Its parameters are {', '.join(f'{name} = {value}' for name, value in shown.items())}.")
    if linear and result.largest_step and result.largest_step < linear.steps.scale:
        notes.append(f"Its default step, {linear.steps}, is larger than any that is proved.")
    if result.step_name not in (None, "step") and not result.flow:
        notes.append(f"Its step is the parameter {result.step_name}.")
    if not result.step_name and result.theorem and not result.flow:
        notes.append("The class is read at its own settings, so its whole move counts as a step of 1.")
    return list(filter(None, notes))


def _parameters(result: Proof) -> dict[str, str]:
    """Those that the theorem or the counterexample has, besides the step."""
    is_general = result.is_general and not result.refutation
    values = result.settings if is_general or not result.linear else result.linear.settings
    return {name: str(value) for name, value in values.items() if name != result.step_name}


def _hypotheses(result: Proof, theorem: ClassTheorem) -> list[str]:
    sizes = result.linear.rule.sizes if result.linear else ()
    read = f"its code is the same rule in every game, as it was found to be with {', '.join(map(str, sizes))} actions"
    return [*theorem.hypotheses, *[read] * bool(sizes)]


def _theorem(result: Proof, theorem: ClassTheorem) -> list[Block]:
    hypotheses = (f"({i}) {clause}" for i, clause in enumerate(_hypotheses(result, theorem), 1))
    step, rate = theorem.claims[0].step, theorem.rate
    facts = [theorem.legend]
    if rate and step:
        facts.append(f"Each iteration multiplies V by at most 1 - {step_text(rate * step)}.")
    elif rate:
        facts.append(f"V falls at least as fast as exp(-{step_text(rate)} t).")
    if step:
        covered = "is covered, each by a function of its own" if theorem.covers_smaller_steps else "needs its own proof"
        facts.append(f"Every smaller step {covered}.")
    return [
        f"The theorem is for any number of players and actions, or one population, if {'; '.join(hypotheses)}.",
        f"The Lyapunov function{f' at step {step_text(step)}' if step else ''} is",
        Formula(f"V={theorem.latex}", f"V = {theorem.function}"),
        " ".join(facts),
    ]


def _failure(found: Refutation) -> list[Block]:
    game, claim = found.game, found.claim
    players = "One population plays this game against itself" if found.one_population else "Two players play this game"
    name = "symmetric " * found.one_population + ("Nash" if claim.target == "nash" else "logit")
    point = strategy(game.actions[0], claim.equilibrium[0]) + " for each" * (not found.one_population)
    memory = " For the memory that the learner itself starts with, runs are the evidence." * ("memory" in claim.starts)
    subject = f"play at step {step_text(claim.step)}" if claim.step and claim.step != 1 else "play"
    return [
        f"{players}. Its only {name} equilibrium is {point}. {_CAUSES[claim.cause]}, and it is checked that from "
        f"{claim.starts}, {subject} fails to converge to it.{memory}",
        form_view(game).rules(),
    ]


def _counterexample(result: Proof, found: Refutation) -> list[Block]:
    shows = "runs the learner there, and analyses its flow" if result.flow else "shows it"
    saved = f"With the game saved as {counterexample_name(found.game)}, this {shows}:"
    return [*_failure(found), saved, Code(replay(result, found))]


def replay(result: Proof, found: Refutation) -> str:
    settings = result.linear.settings if result.linear else {}
    words = learner_arguments(result.learner, settings, one_population=found.one_population)
    target = ["--target", "logit"] * (found.claim.target == "logit")
    # Longer runs would not show so slow a failure either, and `verify` proves it.
    is_slow = found.claim.step and found.claim.cause == "unstable" and found.growth * _REPLAYED_STEPS < _PLAIN_GROWTH
    length = ["--steps", str(_REPLAYED_STEPS)] * bool(is_slow)
    return shlex.join(["nashcheck", "verify", counterexample_name(found.game), *words, *target, *length])


def json(result: Proof) -> JsonObject:
    def proved(theorem: ClassTheorem) -> JsonObject:
        return {
            "statement": theorem.statement,
            "limit": theorem.target,
            "hypotheses": _hypotheses(result, theorem),
            "function": theorem.function,
            "rate": exact_text(theorem.rate) if theorem.rate else None,
            "step": exact_text(theorem.step) if theorem.step else None,
            "covers_smaller_steps": theorem.covers_smaller_steps,
        }

    found, beyond = result.refutation, result.beyond
    return {
        "verdict": result.verdict,
        "learner": result.learner,
        "games": result.games.spelling,
        "lipschitz": exact_text(result.games.lipschitz),
        "target": result.target,
        "flow": result.flow,
        "parameters": _parameters(result),
        "theorem": proved(result.theorem) if result.theorem else None,
        "largest_step": float(result.largest_step) if result.largest_step else None,
        "least_refuted_step": float(beyond.claim.step or 0) if beyond else None,
        "counterexample": game_to_json(found.game) if found else None,
        "one_population": result.one_population,
        "file": counterexample_name(found.game) if found else None,
        "replay": replay(result, found) if found else None,
    }
