"""What each claim means. A `prove` function finds what the data prove, and `confirm` holds the statement against it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

from nashcheck.verify.certificates.plain.commitment import check_no_better, leadership, response_values
from nashcheck.verify.certificates.plain.complete import check_complete
from nashcheck.verify.certificates.plain.dissipation import check_theorem
from nashcheck.verify.certificates.plain.enclosure import Inverter, enclosing_radius, inverse_norms
from nashcheck.verify.certificates.plain.membership import check_member
from nashcheck.verify.certificates.plain.rational import shared_payoff, standings
from nashcheck.verify.certificates.plain.reading import (
    Counts,
    Matrix,
    PlainGame,
    PlainState,
    Stochastic,
    Table,
    Tree,
    UncheckedError,
    Vector,
    is_distribution,
    read,
    require,
    short,
)
from nashcheck.verify.certificates.plain.reduced import check_tree_complete
from nashcheck.verify.certificates.plain.sequential import refute_beliefs, situations, supporting_beliefs
from nashcheck.verify.certificates.plain.stochastic_bound import InducedProcess, bound, require_totals
from nashcheck.verify.certificates.plain.tree import imperfect_stages, responses, stages
from nashcheck.verify.certificates.plain.trembling import check_dominated, check_improper, check_trembles, is_regular

LARGEST_GAP, _SHARE_OF_DIFFERENCE = Fraction(1, 10**20), Fraction(1, 10**10)
_MISFIT = "the profile does not list the game's states and players"


class Proved(NamedTuple):
    """The payoffs are from the game's start, and within `gap` of the profile's."""

    payoffs: tuple[Fraction, ...]
    kind: str = "exact"
    gap: Fraction = Fraction(0)
    radius: Fraction | None = None
    subgame_perfect: bool | None = None


def allowed_gap(payoffs: Iterable[Fraction]) -> Fraction:
    """For a player with these payoffs: 1e-20, 1e-20 of their range, and 1e-10 of the least difference between two.

    An offset changes none of the three, and one huge payoff cannot raise the last.
    """
    ratios = {payoff.as_integer_ratio() for payoff in payoffs}
    # The first part of the key spares most comparisons of fractions.
    levels = [level for _, level in sorted(((top << 64) // bottom, Fraction(top, bottom)) for top, bottom in ratios)]
    finest = min((high - low for low, high in zip(levels, levels[1:])), default=Fraction(1))
    return min(LARGEST_GAP, LARGEST_GAP * (levels[-1] - levels[0] or 1), _SHARE_OF_DIFFERENCE * finest)


def power_of_ten_above(number: Fraction) -> Fraction:
    if not number:
        return number
    power = Fraction(10) ** math.floor((number.numerator.bit_length() - number.denominator.bit_length() - 1) * 0.30103)
    while power < number:
        power *= 10
    return power


def prove_rational(game: PlainGame, profile: Table) -> Proved:
    """No player of a matrix game gains by deviating."""
    if not isinstance(game, Matrix):
        raise ValueError("the claim needs a matrix game")
    found = standings(game.tables, game.shape, profile)
    for player, standing in zip(game.players, found):
        if standing.gap:
            raise ValueError(f"{player} gains {short(standing.gap)} by deviating")
    return Proved(tuple(standing.payoff for standing in found))


def prove_symmetric(game: PlainGame, strategy: Vector) -> Proved:
    """No player gains by deviating if all play this strategy."""
    if isinstance(game, Counts):
        return Proved((shared_payoff(game, strategy),) * len(game.players))
    return prove_rational(game, [strategy] * len(game.players))


def prove_behaviour(game: PlainGame, profile: Mapping[str, Vector]) -> Proved:
    """No player of a tree gains more than the allowed gap. If nobody gains at all, subgame perfection is decided."""
    if not isinstance(game, Tree):
        raise ValueError("the claim needs a tree")
    nodes, players = game.nodes, len(game.players)
    found = responses(nodes, players, profile)
    for k, response in enumerate(found):
        if response.gap and response.gap > allowed_gap(node[0][k] for node in nodes if len(node) == 1):
            raise ValueError(f"{game.players[k]} gains {short(response.gap)} by deviating")
    payoffs, gap = tuple(each.payoff for each in found), max(each.gap for each in found)
    if gap:
        return Proved(payoffs, "bounded", power_of_ten_above(gap))
    perfect = len(stages(nodes)) <= 1 or next(imperfect_stages(nodes, players, profile), None) is None
    return Proved(payoffs, subgame_perfect=perfect)


def _by_state(game: Stochastic, profile: Any) -> list[Table]:
    require(isinstance(profile, dict) and profile.keys() == {state.name for state in game.states}, _MISFIT)
    require(set(map(len, profile.values())) == {len(game.players)}, _MISFIT)
    return [profile[state.name] for state in game.states]


def prove_totals(game: PlainGame, profile: Any, values: Table) -> Proved:
    """From each state, each player's total reward is the value, and no deviation earns more, even by looping."""
    if not isinstance(game, Stochastic) or game.discount != 1:
        raise ValueError("the claim needs a stochastic game with total reward")
    require(len(values) == len(game.players), "the values need a row for each player")
    for k, own in enumerate(values):
        require_totals(InducedProcess(game.states, _by_state(game, profile), k), own)
    return Proved(tuple(sum((chance * own[s] for s, chance in game.start), Fraction(0)) for own in values))


