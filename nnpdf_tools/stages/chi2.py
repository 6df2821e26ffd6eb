"""`nnpdf chi2`: compare an LHAPDF set with the card's data."""

from typing import Any

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.data.commondata import Measurement, read_measurement
from nnpdf_tools.data.covariance import combine
from nnpdf_tools.pdf.reading import Member, find_member
from nnpdf_tools.stages.inputs import find_inputs
from nnpdf_tools.stages.predictions import predict, read_observables
from nnpdf_tools.stages.run_state import Run


def compare_with_data(run: Run, pdf_name: str) -> dict[str, Any]:
    inputs = find_inputs(
        run,
        tables=True,
        pdfs=[
            lambda: find_member(pdf_name, [run.files.lhapdf.parent]),
            lambda: find_member(run.card.datacuts.t0pdfset),
        ],
    )
    pdf, t0_pdf = map(Member, inputs.pdfs)
    measurements, predictions, t0 = [], [], []
    for observable, chosen in zip(read_observables(inputs, inputs.data), inputs.data, strict=True):
        measurements.append(read_measurement(chosen.entry, chosen.kept))
        predictions.append(predict(chosen, observable, pdf, inputs.theory.Q0))
        t0.append(predict(chosen, observable, t0_pdf, inputs.theory.Q0))
    return {
        "pdf": pdf_name,
        "total": _chi2(measurements, predictions, t0),
        "datasets": {
            data.name: _chi2([data], [prediction], [own_t0]) | {"prediction": prediction.tolist()}
            for data, prediction, own_t0 in zip(measurements, predictions, t0, strict=True)
        },
    }


def _chi2(
    data: list[Measurement],
    predictions: list[Float[Array, "point"]],
    t0: list[Float[Array, "point"]],
) -> dict[str, Any]:
    prediction = np.concatenate(predictions)
    return {
        "ndata": len(prediction),
        "chi2": combine(data).chi2(prediction),
        "chi2_t0": combine(data, t0).chi2(prediction),
    }
