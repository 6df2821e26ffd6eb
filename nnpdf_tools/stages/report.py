"""`nnpdf report`: one page on all that the run holds. The ranks share out its figures."""

import os
from pathlib import Path
from typing import Any

from nnpdf_tools.console import notice, track
from nnpdf_tools.errors import InputError
from nnpdf_tools.launch import in_a_job
from nnpdf_tools.mpi import world
from nnpdf_tools.report.contents import fit_sections, study_sections
from nnpdf_tools.report.page import write_page
from nnpdf_tools.rundir.consistency import check_replicas
from nnpdf_tools.rundir.find_sets import find_set, locate_set
from nnpdf_tools.rundir.index import index_of
from nnpdf_tools.rundir.n3fit_files import is_run
from nnpdf_tools.rundir.opening import CardOrRun, PathLike, check_outside_n3fit, open_for_stage
from nnpdf_tools.rundir.provenance import write_provenance
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.rundir.staleness import MADE_FROM, is_reported, report_digest
from nnpdf_tools.storage.atomic import atomic_write


@in_a_job
def write_report(
    card: CardOrRun,
    output: PathLike | None = None,
    *,
    against: PathLike | None = None,
    cores: int = 1,
) -> dict[str, Any]:
    """Write RUN/report/index.html. `against` is a run or a PDF set to compare with.

    For a fit of n3fit, RUN is `output`, or else ./<the fit's name>-nnpdf.
    """
    run, ranks = open_for_stage(card, output, or_n3fit=True), world()
    members = ranks.once(lambda: _members(run, bool(against)))
    other = ranks.once(lambda: locate_set(os.fspath(against))[0]) if against else None
    # What can be shown of a fit of n3fit depends on what is installed, so it is always drawn.
    made_from = None if run.is_n3fit else ranks.once(lambda: _digest(run, members, other))
    if not (made_from and ranks.once(lambda: is_reported(run, made_from))):
        sections = [*(fit_sections(run, other) if members else ()), *study_sections(run)]
        plots = ranks.share([plot for section in sections for plot in section.plots])
        mine = [(plot.name, plot.render()) for plot in track("Drawing figures", plots)]
        rendered = dict(ranks.gather(mine))
        if ranks.rank == 0:
            with atomic_write(run.files.report) as draft:
                write_page(draft, run.name, run.description, sections, rendered)
                if made_from:
                    write_provenance(draft, run, members)
                    (draft / MADE_FROM).write_bytes(made_from.encode())
    else:
        notice(f"The report is up to date. To have it drawn again, delete {run.files.report}.")
    ranks.once(lambda: index_of(run.files).save())
    return {"path": str(run.files.report / "index.html")}


def _digest(run: Run, members: list[int], against: Path | None) -> str:
    return report_digest(run, members, against and find_set(str(against))[0])


def _members(run: Run, is_compared: bool) -> list[int]:
    """Return the chosen replicas: none for a run that has only a scan or a closure test."""
    if run.is_n3fit:
        check_outside_n3fit(run.files.report)
        if is_run(run.files.path):
            raise InputError(f"{run.files.path} is another run. Choose a new folder with -o.")
        return run.members
    check_replicas(run)
    members = run.members if run.files.replica_ids() or not study_sections(run) else []
    if is_compared and not members:
        raise InputError(f"{run.path} has no fit to compare. Leave --against out.")
    return members
