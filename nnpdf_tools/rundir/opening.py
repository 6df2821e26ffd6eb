"""Open a run from a card or a run directory.

A mistake in a card is reported before any numerical library is imported, which takes a second.
"""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, cast

from nnpdf_tools.card.loader import load_card
from nnpdf_tools.card.notices import keys_without_effect
from nnpdf_tools.console import notice
from nnpdf_tools.errors import InputError
from nnpdf_tools.mpi import world
from nnpdf_tools.rundir.files import RunDirectory
from nnpdf_tools.storage.home import user_path

if TYPE_CHECKING:
    from nnpdf_tools.rundir.run import Run

PathLike: TypeAlias = str | os.PathLike[str]
CardOrRun: TypeAlias = "PathLike | Run"


def open_run(path: PathLike) -> "Run":
    """Open a run directory, to look at its data and its results. Nothing in it is changed."""
    folder = user_path(path).absolute()
    files = RunDirectory(
        folder := folder.parent if folder.name == "card.yml" and folder.is_file() else folder
    )
    if missing := [file.name for file in (files.card, files.setup) if not file.is_file()]:
        raise InputError(
            f"{path} is not a run: it has no {' and no '.join(missing)}. Give a folder that "
            "`nnpdf run` or `nnpdf setupfit` has made."
        )
    run = replace(locate_run(folder), is_live=True)
    _note_faults(run)
    return run


def open_for_stage(card: CardOrRun, output: PathLike | None = None) -> "Run":
    """Open a run on all the ranks, and say which keys of its card have no effect."""
    # A Run that a stage has opened already. Its class is not imported yet if this is a path.
    if not getattr(card, "is_live", True) and output is None:
        return cast("Run", card)
    run = world().once(lambda: locate_run(user_path(card), user_path(output) if output else None))
    for text in keys_without_effect(run.card):
        notice(f"Note: {text}")
    if world().rank == 0:
        _note_faults(run)
    return run


def locate_run(card_or_run: Path, output: Path | None = None) -> "Run":
    """Return the run of a card or of a run directory. A card's is `output`, or ./<its stem>/."""
    if card_or_run.is_dir():
        source, default = RunDirectory(card_or_run).card, card_or_run
    else:
        beside = RunDirectory(card_or_run.parent)
        in_a_run = card_or_run == beside.card and (beside.cuts.exists() or beside.setup.exists())
        source, default = card_or_run, beside.path if in_a_run else Path(card_or_run.stem)
    card, files = load_card(source), RunDirectory(output or default)
    for path in (files.path, *files.path.parents):
        if path.is_file():
            raise InputError(f"{path} is a file. Choose another run directory with -o.")
    from nnpdf_tools.rundir.run import Run

    return Run(card, source, files)


def _note_faults(run: "Run") -> None:
    from nnpdf_tools.rundir.known_faults import known_faults, note_faults

    note_faults(run.files.path, known_faults(run.files))
