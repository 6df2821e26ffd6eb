"""`nnpdf setupfit`: put the data, their t0 covariance and the FK tables into one file."""

from typing import Any

from nnpdf_tools.launch import in_a_job
from nnpdf_tools.mpi import world
from nnpdf_tools.rundir.opening import CardOrRun, PathLike, open_for_stage
from nnpdf_tools.rundir.records import read_setup
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.setup.setting_up import set_up


@in_a_job
def setupfit(card: CardOrRun, output: PathLike | None = None) -> dict[str, Any]:
    """Put the data, their covariance and the FK tables into RUN/setup.h5, unless they are there."""
    run = open_for_stage(card, output)
    set_up(run)
    return world().once(lambda: _describe(run))


def _describe(run: Run) -> dict[str, Any]:
    setup = read_setup(run.files.setup)
    chi2 = setup.chi2_per_point(run.card, setup.t0)
    return {
        "file": str(run.files.setup),
        "ndata": setup.data.size,
        "covariance_blocks": len(setup.data.blocks),
        "t0_chi2_per_point": chi2["t0"],
        "chi2_of_t0_set": chi2,
    }
