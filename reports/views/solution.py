"""The result of `solve`."""

import io
import zipfile
from fractions import Fraction
from typing import TYPE_CHECKING, cast

import numpy as np

from nashcheck.core.numbers import exact_text
from nashcheck.core.words import count, number
from nashcheck.games.formats.json.text import Json, JsonObject
from nashcheck.games.stochastic.flat_policy import FlatPolicy
from nashcheck.games.trees.floats import FloatBehaviour
from nashcheck.reports.document import Block, Document, Section, Table
from nashcheck.reports.forms.form import form_view
from nashcheck.reports.phrases import jsonable, limited, reproduction, strategy, title
from nashcheck.reports.views import game as game_view
from nashcheck.verify.certificates.equilibrium import equilibrium_to_json, listed_profile
from nashcheck.verify.equilibria.solution import Solution

if TYPE_CHECKING:
    from nashcheck.verify.equilibria.commitment.result import Commitment

_MOST_REMOVALS_IN_TERMINAL = 12


def section(solution: Solution) -> Section:
    """The ground truth, within the report of another command."""
    listed = form_view(solution.game).equilibria(solution)
    return Section("Equilibria (proved)", [solution.reason, *solution.notes, *listed], in_terminal=False)


def document(solution: Solution) -> Document:
    if solution.leader is not None:
        return _commitment(cast("Commitment", solution))
    game, view = solution.game, form_view(solution.game)
    drawing = view.drawing(solution.equilibria[0].profile, "the first equilibrium") if solution.equilibria else []
    method = f"Found by {solution.method}; each was then accepted by the checker."
    listed = len(solution.equilibria) + sum(p.pairs - len(solution.components[p.component]) for p in solution.products)
    kind = solution.sought or "approximate " * solution.is_approximate
    return Document(
        title(game),
        "all equilibria, by inequalities"
        if solution.optimal_sets
        else count(listed, f"{kind}equilibrium", f"{kind}equilibria"),
        "good" if solution.holds else "open",
        solution.reason,
        [
            Section("Equilibria", [*view.equilibria(solution), *_families(solution)]),
            Section("The first equilibrium", drawing, in_terminal=False),
            *_dominance_sections(solution),
            game_view.section(game),
            reproduction("solve", game, solution.arguments, *[method] * bool(solution.equilibria)),
        ],
        [*game.notes, *solution.notes],
    )


def _commitment(result: "Commitment") -> Document:
    game = result.game
    sections = [game_view.section(game), reproduction("solve", game, result.arguments)]
    if not result.holds:
        return Document(title(game), "undecided", "open", result.reason, sections, game.notes)
    (found,), leader = result.equilibria, result.leader
    played = zip(game.layout.points, game.layout.strategies(found.profile), strict=True)
    rows = [
        [game.players[k], "commits" if k == leader else "responds" + f" at {place}" * bool(place), strategy(names, own)]
        for (k, names, place), own in sorted(played, key=lambda pair: pair[0].player != leader)
    ]
    payoffs = cast(tuple[Fraction, ...], found.payoffs)
    paid = {"this commitment": payoffs[leader], "the same, if ties go against the leader": result.payoff_if_ties_lost}
    for which, payoff in zip(("worst", "best"), result.nash_payoffs or (), strict=False):
        paid[f"the {which} Nash equilibrium" + " found" * (not result.nash_complete)] = payoff
    compared = [[outcome, number(cast(Fraction, payoff))] for outcome, payoff in paid.items()]
    broken = f" This is no Nash equilibrium: the leader would gain {number(found.gap)} by breaking the commitment."
    blocks: list[Block] = [
        limited(["player", "move", "strategy"], rows, len(rows), "profile"),
        Table(["outcome", f"payoff of {game.players[leader]}"], compared),
        f"The follower gets {number(payoffs[1 - leader])}." + broken * bool(found.gap),
    ]
    sections.insert(0, Section("The commitment", blocks))
    return Document(title(game), "strong Stackelberg equilibrium", "good", result.reason, sections, game.notes)


def json(solution: Solution) -> JsonObject:
    return {
        "equilibria": cast(Json, list(map(equilibrium_to_json, solution.equilibria))),
        "complete": solution.complete,
        "components": list(map(list, solution.components)),
        **({} if solution.value is None else {"value": exact_text(solution.value)}),
        **_additions(solution),
        "continua": [{"support": jsonable(c.support), "equations": list(c.equations)} for c in solution.continua],
        **_dominance_json(solution),
        "method": solution.method,
        "stopped": solution.stopped,
        "notes": [*solution.game.notes, *solution.notes],
    }


