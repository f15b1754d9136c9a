"""The claims that a rest point is asymptotically stable, or unstable.

Let J be the Jacobian there and P symmetric. If P (J - σ) + (J - σ)ᵀP is positive definite, J has as many eigenvalues to
the right of σ as P has positive ones, and as many to the left as P has negative ones (the inertia theorem). At the
boundary the flow must keep to the faces. J is then block triangular, so a way of escape lies within the simplex.
"""

from dataclasses import dataclass
from fractions import Fraction

from flint import arb, arb_mat, fmpq_mat

from nashcheck.core.process_state import precision
from nashcheck.games.base import AnyGame
from nashcheck.verify.certificates.chain_values import rational
from nashcheck.verify.certificates.claim import Number, Numbers, Rows
from nashcheck.verify.certificates.definite import is_positive_definite
from nashcheck.verify.certificates.flows.field import PRECISION, Field, FlowClaim
from nashcheck.verify.certificates.learning.duals import plain


@dataclass(frozen=True, kw_only=True)
class PointClaim(FlowClaim):
    """A rest point on the centre's face has every coordinate within `radius` of the centre. P is the `form`."""

    radius: Number
    form: Rows

    def _check_inertia(self, field: Field, shift: Number) -> fmpq_mat:
        form = field.square(self.form)
        field.require_kept_faces()
        with precision(PRECISION):
            shifted = self._jacobian(field) - field.identity * arb(rational(shift))
            if form != form.transpose() or not is_positive_definite(arb_mat(form) * shifted):
                raise ValueError("the form is not proved to grow along the linearised flow")
        return form

    def _jacobian(self, field: Field) -> arb_mat:
        residual, jacobian = field.enclosed([arb(0)] * field.size)
        if self.radius == 0 and field.rests_exactly:
            return jacobian
        # Krawczyk's test, within the face: there is a zero in the box Y if -C f(0) + (I - C J(Y)) Y lies inside Y.
        held = {i for i, (k, a) in enumerate(field.free) if field.centre[k][a] == 0}
        moving, radius = [i for i in range(field.size) if i not in held], arb(rational(self.radius))
        box = [arb(0) if i in held else radius.union(-radius) for i in range(field.size)]
        probabilities = field.probabilities(list(map(plain, box)))
        if not all(p.value > 0 for p, played in zip(probabilities, field.played, strict=True) if played):
            raise ValueError("the box around the centre leaves its face")
        jacobian = field.enclosed(box)[1]
        if not moving:
            return jacobian
        within = arb_mat([[jacobian[i, j] for j in moving] for i in moving])
        try:
            inverse = within.mid().inv().mid()
        except ZeroDivisionError:
            raise ValueError("no rest point is proved to lie within the radius") from None
        sides, values = arb_mat([[box[i]] for i in moving]), arb_mat([[residual[i, 0]] for i in moving])
        identity = arb_mat([[int(i == j) for j in moving] for i in moving])
        if not all(
            abs(entry) < radius for entry in ((identity - inverse * within) * sides - inverse * values).entries()
        ):
            raise ValueError("no rest point is proved to lie within the radius")
        return jacobian


@dataclass(frozen=True, kw_only=True)
class StableClaim(PointClaim):
    """σ is 0, and P is negative definite."""

    tag = "stable"

    @property
    def conclusion(self) -> str:
        return "a rest point within the stated radius is asymptotically stable"

    def check(self, game: AnyGame) -> None:
        form = self._check_inertia(Field(self, game), Fraction(0))
        with precision(PRECISION):
            if not is_positive_definite(arb_mat(-form)):
                raise ValueError("the form is not negative definite")


@dataclass(frozen=True, kw_only=True)
class UnstableClaim(PointClaim):
    """σ is the `shift`, which is not negative, and P is positive in the `direction`."""

    tag = "unstable"
    shift: Number
    direction: Numbers

    @property
    def conclusion(self) -> str:
        return "a rest point within the stated radius is unstable"

    def check(self, game: AnyGame) -> None:
        form = self._check_inertia(Field(self, game), self.shift)
        row = fmpq_mat([list(map(rational, self.direction))])
        if self.shift < 0 or row.ncols() != form.nrows() or (row * form * row.transpose())[0, 0] <= 0:
            raise ValueError("this needs a shift that is not negative, and a direction in which the form is positive")
