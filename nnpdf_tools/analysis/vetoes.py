"""The quality criteria that a replica must meet to be published (arXiv:2109.02671)."""

from dataclasses import dataclass

import numpy as np
from scipy.integrate import simpson

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.card.thresholds import Thresholds
from nnpdf_tools.pdf.bases import in_components
from nnpdf_tools.pdf.fit_basis import Basis
from nnpdf_tools.pdf.grids import interpolate

_ARC_SEGMENTS = ((1e-6, 1e-4), (1e-4, 1e-2), (1e-2, 1.0))
_ARC_POINTS = 199
_SMALL_X = np.array([1e-9, 1e-8, 1e-7])


@dataclass(frozen=True)
class VetoMetrics:
    """The numbers of one replica that the vetoes look at."""

    chi2_per_point: float
    arc_lengths: Float[Array, "component"]
    integrability: Float[Array, "component"]


def arc_lengths(xf: Float[Array, "grid parton"], basis: Basis) -> Float[Array, "component"]:
    """Return the arc lengths int sqrt(1 + h'^2) dx, h = x (x f), which grow when a PDF wiggles.

    The nodes and the forward differences are n3fit's, so that the numbers are comparable.
    """
    x = np.array([np.linspace(*ends, _ARC_POINTS, endpoint=False) for ends in _ARC_SEGMENTS])
    h = x[..., None] * interpolate(in_components(xf, basis.smooth), x)
    slope = np.diff(h, axis=1) / np.diff(x)[..., None]
    return np.asarray(simpson(np.sqrt(1 + slope**2), x=x[:, 1:, None], axis=1).sum(axis=0))


def integrability(xf: Float[Array, "grid parton"], basis: Basis) -> Float[Array, "component"]:
    """Return the sum of |x f| at the smallest x, which must vanish if int f dx is to exist."""
    return np.asarray(np.abs(interpolate(in_components(xf, basis.integrable), _SMALL_X)).sum(0))


def veto(
    replicas: dict[int, VetoMetrics], basis: Basis, spread: float, thresholds: Thresholds
) -> dict[int, str]:
    """Return the reason for each replica that is rejected.

    `spread` is the standard deviation of a chi2 per point: sqrt(2 / N) with no weights.
    """
    rejected = {}
    for replica, metrics in replicas.items():
        numbers = [metrics.chi2_per_point, *metrics.arc_lengths, *metrics.integrability]
        if not np.isfinite(numbers).all():
            rejected[replica] = "not finite"
        elif metrics.integrability.max() > thresholds.integrability:
            rejected[replica] = f"{basis.integrable[metrics.integrability.argmax()]} not integrable"

    criteria = ("chi2", *(f"arc length of {name}" for name in basis.smooth))
    sigmas = np.array([thresholds.chi2, *[thresholds.arclength] * len(basis.smooth)])
    while survivors := [replica for replica in replicas if replica not in rejected]:
        values = np.array(
            [[replicas[r].chi2_per_point, *replicas[r].arc_lengths] for r in survivors]
        )
        # Shifted by one of them, so that equal values have a spread of exactly zero.
        values -= values[0]
        limits = values.mean(axis=0) + sigmas * values.std(axis=0)
        # Among 17 replicas or fewer none can be 4 sigma from the mean: a stalled one would pass.
        limits[0] = min(limits[0], np.median(values[:, 0]) + thresholds.chi2 * spread)
        outliers = {
            replica: f"{criteria[int(np.argmax(above))]} too large"
            for replica, above in zip(survivors, values > limits, strict=True)
            if above.any()
        }
        if not outliers:
            break
        rejected |= outliers
    return rejected
