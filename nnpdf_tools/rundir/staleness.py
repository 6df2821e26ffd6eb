"""Whether the report shows the run as it is now. Telling needs no plotting library."""

from pathlib import Path

from jaxtyping import Float

from nnpdf_tools import __version__
from nnpdf_tools.analysis.set_checks import evolution_fault
from nnpdf_tools.arrays import Array
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.pdf.writing import SetLayout
from nnpdf_tools.rundir.records import read_evolved, read_theory
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.storage import hdf5
from nnpdf_tools.storage.digests import digest

MADE_FROM = ".made-from"


def fingerprint(run: Run, members: list[int], against: Path | None) -> str:
    """Cover all that the report shows."""
    files = run.files
    shown = [files.postfit, *map(files.evolved, members), *files.trials()]
    for folder in (files.scan_summary, files.closure_summary):
        shown += sorted(folder.glob("*"))
    if against:
        shown += sorted(against.glob("*"))
    texts = [__version__, files.lhapdf.name, run.card.description]
    return digest(filter(Path.is_file, shown), texts)


def is_reported(run: Run, current: str) -> bool:
    page, made_from = run.files.report / "index.html", run.files.report / MADE_FROM
    return page.exists() and made_from.exists() and made_from.read_bytes() == current.encode()


def unevolved(run: Run, members: list[int], by: str | None = None) -> list[int]:
    """Return the replicas that were not evolved, or not by this, or that were fitted anew since.

    Those that were evolved before release 0.3 are checked now.
    """
    theory = read_theory(run.files.setup)

    def is_evolved(replica: int) -> bool:
        if not (path := run.files.evolved(replica)).exists():
            return False
        stored = hdf5.read(path, "evolved", ["replicas_digest", "evolved_by", "checked"])
        is_current = stored["replicas_digest"] == run.files.digest([replica])
        if not is_current or by not in (None, stored["evolved_by"]):
            return False
        return "checked" in stored or not fault_of(
            run, theory, replica, *read_evolved(run, replica)
        )

    return [replica for replica in members if not is_evolved(replica)]


def fault_of(
    run: Run, theory: TheoryCard, replica: int, layout: SetLayout, xf: Float[Array, "x q parton"]
) -> str | None:
    fitted = hdf5.read(run.files.replica(replica), "replica", ["xf"])["xf"]
    return evolution_fault(layout, xf, fitted, theory, run.card.fitting)
