"""A card before it is validated: nested mappings and lists, in which every scalar is text."""

from collections.abc import Iterator
from typing import Any

Mapping = dict[str, Any]


class Draft:
    """A card that is being rewritten, with notes that tell its author what was made of it."""

    def __init__(self, document: Mapping) -> None:
        self.top: Mapping = _unshared(document)
        self.notes: list[str] = []

    def at(self, path: str) -> Iterator[Mapping]:
        """Yield the mappings at a path such as `fitting.basis`: one, a list's entries, or none."""
        found = [self.top]
        for key in filter(None, path.split(".")):
            values = (mapping.get(key) for mapping in found)
            entries = (e for value in values for e in (value if type(value) is list else [value]))
            found = [entry for entry in entries if isinstance(entry, dict)]
        yield from found

    def move(self, mapping: Mapping, key: str, path: str) -> None:
        """Move a key's value to another path, such as `parameters.epochs`."""
        *sections, name = path.split(".")
        value, target = mapping.pop(key), self.top
        for section in sections:
            if target.get(section) is None:
                target[section] = {}
            if not isinstance(target := target[section], dict):
                raise ValueError(f"needs {section} to be a mapping of keys to values")
        if target.get(name) is None:
            target[name] = value
        elif value not in (None, target[name]):
            raise ValueError(f"has {path} twice, once as {key} elsewhere; keep one")


def is_off(value: Any) -> bool:
    """Tell whether YAML's value is false or empty."""
    return not value or str(value).lower() in ("false", "no", "off")


def _unshared(value: Any) -> Any:
    """Copy a document, so that what an alias repeats can be changed in one place alone."""
    if isinstance(value, dict):
        return {key: _unshared(inner) for key, inner in value.items()}
    return [_unshared(inner) for inner in value] if isinstance(value, list | tuple) else value
