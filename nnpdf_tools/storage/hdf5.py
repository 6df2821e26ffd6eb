"""Versioned HDF5 files that hold nested dicts, lists, arrays, numbers and text.

Entries go through h5py's low level, which takes a third of the time for a small one.
"""

import errno
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from io import BytesIO
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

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
_WITHOUT_TIMES = h5py.h5p.create(h5py.h5p.DATASET_CREATE)  # so equal content gives equal bytes
_WITHOUT_TIMES.set_obj_track_times(False)


class Content(dict[str, Any]):
    """What was read from a file, with its format version and the release that wrote it."""

    version: int
    writer: str


class Place(NamedTuple):
    """Where the numbers of an array lie in its file."""

    offset: int
    dtype: str
    shape: Sequence[int]

    @property
    def size(self) -> int:
        """The number of bytes."""
        return prod(self.shape) * np.dtype(self.dtype).itemsize


_AtPlace = Callable[[Place], Any]  # what to return for an array, or None to have it read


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
            _write_array(group, name, np.char.encode(value, *_TEXT).astype(h5py.string_dtype()))
        elif isinstance(value, str):
            _write_array(group, name, np.array(value.encode(*_TEXT), h5py.string_dtype()))
        elif value is not None:
            _write_array(group, name, np.asarray(value, order="C"))


def _write_array(group: h5py.Group, name: str, values: np.ndarray) -> None:
    kind = h5py.h5t.py_create(values.dtype, logical=True)
    space = h5py.h5s.create_simple(values.shape)
    dataset = h5py.h5d.create(group.id, name.encode(), kind, space, _WITHOUT_TIMES)
    dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, values)


def read(
    path: Path, kind: str, keys: Iterable[str] | None = None, *, mapped: bool = False
) -> Content:
    """Read a file's entries, or those of `keys` that it has. An old format is not migrated.

    With `mapped`, large arrays are mapped into memory instead of read, so that all the
    processes of a node share one copy of them.
    """
    with read_errors(path), h5py.File(path, "r", locking=False) as file:
        # Copy on write, since DLPack cannot hand over memory that is read-only.
        memory = np.memmap(path, mode="c") if mapped else None

        def in_memory(place: Place) -> np.ndarray | None:
            if memory is None or place.size < _MAPPED_FROM_BYTES:
                return None
            return np.ndarray(place.shape, place.dtype, memory, place.offset)

        return _content(file.id, path, kind, keys or file, in_memory)


def outline(image: bytes, path: Path, kind: str, keys: Iterable[str]) -> Content:
    """Read entries from the bytes of a file, with a Place for each array that lies in one piece."""
    with read_errors(path):
        try:
            file = h5py.h5f.open_file_image(image)
        except ValueError:
            raise OSError("it is not a whole HDF5 file") from None
        with closing(file):
            return _content(file, path, kind, keys, lambda place: place)


@contextmanager
def read_errors(path: Path | str) -> Iterator[None]:
    """Turn a failure to read a file into a message that names it."""
    try:
        yield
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


def _content(file: Any, path: Path, kind: str, keys: Iterable[str], at: _AtPlace) -> Content:
    if _attribute(file, b"format") != f"nnpdf-tools {kind}":
        raise InputError(f"{path} is not a {kind} file of nnpdf-tools. Move it away.")
    version, writer = _attribute(file, b"version"), _attribute(file, b"writer")
    if version not in range(1, FORMAT_VERSION + 1):
        raise unknown_version(path, version, writer)
    content = Content({k: _read(file, k, at) for k in keys if file.links.exists(k.encode())})
    content.version, content.writer = int(version), writer
    return content


def _read(parent: Any, name: str, at: _AtPlace) -> Any:
    item = h5py.h5o.open(parent, name.encode())
    if isinstance(item, h5py.h5g.GroupID):
        if (length := _attribute(item, b"length")) is not None:
            return [_read(item, str(index), at) for index in range(length)]
        return {child: _read(item, child, at) for child in map(bytes.decode, item)}
    shape, dtype = item.shape, item.dtype
    if shape and dtype.kind in "fiu" and (offset := item.get_offset()):
        found = at(Place(offset, dtype.str, shape))
        if found is not None:
            return found
    item.read(h5py.h5s.ALL, h5py.h5s.ALL, values := np.empty(shape, dtype))
    return _decoded(values)


def _attribute(item: Any, name: bytes) -> Any:
    if not h5py.h5a.exists(item, name):
        return None
    attribute = h5py.h5a.open(item, name)
    attribute.read(values := np.empty(attribute.shape, attribute.dtype))
    return values.tolist() if values.shape else _decoded(values)


def _decoded(values: np.ndarray) -> Any:
    if values.dtype.kind not in "OS":
        return values if values.shape else values.item()
    texts = [text.decode(*_TEXT) for text in values.flat]
    return np.array(texts, str).reshape(values.shape) if values.shape else texts[0]
