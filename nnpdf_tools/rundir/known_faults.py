"""The faults of earlier releases that a run has in its stored set-up, and so in all its results."""

from collections.abc import Sequence

from nnpdf_tools.console import note_once
from nnpdf_tools.errors import InputError
from nnpdf_tools.rundir import stored
from nnpdf_tools.rundir.files import RunDirectory

KEY = "KnownFaults"  # of a set's .info file


def known_faults(files: RunDirectory) -> list[str]:
    """Return each fault that the run's set-up has, in words. See `migrations.py`."""
    try:
        return list(stored.read(files.setup, "set-up", ["known_faults"]).get("known_faults", ()))
    except InputError:  # a command that needs the set-up says what is wrong with it
        return []


def note_faults(name: object, faults: Sequence[str]) -> None:
    """Warn that a run or a set has these faults."""
    for fault in faults:
        note_once(
            f"{name} was set up before nnpdf-tools 0.3, with {fault}. Fit its card again in a new "
            "run before you publish from it."
        )
