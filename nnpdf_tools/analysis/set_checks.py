"""What must hold for an evolved PDF. A set that fails is not written."""

from functools import cache

import numpy as np

from nnpdf_tools.arrays import Array, Bool, Float
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.evolution.grid import EvolutionGrid
from nnpdf_tools.pdf.bases import ANTIQUARKS, PARTONS, QUARKS, in_components
from nnpdf_tools.pdf.fit_basis import Basis
from nnpdf_tools.pdf.grids import X_MIN, interpolation_matrix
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
        unconserved(grid, xf) or _broken_sum_rule(xf[:, 0], basis) or _wrong_coupling(grid, theory)
    )


def breaks_a_sum_rule(xf: Float[Array, "... grid parton"], basis: Basis) -> Bool[Array, "..."]:
    """Tell whether the values on the grid do not meet a sum rule that the card imposes."""
    return np.asarray(_sum_rules(xf, basis)[1].any(axis=-1))


def _broken_sum_rule(xf: Float[Array, "grid parton"], basis: Basis) -> str | None:
    for rule, value, is_broken in zip(basis.sum_rules, *_sum_rules(xf, basis), strict=True):
        if is_broken:
            return f"its {rule.name} sum rule gives {value:.4f}, and not {rule.target:g}"
    return None


def _sum_rules(
    xf: Float[Array, "... grid parton"], basis: Basis
) -> tuple[Float[Array, "... rule"], Bool[Array, "... rule"]]:
    """Return the integral of each sum rule, and whether it is too far from its target."""
    rules = basis.normalisation(quadrature(RESULT_NODES))
    own = [basis.components.index(rule.component) for rule in basis.sum_rules]
    mixing = (np.eye(len(basis.components)) + rules.others)[own]
    used = np.flatnonzero(mixing.any(axis=0))
    values = in_components(xf, [basis.components[n] for n in used])
    terms = rules.weights[used] * np.tensordot(values, _to_quadrature(), (-2, 1))
    sums, sizes = (t.sum(axis=-1) @ mixing[:, used].T for t in (terms, np.abs(terms)))
    return sums, np.abs(sums - rules.target[own]) > _INTEGRAL_TOLERANCE * sizes


@cache
def _to_quadrature() -> Float[Array, "node grid"]:
    return interpolation_matrix(quadrature()[0])


@cache
def _conserved() -> list[tuple[str, Float[Array, "parton kind"], Float[Array, "grid"], float]]:
    """Return each quantity's name, partons and weights, and its factor to a density in ln x."""
    (x, dx), unit = quadrature(), np.eye(len(PARTONS))
    valence = unit[:, QUARKS] - unit[:, ANTIQUARKS]
    return [
        ("momentum", np.ones((len(PARTONS), 1)), dx @ _to_quadrature(), X_MIN),
        ("valence number", valence, dx / x @ _to_quadrature(), 1),
    ]


def unconserved(grid: EvolutionGrid, xf: Float[Array, "grid q parton"]) -> str | None:
    """Say if the total momentum or a quark's valence number changes with Q. DGLAP keeps both."""
    xf = np.asarray(xf, float)
    for name, partons, weights, per_log_x in _conserved():
        integrals = np.tensordot(weights, xf, 1) @ partons
        edge = per_log_x * np.abs(xf[:_LOWEST_NODES] @ partons).max(axis=0).max(axis=1)
        size = np.abs(weights) @ np.abs(xf[:, 0] @ partons).sum(axis=1)
        allowed = _INTEGRAL_TOLERANCE * size + _LEAK * np.maximum(edge, edge[0])
        for n, kind in np.argwhere(np.abs(integrals - integrals[0]) > allowed[:, None]):
            return (
                f"its {name} goes from {integrals[0, kind]:.4f} at Q0 to "
                f"{integrals[n, kind]:.4f} at {grid.q[n]:g} GeV"
            )
    return None


def _wrong_coupling(grid: EvolutionGrid, theory: TheoryCard) -> str | None:
    for q, expected in ((theory.Qref, theory.alphas), (theory.MZ, grid.alpha_s_mz)):
        blocks = (grid.nf == nf for nf in sorted(set(grid.nf.tolist())))
        found = [  # at a threshold, on either side
            1 / np.interp(np.log(q), np.log(grid.q[block]), 1 / grid.alpha_s[block])
            for block in blocks
            if grid.q[block][0] <= q <= grid.q[block][-1]
        ]
        if found and not any(abs(value / expected - 1) < _ALPHA_S_TOLERANCE for value in found):
            return f"its alpha_s({q:g} GeV) is {found[0]:.5f}, and not {expected:.5f}"
    return None