def prove_policy(
    game: PlainGame, profile: Any, potentials: Table, durations: Table, gains: Table, inverter: Inverter | None
) -> Proved:
    """From no state of a stochastic game does a player gain more than the gap. An `inverter` asks for a radius too."""
    if isinstance(game, Matrix):  # It is played for ever in one state, for its average reward.
        cells, one = list(zip(*game.tables)), Fraction(1)
        state = PlainState("", game.shape, cells, [[(0, one, cell)] for cell in cells])
        require(not isinstance(profile, dict), _MISFIT)
        game, profile = Stochastic(game.players, [state], None, [(0, one)]), {"": profile}
    if not isinstance(game, Stochastic):
        raise ValueError("the claim needs a stochastic or a matrix game")
    players, policy = len(game.players), _by_state(game, profile)
    witnesses = [potentials, durations or [()] * players, gains or [()] * players]
    require(set(map(len, witnesses)) == {players}, "potentials, durations and gains need a row for each player")
    found = [bound(game, InducedProcess(game.states, policy, k), *own) for k, own in enumerate(zip(*witnesses))]
    gap = power_of_ten_above(max(each.gap for each in found))
    require(gap <= LARGEST_GAP, "the profile and the potentials do not prove a gap of at most 1e-20")
    if not gap:
        return Proved(tuple(each.low for each in found))
    payoffs = tuple(round((each.low + each.high) / 2 / gap) * gap for each in found)
    if inverter and (radius := enclosing_radius(game, policy, potentials, found, inverter)):
        return Proved(payoffs, "enclosed", gap, power_of_ten_above(radius))
    for k, each in enumerate(found):
        allowed = allowed_gap(paid[k] for state in game.states for paid in state.rewards)
        require(each.gap <= allowed, f"{game.players[k]} may gain {short(each.gap)}, too much for such payoffs")
    return Proved(payoffs, "bounded", gap)


def confirm(stated: Mapping[str, Any], proved: Proved) -> Proved:
    """A claim may state less than is proved, but never more."""
    kind, gap, radius = stated.get("kind", "exact"), stated.get("gap", 0), stated.get("radius")
    weaker = f"what can be proved is weaker: {proved.kind}, with a gap of {short(proved.gap)}"
    require(kind in (proved.kind, "bounded") and gap >= proved.gap, weaker)
    require(kind != "exact" or not gap, "an exact equilibrium has no gap")
    if kind == "enclosed" or radius is not None:
        require(radius and proved.radius and radius >= proved.radius, "the radius is missing, or is not proved")
    require(stated["payoffs"] == proved.payoffs, "the stated payoffs are not those of the profile")
    if (perfect := stated.get("subgame_perfect")) not in (None, proved.subgame_perfect):
        require(not proved.gap, "subgame perfection is decided only for an exact equilibrium")
        raise ValueError(f"the profile is {'not ' * perfect}subgame perfect, against what is stated")
    return proved


_ROWS, _KINDS = [[Fraction]], ("exact", "enclosed", "bounded")
_STATED = {"payoffs": [Fraction], "kind?": _KINDS, "gap?": Fraction}
_WITNESSES = {"radius?": Fraction, "potentials?": _ROWS, "durations?": _ROWS, "gains?": _ROWS}


