"""Cut the points at which two theories disagree, for `use_cuts: fromsimilarpredictions`."""

from dataclasses import replace

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.card.data import CuttingTheory
from nnpdf_tools.data.catalogue import Catalogue
from nnpdf_tools.data.commondata import read_measurement
from nnpdf_tools.errors import ErrorCollector, InputError
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.setup.inputs import CutDataset, find_installed, find_pdf, some_points
from nnpdf_tools.setup.reader import CachedReader


def cut_where_they_differ(
    run: Run, catalogue: Catalogue, data: list[CutDataset]
) -> list[CutDataset]:
    """Keep the points with |T_1 - T_2| < threshold x sigma, where sigma is the total error.

    The errors are those of the variant that the first theory has, as in validphys.
    """
    cuts, reader, errors = run.card.datacuts, CachedReader(), ErrorCollector()

    def as_in(theory: CuttingTheory, cut: CutDataset) -> CutDataset:
        for given in theory.dataset_inputs or run.card.dataset_inputs:
            if given.dataset == cut.dataset.name:
                dataset = catalogue.find(given.dataset, given.variant)
                return CutDataset(dataset, cut.kept, given.cfac, given.variant)
        raise InputError(
            f"{cut.dataset.name} is not in the dataset_inputs of theory {theory.theoryid}, in "
            "datacuts.cuts_intersection_spec. Add it."
        )

    def predicted(theory: CuttingTheory, cut: CutDataset) -> Float[Array, "point"]:
        member = find_pdf(run, str(theory.pdf))
        return reader.prediction(find_installed(theory.theoryid), [as_in(theory, cut)], member)

    def similar(cut: CutDataset) -> CutDataset:
        if cut.dataset.name in cuts.do_not_require_similarity_for:
            return cut
        first, second = cuts.cuts_intersection_spec
        sigma = np.linalg.norm(read_measurement(as_in(first, cut).dataset, cut.kept).errors, axis=1)
        distance = np.abs(predicted(first, cut) - predicted(second, cut))
        kept = cut.kept[distance < cuts.cut_similarity_threshold * sigma]
        return replace(cut, kept=some_points(cut.dataset, kept))

    found = [errors.attempt(similar, cut) for cut in data]
    errors.raise_if_any(f"The cuts of {run.source} cannot be made", run.source)
    return [*filter(None, found)]
