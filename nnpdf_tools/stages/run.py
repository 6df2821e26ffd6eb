"""`nnpdf run`: every stage in turn."""

from typing import Any

from nnpdf_tools.card.thresholds import Thresholds
from nnpdf_tools.fitting.enough import fit_enough
from nnpdf_tools.fitting.job import FitJob
from nnpdf_tools.mpi import world
from nnpdf_tools.rundir.records import read_theory
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.stages.evolve import check_evolvable, evolve_members
from nnpdf_tools.stages.export import export_lhapdf
from nnpdf_tools.stages.report import write_report


def run_everything(run: Run, stack_width: int | None, thresholds: Thresholds) -> dict[str, Any]:
    ranks, fit = world(), FitJob(run, stack_width)
    ranks.once(lambda: check_evolvable(read_theory(run.files.setup)))
    result = fit_enough(run, fit, thresholds)
    evolve_members(run)
    exported = ranks.once(lambda: export_lhapdf(run))
    return result | {"export": exported, "report": write_report(run, against=None)}
