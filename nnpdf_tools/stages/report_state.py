"""Whether the report shows the run as it is now. Telling needs no plotting library."""

from pathlib import Path

from nnpdf_tools import __version__
from nnpdf_tools.stages.run_state import Run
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
