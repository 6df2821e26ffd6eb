"""Write files and folders so that each is whole or absent."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a place to write a file or a folder, which then takes the place of `path`."""
    scratch = path.with_name(f".partial-{uuid4().hex}")
    scratch.mkdir(parents=True)
    try:
        draft = scratch / path.name
        yield draft
        for file in filter(Path.is_file, draft.rglob("*")) if draft.is_dir() else [draft]:
            with file.open("rb") as written:
                os.fsync(written.fileno())
        if path.is_dir():
            path.rename(scratch / ".replaced")
        draft.replace(path)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
