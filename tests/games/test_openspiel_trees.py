import pickle
from fractions import Fraction as F

import pytest

from nashcheck import Chance, Decision, InputError, TreeGame, check, from_openspiel, load, to_openspiel
from nashcheck.core import limits
from nashcheck.games.formats.gambit.efg import parse_efg
from nashcheck.games.formats.openspiel.sizes import has_too_many_histories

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
        ("python_liars_poker", "past the limit"),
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


@pytest.mark.parametrize("name", ["pig(winscore=4,diceoutcomes=3)", "nim", "cliff_walking"])
def test_a_tree_whose_random_paths_are_short_is_still_seen_to_be_too_large(name):
    assert has_too_many_histories(pyspiel.load_game(name), limits.NODES)


@pytest.mark.parametrize("name", ["pig(winscore=2,diceoutcomes=2,horizon=7)", "nim(pile_sizes=1;2;4)", "kuhn_poker"])
def test_a_tree_just_within_the_limit_is_not_refused(name, monkeypatch):
    game = load(f"openspiel:{name}")
    monkeypatch.setattr(limits, "NODES", len(game.nodes))
    assert load(f"openspiel:{name}") == game


def test_a_game_that_is_written_in_python_loads():
    assert check("openspiel:python_kuhn_poker", "uniform").nash_conv == F(11, 12)


@pytest.mark.parametrize("number", [0.123456789012, F(-1, 3**30), 10**25 + 1, F(10**40 + 1, 7), 1e-300])
def test_any_number_goes_to_openspiel_as_the_nearest_float(number):
    choice = Decision(0, {"1/3": [number, 1], "12345678901234567890": [0, 0]})
    tree = TreeGame(Chance({"rare": ("0.000123456789012", choice), "usual": ("0.999876543210988", [0, 0])}))
    root = to_openspiel(tree).new_initial_state()
    assert [chance for _, chance in root.chance_outcomes()] == [0.000123456789012, 0.999876543210988]
    state = root.child(0)
    assert list(map(state.action_to_string, state.legal_actions())) == list(choice.branches)
    assert state.child(state.legal_actions()[0]).returns() == [float(number), 1]
