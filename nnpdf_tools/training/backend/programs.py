"""Keep the programs that TensorFlow's XLA compiles for a CPU in the user's cache.

XLA can keep them itself, but it fails on a damaged one, and would load one that was made for
another processor. So it gets a temporary folder, and we carry them between that and our cache.
"""

import shlex
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import numpy as np

from nnpdf_tools.arrays import Array
from nnpdf_tools.errors import StageError
from nnpdf_tools.storage.cache import cached, size_limit

_LEAST_FREE = 10**9  # bytes. A program has a few million, but XLA fails if it cannot write one.


@cache
def _folder() -> TemporaryDirectory[str] | None:
    with suppress(OSError):
        if size_limit() and shutil.disk_usage(gettempdir()).free > _LEAST_FREE:
            return TemporaryDirectory(prefix="nnpdf-xla-", ignore_cleanup_errors=True)
    return None


def xla_flags() -> str:
    """Return the TF_XLA_FLAGS that name the folder, or none if there is no room or no cache."""
    if (folder := _folder()) is None:
        return ""
    directory = f"--tf_xla_persistent_cache_directory={shlex.quote(folder.name)}"
    return f"--tf_xla_persistent_cache_device_types=CPU {directory}"


def compile_and_run[T](key: object, call: Callable[[], T], failure: type[Exception]) -> T:
    """Make the first call of a function whose program depends on nothing but `key`.

    `failure` is the kind of error that XLA raises.
    """
    if (temporary := _folder()) is None:
        return call()
    folder, results = Path(temporary.name), []

    def compiled() -> dict[str, Array]:
        results.append(call())
        return {path.name: np.fromfile(path, np.uint8) for path in folder.glob("*.pb")}

    try:
        programs = cached(key, compiled)
        if not results:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            for name, program in programs.items():
                (folder / name).write_bytes(program)
            results.append(call())
    except (OSError, failure) as error:
        if not isinstance(error, OSError) and folder.name not in str(error):
            raise
        raise StageError(
            f"The compiled trainer cannot be written to {folder}. Set TMPDIR to a folder with "
            "room, or NNPDF_CACHE_MB to 0."
        ) from error
    for path in folder.glob("*.pb"):
        path.unlink()
    return results[0]
