import json
from fractions import Fraction as F
from itertools import product

import networkx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nashcheck import InputError, Stage, StochasticGame, chain_structure, dift_game, load, random_unichain, save
from support import CASES, PUBLIC, needs_public_data


def walk(*targets):
    """A process whose actions in each state lead, with equal chances, to the listed states."""
    moves = [[[(to in move) / len(move) for to in range(len(targets))] for move in row] for row in targets]
    return StochasticGame.from_arrays([[[0] * len(row)] for row in targets], moves)


def test_arrays_are_read_exactly_and_rounding_is_normalised():
    rewards = [np.arange(4).reshape(2, 2, 1) / 10, [[[1]], [[2]]]]
    game = StochasticGame.from_arrays(rewards, [np.float32([[[0.1234567, 0.8765432]], [[1, 0]]]), [[[1 / 3, 2 / 3]]]])
    assert game.states[0].expected_rewards == ((0, F(1, 5)), (F(1, 10), F(3, 10)))
    assert [sum(o.probability for o in row) for row in game.states[0].outcomes] == [1, 1]
    assert len(game.states[0].outcomes[1]) == 1
    with pytest.raises(InputError, match=r"transitions\[1\].*'s1'.*sum to 0.9"):
        StochasticGame.from_arrays(rewards, [[[[0, 1]], [[1, 0]]], [[[0.5, 0.4]]]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda state: state["outcomes"].pop(), r"joint action \['a1', 'b1'\] has no outcome"),
        (lambda state: state["outcomes"][0].update(next="s11"), "unknown state 's11'. Did you mean 's1'"),
        (lambda state: state["outcomes"][0].update(probability="0.9"), r"'s0', play \['a0', 'b0'\].*sum to 0.9"),
        (lambda state: state["outcomes"][0].update(play=["a0", "c"]), "unknown action 'c'"),
        (lambda state: state["outcomes"][0].update(rewards=[1]), "one entry for each"),
        (lambda state: state["outcomes"][0].update(reward=1), "Did you mean 'rewards'"),
        (lambda state: state["actions"][0].append("a0"), "used twice"),
    ],
)
def test_bad_files_are_refused_by_name(change, message, tmp_path):
    data = json.loads((CASES / "stochastic" / "period-two.json").read_text())
    change(data["states"]["s0"])
    (tmp_path / "g.json").write_text(json.dumps(data))
    with pytest.raises(InputError, match=message):
        load(tmp_path / "g.json")


def test_a_discount_is_saved(tmp_path):
    game = random_unichain(3, (2, 1, 2), discount=0.95)
    save(game, tmp_path / "g.json")
    assert load(tmp_path / "g.json") == game != game.with_discount(None)


def test_unichain_witnesses():
    assert chain_structure(load("grid")).recurrent_state == "a1 b1"
    assert set(chain_structure(load("big-match")).closed_sets) == {("lost",), ("won",)}
    # Every state can be avoided, yet any two closed sets meet.
    structure = chain_structure(walk([[1], [2]], [[0], [2]], [[0], [1]]))
    assert (structure.verdict, structure.recurrent_state) == ("unichain", None)


@given(st.data(), st.integers(1, 5))
def test_the_unichain_verdict_agrees_with_trying_every_pure_policy(data, count):
    move = st.lists(st.integers(0, count - 1), min_size=1, max_size=2, unique=True)
    targets = [data.draw(st.lists(move, min_size=1, max_size=2)) for _ in range(count)]
    graphs = (networkx.DiGraph(dict(enumerate(policy))) for policy in product(*targets))
    unichain = all(networkx.number_attracting_components(graph) == 1 for graph in graphs)
    structure = chain_structure(walk(*targets))
    assert structure.verdict == ("unichain" if unichain else "multichain")
    for names in structure.closed_sets or ():
        closed = {int(name[1:]) for name in names}
        assert all(any(set(move) <= closed for move in targets[state]) for state in closed)


FLOW = {"stages": {"a": 1, "b": 1, "c": 1, "t": 1, "dead": 1}, "entries": ["a"], "targets": ["t"]}
EDGES = [("a", "b"), ("b", "c"), ("c", "t"), ("a", "dead")]


def test_a_flow_graph_from_edges_networkx_or_json(tmp_path):
    game = dift_game(EDGES, **FLOW)
    assert [state.name for state in game.states] == ["a", "b", "c", "t", "start"]
    assert game.notes[0].endswith(": dead.")
    assert game.states[2].outcomes[0] == ((4, F(4, 5), (37, -20)), (3, F(1, 5), (-33, 20)))
    graph = networkx.DiGraph()
    graph.add_nodes_from((node, {"stage": 1, "entry": node == "a", "target": node == "t"}) for node in FLOW["stages"])
    graph.add_edges_from(EDGES)
    (tmp_path / "flow.json").write_text(json.dumps({"edges": EDGES, **FLOW}))
    assert dift_game(graph) == game == load(tmp_path / "flow.json")
    own = dift_game(EDGES, **FLOW, parameters=[Stage(0, -1, (5, -5), (0, 9), (1, 1))])
    assert own.states[2].outcomes[0] == ((4, 1, (4, -5)),)


def test_a_cycle_that_breaks_the_unichain_assumption_is_named():
    with pytest.raises(InputError, match="cycle b -> c -> b"):
        dift_game([*EDGES, ("c", "b")], **FLOW)
    assert dift_game([*EDGES, ("c", "b")], **FLOW, discount=0.9).discount == F(9, 10)


@needs_public_data
def test_the_authors_file_builds_the_published_game(tmp_path):
    save(load(PUBLIC / "ransomware" / "Ransomeware_Data.mat"), tmp_path / "g.json")
    assert json.loads((tmp_path / "g.json").read_text()) == json.loads(
        (PUBLIC / "ransomware" / "game.json").read_text()
    )


def test_a_damaged_mat_file_is_refused(tmp_path):
    (tmp_path / "g.mat").write_text("not MATLAB")
    with pytest.raises(InputError, match="not a flow graph"):
        load(tmp_path / "g.mat")
