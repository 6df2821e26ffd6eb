"""The nodes in x and Q that PDFs are evolved to."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nnpdf_tools.arrays import Array, Bool, Float, Int
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.subgrid import Subgrid


@dataclass(frozen=True)
class EvolutionGrid:
    """The x and Q nodes, with alpha_s at each Q. A threshold is in `q` twice, once for each nf."""

    x: Float[Array, "x"]
    q: Float[Array, "q"]
    nf: Int[Array, "q"]
    alpha_s: Float[Array, "q"]
    alpha_s_mz: float

    @property
    def active(self) -> Bool[Array, "q parton"]:
        """Which partons exist at each Q."""
        partons = np.abs(PARTONS)
        return np.asarray((partons == 21) | (partons <= self.nf[:, None]))

    def subgrids(self, xf: Float[Array, "member x q parton"]) -> list[Subgrid]:
        """Split values on these nodes into one subgrid for each nf, without copying them."""
        cuts = np.flatnonzero(np.diff(self.nf)) + 1
        pieces = zip(np.split(self.q, cuts), np.split(xf, cuts, axis=2), strict=True)
        return [Subgrid(self.x, *piece) for piece in pieces]

    def header_entries(self, members: int) -> dict[str, Any]:
        """Return the entries of the .info file that describe a set of replicas on these nodes."""
        return {
            "Format": "lhagrid1",
            "NumMembers": members,
            "Particle": 2212,
            "Flavors": np.array(PARTONS)[self.active.any(axis=0)].tolist(),
            "FlavorScheme": "variable",
            "NumFlavors": int(self.nf.max()),
            "ErrorType": "replicas",
            "XMin": self.x[0],
            "XMax": self.x[-1],
            "QMin": self.q[0],
            "QMax": self.q[-1],
            "AlphaS_MZ": self.alpha_s_mz,
            "AlphaS_Type": "ipol",
            "AlphaS_Qs": self.q.tolist(),
            "AlphaS_Vals": self.alpha_s.tolist(),
        }
