"""Where each file of a fit of n3fit lies. Such a folder is only ever read.

filter.yml                    the card
filter/DATASET/               the points that passed the cuts, and a closure test's data
tables/                       the theory covariance
nnfit/replica_7/NAME.json     a replica's figures (NAME.fitinfo in older fits)
    NAME.exportgrid           its PDF at Q0
    NAME.dat                  its PDF at all scales, from evolven3fit
postfit/replica_1             a link to the first of the chosen replicas
postfit/NAME/                 the LHAPDF set (nnfit/NAME/ in the oldest fits)
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from nnpdf_tools.errors import InputError
from nnpdf_tools.rundir.files import RunDirectory
from nnpdf_tools.storage.home import user_path
from nnpdf_tools.storage.n3fit_profile import fit_folders


@dataclass(frozen=True)
class N3fitFolder:
    """The paths of the files in a fit of n3fit."""

    path: Path

    @property
    def card(self) -> Path:
        """n3fit's copy of the card."""
        return self.path / "filter.yml"

    @property
    def is_export(self) -> bool:
        """Whether `nnpdf export` wrote this folder, from a run."""
        return (self.path / "provenance.json").is_file()

    def setting(self, *keys: str) -> Any:
        """Return a value of the card as text, or None. Older cards are not validated for this."""
        try:
            value = yaml.load(self.card.read_bytes(), yaml.BaseLoader)
        except yaml.YAMLError:
            raise InputError(f"{self.card} is not valid YAML. Correct it.") from None
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def replica(self, replica: int) -> Path:
        """Return the folder of a replica."""
        return self.path / "nnfit" / f"replica_{replica}"

    def file(self, replica: int, *suffixes: str) -> Path | None:
        """Return a replica's file of the first of these kinds that it has."""
        return named_file(self.replica(replica), *suffixes)

    def replica_ids(self) -> list[int]:
        """Return the ids of the replicas that have finished, failed ones included, in order."""
        return [
            replica
            for replica in numbered_folders(self.path / "nnfit")
            if self.file(replica, ".json", ".fitinfo") and self.file(replica, ".exportgrid", ".dat")
        ]

    @property
    def lhapdf(self) -> Path | None:
        """The set that postfit made. It keeps its name if the fit's folder is renamed."""
        infos = [*self.path.glob("postfit/*/*.info"), *self.path.glob("nnfit/*/*.info")]
        sets = [info.parent for info in infos if info.stem == info.parent.name]
        own = [folder for folder in sets if folder.name == self.path.name]
        return own[0] if own else sets[0] if len(sets) == 1 else None

    def state(self) -> list[tuple[Path, int]]:
        """Return times that change whenever n3fit, evolven3fit or postfit writes a result."""
        paths = [self.card, *self.path.glob("postfit"), *self.path.glob("nnfit/replica_*")]
        return [(path, path.lstat().st_mtime_ns) for path in paths]


def named_file(folder: Path, *suffixes: str) -> Path | None:
    """Return the file that is named after the fit, of the first of these kinds that is there.

    The folder may have been renamed since, so the name is that of the replica's PDF.
    """
    names = sorted(os.listdir(folder)) if folder.is_dir() else []  # noqa: PTH208 (it is faster)
    stems = [
        name.removesuffix(kind)
        for kind in (".exportgrid", ".fitinfo")
        for name in names
        if name.endswith(kind) and not name.startswith(".")
    ]
    wanted = (stem + suffix for suffix in suffixes for stem in stems[:1])
    return next((folder / name for name in wanted if name in names), None)


def numbered_folders(parent: Path) -> list[int]:
    """Return the numbers of the entries replica_N in a folder, in order."""
    found = (re.fullmatch(r"replica_([1-9][0-9]*)", path.name) for path in parent.glob("replica_*"))
    return sorted(int(match[1]) for match in found if match)


def is_n3fit_fit(folder: Path) -> bool:
    """Tell whether vp-setupfit or n3fit made this folder, and it is not also a run of ours."""
    has_results = (folder / "nnfit").is_dir() or (folder / "md5").is_file()
    return has_results and N3fitFolder(folder).card.is_file() and not is_run(folder)


def is_run(folder: Path) -> bool:
    """Tell whether a stage has written into this folder."""
    return RunDirectory(folder).setup.is_file() or RunDirectory(folder).cuts.is_file()


def find_n3fit_fit(name: str | os.PathLike[str]) -> N3fitFolder | None:
    """Return the fit at this path or else, if nothing is there, of this name in `results`."""
    path = user_path(name)
    is_name = not path.exists() and len(path.parts) == 1
    places = [folder / path for folder in fit_folders()] if is_name else [path]
    found = next(filter(is_n3fit_fit, places), None)
    # Not resolved, since a link in `results` gives the fit its name.
    return N3fitFolder(Path(os.path.normpath(found.absolute()))) if found else None
