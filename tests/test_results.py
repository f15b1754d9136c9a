"""What every result and every public function has in common."""

import copy
import dataclasses
import html
import inspect
import json
import pickle
import pydoc
import sys

import pytest
import sympy
from hard_verdicts import Hedge

import nashcheck as nc
from nashcheck.reports.document import Table
from nashcheck.reports.paper.data import named
from nashcheck.reports.registry import document_of
from nashcheck.verify.equilibria.backend import Backend

QUICK = {"steps": 2000, "seeds": 2}
RESULTS = {
    "solve": lambda: nc.solve("grid"),
    "check": lambda: nc.check("grid", nc.load("grid").uniform()),
    "exploitability": lambda: nc.exploitability("grid", ["uniform"] * 2),
    "verify": lambda: nc.verify("shapley", "q-learning", **QUICK),
    "verify in states": lambda: nc.verify("grid", "nash-r", **QUICK),
    "compare": lambda: nc.compare("rps", ["p-rl", "heavy-anchor"], **QUICK),
    "stability": lambda: nc.stability("shapley", "q-learning", settings={"temperature": 1, "step": "1/n"}),
    "tune": lambda: nc.tune("matching-pennies", "heavy-anchor"),
    "falsify": lambda: nc.falsify("q-learning", "zero-sum", properties=["convergence"], examples=4),
    "prove": lambda: nc.prove("q-learning", "zero-sum", flow=True),
    "list": nc.list,
    "correlated": lambda: nc.correlated_equilibrium("chicken"),
    "logit": lambda: nc.logit_equilibrium("grid", 1),
    "classify": lambda: nc.classify("anti-coordination"),
    "chain": lambda: nc.chain_structure("grid"),
    "lyapunov": lambda: nc.check_lyapunov("shapley", "p-rl", lambda x, r: -sympy.log(x[0][0])),
    "steps": lambda: nc.step_conditions("n^-0.5"),
    "simulate": lambda: nc.simulate("rps", "p-rl", steps=100),
    "cost": lambda: nc.cost("rps", "p-rl", steps=1000),
}
COMPUTING = ("/verify/algebra/", "/verify/equilibria/", "/verify/certificates/", "/verify/dynamics/", "/learners/")
# Properties of results, their wording, and closed formulas in their fields.
SHOWING = {"holds", "reason", "profiles", "nash_conv", "abscissa", "parameter_names", "free_symbols", "symbols_in"}
SHOWING |= {"global_result", "extent", "verdict", "is_nash_from_start", "markov_perfect"}
SHOWING |= {"start_nash_conv", "equilibrium_to_json", "place", "plain", "largest_step", "steps_per_digit", "kind"}
SHOWING |= {"is_approximate", "is_in_formulas", "name", "ordered_terms", "target", "statement", "spelling", "starts"}
SHOWING |= {"step", "rate", "covers_smaller_steps", "needs_interior", "one_population"}
SHOWING |= {"known_digits", "sought"}
# `check` holds these. An equilibrium finds its own when they are first read, so that `solve` in a loop does not pay.
SHOWING |= {"sequential", "beliefs", "perfect", "proper"}


@pytest.mark.slow
@pytest.mark.parametrize("name", RESULTS)
def test_a_result_is_frozen_and_is_shown_without_computing(name):
    result = RESULTS[name]()
    assert getattr(nc, type(result).__name__) is type(result)
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(result, dataclasses.fields(result)[0].name, None)
    page = html.unescape(nc.to_html(result))
    # A headline has a paragraph of its own.
    headline = result.headline if isinstance(result, nc.Verification | nc.Proof) else ""
    assert headline in page
    assert result.reason.removeprefix(headline).strip() in page
    assert set(named(document_of(result), Table)) - {"game"}

    called = set()

    def note(frame, event, _):
        if event == "call" and "/reports/" in frame.f_back.f_code.co_filename:
            code = frame.f_code
            called.update([code.co_name] * any(folder in code.co_filename for folder in COMPUTING))

    sys.setprofile(note)
    try:
        data = nc.to_json(result)
        nc.to_markdown(result)
    finally:
        sys.setprofile(None)
    assert {name for name in called if not name.startswith("__")} <= SHOWING
    assert (json.loads(json.dumps(data, allow_nan=False))["holds"], data["reason"]) == (result.holds, result.reason)
    if name == "tune":
        values = named(document_of(result), Table)["parameters"].rows
        assert {row[0]: row[1] for row in values} == result.parameters
        assert tuple(row[0] for row in values if row[2] == "tuned") == result.tuned


@pytest.mark.slow
@pytest.mark.parametrize("name", [*RESULTS, "class"])
def test_a_result_can_be_copied_and_sent_to_another_process(name):
    result = nc.verify("stag-hunt", Hedge, **QUICK) if name == "class" else RESULTS[name]()
    for other in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):  # noqa: S301
        assert nc.to_json(other) == nc.to_json(result)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["verify", "compare", "stability", "tune"])
def test_a_command_solves_its_game_once(name, monkeypatch):
    calls, solve = [], Backend.solve_within
    monkeypatch.setattr(Backend, "solve_within", lambda *given, **more: calls.append(given) or solve(*given, **more))
    RESULTS[name]()
    assert len(calls) == 1


@pytest.mark.parametrize("name", [name for name in nc.__all__ if inspect.isfunction(getattr(nc, name))])
def test_help_gives_parameters_and_an_example(name):
    function = getattr(nc, name)
    text = pydoc.render_doc(function, renderer=pydoc.plaintext)
    described = text.partition("Parameters\n")[2].partition("Examples\n")[0]
    assert f"function {name} in" in text
    assert ">>> " in text
    assert [parameter for parameter in inspect.signature(function).parameters if parameter not in described] == []
