"""The curvature of chi2 as a function of the PDF, which is nearly the same for all replicas."""

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.pdf.bases import PARTONS, in_components
from nnpdf_tools.replicas.reduction import ReducedData
from nnpdf_tools.theory.convolution import PackedTables, convolve, tangents_at

_ITERATIONS = 3
_STEP = 1e-6  # of the finite differences, relative to the rough PDF
_PRIOR = 0.1  # how far a value may stray in an iteration, relative to the rough PDF


def curvature(
    tables: PackedTables, components: tuple[str, ...], data: ReducedData
) -> Float[Array, "x*component x*component"]:
    """Return H = J^T C^-1 J, with J the derivatives of the predictions by the PDF at the nodes.

    J is taken at a PDF that gives about the centre of `data`, the t0 predictions. That PDF is found
    by damped Gauss-Newton steps from a rough one. `tables` are those of the reduction.
    """
    xf = _rough_pdf(tables.x, components)
    size = np.repeat(np.abs(xf).max(axis=1), len(components))
    for _ in range(_ITERATIONS):
        values, jacobian = _linearised(tables, xf, size)
        points = len(data.centre)
        z = data.whitened(np.c_[jacobian[:points] * size, values[:points] - data.centre])
        normal = z.T @ z
        step = np.linalg.solve(normal[:-1, :-1] + np.eye(len(size)) / _PRIOR**2, normal[:-1, -1])
        xf = xf - (size * step).reshape(xf.shape)
    return np.asarray(normal[:-1, :-1] / np.outer(size, size))


def _linearised(
    tables: PackedTables, xf: Float[Array, "x component"], size: Float[Array, "column"]
) -> tuple[Float[Array, "point"], Float[Array, "point column"]]:
    """Return the predictions and their derivatives, with one pass through the hadronic tables."""
    at = xf[:, :, None]
    # In the precision of the hadronic tables, or numpy would convert them.
    stored = tables.quadratic[0].matrices.dtype if tables.quadratic else float
    tangents = tangents_at(tables, at.astype(stored))
    moved = at + np.c_[np.diag(_STEP * size), np.zeros(len(size))].reshape(*xf.shape, -1)
    predicted = convolve(tables, moved, tangents=tangents)
    return predicted[:, -1], (predicted[:, :-1] - predicted[:, -1:]) / (_STEP * size)


def _rough_pdf(x: Float[Array, "x"], components: tuple[str, ...]) -> Float[Array, "x component"]:
    """Return the Les Houches toy PDF (hep-ph/0204316, equation 30), with a little charm."""
    dbar = 0.1939875 * x**-0.1 * (1 - x) ** 6
    ubar = (1 - x) * dbar
    strange = 0.2 * (ubar + dbar)
    partons = {-1: dbar, -2: ubar, 3: strange, -3: strange, 4: strange / 10, -4: strange / 10}
    partons[1] = dbar + 3.06432 * x**0.8 * (1 - x) ** 4
    partons[2] = ubar + 5.1072 * x**0.8 * (1 - x) ** 3
    partons[21] = 1.7 * x**-0.1 * (1 - x) ** 5
    return in_components(np.stack([partons.get(p, 0 * x) for p in PARTONS], axis=1), components)
