"""`nnpdf filter`: apply the cuts."""

from typing import Any

from nnpdf_tools.launch import in_a_job
from nnpdf_tools.mpi import world
from nnpdf_tools.rundir.consistency import check_replicas, check_results, differences_from
from nnpdf_tools.rundir.editable_files import check_overwriting
from nnpdf_tools.rundir.opening import CardOrRun, PathLike, open_for_stage
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.setup.cuts_file import record_cuts
from nnpdf_tools.setup.inputs import check_same_points, find_inputs
from nnpdf_tools.setup.setting_up import check_not_in_use
from nnpdf_tools.storage.locks import lock


@in_a_job
def filter_data(card: CardOrRun, output: PathLike | None = None) -> dict[str, Any]:
    """Apply the cuts, and list the points that are kept. It needs no FK table."""
    run = open_for_stage(card, output)
    return world().once(lambda: _filter(run))


def _filter(run: Run) -> dict[str, Any]:
    check_replicas(run)
    check_overwriting(run)
    inputs, setup = find_inputs(run), run.files.setup
    with lock(run.files.lock("setup")):
        if setup.exists() and differences_from(run, setup, "set-up"):
            check_not_in_use(run)
            check_results(run)
        elif setup.exists() and run.files.results():
            check_same_points(run, inputs)
        return record_cuts(run, inputs)
