"""Checks a certificate of nashcheck, with nothing but the standard library of Python 3.9 or later.

    python -I -S check.py proof.json

A certificate is a JSON file with a game and claims about it, or with theorems about a class of games. This program
prints the game or the learning rule that it read, and what it proves of each claim. The exit status is 0 if every claim
is proved, and otherwise 1. It trusts nothing in the file, searches for nothing, and writes no file. Whether the game or
the rule is the one in the paper is for you to see.

Everyone maximises. A player's *gap* is the most that they gain by deviating alone. An equilibrium has one of 3 kinds:

    exact       every gap is 0
    enclosed    every probability is within `radius` of an exact equilibrium's, and every gap is at most `gap`
    bounded     every gap is at most `gap`, and is tiny beside that player's payoffs (see `allowed_gap`)

An "approximate" claim only bounds NashConv, the sum of the gaps, and a "commitment" is no Nash equilibrium at all.

Read the part `claims` first: it says what each claim means. Then read only the parts that your certificate needs.

    reading             the file and its game
    rational            gaps in a matrix game, and in a symmetric game that is given by counts
    tree                gaps in a tree, and subgame perfection
    stochastic_bound    a bound on the gaps in a stochastic game, from potentials
    enclosure           the radius, by Krawczyk's test. Only this part uses floats, and it bounds their rounding
    complete            that the list has all equilibria of a two-player game
    reduced             the same for a tree, through its reduced normal form
    sequential          whether an equilibrium of a tree is sequential
    trembling           whether an equilibrium of a matrix game is perfect, or proper
    commitment          that no commitment of a leader pays more
    laurent             polynomials in parameters, and that a quadratic form with such coefficients is nonnegative
    dissipation         a theorem about a linear learning rule in every game of a class
    membership          that a matrix game is in that class
    claims              what a claim states, against what is proved
    command             the output and the exit status

Irrational numbers in closed form, irrational equilibria of a tree, and other claims about learning need more.
They are named as not checked, and `nashcheck recheck` checks them. For all else, that command runs this very code.
"""
