"""Whether a run's set-up is still what its card would give.

Inputs that are used whole, such as tables, are known by the SHA-256 of their files. Of the others
only the facts that reach the fit count, so a new plot label in nnpdf-data changes nothing.
"""

import json
from contextlib import suppress
from pathlib import Path

from nnpdf_tools.console import note_once
from nnpdf_tools.errors import InputError
from nnpdf_tools.rundir import stored
from nnpdf_tools.rundir.consistency import differences_from
from nnpdf_tools.rundir.find_sets import run_of
from nnpdf_tools.rundir.migrations import changed_as_a_whole
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.rundir.staleness import is_set_current
from nnpdf_tools.storage.digests import sha256_of

_ABOUT_INPUTS = ("input_files", "input_digests", "input_facts", "inputs_digest", "methodologies")
_MOST_NAMED = 5


def is_set_up(run: Run) -> bool:
    """Tell whether the run's set-up file can be used for this card.

    If inputs have changed since the run was fitted, a card is refused, and a run directory goes on
    with its stored inputs.
    """
    if not run.files.setup.exists() or differences_from(run, run.files.setup, "set-up"):
        return False
    recorded = stored.read(run.files.setup, "set-up", _ABOUT_INPUTS)
    files, facts = [Path(name) for name in recorded["input_files"]], {}
    if not run.is_given_as_directory:
        with suppress(InputError, ImportError):  # a node that trains needs only the set-up
            from nnpdf_tools.setup.builder import SetupBuilder

            builder = SetupBuilder(run)
            files, facts = builder.files, builder.facts
    known = json.loads(recorded["input_facts"])
    changed = _changed_files(files, recorded)
    changed += [name for name, digest in facts.items() if known.get(name, digest) != digest]
    is_old = bool(facts) and recorded.version < stored.FORMAT_VERSION
    if not run.files.results() and (changed or is_old or any(map(_is_outdated, files))):
        return False
    if changed:
        more = f" and {len(changed) - _MOST_NAMED} more" * (len(changed) > _MOST_NAMED)
        message = (
            f"{', '.join(changed[:_MOST_NAMED])}{more} changed since {run.files.path} was fitted."
        )
        if not run.is_given_as_directory:
            raise InputError(
                f"{message} Start a new run with -o, or give {run.files.path} in place of the card "
                "to go on with the inputs that it has stored."
            )
        note_once(f"{message} The run goes on with the inputs that it has stored.")
    return True


def _is_outdated(file: Path) -> bool:
    """Tell whether a file is in a set that its run has since replaced by another choice."""
    run = run_of(file.parent) if file.suffix == ".dat" and file.is_file() else None
    return run is not None and not is_set_current(run, file.parent)


def _changed_files(files: list[Path], recorded: stored.Content) -> list[str]:
    """Return the input files whose content has changed. An absent file does not count."""
    if not len(recorded["input_digests"]):
        return changed_as_a_whole(files, recorded)
    present = [file for file in dict.fromkeys(files) if file.is_file()]
    names = (Path(name).name for name in recorded["input_files"])
    known = set(zip(names, recorded["input_digests"], strict=True))
    return [str(file) for file in present if (file.name, sha256_of(file)) not in known]