def files(solution: Solution) -> dict[str, bytes]:
    """A policy in floats, as `check` reads it, and its values by state and player."""
    found = solution.equilibria[0] if solution.equilibria else None
    policy, values = io.BytesIO(), io.BytesIO()
    if isinstance(best := getattr(found or solution.closest, "profile", None), FloatBehaviour):
        np.savez(policy, policy=best.slots[None])
        return {"policy.npz": policy.getvalue()}
    if not isinstance(best, FlatPolicy):
        return {}
    with zipfile.ZipFile(policy, "w") as archive:  # `savez` has keywords of its own, which a player may be named.
        for player, array in zip(solution.game.players, best.by_player(), strict=True):
            with archive.open(zipfile.ZipInfo(f"{player}.npy"), "w") as file:
                np.save(file, array)
    if found is None or found.values is None:
        return {"policy.npz": policy.getvalue()}
    np.save(values, found.values)
    return {"policy.npz": policy.getvalue(), "values.npy": values.getvalue()}


def _additions(solution: Solution) -> JsonObject:
    """The keys that only some results have."""
    data: JsonObject = {}
    if solution.products:
        data["products"] = [
            {"component": each.component, "pairs": each.pairs, "strategies": jsonable(each.strategies)}
            for each in solution.products
        ]
    if solution.optimal_sets:
        shown = ("player", "guarantee", "playable", "dimension")
        data["optimal_sets"] = [
            jsonable({key: getattr(each, key) for key in shown} | {"inequalities": each.inequalities.tolist()})
            for each in solution.optimal_sets
        ]
    if solution.families:
        data["families"] = [jsonable(vars(family)) for family in solution.families]
    if solution.epsilon is not None:
        data["epsilon"] = exact_text(solution.epsilon)
    if solution.leader is not None:
        keys = ("leader", "payoff_if_ties_lost", "nash_payoffs", "nash_complete")
        data |= {key: jsonable(getattr(solution, key)) for key in keys}
    if solution.refinement:
        data["refinement"] = solution.refinement
    if closest := solution.closest:
        data["closest"] = jsonable(
            {"profile": listed_profile(closest.profile), "gaps": closest.gaps, "gap": closest.gap}
        )
    if solution.completeness_certified is not None:
        data["completeness_certified"] = solution.completeness_certified
    if "--pure" in solution.arguments:
        data["pure_complete"] = solution.pure_complete
    return data


def _families(solution: Solution) -> list[Block]:
    if not (families := solution.families):
        return []
    rows = (
        [", ".join(str(index + 1) for index in each.equilibria) * (k == 0), clause]
        for each in families
        for k, clause in enumerate(each.description)
    )
    total = sum(len(each.description) for each in families)
    header = ["corners", f"a family of {solution.refinement or 'Nash'} equilibria"]
    return [limited(header, rows, total, "families", brief=True)]


def _dominance_sections(solution: Solution) -> list[Section]:
    if (found := solution.dominance) is None:
        return []
    players, points, removed = solution.game.players, solution.game.layout.points, found.removed
    rows = (
        [number(r.round), players[r.player], names[r.action], strategy(names, r.by, named=True)]
        for r in removed
        for names in [points[r.player].actions]
    )
    blocks: list[Block] = [
        limited(["round", "player", "removed", "strictly dominated by"], rows, len(removed), "dominance")
    ]
    if not found.complete:
        ending = "The search for dominated actions stopped at its limit on work."
    else:
        ending = f"No {'other ' * bool(removed)}action is strictly dominated, even by a mixture."
    shown = 0 < len(removed) <= _MOST_REMOVALS_IN_TERMINAL
    return [Section("Iterated strict dominance", [*blocks, ending] if removed else [ending], in_terminal=shown)]


def _dominance_json(solution: Solution) -> JsonObject:
    if (found := solution.dominance) is None:
        return {}
    removed = [vars(removal) | {"by": list(map(exact_text, removal.by))} for removal in found.removed]
    return {"dominance": {"removed": removed, "complete": found.complete}}
