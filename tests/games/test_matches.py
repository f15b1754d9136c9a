"""Logs of single matches, and the games that are estimated from them."""

import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import nashcheck as nc
from nashcheck import InputError
from support import ROOT

LOG = [("a", "b", 1), ("a", "b", 0.5), ("b", "a", 1), ("b", "a", 0), ("a", "c", 0), ("b", "c", 1), ("b", "c", 1)]
RATES = [[Fraction(eighths, 8) for eighths in row] for row in ([4, 5, 0], [3, 4, 8], [8, 0, 4])]


def written(tmp_path, rows, header="agent,opponent,win"):
    (path := tmp_path / "log.csv").write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return path


@pytest.mark.parametrize(
    "spelling", [{}, {1: "True", 0: "False"}, {1: "TRUE", 0: "FALSE", 0.5: "draw"}, {1: "win", 0: "loss", 0.5: "tie"}]
)
def test_wins_are_pooled_over_both_orders(tmp_path, spelling):
    game = nc.load(written(tmp_path, [(a, b, spelling.get(win, win)) for a, b, win in LOG]))
    assert game.payoffs[0].tolist() == RATES
    assert game.is_symmetric
    assert game.matches.counts.tolist() == [[0, 4, 1], [0, 0, 2], [0, 0, 0]]
    assert game.matches.spreads[0, 0, 1] == pytest.approx(np.std([1, 0.5, 0, 1], ddof=1))


def test_truth_values_are_wins_only_under_that_heading():
    frame = pd.DataFrame([(a, b, a > b) for a in (True, False) for b in (True, False)], columns=["p1", "p2", "won"])
    game = nc.load(frame)
    assert (game.actions[0], game.payoffs[0].tolist()) == (("True", "False"), [[0, 1], [0, 0]])


def test_a_match_that_is_listed_from_both_sides_counts_once(tmp_path):
    game = nc.load(written(tmp_path, LOG + [(b, a, 1 - win) for a, b, win in LOG]))
    assert (game.payoffs[0].tolist(), game.matches.counts.sum()) == (RATES, len(LOG))


def test_a_pair_that_never_met_is_named(tmp_path):
    with pytest.raises(InputError, match="1 pair never met: 'a' and 'c'"):
        nc.load(written(tmp_path, [row for row in LOG if row[:2] != ("a", "c")]))


def test_one_row_for_each_cell_is_no_estimate(tmp_path):
    game = nc.load(written(tmp_path, [(a, b, 2, 3) for a in "xy" for b in "uv"], "p1,p2,u1,u2"))
    assert (game.matches, game.estimate) == (None, "")
    assert "estimated" not in nc.to_json(nc.solve(game))


def test_the_results_are_saved_and_must_fit_the_payoffs(tmp_path):
    game, path = nc.load(written(tmp_path, LOG)), tmp_path / "game.json"
    nc.save(game, path)
    assert (nc.load(path), nc.load(path).matches.results) == (game, game.matches.results)
    data = json.loads(path.read_text())
    first, *others = data["matches"]
    assert data["format"] == 3
    for matches, message in (
        (others, r"no results for \[[01], [01]\]"),
        ([], "give some results"),
        ([first | {"counts": [1, 1, 1]}, *others], "do not average"),
        ([first | {"counts": [1]}, *others], "a count for each"),
        ([first | {"cell": [0, -2]}, *others], "do not average"),
    ):
        path.write_text(json.dumps(data | {"matches": matches}))
        with pytest.raises(InputError, match=message):
            nc.load(path)


def rechecked(game, folder):
    nc.solve(game, certificate=folder / "proof.json")
    return nc.recheck(folder / "proof.json")


def through_gambit(game, folder):
    nc.save(game, folder / "game.nfg")
    return nc.solve(folder / "game.nfg")


@pytest.mark.parametrize(
    "command",
    [
        lambda game, _: nc.solve(game, symmetric=True),
        lambda game, _: nc.check(game, "uniform"),
        lambda game, _: nc.check(game, "uniform", horizon=2),
        lambda game, _: nc.exploitability(game, "uniform"),
        rechecked,
        through_gambit,
        pytest.param(lambda game, _: nc.stability(game, "replicator", one_population=True), marks=pytest.mark.slow),
        pytest.param(lambda game, _: nc.verify(game, "p-rl", seeds=1, steps=200), marks=pytest.mark.slow),
        pytest.param(lambda game, _: nc.compare(game, ["p-rl"], seeds=1, steps=200), marks=pytest.mark.slow),
    ],
)
def test_every_headline_says_that_the_game_is_an_estimate(tmp_path, command):
    result = command(nc.load(written(tmp_path, LOG)), tmp_path)
    assert nc.to_json(result)["reason"].startswith("The game is an estimate, from 7 results")
    assert result.reason.count("The game is an estimate") == 1
    assert "The game is an estimate" in nc.to_markdown(result).splitlines()[2]


