"""Find and read LHAPDF sets: with LHAPDF where it is installed, and with NeoPDF elsewhere."""

import os
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.bases import PARTONS

_ROUNDING = 1e-7  # sets print their limits to eight digits


def member_path(folder: Path, member: int) -> Path:
    return folder / f"{folder.name}_{member:04d}.dat"


def find_member(name: str, more_folders: Sequence[Path] = ()) -> Path:
    """Return the file of SET or SET/MEMBER, where SET is a name or the path of a set's folder."""
    head, _, tail = name.rpartition("/")
    readings = [(name, 0), (head, int(tail))] if head and tail.isdecimal() else [(name, 0)]
    folders = [*more_folders, *_search_path()]
    for set_name, member in readings:
        for folder in (Path(os.path.normpath(p / set_name)) for p in [*folders, Path.cwd()]):
            if not (folder / f"{folder.name}.info").is_file():
                continue
            if not member_path(folder, member).is_file():
                raise InputError(f"member {member} of the PDF set {set_name} is not in {folder}.")
            return member_path(folder, member)
    raise InputError(
        f"PDF set {readings[-1][0]} is not in {', '.join(map(str, folders))}. "
        "Add the folder that holds it to LHAPDF_DATA_PATH."
    )


def _search_path() -> list[Path]:
    listed = os.environ.get("LHAPDF_DATA_PATH", "").split(os.pathsep)
    folders = [*filter(None, listed), f"{sys.prefix}/share/LHAPDF"]
    if find_spec("lhapdf"):
        import lhapdf

        folders += lhapdf.paths()
    return list(dict.fromkeys(Path(folder).absolute() for folder in folders))


class Member:
    """One member of a set. It refuses to extrapolate, which each library does in its own way."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._pdf, self._x_min, self._q2_min, self._partons = _open(path)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in Rust is no Exception
            raise InputError(f"{path} is damaged ({error}). Install the set again.") from None

    def xf(self, x: Float[Array, "x"], q: float) -> Float[Array, "x parton"]:
        if q**2 < self._q2_min * (1 - _ROUNDING) or x.min() < self._x_min * (1 - _ROUNDING):
            raise InputError(
                f"{self._path} starts at x = {self._x_min:g} and Q = {self._q2_min**0.5:g} GeV, "
                f"but the theory needs x = {x.min():g} and Q = {q:g} GeV. Choose another set."
            )
        q2 = max(q**2, self._q2_min)
        return np.array([
            [self._pdf.xfxQ2(p, node, q2) if p in self._partons else 0.0 for p in PARTONS]
            for node in np.clip(x, self._x_min, 1).tolist()
        ])  # fmt: skip


def _open(path: Path) -> tuple[Any, float, float, set[int]]:
    if find_spec("lhapdf"):
        import lhapdf

        lhapdf.setVerbosity(0)
        lhapdf.pathsPrepend(str(path.parent.parent))
        pdf = lhapdf.mkPDF(path.parent.name, int(path.stem[-4:]))
        return pdf, pdf.xMin, pdf.q2Min, set(pdf.flavors())
    from neopdf.pdf import PDF

    pdf = PDF.mkPDF_lhapdf_file(str(path))  # by path: given a name, NeoPDF may download
    return pdf, pdf.x_min(), pdf.q2_min(), {parton or 21 for parton in pdf.pids()}
