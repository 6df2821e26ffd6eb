"""`nnpdf report`: one page on all that the run holds. The ranks share out its figures."""

import os
from typing import Any

from nnpdf_tools.console import notice, track
from nnpdf_tools.errors import InputError
from nnpdf_tools.launch import in_a_job
from nnpdf_tools.mpi import world
from nnpdf_tools.report.contents import fit_sections, study_sections
from nnpdf_tools.report.page import write_page
from nnpdf_tools.rundir.consistency import check_replicas
from nnpdf_tools.rundir.find_sets import find_set
from nnpdf_tools.rundir.index import index_of
from nnpdf_tools.rundir.opening import CardOrRun, PathLike, open_for_stage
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
    """Write RUN/report/index.html. `against` is a run or a PDF set to compare with."""
    run, ranks = open_for_stage(card, output), world()
    members = ranks.once(lambda: _members(run, bool(against)))
    other = ranks.once(lambda: find_set(os.fspath(against))[0]) if against else None
    made_from = ranks.once(lambda: report_digest(run, members, other))
    if not ranks.once(lambda: is_reported(run, made_from)):
        sections = [*(fit_sections(run, other) if members else ()), *study_sections(run)]
        plots = ranks.share([plot for section in sections for plot in section.plots])
        mine = [(plot.name, plot.render()) for plot in track("Drawing figures", plots)]
        rendered = dict(ranks.gather(mine))
        if ranks.rank == 0:
            with atomic_write(run.files.report) as draft:
                write_page(draft, run.name, run.card.description, sections, rendered)
                write_provenance(draft, run, members)
                (draft / MADE_FROM).write_bytes(made_from.encode())
    else:
        notice(f"The report is up to date. To have it drawn again, delete {run.files.report}.")
    ranks.once(lambda: index_of(run.files).save())
    return {"path": str(run.files.report / "index.html")}


def _members(run: Run, is_compared: bool) -> list[int]:
    """Return the chosen replicas: none for a run that has only a scan or a closure test."""
    check_replicas(run)
    members = run.members if run.files.replica_ids() or not study_sections(run) else []
    if is_compared and not members:
        raise InputError(f"{run.path} has no fit to compare. Leave --against out.")
    return members
