"""Write files and folders so that each is whole or absent."""

import errno
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

from nnpdf_tools.errors import InputError, StageError
from nnpdf_tools.storage import ownership

_REPLACED = ".replaced"
_SCRATCH = re.compile(r"\.partial-[0-9a-f]{32}")
_ABANDONED_AFTER_SECONDS = 24 * 3600


@contextmanager
def atomic_write(path: Path, rules: ownership.FolderRules | None = None) -> Iterator[Path]:
    """Yield a temporary path for a file or a folder, which replaces `path` when the block ends."""
    place = path.resolve() if path.is_symlink() and path.is_dir() else path  # the link stays
    if place.is_dir() and not os.access(place, os.W_OK):
        raise InputError(f"{path} must be written again, but is write-protected. Allow that.")
    scratch = place.with_name(f".partial-{uuid4().hex}")
    try:
        scratch.mkdir(parents=True)
        draft = scratch / path.name
        yield draft
        for file in filter(Path.is_file, draft.rglob("*")) if draft.is_dir() else [draft]:
            with file.open("rb") as written:
                os.fsync(written.fileno())
        if draft.is_dir():
            ownership.carry_over(place, draft, rules or ownership.FolderRules())
            if place.is_dir():
                place.rename(scratch / _REPLACED)
        else:
            with suppress(FileNotFoundError):
                shutil.copymode(place, draft)
        draft.replace(place)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise StageError(
            f"{path} cannot be written: {os.strerror(error.errno)}. Make room, and run the same "
            "command again."
        ) from None
    finally:
        if (scratch / _REPLACED).exists() and not place.exists():
            (scratch / _REPLACED).rename(place)
        for folder, _, _ in os.walk(scratch):  # some may have taken on a read-only mode
            with suppress(OSError):
                Path(folder).chmod(0o700)
        shutil.rmtree(scratch, ignore_errors=True)


def remove_abandoned_drafts(folder: Path) -> None:
    """Delete the temporary folders that killed jobs left over a day ago.

    One whose job was killed between two renames is kept: it holds the only copy.
    """
    for parent, folders, _ in os.walk(folder):  # which passes over folders that have just gone
        for scratch in (Path(parent, name) for name in folders if _SCRATCH.fullmatch(name)):
            with suppress(OSError):
                is_old = time.time() - scratch.stat().st_mtime > _ABANDONED_AFTER_SECONDS
                if is_old and not (scratch / _REPLACED).exists():
                    shutil.rmtree(scratch)


def write_text(path: Path, text: str) -> None:
    """Write a UTF-8 file atomically."""
    with atomic_write(path) as draft:
        draft.write_text(text, encoding="utf-8")


def has_text(path: Path, text: str) -> bool:
    """Tell whether a file exists and holds exactly this text."""
    return path.is_file() and path.read_bytes() == text.encode()


def write_editable(path: Path, text: str) -> None:
    """Write a file that a user may edit. If they have, their version is set aside."""
    if has_text(path, text):
        return
    ownership.set_aside_if_edited(path)
    write_text(path, text)
    digests = ownership.read_listing(path.parent) | {path.name: sha256(text.encode()).hexdigest()}
    with atomic_write(path.with_name(ownership.LISTING)) as draft:
        draft.write_bytes(ownership.listing_text(digests))
