"""The solution of the DGLAP equations, from Q0 to any scales, as matrices of convolutions.

With a fixed number of flavours, and the coupling as the variable,

    df / d ln a = -(P0 + a P1 + ...) / (beta_0 + a beta_1 + ...) f = -(R0 + a R1 + ...) f.

The exact solution takes the first form. The truncated one (arXiv:2202.02338) is f_0 + f_1 + ...
up to the theory's order, where f_n has n powers of a, and starts anew at each threshold:

    df_n / d ln a = -(R0 f_n + a R1 f_(n-1) + ... + a^n Rn f_0)
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import exp, log

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.evolution.coupling import beta, coupling
from nnpdf_tools.evolution.flavours import (
    SECTORS,
    components,
    from_sectors,
    partons_in,
    rotation,
)
from nnpdf_tools.evolution.grid import Scale
from nnpdf_tools.evolution.kernels import Kernels, kernels_origin, load_kernels
from nnpdf_tools.evolution.lattice import SPACINGS, STEPS, ZERO, Convolution
from nnpdf_tools.evolution.logarithms import matching, scale_factor, summed
from nnpdf_tools.evolution.runge_kutta import State, integrate
from nnpdf_tools.pdf.bases import EVOLUTION, PARTONS_TO_EVOLUTION
from nnpdf_tools.pdf.fit_basis import Basis
from nnpdf_tools.storage.cache import cached

_STEP = 0.025  # in ln a


@dataclass(frozen=True)
class Solution:
    """The convolutions that take the components of `basis` at Q0 to the evolution basis at each Q.

    Most components do not mix, so only the entries of that matrix that are not zero are kept.
    """

    basis: Basis
    rows: list[int]  # for each entry, its place in the evolution basis
    columns: list[int]  # and in `basis`
    weights: Float[Array, "entry q level step"]


def basis_at_q0(theory: TheoryCard) -> Basis:
    """Return the components that are independent at Q0: the active quarks, and fitted charm."""
    return Basis.of_quarks(max(theory.active_flavours(theory.Q0), 3 + theory.IC))


def solve(theory: TheoryCard, scales: Sequence[Scale], xif: float = 1.0) -> Solution:
    """Evolve from Q0 to these scales, which should be in order.

    With a factor `xif`, the last stretch ends at xif Q, and K f(xif Q) stands for f(Q).
    """
    card = theory.parameters | {"ID": None}
    inputs = ["evolution", card, theory.n3lo_variation, scales, xif, kernels_origin()]
    return Solution(basis_at_q0(theory), *cached(inputs, lambda: _solve(theory, scales, xif)))


def _solve(
    theory: TheoryCard, scales: Sequence[Scale], xif: float
) -> tuple[list[int], list[int], Float[Array, "entry q level step"]]:
    kernels, basis = load_kernels(theory.PTO, theory.n3lo_variation), basis_at_q0(theory)
    found: list[Convolution] = []
    for nf, group in groupby(scales, key=lambda scale: scale[1]):
        start, so_far = _up_to(theory, kernels, nf)
        couplings = [coupling(theory, xif * q, nf) for q, _ in group]
        back = rotation(dict(zip(EVOLUTION, PARTONS_TO_EVOLUTION, strict=True)), partons_in(nf))
        factor = [back @ term for term in scale_factor(kernels, nf, 2 * log(xif))]
        stretches = _stretches(theory, kernels, nf, start, couplings)
        found += [
            summed(factor, a) @ (e @ so_far) for a, e in zip(couplings, stretches, strict=True)
        ]
    keys = sorted({key for matrix in found for key in matrix.entries})
    absent = np.zeros((len(SPACINGS), STEPS[-1]))
    return (
        [EVOLUTION.index(row) for row, _ in keys],
        [basis.components.index(column) for _, column in keys],
        np.array([[matrix.entries.get(key, absent) for matrix in found] for key in keys]),
    )


def _up_to(theory: TheoryCard, kernels: Kernels, nf: int) -> tuple[float, Convolution]:
    """Return the coupling where the stretch with nf flavours starts, and the way there from Q0."""
    own, basis = theory.active_flavours(theory.Q0), basis_at_q0(theory)
    a = coupling(theory, theory.Q0, own)
    so_far = rotation(components(own), dict(zip(basis.components, basis.to_partons.T, strict=True)))
    while own != nf:
        lighter, upwards = own - (own > nf), own < nf
        threshold, logarithm = theory.matching_scale(lighter)
        (stretch,) = _stretches(theory, kernels, own, a, [coupling(theory, threshold, own)])
        series = matching(kernels, lighter, logarithm, upwards=upwards)
        so_far = summed(series, coupling(theory, threshold, lighter + 1)) @ (stretch @ so_far)
        own += 1 if upwards else -1
        a = coupling(theory, threshold, own)
    return a, so_far


def _stretches(
    theory: TheoryCard, kernels: Kernels, nf: int, start: float, ends: Sequence[float]
) -> Iterator[Convolution]:
    """Yield the evolution with nf flavours, from one coupling to each of some others."""
    splitting, betas = kernels.splitting[nf], beta(nf)[: theory.PTO + 1]
    r: list[Convolution] = []
    for n, p in enumerate(splitting):
        r.append(1 / betas[0] * (p - sum((betas[n - k] * r[k] for k in range(n)), ZERO)))

    def exact(t: float, f: State) -> State:
        a = exp(t)
        return [-1 / sum(b * a**n for n, b in enumerate(betas)) * (summed(splitting, a) @ f[0])]

    def truncated(t: float, f: State) -> State:
        return [-1 * summed([r[k] @ f[n - k] for k in range(n + 1)], exp(t)) for n in range(len(f))]

    is_exact = theory.ModEv == "EXA"
    state: State = [Convolution.identity(SECTORS)] + [ZERO] * (0 if is_exact else theory.PTO)
    for end in ends:
        state = integrate(exact if is_exact else truncated, state, log(start), log(end), _STEP)
        start = end
        yield from_sectors(sum(state, ZERO), nf, keep_heavy=True)
