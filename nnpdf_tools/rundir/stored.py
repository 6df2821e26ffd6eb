"""Read and write the HDF5 files of a run. Whatever version a file has, it reads as the newest."""

from collections.abc import Iterable
from pathlib import Path

from nnpdf_tools.rundir import migrations
from nnpdf_tools.storage import hdf5
from nnpdf_tools.storage.hdf5 import FORMAT_VERSION, Content, unless_gone, write

__all__ = ["FORMAT_VERSION", "Content", "read", "unless_gone", "write"]


def read(
    path: Path, kind: str, keys: Iterable[str] | None = None, *, mapped: bool = False
) -> Content:
    """Return a file's entries, or those of these keys that it has. See `hdf5.read`."""
    wanted = None if keys is None else list(keys)
    content = hdf5.read(path, kind, wanted, mapped=mapped)
    if content.version < FORMAT_VERSION:
        migrations.migrate(content, path, kind, wanted)
    return content
