"""Measures nashcheck beside its peers, on the same seeded games: python benchmarks/run.py [NAME ...]"""

import os
import sys
from statistics import median

os.environ["OPENBLAS_NUM_THREADS"] = "1"
# The tests hold the plain NumPy learners and the hard cases of verdicts.
sys.path.append(os.path.join(os.path.dirname(__file__), os.pardir, "tests"))

import contenders as c
import large_games
import largest_tree
import learner_runs
import plain_solve
import stochastic_arrays as arrays
import surveys
import training_loops as loops
from harness import measure

# Name: nashcheck's contender, the peer's name and contender, and how many times as fast nashcheck should be, if set.
COMPARISONS = {
    "all-16x16": ((c.enumerate_command, 16, 999, 3), "lrsnash", (c.enumerate_lrsnash, 16, 999, 3), 5),
    "all-16x16-in-process": ((c.enumerate_in_process, 16, 999, 3), "lrsnash", (c.enumerate_lrsnash, 16, 999, 3), 20),
    "all-20x20": ((c.enumerate_command, 20, 999, 3), "lrsnash at 16x16", (c.enumerate_lrsnash, 16, 999, 3), 1),
    "degenerate-8x8": ((c.enumerate_in_process, 8, 2, 30), "lrsnash", (c.enumerate_lrsnash, 8, 2, 30), 1),
    "degenerate-10x10": ((c.enumerate_in_process, 10, 2, 10), "lrsnash", (c.enumerate_lrsnash, 10, 2, 10), 1),
    "degenerate-12x12": ((c.enumerate_in_process, 12, 2, 5), "lrsnash", (c.enumerate_lrsnash, 12, 2, 5), 1),
    "degenerate-14x14": ((c.enumerate_in_process, 14, 2, 3), "lrsnash", (c.enumerate_lrsnash, 14, 2, 3), 1),
    "degenerate-16x16": ((c.enumerate_in_process, 16, 2, 1), "lrsnash", (c.enumerate_lrsnash, 16, 2, 1), 1),
    "zero-sum-200": ((c.value, 200, 1), "lrs", (c.value_lrs, 200, 1), 100),
    "zero-sum-1000": ((large_games.value, 1000), "HiGHS", (large_games.value_highs, 1000), 0.2),
    "correlated-30": ((large_games.correlated, 30, 22), "HiGHS", (large_games.correlated_highs, 30, 22), 0.1),
    "correlated-50": ((large_games.correlated, 50, 10), "HiGHS", (large_games.correlated_highs, 50, 10), 0.1),
    "leduc-value": ((c.tree_value, "leduc_poker"), "OpenSpiel", (c.tree_value_openspiel, "leduc_poker"), 1 / 3),
    "one-200": ((c.one, 200, 15), "QuantEcon", (c.one_quantecon, 200, 15), 0.1),
    "discounted-50": ((c.discounted, 3), "sgamesolver", (c.discounted_sgamesolver, 3), 3),
    "exploitability-1": ((c.checkpoints, 1), "NumPy", (c.checkpoints_numpy, 1), 0.2),
    "exploitability-20": ((c.checkpoints, 20), "NumPy", (c.checkpoints_numpy, 20), 0.2),
    "exploitability-leduc": ((loops.leduc,), "LiteEFG", (loops.leduc_liteefg,), 1),
    "exploitability-pricing": ((loops.pricing, "none", "mixed"), "NumPy", (loops.pricing_numpy, "none", "mixed"), 0.5),
    **{
        f"exploitability-pricing-{'-'.join(case)}": ((loops.pricing, *case), "NumPy", (loops.pricing_numpy, *case), 0.5)
        for case in (("none", "pure"), ("near", "mixed"), ("dense", "mixed"), ("dense", "pure"))
    },
    "jsonl-log": ((loops.log_jsonl, 100_000), "as CSV", (loops.log_csv, 100_000), 0.9),
    "markov-soccer": (
        (c.markov_command, "markov_soccer"),
        "value iteration",
        (c.markov_value_iteration, "markov_soccer"),
        None,
    ),
    "zero-sum-10000": ((c.markov_command, "random"), "value iteration", (c.markov_value_iteration, "random"), None),
    "dense-mdp": ((arrays.dense_exactly,), "QuantEcon", (arrays.dense_quantecon,), None),
    "dense-mdp-epsilon": ((arrays.dense,), "QuantEcon", (arrays.dense_quantecon,), 0.1),
    "slippery-grid": ((arrays.lake_command, 10), "QuantEcon", (arrays.lake_quantecon, 10), 1),
    "slippery-grid-160000": ((arrays.grid, 400), "Storm", (arrays.grid_storm, 400), 2),
    "zero-sum-million": ((arrays.zero_sum, 10**6), "value iteration", (arrays.zero_sum_value_iteration, 10**6), 1),
    "fictitious-play": ((c.fictitious_play,), "QuantEcon", (c.fictitious_play_quantecon,), 100),
    "largest-tree": (
        (largest_tree.exploitability, largest_tree.GAME),
        "OpenSpiel",
        (largest_tree.exploitability_openspiel, largest_tree.GAME),
        None,
    ),
    "largest-tree-cfr": (
        (largest_tree.cfr, largest_tree.GAME, 30),
        "OpenSpiel",
        (largest_tree.cfr_openspiel, largest_tree.GAME, 30),
        None,
    ),
    "cfr-plus": ((c.cfr_plus,), "OpenSpiel", (c.cfr_plus_openspiel,), 100),
    "heavy-anchor": (
        (c.learner, "modified-rps", "heavy-anchor"),
        "NumPy",
        (c.learner_numpy, "modified-rps", "heavy-anchor"),
        40,
    ),
    "class": ((c.own_class, c.Hedge, "expected"), "a bare loop", (c.own_class_bare, c.Hedge, "expected"), 20),
    "sampled-class": ((c.own_class, c.Exp3, "bandit"), "a bare loop", (c.own_class_bare, c.Exp3, "bandit"), 20),
    "rl-arne": ((c.learner, "dift-synthetic", "rl-arne"), "NumPy", (c.learner_numpy, "dift-synthetic", "rl-arne"), 100),
    **learner_runs.COMPARISONS,
    **plain_solve.COMPARISONS,
}
_SURVEYS = (
    surveys.cross_check,
    surveys.textbook_models,
    surveys.completeness,
    surveys.many_players,
    surveys.by_counts,
    surveys.start_up,
    surveys.one_of_three,
    surveys.one_opposed,
    surveys.gaps,
    surveys.average_reward,
    surveys.growth,
    surveys.stability,
    surveys.anchored,
    surveys.anchor_on_exact_values,
    surveys.anchor_in_poker,
    surveys.anchor_in_leduc,
    surveys.ransomware,
    surveys.verdicts,
    surveys.commands,
)
SURVEYS = {survey.__name__: survey for survey in _SURVEYS}


