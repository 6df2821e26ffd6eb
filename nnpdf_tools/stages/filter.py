"""`nnpdf filter`: apply the cuts."""

import json
from typing import Any

from nnpdf_tools.stages.inputs import Inputs, Selection, check_same_points, find_inputs
from nnpdf_tools.stages.provenance import origin
from nnpdf_tools.stages.run_state import Run
from nnpdf_tools.stages.setupfit import check_nobody_fits
from nnpdf_tools.storage.atomic import write_editable
from nnpdf_tools.storage.locks import lock


def filter_data(run: Run) -> dict[str, Any]:
    run.check_replicas()
    run.check_overwriting()
    inputs, setup = find_inputs(run), run.files.setup
    with lock(run.files.lock("setup")):
        if setup.exists() and run.differences_from(setup, "set-up"):
            check_nobody_fits(run)
            run.check_results()
        elif setup.exists() and run.files.results():
            check_same_points(run, inputs)
        return record_cuts(run, inputs)


def record_cuts(run: Run, inputs: Inputs) -> dict[str, Any]:
    result = {
        "ndata": sum(len(selection.kept) for selection in inputs.data),
        "datasets": _by_name(inputs.data),
        "constraints": _by_name(inputs.constraints),
    }
    run.keep_card()
    write_editable(run.files.cuts, json.dumps(result | {"provenance": origin(run.card)}) + "\n")
    return result


def _by_name(selections: list[Selection]) -> dict[str, Any]:
    return {
        s.entry.name: {"ndata": len(s.kept), "before_cuts": s.entry.size, "kept": s.kept.tolist()}
        for s in selections
    }
