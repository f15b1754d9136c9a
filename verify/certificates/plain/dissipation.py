"""That a linear learning rule has a Lyapunov function V in every game of a class, whatever its size.

The rule. Each player has scores z and memories r1, r2, ..., with an entry for each action. With the matrix M of the
present phase, a step of size h adds h M (z, r1, ..., x, u) to (z, r1, ...), where u = U(x) are the payoffs. Then the
policy is x = softmax(z / T), or z = x is projected on the simplex. A cycle takes each phase once, and the flow has the
rates of the one phase. The memories may start anywhere. M treats all actions alike, and neither choice map sees a
term that is the same for all of a player's actions, so every vector is taken less its mean over each player's actions.

The games. U is continuous on a product of simplices, with <U(x) - U(y), x - y> <= mu |x - y|^2 (`monotone`), or that
product 0 (`zero-sum`), or U the gradient of a function P (`potential`); and |U(x) - U(y)| <= L |x - y| for the given L,
or else for some L. The inner product may give each player any positive weight, which then weighs D below too.

Rest. The claim gives each memory's value at rest, rest(z, x, u). If x and u stay put, a cycle must bring those back,
with the rates of z equal to c u, where c >= 0, and c > 0 in the first phase. Then each Nash equilibrium x* is at rest,
if under a softmax it plays every action. With `logit` = k > 0 the rates of z must be 0 where u = k z. Then each logit
equilibrium x* at the temperature k T is at rest. Either exists by Brouwer's theorem. Every vector below is a difference
from such a state of rest, for any x*. For a potential game it is a difference from x* uniform, and all else 0.

The facts. A window holds `history` cycles and the next one, at the moments 0, 1, ... Its vectors are linear in a few
that are free. For any two of its moments, or one and x*, each fact is an expression that is never negative:

    game          the inequalities of the class; for P, that it is within L/2 |x - y|^2 of its tangent
    softmax       with D[i] = T KL(x*, x[i]): D[i] - D[j] + <z[j] - z[i], x[j] - x*> = T KL(x[j], x[i]), which is at
                  least T |x[j] - x[i]|^2 by Pinsker's inequality, as the difference sums to 0
    projection    what it takes away is normal to the simplex; and F[i] = <U(x*), x* - x[i]> >= 0

If x* is `interior`, a memory rj that rests at z has a policy yj = softmax(rj / T), with the same facts and its own Dj.
Under a softmax any other Nash equilibrium has no scores. Then nothing may depend on z, and only the facts hold that go
forward in time, in which the drift c U(x*) of the scores helps. For a flow, the moment 0 has rates, and the facts that
follow in the limit. V is a quadratic form in the first `history` cycles, plus multiples of D, F and P. The check:

    floor    V, less multiples of facts, is a sum of squares and a positive multiple of each `distance` from rest
    fall     so is the fall of V in a cycle, less `rate` h V, with each `residual` in place of the distances

So after the first cycles, which fill the window, V is bounded below and falls, and the residuals have a finite sum and
tend to 0. For a flow, read means over unit intervals of time, in which x is equicontinuous. The `conclusion` is one of:

    bounded      no residual. The distances stay below a multiple of V's first value.
    conserved    for a flow in zero-sum games. The fall is 0, by facts that are equalities inside the simplex.
    attracts     the residuals are |x - x*| and each |r - rest|. So x tends to x*, which is therefore unique.
    converges    they are the moves of x and each |r - rest|. Along any subsequence with a limit x', the scores then
                 move by h c U(x') and x stays put. Under a projection that makes x' a Nash equilibrium. Under a softmax
                 x' is interior, as D is bounded, so U(x') = 0. Now take x' for x*: V tends to 0 along the subsequence,
                 and never rises, so x tends to x' (Opial's argument). In a flow x's moves need no residual if a memory
                 rests at a multiple of x, or has a policy: the memory's rate tends to 0, and x follows it.
    approaches   the same residuals in a potential game, where V is only bounded below. Every limit point x' is a Nash
                 equilibrium, or under a softmax pays each player the same for all actions in use. With `logit`,
                 |u - k z| is a residual too, or a flow's z has the rate c (u - k z) with c > 0 while x comes to a
                 halt. So x' is a logit equilibrium. There may be more than one limit point.

All this holds for every positive value of each parameter, and if `smaller`, for every constant step up to `step`.
The method is that of Taylor, Van Scoy and Lessard (2018), "Lyapunov functions for first-order methods".
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import combinations, permutations
from typing import Any

from nashcheck.verify.certificates.plain.laurent import Laurent, forms_by_monomial, is_nonnegative
from nashcheck.verify.certificates.plain.reading import read, require

Named = dict[str, Laurent]
_NIL, _POLYNOMIAL = Laurent(), {str: Fraction}
_MOST_MEMORIES, _MOST_MOMENTS = 4, 9
# A higher degree only helps, and no product in a window of that length needs more.
_BERNSTEIN_DEGREE = 16
THEOREM_FORM = {
    "claim": str,
    "choice": ("softmax", "projection"),
    "temperature": _POLYNOMIAL,
    "phases": [[[_POLYNOMIAL]]],
    "step?": Fraction,
    "smaller": bool,
    "games": ("monotone", "zero-sum", "potential"),
    "mu": Fraction,
    "lipschitz?": Fraction,
    "conclusion": ("bounded", "conserved", "attracts", "converges", "approaches"),
    "interior": bool,
    "logit?": _POLYNOMIAL,
    "rate": Fraction,
    "rest": [[_POLYNOMIAL]],
    "history": int,
    "function": _POLYNOMIAL,
    "floor": {str: _POLYNOMIAL},
    "fall": {str: _POLYNOMIAL},
}


def _combined(weights: Sequence[Laurent], vectors: Sequence[Laurent]) -> Laurent:
    require(len(weights) == len(vectors), "a row of the rule or of its rest has the wrong length")
    return sum((weight * vector for weight, vector in zip(weights, vectors)), _NIL)


class StatedRule:
    """The rule of a claim, its step, and its states of rest, which are confirmed. `drifts` has each phase's c."""

    def __init__(self, stated: Mapping[str, Any]) -> None:
        self.step: Fraction | None = stated.get("step")
        self.is_flow, self.is_softmax = self.step is None, stated["choice"] == "softmax"
        self.largest_step = self.step if stated["smaller"] else None
        require(len(stated["phases"]) == 1 and not stated["smaller"] if self.step is None else self.step > 0,
                "a flow has one phase and no step, and a step is positive")  # fmt: skip
        self.h = Laurent.of("step" if stated["smaller"] else self.step or 1)
        self.temperature = self.scalar(stated["temperature"])
        self.logit = self.scalar(stated["logit"]) if "logit" in stated else None
        require(self.is_positive(self.temperature), "the temperature is not positive")
        require(self.logit is None or (self.is_softmax and self.is_positive(self.logit)), "it has no logit equilibrium")
        self.phases = [[list(map(self.scalar, row)) for row in phase] for phase in stated["phases"]]
        self.rests = [list(map(self.scalar, row)) for row in stated["rest"]]
        self.memories = [f"r{j + 1}" for j in range(len(self.rests))]
        require(set(map(len, self.phases)) == {1 + len(self.rests)}, "each memory needs a rate and a value at rest")
        fits = len(self.rests) <= _MOST_MEMORIES and (stated["history"] + 1) * len(self.phases) < _MOST_MOMENTS
        require(fits, "the rule or the window is too large to check")
        self.drifts = list(self._drifts())

    def polynomial(self, written: Mapping[str, Fraction]) -> Laurent:
        return Laurent.parsed(written).at({} if self.is_flow else {"step": self.h})

    def scalar(self, written: Mapping[str, Fraction]) -> Laurent:
        require(not (found := self.polynomial(written)).unknowns, "a coefficient depends on more than parameters")
        return found

    def is_nonnegative(self, polynomial: Laurent) -> bool:
        return all(map(is_nonnegative, forms_by_monomial(polynomial, self.largest_step, _BERNSTEIN_DEGREE).values()))

    def is_positive(self, scalar: Laurent) -> bool:
        return self.is_nonnegative(scalar) and bool(scalar.at({"step": Laurent.of(self.step or 1)}))

    def at_rest(self, state: Named) -> Named:
        vectors = [state["z"], state["x"], state["u"]]
        return {name: _combined(row, vectors) for name, row in zip(self.memories, self.rests)}

    def rates(self, state: Named, moment: int) -> Named:
        vectors = [state[name] for name in ("z", *self.memories, "x", "u")]
        phase = self.phases[moment % len(self.phases)]
        return {name: _combined(row, vectors) for name, row in zip(("z", *self.memories), phase)}

    def _drifts(self) -> Iterator[Laurent]:
        z, x, u = map(Laurent.of, ("z[0]", "x[0]", "u[0]"))
        state = {"z": z if self.is_softmax else x, "x": x, "u": u if self.logit is None else self.logit * z}
        state.update(resting := self.at_rest(state))
        for moment in range(len(self.phases)):
            rates = self.rates(state, moment)
            drift = rates["z"].derivative("u[0]")
            require(not rates["z"] - drift * u and self.is_nonnegative(drift), "an equilibrium is not at rest")
            require(moment or self.logit or self.is_positive(drift), "the rule may rest where there is no equilibrium")
            state.update({name: state[name] + self.h * rates[name] for name in self.memories})
            yield drift
        require(not any(state[name] - resting[name] for name in self.memories), "a memory is not at rest")


