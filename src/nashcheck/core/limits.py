"""Limits on input. Anything past one is refused before work is spent on it."""

FILE_BYTES = 128 * 2**20
# Of a game or a certificate in .npz, unpacked.
ARCHIVE_BYTES = 2**31
JSON_DEPTH = 32
PLAYERS = 20
PAYOFFS = 10_000_000
# Of a symmetric game that is given by counts of opponents.
COUNTED_PLAYERS, COUNTED_PAYOFFS = 1_000, 2_000_000
# Of such a game: the players of one that is learned in, and the payoffs of one whose flow is analysed.
GROUP, GROUP_PAYOFFS = 100, 20_000
DIGITS = 1_000
# Exact equilibria have far longer numbers than the games that they solve.
ANSWER_DIGITS = 200_000
# With 3x3 actions and 3 successors, this many are solved within 2 GB, and the certificate stays within FILE_BYTES.
STATES = 40_000
# Of a stochastic game that is kept as arrays. Its rewards, over all players, count against the second as well.
ARRAY_STATES, OUTCOMES = 2_000_000, 60_000_000
# Of such a game, for work on all its states in fractions. This many take a minute and 2.5 GB to write out.
EXACT_OUTCOMES = 10_000_000
# Of a table of wins, draws and losses, which is read match by match.
COUNTED_MATCHES = 1_000_000
# Of one log.
RUNS = 10_000
# Of a tree, its ends included; and of one that is worked on node by node: in fractions, as text, or by sampling plays.
NODES, EXACT_NODES = 10_000_000, 1_000_000
# Each node holds every player's last move.
NODES_TIMES_PLAYERS = 40_000_000
# Of a tree that grows from a user's rules, so that rules which never end are soon refused.
PLAY_LENGTH = 1_000_000
# Exploring calls a step function for each, and this many take about a minute.
EXPLORED_JOINT_ACTIONS = 1_000_000
# Of a repeated game, in steps. With two joint actions or more, a longer one is past the limit on states.
MEMORY = 15
# Of --pure in a stochastic game: the policies of all players but one, under a discount and otherwise, and the list.
PURE_POLICIES, PURE_EXACT_POLICIES, PURE_EQUILIBRIA = 100_000, 2_500, 10_000
# Of the exact values of one policy, over all states. A policy in floats reaches this at about 2,000 connected states.
VALUE_DIGITS = 150_000_000
# Of one payoff that is a formula: its characters, and its degree and terms once it is multiplied out.
FORMULA_LENGTH, FORMULA_DEGREE, FORMULA_TERMS = 500, 20, 500
# Of a game whose payoffs are formulas.
FORMULAS, PARAMETERS = 2_000, 50
# Of a game of any other form: its formulas that differ. 100 players with 3 actions have 15,150 payoffs by counts.
DISTINCT_FORMULAS = 20_000
