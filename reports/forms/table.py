"""The view of each form of game."""

from pkgutil import resolve_name

from nashcheck.games.base import AnyGame
from nashcheck.reports.forms.form import FormView

VIEWS = {
    "matrix": "nashcheck.reports.forms.matrix:MatrixView",
    "counts": "nashcheck.reports.forms.counts:CountsView",
    "stochastic": "nashcheck.reports.forms.stochastic:StochasticView",
    "tree": "nashcheck.reports.forms.tree:TreeView",
    "parametric": "nashcheck.reports.forms.parametric:ParametricView",
}


def form_view(game: AnyGame) -> FormView[AnyGame]:
    view: FormView[AnyGame] = resolve_name(VIEWS[game.form])(game)
    return view
