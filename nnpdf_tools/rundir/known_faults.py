"""The faults of earlier releases that a run has in its stored set-up, and so in all its results."""

from collections.abc import Sequence
from pathlib import Path

from nnpdf_tools.card.loader import parse_card
from nnpdf_tools.console import note_once
from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.reading import read_info
from nnpdf_tools.rundir.files import RunDirectory
from nnpdf_tools.rundir.find_sets import find_member, run_of
from nnpdf_tools.storage import hdf5
from nnpdf_tools.theory.scale_variations import CENTRE, varied_theories

KEY = "KnownFaults"  # of a set's .info file

_NEUTRINO_TABLES = ("CHORUS_CC_N", "NUTEV_CC_N")


def known_faults(files: RunDirectory) -> list[str]:
    try:
        stored = hdf5.read(files.setup, "set-up", ["input_facts", "input_files", "card"])
        if "input_facts" in stored:
            return []
        card = parse_card(stored["card"], str(files.setup))
        own, config = card.theory.theoryid, card.theorycovmatconfig
        centre = varied_theories(config, own).get(CENTRE, own) if config else own
    except InputError:  # a command that needs the set-up says what is wrong with it
        return []
    tables = [Path(name).name for name in stored["input_files"]]
    faults = {
        "neutrino cross sections that are wrong by up to 6%": (
            isinstance(own, str) and any(name.startswith(_NEUTRINO_TABLES) for name in tables)
        ),
        f"scale shifts from theory {own}, and not from {centre}": centre != own,
    }
    return [fault for fault, applies in faults.items() if applies]


def note_faults(name: object, faults: Sequence[str]) -> None:
    for fault in faults:
        note_once(
            f"{name} was set up before nnpdf-tools 0.3, with {fault}. Fit its card again in a new "
            "run before you publish from it."
        )


def find_pdf(name: str, first: Sequence[Path] = (), last: Sequence[Path] = ()) -> Path:
    """Find a member of a set, and say if it comes from a fit with a known fault."""
    member = find_member(name, first, last)
    run, listed = run_of(member.parent), read_info(member.parent).values.get(KEY)
    note_faults(name, [listed] if listed else known_faults(run) if run else [])
    return member
