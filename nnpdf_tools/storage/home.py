"""Where the theories, operators and PDF sets that this program installs go."""

import os
from pathlib import Path


def install_folder(kind: str) -> Path:
    """Return the folder for one kind of input, by default under ~/.local/share/nnpdf-tools."""
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    return data / "nnpdf-tools" / kind
