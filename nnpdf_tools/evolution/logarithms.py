"""Conversions whose logarithms follow from the evolution: thresholds, and a varied scale.

If f' = A f, where f evolves by the splitting functions P and f' by P', then

    dA / d ln mu^2 = P' A - A P.

With A = sum of a^n A_n(L) and L = ln mu^2 + constant, that gives each A_n from its value at L = 0.
"""

from collections.abc import Callable, Sequence
from functools import cache
from math import log

import numpy as np
from numpy.polynomial.polynomial import polypow

from nnpdf_tools.evolution.coupling import beta, decoupling
from nnpdf_tools.evolution.flavours import (
    components,
    from_sectors,
    heavy,
    partons_in,
    rotation,
)
from nnpdf_tools.evolution.kernels import Kernels
from nnpdf_tools.evolution.lattice import ZERO, Convolution, weights_of
from nnpdf_tools.evolution.nodes import Distribution
from nnpdf_tools.evolution.runge_kutta import State, integrate

_C_F = 4 / 3

Series = Sequence[Convolution]  # the coefficients of 1, a, a^2, ...


def summed(series: Series, a: float) -> Convolution:
    """Return the value of a series at a coupling."""
    return sum((a**n * term for n, term in enumerate(series)), ZERO)


def scale_factor(kernels: Kernels, nf: int, logarithm: float) -> Series:
    """Return K, for which f(Q) = K f(mu) at the kernels' order, with L = ln(mu^2 / Q^2):

    K = 1 - a L P0 + a^2 [-L P1 + L^2 (P0 P0 - beta_0 P0) / 2] + ...,   a = a(mu)
    """
    splitting = [from_sectors(p, nf) for p in kernels.splitting[nf]]
    start = [Convolution.identity(components(nf))] + [ZERO] * (len(splitting) - 1)
    return _with_logarithms(start, [ZERO] * len(start), lambda _: splitting, nf, logarithm)


def matching(kernels: Kernels, nf: int, logarithm: float, *, upwards: bool) -> Series:
    """Return the matrix from nf flavours to nf + 1, or back, as a series in a(nf + 1).

    L is ln(mu^2 / m^2). The way back is the inverse series: the exact inverse has a pole at large
    x. An intrinsic heavy quark is matched to O(a) only, as in eko.
    """
    up = rotation(components(nf + 1), partons_in(nf))
    down = rotation(components(nf), partons_in(nf + 1))
    start = [Convolution.identity(components(nf)), _of_heavy_quark(nf + 1)]
    start += [from_sectors(term, nf) for term in kernels.matching[nf][2:]]
    after = [down @ from_sectors(p, nf + 1) @ up for p in kernels.splitting[nf + 1]]

    def before(at: float) -> Series:
        """Return the splitting functions with nf flavours, as a series in a(nf + 1)."""
        ratio, own = decoupling(nf, at, upwards=False), kernels.splitting[nf]
        powers = [np.append(polypow(ratio, k + 1), [0] * len(own)) for k in range(len(own))]
        terms = ((float(powers[k][n - k]) * own[k] for k in range(n + 1)) for n in range(len(own)))
        return [from_sectors(sum(term, ZERO), nf) for term in terms]

    series = _with_logarithms(start[: len(after)], after, before, nf + 1, logarithm)
    series = _without_higher_orders_of(heavy(nf + 1), series)
    if upwards:
        return [up @ term for term in series]
    inverse = [series[0]]
    for n in range(1, len(series)):
        inverse.append(-1 * sum((series[n - k] @ inverse[k] for k in range(n)), ZERO))
    return [term @ down for term in _without_higher_orders_of(heavy(nf + 1), inverse)]


def _with_logarithms(
    start: Series, after: Series, before: Callable[[float], Series], nf: int, logarithm: float
) -> Series:
    """Solve the equation above. A_n has degree n in L, so one step of Runge-Kutta is exact."""

    def slope(at: float, series: State) -> State:
        splitting, slopes = before(at), [ZERO] * len(series)
        for n in range(len(series)):
            for k, term in enumerate(series[:n]):
                j = n - 1 - k
                slopes[n] += after[j] @ term - term @ splitting[j] + k * beta(nf)[j] * term
        return slopes

    return integrate(slope, start, 0, logarithm, abs(logarithm) or 1)


def _without_higher_orders_of(columns: Sequence[str], series: Series) -> Series:
    return [
        Convolution({key: w for key, w in term.entries.items() if n < 2 or key[1] not in columns})
        for n, term in enumerate(series)
    ]


@cache
def _of_heavy_quark(quark: int) -> Convolution:
    """Return the O(a) matching of an intrinsic heavy quark at mu = m (arXiv:1510.00009):

    A_hh = -2 C_F [(1 + z^2) / (1 - z) (2 ln(1 - z) + 1)]_+
    A_gh = -2 C_F (1 + (1 - z)^2) / z (2 ln z + 1)
    """
    to_quark = weights_of(
        Distribution(
            singular=lambda z: (1 + z**2) / (1 - z) * (2 * log(1 - z) + 1),
            local=lambda x: log(1 - x) * (2 * log(1 - x) + x**2 + 2 * x - 1) - 2 * x,
        )
    )
    to_gluon = weights_of(Distribution(lambda z: (1 + (1 - z) ** 2) / z * (2 * log(z) + 1)))
    plus, minus = heavy(quark)
    entries = {(plus, plus): to_quark, (minus, minus): to_quark, ("g", plus): to_gluon}
    return -2 * _C_F * Convolution(entries)
