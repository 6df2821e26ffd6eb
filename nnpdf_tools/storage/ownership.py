"""Keep track of the files that this program wrote, so that it never destroys any others.

A hidden listing in each folder has the SHA-256 of every file as it was written. So a file is
either ours, ours but edited, or someone else's.
"""

import os
import re
import shutil
from collections.abc import Callable
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import NamedTuple

from nnpdf_tools.console import notice
from nnpdf_tools.errors import InputError
from nnpdf_tools.storage.digests import sha256_of

LISTING = ".written-by-nnpdf"


class FolderRules(NamedTuple):
    """A folder's exceptions to how `carry_over` treats edited files and other programs' files."""

    # Whether an edit of this file takes the place of our new version.
    keeps_edit: Callable[[str], bool] = lambda _: False
    # Whether another program made this file from some of ours, given those that now change.
    is_outdated: Callable[[str, set[str]], bool] = lambda _name, _changed: False


def read_listing(folder: Path) -> dict[str, str]:
    """Return the digest of each file that we wrote in a folder: "" if only its name is listed."""
    path = folder / LISTING
    lines = os.fsdecode(path.read_bytes()) if path.is_file() else ""
    return {
        name: digest for digest, name in re.findall(r"^(?:([0-9a-f]{64})  )?(.+)$", lines, re.M)
    }


def listing_text(digests: dict[str, str]) -> bytes:
    """Return the content of a listing: a line with the digest and the name of each file."""
    return os.fsencode("".join(f"{digest}  {name}\n" for name, digest in sorted(digests.items())))


def carry_over(old: Path, draft: Path, rules: FolderRules) -> None:
    """Prepare a draft to take the place of a folder.

    Others' files, folders and links stay where they are, and all keep their modes. A file of
    ours that was edited is set aside.
    """
    ours, entries = read_listing(old), _entries(old)
    new = {
        name: _digest_of(draft / name) for name in _entries(draft) if not _is_folder(draft / name)
    }
    now = {name: _digest_of(old / name) for name in entries if name in ours or name in new}
    unknown = {name for name, digest in ours.items() if not digest}  # may have been edited
    changed = unknown | {name for name in ours | new if now.get(name) != new.get(name)}
    our_folders = {str(parent) for name in ours for parent in Path(name).parents}
    aside = []
    for name in entries:
        source, target = old / name, draft / name
        is_outdated = rules.is_outdated(name, changed)
        if _is_folder(source) and name not in new:
            if name not in our_folders and not is_outdated:
                target.mkdir(parents=True, exist_ok=True)
        elif name in now and now[name] in (ours.get(name), new.get(name)):
            if name in new and not source.is_symlink():
                shutil.copymode(source, target)
        elif _is_folder(source) or _is_folder(target):
            raise _in_the_way(source)
        elif rules.keeps_edit(name) and (name in new or name not in unknown):
            target.unlink(missing_ok=True)
            _link(source, target)
        elif name in ours or is_outdated:
            aside.append(name)
        elif name in new:
            raise _in_the_way(source)
        else:
            _link(source, target)
    (draft / LISTING).write_bytes(listing_text(new))
    for name in [*reversed(entries), "."]:
        if _is_folder(old / name) and _is_folder(draft / name):
            shutil.copymode(old / name, draft / name)
    if aside:
        place = _free_name(old)
        for name in aside:
            _link(old / name, place / name)
        more = f" and {len(aside) - 1} more" * (len(aside) > 1)
        _note_aside(f"{old / aside[0]}{more}", place)


def set_aside_if_edited(path: Path) -> None:
    """Keep a file as NAME.old-N if it is not as we wrote it. Call this before replacing it."""
    if os.path.lexists(path) and _digest_of(path) != read_listing(path.parent).get(path.name):
        _link(path, place := _free_name(path))
        _note_aside(str(path), place)


def _note_aside(what: str, place: Path) -> None:
    notice(f"Note: {what} had to make way, and may hold your work. It is kept as {place}.")


def _in_the_way(path: Path) -> InputError:
    return InputError(f"{path} is not this program's, and is in the way. Move it.")


def _entries(folder: Path) -> list[str]:
    """List all that is in a folder, parents first, without following links."""

    def fail(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            raise error  # the files of an unreadable folder would be lost

    found = (
        os.path.relpath(Path(parent, name), folder)
        for parent, folders, files in os.walk(folder, onerror=fail)
        for name in folders + files
    )
    return [name for name in found if name != LISTING]


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _digest_of(path: Path) -> str:
    if path.is_symlink():
        return sha256(b"a link to " + os.fsencode(path.readlink())).hexdigest()
    return sha256_of(path) if path.is_file() else "not a file"


def _free_name(path: Path) -> Path:
    names = (path.with_name(f"{path.name}.old-{number}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


def _link(source: Path, target: Path) -> None:
    """Give a file a second name, so that it keeps its owner, its times and its other names."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:  # some file systems have no hard links
        shutil.copy2(source, target, follow_symlinks=False)
