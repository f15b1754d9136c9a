"""The result of `check` for a game with free parameters."""

from nashcheck.core.words import joined
from nashcheck.games.formats.json.text import JsonObject
from nashcheck.reports.document import Block, Document, Section, Table, Tone, plot
from nashcheck.reports.phrases import jsonable, limited, title
from nashcheck.reports.views import game as game_view
from nashcheck.verify.algebra.printing import condition_text, formula_text
from nashcheck.verify.equilibria.parametric.check import DeviationCondition, ParametricCheck

_TONES: dict[str, Tone] = {"always": "good", "never": "bad"}
_REGION = "Where it is an equilibrium. A solid border or a full dot is included; a dashed or hollow one is not."


def document(check: ParametricCheck) -> Document:
    game, drawn = check.game, list[Block]()
    if len(game.parameters) <= 2 and check.asked.extent == "conditional":
        drawn.append(plot("regions.regions", _REGION, game, [("equilibrium", [], check.condition)]))
    payoffs = Table(
        ["player", "payoff"], list(zip(game.players, map(formula_text, check.payoffs), strict=True)), name="gaps"
    )
    sections = [
        Section("Deviations", [_deviations(check), *drawn]),
        Section("Payoffs", [payoffs], in_terminal=False),
        game_view.section(game),
    ]
    tone = _TONES.get(check.asked.extent, "open")
    return Document(title(game), check.verdict, tone, check.reason, sections, (*game.notes, *check.notes))


def _deviations(check: ParametricCheck) -> Block:
    game, caption = check.game, ""
    has_states = bool(game.layout.states)
    if has_states and check.is_one_shot:
        caption = "Each deviation is made once, and gains from its state"
    elif has_states:
        caption = "Each deviation is made at every visit, and gains from the start" * game.layout.is_shared

    def row(found: DeviationCondition) -> list[str]:
        places = [joined("; ", map(str, found.actions))] * has_states
        actions = joined("; ", found.actions.values())
        return [game.players[found.player], *places, actions, formula_text(found.gain), condition_text(found.condition)]

    if not check.deviations:
        return "No deviation that was tried changes a payoff."
    header = ["player", *[game.layout.noun] * has_states, "deviation", "gain", "does not pay when"]
    return limited(header, map(row, check.deviations), len(check.deviations), "temptations", caption)


def json(check: ParametricCheck) -> JsonObject:
    key = check.game.layout.noun.replace(" ", "_")
    inequalities = [
        {
            "player": found.player,
            "actions": [
                {key: at, "action": action} if at is not None else {"action": action}
                for at, action in found.actions.items()
            ],
            "gain": found.gain,
            "condition": found.condition,
        }
        for found in check.deviations
    ]
    conditions = {"nash_from_start": check.nash}
    if check.subgames:
        conditions["markov_perfect" if check.game.has_many_starts else "subgame_perfect"] = check.subgames
    return {
        "verdict": check.verdict,
        "condition": str(check.condition),
        "exact": check.asked.sufficient == check.asked.necessary,
        "gap": check.gap,
        "is_nash": check.is_nash,
        "conditions": {
            name: {"if": str(own.sufficient), "only_if": str(own.necessary)} for name, own in conditions.items()
        },
        "inequalities": jsonable(inequalities),
        "profile": jsonable(check.profile),
        "payoffs": jsonable(check.payoffs),
        "notes": [*check.game.notes, *check.notes],
    }
