"""The names that datasets had up to NNPDF4.0, by the map that nnpdf-data keeps."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import yaml


@cache
def _names() -> dict[str, tuple[str, str | None]]:
    spec = find_spec("nnpdf_data")
    path = spec and Path(str(spec.origin)).with_name("commondata") / "dataset_names.yml"
    if not (path and path.is_file()):  # a node that only trains need not have it
        return {}
    return {
        old: (new, None) if isinstance(new, str) else (new["dataset"], new.get("variant"))
        for old, new in yaml.load(path.read_bytes(), yaml.CBaseLoader).items()
    }


def current_name(old: str) -> tuple[str, str | None] | None:
    """Return today's name and variant of an older name, or None if the map does not have it."""
    return _names().get(old)


def older_names(current: str) -> list[str]:
    """Return all the older names of a dataset, of any variant."""
    return [old for old, (name, _) in _names().items() if name == current]
