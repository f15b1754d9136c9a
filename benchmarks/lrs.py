"""The input and output formats of lrslib's `lrsnash` and `lrs`."""

from fractions import Fraction
from itertools import product


def nash_input(payoffs) -> str:
    tables = ("\n".join(" ".join(map(str, row)) for row in table) for table in payoffs)
    return f"{len(payoffs[0])} {len(payoffs[0][0])}\n\n" + "\n\n".join(tables) + "\n"


def nash_output(text: str) -> set:
    """Strategies of the second player are listed before the strategy of the first that they go with."""
    found, waiting = set(), []
    for player, *numbers in (line.split() for line in text.splitlines() if line[:2] in ("1 ", "2 ")):
        strategy = tuple(map(Fraction, numbers[:-1]))
        if player == "2":
            waiting.append(strategy)
        else:
            found.update(product([strategy], waiting))
            waiting = []
    return found


def value_input(matrix) -> str:
    """Maximises the sum of y over {y >= 0 : (matrix + 1) y <= 1}, for a matrix without negative entries."""
    n = len(matrix[0])
    rows = [[1, *(-entry - 1 for entry in row)] for row in matrix] + [
        [0, *(int(i == j) for j in range(n))] for i in range(n)
    ]
    body = "\n".join(" ".join(map(str, row)) for row in rows)
    return f"game\nbegin\n{len(rows)} {n + 1} integer\n{body}\nend\nlponly\nmaximize 0{' 1' * n}\n"


def value_output(text: str) -> Fraction:
    line = next(line for line in text.splitlines() if line.startswith("*Obj"))
    return 1 / Fraction(line.split("=")[1].split()[0]) - 1
