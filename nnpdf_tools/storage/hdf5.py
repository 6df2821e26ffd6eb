"""Versioned HDF5 files that hold nested dicts, lists, arrays, numbers and text."""

import errno
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from nnpdf_tools import __version__
from nnpdf_tools.errors import InputError
from nnpdf_tools.storage.atomic import atomic_write
from nnpdf_tools.storage.versions import unknown_version

FORMAT_VERSION = 2

ALIGNMENT = 64  # so that TensorFlow can use a memory-mapped array without a copy
_MAPPED_FROM_BYTES = 2**16
_TEXT = "utf-8", "surrogateescape"  # a path need not be UTF-8


class Content(dict[str, Any]):
    """What was read from a file, with its format version and the release that wrote it."""

    version: int
    writer: str


def write(path: Path, kind: str, content: Mapping[str, Any]) -> None:
    """Write the content atomically. A value of None is left out."""
    if path.exists():
        with unless_gone(path):
            read(path, kind, ["card"])  # refuses a file of someone else's, or of a later release
    image = BytesIO()  # so that a full disk is a plain OSError, met outside the HDF5 library
    with h5py.File(image, "w", alignment_threshold=1024, alignment_interval=ALIGNMENT) as file:
        file.attrs.update(format=f"nnpdf-tools {kind}", version=FORMAT_VERSION, writer=__version__)
        _write_group(file, content)
    with atomic_write(path) as draft:
        draft.write_bytes(image.getbuffer())


def _write_group(group: h5py.Group, content: Mapping[str, Any]) -> None:
    for name, value in content.items():
        if isinstance(value, Mapping):
            _write_group(group.create_group(name), value)
        elif isinstance(value, list | tuple):
            items = group.create_group(name)
            items.attrs["length"] = len(value)
            _write_group(items, {str(index): item for index, item in enumerate(value)})
        elif isinstance(value, np.ndarray) and value.dtype.kind == "U":
            group[name] = np.char.encode(value, *_TEXT).astype(h5py.string_dtype())
        elif isinstance(value, str):
            group.create_dataset(name, data=value.encode(*_TEXT), dtype=h5py.string_dtype())
        elif value is not None:
            group[name] = value


def read(
    path: Path, kind: str, keys: Iterable[str] | None = None, *, mapped: bool = False
) -> Content:
    """Read a file's entries, or those of `keys` that it has. An old format is not migrated.

    With `mapped`, large arrays are mapped into memory instead of read, so that all the
    processes of a node share one copy of them.
    """
    try:
        with h5py.File(path, "r", locking=False) as file:
            if file.attrs.get("format") != f"nnpdf-tools {kind}":
                raise InputError(f"{path} is not a {kind} file of nnpdf-tools. Move it away.")
            if file.attrs["version"] not in range(1, FORMAT_VERSION + 1):
                raise unknown_version(path, file.attrs["version"], file.attrs["writer"])
            # Copy on write, since DLPack cannot hand over memory that is read-only.
            memory = np.memmap(path, mode="c") if mapped else None
            content = Content({k: _read(file[k], memory) for k in keys or file if k in file})
            content.version, content.writer = int(file.attrs["version"]), file.attrs["writer"]
            return content
    except OSError as error:
        if error.errno in (errno.ENOMEM, errno.EACCES):  # no fault of the file's
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from None
        raise InputError(
            f"{path} cannot be read ({error}). If it is damaged, delete it to have it made again."
        ) from None


@contextmanager
def unless_gone(path: Path) -> Iterator[None]:
    """Leave the block if it fails to read a file that another job has just removed."""
    try:
        yield
    except InputError:
        if path.exists():
            raise


def _read(item: h5py.Group | h5py.Dataset, memory: np.memmap | None) -> Any:
    if isinstance(item, h5py.Group):
        if "length" in item.attrs:
            return [_read(item[str(index)], memory) for index in range(item.attrs["length"])]
        return {name: _read(child, memory) for name, child in item.items()}
    if h5py.check_string_dtype(item.dtype):
        text = item.asstr(*_TEXT)[()]
        return text.astype(str) if item.shape else text
    if memory is not None and item.nbytes >= _MAPPED_FROM_BYTES and item.id.get_offset():
        return np.ndarray(item.shape, item.dtype, memory, item.id.get_offset())
    return item[()] if item.shape else item[()].item()
