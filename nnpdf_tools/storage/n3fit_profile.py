"""Where n3fit keeps its inputs, and where it downloads them from, as its nnprofile.yaml says."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from nnpdf_tools.console import note_once
from nnpdf_tools.errors import InputError, NotInstalled
from nnpdf_tools.storage.home import environment_shares, install_folder, user_path

_NIKHEF, _CERN = "https://nnpdf.nikhef.nl/nnpdf", "https://nnpdf.web.cern.ch/nnpdf"
_NNPDF = "https://data.nnpdf.science"
# As in validphys 4.1.5, without the keys for photons and uploads, and with https for LHAPDF.
_DEFAULTS: dict[str, Any] = {
    "nnpdf_share": "RELATIVE_TO_PYTHON",
    "data_path": [],
    "theories_path": "theories",
    "ekos_path": "ekos",
    "results_path": "results",
    "hyperscan_path": "hyperscan",
    "validphys_cache_path": "vp-cache",
    "theory_urls": [f"{_NIKHEF}/theories/", f"{_CERN}/tables/", f"{_CERN}/tables_box/"],
    "theory_index": "theorydata.json",
    "eko_urls": [f"{_NIKHEF}/ekos/", f"{_CERN}/ekos/", f"{_CERN}/ekos_box/"],
    "eko_index": "ekodata.json",
    "fit_urls": [f"{_NNPDF}/fits/"],
    "fit_index": "fitdata.json",
    "hyperscan_urls": [f"{_NNPDF}/hyperscans/"],
    "hyperscan_index": "hyperscandata.json",
    "nnpdf_pdfs_urls": [f"{_NNPDF}/pdfs/"],
    "nnpdf_pdfs_index": "pdfdata.json",
    "lhapdf_urls": ["https://lhapdfsets.web.cern.ch/lhapdfsets/current/"],
    "reports_root_url": "https://vp.nnpdf.science/",
}


def setting(key: str) -> Any:
    """Return the value of a key in the user's profile, or else validphys's default."""
    value = _profile().get(key)
    return _DEFAULTS[key] if value in (None, "") else value


def data_folders() -> list[Path]:
    """Return the folders of `data_path`, which are searched before the nnpdf-data package."""
    folders = [Path(name).absolute() for name in setting("data_path")]
    for absent in (folder for folder in folders if not folder.is_dir()):
        note_once(f"{absent}, in data_path of n3fit's profile, is not a folder and is passed over.")
    return [folder for folder in folders if folder.is_dir()]


def share_folders(kind: str) -> list[Path]:
    """Return the folders that the key `<kind>_path` means: by default, beside n3fit's Python."""
    if (share := setting("nnpdf_share")) == _DEFAULTS["nnpdf_share"]:
        shares = [folder / "NNPDF" for folder in environment_shares()]
    else:
        shares = [user_path(share)]
    return list(dict.fromkeys(share / user_path(setting(f"{kind}_path")) for share in shares))


def input_folders(kind: str) -> list[Path]:
    """Return the folder that `nnpdf get` fills, and then n3fit's. See `share_folders`."""
    return [install_folder(_DEFAULTS[f"{kind}_path"]), *share_folders(kind)]


def fit_folders() -> list[Path]:
    """Return the folders in which n3fit's fits lie, each under its name."""
    return input_folders("results")


def find_user_covariance(name: str) -> Path:
    """Return the file of `user_covmat_path`: in the working directory, or else in vp-cache.

    n3fit keeps there what it has fetched from validphys's reports.
    """
    path = user_path(name)
    may_be_remote = not path.is_absolute() and ".." not in path.parts and bool(path.parts)
    folders = input_folders("validphys_cache") if may_be_remote else []
    if found := next(filter(Path.is_file, [path, *(folder / path for folder in folders)]), None):
        return found
    message = f"{path} is not a file. Correct user_covmat_path."
    raise NotInstalled(message, "file", str(path)) if may_be_remote else InputError(message)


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
    for key, default in _DEFAULTS.items():
        if (value := profile.get(key)) in (None, ""):
            continue
        if isinstance(default, str) and not isinstance(value, str):
            raise InputError(f"{path}: {key} must be one name, such as {default}.")
        if isinstance(default, list) and not (
            isinstance(value, list) and all(isinstance(entry, str) for entry in value)
        ):
            what = (
                f"addresses, such as [{default[0]}]" if default else "folders, such as [/my/data]"
            )
            raise InputError(f"{path}: {key} must be a list of {what}.")
    return profile
