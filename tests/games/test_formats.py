from fractions import Fraction as F

import numpy as np
import openpyxl
import pytest

from nashcheck import Game, InputError, load, save
from nashcheck.core import limits
from support import cases, gambit_files

DILEMMA = [[[3, 0], [5, 1]], [[3, 5], [0, 1]]]


@pytest.fixture
def read(tmp_path):
    def read(text, suffix=".csv"):
        path = tmp_path / f"game{suffix}"
        path.write_bytes(text.encode())
        return load(path)

    return read


@pytest.mark.parametrize("case", cases("nfg-spellings.json"))
def test_nfg_spellings(case, read):
    if case.get("refused"):
        with pytest.raises(InputError, match="line "):
            read(case["text"], ".nfg")
    else:
        assert read(case["text"], ".nfg").payoffs.ravel().tolist() == list(map(F, case["payoffs"]))


@pytest.mark.parametrize(("path", "expected"), gambit_files())
def test_gambit_files_are_read(path, expected):
    game = load(path)
    assert list(game.shape) == expected["shape"]
    assert [table.sum() for table in game.payoffs] == list(map(F, expected["payoff_sums"]))


@pytest.mark.parametrize("body", ["payoffs", "outcomes"])
def test_nfg_round_trip(body, tmp_path):
    payoffs = np.arange(72).reshape(3, 2, 3, 4) / 7
    game = Game(payoffs, title='a "b" \\ {c}', players=["e", "x\\y", "z,"])
    save(game, tmp_path / "g.nfg", nfg_body=body)
    assert load(tmp_path / "g.nfg") == game


def test_nfg_lists_the_first_players_action_fastest(read):
    game = read('NFG 1 R "" { "a" "b" } { 3 2 } 1 -1 2 -2 3 -3 4 -4 5 -5 6 -6', ".nfg")
    assert game.payoffs[0].tolist() == [[1, 4], [2, 5], [3, 6]]


def test_json_decimals_are_not_rounded(read):
    game = read('{"payoffs": [[[0.10000000000000000000001]], [["-1/3"]]]}', ".json")
    assert game.payoffs.ravel().tolist() == [F(10**22 + 1, 10**23), F(-1, 3)]


@pytest.mark.parametrize(
    ("text", "suffix", "message"),
    [
        ('{"payofs": []}', ".json", "Did you mean 'payoffs'"),
        ('{"title": "x"}', ".json", "payoffs: this key is missing"),
        ('{"payoffs": [[[NaN]], [[1]]]}', ".json", r"payoffs\[0\]\[0\]\[0\]: 'NaN'"),
        ('{"payoffs": [[[1e999999999]], [[1]]]}', ".json", "limit of 1,000 digits"),
        ('{"payoffs": [[["__import__(1)"]], [[1]]]}', ".json", "not a finite number"),
        ('{"format": 2, "payoffs": [[1]]}', ".json", "format '2' is not known"),
        ('{"payoffs": [[1]], "payoffs": [[2]]}', ".json", "twice"),
        ('{"payoffs": [[1]], "actions": [["a", "b"]]}', ".json", r"actions\[0\]: found 2 names"),
        pytest.param("[" * 10**5, ".json", "nested past the limit", id="deep"),
        ("{\n,}", ".json", "line 2, column 1"),
        ('NFG 1 R "" { "a" "b" } { 1000000 1000000 }', ".nfg", "past the limit"),
        ("", ".csv", "no payoffs"),
        (',L,R\nT,"3, 3","0, 5"\nB,"5, 0"\n', ".csv", "cell C3 .* is empty"),
        (',L,R\nT,"3, 3",7\nB,"5, 0","1, 1"\n', ".csv", "cell C2 .* has one payoff"),
        (",L,R\nT,1,NaN\nB,2,NaN\n", ".csv", "cell C2 .*NaN"),
        (",L,R\nT,1,x\nB,2,y\n", ".csv", "cell C2"),
        (",L,R\nT,x,1\nB,y,2\n", ".csv", "cell B2"),
        (",L,R\nT,x,y\nM,1,2\nB,3,4\n", ".csv", "row 2"),
        (",L,R\nT,,\nM,1,2\nB,3,4\n", ".csv", "row 2"),
        (",L,R\nT,1,\nB,2,\n", ".csv", "cell C2 .* is empty"),
        (",L,R\nT,1,2\nB,,\n", ".csv", "cell B3"),
        (",L,R\nT,,2\nB,3,4\n", ".csv", "cell B2 .* is empty"),
        (",L,R\nT,3,3,0,5\nB,5,0,1,1\n", ".csv", "no label"),
        (",L,R\nT,1,2\nB,3,4\nTotal,4,6\n", ".csv", "summary"),
        ("3,3;0,5\n5,0;1,1\n", ".csv", "two payoffs or one number with a decimal comma"),
        ('"1,500","2,250"\n"3,125","4,750"\n', ".csv", "thousands separator"),
        (";L;R\nT;0,5;1.200\nB;2;3\n", ".csv", "cell C2 .* has a point"),
        (",L,R\n,-,-\nT,1,2\nB,3,4\n", ".csv", "one header row"),
        ("x,1,2\nT,5,6\nB,7,8\n", ".csv", "labels or payoffs"),
        ('"1, 2, 3",4\n', ".csv", "not one or two payoffs"),
        ("1,2\n", ".xlsx", "not a readable xlsx"),
        ("1,2\n", ".doc", "Save the game as"),
    ],
)
def test_bad_files_name_the_cause(text, suffix, message, read):
    with pytest.raises(InputError, match=message):
        read(text, suffix)


