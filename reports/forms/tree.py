"""Games in extensive form."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, cast

from nashcheck.core.numbers import Extended
from nashcheck.core.words import count, number, numbers
from nashcheck.games.formats.json.text import JsonObject
from nashcheck.games.layout import Behaviour, Probabilities
from nashcheck.games.trees.game import TreeGame
from nashcheck.games.trees.nodes import End, InformationSet, Lottery
from nashcheck.reports.document import Block, Code, Section, Table, plot
from nashcheck.reports.forms.form import FormView
from nashcheck.reports.phrases import jsonable, kind_of, least_precise, limited, marks, strategy
from nashcheck.verify.certificates.equilibrium import listed_profile
from nashcheck.verify.equilibria.check import Check, Temptation
from nashcheck.verify.equilibria.solution import Solution
from nashcheck.verify.equilibria.trees.plans import plan_of

if TYPE_CHECKING:
    from nashcheck.verify.certificates.refinement import SequentialClaim
    from nashcheck.verify.runs.runs import Run

_MOST_DRAWN_NODES, _MOST_DRAWN_MOVES = 130, 10
# The terminal gets a profile with up to so many sets. Fewer still, with short names, get a column each.
_MOST_PRINTED_SETS = 40
_MOST_COLUMNS, _LONGEST_HEADING = 6, 16
_MOST_SPELT_OUT = _MOST_DEVIATIONS = 10
_KEY = "Play goes from left to right. An information set's name is under each of its nodes, which dashed lines join."
_BELIEFS = ["information set", "player", "believes that play is"]
_DEVIATIONS = "Where one deviation pays most: the rise in the player's expected payoff from changing that set alone"


class TreeView(FormView[TreeGame]):
    def description(self) -> str:
        game = self.game
        sizes = {"player": game.players, "node": game.codes, "information set": game.information_sets}
        words = [count(len(things), noun) for noun, things in sizes.items()]
        return ", ".join(words + ["constant-sum"] * (game.is_constant_sum and len(game.players) > 1))

    def rules(self) -> Block:
        game = self.game
        if game.is_large:
            return "It is too large to list. `save` writes it as .npz."
        if not self._is_small():
            rows = ([name, game.players[k], ", ".join(actions)] for k, name, actions in game.information_sets)
            return limited(["information set", "player", "actions"], rows, len(game.information_sets), "game")
        lines = []
        for node, parent, move, depth in zip(game.nodes, game.parents, game.moves, self._depths(), strict=True):
            if isinstance(node, InformationSet):
                text = f"{game.players[node.player]} at {node.name}"
            else:
                text = f"payoffs {numbers(node.payoffs)}" if isinstance(node, End) else "chance"
            if depth and not isinstance(above := game.nodes[parent], End):
                chance = f" ({number(above.probabilities[move])})" if isinstance(above, Lottery) else ""
                text = f"{above.actions[move]}{chance} → {text}"
            lines.append("  " * depth + " ".join(text.split()))
        return Code("\n".join(lines))

    def picture(self) -> list[Block]:
        return self._drawn(_KEY, None, {})

    def equilibria(self, solution: Solution) -> list[Block]:
        found, sets = solution.equilibria, self._choices()
        if not found:
            return []
        columns: dict[str, list[str]] = {
            "payoffs": [numbers(e.payoffs) for e in found],
            "kind": list(map(kind_of, found)),
        }
        columns |= {} if solution.refinement else marks(found, "subgame perfect", "sequential")
        if len(solution.components) < len(found):
            component = {index: number(c + 1) for c, members in enumerate(solution.components) for index in members}
            columns["component"] = [component[index] for index in range(len(found))]
        fits = len(sets) <= _MOST_COLUMNS and all(len(each.name) <= _LONGEST_HEADING for each in sets)
        across = sets if fits else []
        rows = (
            [
                number(i + 1),
                *(_played(at, e.profile, ",\n") for at in across),
                *(column[i] for column in columns.values()),
            ]
            for i, e in enumerate(found)
        )
        headings = [f"{self.game.players[each.player]}\nat {each.name}" for each in across]
        blocks: list[Block] = [limited(["#", *headings, *columns], rows, len(found), "equilibria")]
        blocks += least_precise(found)
        if len(sets) > _MOST_PRINTED_SETS:
            total, where = len(self.game.information_sets), "--json" if listed_profile(found[0].profile) else "--export"
            blocks.append(f"{where} gives the strategies at all {total:,} information sets.")
        elif not fits:
            for index, each in enumerate(found[:_MOST_SPELT_OUT], start=1):
                blocks.append(self._by_set(each.profile, f"Equilibrium {index}"))
            blocks += ["The first ten are shown; --json gives them all."] * (len(found) > _MOST_SPELT_OUT)
        for index, each in enumerate(found[:_MOST_SPELT_OUT] if len(sets) <= _MOST_PRINTED_SETS else (), start=1):
            if rows_off_path := self._beliefs(each.profile, each.beliefs, off_path=True):
                caption = f"Beliefs that support equilibrium {index}, off the path of play"
                blocks.append(Table(_BELIEFS, rows_off_path, caption, name="beliefs"))
        return blocks

    def gaps(self, check: Check) -> list[Section]:
        game, sets = self.game, self._choices()
        rows = list(zip(game.players, map(number, check.payoffs), map(number, check.gaps), strict=True))
        blocks: list[Block] = [
            Table(["player", "payoff", "gap"], rows, name="gaps"),
            *self._best_deviations(check.temptations),
        ]
        gainers = {each.point.player for each in check.temptations}
        blocks += [
            f"No change at a single information set pays for {name}: the gain takes changes at several."
            for k, name in enumerate(game.players)
            if check.gaps[k] and k not in gainers
        ]
        best = cast(Sequence[Mapping[str, str]], check.deviations)
        listed = (
            [at.name, game.players[at.player], _played(at, check.profile), best[at.player][at.name]] for at in sets
        )
        table = limited(["information set", "player", "strategy", "best response"], listed, len(sets), "profile")
        return [
            Section("Gaps", blocks),
            *self._assessment(check),
            Section("The tree", self._profile_drawn(check.profile, "this profile", check.temptations), False),
            Section("The profile", [table], in_terminal=len(sets) <= _MOST_PRINTED_SETS and not check.holds),
        ]

    def gaps_json(self, check: Check) -> JsonObject:
        found = [
            {"information_set": at.place, "player": at.player, "action": action, "gain": gain}
            for at, action, gain in check.temptations
        ]
        return {"profile": jsonable(check.profile), "temptations": jsonable(found)}

    def drawing(self, profile: Probabilities, whose: str, deviations: Sequence[Temptation] = ()) -> list[Block]:
        unlisted = len(self._choices()) > _MOST_PRINTED_SETS
        return self._profile_drawn(profile, whose, deviations) + ([self._by_set(profile)] if unlisted else [])

    def runs(self, runs: Sequence["Run"], worst: "Run", solution: Solution, one_population: bool) -> list[Block]:
        drawn = self._profile_drawn(worst.profile, "the worst run's last profile", worst.temptations)
        return [
            *drawn,
            *self._best_deviations(worst.temptations),
            self._by_set(worst.profile, "Where the worst run ends"),
        ]

    def _assessment(self, check: Check) -> list[Section]:
        if not (rows := self._beliefs(check.profile, check.beliefs)):
            return []
        blocks: list[Block] = [limited(_BELIEFS, rows, len(rows), "beliefs")]
        claim, sets = cast("SequentialClaim", check.rulings["sequential"].claim), self.game.layout.states
        trembles = [
            [name, action, f"({number(size)})·" * (size != 1) + "ε" + f"^{order}" * (order != 1)]
            for name, own in (claim.trembles or {}).items()
            for action, (size, order) in zip(sets[name][0].actions, own, strict=True)
            if order
        ]
        if trembles:
            header, caption = ["information set", "unplayed action", "tremble"], "The beliefs are the limit as ε → 0"
            blocks.append(limited(header, trembles, len(trembles), "trembles", caption))
        return [Section("Supporting beliefs", blocks, in_terminal=len(self._choices()) <= _MOST_PRINTED_SETS)]

    def _beliefs(self, profile: Any, beliefs: Behaviour | None, *, off_path: bool = False) -> list[list[str]]:
        """A row for each set with several nodes, or `off_path` for those of them that play does not reach."""
        if beliefs is None:
            return []
        game, members = self.game, dict[str, list[int]]()
        plan, form, rows = plan_of(game, profile), game.sequence_form, []
        for index, node in enumerate(game.nodes):
            if isinstance(node, InformationSet):
                members.setdefault(node.name, []).append(index)
        for at in self._choices():
            nodes = members[at.name]
            reached = any(form.chances[i] and all(plan[s] for s in form.sequences[i]) for i in nodes)
            if len(nodes) > 1 and not (off_path and reached):
                held = strategy(
                    [f"after {self._history(i)}" for i in nodes], beliefs[at.name], named=True, separator="; "
                )
                rows.append([at.name, game.players[at.player], held])
        return rows

    def _history(self, index: int) -> str:
        moves = []
        while index:
            moves.append(
                cast(InformationSet | Lottery, self.game.nodes[self.game.parents[index]]).actions[
                    self.game.moves[index]
                ]
            )
            index = self.game.parents[index]
        return ", ".join(reversed(moves))

    def _choices(self) -> list[InformationSet]:
        return [each for each in self.game.information_sets if len(each.actions) > 1]

    def _by_set(self, profile: Any, caption: str = "") -> Table:
        sets = self._choices()
        rows = ([each.name, self.game.players[each.player], _played(each, profile)] for each in sets)
        header = ["information set", "player", "strategy"]
        if listed_profile(profile) is None:
            caption = f"The first {_MOST_PRINTED_SETS} of {len(sets):,}; --export gives them all, in policy.npz."
            return Table(header, list(islice(rows, _MOST_PRINTED_SETS)), caption, name="profile")
        return limited(header, rows, len(sets), "profile", caption)

    def _best_deviations(self, deviations: Sequence[Temptation]) -> list[Block]:
        more = f" ({_MOST_DEVIATIONS} of {len(deviations):,})" * (len(deviations) > _MOST_DEVIATIONS)
        return self.deviation_table(deviations, _DEVIATIONS + more, _MOST_DEVIATIONS)

    def _depths(self) -> list[int]:
        depths = [0]
        for parent in self.game.parents[1:]:
            depths.append(depths[parent] + 1)
        return depths

    def _is_small(self) -> bool:
        return len(self.game.codes) <= _MOST_DRAWN_NODES and max(self._depths()) <= _MOST_DRAWN_MOVES

    def _profile_drawn(self, profile: Probabilities, whose: str, deviations: Sequence[Temptation]) -> list[Block]:
        caption = f"The tree under {whose}. {_KEY} Thicker branches are likelier, and faint ones are never taken."
        caption += " An orange ring marks a set where one deviation pays, and grows with the gain." * bool(deviations)
        return self._drawn(caption, profile, {each.point.place: each.gain / deviations[0].gain for each in deviations})

    def _drawn(self, caption: str, profile: Probabilities | None, gains: Mapping[str | None, Extended]) -> list[Block]:
        if not self._is_small():
            return [f"A tree is drawn with up to {_MOST_DRAWN_NODES} nodes and {_MOST_DRAWN_MOVES} moves in a row."]
        return [plot("tree.tree", caption, self.game, self._depths(), profile, gains)]


def _played(at: InformationSet, profile: Any, separator: str = ", ") -> str:
    return strategy(at.actions, profile[at.name], named=True, separator=separator)
