"""DIS observables as weights of x f at Q0: FONLL, target-mass corrections and isospin."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from math import sqrt
from typing import NamedTuple

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.data.observables import DisObservable
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.evolution.coupling import coupling, coupling_in_terms_of_varied
from nnpdf_tools.evolution.nodes import NODES, Distribution, convolution_matrix
from nnpdf_tools.evolution.operators import Operator
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.theory.building.coefficients import MASSIVE, MASSLESS, MASSLESS_LIMIT, Coefficients
from nnpdf_tools.theory.building.cross_sections import cross_section_factors

_STRUCTURE_FUNCTIONS = ("F2", "FL", "F3")
_IN_A_NEUTRON = [PARTONS.index({1: 2, 2: 1, -1: -2, -2: -1}.get(p, p)) for p in PARTONS]


class _Scheme(NamedTuple):
    most_flavours: int
    order: int
    terms: list[tuple[int, float, Coefficients]]  # each with its sign and its lowest Q


class DisPrediction:
    """One observable in FONLL (arXiv:2401.15187):

        F = F(massless) + sum over c and b of [F(massive) - its massless limit, above the mass]

    Each bracket takes the PDFs and the coupling of the scheme in which its quark is heavy.
    """

    def __init__(
        self,
        theory: TheoryCard,
        observable: DisObservable,
        operator: Callable[[TheoryCard, int], Operator],
    ) -> None:
        """`operator` gives a theory's evolution with at most some number of quarks."""
        self._theory, self._observable, self._operator = theory, observable, operator
        order = theory.PTO if theory.PTODIS is None else theory.PTODIS
        massless = Coefficients(theory, observable, MASSLESS, order)
        self._schemes = [_Scheme(6, order, [(1, 0.0, massless)])]
        order += theory.FNS == "FONLL-B" and order == 1
        for nf in (3, 4)[: theory.MaxNfPdf - 2] if theory.FNS != "ZM-VFNS" else ():
            massive, limit = (
                Coefficients(theory, observable, scheme, order, nf)
                for scheme in (MASSIVE, MASSLESS_LIMIT)
            )
            threshold = (*theory.thresholds, np.inf)[nf - 3]
            self._schemes.append(_Scheme(nf, order, [(1, 0.0, massive), (-1, threshold, limit)]))

    def rows(
        self, theories: Sequence[TheoryCard], x: float, q2: float, y: float
    ) -> list[Float[Array, "component node"]]:
        """Return the weights of x f at Q0 for a point (x, Q^2, y), with each theory's scales."""
        q, rows = sqrt(q2), [np.zeros(())] * len(theories)
        for scheme, by_order in zip(self._schemes, self._at_q(x, q2, y), strict=True):
            for number, theory in enumerate(theories):
                operator = self._operator(theory, scheme.most_flavours)
                powers = _powers_of_coupling(theory, q, operator.flavours(q), scheme.order)
                weights = np.tensordot(powers, by_order, 1)
                rows[number] = rows[number] + operator.weights_at_q0(weights, q)
        return rows

    def _at_q(self, x: float, q2: float, y: float) -> Iterator[Float[Array, "order parton node"]]:
        """Yield each scheme's weights of x f at Q, for each power of its coupling at Q."""
        observable = self._observable
        mu = self._theory.MP**2 / q2 if self._theory.TMC and observable.target_mass else 0.0
        if observable.is_cross_section:
            factors = cross_section_factors(observable, self._theory, x, q2, y, mu)
        else:
            factors = np.array([kind == observable.kind for kind in _STRUCTURE_FUNCTIONS], float)
        xi, transforms = target_mass_corrections(x, mu, factors, with_g2=self._theory.TMC == 3)
        for scheme in self._schemes:
            proton = np.zeros((3, len(PARTONS), len(NODES)))
            for sign, lowest, coefficients in scheme.terms:
                for kind, transform in transforms.items() if sqrt(q2) >= lowest else ():
                    proton += sign * coefficients.weights(kind, xi, q2) @ transform
            yield observable.protons * proton + (1 - observable.protons) * proton[:, _IN_A_NEUTRON]


def _powers_of_coupling(theory: TheoryCard, q: float, nf: int, order: int) -> Float[Array, "3"]:
    """Return 1, a(Q) and a(Q)^2, each as a series in a_R = a(XIR Q) that stops at this order.

    In FONLL a_R has the nf of its piece, and otherwise that of XIR Q, as in NNPDF's tables.
    """
    varied = theory.XIR * q
    a = coupling(theory, varied, theory.active_flavours(varied) if theory.FNS == "ZM-VFNS" else nf)
    series = [coupling_in_terms_of_varied(power, nf, theory.XIR) for power in range(3)]
    return np.array(
        [sum(c * a**n for n, c in enumerate(own, p) if n <= order) for p, own in enumerate(series)]
    )


def target_mass_corrections(
    x: float, mu: float, factors: Float[Array, "3"], *, with_g2: bool
) -> tuple[float, dict[str, Float[Array, "node node"]]]:
    """Express factors . (F2, FL, x F3) by the uncorrected functions at xi (arXiv:0709.1775):

          F2 = x^2 / (xi^2 r^3) F2(xi)    + 6 mu x^3 / r^4 h2 + 12 mu^2 x^4 / r^5 g2
          FL = x^2 / (xi^2 r) FL(xi)      + 4 mu x^3 / r^2 h2 + 8 mu^2 x^4 / r^3 g2
        x F3 = x^2 / (xi^2 r^2) xi F3(xi) + 2 mu x^3 / r^3 h3

    Here mu = M^2 / Q^2, r^2 = 1 + 4 mu x^2 and xi = 2 x / (1 + r); TMC = 1 leaves g2 out. The
    integrals h and g are convolutions, which commute with the coefficient functions. So return
    xi, and for each structure function the matrix to apply to the PDF first.
    """
    r = sqrt(1 + 4 * mu * x**2)
    xi, (of_f2, of_fl, of_f3) = 2 * x / (1 + r), factors
    shifted = (x / xi) ** 2 * np.eye(len(NODES))
    h = mu * x**3 / xi * _integrals()[0]
    g = mu**2 * x**4 * _integrals()[1] * with_g2
    transforms = (
        of_f2 * (shifted / r**3 + 6 * h / r**4 + 12 * g / r**5)
        + of_fl * (4 * h / r**2 + 8 * g / r**3),
        of_fl * shifted / r,
        of_f3 * (shifted / r**2 + 2 * h / r**3),
    )
    return xi, {
        kind: t for kind, t in zip(_STRUCTURE_FUNCTIONS, transforms, strict=True) if t.any()
    }


@cache
def _integrals() -> list[Float[Array, "node node"]]:
    """Return the matrices of xi int du F(u) / u^2 and of int du (u - xi) F(u) / u^2, from xi."""
    return [convolution_matrix(Distribution(c)) for c in (lambda _: 1.0, lambda z: (1 - z) / z)]
