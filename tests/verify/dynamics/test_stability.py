import json

import numpy as np
import pytest
import sympy
from flint import fmpz_poly
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from sympy import Rational as R

import nashcheck
from nashcheck import Game, InputError, check, classify, load, simulate, stability, tune, verify
from nashcheck.core.budget import Budget
from nashcheck.learners.catalogue import LEARNERS
from nashcheck.learners.rules.choices import softmax
from nashcheck.learners.rules.scores import Parameters, Signal
from nashcheck.verify.algebra.assumptions import Assumptions
from nashcheck.verify.algebra.hurwitz import S, stability_conditions
from nashcheck.verify.algebra.polynomials import Ring
from nashcheck.verify.algebra.roots import count_roots
from nashcheck.verify.dynamics.flows.populations import find_flow
from nashcheck.verify.dynamics.flows.system import System, sympy_tables
from nashcheck.verify.dynamics.flows.trajectories import integrate
from nashcheck.verify.dynamics.rest_points.exact import exact_point
from nashcheck.verify.dynamics.theorems.quadratic import proves_stability
from support import CASES, THESIS, command

alpha, beta, epsilon = sympy.symbols("alpha beta temperature", positive=True)


def first(game, learner, one_population=False, **settings):
    return stability(game, learner, settings=settings, one_population=one_population).points[0]


def planted(seed, size=3):
    """A game with a fully mixed equilibrium, and that equilibrium."""
    random = np.random.default_rng(seed)
    (a, b), (x, y) = random.integers(-5, 6, (2, size, size)), random.integers(1, 4, (2, size))
    return Game([a * y.sum() - (a @ y)[:, None], b * x.sum() - x @ b]), [x / x.sum(), y / y.sum()]


@pytest.mark.slow
def test_shapleys_theorem(tmp_path):
    result = command("stability", "shapley", "--learner", "heavy-anchor", "--json", "--report", tmp_path / "r.html")
    (point,) = json.loads(result.stdout)["points"]
    assert (result.returncode, point["verdict"], point["profile"]) == (0, "conditional", [["1/3"] * 3] * 2)
    assert point["condition"] == "3*(2*beta - 1) > (6*alpha*temperature + 2*beta - 1)**2"
    page = (tmp_path / "r.html").read_text()
    assert all(part in page for part in ("green region", r"\varepsilon", 'role="img"', "orbits of the flow"))


def test_the_modified_games_condition():
    condition = sympy.lambdify([alpha, beta], first("modified-rps", "heavy-anchor", temperature=1).condition)
    a, b = np.random.default_rng(0).uniform(0, [[1.5], [8]], (2, 3000))
    c1, c4 = (1024 * a + 337 * b - 272) / 512, 585 * a**2 / 512
    c2 = (16384 * a**2 + 10784 * a * b - 17408 * a + 1755 * b**2 - 2925 * b + 18720) / 16384
    c3 = a * (37440 - 8704 * a - 2925 * b) / 16384
    expected = (c1 > 0) & (c3 > 0) & (c1 * c2 * c3 > c3**2 + c1**2 * c4)
    assert 100 < expected.sum() < 2900
    assert np.array_equal(condition(a, b), expected)


@pytest.mark.parametrize(
    ("game", "polynomial", "verdict", "two_player_verdict"),
    [
        ("rps", 3 * S**2 + 1, "neutral", "neutral"),
        ("anti-coordination", (11 * S + 6) ** 2, "stable", "unstable"),
        ("shapley", 9 * S**2 + 3 * S + 1, "stable", "unstable"),
        ("modified-rps", 512 * S**2 + 272 * S + 585, "stable", "unstable"),
    ],
)
def test_p_rl(game, polynomial, verdict, two_player_verdict):
    point = first(game, "p-rl", True)
    assert (point.polynomial.expand(), point.verdict) == (polynomial.subs(S, epsilon * S).expand(), verdict)
    assert first(game, "p-rl").verdict == two_player_verdict
    assert first(game, "heavy-anchor", True).verdict == "stable"