def test_a_huge_file_is_refused_unread(tmp_path):
    with open(tmp_path / "g.json", "wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(InputError, match="past the limit"):
        load(tmp_path / "g.json")


@pytest.mark.parametrize(
    "text",
    [
        ',C,D\nC,"3, 3","0, 5"\nD,"5, 0","1, 1"\n',
        ',C,D\nC,"3,3","0,5"\nD,"5,0","1,1"',
        ",C,D\nC,(3, 3),(0, 5)\nD,(5,0),(1,1)\n",
        "\ufeff;C;D\r\nC;3, 3;0, 5\r\nD;5, 0;1, 1\r\n",
        "\tC\tD\nC\t(3; 3)\t(0; 5)\nD\t(5; 0)\t(1; 1)\n",
        "sep=;\n;C;D\nC;(3,3);(0,5)\nD;(5,0);(1,1)\n",
        "Dilemma,,\nExported,2024-01-05,\n,,\nRow \\ Column,C,D\n\n"
        'C,"3, 3","0, 5"\n,,\nD,"5, 0","1, 1"\n\nSource: a book\n',
        ',,Bob,\n,,C,D\nAnn,C,"3, 3","0, 5"\n,D,"5, 0","1, 1"\n',
        'C,D\nC,"3, 3","0, 5"\nD,"5, 0","1, 1"\n',
        "| | C | D |\n|---|---|---|\n| C | 3, 3 | 0, 5 |\n| D | 5, 0 | 1, 1 |\n",
    ],
)
def test_tables_as_people_save_them(text, read):
    game = read(text)
    assert game.payoffs.tolist() == DILEMMA
    assert game.actions == (("C", "D"), ("C", "D"))


def test_players_are_named_as_in_textbooks(read):
    assert read(',,Bob,\n,,C,D\nAnn,C,"3, 3","0, 5"\n,D,"5, 0","1, 1"\n').players == ("Ann", "Bob")


@pytest.mark.parametrize(
    "text",
    [
        "0.5,-1\n-2,3\n",
        "A game\n\n1/2,-1\n-2,3\n",
        ",0,1\n0,0.5,-1\n1,-2,3\n",
        ",1,2\nT,0.5,-1\nB,-2,3\n",
        ",L,R\n1,0.5,-1\n2,-2,3\n",
        "L,R\n0.5,-1\n-2,3\n",
        "T,0.5,-1\nB,-2,3\n",
        ";L;R\nT;0,5;-1\nB;-2;3\n",
        "0.5 -1\n-2   3\n",
    ],
)
def test_single_numbers_are_zero_sum_and_say_so(text, read):
    game = read(text)
    assert game.payoffs.tolist() == [[[F(1, 2), -1], [-2, 3]], [[F(-1, 2), 1], [2, -3]]]
    assert "zero-sum" in game.notes[0]


def test_workbooks(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = "Notes on the next sheet"
    sheet = book.create_sheet()
    for row in (["Dilemma"], [], [None, "C", "D"], ["C", "3,3", "(0, 5)"], ["D", "5, 0", "1, 1"]):
        sheet.append(row)
    book.save(tmp_path / "g.xlsx")
    game = load(tmp_path / "g.xlsx")
    assert (game.payoffs.tolist(), game.title) == (DILEMMA, "Dilemma")
    book.active.append([1 / 3, 0.1])
    book.save(tmp_path / "g.xlsx")
    with pytest.raises(InputError, match="both hold a table"):
        load(tmp_path / "g.xlsx")
    book.remove(sheet)
    book.save(tmp_path / "g.xlsx")
    assert load(tmp_path / "g.xlsx").payoffs[0].tolist() == [[F(1, 3), F(1, 10)]]
