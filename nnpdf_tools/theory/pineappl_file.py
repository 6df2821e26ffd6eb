"""Read and write FK tables as PineAPPL files.

PineAPPL's weights act on f and are integrated over each bin; ours act on x f.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from pineappl.boc import BinsWithFillLimits, Channel, Kinematics, Order, ScaleFuncForm, Scales
from pineappl.convolutions import Conv, ConvType
from pineappl.fk_table import FkTable as PineapplTable
from pineappl.grid import Grid
from pineappl.interpolation import Interp
from pineappl.pids import PidBasis
from pineappl.subgrid import ImportSubgridV1

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.console import silenced
from nnpdf_tools.errors import InputError, StageError, Stopped
from nnpdf_tools.pdf.bases import EVOLUTION, EVOLUTION_IDS
from nnpdf_tools.storage.atomic import atomic_write
from nnpdf_tools.theory.fktable import FkTable, check_initial_scale

_PROTON = 2212
_NEUTRINO_KINDS = ("XSCHORUSCC", "XSNUTEVCC")
_IDS = tuple(EVOLUTION_IDS.values())
_POSITION = {pid: position for position, pid in enumerate(_IDS)}
_POSITION[0] = _POSITION[21]  # some grids call the gluon 0


@contextmanager
def pineappl_errors_as(message: str, kind: type[StageError] = InputError) -> Iterator[None]:
    """Turn a failure inside PineAPPL into an error with this message, and hide its output."""
    try:
        with silenced():
            yield
    except (KeyboardInterrupt, SystemExit, Stopped, MemoryError):
        raise
    except BaseException:  # a panic in Rust does not derive from Exception
        raise kind(message) from None


def check_protons(path: Path, hadrons: Sequence[Any]) -> None:
    """Refuse a file that is for anything but the PDFs of unpolarised protons or antiprotons."""
    if any(
        abs(h.pid) != _PROTON or h.convolution_types.polarized or h.convolution_types.time_like
        for h in hadrons
    ):
        raise InputError(f"{path} is not for unpolarised protons. Remove its dataset.")


def _open(path: Path) -> Any:
    with pineappl_errors_as(f"{path} is not a whole FK table. Install it again."):
        return PineapplTable.read(str(path))


def read_provenance(path: Path) -> dict[str, str]:
    """Return a table's metadata, which say how it was made."""
    return dict(_open(path).metadata)


def is_outdated(provenance: Mapping[str, str]) -> bool:
    """Tell whether a table is a neutrino cross section with the wrong sign of its M^2 term."""
    is_old = provenance.get("made_with", "").startswith(("nnpdf-tools 0.1.", "nnpdf-tools 0.2."))
    return is_old and any(kind in provenance.get("origin", "") for kind in _NEUTRINO_KINDS)


def read_fktable(path: Path, q0: float) -> FkTable:
    """Read an FK table. Refuse one that is outdated, is not for protons, or has another Q0."""
    table = _open(path)
    if is_outdated(table.metadata):
        raise InputError(
            f"{path} was built before nnpdf-tools 0.3, and its neutrino cross sections are wrong "
            "by up to 6%. Run the same `nnpdf theory build` again, which remakes only such tables."
        )
    check_protons(path, table.convolutions)
    check_initial_scale(path, table.fac0(), q0)
    return from_pineappl(table)


def from_pineappl(table: Any) -> FkTable:
    """Turn PineAPPL's FK table into ours: in the evolution basis, and acting on a proton's x f."""
    if table.pid_basis != PidBasis.Evol:
        table.rotate_pid_basis(PidBasis.Evol)
    weights, x, hadrons = table.table(), table.x_grid(), table.convolutions
    channels = tuple(tuple(_POSITION[pid] for pid in channel) for channel in table.channels())
    # In an antiproton, the valence combinations change sign.
    signs = [
        (-1) ** sum(h.pid < 0 and EVOLUTION[f][0] == "v" for h, f in zip(hadrons, c, strict=True))
        for c in channels
    ]
    per_channel = np.outer(1 / table.bin_normalizations(), signs)
    weights *= per_channel.reshape(*per_channel.shape, *[1] * len(hadrons))
    weights /= _x_factors(x, len(hadrons))
    # Files store the same node with different rounding errors. Round, so that it counts as one.
    return FkTable(np.array([float(f"{node:.10e}") for node in x]), channels, weights)


def _x_factors(x: Float[Array, "x"], hadrons: int) -> Float[Array, "*x"]:
    return x if hadrons == 1 else np.outer(x, x)


def write_fktable(path: Path, table: FkTable, q0: float, provenance: Mapping[str, str]) -> None:
    """Write a table that n3fit can read too. Weights keep 24 bits, which halves the file."""
    hadrons, scale = range(table.hadrons), ScaleFuncForm.Scale(0)
    grid = Grid(
        PidBasis.Evol,
        [
            Channel([([_IDS[component] for component in channel], 1.0)])
            for channel in table.channels
        ],
        [Order(0, 0, 0, 0, 0)],
        BinsWithFillLimits.from_fill_limits(np.arange(len(table) + 1.0).tolist()),
        [Conv(ConvType(polarized=False, time_like=False), _PROTON) for _ in hadrons],
        [Interp(1.0, 1e10), *(Interp(1e-9, 1.0) for _ in hadrons)],  # used only in filling
        [Kinematics.Scale(0), *map(Kinematics.X, hadrons)],
        Scales(ren=ScaleFuncForm.NoScale(0), fac=scale, frg=ScaleFuncForm.NoScale(0)),
    )
    nodes = [[q0**2], *(table.x.tolist() for _ in hadrons)]
    for place in np.ndindex(table.weights.shape[:2]):
        if table.weights[place].any():
            weights = (table.weights[place] * _x_factors(table.x, table.hadrons)).astype(np.float32)
            grid.set_subgrid(0, *place, ImportSubgridV1(weights.astype(float)[None], nodes).into())
    for key, value in provenance.items():
        grid.set_metadata(key, value)
    with (
        atomic_write(path) as draft,
        pineappl_errors_as(f"{path} cannot be written. Make room.", StageError),
    ):
        PineapplTable(grid).write_lz4(str(draft))
        PineapplTable.read(str(draft))  # in case a full disk cut it short
