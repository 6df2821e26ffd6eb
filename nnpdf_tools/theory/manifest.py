"""The manifest of a theory that was built here: a file of its parameters and how it was made."""

from collections.abc import Mapping
from pathlib import Path

import yaml

from nnpdf_tools import __version__
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.errors import InputError
from nnpdf_tools.storage.atomic import write_text
from nnpdf_tools.storage.versions import unknown_version

FORMAT_VERSION = 1


def manifest_path(theory_folder: Path) -> Path:
    """Return the path of `theory.yml` in a theory's folder."""
    return theory_folder / "theory.yml"


def write_manifest(theory_folder: Path, theory: TheoryCard, origin: Mapping[str, object]) -> None:
    """Write a theory's parameters to its folder, with `origin`: what it was derived from."""
    content = {
        "format_version": FORMAT_VERSION,
        "writer": __version__,
        "origin": dict(origin),
        "parameters": theory.model_dump(mode="json", exclude={"ID"}),
    }
    write_text(manifest_path(theory_folder), yaml.safe_dump(content, sort_keys=False))


def read_manifest(theory_folder: Path) -> TheoryCard:
    """Read the card of a theory that was built here.

    Its id comes from the name of its folder, so it may be renamed.
    """
    path = manifest_path(theory_folder)
    try:
        content = yaml.safe_load(path.read_bytes())
        if content["format_version"] != FORMAT_VERSION:
            raise unknown_version(path, content["format_version"], content["writer"])
        name = theory_folder.name.removeprefix("theory_")
        return TheoryCard.model_validate(content["parameters"] | {"ID": name})
    except (OSError, yaml.YAMLError, LookupError, TypeError, ValueError):
        raise InputError(
            f"{path} is missing or damaged. Build the theory again, in an empty folder."
        ) from None
