"""The two files of a run that users edit or may have of their own: card.yml and cuts.json."""

from pathlib import Path

from nnpdf_tools.card.loader import dump_card
from nnpdf_tools.errors import InputError
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.storage.atomic import has_text, write_editable
from nnpdf_tools.storage.ownership import read_listing

_COPY_HEADER = "# The card of this run, as nnpdf read it.\n"


def has_its_card(run: Run) -> bool:
    """Tell whether the run's card.yml is the card that the command was given."""
    return run.is_given_as_directory or has_text(run.files.card, _COPY_HEADER + dump_card(run.card))


def keep_card(run: Run) -> None:
    """Copy the card into the run, so that commands can take the run in its place."""
    if not run.is_given_as_directory:
        _check_is_ours(run.files.card, _COPY_HEADER.strip())
        write_editable(run.files.card, _COPY_HEADER + dump_card(run.card))


def check_overwriting(run: Run) -> None:
    """Refuse a run directory in which someone else's file has the name of one of ours."""
    _check_is_ours(run.files.cuts, '{"ndata": ')
    if not run.is_given_as_directory:
        _check_is_ours(run.files.card, _COPY_HEADER.strip())


def _check_is_ours(path: Path, start: str) -> None:
    is_ours = path.is_file() and (
        path.read_bytes().startswith(start.encode()) or path.name in read_listing(path.parent)
    )
    if path.exists() and not is_ours:
        raise InputError(
            f"{path} is not this program's, and would be overwritten. Move it, or choose another "
            "run directory with -o."
        )
