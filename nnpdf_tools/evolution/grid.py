"""The nodes in x and Q that PDFs are evolved to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nnpdf_tools.arrays import Array, Bool, Float, Int
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.evolution.coupling import coupling
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.grids import X_GRID, q_grids
from nnpdf_tools.pdf.subgrid import Subgrid

Scale = tuple[float, int]  # Q in GeV, and the number of flavours


def scales_from(theory: TheoryCard, lowest: float, most_flavours: int = 6) -> list[Scale]:
    """Return the nodes from a Q to Q_MAX, in the scheme that has at most this many quarks."""
    grids = q_grids(lowest, theory.thresholds[: most_flavours - 3])
    first = min(theory.active_flavours(lowest), most_flavours)
    return [(float(q), nf) for nf, grid in enumerate(grids, first) for q in grid]


@dataclass(frozen=True)
class EvolutionGrid:
    """The x and Q nodes, with alpha_s at each Q. A threshold is in `q` twice, once for each nf."""

    x: Float[Array, "x"]
    q: Float[Array, "q"]
    nf: Int[Array, "q"]
    alpha_s: Float[Array, "q"]
    alpha_s_mz: float

    @classmethod
    def of(cls, theory: TheoryCard) -> "EvolutionGrid":
        """Return the nodes of a theory's sets, from Q0 to Q_MAX."""
        return cls.at(theory, scales_from(theory, theory.Q0))

    @classmethod
    def at(
        cls, theory: TheoryCard, scales: Sequence[Scale], x: Float[Array, "x"] = X_GRID
    ) -> "EvolutionGrid":
        """Return the nodes at these scales, each a Q and its number of flavours."""
        at_mz = theory.MZ, theory.active_flavours(theory.MZ)
        alpha_s = [4 * np.pi * coupling(theory, *scale) for scale in (*scales, at_mz)]
        q, nf = map(np.array, zip(*scales, strict=True))
        return cls(x, q, nf, np.array(alpha_s[:-1]), alpha_s[-1])

    @property
    def scales(self) -> list[Scale]:
        """Each Q, with its number of flavours."""
        return list(zip(self.q.tolist(), self.nf.tolist(), strict=True))

    def present(self, theory: TheoryCard) -> Bool[Array, "q parton"]:
        """Tell which partons exist at each Q. Fitted charm does below its threshold too."""
        partons, quarks = np.abs(PARTONS), np.maximum(self.nf, 3 + theory.IC)
        return np.asarray((partons == 21) | (partons <= quarks[:, None]))

    def subgrids(self, xf: Float[Array, "member x q parton"]) -> list[Subgrid]:
        """Split values on these nodes into one subgrid for each nf, without copying them."""
        cuts = np.flatnonzero(np.diff(self.nf)) + 1
        pieces = zip(np.split(self.q, cuts), np.split(xf, cuts, axis=2), strict=True)
        return [Subgrid(self.x, *piece) for piece in pieces]

    def header_entries(self, theory: TheoryCard) -> dict[str, Any]:
        """Return the entries of the .info file that describe these nodes and their theory."""
        return {
            "OrderQCD": theory.PTO,
            "AlphaS_OrderQCD": theory.PTO,
            "MZ": theory.MZ,
            "MUp": 0,
            "MDown": 0,
            "MStrange": 0,
            "MCharm": theory.mc,
            "MBottom": theory.mb,
            "MTop": theory.mt,
            # LHAPDF takes a quark's threshold to be its mass, unless it is told.
            **{
                f"Threshold{name}": threshold
                for nf, name in enumerate(("Charm", "Bottom", "Top"), start=3)
                for threshold, logarithm in [theory.matching_scale(nf)]
                if logarithm
            },
            "Format": "lhagrid1",
            "Flavors": np.array(PARTONS)[self.present(theory).any(axis=0)].tolist(),
            "FlavorScheme": "variable",
            "NumFlavors": int(self.nf.max()),
            "XMin": self.x[0],
            "XMax": self.x[-1],
            "QMin": self.q[0],
            "QMax": self.q[-1],
            "AlphaS_MZ": self.alpha_s_mz,
            "AlphaS_Type": "ipol",
            "AlphaS_Qs": self.q.tolist(),
            "AlphaS_Vals": self.alpha_s.tolist(),
        }
