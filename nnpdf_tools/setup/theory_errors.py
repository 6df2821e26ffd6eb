"""Put a card's theory covariance together, from a user's matrix and from prescriptions."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.card.theory_errors import POWER_CORRECTIONS, TheoryCovariance
from nnpdf_tools.data.dataset_info import DatasetInfo
from nnpdf_tools.data.user_covariance import read_user_covariance
from nnpdf_tools.pdf.grids import X_GRID
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.pdf.subgrid import Subgrid
from nnpdf_tools.setup.inputs import Inputs
from nnpdf_tools.setup.predictions import predict_all
from nnpdf_tools.setup.reader import CachedReader
from nnpdf_tools.theory.power_corrections import relative_shifts
from nnpdf_tools.theory.prescriptions import prescribed_covariance


def theory_covariance(
    config: TheoryCovariance,
    inputs: Inputs,
    reader: CachedReader,
    user_matrix: Path | None,
    varied: Mapping[str, int | str],
    fit: Callable[[], Float[Array, "grid parton"]],
) -> Float[Array, "point point"]:
    """Return the sum of the card's matrices. `fit` is called for the PDF of `pdf: auto`."""
    labels = [(s.dataset.name, int(index)) for s in inputs.data for index in s.kept]
    total, relative = np.zeros((len(labels),) * 2), None
    if user_matrix:
        matrix = reader.user_matrix(user_matrix)
        total = config.mult_factor * read_user_covariance(
            user_matrix, labels, inputs.catalogue, matrix
        )
    if not config.point_prescriptions:
        return total
    if config.has_power_corrections:  # before the fit, since it may refuse a dataset
        relative = relative_shifts(config, [DatasetInfo.of(s.dataset, s.kept) for s in inputs.data])
    pdf = _as_set(fit(), inputs.theory.Q0) if config.pdf_is_fitted else None

    @cache
    def predicted(theory: int | str) -> Float[Array, "point"]:
        installed = inputs.installed[theory]
        if pdf is not None:
            return np.asarray(predict_all(installed, inputs.data, [pdf])[0])
        return reader.prediction(installed, inputs.data, inputs.pdfs[str(config.pdf)])

    total += prescribed_covariance(
        [name for name in config.point_prescriptions if name != POWER_CORRECTIONS],
        {variation: predicted(theory) for variation, theory in varied.items()},
        np.array([s.dataset.process for s in inputs.data for _ in s.kept]),
    )
    if relative is not None:
        shifts = predicted(inputs.theory.ID)[:, None] * relative
        total += shifts @ shifts.T
    return total


def _as_set(xf: Float[Array, "grid parton"], q0: float) -> PdfSet:
    """Return a PDF as a set that reaches only Q0. Cubic interpolation needs three Q nodes."""
    q = q0 * (1 + 1e-7 * np.arange(3))
    return PdfSet("auto", [Subgrid(X_GRID, q, xf[None, :, None].repeat(len(q), axis=2))])
