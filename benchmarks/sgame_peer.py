"""Solves a saved discounted game with sgamesolver, in that package's own environment."""

import contextlib
import io
import json
import sys
import time

import numpy as np
import sgamesolver

arrays = np.load(sys.argv[1])
with contextlib.redirect_stdout(io.StringIO()):
    game = sgamesolver.SGame(list(arrays["rewards"]), list(arrays["transitions"]), 0.95)
    start = time.process_time()
    homotopy = sgamesolver.homotopy.LogTracing(game)
    homotopy.solver_setup()
    homotopy.solver.verbose = 0
    homotopy.solve()
    seconds = time.process_time() - start
print(json.dumps({"seconds": seconds, "policy": homotopy.equilibrium.strategies.tolist()}))
