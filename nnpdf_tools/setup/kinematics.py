"""Each dataset's process and the variables of its kept points, as the set-up stores them."""

import json
from typing import Any

from nnpdf_tools.card.schema import Card
from nnpdf_tools.data.catalogue import find_dataset
from nnpdf_tools.data.commondata import read_kinematics
from nnpdf_tools.data.cuts import kept_points
from nnpdf_tools.rundir.records import Setup
from nnpdf_tools.setup.inputs import CutDataset


def kinematics_of(selections: list[CutDataset]) -> dict[str, dict[str, Any]]:
    return {
        s.entry.name: {
            "process": s.entry.process,
            "kept": s.kept.tolist(),
            "points": [points[index] for index in s.kept],
        }
        for s in selections
        for points in [read_kinematics(s.entry)]
    }


def stored_kinematics(card: Card, setup: Setup) -> dict[str, dict[str, Any]]:
    """A set-up from before release 0.3 has none, so they are looked up again."""
    if setup.kinematics is not None:
        return dict(json.loads(setup.kinematics))
    data = [
        CutDataset(find_dataset(given.dataset, given.variant), measurement.kept, ())
        for given, measurement in zip(card.dataset_inputs, setup.data.measurements, strict=True)
    ]
    constraints = [find_dataset(given.dataset) for given in card.constraints]
    return kinematics_of(
        data + [CutDataset(e, kept_points(e, card, setup.theory), ()) for e in constraints]
    )
