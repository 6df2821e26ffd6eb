"""Open a run from a card, a run directory or a fit of n3fit.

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
from nnpdf_tools.rundir.n3fit_files import find_n3fit_fit, is_n3fit_fit, is_run
from nnpdf_tools.storage.home import user_path

if TYPE_CHECKING:
    from nnpdf_tools.rundir.run import Run

PathLike: TypeAlias = str | os.PathLike[str]
CardOrRun: TypeAlias = "PathLike | Run"


def open_run(path: PathLike) -> "Run":
    """Open a run directory or a fit of n3fit, to look at its results. Nothing in it is changed."""
    if find_n3fit_fit(path):
        return locate_run(user_path(path))
    folder = user_path(path).absolute()
    files = RunDirectory(
        folder := folder.parent if folder.name == "card.yml" and folder.is_file() else folder
    )
    if missing := [file.name for file in (files.card, files.setup) if not file.is_file()]:
        raise InputError(
            f"{path} is not a run: it has no {' and no '.join(missing)}. Give a folder that "
            "`nnpdf run` or `nnpdf setupfit` has made, or a fit of n3fit."
        )
    run = replace(locate_run(folder), is_live=True)
    _note_faults(run)
    return run


def open_for_stage(
    card: CardOrRun, output: PathLike | None = None, *, or_n3fit: bool = False
) -> "Run":
    """Open a run that a stage may write to or, with `or_n3fit`, a fit of n3fit that it reads."""
    run = open_to_read(card, output)
    if not (run.is_n3fit and or_n3fit):
        world().once(lambda: check_writable(run))
        world().check_shared(run.files.path)
    return run


def check_writable(run: "Run") -> None:
    """Refuse a fit of n3fit, and a run directory that would lie in one."""
    if run.is_n3fit:
        raise InputError(
            f"{run.path} is a fit of n3fit, which is only read: by status, report, chi2, iterate "
            f"and pdf. For a run of its card, give {run.source}, and a new folder with -o."
        )
    if not is_run(run.path):
        check_outside_n3fit(run.path)


def check_outside_n3fit(output: Path) -> None:
    """Refuse to write into a fit of n3fit."""
    if fit := next(filter(is_n3fit_fit, [output.resolve(), *output.resolve().parents]), None):
        raise InputError(
            f"{fit} is a fit of n3fit, and nothing is written into it. Choose another folder than "
            f"{output} with -o, or give the fit in place of the card to read it."
        )


def open_to_read(card: CardOrRun, output: PathLike | None = None) -> "Run":
    """Open a run on all the ranks, and say which keys of its card have no effect."""
    # A Run that a stage has opened already. Its class is not imported yet if this is a path.
    if not getattr(card, "is_live", True) and output is None:
        return cast("Run", card)
    run = world().once(lambda: locate_run(user_path(card), user_path(output) if output else None))
    if run.is_n3fit:
        return run
    for text in keys_without_effect(run.card):
        notice(f"Note: {text}")
    if world().rank == 0:
        _note_faults(run)
    return run


def locate_run(card_or_run: Path, output: Path | None = None) -> "Run":
    """Return the run of a card or of a run directory. A card's is `output`, or ./<its stem>/."""
    if fit := find_n3fit_fit(card_or_run):
        # It has no set-up of its own, hence this import of a higher layer.
        from nnpdf_tools.setup.n3fit_run import N3fitRun

        return N3fitRun.at(fit, output)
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