@pytest.mark.parametrize(
    ("game", "one_population", "abscissa"),
    [
        *zip(THESIS, [False] * 5, [-0.046061, 0.497569, -0.153051, 0.163621, 0.140150], strict=True),
        ("anti-coordination", True, -0.450533),
        ("shapley", True, -0.164523),
        ("modified-rps", True, -0.423577),
    ],
)
def test_the_spectral_abscissa_at_the_thesis_values(game, one_population, abscissa):
    point = first(game, "heavy-anchor", one_population, temperature=1, **THESIS[game])
    assert (point.abscissa, point.verdict) == (
        pytest.approx(abscissa, abs=1e-6),
        "stable" if abscissa < 0 else "unstable",
    )


@pytest.mark.slow
def test_q_learning_at_logit_points():
    assert first("shapley", "q-learning").condition == (epsilon > R(1, 6))
    assert first("shapley", "q-learning", temperature="1/6").verdict == "undecided"
    for game, threshold in (("anti-coordination", 0.72534), ("modified-rps", 0.26905)):
        verdicts = [first(game, "q-learning", temperature=threshold + d).verdict for d in (-1e-4, 1e-4)]
        assert verdicts == ["unstable", "stable"]
    points = stability("anti-coordination", "q-learning", settings={"temperature": 0.1}).points
    assert len(points) == 13
    assert list(map(float, points[0].profile[0])) == pytest.approx([0.5126, 0.2855, 0.2019], abs=5e-5)


@pytest.mark.parametrize(("sign", "verdict"), [(-1, "stable"), (1, "undecided")])
def test_an_imaginary_spectrum_alone_is_not_neutral(sign, verdict):
    """The relative entropy changes at the rate sign × Σ (x - 1/3)⁴."""

    def flow(x, u):
        return x * (u - x @ u) + sign * x * ((x - R(1, 3)) ** 3 - x @ (x - R(1, 3)) ** 3)

    point = first("rps", flow, True)
    assert (point.roots.on_axis, point.verdict) == (2, verdict)


def test_boundary_equilibria_and_continua():
    point = first("prisoners-dilemma", "heavy-anchor")
    assert (point.verdict, point.invasion_rates) == ("stable", (-1 / epsilon,) * 2)
    points = stability("anti-coordination", "heavy-anchor").points
    assert [point.verdict for point in points] == ["unstable"] + ["neutral"] * 6 + ["undecided"] * 6


def test_payoffs_may_be_symbols():
    win, loss = sympy.symbols("w l", positive=True)
    matrix = sympy.Matrix([[0, -loss, win], [win, 0, -loss], [-loss, win, 0]])
    assert first(matrix, "replicator", True).condition == (win > loss)
    assert first(sympy.Matrix([[0, win], [loss, 0]]), "replicator", True).verdict == "stable"


@pytest.mark.slow
def test_a_users_own_dynamic():
    x, u, mean, rate = sympy.symbols("x u mean rate")
    expected = first("modified-rps", "replicator").polynomial
    assert first("modified-rps", lambda x, u: x * (u - x @ u)).polynomial == expected
    assert first("modified-rps", rate * x * (u - mean), rate=1).polynomial == expected

    def logit(x, u, noise):
        weights = np.array([sympy.exp(payoff / noise) for payoff in u])
        return weights / weights.sum() - x

    assert str(first("shapley", logit).condition) == "noise > 1/6"
    assert first("modified-rps", logit, noise=1).abscissa == pytest.approx(
        first("modified-rps", "q-learning", temperature=1).abscissa
    )

    def brown(x, u):
        excess = np.array([sympy.Max(payoff - x @ u, 0) for payoff in u])
        return excess - x * excess.sum()

    assert "no Jacobian" in first("rps", brown).reason
    with pytest.raises(InputError, match="leave the simplex"):
        stability("rps", lambda x, u: x * u)
    with pytest.raises(InputError, match="sympy's functions"):
        stability("rps", lambda x, u: np.cbrt(u))


