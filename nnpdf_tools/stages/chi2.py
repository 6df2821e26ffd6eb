"""`nnpdf chi2`: compare an LHAPDF set with the card's data."""

from typing import Any

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.data.commondata import read_measurement
from nnpdf_tools.data.fitted import Data, combine, each_alone
from nnpdf_tools.pdf.reading import Member
from nnpdf_tools.stages.inputs import find_inputs
from nnpdf_tools.stages.predictions import predict_all
from nnpdf_tools.stages.run_state import Run
from nnpdf_tools.stages.setupfit import set_up
from nnpdf_tools.stages.stored import read_setup


def compare_with_data(run: Run, pdf_name: str) -> dict[str, Any]:
    """Use the card's set-up only for what takes one: a fitted t0, fake data, or theory errors."""
    card, theory_id = run.card, run.card.theory.theoryid
    needs_setup = card.datacuts.t0_is_fitted or card.closure or card.theorycovmatconfig
    names = [pdf_name] if needs_setup else [pdf_name, card.datacuts.t0pdfset]
    inputs = find_inputs(run, [theory_id], names)
    pdfs = [Member(inputs.pdfs[name]) for name in names]
    prediction, t0 = predict_all(inputs.installed[theory_id], inputs.data, pdfs)[[0, -1]]
    if needs_setup:
        set_up(run)
        setup = read_setup(run.files.setup)
        measurements, t0, theory = (
            list(setup.data.measurements),
            setup.t0,
            setup.theory_errors(card),
        )
    else:
        measurements, theory = [read_measurement(s.entry, s.kept) for s in inputs.data], None

    def chi2(data: Data, predicted: Float[Array, "point"]) -> dict[str, Any]:
        experimental = combine(data.measurements, norm_threshold=card.norm_threshold)
        return {
            "ndata": data.size,
            "chi2": experimental.chi2(predicted),
            "chi2_t0": data.chi2(predicted),
        }

    return {
        "pdf": pdf_name,
        "total": chi2(combine(measurements, t0, theory, None, card.norm_threshold), prediction),
        "datasets": {
            data.measurements[0].name: chi2(data, own) | {"prediction": own.tolist()}
            for data, points in each_alone(measurements, t0, theory, card.norm_threshold)
            for own in [prediction[points]]
        },
    }