def main(names: list[str]) -> bool:
    if unknown := set(names) - {*COMPARISONS, *SURVEYS}:
        sys.exit(f"unknown: {', '.join(unknown)}. Choose from: {', '.join([*COMPARISONS, *SURVEYS])}")
    agreed, measured = True, {}
    for name in names or [*COMPARISONS, *SURVEYS]:
        if name in SURVEYS:
            for line in SURVEYS[name]():
                print(f"{name}: {line}", flush=True)
            continue
        own, peer_name, peer, target = COMPARISONS[name]
        ours, theirs = measure(*own), measured.setdefault(peer, measured.get(peer) or measure(*peer))
        line = f"{name}: nashcheck {median(ours.seconds):.3g} s, {ours.megabytes:.0f} MB"
        if theirs is None:
            print(f"{line}; {peer_name} is not installed", flush=True)
            continue
        comparable = own[1:] == peer[1:]
        same = ours.answers == theirs.answers if comparable else all(ours.answers)
        agreed &= same
        ratio = median(theirs.seconds) / median(ours.seconds)
        check = ("answers agree" if comparable else "complete") if same else "ANSWERS DIFFER"
        outcome = "" if target is None else f", target {target:.3g}x {'met' if ratio >= target else 'MISSED'}"
        peers = f"{peer_name} {median(theirs.seconds):.3g} s, {theirs.megabytes:.0f} MB"
        print(f"{line}; {peers}; {ratio:.3g}x as fast{outcome}; {check}", flush=True)
    return agreed


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1:]) else 1)
