"""The x nodes of the tables that are built here: interpolation on them, and convolution."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import lambertw

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.pdf.grids import X_MIN, stretched, unstretched

_INTERVALS = 60
_STRETCH = 10.0
_STENCIL = 6  # nodes, so polynomials of degree 5
_Y = np.linspace(0, stretched(X_MIN, _STRETCH), _INTERVALS + 1)

# From large x to small, without x = 1, where every PDF vanishes. This is `unstretched`, with the
# last bits that the bundled tables have: at a node, they decide how many panels `Quadrature` takes.
NODES = np.append(lambertw(_STRETCH * np.exp(_STRETCH - _Y[1:-1])).real / _STRETCH, X_MIN)

# Gauss-Legendre nodes and weights, for the end of an integral at the largest z, and for the rest.
_NEAR_END, _ELSEWHERE = map(np.polynomial.legendre.leggauss, (16, 5))


def lagrange(
    grid: Float[Array, "node"], at: Float[Array, "point"], size: int = _STENCIL
) -> Float[Array, "point node"]:
    """Return the weights of Lagrange's polynomial through the nearest nodes of a rising grid."""
    size = min(size, len(grid))
    first = np.clip(np.searchsorted(grid, at) - size // 2, 0, len(grid) - size)
    stencil = first[:, None] + np.arange(size)
    near, itself = grid[stencil], np.eye(size, dtype=bool)
    factors = (at[:, None] - near)[:, None, :] / (near[:, :, None] - near[:, None, :] + itself)
    weights = np.zeros((len(at), len(grid)))
    np.put_along_axis(weights, stencil, np.where(itself, 1, factors).prod(axis=2), axis=1)
    return weights


def interpolation(x: Float[Array, "x"]) -> Float[Array, "x node"]:
    """Return the matrix that takes x f from the nodes to these x."""
    return lagrange(_Y, stretched(x, _STRETCH))[:, 1:]


class Distribution(NamedTuple):
    """A coefficient or matching function, in the three parts of hep-ph/9907472:

        C(z) = regular(z) + [singular(z)]_+ + c delta(1 - z)

    `local(x)` is c minus the integral of `singular` from 0 to x.
    """

    regular: Callable[[float], float] | None = None
    singular: Callable[[float], float] | None = None
    local: Callable[[float], float] | None = None


class Quadrature:
    """Convolves distributions with a PDF at one x. With G = x f,

        x (C * f)(x) = int_x^1 dz [regular G(x/z) + singular (G(x/z) - G(x))] + local(x) G(x).

    One set of z serves all the nodes, which is what makes building tables fast.
    """

    def __init__(self, x: float, z_max: float = 1.0) -> None:
        """Choose the points in z. Distributions must vanish above `z_max`, which must exceed x."""
        end = float(stretched(x / z_max, _STRETCH))
        # Logarithms of 1 - z, and thresholds, lie at that end: crowd the points there, as t^4.
        width = min(end, 2 * _Y[1])
        t = (_NEAR_END[0] + 1) / 2
        edges = np.linspace(0, end - width, 1 + int(np.ceil((end - width) / (2 * _Y[1]))))
        half = np.diff(edges)[:, None] / 2
        y = np.append(end - width * t**4, edges[:-1, None] + half * (_ELSEWHERE[0] + 1))
        dy = np.append(2 * width * t**3 * _NEAR_END[1], half * _ELSEWHERE[1])
        u = unstretched(y, _STRETCH)
        z = np.minimum(x / u, z_max * (1 - 1e-14))
        self._x, self._z, self._dz = x, z.tolist(), dy * z / (1 + _STRETCH * u)
        self._at_x, self._at_u = interpolation(np.array([x]))[0], interpolation(u)

    def __call__(self, c: Distribution) -> Float[Array, "node"]:
        """Return the weight of x f at each node."""
        weights = (c.local(self._x) if c.local else 0.0) * self._at_x
        if c.regular:
            weights += (self._dz * list(map(c.regular, self._z))) @ self._at_u
        if c.singular:
            weights += (self._dz * list(map(c.singular, self._z))) @ (self._at_u - self._at_x)
        return np.asarray(weights)


def convolution_matrix(c: Distribution) -> Float[Array, "node node"]:
    """Return the matrix that takes x f to x (C * f)."""
    return np.array([Quadrature(x)(c) for x in NODES])