@pytest.mark.slow
def test_whether_rest_points_are_nash():
    assert stability("shapley", "heavy-anchor").rest_points_are_nash.answer is True
    found = stability(
        "rps", "heavy-anchor-printed", settings={"alpha": 5, "beta": 2.5, "temperature": 1}
    ).rest_points_are_nash
    profile = np.array(found.profile, dtype=float)
    assert (found.answer, profile[0]) == (False, pytest.approx([0.55039, 0.28535, 0.16426], abs=1e-5))
    assert check(found.game, profile).nash_conv > 0.1


def test_classification():
    root = 1 / sympy.sqrt(3)
    mus = {
        "rps": (0, 0),
        "anti-coordination": (root - 2, root + 2),
        "shapley": (-R(1, 2), R(1, 2)),
        "modified-rps": (-R(1, 2), R(7, 6)),
    }
    for game, expected in mus.items():
        for one_population, mu in zip((True, False), expected, strict=True):
            kind = classify(game, one_population=one_population)
            assert sympy.simplify(kind.mu - mu) == 0
            assert (kind.monotone, kind.strictly_monotone) == (mu <= 0, mu < 0)
            assert (kind.zero_sum, kind.potential) == (game == "rps", game == "anti-coordination")


@given(st.integers(0, 999), st.integers(1, 4), st.integers(1, 4))
def test_mu_agrees_with_floats(seed, m, n):
    a, b = np.random.default_rng(seed).integers(-3, 4, (2, m, n))
    centred = (np.eye(m) - 1 / m) @ (a + b) @ (np.eye(n) - 1 / n) / 2
    assert float(classify(Game([a, b])).mu) == pytest.approx(np.linalg.norm(centred, 2), abs=1e-9)


@pytest.mark.parametrize(
    ("game", "learner", "conclusion"),
    [
        ("biased-pennies", "heavy-anchor", "converges"),
        ("biased-pennies", "p-rl", "conserved"),
        ("biased-pennies", "q-learning", "converges to logit"),
        ("shapley", "heavy-anchor", None),
        ("biased-pennies", "heavy-anchor-printed", None),
    ],
)
def test_global_results(game, learner, conclusion):
    theorem = stability(game, learner).theorem
    assert (theorem and theorem.conclusion) == conclusion
    assert not theorem or len(theorem.hypotheses) >= 3


def test_a_users_lyapunov_candidate():
    def anchored(x, r):
        entropy = -sum(sympy.log(p) for row in x for p in row) / 3
        return epsilon * entropy + beta / (2 * alpha) * sum((q - R(1, 3)) ** 2 for row in r for q in row)

    assert nashcheck.check_lyapunov("rps", "heavy-anchor", anchored).verdict == "nonincreasing"
    wrong = nashcheck.check_lyapunov("shapley", "heavy-anchor", anchored)
    assert (wrong.verdict, wrong.derivative.subs(wrong.witness) > 0) == ("increases", True)


@pytest.mark.slow
def test_quadratic_lyapunov_functions():
    stable, unstable = (
        first("shapley", "heavy-anchor", temperature=1, alpha=a, beta=0.73).jacobian for a in (0.088, 1)
    )
    form = nashcheck.quadratic_lyapunov(stable)
    assert proves_stability(stable, form)
    assert not proves_stability(unstable, form)
    assert nashcheck.quadratic_lyapunov(unstable) is None


def test_the_largest_stable_step():
    game, values = Game.zero_sum(np.diag([249, 1]) / 249), {"alpha": 1, "beta": 1, "temperature": 1}
    result = stability(game, "heavy-anchor", settings=values)
    assert result.points[0].update.largest_step == pytest.approx(0.0158, abs=1e-4)
    prediction = verify(game, "heavy-anchor", settings=values, steps=10**4, seeds=1).prediction
    assert prediction.disagrees
    assert "step is to blame" in prediction.remark
    assert "run length is to blame" in verify("rps", "heavy-anchor", steps=2000, seeds=1).prediction.remark
    assert not verify("rps", "heavy-anchor", seeds=1).prediction.disagrees


