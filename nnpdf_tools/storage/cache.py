"""The user's cache of results that are slow to compute, each known by all that it depends on.

An entry is a zip of arrays, whose checksums show any damage. It is never needed: one that cannot
be read is computed again, and one that cannot be written is left out.
"""

import json
import os
import platform
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from functools import cache
from hashlib import sha256
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from nnpdf_tools import _IMPORTED_AT
from nnpdf_tools.arrays import Array
from nnpdf_tools.errors import InputError, StageError
from nnpdf_tools.storage.atomic import atomic_write, remove_abandoned_drafts
from nnpdf_tools.storage.digests import digest

_DEFAULT_MEGABYTES = 2000
_ENTRY = re.compile(r"[0-9a-f]{64}\.npz")
_SPARE = 10  # times an entry's size must be free, so that a run never lacks room because of it
_LIBRARIES = ("numpy", "scipy", "pineappl", "yaml-rs")
_ABOUT_PROCESSOR = ("model name", "flags", "CPU part", "Features")
_ABOUT_BLAS = ("OPENBLAS_", "MKL_", "OMP_NUM_THREADS", "NPY_")


def cache_folder() -> Path:
    """Return the folder of the cache, by default ~/.cache/nnpdf-tools."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nnpdf-tools"


def cached(
    inputs: object, compute: Callable[[], object], is_unchanged: Callable[[], bool] = lambda: True
) -> Any:
    """Return what `compute` gives, which must depend on nothing but the `inputs`.

    Both may nest arrays, dataclasses and what JSON holds. A dataclass comes back as a dict, and a
    tuple as a list. The result is stored only if `is_unchanged` says that the inputs still hold.
    """
    if not (limit := size_limit()):
        return _nested(*_flat(compute()))
    path = cache_folder() / f"{_key(inputs)}.npz"
    if (entry := _read(path)) is None:
        entry = _flat(compute())
        with suppress(OSError, StageError):
            if is_unchanged():
                _write(path, *entry, limit)
    return _nested(*entry)


def size_limit() -> int:
    """Return the most bytes that the cache may hold. With 0 it is off."""
    given = os.environ.get("NNPDF_CACHE_MB") or str(_DEFAULT_MEGABYTES)
    if not given.isdecimal():
        raise InputError(f"NNPDF_CACHE_MB is {given!r}. Set it to a whole number of megabytes.")
    return int(given) * 10**6


def _flat(value: object) -> tuple[str, list[Array]]:
    """Return a value as JSON, which refers to its arrays by their numbers, and those arrays."""
    arrays: list[Array] = []

    def plain(item: Any) -> Any:
        if not isinstance(item, np.ndarray):
            return {field.name: getattr(item, field.name) for field in fields(item)}
        arrays.append(np.asarray(item, order="C"))
        return {"__array__": [len(arrays) - 1, item.dtype.str, item.shape]}

    return json.dumps(value, default=plain), arrays


def _nested(text: str, arrays: list[Array]) -> Any:
    return json.loads(
        text, object_hook=lambda item: arrays[item["__array__"][0]] if "__array__" in item else item
    )


def _key(inputs: object) -> str:
    text, arrays = _flat([_program(), inputs])
    key = sha256(text.encode())
    for array in arrays:
        key.update(array.data)
    return key.hexdigest()


@cache
def _program() -> list[str]:
    """Return all that could change even the rounding of a result: code, libraries and processor."""
    sources = sorted(Path(__file__).parent.parent.rglob("*.py"))
    facts = [digest(sources), platform.machine()]
    if max(source.stat().st_ctime for source in sources) >= _IMPORTED_AT:
        facts.append(os.urandom(16).hex())  # the code in memory may not be that on disk
    facts += [f"{k}={v}" for k, v in sorted(os.environ.items()) if k.startswith(_ABOUT_BLAS)]
    for library in _LIBRARIES:
        with suppress(PackageNotFoundError):
            facts.append(version(library))
    with suppress(OSError):
        first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
        facts += [line for line in first.splitlines() if line.startswith(_ABOUT_PROCESSOR)]
    return [*facts, np.__file__]  # two environments may build one release on different BLAS


def _read(path: Path) -> tuple[str, list[Array]] | None:
    # Damage can show as nearly any error of zipfile or numpy.
    with suppress(Exception), ZipFile(path) as file:

        def array(number: int) -> Array:
            with file.open(f"{number}.npy") as member:
                values = np.lib.format.read_array(member)
                if member.read(1):  # the checksum is tested only at the end
                    raise ValueError("the header is damaged")
            return np.asarray(values)

        name, text, count = json.loads(file.read("entry.json"))
        if name == path.name:
            entry = text, [array(number) for number in range(count)]
            with suppress(OSError):
                os.utime(path)
            return entry
    return None


def _write(path: Path, text: str, arrays: list[Array], limit: int) -> None:
    size = len(text) + sum(array.nbytes for array in arrays)
    if size > limit:
        return
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    if shutil.disk_usage(path.parent).free < _SPARE * size:
        return
    remove_abandoned_drafts(path.parent)
    with atomic_write(path) as draft, ZipFile(draft, "w") as file:
        file.writestr("entry.json", json.dumps([path.name, text, len(arrays)]))
        for number, array in enumerate(arrays):
            with file.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    _trim(path.parent, limit)


def _trim(folder: Path, limit: int) -> None:
    """Delete the entries that were used longest ago, until the others are within the limit."""
    entries = []
    for path in folder.iterdir():
        with suppress(FileNotFoundError):  # another job is trimming too
            if _ENTRY.fullmatch(path.name):
                entries.append(((status := path.stat()).st_mtime_ns, status.st_size, path))
    for _, size, path in sorted(entries, reverse=True):
        if (limit := limit - size) < 0:
            path.unlink(missing_ok=True)
