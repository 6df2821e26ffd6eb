"""The names that datasets had up to NNPDF4.0, by the map that nnpdf-data keeps."""

from functools import cache

from nnpdf_tools.data.catalogue import package_folder, read_yaml


@cache
def _names() -> dict[str, tuple[str, str | None]]:
    listed = read_yaml(package_folder() / "commondata" / "dataset_names.yml")
    return {
        old: (new, None) if isinstance(new, str) else (new["dataset"], new.get("variant"))
        for old, new in listed.items()
    }


def current_name(old: str) -> tuple[str, str | None] | None:
    """Return today's name and variant of an older name, or None if the map does not have it."""
    return _names().get(old)


def older_names(current: str) -> list[str]:
    """Return all the older names of a dataset, of any variant."""
    return [old for old, (name, _) in _names().items() if name == current]
