"""`nnpdf setupfit`: put the data, their t0 covariance and the FK tables into one file."""

from typing import Any

from nnpdf_tools.rundir.records import read_setup
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.setup.setting_up import set_up


def set_up_and_describe(run: Run) -> dict[str, Any]:
    set_up(run)
    setup = read_setup(run.files.setup)
    chi2 = setup.chi2_per_point(run.card, setup.t0)
    return {
        "file": str(run.files.setup),
        "ndata": setup.data.size,
        "covariance_blocks": len(setup.data.blocks),
        "t0_chi2_per_point": chi2["t0"],
        "chi2_of_t0_set": chi2,
    }
