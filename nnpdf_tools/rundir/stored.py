"""Read and write the HDF5 files of a run. Whatever version a file has, it reads as the newest."""

from collections.abc import Iterable
from pathlib import Path

from nnpdf_tools.rundir import migrations
from nnpdf_tools.storage import hdf5
from nnpdf_tools.storage.hdf5 import FORMAT_VERSION, Content, Place, read_errors, unless_gone, write

__all__ = [
    "FORMAT_VERSION",
    "Content",
    "Place",
    "outline",
    "read",
    "read_errors",
    "unless_gone",
    "write",
]


def read(
    path: Path, kind: str, keys: Iterable[str] | None = None, *, mapped: bool = False
) -> Content:
    """Return a file's entries, or those of these keys that it has. See `hdf5.read`."""
    wanted = None if keys is None else list(keys)
    content = hdf5.read(path, kind, wanted, mapped=mapped)
    if content.version < FORMAT_VERSION:
        migrations.migrate(content, path, kind, wanted)
    return content


def outline(image: bytes, path: Path, kind: str, keys: Iterable[str]) -> Content:
    """Return those of these keys that the bytes of a file have. See `hdf5.outline`."""
    content = hdf5.outline(image, path, kind, wanted := list(keys))
    if content.version < FORMAT_VERSION:
        migrations.migrate(content, path, kind, wanted)
    return content
