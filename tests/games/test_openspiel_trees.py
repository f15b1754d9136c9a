import pickle
from fractions import Fraction as F

import pytest

from nashcheck import InputError, check, from_openspiel, load, to_openspiel
from nashcheck.games.formats.efg import parse_efg

pyspiel = pytest.importorskip("pyspiel")


def uniform_nash_conv(game):
    return pytest.approx(pyspiel.nash_conv(game, pyspiel.UniformRandomPolicy(game)))


@pytest.mark.parametrize(
    "name",
    [
        "kuhn_poker(players=3)",
        "tiny_hanabi",
        "liars_dice(dice_sides=3)",
        "first_sealed_auction(max_value=4)",
        "goofspiel(imp_info=True,num_cards=3)",
        "turn_based_simultaneous_game(game=matrix_brps())",
    ],
)
def test_gaps_agree_with_openspiel(name):
    assert float(check(f"openspiel:{name}", "uniform").nash_conv) == uniform_nash_conv(
        pyspiel.load_game_as_turn_based(name)
    )


@pytest.mark.parametrize("name", ["kuhn", "leduc"])
def test_the_catalogue_and_exported_files_have_openspiels_poker(name):
    from open_spiel.python.algorithms.gambit import export_gambit

    theirs = pyspiel.load_game(f"{name}_poker")
    games = load(f"{name}-poker"), from_openspiel(theirs), parse_efg(export_gambit(theirs))
    numbers = [[node[-1] for node in game.nodes if len(node) < 3] for game in games]
    assert numbers[0] == numbers[1] == numbers[2]
    assert games[0].sequence_form.sequences == games[1].sequence_form.sequences == games[2].sequence_form.sequences
    assert float(check(games[0], "uniform").nash_conv) == uniform_nash_conv(theirs)


def test_each_set_has_a_state_with_its_name_and_actions():
    game = load("openspiel:liars_dice(dice_sides=2)")
    for player, name, actions in game.information_sets:
        state = game.keys[name]
        assert (state.current_player(), state.information_state_string()) == (player, name)
        assert tuple(map(state.action_to_string, state.legal_actions())) == actions
    assert all(state is game.keys[name] for name, state in game.choices().items())


def test_a_game_without_information_states_is_named_by_histories():
    result = check("openspiel:catch(rows=3,columns=3)", "uniform")
    assert (result.payoffs, result.gaps) == ((F(-1, 3),), (F(4, 3),))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("chess", "past the limit"),
        ("liars_dice_ir(dice_sides=3)", "perfect recall: at the information set 'P"),
        ("negotiation", "does not list the probabilities"),
        ("mfg_garnet", "mean-field"),
    ],
)
def test_refusals(name, words):
    with pytest.raises(InputError, match=words):
        load(f"openspiel:{name}")


def test_a_tree_goes_to_openspiel_and_back_and_to_another_process():
    theirs, ours = to_openspiel("beer-quiche"), check("beer-quiche", "uniform")
    assert float(ours.nash_conv) == uniform_nash_conv(theirs)
    sent = pickle.loads(pickle.dumps(from_openspiel(theirs)))  # noqa: S301
    assert check(sent, "uniform").gaps == ours.gaps
