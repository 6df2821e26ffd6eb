"""What a fit of n3fit records of its data: the cuts, any fake data, and the theory covariance."""

from dataclasses import replace

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.card.older_names import older_names
from nnpdf_tools.card.schema import Card
from nnpdf_tools.console import note_once
from nnpdf_tools.data.user_covariance import read_user_covariance
from nnpdf_tools.errors import InputError
from nnpdf_tools.rundir.n3fit_files import N3fitFolder
from nnpdf_tools.setup.cuts_of_fit import points_of_fit
from nnpdf_tools.setup.inputs import CutDataset, Inputs, some_points
from nnpdf_tools.setup.reader import CachedReader


def as_fitted(inputs: Inputs, fit: N3fitFolder, card: Card) -> Inputs:
    """Give the card's datasets the points that vp-setupfit kept, and a closure test's values."""
    data = [_with_its_cuts(cut, fit) for cut in inputs.data]
    return replace(inputs, data=[_with_fake_data(c, fit) for c in data] if card.closure else data)


def _with_its_cuts(cut: CutDataset, fit: N3fitFolder) -> CutDataset:
    name, masks = cut.dataset.name, fit.path / "filter"
    if not any((masks / known).is_dir() for known in (name, *older_names(name))):
        return cut
    kept = some_points(cut.dataset, points_of_fit(str(fit.path), cut.dataset))
    if not np.array_equal(kept, cut.kept):
        note_once(f"{name} has the points that {fit.path} kept, and not those of today's cuts.")
    return replace(cut, kept=kept)


def _with_fake_data(cut: CutDataset, fit: N3fitFolder) -> CutDataset:
    name = cut.dataset.name
    central, errors = (
        fit.path / "filter" / name / f"filtered_{kind}_{name}.yaml"
        for kind in ("data", "uncertainties")
    )
    if not (central.is_file() and errors.is_file()):
        raise InputError(
            f"{fit.path} is a closure test, and lacks its data for {name} in {central.parent}. "
            + _cure(fit)
        )
    return replace(cut, dataset=replace(cut.dataset, central=central, uncertainties=(errors,)))


def theory_covariance(
    inputs: Inputs, fit: N3fitFolder, card: Card
) -> Float[Array, "point point"] | None:
    """Return the matrix that vp-setupfit saved, and that n3fit fitted with."""
    if (config := card.theorycovmatconfig) is None:
        return None
    kind = "theory_covmat_custom"
    if config.user_covmat_path:
        kind = "total_theory_covmat" if config.point_prescriptions else "user_covmat"
    path = fit.path / "tables" / f"datacuts_theory_theorycovmatconfig_{kind}.csv"
    if not path.is_file():
        raise InputError(f"{path}, the fit's theory covariance, is missing. {_cure(fit)}")
    labels = [(cut.dataset.name, int(index)) for cut in inputs.data for index in cut.kept]
    return read_user_covariance(path, labels, inputs.catalogue, CachedReader().user_matrix(path))


def _cure(fit: N3fitFolder) -> str:
    return "Open the run that it was exported from." if fit.is_export else "Run vp-setupfit again."