class RunWindow:
    """What a claim's rule, class and conclusion give: its `moments`, and the expressions for its `floor` and `fall`.

    Those are the facts, and each distance or residual, whose names are `strict` as their multiples must be positive.
    """

    def __init__(self, stated: Mapping[str, Any]) -> None:
        self.rule = rule = StatedRule(stated)
        self.games, self.conclusion, interior = stated["games"], stated["conclusion"], stated["interior"]
        self.mu, self.rate = Fraction(stated["mu"]), Fraction(stated["rate"])
        self.lipschitz = Fraction(stated.get("lipschitz", 0))  # 0 stands for no bound.
        self.is_potential = self.games == "potential"
        self.has_scores = bool(not rule.is_softmax or interior or rule.logit or self.is_potential)
        has_policies = rule.is_softmax and interior and not (self.is_potential or rule.logit)
        at_scores = [has_policies and [c.terms for c in row] == [{(): 1}, {}, {}] for row in rule.rests]
        # For the scores and each memory that has a policy: the names of that and of its divergence from x*.
        self.policies = {"z": ("x", "D")}
        self.policies.update({r: (f"y{r[1:]}", f"D{r[1:]}") for r, has in zip(rule.memories, at_scores) if has})
        self._require_sense(stated)

        self.last = stated["history"] * len(rule.phases)
        self.moments = [self._first_moment()]
        for _ in range(0 if rule.is_flow else self.last + len(rule.phases)):
            self.moments.append(self._next_moment())
        self.floor = {**self._facts(self.last), **dict(self._distances())}
        self.fall = {**self._facts(len(self.moments) - 1), **dict(self._limit_facts()), **dict(self._residuals())}
        if self.conclusion == "conserved":
            equalities = ("monotone", "lossless", "normal", "equilibrium")
            self.fall = {name: fact for name, fact in self.fall.items() if name.startswith(equalities)}
        self.strict = {name for name in (*self.floor, *self.fall) if name.startswith(("distance", "residual"))}
        hidden = () if self.has_scores else ("z",)
        # What V may depend on.
        self.names = [f"{name}[{i}]" for i in range(self.last + 1) for name in self.moments[i] if name not in hidden]

    def _require_sense(self, stated: Mapping[str, Any]) -> None:
        rule, conclusion = self.rule, self.conclusion
        require(self.is_potential == (conclusion == "approaches"), "potential games have a conclusion of their own")
        require(self.games == "monotone" or not self.mu, "only monotone games have a modulus")
        require("lipschitz" not in stated or self.lipschitz > 0, "the Lipschitz constant is not positive")
        require(not (rule.is_flow and stated["history"]), "a flow has no history")
        is_rate = conclusion == "attracts" and self.rate > 0 and self.rate * (rule.step or 0) < 1
        require(is_rate or not self.rate, "the rate is out of range")
        require(conclusion != "converges" or (self.has_scores and not rule.logit), "it needs an interior equilibrium")
        can_conserve = rule.is_flow and self.games == "zero-sum" and stated["interior"] and not rule.logit
        require(conclusion != "conserved" or can_conserve, "only a flow around an interior equilibrium conserves V")
        rows = [*rule.rests, *(row for phase in rule.phases for row in phase)]
        require(self.has_scores or not any(row[0] for row in rows), "the rule reads scores that may not be bounded")

    def _values(self, moment: int) -> Named:
        names = [value for _, value in self.policies.values()] if self.rule.is_softmax else ["F"]
        return {name: Laurent.of(f"{name}[{moment}]") for name in names + ["P"] * self.is_potential}

    def _first_moment(self) -> Named:
        """The free vectors are chosen so that each way to be at rest is one of them."""
        state = {"x": Laurent.of("x[0]"), "u": Laurent.of("u[0]")}
        state["z"] = Laurent.of("z[0]" if self.has_scores else 0) if self.rule.is_softmax else state["x"]
        state.update({r: rest + Laurent.of(f"{r}[0]") for r, rest in self.rule.at_rest(state).items()})
        state.update({y: state["x"] + Laurent.of(f"{y}[0]") for y, _ in self.policies.values() if y != "x"})
        return {**state, **self._values(0)}

    def _velocity(self, moment: int) -> Named:
        """The change of each vector after this moment, over h."""
        free = {name: Laurent.of(f"d{name}[{moment}]") for name in ("u", *(y for y, _ in self.policies.values()))}
        velocity = {**self.rule.rates(self.moments[moment], moment), **free}
        return velocity if self.rule.is_softmax else {**velocity, "z": free["x"]}

    def _next_moment(self) -> Named:
        state, velocity = self.moments[-1], self._velocity(len(self.moments) - 1)
        moved = {name: state[name] + self.rule.h * change for name, change in velocity.items()}
        return {**moved, **self._values(len(self.moments))}

    def _normal(self, moment: int) -> Laurent:
        """What the projection takes away from the rate of z at this moment."""
        return self.rule.rates(self.moments[moment], moment)["z"] - self._velocity(moment)["x"]

    def _facts(self, last: int) -> Named:
        """Those of the moments up to the `last`, and of x*, which is called *."""
        points = {str(i): state for i, state in enumerate(self.moments[: last + 1])}
        points["*"] = dict.fromkeys(self.moments[0], _NIL)
        facts: Named = {}
        for (i, a), (j, b) in combinations(points.items(), 2):
            if j != "*" or not self.is_potential:
                facts.update(self._game_facts(f"{i} {j}", b["x"] - a["x"], b["u"] - a["u"]))
        for (i, a), (j, b) in permutations(points.items(), 2) if self.is_potential and self.lipschitz else ():
            if "*" not in (i, j):
                move = b["x"] - a["x"]
                excess, most = b["P"] - a["P"] - a["u"] * move, move * move * (self.lipschitz / 2)
                facts.update({f"above {i} {j}": most + excess, f"below {i} {j}": most - excess})
        return {**facts, **dict(self._softmax_facts(last) if self.rule.is_softmax else self._normal_facts(points))}

    def _game_facts(self, label: str, dx: Laurent, du: Laurent) -> Iterator[tuple[str, Laurent]]:
        if not self.is_potential:
            yield f"monotone {label}", dx * dx * self.mu - du * dx
        if self.games == "zero-sum":
            yield f"lossless {label}", du * dx
        if self.lipschitz:
            yield f"lipschitz {label}", dx * dx * self.lipschitz**2 - du * du

    def _softmax_facts(self, last: int) -> Iterator[tuple[str, Laurent]]:
        points = [
            (f"{y}[{i}]", state[scores], state[y], state[value])
            for i, state in enumerate(self.moments[: last + 1])
            for scores, (y, value) in self.policies.items()
        ]
        pairs = permutations if self.has_scores else combinations
        for (i, z, x, d), (j, later_z, later_x, later_d) in pairs([*points, ("*", _NIL, _NIL, _NIL)], 2):
            least = self.rule.temperature * (later_x - x) * (later_x - x)
            yield f"pinsker {i} {j}", d - later_d + (later_z - z) * later_x - least

    def _normal_facts(self, points: Mapping[str, Named]) -> Iterator[tuple[str, Laurent]]:
        """The normal at x* is c U(x*). Nothing is known of one at the first moment of an update."""
        for i in range(len(points) - 1):
            here, before = self.moments[i], i if self.rule.is_flow else i - 1
            yield f"equilibrium {i}", here["F"]
            for j, there in points.items() if before >= 0 else ():
                loss = self.rule.drifts[before % len(self.rule.drifts)] * (there["F"] - here["F"])
                if there is not here:
                    yield f"normal {i} {j}", loss - self._normal(before) * (there["x"] - here["x"])

    def _limit_facts(self) -> Iterator[tuple[str, Laurent]]:
        """Those of a flow's rates, at almost every time. G[0] is the rate of F, or -c <U(x*), x - x*> for a softmax."""
        if not self.rule.is_flow:
            return
        rate, loss = self._velocity(0), Laurent.of("G[0]")
        yield from self._game_facts("rates", rate["x"], rate["u"])
        if not self.rule.is_softmax:
            work = self._normal(0) * rate["x"] - self.rule.drifts[0] * loss
            yield from (("normal rates", work), ("normal reversed rates", -work))
        elif not self.has_scores:
            yield "equilibrium 0", loss
        for scores, (y, _) in self.policies.items() if self.rule.is_softmax and self.has_scores else ():
            yield f"pinsker {y} rates", rate[scores] * rate[y] - self.rule.temperature * rate[y] * rate[y] * 2

    def _distances(self) -> Iterator[tuple[str, Laurent]]:
        """In a potential game there are none, but there are expressions that are bounded below."""
        state = self.moments[self.last]
        for i, each in enumerate(self.moments[: self.last + 1] if self.is_potential else ()):
            yield from ((f"bounded {name} {i}", -each[name] * each[name]) for name in "xu")
            yield from ((f"bounded P {i}", each["P"]), (f"bounded -P {i}", -each["P"]))
        for name in () if self.is_potential else ("z", *self.rule.memories):
            has_policy = self.rule.is_softmax and name in self.policies
            yield f"distance {name}", state[self.policies[name][1]] if has_policy else state[name] * state[name]

    def _residuals(self) -> Iterator[tuple[str, Laurent]]:
        if self.conclusion in ("bounded", "conserved"):
            return
        rule, state = self.rule, self.moments[-1]
        gaps = {
            r: state[self.policies[r][0]] - state["x"] if r in self.policies else state[r] - rest
            for r, rest in rule.at_rest(state).items()
        }
        # A flow's scores relax to u / k by themselves, if they gain from u.
        relaxes = rule.is_flow and rule.is_positive(rule.rates(self.moments[0], 0)["z"].derivative("u[0]"))
        follows_memory = len(self.policies) > 1 or any(
            not z and not u and rule.is_positive(x) for z, x, u in rule.rests
        )
        if self.conclusion == "attracts":
            gaps["x"] = state["x"]
        elif rule.logit or not (rule.is_flow and follows_memory):
            gaps.update({f"move {p}": self._velocity(self.last + p)["x"] for p in range(len(rule.phases))})
        if rule.logit and self.is_potential and not relaxes:
            gaps["logit"] = state["u"] - rule.logit * state["z"]
        yield from ((f"residual {name}", gap * gap) for name, gap in gaps.items())

    def value(self, function: Laurent, shift: int = 0) -> Laurent:
        """V in the free vectors, so many moments later."""
        later = enumerate(self.moments[shift:])
        return function.at({f"{name}[{i}]": vector for i, state in later for name, vector in state.items()})

    def decrease(self, function: Laurent) -> Laurent:
        """The fall of V in a cycle, or the rate of its fall, less `rate` h V."""
        rule, state, now = self.rule, self.moments[0], self.value(function)
        if not rule.is_flow:
            return now - self.value(function, len(rule.phases)) - now * rule.h * self.rate
        rate = self._velocity(0)
        rate.update({value: rate[scores] * state[y] for scores, (y, value) in self.policies.items()})
        rate.update(F=Laurent.of("G[0]"), P=state["u"] * rate["x"])
        if not self.has_scores:
            rate["D"] -= Laurent.of("G[0]")
        slopes = [self.value(function.derivative(f"{name}[0]")) for name in rate]
        return -_combined(slopes, list(rate.values())) - now * self.rate


