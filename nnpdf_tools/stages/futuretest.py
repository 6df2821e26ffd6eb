"""`nnpdf futuretest`: fit the older data, and predict the newer (arXiv:2103.08606)."""

from typing import Any

from nnpdf_tools.card.thresholds import Thresholds
from nnpdf_tools.errors import InputError
from nnpdf_tools.fitting.enough import fit_enough
from nnpdf_tools.fitting.job import FitJob
from nnpdf_tools.mpi import world
from nnpdf_tools.rundir.future import future_chi2
from nnpdf_tools.rundir.run import Run


def future_test(run: Run, stack_width: int | None, thresholds: Thresholds) -> dict[str, Any]:
    if run.card.futuretest is None:
        raise InputError(f"{run.source} needs futuretest.future, the datasets to predict. Add it.")
    fit_enough(run, FitJob(run, stack_width), thresholds)
    return world().once(lambda: future_chi2(run))
