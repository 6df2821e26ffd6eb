"""Find and read LHAPDF sets: with LHAPDF where it is installed, and with NeoPDF elsewhere."""

import os
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import yaml

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.storage import hdf5
from nnpdf_tools.storage.home import own_folder
from nnpdf_tools.storage.run_directory import RunDirectory

_ROUNDING = 1e-7  # sets print their limits to eight digits
_FLOORS = (-np.inf, 0.0, 1e-10)  # by the value of ForcePositive, which NeoPDF ignores
_STAND_IN_INFO = """{SetDesc: "", SetIndex: 0, Format: lhagrid1, NumMembers: 1, Flavors: [],
XMin: 0, XMax: 1, QMin: 0, QMax: 1.0e+9, AlphaS_Qs: [1, 2, 3, 4], AlphaS_Vals: [1, 1, 1, 1]}"""


def info_path(folder: Path) -> Path:
    return folder / f"{folder.name}.info"


def read_info(folder: Path) -> dict[str, Any]:
    """Return the keys of a set, with every scalar as text, or raise ValueError."""
    try:
        return dict(yaml.load(info_path(folder).read_bytes(), yaml.BaseLoader))
    except (yaml.YAMLError, TypeError) as error:
        raise ValueError(error) from None


def member_path(folder: Path, member: int) -> Path:
    return folder / f"{folder.name}_{member:04d}.dat"


def find_member(name: str, more_folders: Sequence[Path] = ()) -> Path:
    """Return the file of SET or SET/MEMBER, where SET is a name, a set's folder or a run."""
    head, _, tail = name.rpartition("/")
    readings = [(name, 0), (head, int(tail))] if head and tail.isdecimal() else [(name, 0)]
    folders = [*(folder.absolute() for folder in more_folders), *_search_path()]
    for set_name, member in readings:
        for folder in (Path(os.path.normpath(p / set_name)) for p in [*folders, Path.cwd()]):
            if RunDirectory(folder).setup.is_file():
                folder = _set_of_run(RunDirectory(folder))
            if not info_path(folder).is_file():
                continue
            if not member_path(folder, member).is_file():
                raise InputError(f"member {member} of the PDF set {set_name} is not in {folder}.")
            return member_path(folder, member)
    raise InputError(
        f"PDF set {readings[-1][0]} is not in {', '.join(map(str, folders))}. "
        "Add the folder that holds it to LHAPDF_DATA_PATH."
    )


def _set_of_run(run: RunDirectory) -> Path:
    if info_path(run.lhapdf).is_file() and run.postfit.is_file():
        chosen = hdf5.read(run.postfit, "postfit", ["members"])["members"].tolist()
        if f"ReplicaIDs: {chosen}".encode() in info_path(run.lhapdf).read_bytes():
            return run.lhapdf
    raise InputError(
        f"the run {run.path} has no set of its chosen replicas. Run `nnpdf evolve` and "
        "`nnpdf export` on it."
    )


def _search_path() -> list[Path]:
    listed = os.environ.get("LHAPDF_DATA_PATH", "").split(os.pathsep)
    folders = [*filter(None, listed), str(own_folder("LHAPDF")), f"{sys.prefix}/share/LHAPDF"]
    if find_spec("lhapdf"):
        import lhapdf

        folders += lhapdf.paths()
    return list(dict.fromkeys(Path(folder).absolute() for folder in folders))


class Member:
    """One member of a set. It refuses to extrapolate, which each library does in its own way."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            info = read_info(path.parent)
            self._partons = {int(parton) or 21 for parton in info["Flavors"]}
            self._x_min, self._q_min = float(info["XMin"]), float(info["QMin"])
            self._floor = _FLOORS[int(info.get("ForcePositive", 0))]
            parse_grids(path.read_bytes())  # NeoPDF would abort the process over a damaged one
            self._pdf = _with_lhapdf(path) if find_spec("lhapdf") else _with_neopdf(path)
        except (LookupError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(
                f"{path} or its .info is damaged ({error}). Install it again."
            ) from None

    def xf(self, x: Float[Array, "x"], q: float) -> Float[Array, "x parton"]:
        if q < self._q_min * (1 - _ROUNDING) or x.min() < self._x_min * (1 - _ROUNDING):
            raise InputError(
                f"{self._path} starts at x = {self._x_min:g} and Q = {self._q_min:g} GeV, "
                f"but the theory needs x = {x.min():g} and Q = {q:g} GeV. Choose another set."
            )
        nodes, q2 = np.clip(x, self._x_min, 1).tolist(), max(q, self._q_min) ** 2
        xf = np.zeros((len(x), len(PARTONS)))
        for column, parton in enumerate(PARTONS):
            if parton in self._partons:
                xf[:, column] = [max(self._pdf.xfxQ2(parton, n, q2), self._floor) for n in nodes]
        return xf


def parse_grids(text: bytes) -> list[tuple[Array, Array, Array, Float[Array, "x q parton"]]]:
    """Return x, Q, the partons and x f for each block of a member, or raise ValueError."""
    _, *blocks, rest = text.split(b"\n---")
    if rest.strip() or not blocks:
        raise ValueError("it is cut short")
    grids = []
    for block in blocks:
        lines = [line for line in block.splitlines() if line.strip()[:1] not in (b"", b"#")]
        x, q, partons, values = (
            np.array(line.split(), float) for line in (*lines[:3], b" ".join(lines[3:]))
        )
        if len(values) != len(x) * len(q) * len(partons):
            raise ValueError("a grid has the wrong number of values")
        grids.append((x, q, partons, values.reshape(len(x), len(q), -1)))
    return grids


def _with_lhapdf(path: Path) -> Any:
    import lhapdf

    lhapdf.setVerbosity(0)
    lhapdf.pathsPrepend(str(path.parent.parent))
    return lhapdf.mkPDF(path.parent.name, int(path.stem[-4:]))


def _with_neopdf(path: Path) -> Any:
    """Load the grid by its path, since NeoPDF may download a set that it is given by name.

    It gets a stand-in for the .info, of which the grid needs nothing. It would abort the process
    over keys that LHAPDF does without, such as the SetIndex that unpublished sets lack.
    """
    from neopdf.pdf import PDF

    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "set")
        folder.mkdir()
        info_path(folder).write_text(_STAND_IN_INFO)
        member_path(folder, 0).symlink_to(path)
        return PDF.mkPDF_lhapdf_file(str(member_path(folder, 0)))