def check_theorem(entry: Mapping[str, Any]) -> str:
    """What is proved, in words. Raises ValueError, saying why, unless the claim is."""
    window = RunWindow(stated := read(entry, THEOREM_FORM))
    rule, function = window.rule, window.rule.polynomial(stated["function"])
    require(function.unknowns <= set(window.names), "V depends on something that is not in its window")
    for form in forms_by_monomial(function, None, 0).values():
        shapes = {tuple(name[0].isupper() for name in unknowns) for unknowns in form}
        require(shapes <= {(True,), (False, False)}, "V is not a quadratic form plus multiples of D, F and P")
    conditions = (("floor", window.floor, window.value(function)), ("fall", window.fall, window.decrease(function)))
    for key, expressions, remainder in conditions:
        require(stated[key].keys() <= expressions.keys(), f"{key}: it uses a fact that is not known to hold")
        for name, expression in expressions.items():
            multiple = rule.scalar(stated[key].get(name, {}))
            has_sign = rule.is_positive(multiple) if name in window.strict else rule.is_nonnegative(multiple)
            require(has_sign, f"{key}: the multiple of {name!r} is not shown to be positive")
            remainder -= multiple * expression
        require(rule.is_nonnegative(remainder), f"{key}: the remainder is not a sum of squares")
    require(window.conclusion != "conserved" or not remainder, "V is not conserved")
    return theorem_in_words(stated)


