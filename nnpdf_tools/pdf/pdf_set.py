"""A PDF set: its members' grids, its coupling, its error type and its header."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.card.schema import MAX_REPLICAS
from nnpdf_tools.console import notice
from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.header import Header
from nnpdf_tools.pdf.reading import (
    FLOORS,
    info_path,
    member_path,
    member_settings,
    parse_errors,
    read_info,
    read_subgrids,
)
from nnpdf_tools.pdf.subgrid import Subgrid, interpolation_weights, is_within
from nnpdf_tools.pdf.uncertainty import ErrorType, Uncertainty
from nnpdf_tools.pdf.writing import member_text
from nnpdf_tools.storage.atomic import atomic_write
from nnpdf_tools.storage.home import user_path


@dataclass(frozen=True, eq=False, repr=False)
class PdfSet:
    """A set of parton distributions, as in LHAPDF (arXiv:1412.7420). It never extrapolates.

    Member 0 is the central PDF. The others are replicas or Hessian shifts, from which
    `uncertainty` gives the error of anything that you compute.
    """

    name: str
    subgrids: list[Subgrid]
    info: Header = field(default_factory=Header)
    interpolator: str = "logcubic"
    floor: float = -np.inf  # what ForcePositive raises lower values to

    partons: ClassVar[tuple[int, ...]] = PARTONS
    """The PDG ids along the last axis of `xf`. A parton that the set lacks is zero."""

    @classmethod
    def read(cls, name: "str | os.PathLike[str] | PdfSet") -> "PdfSet":
        """Read a set, given its name, its folder or its run. SET/MEMBER gives one member alone."""
        # Only a run can tell whether its set is up to date, hence this import of a higher layer.
        from nnpdf_tools.rundir.find_sets import read_set

        return name if isinstance(name, PdfSet) else read_set(os.fspath(name))

    @classmethod
    def from_file(cls, path: Path) -> "PdfSet":
        """Read the file of one member, as a set of its own."""
        return cls(str(path), read_subgrids(path), read_info(path.parent), **member_settings(path))

    @classmethod
    def from_folder(cls, folder: Path) -> "PdfSet":
        """Read all the members that a set's folder has, in single precision."""
        info, first = read_info(folder), member_path(folder, 0)
        with parse_errors(info_path(folder)):
            count = min(int(info.values["NumMembers"]), MAX_REPLICAS + 1)
        paths = [first, *filter(Path.is_file, (member_path(folder, n) for n in range(1, count)))]
        if len(paths) < count:
            notice(f"Note: {folder} has only {len(paths)} of its {count} members.")
        return replace(cls.from_files(folder.name, paths, info), **member_settings(first))

    @classmethod
    def from_files(cls, name: str, paths: Sequence[Path], info: Header) -> "PdfSet":
        """Read the files of some members as one set, in single precision."""
        subgrids = [
            grid._replace(xf=np.empty((len(paths), *grid.xf.shape[1:]), np.float32))
            for grid in read_subgrids(paths[0])
        ]
        for member, path in enumerate(paths):
            for grid, own in zip(subgrids, _on_the_nodes_of(subgrids, path), strict=True):
                grid.xf[member] = own
        return cls(name, subgrids, info)

    def __len__(self) -> int:
        return len(self.subgrids[0].xf)

    def __repr__(self) -> str:
        return f"<PdfSet {self.name}, with {len(self)} member(s)>"

    @property
    def header(self) -> Mapping[str, Any]:
        """The keys of the .info file. Each value is text, or a list of texts."""
        return MappingProxyType(self.info.values)

    @cached_property
    def error_type(self) -> ErrorType:
        """How errors are computed from the members. A set with too few of them is refused."""
        with parse_errors(f"The .info file of {self.name}"):
            return ErrorType.of_set(self.name, self.header, len(self))

    def xf(self, x: ArrayLike, q: float) -> Float[Array, "member x parton"]:
        """Return x f(x, Q), with Q in GeV. At a threshold, it is the value just above.

        One x gives [member, parton].
        """
        points, grid = np.asarray(x, float), self._subgrid_at(q := _one_scale(q))
        if not points.size:
            return np.empty((len(self), *points.shape, len(self.partons)))
        if not self.reaches(points, q):
            raise InputError(
                f"The PDF set {self.name} covers x from {grid.x[0]:g} to {grid.x[-1]:g} and Q from "
                f"{self.subgrids[0].q[0]:g} to {self.subgrids[-1].q[-1]:g} GeV, but is needed for "
                f"x from {points.min():g} to {points.max():g} at Q = {q:g} GeV. Choose another set."
            )
        if not np.isfinite(values := grid.interpolate(points.ravel(), q, self.interpolator)).all():
            raise InputError(
                f"{self.name} is damaged: it is not a number at Q = {q:g} GeV. Replace it."
            )
        return np.maximum(values, self.floor).reshape(len(self), *points.shape, -1)

    def reaches(self, x: Float[Array, "..."], q: float) -> bool:
        """Tell whether the grid covers all these x at this Q."""
        grid = self._subgrid_at(q)
        return is_within(grid.x, x) and is_within(grid.q, q)

    def _subgrid_at(self, q: float) -> Subgrid:
        return next((grid for grid in self.subgrids[:0:-1] if grid.q[0] <= q), self.subgrids[0])

    def uncertainty(self, values: ArrayLike) -> Uncertainty:
        """Return the central value and the errors of a quantity, given for each member.

        `values` is [member, ...], as `xf` is. The errors are LHAPDF's, at one standard deviation.
        """
        errors, values = self.error_type, np.asarray(values, float)
        if values.shape[:1] != (len(self),):
            raise InputError(
                f"{self.name} has {len(self)} members, but the values have the shape "
                f"{values.shape}. Give one for each member along the first axis, from member 0."
            )
        return errors.uncertainty(values)

    def alpha_s(self, q: float) -> float:
        """Return the strong coupling at Q in GeV, from the table in the header."""
        if str(self.header.get("AlphaS_Type")).lower() != "ipol":
            raise InputError(f"{self.name} has no table of alpha_s. Use LHAPDF to compute it.")
        with parse_errors(f"The .info file of {self.name}"):
            scales, values = np.array([self.header[f"AlphaS_{k}"] for k in ("Qs", "Vals")], float)
        if not is_within(scales, q := _one_scale(q)):
            raise InputError(
                f"{self.name} has alpha_s from {scales[0]:g} to {scales[-1]:g} GeV, not at {q:g}."
            )
        ranges = np.split(np.arange(len(scales)), np.flatnonzero(np.diff(scales) <= 0) + 1)
        nodes = next((r for r in ranges[:0:-1] if len(r) > 1 and scales[r[0]] <= q), ranges[0])
        (weights,) = interpolation_weights(np.log(scales[nodes]), np.log([q]), is_cubic=True)
        return float(weights @ values[nodes])

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Write the set as a new folder in LHAPDF's format. The folder gives the set its name."""
        with atomic_write(new_folder(folder)) as draft:
            draft.mkdir()
            kinds = self.error_type.member_kinds(len(self)) if len(self) > 1 else ["central"]
            for member, kind in enumerate(kinds):
                self.write_member(member, member_path(draft, member), kind)
            entries = {"NumMembers": len(self), "Interpolator": self.interpolator}
            entries["ForcePositive"] = FLOORS.index(self.floor)
            if "ErrorType" in self.header:  # without quotes, which mislead validphys
                entries["ErrorType"] = self.header["ErrorType"]
            info_path(draft).write_bytes(self.info.updated(entries))

    def write_member(self, member: int, path: Path, kind: str) -> None:
        """Write one member's file. `kind` is its PdfType: central, replica or error."""
        with parse_errors(f"The .info file of {self.name}"):
            partons = [int(parton) for parton in self.header["Flavors"]]
            pieces = member_text(self.subgrids, member, partons, kind)
        with path.open("wb") as file:
            file.writelines(pieces)


def new_folder(name: str | os.PathLike[str]) -> Path:
    """Return the path for a new set. Refuse one that is taken."""
    if os.path.lexists(folder := user_path(name).absolute()):
        raise InputError(f"{folder} exists already. Choose another name for the set.")
    return folder


def _one_scale(q: float) -> float:
    if np.ndim(q):
        raise InputError("q must be one scale in GeV. For several, call this once for each.")
    return float(q)


def _on_the_nodes_of(subgrids: list[Subgrid], path: Path) -> list[Float[Array, "x q parton"]]:
    """Read a member, and interpolate it if its nodes are not those of the others."""
    own = read_subgrids(path)
    nodes, wanted = (np.hstack([np.r_[g.x, g.q] for g in grids]) for grids in (own, subgrids))
    if nodes.shape == wanted.shape and np.allclose(nodes, wanted, 1e-6, 0):
        return [grid.xf[0] for grid in own]
    member = PdfSet(str(path), own)
    return [
        np.stack([member.xf(x, q)[0] for q in np.minimum(scales, scales[-1] * (1 - 1e-9))], axis=1)
        for x, scales, _ in subgrids
    ]
