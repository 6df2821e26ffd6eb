"""What an output was made from: the card with every default, the versions, and the inputs."""

import json
import platform
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nnpdf_tools import __version__
from nnpdf_tools.card.loader import dump_card
from nnpdf_tools.card.schema import Card
from nnpdf_tools.rundir import stored
from nnpdf_tools.rundir.index import index_of

if TYPE_CHECKING:
    from nnpdf_tools.rundir.run import Run

FILE_NAME = "provenance.json"

_LIBRARIES = (
    "eko", "hoppet", "jax", "keras", "nnpdf-data", "numpy", "pineappl", "scipy",
    "tensorflow",
)  # fmt: skip


@cache
def _versions() -> dict[str, str]:
    from importlib.metadata import PackageNotFoundError, version  # slow to import

    found = {"nnpdf-tools": __version__, "python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(PackageNotFoundError):
            found[library] = version(library)
    return found


def origin(card: Card) -> dict[str, Any]:
    """Return the card with all its defaults, and the versions of Python and the libraries."""
    return {"card": card.model_dump(mode="json", exclude_none=True), "versions": _versions()}


def stamp(card: Card, inputs_digest: str) -> dict[str, str]:
    """Return the entries that each HDF5 file of a run has."""
    return {
        "card": dump_card(card),
        "inputs_digest": inputs_digest,
        "provenance": json.dumps(origin(card)),
    }


def write_provenance(folder: Path, run: "Run", members: Iterable[int] = ()) -> None:
    """Write provenance.json into an output folder: the card, the versions and the inputs.

    Such a folder gets published, so files are named without their full paths.
    """
    setup = stored.read(
        run.files.setup, "set-up", ["inputs_digest", "input_files", "input_digests"]
    )
    names = map(_short_name, setup["input_files"])
    inputs = sorted(set(zip(names, setup["input_digests"], strict=False)))
    stamps = {index_of(run.files).values("replica", replica)["provenance"] for replica in members}
    trained = {json.dumps(json.loads(text)["versions"]) for text in stamps}
    content = _without_folders(origin(run.card)) | {
        "replica_versions": [*map(json.loads, sorted(trained))],
        "inputs_digest": setup["inputs_digest"],
        "inputs": [{"file": name, "sha256": sha256} for name, sha256 in inputs],
    }
    (folder / FILE_NAME).write_text(json.dumps(content, indent=1) + "\n", encoding="ascii")


def _short_name(name: str) -> str:
    """Return a file's name, with its folder only for a dataset's YAML or for SET/MEMBER."""
    path = Path(name)
    return "/".join(path.parts[-2 if path.suffix == ".yaml" or path.name.isdecimal() else -1 :])


def _without_folders(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_folders(inner) for key, inner in value.items()}
    return _short_name(value) if isinstance(value, str) and value.startswith("/") else value
