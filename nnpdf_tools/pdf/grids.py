"""The x and Q nodes on which PDFs are stored, and interpolation between the x nodes.

This needs no scipy, whose import would double the time of a command such as `postfit`.
"""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from nnpdf_tools.arrays import Array, Float

X_MIN = 1e-9
Q_MAX = 1e5

_X_NODES = 196
_X_STRETCH = 30.0
_DEGREE = 5
_NEWTON_STEPS = 12
_Q_NODES = 50
_LAMBDA_SQUARED = 0.0625


def stretched(x: Float[Array, "x"] | float, stretch: float = _X_STRETCH) -> Float[Array, "x"]:
    """Return y = ln(1/x) + stretch (1 - x): logarithmic at small x, linear at large x."""
    return np.asarray(-np.log(x) + stretch * (1 - x))


def unstretched(y: Float[Array, "x"], stretch: float = _X_STRETCH) -> Float[Array, "x"]:
    """Return the x whose `stretched` value is y, by Newton's method."""
    log_x = np.minimum(stretch - y, 0.0)  # too high, from where the steps cannot overshoot
    for _ in range(_NEWTON_STEPS):
        log_x -= (y + log_x + stretch * np.expm1(log_x)) / (1 + stretch * np.exp(log_x))
    return np.asarray(np.exp(log_x))


X_GRID = unstretched(np.linspace(stretched(X_MIN), 0, _X_NODES))
X_GRID[[0, -1]] = X_MIN, 1


def interpolate(xf: Float[Array, "grid ..."], x: Float[Array, "x"]) -> Float[Array, "x ..."]:
    """Evaluate a PDF given on X_GRID, by a quintic spline in the variable of the grid."""
    return np.tensordot(interpolation_matrix(x), xf, 1)


def interpolation_matrix(x: Float[Array, "x"]) -> Float[Array, "x grid"]:
    """Return the matrix that `interpolate` applies."""
    return np.asarray(b_splines(x) @ to_b_splines())


def b_splines(x: Float[Array, "x"]) -> Float[Array, "x spline"]:
    """Return the B-splines of the not-a-knot spline on X_GRID, by de Boor's recursion.

    Each is zero beyond three nodes to either side, or a few more at the ends of the grid.
    """
    nodes, at, skipped = -stretched(X_GRID), -stretched(x).reshape(-1, 1), (_DEGREE + 1) // 2
    knots = np.r_[[nodes[0]] * (_DEGREE + 1), nodes[skipped:-skipped], [nodes[-1]] * (_DEGREE + 1)]
    last = np.clip(np.searchsorted(knots, at, "right") - 1, _DEGREE, _X_NODES - 1)
    values = np.ones_like(at)
    for degree in range(1, _DEGREE + 1):
        high = last + 1 + np.arange(degree)
        left, right = knots[high - degree], knots[high]
        shares, values = values / (right - left), np.zeros((len(at), degree + 1))
        values[:, :-1] += shares * (right - at)
        values[:, 1:] += shares * (at - left)
    splines = np.zeros((len(at), _X_NODES))
    np.put_along_axis(splines, last + np.arange(-_DEGREE, 1), values, axis=1)
    return splines.reshape(*np.shape(x), _X_NODES)


@cache
def to_b_splines() -> Float[Array, "spline grid"]:
    """Return the matrix that takes values on X_GRID to the coefficients of the B-splines."""
    return np.linalg.inv(b_splines(X_GRID))


def log_log(q: Float[Array, "q"] | float) -> Float[Array, "q"]:
    """Return ln ln(Q^2 / Lambda^2), in which PDFs evolve almost linearly."""
    return np.asarray(np.log(np.log(np.square(q) / _LAMBDA_SQUARED)))


def q_grids(q0: float, thresholds: Sequence[float]) -> list[Float[Array, "q"]]:
    """Return the Q nodes for each number of flavours, uniform in `log_log`.

    Each threshold ends one grid and starts the next. From 1.65 GeV with one threshold at
    4.92 GeV, the grids have 12 and 38 nodes, as NNPDF's have.
    """
    edges = np.array([q0, *(q for q in thresholds if q0 < q < Q_MAX), Q_MAX])
    t = log_log(edges)
    grids = []
    for (low, high), limits in zip(pairwise(t), pairwise(edges), strict=True):
        # LHAPDF's cubic interpolation needs four nodes.
        nodes = max(4, 1 + round((_Q_NODES - 2) * (high - low) / (t[-1] - t[0])))
        q = np.sqrt(_LAMBDA_SQUARED * np.exp(np.exp(np.linspace(low, high, nodes))))
        q[[0, -1]] = limits
        grids.append(q)
    return grids
