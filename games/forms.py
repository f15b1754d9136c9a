"""Every form of game, with the parts that serve it. A new form is registered here and nowhere else.

Parts are named and not imported, so that a command loads only what it needs, and no layer imports one above it.
"""

from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple, TypeVar, cast

from nashcheck.games.base import AnyGame

G = TypeVar("G", bound=AnyGame)


class Form(NamedTuple):
    """Each part is `module:name`, and is empty where the form has none."""

    view: str  # A `FormView`, for reports.
    writer: str = ""  # From a game to its JSON.
    plain: str = ""  # From a game to the rational checkers' own type.
    backend: str = ""  # A `Backend`, which solves and checks.
    population: str = ""  # A `PolicyPopulation`, for mixtures and cross-play.
    evaluator: str = ""  # An `Evaluator`: action values in compiled code, for runs.
    action_values: str = ""  # From a game to the field's `ActionValues`.
    family: str = "nashcheck.games.parametric.family:GameFamily"  # Holds it if it has formulas for numbers.
    is_analysed: bool = False  # Whether `stability` takes it.


FORMS = {
    "matrix": Form(
        view="nashcheck.reports.forms.matrix:MatrixView",
        writer="nashcheck.games.formats.json.game:matrix_to_json",
        plain="nashcheck.verify.certificates.plain_games:plain_matrix",
        backend="nashcheck.verify.equilibria.matrix.backend:MatrixBackend",
        population="nashcheck.verify.equilibria.mixtures.plans:MatrixPopulation",
        evaluator="nashcheck.learners.simulation.matrix_values:MatrixEvaluator",
        action_values="nashcheck.verify.certificates.dynamics.action_values:MatrixValues.of",
        family="nashcheck.games.parametric.game:ParametricGame",
        is_analysed=True,
    ),
    "parametric": Form(
        view="nashcheck.reports.forms.parametric:ParametricView",
        writer="nashcheck.games.formats.json.parametric:family_to_json",
        action_values="nashcheck.verify.certificates.dynamics.action_values:MatrixValues.of",
        is_analysed=True,
    ),
    "family": Form(
        view="nashcheck.reports.forms.parametric:FamilyView",
        writer="nashcheck.games.formats.json.parametric:family_to_json",
    ),
    "counts": Form(
        view="nashcheck.reports.forms.counts:CountsView",
        writer="nashcheck.games.formats.json.game:counts_to_json",
        plain="nashcheck.verify.certificates.plain_games:plain_counts",
        backend="nashcheck.verify.equilibria.symmetric.backend:CountsBackend",
        population="nashcheck.verify.equilibria.mixtures.counts:CountsPopulation",
        evaluator="nashcheck.learners.simulation.count_values:CountsEvaluator",
        action_values="nashcheck.verify.certificates.dynamics.count_values:CountValues",
        is_analysed=True,
    ),
    "stochastic": Form(
        view="nashcheck.reports.forms.stochastic:StochasticView",
        writer="nashcheck.games.formats.json.stochastic:stochastic_to_json",
        plain="nashcheck.verify.certificates.plain_games:plain_stochastic",
        backend="nashcheck.verify.equilibria.stochastic.backend:StochasticBackend",
        population="nashcheck.verify.equilibria.mixtures.stochastic:StochasticPopulation",
        evaluator="nashcheck.learners.simulation.stochastic_values:StochasticEvaluator",
        action_values="nashcheck.verify.certificates.dynamics.action_values:StochasticValues",
        is_analysed=True,
    ),
    "tree": Form(
        view="nashcheck.reports.forms.tree:TreeView",
        writer="nashcheck.games.formats.json.tree:tree_to_json",
        plain="nashcheck.verify.certificates.plain_games:plain_tree",
        backend="nashcheck.verify.equilibria.trees.backend:TreeBackend",
        population="nashcheck.verify.equilibria.mixtures.plans:TreePopulation",
        evaluator="nashcheck.learners.simulation.tree_values:TreeEvaluator",
        action_values="nashcheck.verify.certificates.dynamics.action_values:TreeValues",
    ),
}


def part_of(
    game: AnyGame, part: Literal["view", "writer", "plain", "backend", "population", "evaluator", "action_values"]
) -> Any:
    """The class or function that serves this game. The caller says of which type it is."""
    if not (name := getattr(FORMS[game.form], part)):
        raise game.refusal("this", "a game whose payoffs are tables of numbers")
    return resolve_name(name)


def or_family(game: G) -> G:
    """What a builder returns: the game, or its family if it has formulas. The type is that of the usual case."""
    return cast(G, resolve_name(FORMS[game.form].family).of(game)) if game.has_formulas else game
