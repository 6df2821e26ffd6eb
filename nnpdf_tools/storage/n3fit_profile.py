"""Where n3fit keeps its data, theories and operators, as its nnprofile.yaml says."""

import os
import sys
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from nnpdf_tools.console import note_once
from nnpdf_tools.errors import InputError
from nnpdf_tools.storage.home import user_path

_FOLDER_KEYS = ("nnpdf_share", "theories_path", "ekos_path")


def data_folders() -> list[Path]:
    """Return the folders of `data_path`, which are searched before the nnpdf-data package."""
    folders = [Path(name).absolute() for name in _profile().get("data_path") or ()]
    for absent in (folder for folder in folders if not folder.is_dir()):
        note_once(f"{absent}, in data_path of n3fit's profile, is not a folder and is passed over.")
    return [folder for folder in folders if folder.is_dir()]


def share_folders(kind: str) -> list[Path]:
    """Return the folders of `theories` or of `ekos`: by default, beside n3fit's Python."""
    profile = _profile()
    if profile.get("nnpdf_share") not in (None, "RELATIVE_TO_PYTHON"):
        shares = [user_path(profile["nnpdf_share"])]
    else:
        prefixes = dict.fromkeys([sys.prefix, os.environ.get("CONDA_PREFIX", sys.prefix)])
        shares = [Path(prefix, "share", "NNPDF") for prefix in prefixes]
    return [share / user_path(profile.get(f"{kind}_path") or kind) for share in shares]


def _profile() -> dict[str, Any]:
    if named := os.environ.get("NNPDF_PROFILE_PATH"):
        if not Path(named).is_file():
            raise InputError(f"NNPDF_PROFILE_PATH is {named}, which is not a file. Correct it.")
        return _parsed(Path(named), Path(named).read_bytes())
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "NNPDF")
    paths = (config / f"nnprofile.{suffix}" for suffix in ("yaml", "yml"))
    return next((_parsed(path, path.read_bytes()) for path in paths if path.is_file()), {})


@cache
def _parsed(path: Path, text: bytes) -> dict[str, Any]:
    try:
        profile = dict(yaml.safe_load(text) or {})
    except (yaml.YAMLError, AttributeError, LookupError, TypeError, ValueError):
        raise InputError(f"{path}, n3fit's profile, is not a YAML mapping. Correct it.") from None
    folders = profile.get("data_path") or []
    if not isinstance(folders, list) or not all(isinstance(name, str) for name in folders):
        raise InputError(f"{path}: data_path must be a list of folders, such as [/my/data].")
    for key in _FOLDER_KEYS:
        if not isinstance(profile.get(key) or "", str):
            raise InputError(f"{path}: {key} must be one folder.")
    return profile
