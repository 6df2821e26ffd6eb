"""What is known of a run's many files, so that a command need not open each one again.

For a file, the index has its SHA-256, its small entries and where its arrays lie. These are used
only while the file has the same inode, size and times, or else the same SHA-256. So the index
decides nothing: if it is lost, damaged or behind, a command is slower and gives the same result.
"""

import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np

from nnpdf_tools import __version__
from nnpdf_tools.errors import StageError
from nnpdf_tools.rundir import stored
from nnpdf_tools.rundir.files import RunDirectory, numbered_name
from nnpdf_tools.storage.atomic import atomic_write
from nnpdf_tools.storage.digests import combined_digest

Kind = Literal["replica", "evolved"]

_KEYS = {
    "replica": (
        "card", "inputs_digest", "provenance", "free_keys", "id", "status", "stop_epoch",
        "best_epoch", "chi2_per_point", "chi2_training", "chi2_validation", "history", "xf",
        "prediction",
    ),
    "evolved": ("replicas_digest", "evolved_by", "checked", "xf", "layout"),
}  # fmt: skip
_SIGNATURE = b"An index by nnpdf-tools, which is safe to delete. "
_LAYOUT = 1  # raise it with any change to what is kept
_SHARED = ("card", "inputs_digest", "provenance", "layout")  # saved once, if files agree in them
# A file could change again within one tick of its file system's clock, and keep its times.
_FINE_TICK_NS, _COARSE_TICK_NS = 10**8, 3 * 10**9


@dataclass(slots=True)
class _Entry:
    identity: list[int] | None  # None if the file was too new to be known by it
    digest: str
    kind: str | None = None  # None if the file was only hashed
    values: dict[str, Any] | None = None  # an array is a list: its Place


class Index:
    """The index of one run. Get it from `index_of`."""

    def __init__(self, files: RunDirectory) -> None:
        self._files, self._folder = files, f"{files.path}/"
        self._entries, self._has_news = _load(files.index), False

    def digest_of(self, file: Path) -> str:
        """Return the SHA-256 of any file, in the run or outside it."""
        return self._entry(str(file.absolute()).removeprefix(self._folder)).digest

    def digests(self, kind: Kind, replicas: Iterable[int]) -> list[str]:
        """Return the SHA-256 of each of these replicas' files."""
        return [self._entry(numbered_name(kind, replica)).digest for replica in replicas]

    def digest(self, replicas: Iterable[int]) -> str:
        """Return one digest of these replicas' files, for the outputs that are made from them."""
        return combined_digest(self.digests("replica", replicas))

    def values(self, kind: Kind, replica: int) -> dict[str, Any]:
        """Return the entries of a file. Use only its numbers and text, and change none."""
        name = numbered_name(kind, replica)
        if (entry := self._current(name)) and entry.kind == kind and entry.values:
            return entry.values
        with stored.read_errors(path := self._files.path / name), path.open("rb") as file:
            return self._values(name, file, kind)

    def read(self, kind: Kind, replica: int, keys: Iterable[str]) -> dict[str, Any]:
        """Return those of these keys that a replica's file has, as `stored.read` would."""
        path = self._folder + (name := numbered_name(kind, replica))

        def filled(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: filled(inner) for key, inner in value.items()}
            if not isinstance(value, list | tuple):
                return value
            offset, dtype, shape = value
            file.seek(offset)
            if file.readinto(array := np.empty(shape, dtype)) < array.nbytes:
                raise OSError("it is cut short")
            return array

        with stored.read_errors(path), open(path, "rb") as file:  # noqa: PTH123
            values = self._values(name, file, kind)
            wanted = {key: values[key] for key in keys if key in values}
            if None in wanted.values():
                return stored.read(Path(path), kind, wanted)
            return filled(wanted)

    def save(self) -> None:
        """Write the index into the run, if it has learnt anything and can be written."""
        path = self._files.index
        with suppress(OSError, StageError):
            if self._has_news and (not os.path.lexists(path) or _is_ours(path)):
                body = _dump({k: e for k, e in self._entries.items() if self._stat(k)})
                with atomic_write(path) as draft:
                    draft.write_bytes(_first_line(body) + b"\n" + body)
                self._has_news = False

    def _stat(self, name: str) -> os.stat_result | None:
        try:
            return os.stat(name if name[0] == "/" else self._folder + name)  # noqa: PTH116
        except OSError:
            return None

    def _current(self, name: str) -> _Entry | None:
        entry = self._entries.get(name)
        status = entry and self._stat(name)
        return entry if entry and status and entry.identity == _identity(status) else None

    def _entry(self, name: str) -> _Entry:
        if entry := self._current(name):
            return entry
        with (self._files.path / name).open("rb") as file:
            identity = _settled_identity(file)
            return self._note(name, identity, file_digest(file, "sha256").hexdigest())

    def _values(self, name: str, file: BinaryIO, kind: Kind) -> dict[str, Any]:
        entry, identity = self._entries.get(name), _settled_identity(file)
        if not (entry and identity and entry.identity == identity and entry.kind == kind):
            image = file.read()  # once, so that the digest and the values are of the same bytes
            entry = self._note(name, identity, sha256(image).hexdigest())
            if entry.kind != kind:
                content = stored.outline(image, self._files.path / name, kind, _KEYS[kind])
                entry.kind, entry.values = kind, {k: _plain(k, v) for k, v in content.items()}
        return entry.values or {}

    def _note(self, name: str, identity: list[int] | None, digest: str) -> _Entry:
        if not (entry := self._entries.get(name)) or entry.digest != digest:
            entry = self._entries[name] = _Entry(identity, digest)
        entry.identity, self._has_news = identity, True
        return entry


