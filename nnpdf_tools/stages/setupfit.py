"""`nnpdf setupfit`: put the data, their t0 covariance and the FK tables into one file."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from nnpdf_tools.console import notice
from nnpdf_tools.errors import InputError
from nnpdf_tools.stages.run_state import Run
from nnpdf_tools.stages.stored import read_setup, search_paths, write_setup
from nnpdf_tools.storage import hdf5
from nnpdf_tools.storage.atomic import remove_abandoned_drafts
from nnpdf_tools.storage.digests import digest, sha256_of
from nnpdf_tools.storage.locks import lock

_ABOUT_INPUTS = ("input_files", "input_digests", "inputs_digest", "search_paths", "methodologies")
_MOST_NAMED = 5


def set_up(run: Run) -> None:
    """Make the set-up file, unless the run has one for this card."""
    run.check_replicas()
    if is_set_up(run):
        run.keep_card()
    else:
        # Imported here, so that a fit on a finished set-up file needs no data or theory library.
        from nnpdf_tools.stages.assembly import Assembly

        assembly = Assembly(run)
        with lock(run.files.lock("setup")):  # of several jobs, one does the work
            if not is_set_up(run):
                setup = assembly.build()
                run.check_replicas(setup.inputs_digest)  # another job may have some by now
                write_setup(run.files.setup, run.card, setup)
    remove_abandoned_drafts(run.files.path)


def set_up_and_describe(run: Run) -> dict[str, Any]:
    set_up(run)
    setup = read_setup(run.files.setup)
    return {
        "file": str(run.files.setup),
        "ndata": setup.data.size,
        "covariance_blocks": len(setup.data.blocks),
        "t0_chi2_per_point": setup.data.chi2(setup.t0) / setup.data.size,
    }


def is_set_up(run: Run) -> bool:
    """Tell whether to go on with the set-up file. Refuse where that could mislead."""
    if not run.files.setup.exists() or run.differences_from(run.files.setup, "set-up"):
        return False
    stored = hdf5.read(run.files.setup, "set-up", _ABOUT_INPUTS)
    files = [Path(name) for name in stored["input_files"]]
    looks_elsewhere = not search_paths().items() <= stored["search_paths"].items()
    if looks_elsewhere and not run.is_its_own_card:
        from nnpdf_tools.stages.assembly import Assembly

        with suppress(InputError):
            files = Assembly(run).files
    if changed := _changed(files, stored):
        if not run.files.results():
            return False
        more = f" and {len(changed) - _MOST_NAMED} more" * (len(changed) > _MOST_NAMED)
        news = (
            f"{', '.join(changed[:_MOST_NAMED])}{more} changed since {run.files.path} was fitted."
        )
        if not run.is_its_own_card:
            raise InputError(
                f"{news} Start a new run with -o, or give {run.files.path} in place of the card "
                "to go on with the inputs that it has stored."
            )
        notice(f"Note: {news} The run goes on with the inputs that it has stored.")
    return True


def _changed(files: list[Path], stored: dict[str, Any]) -> list[str]:
    """A file that is absent has not changed: a node that trains needs only the set-up."""
    present = [file for file in dict.fromkeys(files) if file.is_file()]
    if "input_digests" not in stored:  # release 0.1 kept one fingerprint for all of them
        is_same = set(present) != set(files) or (
            digest(files, stored["methodologies"]) == stored["inputs_digest"]
        )
        return [] if is_same else ["A data file, an FK table or the t0 set"]
    names = (Path(name).name for name in stored["input_files"])
    known = set(zip(names, stored["input_digests"], strict=True))
    return [str(file) for file in present if (file.name, sha256_of(file)) not in known]
