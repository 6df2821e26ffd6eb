"""Write files and folders so that each is whole or absent."""

import errno
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from nnpdf_tools.errors import InputError, StageError

_LISTING, _REPLACED = ".written-by-nnpdf", ".replaced"
_ABANDONED_AFTER_SECONDS = 24 * 3600


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a place to write a file or a folder, which then takes the place of `path`."""
    scratch = path.with_name(f".partial-{uuid4().hex}")
    try:
        scratch.mkdir(parents=True)
        draft = scratch / path.name
        yield draft
        if draft.is_dir():
            _keep_foreign_files(path, draft)
        for file in filter(Path.is_file, draft.rglob("*")) if draft.is_dir() else [draft]:
            with file.open("rb") as written:
                os.fsync(written.fileno())
        if path.is_dir():
            path.rename(scratch / _REPLACED)
        draft.replace(path)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise StageError(
            f"{path} cannot be written: {os.strerror(error.errno)}. Make room, and run the same "
            "command again."
        ) from None
    finally:
        if (scratch / _REPLACED).exists() and not path.exists():
            (scratch / _REPLACED).rename(path)
        shutil.rmtree(scratch, ignore_errors=True)


def remove_abandoned_drafts(folder: Path) -> None:
    """Clear up after killed jobs. One that was killed between two renames left the only copy."""
    for parent, folders, _ in os.walk(folder):  # which passes over folders that have just gone
        for scratch in (Path(parent, name) for name in folders if name.startswith(".partial-")):
            with suppress(OSError):
                is_old = time.time() - scratch.stat().st_mtime > _ABANDONED_AFTER_SECONDS
                if is_old and not (scratch / _REPLACED).exists():
                    shutil.rmtree(scratch)


def _keep_foreign_files(old: Path, draft: Path) -> None:
    """Carry over what a user or another program has put into a folder that is being replaced."""

    def files(folder: Path) -> set[str]:
        found = (path for path in folder.rglob("*") if path.is_symlink() or path.is_file())
        return {str(path.relative_to(folder)) for path in found} - {_LISTING}

    listing, new = old / _LISTING, files(draft)
    foreign = files(old) - set(listing.read_text("utf-8").splitlines() if listing.exists() else ())
    if clashes := sorted(foreign & new):
        raise InputError(f"{old / clashes[0]} is not this program's, and is in the way. Move it.")
    for name in foreign:
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(old / name, draft / name, follow_symlinks=False)
    (draft / _LISTING).write_text("\n".join(sorted(new)), "utf-8")


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
