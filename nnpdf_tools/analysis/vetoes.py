"""The quality criteria that a replica must meet to be published (arXiv:2109.02671)."""

from dataclasses import dataclass
from functools import cache
from statistics import median

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.card.thresholds import Thresholds
from nnpdf_tools.pdf.bases import in_components
from nnpdf_tools.pdf.fit_basis import Basis
from nnpdf_tools.pdf.grids import interpolation_matrix

_ARC_SEGMENTS = ((1e-6, 1e-4), (1e-4, 1e-2), (1e-2, 1.0))
_ARC_POINTS = 199
_SMALL_X = np.array([1e-9, 1e-8, 1e-7])


@dataclass(frozen=True)
class VetoMetrics:
    """The numbers of one replica that the vetoes look at."""

    chi2_per_point: float
    arc_lengths: Float[Array, "component"]
    integrability: Float[Array, "component"]


def arc_lengths(xf: Float[Array, "... grid parton"], basis: Basis) -> Float[Array, "... component"]:
    """Return the arc lengths int sqrt(1 + h'^2) dx, h = x (x f), which grow when a PDF wiggles.

    The nodes and the forward differences are n3fit's, so that the numbers are comparable.
    """
    to_slopes, dx = _arc_rule()
    slopes = np.tensordot(in_components(xf, basis.smooth), to_slopes, (-2, 1))
    return np.asarray(np.sqrt(1 + slopes**2) @ dx)


@cache
def _arc_rule() -> tuple[Float[Array, "node grid"], Float[Array, "node"]]:
    """Return the matrix that gives h', and the weights of Simpson's rule."""
    x = np.array([np.linspace(*ends, _ARC_POINTS, endpoint=False) for ends in _ARC_SEGMENTS])
    slopes = np.diff(x[..., None] * interpolation_matrix(x), axis=1) / np.diff(x)[..., None]
    weights = np.r_[1, np.resize([4, 2], _ARC_POINTS - 4), 1, 0] / 3
    weights[-3:] += np.array([-1, 8, 5]) / 12  # the odd interval, by a parabola as in scipy
    return np.concatenate(slopes), (np.diff(x).mean(axis=1)[:, None] * weights).ravel()


def integrability(
    xf: Float[Array, "... grid parton"], basis: Basis
) -> Float[Array, "... component"]:
    """Return the sum of |x f| at the smallest x, which must vanish if int f dx is to exist."""
    return np.asarray(np.abs(in_components(_to_small_x() @ xf, basis.integrable)).sum(axis=-2))


@cache
def _to_small_x() -> Float[Array, "node grid"]:
    return interpolation_matrix(_SMALL_X)


def veto(
    replicas: dict[int, VetoMetrics], basis: Basis, spread: float, thresholds: Thresholds
) -> dict[int, str]:
    """Return the reason for each replica that is rejected.

    `spread` is the standard deviation of a chi2 per point: sqrt(2 / N) with no weights.
    """
    if not replicas:
        return {}
    ids = np.array(list(replicas))
    figures = np.array([[m.chi2_per_point, *m.arc_lengths.tolist()] for m in replicas.values()])
    small_x = np.array([metrics.integrability for metrics in replicas.values()])
    is_finite = np.isfinite(figures).all(axis=1) & np.isfinite(small_x).all(axis=1)
    is_left = is_finite & (small_x.max(axis=1) <= thresholds.integrability)
    rejected = {
        int(ids[n]): (
            f"{basis.integrable[small_x[n].argmax()]} not integrable"
            if is_finite[n]
            else "not finite"
        )
        for n in np.flatnonzero(~is_left)
    }

    criteria = ("chi2", *(f"arc length of {name}" for name in basis.smooth))
    sigmas = np.array([thresholds.chi2, *[thresholds.arclength] * len(basis.smooth)])
    while len(survivors := np.flatnonzero(is_left)):
        # Shifted by one of them, so that equal values have a spread of exactly zero.
        values = figures[survivors] - figures[survivors[0]]
        limits = values.mean(axis=0) + sigmas * values.std(axis=0)
        # Among 17 replicas or fewer none can be 4 sigma from the mean: a stalled one would pass.
        limits[0] = min(limits[0], median(values[:, 0].tolist()) + thresholds.chi2 * spread)
        above = values > limits
        if not len(outliers := np.flatnonzero(above.any(axis=1))):
            break
        for n in outliers:
            rejected[int(ids[survivors[n]])] = f"{criteria[above[n].argmax()]} too large"
        is_left[survivors[outliers]] = False
    return rejected