def check_equilibrium(game: PlainGame, entry: dict[str, Any], inverter: Inverter) -> Proved:
    """What is proved of an entry of the file. Raises ValueError unless that is all that it states."""
    tag, entry = entry.get("claim"), {key: entry[key] for key in entry if key != "claim"}
    if tag == "rational":
        stated = read(entry, {"profile": _ROWS, **_STATED})
        return confirm(stated, prove_rational(game, stated["profile"]))
    if tag == "behaviour":
        stated = read(entry, {"profile": {str: [Fraction]}, "subgame_perfect?": bool, **_STATED})
        return confirm(stated, prove_behaviour(game, stated["profile"]))
    if tag == "symmetric":
        stated = read(entry, {"strategy": _ROWS, "payoff": [Fraction], "polynomial": [Fraction], "root": int})
        # Each number lists the coefficients of a polynomial in a root. A rational one has just the constant term.
        numbers = [*stated["strategy"], stated["payoff"]]
        if (stated["polynomial"], stated["root"]) != ((0, 1), 0) or max(map(len, numbers)) > 1:
            raise UncheckedError("the strategy is given by a root of a polynomial")
        *strategy, payoff = (sum(number, Fraction(0)) for number in numbers)
        return confirm({"payoffs": (payoff,) * len(game.players)}, prove_symmetric(game, strategy))
    if tag == "end-components":
        stated = read(entry, {"profile": {str: _ROWS}, "values": _ROWS, **_STATED})
        return confirm(stated, prove_totals(game, stated["profile"], stated["values"]))
    if tag == "potentials":
        form = {str: _ROWS} if isinstance(entry.get("profile"), dict) else _ROWS
        stated = read(entry, {"profile": form, **_STATED, "kind": _KINDS, "gap": Fraction, **_WITNESSES})
        h, w, g = (stated.get(key, ()) for key in ("potentials", "durations", "gains"))
        prove = partial(prove_policy, game, stated["profile"], h, w, g)
        try:
            has_radius = stated["kind"] == "enclosed" or "radius" in stated
            return confirm(stated, prove(inverter if has_radius else None))
        except UncheckedError as error:
            proved = confirm({**stated, "kind": "bounded", "radius": None}, prove(None))
            raise UncheckedError(f"the payoffs and a gap of at most {short(proved.gap)} hold, but {error}") from None
    require(isinstance(tag, str), "it has no tag under the key 'claim'")
    raise UncheckedError(f"this program has no check for the claim {tag!r}")


def check_refinement(game: PlainGame, entry: dict[str, Any]) -> str:
    """What is proved, in words, of an exact equilibrium. The claim has its own profile, and one witness at most."""
    common, witness = {"claim": str, "holds": bool}, dict[str, Any]()
    if entry["claim"] == "sequential":
        witness = {"trembles": {str: _ROWS}} if entry.get("holds") else {"deviations": {str: [Fraction]}}
        stated = read(entry, {**common, "profile": {str: [Fraction]}, **witness})
        if not isinstance(game, Tree):
            raise ValueError("the claim needs a tree")
        exact = not any(each.gap for each in responses(game.nodes, len(game.players), stated["profile"]))
        require(exact, "the profile is not an exact equilibrium")
        found = situations(game.nodes, len(game.players), stated["profile"])
        if stated["holds"]:
            supporting_beliefs(found, stated["trembles"])
        else:
            refute_beliefs(found, stated["deviations"])
        return f"this equilibrium is {'not ' * (not stated['holds'])}sequential"
    if entry.get("holds"):
        witness = {"trembles?": [_ROWS]}
    else:
        witness = {"cases": [[int]]} if "cases" in entry else {"player": int, "dominating": [Fraction]}
    stated = read(entry, {**common, "profile": _ROWS, "refinement": ("perfect", "proper"), **witness})
    profile, proper = stated["profile"], stated["refinement"] == "proper"
    if not isinstance(game, Matrix):
        raise ValueError("the claim needs a matrix game")
    prove_rational(game, profile)
    if "trembles" in stated:
        check_trembles(game, profile, stated["trembles"], proper)
    elif stated["holds"]:
        require(all(map(all, profile)) or is_regular(game, profile), "it is neither completely mixed nor regular")
    elif "cases" in stated:
        require(proper, "cases refute only properness")
        check_improper(game, profile, stated["cases"])
    else:
        check_dominated(game, profile, stated["player"], stated["dominating"])
    return f"this equilibrium is {'not ' * (not stated['holds'])}{stated['refinement']}"


def check_approximate(game: PlainGame, entry: dict[str, Any]) -> str:
    """The players of a tree gain at most `nash_conv` between them, each by deviating alone."""
    stated = read(entry, {"claim": str, "profile": {str: [Fraction]}, "payoffs": [Fraction], "nash_conv": Fraction})
    if not isinstance(game, Tree):
        raise ValueError("the claim needs a tree")
    found = responses(game.nodes, len(game.players), stated["profile"])
    nash_conv = sum((each.gap for each in found), Fraction(0))
    require(nash_conv <= stated["nash_conv"], f"NashConv is {short(nash_conv)}, which is more than is stated")
    require(
        stated["payoffs"] == tuple(each.payoff for each in found), "the stated payoffs are not those of the profile"
    )
    return f"an approximate equilibrium only, whose NashConv is about {short(nash_conv)}"


