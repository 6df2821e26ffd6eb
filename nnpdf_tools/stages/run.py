"""`nnpdf run`: every stage in turn."""

from typing import Any

from nnpdf_tools.card.thresholds import Thresholds
from nnpdf_tools.errors import ErrorCollector
from nnpdf_tools.evolution.choice import check_evolvable
from nnpdf_tools.fitting.job import FitJob
from nnpdf_tools.fitting.until_passed import fit_enough
from nnpdf_tools.launch import in_a_job
from nnpdf_tools.mpi import world
from nnpdf_tools.rundir.opening import CardOrRun, PathLike, open_for_stage, open_run
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.stages.evolve import evolve
from nnpdf_tools.stages.export import export
from nnpdf_tools.stages.report import write_report
from nnpdf_tools.theory.locations import find_operator, find_theory


def run(
    card: CardOrRun,
    output: PathLike | None = None,
    *,
    stack_width: int | None = None,
    thresholds: Thresholds | None = None,
    cores: int = 1,
) -> Run:
    """Do every stage that is missing, from the card to an LHAPDF set and its report.

    `card` is a card's file or a run. The run directory is `output`, or ./<the card's name>.
    The work is done in `cores` new processes, and an interrupt saves it for the next call.
    """
    done = run_stages(card, output, stack_width=stack_width, thresholds=thresholds, cores=cores)
    return open_run(done["run"])


@in_a_job
def run_stages(
    card: CardOrRun,
    output: PathLike | None = None,
    *,
    stack_width: int | None = None,
    thresholds: Thresholds | None = None,
    cores: int = 1,
) -> dict[str, Any]:
    """Do what `run` does, and return the result of each stage."""
    opened = open_for_stage(card, output)
    world().once(lambda: _check_evolvable(opened))
    result = fit_enough(opened, FitJob(opened, stack_width), thresholds or Thresholds())
    evolve(opened)
    return result | {"export": export(opened), "report": write_report(opened)}


def _check_evolvable(run: Run) -> None:
    """Refuse before any training a run that could not end in a set."""
    if not run.files.evolved_ids() and (
        theory := ErrorCollector().attempt(find_theory, run.card.theory.theoryid)
    ):  # the set-up reports a missing theory, with all else that is missing
        check_evolvable(theory, find_operator(theory), run.source)
