"""The user's home: where installed theories, operators and PDF sets go, and paths with ~."""

import os
from pathlib import Path


def install_folder(kind: str) -> Path:
    """Return the folder for one kind of input, by default under ~/.local/share/nnpdf-tools."""
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    return data / "nnpdf-tools" / kind


def user_path(name: str | os.PathLike[str]) -> Path:
    """Return a path as the user means it: a notebook has no shell to expand the ~."""
    return Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib fails on an unknown user)