def check_commitment(game: PlainGame, entry: dict[str, Any]) -> str:
    """The follower responds best, and no commitment pays the leader more; see the part `commitment`."""
    form, step = {str: [Fraction]} if isinstance(game, Tree) else _ROWS, {"split?": int, "weights?": _ROWS}
    stated = read(entry, {"claim": str, "leader": int, "profile": form, "payoffs": [Fraction], "cases": [step]})
    leader, tables = stated["leader"], leadership(game, stated["leader"])
    profile = stated["profile"] if isinstance(game, Tree) else dict(enumerate(stated["profile"]))
    sizes = {tables.place: len(tables.leading[0][0]), **dict(zip(tables.types, map(len, tables.leading)))}
    fits = sizes == {place: len(own) for place, own in profile.items()} and all(map(is_distribution, profile.values()))
    require(fits, "the profile does not give the leader and each type a distribution over their actions")
    payoffs = [Fraction(0)] * 2
    for place, leading, following in zip(tables.types, tables.leading, tables.following):
        paid, values = (response_values(table, profile[tables.place]) for table in (leading, following))
        for_leader, for_follower = response_values([paid, values], profile[place])
        require(for_follower == max(values), "the follower does not respond best")
        payoffs[leader] += for_leader / tables.unit
        payoffs[1 - leader] += for_follower / tables.unit
    require(stated["payoffs"] == tuple(payoffs), "the stated payoffs are not those of the profile")
    check_no_better(tables, payoffs[leader], stated["cases"])
    return (
        f"a strong Stackelberg equilibrium, which need not be a Nash equilibrium: {game.players[leader]!r} commits "
        f"first and gets {short(payoffs[leader])}, and no commitment pays more"
    )


# The claims about a game that do not list a Nash equilibrium.
_FURTHER = {"sequential": check_refinement, "trembling-hand": check_refinement}
_FURTHER.update(approximate=check_approximate, commitment=check_commitment)


def check_claims(
    game: PlainGame | None, entries: Mapping[str, dict[str, Any]], inverter: Inverter = inverse_norms
) -> Iterator[tuple[str, Proved | str | ValueError]]:
    """For each place in the file: the equilibrium that is proved, or else what is proved in words, or why it is not."""
    listed: list[Any] = []
    for place, entry in entries.items():
        try:
            if entry.get("claim") in ("class", "member") and place.startswith("claims"):
                yield place, check_theorem(entry) if entry["claim"] == "class" else check_member(game, entry)
                continue
            if game is None:
                raise ValueError("the claim needs a game")
            if entry.get("claim") == "complete" and place.startswith("claims"):
                yield place, _check_list(game, entry, listed, len(entries) - 1)
                continue
            if str(entry.get("claim")) in _FURTHER and place.startswith("claims"):
                yield place, _FURTHER[entry["claim"]](game, entry)
                continue
            proved = check_equilibrium(game, entry, inverter)
            if entry["claim"] in ("rational", "behaviour") and not proved.gap and place.startswith("equilibria"):
                listed.append(read(entry["profile"], {str: [Fraction]} if isinstance(game, Tree) else _ROWS))
            yield place, proved
        except ValueError as error:
            yield place, error


def _check_list(game: PlainGame, entry: dict[str, Any], listed: Sequence[Any], others: int) -> str:
    of_tree = {"entries": int, "mixed": [_ROWS]} if isinstance(game, Tree) else {}
    stated = read(entry, {"claim": str, "proof": [str], "condensed?": bool, **of_tree})
    proof, condensed = stated["proof"], stated.get("condensed", False)
    # Otherwise a reader who counts the entries of a complete list would count too many equilibria.
    require(len(listed) == others, "every other entry must be a proved rational equilibrium, and listed once")
    if isinstance(game, Tree):
        require(stated["entries"] == others > 0, f"the claim is about {stated['entries']} entries, not {others}")
        check_tree_complete(game, listed, stated["mixed"], proof, condensed)
    elif isinstance(game, Matrix):
        require(len(set(listed)) == others, "each equilibrium must be listed once")
        check_complete(game.tables, game.shape, listed, proof, condensed)
    else:
        raise ValueError("the claim needs a matrix game or a tree")
    return completeness_in_words(others, condensed, isinstance(game, Tree))


def completeness_in_words(listed: int, condensed: bool, in_tree: bool) -> str:
    if listed == 1:
        return "the equilibrium is unique" + ", up to information sets that a player's own moves rule out" * in_tree
    if in_tree:
        return "every extreme equilibrium is listed, so any other has mixtures of the listed realisation plans"
    if condensed:
        return "the equilibria are exactly the pairs of mixtures of each player's listed strategies"
    return "every extreme equilibrium is listed, so any other is a mixture of listed strategies"