def test_the_predicted_rate_is_the_observed_one():
    values = {"alpha": 1, "beta": 1, "temperature": 1, "step": 0.1}
    result = stability("rps", "heavy-anchor", settings=values)
    steps = result.points[0].update.steps_per_digit(0.1)
    early, late = (simulate("rps", "heavy-anchor", settings=values, steps=round(n * steps)).final for n in (3, 7))
    assert np.linalg.norm(np.subtract(late, 1 / 3)) / np.linalg.norm(np.subtract(early, 1 / 3)) == pytest.approx(
        1e-4, rel=0.05
    )


@pytest.mark.slow
def test_step_conditions():
    n = sympy.Symbol("n")
    steps = [
        "1/(k+1)",
        "n^-0.5",
        "0.02",
        "n^-1.1",
        1 / (n * sympy.log(n)),
        1 / (n * sympy.log(n) ** 2),
        sympy.sin(n) ** 2 / n,
    ]
    found = [(c.sum_diverges, c.squares_converge) for c in map(nashcheck.step_conditions, steps)]
    assert found == [
        (True, True),
        (True, False),
        (True, False),
        (False, True),
        (True, True),
        (False, True),
        (None, None),
    ]
    assert nashcheck.separated("n^-0.55", "n^-0.7") is True
    assert nashcheck.separated("1.6/n", "1/n") is False


@pytest.mark.slow
def test_rl_arnes_policy_ode():
    result = stability("prisoners", "rl-arne")
    verdicts = {tuple(row.index(1) for row in p.profile["s0"]): (p.verdict, p.is_nash) for p in result.points}
    assert (verdicts[0, 0], verdicts[1, 1]) == (("stable", False), ("unstable", True))
    assert "step/rho_step → 0 fails." in result.notes
    assert "Lemma III.12" in result.notes[-1]
    assert first("prisoners", "rl-arne-own-td").verdict == "stable"
    frozen = stability(nashcheck.random_unichain(2, (2, 2), zero_sum=True), "rl-arne")
    assert {point.verdict for point in frozen.points} == {"neutral"}
    assert first(CASES / "stochastic" / "period-two.json", "rl-arne").verdict == "undecided"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "best", "abscissa"),
    [("shapley", (0.08769, 0.72971), -0.04885), ("modified-rps", (0.41219, 1.87277), -0.26853)],
)
def test_tuning_rescues_the_games_where_the_thesis_fails(game, best, abscissa):
    result = tune(game, "heavy-anchor")
    assert [float(result.parameters[name]) for name in ("alpha", "beta")] == pytest.approx(best, rel=0.005)
    assert result.point.abscissa == pytest.approx(abscissa, rel=0.01)
    assert (result.point.verdict, result.simulation.verdict) == ("stable", "converges")


@pytest.mark.slow
def test_tuning_says_when_nothing_works():
    result = command("tune", "anti-coordination", "--learner", "heavy-anchor", "--json")
    assert (result.returncode, json.loads(result.stdout)["parameters"]) == (1, None)
    assert "proved unstable for all" in result.stdout


def test_work_past_the_time_limit_is_undecided():
    def slow(x, u):
        while True:
            pass

    (point,) = stability("rps", slow, time_limit=0.2).points
    assert (point.verdict, point.reason) == ("undecided", "the time limit of 0.2 s passed")


@given(st.lists(st.tuples(st.integers(-2, 2), st.integers(0, 3)), min_size=1, max_size=4))
def test_roots_are_counted_exactly_and_the_conditions_agree(parts):
    polynomial = sympy.prod((S - a) ** 2 + b for a, b in parts) * (S + 2)
    counts = count_roots(fmpz_poly([int(c) for c in sympy.Poly(polynomial, S).all_coeffs()[::-1]]))
    assert (counts.on_axis, counts.right) == (2 * sum(a == 0 for a, _ in parts), 2 * sum(a > 0 for a, _ in parts))
    ring = Ring([S])
    products = stability_conditions(ring.polynomial(-polynomial), Budget())
    conditions = [sympy.Mul(*map(ring.expression, product)) for product in products]
    assert (min(conditions) > 0) == (counts.left == 2 * len(parts) + 1)
    assert min(conditions) >= 0 or counts.right


