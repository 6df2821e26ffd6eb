"""Write a set in LHAPDF's lhagrid1 format (arXiv:1412.7420)."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from nnpdf_tools.arrays import Array, Bool, Float, Int
from nnpdf_tools.errors import StageError
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.pdf_set import Subgrid

_TINY, _HUGE = 1e-90, 1e90  # within these, an exponent has two digits
_POWERS = 10.0 ** np.arange(-99, 107)
_FIRST_DIGITS = np.array([f"{n / 1000:.3f}" for n in range(10**4)], "S")
_LAST_DIGITS = np.array([f"{n:04d}" for n in range(10**4)], "S")
_EXPONENTS = np.array([f"e{n:+03d}" for n in range(-99, 100)], "S")


@dataclass(frozen=True)
class SetLayout:
    """The nodes that all members share. Each threshold is in `q` twice, once for each nf."""

    x: Float[Array, "x"]
    q: Float[Array, "q"]
    nf: Int[Array, "q"]
    alpha_s: Float[Array, "q"]
    alpha_s_mz: float

    @property
    def active(self) -> Bool[Array, "q parton"]:
        return np.array([[p == 21 or abs(p) <= nf for p in PARTONS] for nf in self.nf])

    @property
    def partons(self) -> list[int]:
        return np.array(PARTONS)[self.active.any(axis=0)].tolist()

    def subgrids(self, xf: Float[Array, "member x q parton"]) -> list[Subgrid]:
        """Cut values at the thresholds, without copying them."""
        cuts = np.flatnonzero(np.diff(self.nf)) + 1
        pieces = zip(np.split(self.q, cuts), np.split(xf, cuts, axis=2), strict=True)
        return [Subgrid(self.x, *piece) for piece in pieces]


def layout_entries(layout: SetLayout, members: int) -> dict[str, Any]:
    """Return the entries of the .info file that describe a set of replicas on these nodes."""
    return {
        "Format": "lhagrid1",
        "NumMembers": members,
        "Particle": 2212,
        "Flavors": layout.partons,
        "FlavorScheme": "variable",
        "NumFlavors": int(layout.nf.max()),
        "ErrorType": "replicas",
        "XMin": layout.x[0],
        "XMax": layout.x[-1],
        "QMin": layout.q[0],
        "QMax": layout.q[-1],
        "AlphaS_MZ": layout.alpha_s_mz,
        "AlphaS_Type": "ipol",
        "AlphaS_Qs": layout.q.tolist(),
        "AlphaS_Vals": layout.alpha_s.tolist(),
    }


def write_member(path: Path, layout: SetLayout, xf: Float[Array, "x q parton"], kind: str) -> None:
    columns = [PARTONS.index(parton) for parton in layout.partons]
    parts = [f"PdfType: {kind}\nFormat: lhagrid1\n".encode()]
    for nf in np.unique(layout.nf):
        block = xf[:, layout.nf == nf][:, :, columns].reshape(-1, len(columns))
        nodes = (
            " ".join(f"{v:.7e}" for v in axis) for axis in (layout.x, layout.q[layout.nf == nf])
        )
        header = "\n".join([*nodes, " ".join(map(str, layout.partons)), ""])
        parts.append(header.encode() + as_text(block))
    path.write_bytes(b"---\n".join([*parts, b""]))


def as_text(table: Float[Array, "row column"]) -> bytes:
    """Spell each number as % .7e does, but all at once, which is several times faster."""
    size = np.where(np.abs(table) < _TINY, 0, np.abs(table))
    if not (size < _HUGE).all():
        raise StageError("An evolved PDF is not finite. Tighten the thresholds of `nnpdf postfit`.")
    exponent = np.floor(np.log10(size, where=size > 0, out=np.zeros(size.shape))).astype(int)
    exponent += size * _POWERS[106 - exponent] >= 99_999_999.5  # it rounds up to a power of ten
    first, rest = np.divmod(np.rint(size * _POWERS[106 - exponent]).astype(int), 10**4)
    text = np.empty(table.shape, "S1, S5, S4, S4, S1")
    text["f0"], text["f1"] = np.where(table < 0, b"-", b" "), _FIRST_DIGITS[first]
    text["f2"], text["f3"] = _LAST_DIGITS[rest], _EXPONENTS[exponent + 99]
    text["f4"] = [b" "] * (table.shape[1] - 1) + [b"\n"]
    return text.tobytes()