def test_the_stored_estimate_opens_whole():
    game = nc.load(ROOT / "tests" / "stored" / "format-3" / "estimated-game.json")
    assert game.payoffs[0, 0].tolist() == [Fraction(1, 2), Fraction(1, 4), 1]
    assert game.matches.results[0, 1] == {(Fraction(1, 2),): 1, (0,): 1}
    assert "from 6 results" in game.estimate


@pytest.mark.parametrize("by_seat", [False, True])
@pytest.mark.parametrize("seats", [["agent", "opponent"], ["opponent", "agent"], ["model_a", "model_b"]])
def test_a_column_of_winners_is_read_as_wins(tmp_path, seats, by_seat):
    rows = [(a, b, 7, {1: seats[0] if by_seat else a, 0: seats[1] if by_seat else b}.get(w, "Draw")) for a, b, w in LOG]
    pd.DataFrame(rows, columns=[*seats, "moves", "winner"]).to_csv(tmp_path / "log.csv")
    game = nc.load(tmp_path / "log.csv")
    order = [game.actions[0].index(name) for name in "abc"]
    assert game.payoffs[0][np.ix_(order, order)].tolist() == RATES
    assert "Columns that were not used: column 1, moves." in game.notes


def test_winners_may_stand_beside_losers(tmp_path):
    for self_play in ([], ["aa", "bb"]):
        game = nc.load(written(tmp_path, ["ab", "ba", "ba", "ba", *self_play], "winner,loser"))
        assert game.payoffs[0, 0, 1] == Fraction(1, 4)
    assert nc.load(written(tmp_path, [("winner", 1, 2), ("loser", 3, 4)], ",winner,loser")).payoffs[0, 1, 0] == 3


@pytest.mark.parametrize(
    ("header", "rows", "cause"),
    [
        ("p,q,winner", ["aba", "bac"], "the winner in cell C3 .* is 'c'"),
        ("p,q,winner", ["aba", ("b", "a", "")], "is empty"),
        ("p,q,winner", ["ab1", "ba2"], "is '1'"),
        ("p,q,winner,score", ["aba3", "baa1"], "payoffs=3 for wins"),
        ("winner,loser,is_draw", ["ab0", "ba1"], "marks draws"),
    ],
)
def test_a_doubtful_winner_is_refused(tmp_path, header, rows, cause):
    with pytest.raises(InputError, match=cause):
        nc.load(written(tmp_path, rows, header))


@pytest.mark.slow
def test_a_sweep_says_which_games_are_estimates(tmp_path):
    (plan := tmp_path / "plan.toml").write_text(
        'games = ["log.csv", "rps"]\nlearners = ["p-rl"]\nseeds = 1\nsteps = 200'
    )
    written(tmp_path, LOG)
    assert nc.sweep(plan, workers=1).reason.startswith("The game is an estimate in the cells of log.csv, and")


@pytest.mark.parametrize("heading", ["result", "Outcome"])
@pytest.mark.parametrize("words", [("win", "draw", "loss"), ("W", "D", "L"), ("1-0", "1/2-1/2", "0-1")])
def test_results_in_words_are_wins(tmp_path, heading, words):
    rows = [(a, b, words[int(2 - 2 * share)]) for a, b, share in LOG]
    assert nc.load(written(tmp_path, rows, f"white,black,{heading}")).payoffs[0].tolist() == RATES


@pytest.mark.parametrize("blank", ["", "-", "NaN"])
@pytest.mark.parametrize(("scale", "shift", "unit"), [(1, 0, ""), (100, 0, ""), (100, 0, "%"), (2, -1, "")])
def test_an_empty_diagonal_is_a_draw(tmp_path, blank, scale, shift, unit):
    table = np.array(RATES) * scale + shift
    cells = np.where(np.eye(3), blank, [[f"{float(rate)}{unit}" for rate in row] for row in table])
    game = nc.load(written(tmp_path, np.c_[list("abc"), cells], ",a,b,c"))
    assert game.payoffs[0].tolist() == (RATES if unit else table.tolist())
    assert any("diagonal is empty" in note for note in game.notes)


def test_an_empty_diagonal_is_refused_where_a_draw_is_not_known(tmp_path):
    with pytest.raises(InputError, match="do not add up"):
        nc.load(written(tmp_path, [("a", "", 7), ("b", 2, "")], ",a,b"))


def test_chess_notation_is_refused_where_black_stands_first(tmp_path):
    with pytest.raises(InputError, match="win for either"):
        nc.load(written(tmp_path, [("a", "b", "1-0"), ("b", "a", "0-1")], "black,white,result"))


