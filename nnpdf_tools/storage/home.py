"""The user's folders: where downloads go, those of the environment, and paths with ~."""

import os
import shutil
import sys
from pathlib import Path


def install_folder(kind: str) -> Path:
    """Return the folder for one kind of input, by default under ~/.local/share/nnpdf-tools."""
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    return data / "nnpdf-tools" / kind


def environment_shares() -> list[Path]:
    """Return the `share` folders of our Python, of conda's active environment, and of n3fit.

    n3fit and LHAPDF may be in another environment than ours, so they are looked up on the PATH.
    """
    programs = filter(None, map(shutil.which, ("n3fit", "lhapdf-config")))
    prefixes = [sys.prefix, os.environ.get("CONDA_PREFIX") or sys.prefix]
    prefixes += [str(Path(program).resolve().parent.parent) for program in programs]
    return [Path(prefix, "share") for prefix in dict.fromkeys(prefixes)]


def user_path(name: str | os.PathLike[str]) -> Path:
    """Return a path as the user means it: a notebook has no shell to expand the ~."""
    return Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib fails on an unknown user)
