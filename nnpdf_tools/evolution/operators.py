"""Evolution as a matrix from Q0 to any Q, with a variable or a fixed number of flavours."""

from dataclasses import dataclass
from math import log, pi

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.evolution.exact import Evolution
from nnpdf_tools.evolution.grid import EvolutionGrid
from nnpdf_tools.evolution.nodes import (
    NODES,
    Distribution,
    convolution_matrix,
    interpolation,
    lagrange,
)
from nnpdf_tools.pdf.bases import EVOLUTION, EVOLUTION_TO_PARTONS, PARTONS, PARTONS_TO_EVOLUTION
from nnpdf_tools.pdf.fit_basis import Basis
from nnpdf_tools.pdf.grids import log_log

_C_F = 4 / 3
_CHARM = [PARTONS.index(-4), PARTONS.index(4)]
_BESIDE_THRESHOLD = 1e-6
_ROUND_OFF = 1e-13


@dataclass(frozen=True)
class Operator:
    """DGLAP evolution as a matrix, from the components of `basis` at Q0 to the partons at Q.

    Only Sigma and g mix, so evolving each x node's interpolation polynomial twice gives the whole
    matrix: once in every quark component, and once in the gluon. The results are the `responses`.
    """

    basis: Basis
    grid: EvolutionGrid
    responses: Float[Array, "q 2 evolution node node"]

    @property
    def components(self) -> tuple[str, ...]:
        """The components of the evolution basis at Q0."""
        return self.basis.components

    def alpha_s(self, q: float) -> float:
        """Return the strong coupling at Q, by interpolating 1 / alpha_s between the Q nodes."""
        return float(1 / (self._q_weights(q) @ (1 / self.grid.alpha_s)))

    def weights_at_q0(
        self, weights: Float[Array, "... parton node"], q: float
    ) -> Float[Array, "... component node"]:
        """Turn weights of x f at Q into weights of x f at Q0."""
        used = np.flatnonzero(q_weights := self._q_weights(q))
        response = np.tensordot(q_weights[used], self.responses[used[0] : used[-1] + 1], 1)
        rotated = EVOLUTION_TO_PARTONS.T @ weights
        parts = np.einsum("...ex,pexn->...pen", rotated, response, optimize=True)
        return np.asarray(np.tensordot(parts, self._sources(), ([-3, -2], [0, 1])).swapaxes(-1, -2))

    def matrix(self, q: float) -> Float[Array, "parton node component node"]:
        """Return the whole matrix that takes x f on the nodes from Q0 to Q."""
        unit = np.eye(len(PARTONS) * len(NODES)).reshape(len(PARTONS), len(NODES), len(PARTONS), -1)
        return self.weights_at_q0(unit, q)

    def _sources(self) -> Float[Array, "2 evolution component"]:
        """Tell which component at Q0 each response is due to. The zeros here are exact."""
        quarks = self.basis.to_evolution.copy()
        sigma, gluon = self.components.index("sng"), self.components.index("g")
        quarks[:, sigma] += quarks[:, gluon]
        quarks[:, gluon] = 0
        return np.stack([quarks, np.outer(quarks[:, sigma], np.eye(len(self.components))[gluon])])

    def _q_weights(self, q: float) -> Float[Array, "q"]:
        """Interpolate among the Q nodes of one number of flavours."""
        grid = self.grid
        block = grid.nf == grid.nf[max(0, int(np.searchsorted(grid.q, q, "right")) - 1)]
        weights = np.zeros(len(grid.q))
        weights[block] = lagrange(log_log(grid.q[block]), log_log(np.array([q])))[0]
        return weights


def evolution_operator(theory: TheoryCard) -> Operator:
    """Compute a theory's operator, by evolving each node's polynomial with hoppet."""
    evolution, basis = Evolution(theory), Basis.of_quarks(theory.active_flavours(theory.Q0))
    gluon = np.array([component == "g" for component in basis.components])
    responses = np.empty((len(evolution.grid.q), 2, len(EVOLUTION), len(NODES), len(NODES)))
    polynomials: dict[bytes, Array] = {}

    def polynomial(x: Float[Array, "x"], node: int) -> Float[Array, "x"]:
        if x.tobytes() not in polynomials:
            polynomials[x.tobytes()] = interpolation(x)
        return polynomials[x.tobytes()][:, node]

    for probe, partons in enumerate(np.stack([~gluon, gluon]) @ basis.to_partons.T):
        for node in range(len(NODES)):
            xf = evolution.evolve(lambda x: np.outer(polynomial(x, node), partons), NODES)  # noqa: B023
            responses[:, probe, :, :, node] = (xf @ PARTONS_TO_EVOLUTION.T).transpose(1, 2, 0)
    responses[np.abs(responses) < _ROUND_OFF] = 0
    return Operator(basis, evolution.grid, responses)


