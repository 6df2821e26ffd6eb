"""The points that another fit kept, for `use_cuts: fromfit`."""

import json
from pathlib import Path

import numpy as np

from nnpdf_tools.arrays import Array, Int
from nnpdf_tools.card.older_names import older_names
from nnpdf_tools.data.catalogue import read_text, reading
from nnpdf_tools.data.dataset import Dataset
from nnpdf_tools.errors import InputError, missing_input
from nnpdf_tools.rundir.files import RunDirectory
from nnpdf_tools.storage.home import user_path
from nnpdf_tools.storage.n3fit_profile import fit_folders


def find_cutting_fit(name: str) -> Path:
    """Return the folder of a run or of a fit of n3fit, by its path or by its name."""
    for folder in (user_path(name), *(results / name for results in fit_folders())):
        if RunDirectory(folder).cuts.is_file() or (folder / "filter").is_dir():
            return folder
    raise missing_input("fit", name, f"{name} is no fit with cuts.", "Correct datacuts.fit.")


def points_of_fit(name: str, dataset: Dataset) -> Int[Array, "kept"]:
    """Return the points of a dataset that a fit kept: by its cuts.json, or by n3fit's masks."""
    folder, kept = find_cutting_fit(name), None
    if (path := RunDirectory(folder).cuts).is_file():
        with reading(path):
            kept = json.loads(read_text(path))["datasets"].get(dataset.name, {}).get("kept")
    for own in (dataset.name, *older_names(dataset.name)):
        if kept is None and (path := folder / "filter" / own / f"FKMASK_{own}.dat").parent.is_dir():
            with reading(path):  # n3fit writes no mask where it cuts nothing
                kept = read_text(path).split() if path.exists() else range(dataset.size)
    if kept is None:
        raise InputError(f"{folder} has no cuts of {dataset.name}. Correct datacuts.fit.")
    with reading(path):
        if not set(points := list(map(int, kept))) <= set(range(dataset.size)):
            raise ValueError(f"it keeps points beyond the {dataset.size} of {dataset.name}")
    return np.unique(np.array(points, int))
