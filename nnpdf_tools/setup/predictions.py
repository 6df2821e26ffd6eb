"""Read the tables of a card's datasets, and predict them with an LHAPDF set."""

from collections.abc import Iterator, Sequence

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.console import track
from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.bases import PARTONS_TO_EVOLUTION
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.setup.inputs import CutDataset, InstalledTheory
from nnpdf_tools.theory.observables import Observable, apply_operation, read_operands
from nnpdf_tools.theory.older_layout import check_bins, find_recipe, is_older


def read_observables(theory: InstalledTheory, cuts: list[CutDataset]) -> Iterator[Observable]:
    """Yield one dataset's tables at a time: all of them together would be gigabytes."""
    for cut in track("Reading FK tables", cuts):
        recipe, _ = find_recipe(theory.folder, cut.dataset, cut.variants)
        operands = read_operands(recipe, cut.cfactors, theory.folder, theory.card.Q0)
        if is_older(theory.folder):
            check_bins(theory.folder, cut.dataset, recipe, operands)
        yield apply_operation(cut.dataset.name, recipe.operation, operands, cut.kept)


def predict_all(
    theory: InstalledTheory, cuts: list[CutDataset], pdfs: Sequence[PdfSet]
) -> Float[Array, "pdf point"]:
    """Return the predictions of member 0 of each set, for all the points of these datasets."""
    pairs = zip(read_observables(theory, cuts), cuts, strict=True)
    return np.hstack([[predict(s, o, pdf, theory.card.Q0) for pdf in pdfs] for o, s in pairs])


def predict(
    cut: CutDataset, observable: Observable, pdf: PdfSet, q0: float
) -> Float[Array, "point"]:
    """Convolve a dataset's FK tables with member 0 at Q0. Refuse a zero or non-finite result."""
    with np.errstate(divide="ignore", invalid="ignore"):
        prediction = observable.predict(lambda x: pdf.xf(x, q0)[0] @ PARTONS_TO_EVOLUTION.T)
    if (bad := ~np.isfinite(prediction) | (prediction == 0)).any():
        raise InputError(
            f"{cut.dataset.name} has no prediction for point {cut.kept[bad][0]}: its "
            "FK table is empty there, or the PDF set is. Cut the point, or choose another set."
        )
    return prediction