def test_an_outcome_may_be_a_move_of_nature(tmp_path):
    rows = [("bet", "win", 3), ("bet", "lose", -2), ("pass", "win", 0), ("pass", "lose", 1)]
    game = nc.load(written(tmp_path, rows, "act,outcome,money"), layout="long")
    assert (game.actions[1], game.payoffs[0].tolist()) == (("win", "lose"), [[3, -2], [0, 1]])


@pytest.mark.parametrize(
    ("header", "rows", "rate"),
    [
        ("winner,loser", ["ab", "ba"] * 3, Fraction(1, 2)),
        ("home,away,win", ["ab1", "ba1"] * 3, Fraction(1, 2)),
        ("home,away,win", ["ab0", "ab0", "ab1", "ba0", "ba0", "ba1"], Fraction(1, 2)),
        ("home,away,win", ["ab1", "ba1", ("a", "b", 0.5), ("b", "a", 0.5), "ab1", "ba1"], Fraction(1, 2)),
    ],
)
def test_wins_of_the_same_seat_are_not_one_match_seen_from_both_sides(tmp_path, header, rows, rate):
    game = nc.load(written(tmp_path, rows, header))
    assert (game.payoffs[0, 0, 1], game.matches.counts[0, 1]) == (rate, 6)


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("winner,loser,count", ["ab9", "ba1"]),
        ("p,q,win,n", ["ab19", "ab01"]),
        ("p,q,result,Freq", [("a", "b", "win", 9), ("a", "b", "loss", 1)]),
    ],
)
def test_a_table_of_frequencies_is_not_read_as_single_matches(tmp_path, header, rows):
    with pytest.raises(InputError, match="how often each result occurred"):
        nc.load(written(tmp_path, rows, header))


def test_a_column_that_numbers_the_matches_is_no_frequency(tmp_path):
    assert nc.load(written(tmp_path, ["ab11", "ab02", "ba03"], "p,q,win,n")).payoffs[0, 0, 1] == Fraction(2, 3)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("winner,loser", lambda a, b, won: (a, b) if won else (b, a)),
        ("date,winner,loser", lambda a, b, won: ("2024-03-01", *((a, b) if won else (b, a)))),
        ("white,black,result", lambda a, b, won: (a, b, "1-0" if won else "0-1")),
        ("opponent,agent,outcome", lambda a, b, won: (b, a, "win" if won else "loss")),
    ],
)
def test_agents_may_be_numbers(tmp_path, header, row):
    matches = [(10, 20, 1), (20, 30, 1), (30, 10, 0), (20, 10, 1), (30, 20, 0), (10, 30, 1)]
    game = nc.load(written(tmp_path, [row(*match) for match in matches], header))
    first, second, third = map(game.actions[0].index, ("10", "20", "30"))
    assert [game.payoffs[0, first, other] for other in (second, third)] == [Fraction(1, 2), 1]


def test_a_layout_reads_winner_and_loser_as_actions(tmp_path):
    assert nc.load(written(tmp_path, ["12", "34"], "winner,loser"), layout="matrix").payoffs[0, 1, 0] == 3


def test_an_agent_is_not_taken_for_a_parameter(tmp_path):
    with pytest.raises(InputError, match="round-robin") as refusal:
        nc.load(written(tmp_path, [("ppo", "a2c", 1, 0), ("a2c", "dqn", 0, 1), ("ppo", "dqn", 1, 0)], "p1,p2,r1,r2"))
    assert "parameter" not in str(refusal.value)


@pytest.mark.parametrize(
    ("header", "rate"),
    [
        ("agent,opponent,win_vs_opponent", 1),
        ("agent,baseline,win_rate_against_baseline", 1),
        ("proposer,responder,result", 1),
        ("agent,opponent,opponent_won", 0),
        ("agent,opponent,win_vs_agent", 0),
    ],
)
def test_a_single_score_goes_to_the_side_that_its_heading_means(tmp_path, header, rate):
    game = nc.load(written(tmp_path, ["ab1", "ba0"], header), layout="round-robin")
    assert game.payoffs[0, game.actions[0].index("a"), game.actions[1].index("b")] == rate


@pytest.mark.parametrize(("title", "remarks"), [("", []), ("League\n", []), ("League\n\n", [["exported today"]])])
@pytest.mark.parametrize("header", ["winner,loser", "winner_id,loser_id", "Winner Name,Loser Name"])
@pytest.mark.parametrize(("a", "b"), ["ab", ("10", "20"), ("0.1", "0.01"), ("random", "100")])
def test_winners_are_found_however_the_log_is_dressed(tmp_path, title, remarks, header, a, b):
    game = nc.load(written(tmp_path, [(a, b), (a, b), (b, a), *remarks], title + header))
    assert (game.actions[0], game.payoffs[0, 0, 1]) == ((a, b), Fraction(2, 3))


