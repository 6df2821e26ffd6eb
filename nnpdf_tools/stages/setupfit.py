"""`nnpdf setupfit`: put the data, their t0 covariance and the FK tables into one file."""

from pathlib import Path
from typing import Any

from nnpdf_tools.console import notice
from nnpdf_tools.stages.run_state import Run
from nnpdf_tools.stages.stored import read_setup, search_paths, write_setup
from nnpdf_tools.storage.digests import digest
from nnpdf_tools.storage.locks import lock


def set_up(run: Run) -> dict[str, Any]:
    """Make the set-up file, unless the run has one for this card."""
    run.check_replicas()
    path = run.files.setup
    if _is_current(run):
        run.keep_card()
    else:
        # Imported here, so that a fit on a finished set-up file needs no data or theory library.
        from nnpdf_tools.stages.assembly import Assembly

        assembly = Assembly(run)
        with lock(run.files.lock("setup")):  # of several jobs, one does the work
            if not _is_current(run):
                write_setup(path, run.card, assembly.build())
    setup = read_setup(path)
    return {
        "file": str(path),
        "ndata": setup.data.size,
        "covariance_blocks": len(setup.data.blocks),
        "t0_chi2_per_point": setup.data.chi2(setup.t0) / setup.data.size,
    }


def _is_current(run: Run) -> bool:
    path = run.files.setup
    return path.exists() and not run.differences_from(path, "set-up") and _inputs_hold(run)


def _inputs_hold(run: Run) -> bool:
    """Tell whether to go on with the data, tables and t0 set that the set-up was made from."""
    setup = read_setup(run.files.setup)
    files = [Path(name) for name in setup.input_files]
    if not all(file.is_file() for file in files):
        return True
    fitted = bool(run.files.results())
    if digest(files, setup.methodologies) == setup.inputs_digest:
        return fitted or search_paths().items() <= setup.search_paths.items()
    if fitted:
        notice(
            "Note: the data, FK tables or t0 set have changed on disk. This run goes on with those "
            "that its replicas were fitted to; to use the new ones, start a new run with -o."
        )
    return fitted
