"""What must hold for an evolved PDF. A set that fails is not written."""

from functools import cache

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.evolution.grid import EvolutionGrid
from nnpdf_tools.pdf.bases import ANTIQUARKS, QUARKS, in_components
from nnpdf_tools.pdf.fit_basis import Basis
from nnpdf_tools.pdf.grids import X_GRID, X_MIN, interpolate
from nnpdf_tools.pdf.sum_rules import RESULT_NODES, quadrature

_INTEGRAL_TOLERANCE = 2e-3  # of the integral of |f|
_ALPHA_S_TOLERANCE = 5e-4
_SINGLE_PRECISION = 1e-6
# Evolution carries partons below X_MIN: up to about as many as there are in the last unit of ln x.
_LEAK = 2.0
_LOWEST_NODES = 10


def evolution_fault(
    grid: EvolutionGrid,
    xf: Float[Array, "grid q parton"],
    fitted: Float[Array, "grid parton"],
    theory: TheoryCard,
    basis: Basis,
) -> str | None:
    """Return what is wrong with the evolution of a fitted PDF, if anything."""
    if not np.isfinite(xf).all():
        return "it is not finite"
    if not np.isclose(grid.q[0], theory.Q0, rtol=1e-6):
        return f"it starts at {grid.q[0]:g} GeV, and not at Q0"
    # LHAPDF takes the last of the nodes at one Q.
    at_q0 = xf[:-1, np.isclose(grid.q, theory.Q0, rtol=1e-7)]
    scale = np.abs(fitted[:-1]).max(axis=1)[:, None, None]
    if (np.abs(at_q0 - fitted[:-1, None]) > _SINGLE_PRECISION * scale + 1e-12).any():
        return "it differs from the fit at Q0"
    return (
        _unconserved(grid, xf) or broken_sum_rule(xf[:, 0], basis) or _wrong_coupling(grid, theory)
    )


def broken_sum_rule(xf: Float[Array, "grid parton"], basis: Basis) -> str | None:
    """Name a sum rule that the card imposes, and that the values on the grid do not meet."""
    rules = basis.normalisation(quadrature(RESULT_NODES))
    terms = rules.weights * (_to_quadrature() @ in_components(xf, basis.components)).T
    mixing = np.eye(len(terms)) + rules.others
    sums, sizes = mixing @ terms.sum(axis=1), mixing @ np.abs(terms).sum(axis=1)
    for rule in basis.sum_rules:
        n = basis.components.index(rule.component)
        if abs(sums[n] - rule.target) > _INTEGRAL_TOLERANCE * sizes[n]:
            return f"its {rule.name} sum rule gives {sums[n]:.4f}, and not {rule.target:g}"
    return None


@cache
def _to_quadrature() -> Float[Array, "node grid"]:
    return interpolate(np.eye(len(X_GRID)), quadrature()[0])


def _unconserved(grid: EvolutionGrid, xf: Float[Array, "grid q parton"]) -> str | None:
    """Say if the total momentum or a quark's valence number changes with Q. DGLAP keeps both."""
    x, dx = quadrature()
    for name, values, weights, per_log_x in (
        ("momentum", xf.sum(axis=2, keepdims=True, dtype=float), dx, X_MIN),
        ("valence number", xf[..., QUARKS] - xf[..., ANTIQUARKS], dx / x, 1),
    ):
        on_grid = weights @ _to_quadrature()
        integrals = np.tensordot(on_grid, values, 1)
        edge = per_log_x * np.abs(values[:_LOWEST_NODES]).max(axis=(0, 2))
        size = np.abs(on_grid) @ np.abs(values[:, 0]).sum(axis=1)
        allowed = _INTEGRAL_TOLERANCE * size + _LEAK * np.maximum(edge, edge[0])
        for n, kind in np.argwhere(np.abs(integrals - integrals[0]) > allowed[:, None]):
            return (
                f"its {name} goes from {integrals[0, kind]:.4f} at Q0 to "
                f"{integrals[n, kind]:.4f} at {grid.q[n]:g} GeV"
            )
    return None


def _wrong_coupling(grid: EvolutionGrid, theory: TheoryCard) -> str | None:
    for q, expected in ((theory.Qref, theory.alphas), (theory.MZ, grid.alpha_s_mz)):
        blocks = (grid.nf == nf for nf in np.unique(grid.nf))
        found = [  # at a threshold, on either side
            1 / np.interp(np.log(q), np.log(grid.q[block]), 1 / grid.alpha_s[block])
            for block in blocks
            if grid.q[block][0] <= q <= grid.q[block][-1]
        ]
        if found and not any(abs(value / expected - 1) < _ALPHA_S_TOLERANCE for value in found):
            return f"its alpha_s({q:g} GeV) is {found[0]:.5f}, and not {expected:.5f}"
    return None
