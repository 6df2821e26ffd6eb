"""Refuse a stored file whose format this release does not know."""

from pathlib import Path

from nnpdf_tools import __version__
from nnpdf_tools.errors import InputError


def unknown_version(path: Path, version: object, writer: object) -> InputError:
    """Return the error for a file of an unknown format, which names the release that wrote it."""
    return InputError(
        f"{path} has format version {version}, which nnpdf-tools "
        f"{__version__} does not know. Use {writer} or later."
    )
