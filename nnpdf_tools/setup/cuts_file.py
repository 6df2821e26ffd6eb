"""The file cuts.json, which lists the points that pass the cuts."""

import json
from typing import Any

from nnpdf_tools.rundir.editable_files import keep_card
from nnpdf_tools.rundir.provenance import origin
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.setup.inputs import CutDataset, Inputs
from nnpdf_tools.storage.atomic import write_editable


def record_cuts(run: Run, inputs: Inputs) -> dict[str, Any]:
    """Write cuts.json and the run's copy of the card, and return the points that are kept."""
    result = {
        "ndata": sum(len(selection.kept) for selection in inputs.data),
        "datasets": _by_name(inputs.data),
        "constraints": _by_name(inputs.constraints),
    }
    keep_card(run)
    write_editable(run.files.cuts, json.dumps(result | {"provenance": origin(run.card)}) + "\n")
    return result


def _by_name(selections: list[CutDataset]) -> dict[str, Any]:
    return {
        s.dataset.name: {
            "ndata": len(s.kept),
            "before_cuts": s.dataset.size,
            "kept": s.kept.tolist(),
        }
        for s in selections
    }