@dataclass(frozen=True)
class _ThreeFlavours(Operator):
    """Evolution with three flavours from the charm mass on. Intrinsic charm does not evolve."""

    start: Float[Array, "3-flavour_component+2 node component node"]  # from Q0 to the charm mass

    def weights_at_q0(
        self, weights: Float[Array, "... parton node"], q: float
    ) -> Float[Array, "... component node"]:
        at_mass = np.concatenate(
            [super().weights_at_q0(weights, q), weights[..., _CHARM, :]], axis=-2
        )
        return np.tensordot(at_mass, self.start, 2)


def fixed_flavour_operator(theory: TheoryCard, variable: Operator, nf: int) -> Operator:
    """Return the evolution of the same PDFs in the scheme that has nf light quarks at any Q."""
    if nf >= theory.active_flavours(theory.Q0):
        return evolution_operator(_capped(theory, nf, theory.Q0, variable.alpha_s(theory.Q0)))
    below, above = theory.mc * (1 - _BESIDE_THRESHOLD), theory.mc * (1 + _BESIDE_THRESHOLD)
    from_below, from_above = (
        evolution_operator(theory.model_copy(update={"Q0": q, "nf0": None, "IC": False}))
        for q in (below, above)
    )
    three = evolution_operator(_capped(theory, 3, below, from_below.alpha_s(below)))
    to_components = PARTONS_TO_EVOLUTION[
        [EVOLUTION.index(component) for component in variable.components]
    ]
    back_to_mass = np.linalg.tensorinv(np.tensordot(to_components, from_above.matrix(theory.Q0), 1))
    # Both sides of the matching are written in the three-flavour components, cbar and c.
    partons = np.hstack([three.basis.to_partons, np.eye(len(PARTONS))[:, _CHARM]])
    unmatched = np.tensordot(np.linalg.inv(to_components @ partons), back_to_mass, 1)
    columns = from_below.matrix(above), _charm_matching(theory, from_above.alpha_s(above))
    matching = np.tensordot(np.linalg.pinv(partons), np.concatenate(columns, axis=2), 1)
    # The inverse of 1 + d is expanded to 1 - d: the exact one has a pole at large x.
    return _ThreeFlavours(**vars(three), start=2 * unmatched - np.tensordot(matching, unmatched, 2))


def _capped(theory: TheoryCard, nf: int, q: float, alpha_s: float) -> TheoryCard:
    changes = {"MaxNfPdf": nf, "Q0": q, "Qref": q, "alphas": alpha_s, "nf0": None, "nfref": None}
    return theory.model_copy(update=changes | {"IC": False})  # intrinsic charm is kept apart


def _charm_matching(theory: TheoryCard, alpha_s: float) -> Float[Array, "parton node 2 node"]:
    """Take intrinsic cbar and c to four flavours at Q = m_c, to NLO (arXiv:1510.00009).

    K_cc = 1 - a 2 C_F [(1 + z^2) / (1 - z) (2 ln(1 - z) + 1)]_+
    K_gc = -a 2 C_F (1 + (1 - z)^2) / z (2 ln z + 1),    a = alpha_s / 4 pi
    """
    factor = -2 * _C_F * alpha_s / (4 * pi) * (theory.PTO > 0)
    to_charm = Distribution(
        singular=lambda z: (1 + z**2) / (1 - z) * (2 * log(1 - z) + 1),
        local=lambda x: log(1 - x) * (2 * log(1 - x) + x**2 + 2 * x - 1) - 2 * x,
    )
    to_gluon = Distribution(lambda z: (1 + (1 - z) ** 2) / z * (2 * log(z) + 1))
    matching = np.zeros((len(PARTONS), len(NODES), 2, len(NODES)))
    matching[_CHARM, :, [0, 1]] = np.eye(len(NODES)) + factor * convolution_matrix(to_charm)
    matching[PARTONS.index(21)] = factor * convolution_matrix(to_gluon)[:, None]
    return matching
