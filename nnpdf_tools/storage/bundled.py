"""The text files that come with the package."""

from importlib.resources.abc import Traversable


def bundled_texts(folder: Traversable, suffix: str) -> dict[str, str]:
    """Return the text of each file with this suffix, by its name without it."""
    return {
        path.name.removesuffix(suffix): path.read_text(encoding="utf-8")
        for path in sorted(folder.iterdir(), key=str)
        if path.name.endswith(suffix)
    }
