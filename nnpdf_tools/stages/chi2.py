"""`nnpdf chi2`: compare an LHAPDF set with the card's data."""

import os
from typing import Any

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.console import notice
from nnpdf_tools.data.chi2 import Covariances
from nnpdf_tools.data.commondata import read_measurement
from nnpdf_tools.errors import ErrorCollector
from nnpdf_tools.launch import in_a_job
from nnpdf_tools.mpi import world
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.rundir.find_sets import find_member
from nnpdf_tools.rundir.opening import CardOrRun, PathLike, open_for_stage, open_to_read
from nnpdf_tools.rundir.records import read_setup
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.setup.inputs import Inputs, changed_cuts, check_same_points, find_inputs
from nnpdf_tools.setup.n3fit_run import N3fitRun
from nnpdf_tools.setup.predictions import predict_all
from nnpdf_tools.setup.setting_up import set_up


@in_a_job
def chi2(card: CardOrRun, output: PathLike | None = None, *, pdf: PathLike) -> dict[str, Any]:
    """Compare a PDF set, SET or SET/MEMBER, with the card's data. It needs no fit."""
    run = open_to_read(card, output)
    if isinstance(run, N3fitRun):
        return world().once(lambda: {"pdf": os.fspath(pdf)} | _with_n3fit(run, os.fspath(pdf)))
    predicted = world().once(lambda: _predict(run, os.fspath(pdf)))
    if _needs_setup(run):
        set_up(open_for_stage(run))
    return world().once(lambda: {"pdf": os.fspath(pdf)} | _compare_with_data(run, *predicted))


def _needs_setup(run: Run) -> bool:
    """Tell whether the card has fake data, theory errors, or a t0 that is not just a set's."""
    card = run.card
    has_own_t0 = card.datacuts.t0_is_fitted or card.theory.for_t0 != card.theory.theoryid
    return bool(has_own_t0 or card.closure or card.theorycovmatconfig)


def _predict(run: Run, pdf_name: str) -> tuple[Inputs, Float[Array, "pdf point"]]:
    """Return the inputs, and the predictions of the PDF and then of any t0 set."""
    card, theory_id, errors = run.card, run.card.theory.theoryid, ErrorCollector()
    member = errors.attempt(find_member, pdf_name, [run.files.lhapdf.parent])
    t0_set = [] if _needs_setup(run) else [card.datacuts.t0pdfset]
    inputs = find_inputs(run, [theory_id], t0_set, errors)
    pdfs = [PdfSet.from_file(path) for path in (member, *inputs.pdfs.values()) if path]
    return inputs, predict_all(inputs.installed[theory_id], inputs.data, pdfs)


def _compare_with_data(
    run: Run, inputs: Inputs, predictions: Float[Array, "pdf point"]
) -> dict[str, Any]:
    """Return the experimental and the t0 chi2 of a PDF, in total and for each dataset."""
    card, (prediction, t0) = run.card, predictions[[0, -1]]
    if _needs_setup(run):
        check_same_points(run, inputs)
        covariances = read_setup(run.files.setup).covariances(card)
    else:
        if message := changed_cuts(run, inputs):
            notice(f"Note: {message} This chi2 has the new ones.")
        measurements = tuple(read_measurement(s.dataset, s.kept) for s in inputs.data)
        covariances = Covariances(card, measurements, t0)
    return _table(covariances, prediction)


def _with_n3fit(run: N3fitRun, pdf_name: str) -> dict[str, Any]:
    """Compare a PDF with the data as a fit of n3fit had them."""
    pdf, covariances = PdfSet.from_file(find_member(pdf_name)), run.setup.covariances(run.card)
    return _table(covariances, predict_all(run.installed_theory, run.inputs.data, [pdf])[0])


def _table(covariances: Covariances, prediction: Float[Array, "point"]) -> dict[str, Any]:
    return {
        "total": _chi2(covariances, prediction),
        "datasets": {
            name: _chi2(alone, own) | {"prediction": own.tolist()}
            for name in covariances.card.dataset_names
            for alone, points in [covariances.subset([name])]
            for own in [prediction[points]]
        },
    }


def _chi2(covariances: Covariances, prediction: Float[Array, "point"]) -> dict[str, Any]:
    return {
        "ndata": len(prediction),
        "chi2": covariances.data("experimental").chi2(prediction),
        "chi2_t0": covariances.data("t0").chi2(prediction),
    }