def index_of(files: RunDirectory) -> Index:
    """Return a run's index, which this process loads once and keeps up to date in memory."""
    return _index_at(files.path.absolute())


@lru_cache(8)
def _index_at(folder: Path) -> Index:
    return Index(RunDirectory(folder))


def _identity(status: os.stat_result) -> list[int]:
    """Return what any change to a file changes. No program can set the ctime."""
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _settled_identity(file: BinaryIO) -> list[int] | None:
    now, status = time.time_ns(), os.fstat(file.fileno())
    tick = _FINE_TICK_NS if status.st_ctime_ns % 10**7 else _COARSE_TICK_NS
    return _identity(status) if status.st_ctime_ns + tick < now else None


def _plain(key: str, value: Any) -> Any:
    """Return a value as JSON can hold it, or None if it must be read from its file."""
    if isinstance(value, dict):
        inner = {name: _plain(name, part) for name, part in value.items()}
        return None if None in inner.values() else inner
    if isinstance(value, np.ndarray) and not value.size:
        return stored.Place(0, value.dtype.str, value.shape)
    is_plain = isinstance(value, str | int | float | stored.Place) or key == "free_keys"
    return value if is_plain else None


def _first_line(body: bytes) -> bytes:
    return _SIGNATURE + f"{__version__} {_LAYOUT} {sha256(body).hexdigest()}".encode()


def _is_ours(path: Path) -> bool:
    return path.is_file() and not path.is_symlink() and path.read_bytes().startswith(_SIGNATURE)


def _dump(entries: dict[str, _Entry]) -> bytes:
    shared: list[dict[str, Any]] = []
    rows = []
    for name, entry in entries.items():
        own = dict(entry.values or {})
        if (common := {key: own.pop(key) for key in _SHARED if key in own}) not in shared:
            shared.append(common)
        rows.append([name, entry.identity, entry.digest, entry.kind, shared.index(common), own])
    return json.dumps([shared, rows], separators=(",", ":")).encode()


def _load(path: Path) -> dict[str, _Entry]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        first, _, body = path.read_bytes().partition(b"\n") if path.is_file() else (b"",) * 3
        if first == _first_line(body):
            shared, rows = json.loads(body)
            return {
                name: _Entry(identity, digest, kind, shared[common] | own)
                for name, identity, digest, kind, common, own in rows
            }
    return {}
