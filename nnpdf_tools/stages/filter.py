"""`nnpdf filter`: apply the cuts."""

from typing import Any

from nnpdf_tools.rundir.run import Run
from nnpdf_tools.setup.cuts_file import record_cuts
from nnpdf_tools.setup.inputs import check_same_points, find_inputs
from nnpdf_tools.setup.setting_up import check_nobody_fits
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