def test_a_remark_may_follow_results_in_words(tmp_path):
    rows = [("a", "b", "1-0"), ("b", "a", "1/2-1/2"), ["exported today"]]
    assert nc.load(written(tmp_path, rows, "white,black,result")).payoffs[0, 0, 1] == Fraction(3, 4)


@pytest.mark.parametrize(
    ("header", "rows", "cause"),
    [("p,q,winner", ["ab0", "ba1"], "is '0'"), ("p,q,win,n", ["ab19", "ab01"], "how often")],
)
def test_a_title_hides_no_doubt(tmp_path, header, rows, cause):
    with pytest.raises(InputError, match=cause):
        nc.load(written(tmp_path, rows, f"League\n{header}"))


@pytest.mark.parametrize("layout", [None, "round-robin"])
@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("winner,loser", ["ab", "ba", "ba", "ba"]),
        ("winner,loser", ["aa", "ab", "ba", "ba", "ba"]),
        ("agent,opponent,win", ["ab1", "ab0", "ab0", "ab0"]),
        ("agent,opponent,win", ["aa1", "ab1", "ab0", "ab0", "ab0"]),
    ],
)
def test_two_agents_are_ranked_by_all_their_matches(tmp_path, header, rows, layout):
    game = nc.load(written(tmp_path, rows, header), layout=layout)
    assert (game.payoffs[0, 0, 1], nc.rank(game).nash) == (Fraction(1, 4), (0, 1))


def test_the_scores_of_winners_and_losers_are_pooled(tmp_path):
    path = written(tmp_path, ["ab31", "ab31", "ab31", "ba40"], "winner,loser,winner_score,loser_score")
    game = nc.load(path, layout="actions=1+2,payoffs=3+4,round-robin")
    assert game.payoffs[:, 0, 1].tolist() == game.payoffs[::-1, 1, 0].tolist() == [Fraction(9, 4), Fraction(7, 4)]


@pytest.mark.parametrize(
    ("header", "rows", "cause"),
    [
        ("winner,loser,result", [("a", "b", "Draw"), ("b", "a", "mate")], "marks draws"),
        ("p,q,win,n_games", ["ab19", "ab01"], "how often"),
    ],
)
def test_a_column_that_changes_the_wins_is_not_left_out(tmp_path, header, rows, cause):
    with pytest.raises(InputError, match=cause):
        nc.load(written(tmp_path, rows, header))


RECORDS = [("a", "b", 2, 1, 1), ("a", "c", 0, 0, 1), ("b", "c", 2, 0, 0)]
SINGLES = [(a, b, win == 1, win == 0.5, win == 0) for a, b, win in LOG]


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("agent,opponent,wins,draws,losses", RECORDS),
        ("Opponent,Agent,W,D,L", [(b, a, *rest) for a, b, *rest in RECORDS]),
        ("League\np1,p2,won,tied,n_games,elo", [(a, b, w, f"{d}.0", w + d + lost, 9) for a, b, w, d, lost in RECORDS]),
        ("agent,opponent,win,draw,loss", SINGLES),
        ("agent,opponent,win,draw,n", [(a, b, int(w), int(d), 7 * i) for i, (a, b, w, d, _) in enumerate(SINGLES)]),
    ],
)
def test_wins_draws_and_losses_are_so_many_matches(tmp_path, header, rows):
    game = nc.load(written(tmp_path, rows, header))
    assert game.payoffs[0].tolist() == RATES
    assert game.matches.counts.tolist() == [[0, 4, 1], [0, 0, 2], [0, 0, 0]]


def test_records_that_are_listed_from_both_sides_count_once(tmp_path):
    both = RECORDS + [(b, a, lost, d, w) for a, b, w, d, lost in RECORDS]
    game = nc.load(written(tmp_path, both, "agent,opponent,wins,draws,losses"))
    assert (game.payoffs[0].tolist(), game.matches.counts.sum()) == (RATES, 7)


@pytest.mark.parametrize(
    ("header", "last", "cause"),
    [
        ("wins,draws", "2,0", "no losses"),
        ("wins,games", "3,2", "row 3 do not add up to its 'games'"),
        ("win,draw", "1,1", "row 3 do not add up to one match"),
        ("win,loss", "0,0", "row 3 do not add up to one match"),
        ("wins,losses", "3,NA", "cell D3 .* no number of matches"),
        ("wins,losses", "2000000,1", "1,000,000 matches"),
    ],
)
def test_records_that_do_not_tell_the_matches_are_refused(tmp_path, header, last, cause):
    with pytest.raises(InputError, match=cause):
        nc.load(written(tmp_path, [("a", "b", "0,1"), ("b", "a", last)], f"agent,opponent,{header}"))
