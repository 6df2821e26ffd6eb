"""The strong coupling a = alpha_s / 4 pi, with da / d ln mu^2 = -a^2 (beta_0 + beta_1 a + ...)."""

from contextlib import suppress
from functools import lru_cache
from math import log, pi

from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.errors import InputError
from nnpdf_tools.evolution.runge_kutta import State, integrate

_ZETA_3 = 1.2020569031595942
_LOWEST_IN_TENTHS = 8  # of a GeV
_STEP = 0.2  # in ln mu^2
_LARGEST = 1.5 / (4 * pi)  # beyond this the pole is near, and no series in a has a meaning


def beta(nf: int) -> tuple[float, float, float, float]:
    """Return the coefficients of the beta function, to four loops (hep-ph/9701390)."""
    return (
        11 - 2 / 3 * nf,
        102 - 38 / 3 * nf,
        2857 / 2 - 5033 / 18 * nf + 325 / 54 * nf**2,
        149753 / 6
        + 3564 * _ZETA_3
        - (1078361 / 162 + 6508 / 27 * _ZETA_3) * nf
        + (50065 / 162 + 6472 / 81 * _ZETA_3) * nf**2
        + 1093 / 729 * nf**3,
    )


def decoupling(nf: int, logarithm: float, *, upwards: bool) -> tuple[float, float, float, float]:
    """Return the series of a(nf + 1) / a(nf) in a(nf), or that of its inverse in a(nf + 1).

    The logarithm is ln(mu^2 / m^2), with m the pole mass (hep-ph/9706430).
    """
    c1 = 2 / 3 * logarithm
    c2 = 14 / 3 + 38 / 3 * logarithm + c1**2
    c3 = 340.729 - 16.7981 * nf + (8941 - 409 * nf) / 27 * logarithm + 511 / 9 * logarithm**2
    c3 += c1**3
    return (1, c1, c2, c3) if upwards else (1, -c1, 2 * c1**2 - c2, 5 * c1 * (c2 - c1**2) - c3)


def coupling(theory: TheoryCard, q: float, nf: int) -> float:
    """Return a theory's a at Q in GeV, in the scheme with nf flavours.

    It is the exact solution, or with `ModEv: TRN` the expanded one, anew from each threshold.
    """
    a, scale = theory.alphas / (4 * pi), theory.Qref
    own, order, is_exact = theory.active_flavours(scale), theory.PTO, theory.ModEv == "EXA"
    try:
        while own != nf:
            lighter = own - (own > nf)
            threshold, logarithm = theory.matching_scale(lighter)
            a, scale = _run(a, scale, threshold, own, order, is_exact), threshold
            series = decoupling(lighter, logarithm, upwards=own < nf)[: order + 1]
            a *= sum(c * a**n for n, c in enumerate(series))
            own += 1 if own < nf else -1
        return _run(a, scale, q, nf, order, is_exact)
    except (ArithmeticError, ValueError):
        raise InputError(
            f"With alphas: {theory.alphas:g}, the coupling is too large for perturbation theory at "
            f"{q:g} GeV. Choose a theory with a lower alphas, or a higher Q0."
        ) from None


def lowest_scale(theory: TheoryCard) -> float:
    """Return the lowest Q that a theory predicts at: Q0, unless a lowered scale nears the pole."""
    if (factor := min(theory.XIF, theory.XIR)) >= 1:
        return theory.Q0
    for varied in (tenths / 10 for tenths in range(_LOWEST_IN_TENTHS, 100)):
        with suppress(InputError):
            if 4 * pi * coupling(theory, varied, 3) < 1:
                break
    return max(theory.Q0, varied / factor)


def coupling_in_terms_of_varied(power: int, nf: int, xir: float) -> tuple[float, float, float]:
    """Return a(Q)^power / a_R^power as a series in a_R = a(xir Q), to second order."""
    (beta0, beta1, *_), ln = beta(nf), 2 * log(xir)
    return 1, power * beta0 * ln, power * (beta1 * ln + (power + 1) / 2 * (beta0 * ln) ** 2)


@lru_cache(256)
def _run(a: float, start: float, end: float, nf: int, order: int, is_exact: bool) -> float:
    betas, t = beta(nf)[: order + 1], 2 * log(end / start)

    def slope(_: float, inverse: State) -> State:
        if inverse[0] < 1 / _LARGEST:
            raise OverflowError
        return [sum(b / inverse[0] ** n for n, b in enumerate(betas))]

    found = 1 / integrate(slope, [1 / a], 0, t, _STEP)[0] if is_exact else _expanded(a, t, betas)
    if not 0 < found < _LARGEST:
        raise OverflowError
    return float(found)


def _expanded(a0: float, t: float, betas: tuple[float, ...]) -> float:
    """Return the coupling after t = ln(mu^2 / mu0^2), as a series in the one-loop solution.

    This is eko's form (arXiv:2202.02338), with which NNPDF's tables were made. Its four-loop term
    has b_n = beta_n / beta_0 where the series has beta_n, and so has ours.
    """
    order, beta0 = len(betas) - 1, betas[0]
    b1, b2, b3 = (b / beta0 for b in (*betas, 0, 0, 0)[1:4])
    a = a0 / (1 + beta0 * a0 * t)
    ln, w = log(a / a0), a0 * t
    two_loops = a * (1 + b1 * a * ln)
    if order < 2:
        return two_loops
    three_loops = a * (1 + a * (a - a0) * (b2 - b1**2) + b1 * two_loops * log(two_loops / a0))
    fourth = (
        b1**3 * ln**2 * (2 * ln + 5)
        + 2 * beta0 * b1 * ln * (b2 + 2 * w * (b1**2 - beta0 * b2))
        + 2 * beta0**2 * w * (b1 * b2 - beta0 * b3)
        - (beta0 * w) ** 2 * (b1**3 - 2 * beta0 * b1 * b2 + beta0**2 * b3)
    )
    return three_loops + (order == 3) * a**4 * fourth / (2 * beta0**3)
