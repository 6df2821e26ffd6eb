"""Evolution as a matrix on the nodes of FK tables, from Q0 to any Q."""

from dataclasses import dataclass

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.evolution.coupling import lowest_scale
from nnpdf_tools.evolution.dglap import Solution, solve
from nnpdf_tools.evolution.grid import EvolutionGrid, scales_from
from nnpdf_tools.evolution.lattice import sample_points
from nnpdf_tools.evolution.nodes import NODES, interpolation, lagrange
from nnpdf_tools.pdf.bases import EVOLUTION_TO_PARTONS, PARTONS
from nnpdf_tools.pdf.grids import log_log

_ROUND_OFF = 1e-13


@dataclass(frozen=True)
class Operator:
    """DGLAP evolution as a matrix, from the `components` at Q0 to the partons at Q."""

    grid: EvolutionGrid
    solution: Solution
    matrices: Float[Array, "q entry node node"]  # for each entry of the solution

    @property
    def components(self) -> tuple[str, ...]:
        """The components of the evolution basis at Q0."""
        return self.solution.basis.components

    def flavours(self, q: float) -> int:
        """Return the number of active quarks at Q."""
        return int(self.grid.nf[max(0, int(np.searchsorted(self.grid.q, q, "right")) - 1)])

    def weights_at_q0(
        self, weights: Float[Array, "... parton node"], q: float
    ) -> Float[Array, "... component node"]:
        """Turn weights of x f at Q into weights of x f at Q0."""
        used = np.flatnonzero(q_weights := self._q_weights(q))
        matrices = np.tensordot(q_weights[used], self.matrices[used[0] : used[-1] + 1], 1)
        rotated = EVOLUTION_TO_PARTONS.T[self.solution.rows] @ weights
        parts = np.einsum("...ex,exn->...en", rotated, matrices, optimize=weights.ndim > 2)
        return np.asarray(np.eye(len(self.components))[:, self.solution.columns] @ parts)

    def matrix(self, q: float) -> Float[Array, "parton node component node"]:
        """Return the whole matrix that takes x f on the nodes from Q0 to Q."""
        unit = np.eye(len(PARTONS) * len(NODES)).reshape(len(PARTONS), len(NODES), len(PARTONS), -1)
        return self.weights_at_q0(unit, q)

    def _q_weights(self, q: float) -> Float[Array, "q"]:
        """Interpolate among the Q nodes of one number of flavours."""
        block, weights = self.grid.nf == self.flavours(q), np.zeros(len(self.grid.q))
        weights[block] = lagrange(log_log(self.grid.q[block]), log_log(np.array([q])))[0]
        return weights


def evolution_operator(theory: TheoryCard, most_flavours: int = 6) -> Operator:
    """Return a theory's operator, with its XIF, in the scheme that has at most this many quarks."""
    scales = scales_from(theory, lowest_scale(theory), most_flavours)
    solution = solve(theory, scales, theory.XIF)
    matrices = np.empty((len(scales), len(solution.rows), len(NODES), len(NODES)))
    for level, own, points in sample_points(NODES):
        polynomials = interpolation(points.ravel()).reshape(*points.shape, -1)
        weights = solution.weights[:, :, level, : points.shape[1]]
        matrices[:, :, own] = np.tensordot(weights, polynomials, (2, 1)).swapaxes(0, 1)
    matrices[np.abs(matrices) < _ROUND_OFF] = 0
    return Operator(EvolutionGrid.at(theory, scales, NODES), solution, matrices)