def test_a_lone_zero_is_not_lost():
    condition = Assumptions(sympy.true, Budget()).where_positive([(alpha - 1) ** 2 + (beta - 2) ** 2])
    assert [bool(condition.subs({alpha: 1, beta: b})) for b in (2, 3)] == [False, True]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["heavy-anchor", "p-rl"])
@settings(max_examples=12)
@given(seed=st.integers(0, 10**6), values=st.tuples(*[st.integers(1, 40)] * 3))
def test_symbolic_conditions_agree_with_numerical_eigenvalues(name, seed, values):
    (game, equilibrium), learner = planted(seed), LEARNERS[name]
    numbers = {"temperature": R(values[0], 4), "alpha": R(values[1], 10), "beta": R(values[2], 2)}
    p, (a, b) = Parameters(**{key: float(value) for key, value in numbers.items()}), game.payoffs.astype(float)

    def field(state):
        z, r = state.reshape(2, 2, 3)
        x = [softmax(row, p.temperature) for row in z]
        rates = [learner.rule(Signal(z[k], r[k], x[k], u, 1, 0, 0), p) for k, u in enumerate((a @ x[1], x[0] @ b))]
        # Pulling the scores' level and any unused memory to 0 leaves only the policy's eigenvalues near the axis.
        return np.ravel(
            [
                [f - row.mean() for (f, _), row in zip(rates, z, strict=True)],
                [g - (name == "p-rl") * row for (_, g), row in zip(rates, r, strict=True)],
            ]
        )

    state = np.ravel([p.temperature * np.log(equilibrium), equilibrium])
    abscissa = np.linalg.eigvals(approx_fprime(state, field)).real.max()
    point = first(game, name)
    # Hypothesis fails the test if it has to discard nearly every example.
    assume(abs(abscissa) > 1e-3 and np.allclose(np.array(point.profile, dtype=float), equilibrium))
    holds = point.condition.subs({symbol: numbers[symbol.name] for symbol in point.condition.free_symbols})
    assert bool(holds) == (abscissa < 0)
    assert point.verdict != "unstable" or abscissa > 0


@pytest.mark.slow
@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from(["heavy-anchor", "h-exp-d-rl", "replicator"]))
def test_verdicts_agree_with_orbits_and_ignore_a_shift(seed, name):
    game = planted(seed, 2)[0]
    values = dict.fromkeys(LEARNERS[name].defaults, 4)
    result = stability(game, name, settings=values)
    assert first(Game(game.payoffs + 1000), name, **values).verdict == result.points[0].verdict
    for point in result.points[:2]:
        if point.eigenvalues and abs(point.abscissa) > 0.02:
            centre = np.array(point.profile, dtype=float)
            start = (1 - 1e-4) * centre + 1e-4 * np.array([[0.9, 0.1], [0.35, 0.65]])
            end = integrate(result.system, {}, list(start), 7 / abs(point.abscissa))[:, -1]
            assert (abs(end - centre.ravel()).max() < abs(start - centre).max()) == (point.verdict == "stable")


def test_stability_refuses_what_it_cannot_read():
    with pytest.raises(InputError, match="Did you mean 'alpha'"):
        stability("rps", "heavy-anchor", settings={"alfa": 1})
    with pytest.raises(InputError, match="symmetric"):
        stability(load("matching-pennies"), "p-rl", one_population=True)


@pytest.mark.slow
def test_a_continuum_of_equilibria_is_not_one_of_logit_points():
    lean = np.array([1, 1, -2])
    assert first(Game.symmetric(np.outer(lean, lean)), "q-learning", True, temperature=2).verdict == "undecided"


def test_long_decimals():
    assert first(Game.symmetric(np.diag([0.1234567891] * 2)), "heavy-anchor").verdict == "unstable"


