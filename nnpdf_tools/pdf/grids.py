"""The x and Q nodes on which PDFs are stored, and interpolation between the x nodes."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.special import lambertw

from nnpdf_tools.arrays import Array, Float

X_MIN = 1e-9
Q_MAX = 1e5

_X_NODES = 196
_X_STRETCH = 30.0
_Q_NODES = 50
_LAMBDA_SQUARED = 0.0625


def stretched(x: Float[Array, "x"] | float, stretch: float = _X_STRETCH) -> Float[Array, "x"]:
    """Return y = ln(1/x) + stretch (1 - x): logarithmic at small x, linear at large x."""
    return np.asarray(-np.log(x) + stretch * (1 - x))


def unstretched(y: Float[Array, "x"], stretch: float = _X_STRETCH) -> Float[Array, "x"]:
    """Return the x whose `stretched` value is y, by Lambert's W function."""
    return np.asarray(lambertw(stretch * np.exp(stretch - y)).real / stretch)


X_GRID = unstretched(np.linspace(stretched(X_MIN), 0, _X_NODES))
X_GRID[[0, -1]] = X_MIN, 1


def interpolate(xf: Float[Array, "grid ..."], x: Float[Array, "x"]) -> Float[Array, "x ..."]:
    """Evaluate a PDF given on X_GRID, by a quintic spline in the variable of the grid."""
    from scipy.interpolate import make_interp_spline  # slow to import, and a fit needs none

    return np.asarray(make_interp_spline(-stretched(X_GRID), xf, k=5)(-stretched(x)))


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
