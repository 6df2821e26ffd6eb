"""What is computed from an ensemble of PDFs: distances, luminosities, integrals and exponents."""

from functools import cache
from typing import NamedTuple

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.pdf.bases import ANTIQUARKS, PARTONS, QUARKS
from nnpdf_tools.pdf.fit_basis import Basis
from nnpdf_tools.pdf.grids import interpolation_matrix
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.pdf.sum_rules import quadrature
from nnpdf_tools.pdf.uncertainty import ErrorType, with_mean


def at_x(xf: Float[Array, "replica grid f"], x: Float[Array, "x"]) -> Float[Array, "replica x f"]:
    """Interpolate each replica from the standard x grid to these x."""
    return np.asarray(interpolation_matrix(x) @ xf)


class MemberValues(NamedTuple):
    """Some quantity for each member of a set."""

    name: str
    errors: ErrorType
    values: Float[Array, "member ..."]

    @classmethod
    def of_replicas(cls, name: str, replicas: Float[Array, "replica ..."]) -> "MemberValues":
        """Treat replicas as the members of a Monte Carlo set, with their mean as member 0."""
        return cls(name, ErrorType(), with_mean(replicas))


def distance(one: MemberValues, other: MemberValues) -> Array:
    """Return the distance between two sets' central values: about 1 for equivalent fits.

    d = |m1 - m2| / sqrt(s1^2 / N1 + s2^2 / N2)
    """
    first, second = (c.errors.pdf_uncertainty(c.values).central for c in (one, other))
    error = np.hypot(*(c.errors.error_of_central(c.values) for c in (one, other)))
    return np.asarray(np.abs(first - second) / np.where(error, error, np.inf))


def luminosities(pdf: PdfSet, mass: float, root_s: float) -> Float[Array, "member 4"]:
    """Return the parton luminosities gg, qg, qq and qqbar at the invariant mass M.

    L_ij = 1/s int dx/x f_i(x, M) f_j(tau/x, M),    tau = M^2 / s
    """
    log_tau = 2 * np.log(mass / root_s)
    t, weights = _rapidity_rule()
    one = pdf.xf(np.exp(log_tau * (t + 1) / 2), mass)
    other = one[:, ::-1]  # the nodes are symmetric, so these are at tau / x
    g1, g2 = one[..., PARTONS.index(21)], other[..., PARTONS.index(21)]
    q1, q2 = (xf[..., QUARKS + ANTIQUARKS].sum(axis=2) for xf in (one, other))
    annihilation = np.sum(one[..., QUARKS] * other[..., ANTIQUARKS], axis=2)
    channels = np.stack([g1 * g2, 2 * q1 * g2, q1 * q2, 2 * annihilation], axis=1)
    return np.asarray(channels @ weights * -log_tau / 2 / mass**2)


@cache
def _rapidity_rule() -> tuple[Float[Array, "node"], Float[Array, "node"]]:
    return np.polynomial.legendre.leggauss(40)


def sum_rule_integrals(
    xf: Float[Array, "replica grid parton"],
) -> dict[str, Float[Array, "replica"]]:
    """Return each replica's total momentum, and int (q - qbar) dx for d, u, s and c."""
    x, dx = quadrature()
    momentum, number = np.stack([dx, dx / x]) @ interpolation_matrix(x)
    valence = number @ (xf[..., QUARKS] - xf[..., ANTIQUARKS])
    names = ("d valence", "u valence", "s valence", "c valence")
    return {"momentum": (momentum @ xf).sum(axis=1)} | dict(zip(names, valence.T, strict=False))


def effective_exponents(
    xf: Float[Array, "replica grid flavour"], x: Float[Array, "x"]
) -> tuple[Float[Array, "replica x flavour"], Float[Array, "replica x flavour"]]:
    """Return the powers of x and of 1 - x that the PDFs follow at each x (arXiv:1410.8849).

    alpha = -ln|f| / ln x,    beta = ln|f| / ln(1 - x)
    """
    log_f = np.log(np.maximum(np.abs(at_x(xf, x)), 1e-300) / x[:, None])
    return -log_f / np.log(x)[:, None], log_f / np.log1p(-x)[:, None]


def next_exponent_ranges(
    xf: Float[Array, "replica grid flavour"], basis: Basis
) -> dict[str, dict[str, list[float]]]:
    """Return each flavour's ranges of preprocessing exponents for the next fit.

    A range runs from the effective exponent's mean to twice as far as each 68% limit, and is the
    envelope of that over the x where it is taken.
    """
    alpha = effective_exponents(xf, np.array([1e-6, 1e-3]))[0]
    beta = effective_exponents(xf, np.array([0.65, 0.95]))[1]

    def envelope(values: Float[Array, "replica x"], lowest: float, highest: float) -> list[float]:
        low, high = 2 * np.quantile(values, [0.16, 0.84], axis=0) - values.mean(axis=0)
        limits = np.clip(sorted([low.min(), high.max()]), lowest, highest)
        return [float(f"{limit:.4g}") for limit in limits]

    return {
        name: {
            "smallx": envelope(
                alpha[:, : 1 if name in ("sng", "g") else 2, number],
                -np.inf,
                1 if name in basis.integrable else 2,
            ),
            "largex": envelope(beta[:, :, number], 0, np.inf),
        }
        for number, name in enumerate(basis.flavours)
    }
