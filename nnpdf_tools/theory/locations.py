"""Find a theory's folder, and the files in it that a dataset needs."""

import os
import sys
from pathlib import Path

import yaml

from nnpdf_tools.data.catalogue import package_folder
from nnpdf_tools.errors import InputError


def find_theory_folder(theory_id: int) -> Path:
    listed = os.environ.get("NNPDF_THEORY_PATH", "").split(os.pathsep)
    folders = [*(Path(folder) for folder in listed if folder), *_n3fit_folders()]
    for folder in folders:
        if (folder / f"theory_{theory_id}").is_dir():
            return folder / f"theory_{theory_id}"
    raise InputError(
        f"theory {theory_id} is not in {', '.join(map(str, folders))}. "
        f"Add the folder that holds theory_{theory_id} to NNPDF_THEORY_PATH."
    )


def _n3fit_folders() -> list[Path]:
    """Return where n3fit keeps theories: as its profile says, or else beside its Python."""
    config = Path(os.environ.get("XDG_CONFIG_HOME", Path.home() / ".config"))
    path = Path(os.environ.get("NNPDF_PROFILE_PATH", config / "NNPDF" / "nnprofile.yaml"))
    try:
        profile = dict(yaml.safe_load(path.read_bytes()) or {}) if path.is_file() else {}
    except (yaml.YAMLError, TypeError, ValueError):
        raise InputError(f"{path}, n3fit's profile, is not a YAML mapping. Correct it.") from None
    if profile.get("nnpdf_share") not in (None, "RELATIVE_TO_PYTHON"):
        shares = [Path(profile["nnpdf_share"]).expanduser()]
    else:
        prefixes = dict.fromkeys([sys.prefix, os.environ.get("CONDA_PREFIX", sys.prefix)])
        shares = [Path(prefix, "share", "NNPDF") for prefix in prefixes]
    return [share / Path(profile.get("theories_path", "theories")).expanduser() for share in shares]


def table_path(theory_folder: Path, table: str) -> Path:
    return theory_folder / "fastkernel" / f"{table}.pineappl.lz4"


def cfactor_path(theory_folder: Path, cfactor: str, table: str) -> Path:
    """Prefer the theory's own C-factor to the one that nnpdf-data has for all theories."""
    name = f"CF_{cfactor}_{table}.dat"
    own, common = theory_folder / "cfactor" / name, package_folder() / "cfactors" / name
    return common if common.is_file() and not own.is_file() else own
