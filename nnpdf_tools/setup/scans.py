"""Find a scan that a card names, and read the forms in which n3fit stores its trials."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nnpdf_tools.errors import InputError, missing_input
from nnpdf_tools.rundir.files import RunDirectory
from nnpdf_tools.storage.home import user_path
from nnpdf_tools.storage.n3fit_profile import input_folders

TRIES = Path("nnfit/replica_1/tries.json")  # in the folder of a scan of n3fit


def find_scan(name: str, key: str) -> Path:
    """Return a run with a scan, or a tries.json of n3fit. The card's `key` has its path or name."""
    if (path := user_path(name)).is_file() or RunDirectory(path).trials():
        return path
    folders = input_folders("hyperscan")
    if folder := installed_scan(name, [Path(), *folders]):
        return folder / TRIES
    raise missing_input(
        "hyperscan",
        name,
        f"{name} is neither a run with a scan nor a tries.json, and no folder of that name has "
        f"{TRIES} here or in {', '.join(map(str, folders))}.",
        f"Correct {key}.",
    )


def installed_scan(name: str, folders: list[Path]) -> Path | None:
    """Return the first scan of n3fit that has this name in these folders."""
    places = (folder / user_path(name) for folder in folders)
    return next((place for place in places if (place / TRIES).is_file()), None)


def folder_of(tries: Path) -> Path:
    """Return the folder of the scan that a tries.json belongs to."""
    return tries.absolute().parent.parent.parent


@contextmanager
def reading_tries(path: Path) -> Iterator[None]:
    """Turn the errors of reading a file that is no tries.json into an InputError."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is not a tries.json of n3fit ({error!r}). Name another scan."
        ) from None


def with_activations(settings: dict[str, Any]) -> dict[str, Any]:
    """Return `activation_per_layer` as a list, if it is n3fit's one name for the hidden layers."""
    nodes, name = settings.get("nodes_per_layer"), settings.get("activation_per_layer")
    if isinstance(name, str) and isinstance(nodes, list | tuple):
        return {"activation_per_layer": [name] * (len(nodes) - 1) + ["linear"]}
    return {}
