"""Write files and folders so that each is whole or absent."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from nnpdf_tools.errors import InputError

_LISTING = ".written-by-nnpdf"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a place to write a file or a folder, which then takes the place of `path`."""
    scratch = path.with_name(f".partial-{uuid4().hex}")
    scratch.mkdir(parents=True)
    try:
        draft = scratch / path.name
        yield draft
        if draft.is_dir():
            _keep_foreign_files(path, draft)
        for file in filter(Path.is_file, draft.rglob("*")) if draft.is_dir() else [draft]:
            with file.open("rb") as written:
                os.fsync(written.fileno())
        if path.is_dir():
            path.rename(scratch / ".replaced")
        draft.replace(path)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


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
