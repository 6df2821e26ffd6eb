"""Make the tables of a plan and write them, a share of them on each rank."""

from importlib.metadata import version
from itertools import count

from nnpdf_tools import __version__
from nnpdf_tools.console import progress
from nnpdf_tools.mpi import world
from nnpdf_tools.theory.building.plan import Job, Source
from nnpdf_tools.theory.building.tables import TableMaker
from nnpdf_tools.theory.locations import table_path
from nnpdf_tools.theory.pineappl_file import write_fktable


def do_jobs(jobs: list[Job]) -> None:
    """Make and write these tables. All the ranks must call this together."""
    ranks = world()
    for folder in sorted({target.folder.parent for job in jobs for target in job.targets}):
        ranks.check_shared(folder)
    shares: list[list[Job]] = [[] for _ in range(ranks.size)]
    for job in jobs:  # the largest come first, so the shares end nearly equal
        min(shares, key=_bins).append(job)
    if mine := shares[ranks.rank]:
        maker, done, scale = TableMaker(), count(1), _bins(jobs) / _bins(mine)
        with progress("Building FK tables", _bins(jobs)) as show:
            for source, targets in mine:
                theories = [target.theory for target in targets]
                tables = maker.make(source.made_from, theories, lambda: show(next(done) * scale))
                for target, table in zip(targets, tables, strict=True):
                    path = table_path(target.folder, source.table)
                    write_fktable(path, table, target.theory.Q0, _provenance(source))
    ranks.wait()


def _bins(jobs: list[Job]) -> int:
    return sum(job.source.bins for job in jobs)


def _provenance(source: Source) -> dict[str, str]:
    libraries = ["hoppet", "pineappl", "nnpdf-data", *["yadism", "LeProHQ"] * source.needs_yadism]
    versions = [f"nnpdf-tools {__version__}", *(f"{name} {version(name)}" for name in libraries)]
    return {"origin": source.origin, "made_with": ", ".join(versions)}
