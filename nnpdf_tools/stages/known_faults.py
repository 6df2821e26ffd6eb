"""Warn of the faults of earlier releases that a run has in its stored set-up."""

from pathlib import Path

from nnpdf_tools.errors import InputError
from nnpdf_tools.stages.run_state import Run

_NEUTRINO_TABLES = ("CHORUS_CC_N", "NUTEV_CC_N")


def known_faults(run: Run) -> list[str]:
    if not run.files.setup.is_file():
        return []
    from nnpdf_tools.storage import hdf5
    from nnpdf_tools.theory.scale_variations import CENTRE, varied_theories

    try:
        stored = hdf5.read(run.files.setup, "set-up", ["input_facts", "input_files"])
        if "input_facts" in stored or run.differences_from(run.files.setup, "set-up"):
            return []
        own, config = run.card.theory.theoryid, run.card.theorycovmatconfig
        centre = varied_theories(config, own).get(CENTRE, own) if config else own
    except InputError:  # the command itself will say what is wrong
        return []
    tables = [Path(name).name for name in stored["input_files"]]
    faults = {
        "neutrino cross sections that are wrong by up to 6%": (
            isinstance(own, str) and any(name.startswith(_NEUTRINO_TABLES) for name in tables)
        ),
        f"scale shifts from theory {own}, and not from {centre}": centre != own,
    }
    return [
        f"{run.files.setup} was made before nnpdf-tools 0.3, with {fault}. Fit the card again in "
        "a new run before you publish from it."
        for fault, applies in faults.items()
        if applies
    ]