@pytest.mark.slow
def test_tuning_never_reports_a_proof_for_other_parameters():
    assert tune(Game.symmetric([[0, 2], [1, 0]]), "heavy-anchor-printed", one_population=True).parameters is None


@pytest.mark.slow
def test_symbols_keep_their_meaning():
    x, u, mean = sympy.symbols("x u mean")
    assert first("hawk-dove", sympy.Symbol("k", negative=True) * x * (u - mean), True).verdict == "unstable"
    assert first("hawk-dove", lambda x, u, k=-1: k * x * (u - x @ u), True).verdict == "unstable"
    with pytest.raises(InputError, match="Rename"):
        stability(sympy.Matrix([[0, beta], [1, 0]]), "heavy-anchor")
    with pytest.raises(InputError, match="outside symbol"):
        stability("hawk-dove", lambda x, u: beta * (R(1, 2) - x))
    n = sympy.Symbol("n")
    assert nashcheck.step_conditions(1 / (n + n**alpha)).sum_diverges is None


def test_an_equilibrium_with_symbols_must_exist():
    a = sympy.Symbol("a", positive=True)
    point = first(sympy.Matrix([[a - 1, a], [0, 0]]), "gradient-play", True)
    assert (point.verdict, point.exists.as_set()) == ("stable", (a < 1).as_set())
    nowhere = [sympy.Matrix([[3 - a, 2 - a], [0, 0]]), sympy.Matrix([[-a, 0], [1 - a, 0]])]
    assert all(0 in sympy.flatten(point.profile) for point in stability(nowhere, "replicator").points)


@pytest.mark.slow
def test_a_slip_in_a_transient_state_is_no_counterexample():
    rewards, moves = [[[[1], [0]], [[0], [5]]], [[[2]], [[3]]]], [[[[0, 1]], [[0, 1]]], [[[0, 1]]]]
    assert stability(nashcheck.StochasticGame.from_arrays(rewards, moves), "rl-arne").rest_points_are_nash is None


def test_a_memory_of_payoffs_may_be_negative():
    game = Game(np.full((2, 2, 2), -1))
    assert nashcheck.check_lyapunov(game, "optimistic-weights", lambda x, r: r[0][0] ** 4).verdict == "undecided"


@pytest.mark.slow
def test_a_point_too_large_for_a_condition_is_unstable_by_its_determinant_or_undecided():
    noise, flow = np.random.default_rng(0).integers(0, 50, (2, 6, 6)), find_flow(LEARNERS["heavy-anchor"])
    agreeing, opposed = (Game(noise + 900 * np.multiply.outer([1, side], np.eye(6, dtype=int))) for side in (1, -1))
    assert "limit on work" in first(opposed, "heavy-anchor").reason
    (inside,) = (each.profile for each in nashcheck.solve(agreeing).equilibria if all(each.profile[0]))
    system = System(agreeing, flow, [flow.values({}, ())] * 2)
    point = exact_point(system, list(map(sympy_tables, inside)), Budget(work_limit=10**7))
    values = {alpha: R(1, 3), beta: 2, epsilon: 7}
    jacobian, polynomial = point.jacobian.xreplace(values), sympy.Poly(point.polynomial.xreplace(values), S)
    assert polynomial.monic().all_coeffs() == jacobian.charpoly().all_coeffs()
    assert (point.verdict, np.linalg.eigvals(np.array(jacobian, float)).real.max() > 0) == ("unstable", True)


@pytest.mark.parametrize("text", ["6*(a*b + c)*(b - c)**2*c", "(a + b)*(a - c)*(b + 2)", "-a/2", "(a*a + 1)*(b*b - 1)"])
def test_factors_are_sympys(text):
    ring, expression = Ring(sympy.symbols("a b c")), sympy.parse_expr(text)
    found = {ring.expression(ring.irreducibles[k]): n for k, n in ring.factors(ring.polynomial(expression)).items()}
    assert found == dict(sympy.factor_list(expression)[1])