def theorem_in_words(stated: Mapping[str, Any]) -> str:
    """A clause. `stated` has numbers, as `read` gives them."""
    rule, mu, lipschitz = StatedRule(stated), stated["mu"], stated.get("lipschitz")
    games = {-1: "strongly monotone", 0: stated["games"], 1: "hypomonotone"}[(mu > 0) - (mu < 0)]
    traits = [f"modulus {abs(mu)}"] * bool(mu) + [f"Lipschitz constant at most {lipschitz}"] * bool(lipschitz)
    traits += ["an equilibrium that plays every action"] * stated["interior"]
    subject = "flow" if rule.is_flow else f"update at {'every step up to' if stated['smaller'] else 'step'} {rule.step}"
    limit = "Nash equilibrium"
    if rule.logit:
        temperature = _polynomial_in_words(rule.logit * rule.temperature)
        limit = "logit equilibrium at " + (
            "its temperature" if temperature == "temperature" else f"temperature {temperature}"
        )
    elif rule.is_softmax and stated["games"] == "potential":
        limit = "profile in which a player's actions in use all earn the same, which need not be a Nash equilibrium"
    outcome = {
        "bounded": f"stays near {'that' if stated['interior'] else 'any'} {limit} if it starts near its state of rest",
        "conserved": "conserves V inside the simplex, so no other orbit there comes to rest at that equilibrium",
        "attracts": f"converges from every start to the one {limit}",
        "converges": f"converges from every start to a {limit}",
        "approaches": f"has, from every start, no limit point but a {limit}",
    }[stated["conclusion"]]
    with_traits = f" with {' and '.join(traits)}" if traits else ""
    return f"in every {games} game{with_traits}, the rule's {subject} {outcome}"


def _polynomial_in_words(polynomial: Laurent) -> str:
    terms = ((key.replace(" ", "*"), c) for key, c in polynomial.written().items())
    parts = (str(c) if key == "1" else {"1": "", "-1": "-"}.get(str(c), f"{c}*") + key for key, c in terms)
    return " + ".join(parts).replace("+ -", "- ") or "0"


def rule_in_words(entry: Mapping[str, Any]) -> Iterator[str]:
    """Its equations, for the reader to compare with the paper's."""
    rule = StatedRule(read({key: entry[key] for key in entry if {key, f"{key}?"} & set(THEOREM_FORM)}, THEOREM_FORM))
    names = ("z", *rule.memories, "x", "u")
    for number, phase in enumerate(rule.phases, 1):
        for name, row in zip(names, phase):
            rate = " + ".join(f"({_polynomial_in_words(c)}) {vector}" for c, vector in zip(row, names) if c) or "0"
            yield f"in phase {number}, " * (len(rule.phases) > 1) + f"the rate of {name} is {rate}"
    softmax = f"the softmax of z / ({_polynomial_in_words(rule.temperature)})"
    yield f"x is {softmax if rule.is_softmax else 'z, projected on the simplex'}, and u is the payoff at x"
