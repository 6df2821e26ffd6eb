"""Evolve PDFs that are given on X_GRID at Q0, to the nodes of an LHAPDF set."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.evolution.dglap import solve
from nnpdf_tools.evolution.grid import EvolutionGrid
from nnpdf_tools.evolution.lattice import sample_points
from nnpdf_tools.pdf.bases import EVOLUTION_TO_PARTONS, PARTONS, in_components
from nnpdf_tools.pdf.grids import X_GRID, b_splines, to_b_splines


class Evolution:
    """Evolves PDFs to the nodes of `grid`, by default those of a set. `xif` is that of `solve`."""

    def __init__(
        self, theory: TheoryCard, grid: EvolutionGrid | None = None, xif: float = 1.0
    ) -> None:
        self.grid = grid = grid or EvolutionGrid.of(theory)
        self._solution = solution = solve(theory, grid.scales, xif)
        self._present = grid.present(theory)
        self._is_q0 = (grid.q == theory.Q0) & (grid.nf == theory.active_flavours(theory.Q0))
        self._is_q0 &= xif == 1 and grid.x is X_GRID
        self._to_partons = EVOLUTION_TO_PARTONS[:, solution.rows].T
        self._levels = [
            (
                own,
                csr_array(b_splines(points.ravel()) * (points.reshape(-1, 1) < 1)),
                solution.weights[:, :, level, : points.shape[1]].swapaxes(1, 2).copy(),
            )
            for level, own, points in sample_points(grid.x)
        ]

    def evolve(self, initial: Float[Array, "grid parton"]) -> Float[Array, "x q parton"]:
        """Evolve one PDF. Its rounding depends on no other, so ranks may share a set in any way."""
        solution, xf = self._solution, np.empty((len(self.grid.x), len(self.grid.q), len(PARTONS)))
        splines = to_b_splines() @ in_components(initial, solution.basis.components)
        for own, at_points, weights in self._levels:
            samples = np.ascontiguousarray((at_points @ splines).T)[solution.columns]
            entries = samples.reshape(len(samples), own.sum(), -1) @ weights
            xf[own] = np.tensordot(entries, self._to_partons, (0, 0))
        if self._is_q0.any():
            xf[:-1, self._is_q0] = initial[:-1, None]
        return np.where(self._present, xf, 0.0)

    def evolve_each(
        self, initial: Sequence[Float[Array, "grid parton"]]
    ) -> Iterator[Float[Array, "x q parton"]]:
        """Evolve some PDFs, one at a time."""
        return map(self.evolve, initial)
