"""Read an FK table from a PineAPPL file."""

from pathlib import Path

import numpy as np
from pineappl.fk_table import FkTable as PineapplTable
from pineappl.pids import PidBasis

from nnpdf_tools.console import silenced
from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.bases import EVOLUTION, EVOLUTION_IDS
from nnpdf_tools.theory.fktable import FkTable

_PROTON = 2212
_POSITION = {pid: position for position, pid in enumerate(EVOLUTION_IDS.values())}
_POSITION[0] = _POSITION[21]  # some grids call the gluon 0


def read_fktable(path: Path, q0: float) -> FkTable:
    """PineAPPL's weights act on f and are integrated over each bin; ours act on x f."""
    try:
        with silenced():
            table = PineapplTable.read(str(path))
        if table.pid_basis != PidBasis.Evol:
            table.rotate_pid_basis(PidBasis.Evol)
        weights, x, scale = table.table(), table.x_grid(), table.fac0()
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException:  # a panic in Rust is no Exception
        raise InputError(f"{path} is not a whole FK table. Install it again.") from None
    hadrons = table.convolutions
    if any(
        abs(h.pid) != _PROTON or h.convolution_types.polarized or h.convolution_types.time_like
        for h in hadrons
    ):
        raise InputError(f"{path} is not for unpolarised protons. Remove its dataset.")
    if scale is None or not np.isclose(scale, q0**2, rtol=1e-6):
        raise InputError(
            f"{path} starts from Q0^2 = {scale} GeV^2, but its theory's card has {q0**2:g}. "
            "Install the tables of that theory."
        )

    channels = tuple(tuple(_POSITION[pid] for pid in channel) for channel in table.channels())
    # In an antiproton, the valence combinations change sign.
    signs = [
        (-1) ** sum(h.pid < 0 and EVOLUTION[f][0] == "v" for h, f in zip(hadrons, c, strict=True))
        for c in channels
    ]
    per_channel = np.outer(1 / table.bin_normalizations(), signs)
    per_node = 1 / x if len(hadrons) == 1 else 1 / np.outer(x, x)
    weights *= per_channel.reshape(*per_channel.shape, *[1] * len(hadrons))
    weights *= per_node
    # Files spell one node with different rounding errors, which must not count as two nodes.
    return FkTable(np.array([float(f"{node:.10e}") for node in x]), channels, weights)
