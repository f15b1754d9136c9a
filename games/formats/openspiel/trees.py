"""OpenSpiel's sequential games, as trees."""

from collections.abc import Iterator
from functools import cache

from nashcheck.core import limits
from nashcheck.core.errors import InputError, quoted
from nashcheck.core.numbers import chances, exact_at
from nashcheck.games.formats.openspiel.play import SpielGame, SpielState
from nashcheck.games.formats.openspiel.sizes import HistoryBudget, has_too_many_histories
from nashcheck.games.names import distinct
from nashcheck.games.trees.game import TreeGame
from nashcheck.games.trees.nodes import End, InformationSet, Lottery, Node, too_many_nodes

# The player whom OpenSpiel names at a move of chance.
_CHANCE = -1


class _Unportable(dict[str, SpielState]):
    """OpenSpiel cannot rebuild the states of a game that it read from text, so another process gets none."""

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return dict, ()


def tree_game(game: SpielGame) -> TreeGame:
    kind = game.get_type()
    if not kind.provides_information_state_string and kind.information.name != "PERFECT_INFORMATION":
        raise InputError("this OpenSpiel game hides its state, and has no information states to say what players know.")
    if has_too_many_histories(game, limits.NODES):
        raise too_many_nodes()
    states: dict[tuple[int, str], SpielState] = {}
    tree = TreeGame.from_nodes(_nodes(game, states), title=kind.long_name)
    in_order = sorted(states, key=lambda key: key[0])
    keys = {each.name: states[key] for each, key in zip(tree.information_sets, in_order, strict=True)}
    vars(tree)["keys"] = _Unportable(keys) if kind.short_name == "efg_game" else keys
    return tree


def _nodes(game: SpielGame, states: dict[tuple[int, str], SpielState]) -> Iterator[Node]:
    """In preorder. `states` gets the first state of each information set, by its player and name."""
    has_names = game.get_type().provides_information_state_string
    end = cache(lambda returns: End(tuple(exact_at("OpenSpiel's returns", paid) for paid in returns)))
    lottery = cache(lambda names, odds: Lottery(distinct(names), chances("OpenSpiel's chances", odds)))
    menu = cache(lambda names, legal: (distinct(names), list(legal)))
    sets: dict[tuple[int, str], tuple[InformationSet, list[int]]] = {}
    # For each node on the way to the next one: the states after its actions that are still to come.
    waiting, budget = [iter([game.new_initial_state()])], HistoryBudget()
    while waiting:
        for state in waiting[-1]:
            if state.is_terminal():
                yield end(tuple(state.returns()))
                continue
            if (player := state.current_player()) == _CHANCE:
                legal, odds = zip(*state.chance_outcomes(), strict=True)
                yield lottery(tuple(state.action_to_string(player, a) for a in legal), odds)
            else:
                legal = state.legal_actions()
                key = (player, state.information_state_string(player) if has_names else state.history_str() or "start")
                if (known := sets.get(key)) is None:
                    budget.keep(state)
                    names, numbers = menu(tuple(state.action_to_string(player, a) for a in legal), tuple(legal))
                    known = sets[key] = InformationSet(*key, names), numbers
                    states[key] = state
                if known[1] != legal:
                    raise InputError(
                        f"the game lacks perfect recall, or hides which actions are legal: they differ within the "
                        f"information set {quoted(key[1])}. Use a version of the game whose information states "
                        "tell more."
                    )
                yield known[0]
            waiting.append(map(state.child, legal))
            break
        else:
            waiting.pop()
