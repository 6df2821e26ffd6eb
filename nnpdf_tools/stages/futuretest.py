"""`nnpdf futuretest`: fit the older data, and predict the newer (arXiv:2103.08606)."""

from typing import Any

from nnpdf_tools.card.thresholds import Thresholds
from nnpdf_tools.errors import InputError
from nnpdf_tools.fitting.job import FitJob
from nnpdf_tools.fitting.until_passed import fit_enough
from nnpdf_tools.launch import in_a_job
from nnpdf_tools.mpi import world
from nnpdf_tools.rundir.future import future_chi2
from nnpdf_tools.rundir.opening import CardOrRun, PathLike, open_for_stage


@in_a_job
def futuretest(
    card: CardOrRun,
    output: PathLike | None = None,
    *,
    stack_width: int | None = None,
    thresholds: Thresholds | None = None,
    cores: int = 1,
) -> dict[str, Any]:
    """Fit all but the card's future datasets, and give their chi2 with and without PDF errors."""
    run = open_for_stage(card, output)
    if run.card.futuretest is None:
        raise InputError(f"{run.source} needs futuretest.future, the datasets to predict. Add it.")
    fit_enough(run, FitJob(run, stack_width), thresholds or Thresholds())
    return world().once(lambda: future_chi2(run))
