"""Locks between jobs. The system frees one when its process ends, however it ends."""

import fcntl
from pathlib import Path
from typing import BinaryIO

from nnpdf_tools.errors import StageError


def lock(path: Path) -> BinaryIO:
    """Wait for the lock. It is held until the file that is returned is closed."""
    return _take(path, fcntl.LOCK_EX)


def shared_lock(path: Path) -> BinaryIO:
    """Wait for a lock that many jobs can hold at once. While any does, `try_lock` fails."""
    return _take(path, fcntl.LOCK_SH)


def try_lock(path: Path) -> BinaryIO | None:
    """Take the lock if it is free. Return None, without waiting, if it is not."""
    try:
        return _take(path, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return None


def is_held(path: Path) -> bool:
    """Tell whether a job holds the exclusive lock. It writes nothing, and many can ask at once."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _take(path: Path, how: int) -> BinaryIO:
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("a+b")
    try:
        fcntl.flock(file, how)
    except OSError as error:
        file.close()
        if isinstance(error, BlockingIOError):
            raise
        raise StageError(
            f"{path} cannot be locked ({error.strerror}). Put the run on a file system that has "
            "locks; Lustre needs the mount option flock."
        ) from None
    return file
